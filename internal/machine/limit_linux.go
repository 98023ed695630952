package machine

import (
	"errors"
	"syscall"
)

// ownLimit is what ulimit -d and ulimit -v allow.
func ownLimit() (uint64, error) {
	var data, space syscall.Rlimit
	err := errors.Join(syscall.Getrlimit(syscall.RLIMIT_DATA, &data), syscall.Getrlimit(syscall.RLIMIT_AS, &space))
	return min(data.Cur, space.Cur), err
}
