package commit

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

const (
	removesOpenFiles = false
	noFollow         = 0
)

func lockFile(file *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return errLocked
	}
	return os.NewSyscallError("locking a file there", err)
}

// Windows gives a new file the access rules of its folder.
func ownedByUs(fs.FileInfo) bool    { return true }
func copyOwner(string, fs.FileInfo) {}
