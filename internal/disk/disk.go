// Package disk is how a run reaches the file system, so that tests can fail each step.
//
// Its functions do what their namesakes in package os do. Each first asks [Step]
// whether to go on, which outside a test is one atomic load for a system call.
package disk

import (
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
)

// Hook sees a step before it is taken, and returns the error to fail it with.
// Several goroutines may call it at once.
type Hook func(operation, path string) error

var (
	hooked atomic.Int32
	hooks  sync.Map // by folder
)

// Inject shows a hook every step in and below a folder, until remove is called. It is for tests.
func Inject(dir string, hook Hook) (remove func()) {
	hooks.Store(dir, hook)
	hooked.Add(1)
	return func() {
		hooks.Delete(dir)
		hooked.Add(-1)
	}
}

// Step announces an operation that this package has no function for.
func Step(operation, path string) error {
	if hooked.Load() == 0 {
		return nil
	}
	return askHooks(operation, path)
}

func askHooks(operation, path string) error {
	for dir, hook := range hooks.Range {
		if rest, below := strings.CutPrefix(path, dir.(string)); below && (rest == "" || os.IsPathSeparator(rest[0])) {
			if err := hook.(Hook)(operation, path); err != nil {
				return &fs.PathError{Op: operation, Path: path, Err: err}
			}
		}
	}
	return nil
}

// Do takes a step, unless a hook fails it.
func Do(operation, path string, step func() error) error {
	if err := Step(operation, path); err != nil {
		return err
	}
	return step()
}

// Mkdir is [os.Mkdir].
func Mkdir(path string, mode fs.FileMode) error {
	return Do("mkdir", path, func() error { return os.Mkdir(path, mode) })
}

// Rename is [os.Rename].
func Rename(from, to string) error {
	return Do("rename", from, func() error { return os.Rename(from, to) })
}

// Remove is [os.Remove].
func Remove(path string) error {
	return Do("remove", path, func() error { return os.Remove(path) })
}

// RemoveAll is [os.RemoveAll].
func RemoveAll(path string) error {
	return Do("remove", path, func() error { return os.RemoveAll(path) })
}

// ReadFile is [os.ReadFile].
func ReadFile(path string) ([]byte, error) {
	if err := Step("read", path); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// ReadDir is [os.ReadDir].
func ReadDir(dir string) ([]fs.DirEntry, error) {
	if err := Step("list", dir); err != nil {
		return nil, err
	}
	return os.ReadDir(dir)
}
