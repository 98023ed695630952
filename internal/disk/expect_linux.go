package disk

import "golang.org/x/sys/unix"

// Expect has the system start to read a part of the file into its cache.
func (f *File) Expect(offset, size int64) {
	_ = unix.Fadvise(int(f.OS.Fd()), offset, size, unix.FADV_WILLNEED) // a refusal costs only speed
}
