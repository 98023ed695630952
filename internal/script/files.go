package script

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/internal/expr/function"
)

func (m *machine) fileFunctions() []function.Function {
	return []function.Function{
		define("file_exists(pattern text)", "1 if a file or folder matches, and else 0. Here and below, a name may have `*` and `?`.",
			func(a arguments) (int64, error) {
				found, err := m.matches(a.Context(), a.text(0))
				return int64(bit.Of(len(found) > 0)), err
			}),
		define("first_file(pattern text)", "The path of the first match in the order of names, or NULL.", func(a arguments) (string, error) {
			found, err := m.matches(a.Context(), a.text(0))
			if err == nil && len(found) == 0 {
				err = errNull
			}
			if err != nil {
				return "", err
			}
			return filepath.Join(filepath.Dir(a.text(0)), filepath.Base(found[0])), nil
		}),
		define("wait_for_file(pattern text, timeout_ms integer, [poll_ms integer])",
			"1 once a file matches, or -1 when the time is up. A timeout of 0 looks once and gives 0 for no file, and -1 waits for ever.", m.waitForFile),
		define("file_copy(pattern text, to text, [overwrite integer])",
			"Copies files to a path or into a folder, each whole or not at all, and returns 1. It fails if there is none, or if a target exists and overwrite is not 1.",
			m.transfer(copyFile)),
		define("file_move(pattern text, to text, [overwrite integer])", "Like `file_copy`, and removes the originals.", m.transfer(moveFile)),
		define("file_delete(pattern text)", "Deletes files and returns 1, or 0 if there is none.", func(a arguments) (int64, error) {
			found, err := m.matches(a.Context(), a.text(0))
			for _, path := range found {
				m.HadEffect, err = true, errors.Join(err, os.Remove(path))
			}
			return int64(bit.Of(len(found) > 0)), err
		}),
	}
}

func (m *machine) locate(path string) (string, error) {
	switch {
	case strings.Contains(path, "://"):
		return "", fmt.Errorf("got %s, want a local path", path)
	case filepath.IsAbs(path):
		return path, nil
	}
	return filepath.Join(m.Dir, path), nil
}

// matches returns the file of that very name, or else those that its last part matches as a pattern.
func (m *machine) matches(ctx context.Context, pattern string) (found []string, err error) {
	if pattern == "" {
		return nil, nil
	}
	if pattern, err = m.locate(pattern); err != nil {
		return nil, err
	}
	dir, name := filepath.Dir(pattern), filepath.Base(pattern)
	if err := commit.Recover(ctx, dir); err != nil {
		return nil, err
	}
	var entries []fs.DirEntry
	if _, err = os.Stat(pattern); err == nil {
		return []string{pattern}, nil
	} else if strings.ContainsAny(name, "*?") {
		entries, err = os.ReadDir(dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		hidden := strings.HasPrefix(entry.Name(), ".") && !strings.HasPrefix(name, ".") || commit.IsStaged(entry.Name())
		if matched, _ := filepath.Match(name, entry.Name()); matched && !hidden {
			found = append(found, filepath.Join(dir, entry.Name()))
		}
	}
	slices.Sort(found)
	return found, err
}

func (m *machine) waitForFile(a arguments) (int64, error) {
	const usualPoll = 1000
	started, timeout, poll := time.Now(), a.integer(1), a.integer(2)
	if poll <= 0 {
		poll = usualPoll
	}
	for {
		found, err := m.matches(a.Context(), a.text(0))
		left := timeout - time.Since(started).Milliseconds()
		switch {
		case err != nil || len(found) > 0 || timeout == 0:
			return int64(bit.Of(len(found) > 0)), err
		case timeout < 0:
			left = poll
		case left <= 0:
			return -1, nil
		}
		if err := pause(a.Context(), min(poll, left)); err != nil {
			return 0, err
		}
	}
}

func (m *machine) transfer(do func(ctx context.Context, from, to string) error) func(arguments) (int64, error) {
	return func(a arguments) (int64, error) {
		found, err := m.matches(a.Context(), a.text(0))
		if err != nil {
			return 0, err
		}
		target, err := m.locate(a.text(1))
		info, missing := os.Stat(target)
		intoFolder := missing == nil && info.IsDir() || strings.HasSuffix(a.text(1), "/")
		switch {
		case err != nil:
			return 0, err
		case a.text(1) == "":
			return 0, errors.New("the target is empty")
		case len(found) == 0:
			return 0, fmt.Errorf("%s: %w", a.text(0), fs.ErrNotExist)
		case len(found) > 1 && !intoFolder:
			return 0, fmt.Errorf("%d files match, so %s must be a folder", len(found), a.text(1))
		}
		m.HadEffect = true
		for _, from := range found {
			to := target
			if intoFolder {
				to = filepath.Join(target, filepath.Base(from))
			}
			if _, missing := os.Lstat(to); missing == nil && a.integer(2) == 0 {
				return 0, fmt.Errorf("%s: %w; pass 1 to overwrite it", to, fs.ErrExist)
			}
			if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
				return 0, err
			}
			if err := do(a.Context(), from, to); err != nil {
				return 0, err
			}
		}
		return 1, nil
	}
}

func copyFile(ctx context.Context, from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	staged := commit.New()
	defer staged.Abort()
	target, err := staged.CreateFile(to, false)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err := errors.Join(err, target.Close()); err != nil {
		return err
	}
	return staged.Commit(ctx)
}

func moveFile(ctx context.Context, from, to string) error {
	if os.Rename(from, to) == nil {
		return nil
	}
	// The target may be on another device.
	if err := copyFile(ctx, from, to); err != nil {
		return err
	}
	return os.Remove(from)
}
