package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/internal/disk"
)

const (
	prefix        = ".penstock-"
	areaPrefix    = prefix + "run-"
	directoryLock = prefix + "lock"
	lockName      = "lock"
)

// IsStaged reports whether a name in a directory is this package's own.
func IsStaged(name string) bool { return strings.HasPrefix(name, prefix) }

// area is where one run stages its targets of one directory.
type area struct {
	path string
	lock *lock
}

func (a *area) dir() string { return filepath.Dir(a.path) }
func (a *area) id() string  { return strings.TrimPrefix(filepath.Base(a.path), areaPrefix) }

func newArea(dir string) (*area, error) {
	path := filepath.Join(dir, areaPrefix+rand.Text())
	if err := disk.Mkdir(path, 0o700); err != nil {
		return nil, err
	}
	l, err := tryLock(filepath.Join(path, lockName))
	if err != nil {
		_ = disk.Remove(filepath.Join(path, lockName))
		_ = disk.Remove(path)
		return nil, err
	}
	return &area{path, l}, nil
}

// isOwnArea keeps a run from obeying a journal that another user planted.
func isOwnArea(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && ownedByUs(info)
}

// sweep removes an area if its run is dead and left no journal.
func sweep(path string) {
	l, err := tryLock(filepath.Join(path, lockName))
	if err != nil {
		return
	}
	defer l.release()
	if _, err := os.Lstat(filepath.Join(path, journalName)); errors.Is(err, fs.ErrNotExist) {
		_ = removeArea(&area{path, l}) // a leftover is no reason to fail this run
	}
}

// removeArea takes the mark and the journal first, so that a half-removed area
// is never carried out, and the lock last.
func removeArea(a *area) error {
	defer a.lock.release()
	names, unlisted := entryNames(a.path)
	for _, name := range append([]string{bindingName, journalName}, names...) {
		if name == lockName {
			continue
		}
		if err := disk.RemoveAll(filepath.Join(a.path, name)); err != nil {
			return err
		}
	}
	if unlisted != nil {
		return unlisted
	}
	if a.lock != nil {
		a.lock.remove()
	} else {
		_ = disk.Remove(filepath.Join(a.path, lockName))
	}
	_ = disk.Remove(a.path) // fails if a run that was waiting has made the lock anew; that run removes it
	return nil
}

// lock is an exclusive lock on a file, which ends with its process.
type lock struct {
	file *disk.File
}

var errLocked = errors.New("another run holds the lock")

func tryLock(path string) (*lock, error) {
	file, err := disk.OpenFile(path, os.O_RDWR|os.O_CREATE|noFollow, 0o666)
	if errors.Is(err, fs.ErrPermission) { // another user's
		file, err = disk.OpenFile(path, os.O_RDONLY|noFollow, 0)
	}
	if err != nil {
		return nil, err
	}
	if err = lockFile(file.OS); err == nil {
		// The last holder may have removed the file since it was opened.
		held, _ := file.OS.Stat()
		if named, _ := os.Stat(path); !os.SameFile(held, named) {
			err = errLocked
		}
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &lock{file}, nil
}

func waitLock(ctx context.Context, path string) (*lock, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if l, err := tryLock(path); !errors.Is(err, errLocked) {
			return l, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// release may be called twice, and on nil.
func (l *lock) release() {
	if l != nil {
		l.file.Close()
	}
}

// remove releases the lock and deletes its file.
func (l *lock) remove() {
	if !removesOpenFiles {
		l.release()
	}
	_ = disk.Remove(l.file.Name()) // a lock file that stays is used again
	l.release()
}
