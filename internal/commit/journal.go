package commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/disk"
)

const (
	journalVersion = 1
	journalName    = "journal"
	bindingName    = "binding"
)

// journal lists the renames of one commit. Every area has a copy, with paths
// relative to it, so that it holds wherever the tree is mounted next.
type journal struct {
	Version int      `json:"version"`
	Areas   []string `json:"areas"`
	Moves   []move   `json:"moves"`
}

type move struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Folder is the ID in the manifest of a staged folder, and empty for a file.
	Folder string `json:"folder,omitempty"`
}

func (j journal) mapPaths(change func(string) string) journal {
	mapped := journal{Version: journalVersion}
	for _, path := range j.Areas {
		mapped.Areas = append(mapped.Areas, change(path))
	}
	for _, m := range j.Moves {
		mapped.Moves = append(mapped.Moves, move{change(m.From), change(m.To), m.Folder})
	}
	return mapped
}

func writeJournal(j journal) error {
	for _, area := range j.Areas {
		text, err := json.Marshal(j.mapPaths(func(path string) string {
			if relative, err := filepath.Rel(area, path); err == nil {
				path = relative
			}
			return escape(path)
		}))
		if err != nil {
			return err
		}
		path := filepath.Join(area, journalName)
		if err := writeFile(path+".new", text); err != nil {
			return err
		}
		if err := disk.Rename(path+".new", path); err != nil {
			return err
		}
		if err := errors.Join(syncDir(area), syncDir(filepath.Dir(area))); err != nil {
			return err
		}
	}
	return nil
}

func readJournal(area string) (journal, error) {
	var j journal
	text, err := disk.ReadFile(filepath.Join(area, journalName))
	if err != nil {
		return j, err
	}
	if err := json.Unmarshal(text, &j); err != nil {
		return j, fmt.Errorf("its journal is damaged: %w", err)
	}
	if j.Version != journalVersion {
		return j, fmt.Errorf("its journal has version %d, want %d", j.Version, journalVersion)
	}
	j = j.mapPaths(func(path string) string {
		if path = unescape(path); filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(area, path)
	})
	if !slices.Contains(j.Areas, area) || slices.ContainsFunc(j.Areas, func(a string) bool { return !IsStaged(filepath.Base(a)) }) {
		return j, errors.New("its journal is damaged")
	}
	return j, nil
}

// bind is the point after which the commit will happen, in this run or the next.
func bind(j journal) error {
	if err := disk.Mkdir(filepath.Join(j.Areas[0], bindingName), 0o700); err != nil {
		return err
	}
	return syncDir(j.Areas[0])
}

// apply does the renames that are still to do, and reports whether it did any.
func apply(j journal) (changed bool, err error) {
	for _, m := range j.Moves {
		if _, err = os.Lstat(m.From); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if m.Folder == "" {
			err = disk.Rename(m.From, m.To)
		} else {
			err = replaceFolder(m)
			_, displaced := os.Lstat(m.From + displacedSuffix)
			changed = changed || displaced == nil
		}
		if err != nil {
			return changed, writeError(m.To, err)
		}
		changed = true
	}
	for _, area := range j.Areas {
		if err := syncDir(filepath.Dir(area)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return changed, fmt.Errorf("the new files are in %s, but may not be on disk: %w", filepath.Dir(area), err)
		}
	}
	return changed, nil
}

// Recover finishes any commit that was cut short in a directory, or in a
// committed folder that holds it, and waits for one that is under way. Call it
// before reading there.
func Recover(ctx context.Context, dir string) error {
	if err := recoverFolders(ctx, dir); err != nil {
		return err
	}
	resolved, err := resolve(dir)
	if err != nil {
		return nil // opening the file will say what is wrong with the path
	}
	return settle(ctx, resolved, false)
}

// recoverFolders settles the directories in which path, or a folder above it,
// may be the target of a commit.
func recoverFolders(ctx context.Context, path string) error {
	path, err := resolve(path)
	for ; err == nil && filepath.Dir(path) != path; path = filepath.Dir(path) {
		_, missing := os.Lstat(path)
		if _, unmarked := os.Lstat(filepath.Join(path, ManifestName)); missing != nil || unmarked == nil {
			if err := settle(ctx, filepath.Dir(path), false); err != nil {
				return err
			}
		}
	}
	return nil
}

// settle resolves every journal in a directory. When sweeping, it also clears what
// dead runs had only staged.
func settle(ctx context.Context, dir string, sweeping bool) error {
	names, err := entryNames(dir)
	if err != nil {
		return fmt.Errorf("cannot look for an interrupted commit: %w", err)
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if !strings.HasPrefix(name, areaPrefix) || !isOwnArea(path) {
			continue
		}
		j, err := readJournal(path)
		switch {
		case err == nil:
			err = finish(ctx, j)
		case errors.Is(err, fs.ErrNotExist):
			if err = nil; sweeping {
				sweep(path)
			}
		}
		if err != nil {
			return fmt.Errorf("cannot finish the interrupted commit in %s (removing that folder gives it up): %w", path, err)
		}
	}
	return nil
}

// finish carries out a binding journal, and drops any other. The first area
// holds the mark, so its lock stands for all, and it is removed last.
func finish(ctx context.Context, j journal) error {
	first, err := waitLock(ctx, filepath.Join(j.Areas[0], lockName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer first.release()
	if _, err := os.Lstat(filepath.Join(j.Areas[0], bindingName)); err == nil {
		if _, err := apply(j); err != nil {
			return err
		}
	}
	for _, path := range j.Areas[1:] {
		if err := removeArea(&area{path: path}); err != nil {
			return err
		}
	}
	return removeArea(&area{j.Areas[0], first})
}
