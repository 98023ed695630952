//go:build !linux

package commit

import (
	"errors"
	"os"
)

func exchange(_, _ string) error { return errors.ErrUnsupported }

func uncache(*os.File, int64, int64) {}
