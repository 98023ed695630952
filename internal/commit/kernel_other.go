//go:build !linux

package commit

import (
	"errors"
)

func exchange(_, _ string) error { return errors.ErrUnsupported }
