package commit

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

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
