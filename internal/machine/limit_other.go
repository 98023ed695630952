//go:build !linux

package machine

import "errors"

func ownLimit() (uint64, error) { return 0, errors.ErrUnsupported }
