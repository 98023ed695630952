//go:build !linux

package cpython

import (
	"os"
	"os/exec"
)

// sharedFile is one that the process can open too. That removes it once it has, where the system lets it.
type sharedFile struct{ *os.File }

func newSharedFile() (sharedFile, error) {
	file, err := os.CreateTemp("", "penstock-table-")
	return sharedFile{file}, err
}

// shareWith returns what the command must pass to Python's open.
func (f sharedFile) shareWith(*exec.Cmd) any { return f.Name() }

func (f sharedFile) Close() error {
	defer os.Remove(f.Name())
	return f.File.Close()
}
