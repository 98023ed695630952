// Package commit makes the outputs of a run appear whole or not at all.
//
// A [Set] stages each file and folder in an area: a private, locked folder
// named .penstock-run-ID beside the target, one for each directory written to. An
// area whose lock is free belongs to a dead run, and the next run clears it.
//
// [Set.Commit] goes in this order:
//
//  1. Every transaction is prepared, and all staged data is synced.
//  2. The directories are locked against other commits, appended files are
//     joined to their old contents, and permissions are copied.
//  3. Each area gets a journal of all renames, unless there is only one.
//  4. Transactions commit. They go first, since they fail more often than a
//     rename does, and a failure here still leaves every old file, but for
//     those marked [Ahead].
//  5. A mark in the first area makes the journal binding.
//  6. Staged files and folders are renamed into place.
//
// A run that dies after step 5 is finished by the next one that reads or
// writes in any of its directories; see [Recover].
package commit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/stage"
)

// Set is the staged work of one run. It is safe for concurrent use.
type Set struct {
	mu           sync.Mutex
	ended        bool
	claimed      []string
	areas        []*area
	targets      []*target
	streams      []*disk.File
	transactions []stage.Transaction
	madeDirs     []string
}

// target is a staged file or folder.
type target struct {
	move
	area *area
	file *stagedFile // nil for a folder
	// extend adds to the old file, which had no content at the start if fresh.
	extend, fresh bool
}

var errEnded = errors.New("the run has ended")

// New returns an empty set.
func New() *Set { return &Set{} }

// CreateFile stages a file that will replace or extend the one at path. Pipes
// and devices are written to directly.
func (s *Set) CreateFile(path string, extend bool) (io.WriteCloser, error) {
	w, err := s.createFile(path, extend)
	if err != nil {
		return nil, writeError(path, err)
	}
	return w, nil
}

func (s *Set) createFile(path string, extend bool) (io.WriteCloser, error) {
	info, err := os.Stat(path)
	switch {
	case path == "" || os.IsPathSeparator(path[len(path)-1]) || err == nil && info.IsDir():
		return nil, errors.New("it is a folder, want a file")
	case err == nil && (!info.Mode().IsRegular() || NamesDescriptor(path)):
		return s.stream(path, info)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.newTarget(path)
	if err != nil {
		return nil, err
	}
	info, err = os.Stat(t.To)
	t.extend, t.fresh = extend, err != nil || info.Size() == 0
	if t.file, err = createStaged(t.From, path); err != nil {
		return nil, err
	}
	s.targets = append(s.targets, t)
	return t.file, nil
}

// Ahead makes a staged file take effect before the run's transactions, if it has
// any. It is for a counter, which may run ahead of the rows but never lag behind.
func Ahead(file io.WriteCloser) {
	if staged, ok := file.(*stagedFile); ok {
		staged.ahead = true
	}
}

func (s *Set) stream(path string, info fs.FileInfo) (io.WriteCloser, error) {
	file, err := disk.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0) // a pipe waits here for its reader
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		err = errEnded
	} else if info.Mode()&fs.ModeCharDevice == 0 {
		err = s.claim(filepath.Clean(path))
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	s.streams = append(s.streams, file)
	return file, nil
}

// CreateFolder stages a folder that will replace the one at path, and returns
// the directory to fill. It refuses a folder that holds anything but the files
// of an earlier commit.
func (s *Set) CreateFolder(path string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.newTarget(path)
	if err == nil {
		err = checkReplaceable(t.To)
	}
	if err == nil {
		err = disk.Mkdir(t.From, 0o777)
	}
	if err != nil {
		return "", writeError(path, err)
	}
	t.Folder = t.area.id()
	s.targets = append(s.targets, t)
	return t.From, nil
}

func (s *Set) newTarget(path string) (*target, error) {
	if s.ended {
		return nil, errEnded
	}
	if err := recoverFolders(context.Background(), path); err != nil {
		return nil, err
	}
	resolved, err := resolve(path)
	if err != nil {
		return nil, err
	}
	if err := s.claim(resolved); err != nil {
		return nil, err
	}
	a, err := s.areaIn(filepath.Dir(resolved))
	if err != nil {
		return nil, err
	}
	staged := filepath.Join(a.path, strconv.Itoa(len(s.claimed)))
	return &target{move: move{From: staged, To: resolved}, area: a}, nil
}

func (s *Set) claim(path string) error {
	for _, other := range s.claimed {
		switch {
		case samePath(path, other):
			return errors.New("another target of this flow writes to it too")
		case inside(path, other), inside(other, path):
			return fmt.Errorf("another target of this flow writes to %s, and one would hold the other", other)
		}
	}
	s.claimed = append(s.claimed, path)
	return nil
}

func (s *Set) areaIn(dir string) (*area, error) {
	if i := slices.IndexFunc(s.areas, func(a *area) bool { return a.dir() == dir }); i >= 0 {
		return s.areas[i], nil
	}
	if err := settle(context.Background(), dir, true); err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		made, err := mkdirAll(dir)
		s.madeDirs = append(s.madeDirs, made...)
		if err != nil {
			return nil, err
		}
		a, err := newArea(dir)
		if err == nil {
			s.areas = append(s.areas, a)
			return a, nil
		}
		// Another run may have cleared the new folder before it was locked.
		if attempt == 20 || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errLocked) {
			return nil, err
		}
	}
}

// Enlist adds a transaction. One that comes after the set has ended is aborted.
func (s *Set) Enlist(t stage.Transaction) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		t.Abort()
		return
	}
	s.transactions = append(s.transactions, t)
}

// Abort discards whatever has not been committed. It may follow Commit.
func (s *Set) Abort() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.discard()
}

func (s *Set) discard() {
	s.ended = true
	for _, t := range s.transactions {
		t.Abort()
	}
	for _, file := range s.streams {
		file.Close()
	}
	for _, t := range s.targets {
		if t.file != nil {
			t.file.drop()
		}
	}
	// What cannot be removed now is cleared by the next run.
	for _, a := range slices.Backward(s.areas) {
		_ = removeArea(a)
	}
	for _, dir := range slices.Backward(s.madeDirs) {
		_ = disk.Remove(dir) // fails, as it should, once the folder holds something
	}
	s.transactions, s.streams, s.targets, s.areas, s.madeDirs = nil, nil, nil, nil, nil
}

// writeError names the target in place of the staged file, which the user never chose.
func writeError(path string, err error) error {
	switch cause := err.(type) { //nolint:errorlint // a wrapped cause is part of a fuller message
	case *fs.PathError:
		err = cause.Err
	case *os.LinkError:
		err = cause.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
