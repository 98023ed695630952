package cpython

import (
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// sharedFile is one that the process can open too. It lies in memory, and has no name.
type sharedFile struct{ *os.File }

func newSharedFile() (sharedFile, error) {
	fd, err := unix.MemfdCreate("penstock", unix.MFD_CLOEXEC)
	if err != nil {
		return sharedFile{}, os.NewSyscallError("memfd_create", err)
	}
	return sharedFile{os.NewFile(uintptr(fd), "shared memory")}, nil
}

// shareWith returns what the command, which has not started, must pass to Python's open.
func (f sharedFile) shareWith(cmd *exec.Cmd) any {
	const standardFiles = 3
	cmd.ExtraFiles = append(cmd.ExtraFiles, f.File)
	return standardFiles + len(cmd.ExtraFiles) - 1
}
