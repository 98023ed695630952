package commit

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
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

// syncAheadBytes is how much is written before a sync starts beside the writing,
// so that the last one has little left to wait for. Only asking the kernel to
// write back would leave it all in the disk's own cache until then.
const syncAheadBytes = 8 << 20

// stagedFile remembers its first error, so that a file with a hole in it cannot
// be committed even if its writer went on.
type stagedFile struct {
	target string // for errors, if the file is a target's
	ahead  bool   // see [Ahead]

	mu       sync.Mutex
	file     *disk.File
	size     int64
	unsynced int
	syncing  chan error // gives the result of the sync that is under way, if one is
	err      error
}

func createStaged(path, target string) (*stagedFile, error) {
	file, err := disk.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return &stagedFile{file: file, target: target}, err
}

func (f *stagedFile) note(err error) error {
	if f.err == nil && err != nil {
		if f.err = err; f.target != "" {
			f.err = writeError(f.target, err)
		}
	}
	return f.err
}

func (f *stagedFile) Write(p []byte) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return 0, f.note(fs.ErrClosed)
	}
	if f.err != nil {
		return 0, f.err
	}
	n, err = f.file.Write(p)
	f.size += int64(n)
	if f.unsynced += n; f.unsynced >= syncAheadBytes && (f.syncing == nil || len(f.syncing) > 0) {
		f.awaitSync()
		f.unsynced, f.syncing = 0, make(chan error, 1)
		go syncBeside(f.file, f.size, f.syncing)
	}
	return n, f.note(err)
}

// cachedBytes is how much of an output stays in the system's cache for whoever reads
// it next. The rest would only push out the input and the spilled rows.
const cachedBytes = 1 << 30

func syncBeside(file *disk.File, size int64, result chan<- error) {
	err := file.Sync()
	if size > cachedBytes {
		uncache(file.OS, cachedBytes, size-cachedBytes)
	}
	result <- err
}

// awaitSync keeps an earlier sync's error, which the system does not report again.
func (f *stagedFile) awaitSync() {
	if f.syncing != nil {
		_ = f.note(<-f.syncing)
		f.syncing = nil
	}
}

// Close syncs the file. It may be called again, with the same result.
func (f *stagedFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		if f.awaitSync(); f.err == nil {
			_ = f.note(f.file.Sync())
		}
		_ = f.note(f.file.Close())
		f.file = nil
	}
	return f.err
}

// drop closes the file without the cost of a sync.
func (f *stagedFile) drop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		f.awaitSync()
		f.file.Close()
		f.file, f.err = nil, errEnded
	}
}
