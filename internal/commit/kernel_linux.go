package commit

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/penstock-etl/penstock/internal/disk"
)

func exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

func uncache(file *os.File, offset, size int64) {
	_ = unix.Fadvise(int(file.Fd()), offset, size, unix.FADV_DONTNEED) // a refusal costs only speed
}

// syncData is a sync that leaves the file's times to a later one.
func syncData(file *os.File) error {
	for {
		if err := unix.Fdatasync(int(file.Fd())); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// openDirect opens a file for writes that pass by the cache. On other file systems
// than these, such a write would wait for a network or give up compression.
func openDirect(path string) (*disk.File, error) {
	var system unix.Statfs_t
	if unix.Statfs(path, &system) != nil || system.Type != unix.EXT4_SUPER_MAGIC && system.Type != unix.XFS_SUPER_MAGIC {
		return nil, errors.ErrUnsupported
	}
	return disk.Wrap(os.OpenFile(path, os.O_WRONLY|unix.O_DIRECT, 0))
}

// mapAligned returns memory outside Go's heap. It asks for huge pages, each of which a disk reads in one go.
func mapAligned(size int) (memory []byte, unmap func(), err error) {
	const hugePage = 2 << 20
	mapped, err := unix.Mmap(-1, 0, size+hugePage, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, nil, err
	}
	_ = unix.Madvise(mapped, unix.MADV_HUGEPAGE) // a refusal costs only speed
	start := -int(uintptr(unsafe.Pointer(&mapped[0]))) & (hugePage - 1)
	return mapped[start:][:size], func() { _ = unix.Munmap(mapped) }, nil
}
