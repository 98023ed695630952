//go:build !linux

package commit

import (
	"errors"
	"os"
)

func startWriteBack(*os.File, int64, int64) {}

func exchange(_, _ string) error { return errors.ErrUnsupported }
