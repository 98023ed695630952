package cpython

import (
	"os"
	"syscall"
)

// newChannel returns a pair of sockets, whose ends copy at the same time where those of a pipe take turns.
func newChannel() (reader, writer *os.File, err error) {
	const bufferBytes = 1 << 20
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	_ = syscall.SetsockoptInt(ends[1], syscall.SOL_SOCKET, syscall.SO_SNDBUF, bufferBytes) // a refusal costs only speed
	return os.NewFile(uintptr(ends[0]), "channel"), os.NewFile(uintptr(ends[1]), "channel"), nil
}
