//go:build !linux

package cpython

import "os"

func newChannel() (reader, writer *os.File, err error) { return os.Pipe() }
