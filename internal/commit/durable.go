package commit

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/penstock-etl/penstock/internal/disk"
)

// mkdirAll returns the folders that it made, outermost first.
func mkdirAll(dir string) ([]string, error) {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return nil, err
	}
	made, err := mkdirAll(filepath.Dir(dir))
	if err != nil {
		return made, err
	}
	if err = disk.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return made, nil
	}
	return append(made, dir), err
}

func copyPermissions(path string, old fs.FileInfo) error {
	copyOwner(path, old)
	err := disk.Do("chmod", path, func() error { return os.Chmod(path, old.Mode()&(fs.ModePerm|fs.ModeSetgid|fs.ModeSticky)) })
	if now, _ := os.Stat(path); now != nil && now.Mode() == old.Mode() {
		return nil // some mounts give all files one mode and refuse to set it
	}
	return err
}

func syncPath(path string, flag int) error {
	file, err := disk.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// syncDir makes a directory's names durable, where the system has a way to.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	err := syncPath(dir, os.O_RDONLY)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

func writeFile(path string, content []byte) error {
	file, err := createStaged(path, "")
	if err != nil {
		return err
	}
	_, _ = file.Write(content) // Close repeats the error
	return file.Close()
}

func concatenate(path string, parts ...string) error {
	whole, err := createStaged(path, "")
	if err != nil {
		return err
	}
	defer whole.drop()
	for _, name := range parts {
		part, err := disk.Open(name)
		if err != nil {
			return err
		}
		err = disk.Do("copy", path, func() error {
			_, err := io.Copy(whole.file.OS, part.OS) // the kernel copies, or shares the blocks
			return err
		})
		if part.Close(); err != nil {
			return err
		}
	}
	return whole.Close()
}
