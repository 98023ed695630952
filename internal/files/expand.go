package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/stage"
)

// Expand returns the files that a source's path stands for, sorted by name.
//
// In a pattern, * ? and [a-z] match within one name, and ** any depth of folders.
// A name that exists is taken as it is. A path that is a folder stands for the
// data files under it. To match nothing is an error, unless allowNone.
func Expand(env stage.Env, pattern string, allowNone bool) ([]File, error) {
	foreseen := pipesOf(env).foreseen
	if found := foreseen[pattern]; found != nil {
		delete(foreseen, pattern)
		return found, nil
	}
	if pattern == Standard {
		stdin := func() (io.ReadCloser, error) { return io.NopCloser(env.Stdin()), nil }
		return []File{{Name: "stdin", Size: -1, env: env, stream: stdin}}, nil
	}
	store, err := storeOf(pattern)
	if err != nil {
		return nil, err
	}
	var found []File
	if store != nil {
		found, err = expandURL(env, store, pattern)
	} else {
		found, err = expandLocal(env, pattern)
	}
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0 && !allowNone:
		return nil, fmt.Errorf("no file matches %s", pattern)
	}
	slices.SortFunc(found, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(found, func(a, b File) bool { return a.Name == b.Name }), nil
}

// existing returns the file that a target would append to, or nil if there is
// none, or it is empty or a stream.
func existing(env stage.Env, path string) (*File, error) {
	store, err := storeOf(path)
	if err != nil || path == Standard {
		return nil, err
	}
	var f File
	if store != nil {
		var o Object
		o, err = store.Stat(env, path)
		f = o.file(env)
	} else {
		w := walk{env: env}
		if err = w.finishCommits(filepath.Dir(path)); err == nil {
			f, err = w.stat(path)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if f.Size <= 0 {
		return nil, nil
	}
	return &f, nil
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

// matches follows the shell: a wildcard skips hidden names, and a stray [ is itself.
func matches(pattern, name string) bool {
	if commit.IsStaged(name) || strings.HasPrefix(name, ".") && !strings.HasPrefix(pattern, ".") {
		return false
	}
	pattern = strings.ReplaceAll(pattern, `\`, `\\`)
	ok, err := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	if err != nil {
		ok, _ = path.Match(strings.ReplaceAll(pattern, "[", `\[`), name)
	}
	return ok
}

// isData tells a folder's data from the markers and summaries that Spark and Hadoop add.
func isData(name string) bool {
	return !slices.Contains([]string{"_SUCCESS", "_metadata", "_common_metadata"}, name)
}

type walk struct {
	env       stage.Env
	found     []File
	recovered map[string]bool
}

func (w *walk) finishCommits(dir string) error {
	if w.recovered[dir] {
		return nil
	}
	if w.recovered == nil {
		w.recovered = map[string]bool{}
	}
	w.recovered[dir] = true
	return commit.Recover(w.env.Context(), dir)
}

// stat gives a folder no size and no name.
func (w *walk) stat(path string) (File, error) {
	info, err := os.Lstat(path)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			if err := w.finishCommits(filepath.Dir(target)); err != nil {
				return File{}, err
			}
		}
		info, err = os.Stat(path)
	}
	if err != nil {
		return File{}, readError(path, err)
	}
	if info.IsDir() {
		return File{}, nil
	}
	return localFile(w.env, path, info), nil
}

func expandLocal(env stage.Env, pattern string) ([]File, error) {
	volume := filepath.VolumeName(pattern)
	rest := filepath.ToSlash(pattern[len(volume):])
	if strings.HasPrefix(rest, "/") {
		volume += string(filepath.Separator)
	}
	names := strings.FieldsFunc(rest, func(r rune) bool { return r == '/' })
	if len(names) == 0 {
		return nil, fmt.Errorf("got the path %q, want a file or a pattern", pattern)
	}
	w := walk{env: env}
	if err := w.finishCommits(pattern); err != nil {
		return nil, err
	}
	if info, err := os.Stat(pattern); err == nil && info.IsDir() {
		err := w.match(volume, append(names, "**", "*"))
		return slices.DeleteFunc(w.found, func(f File) bool { return !isData(filepath.Base(f.Name)) }), err
	}
	if names[len(names)-1] == "**" {
		names = append(names, "*")
	}
	err := w.match(volume, names)
	return w.found, err
}

// match adds the files under dir, which is empty or ends in a separator.
func (w *walk) match(dir string, names []string) error {
	name, last := names[0], len(names) == 1
	if last || isPattern(name) {
		if err := w.finishCommits(dir + "."); err != nil {
			return err
		}
	}
	if _, err := os.Lstat(dir + name); err == nil || !isPattern(name) {
		if err != nil && last && !errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return w.enter(dir+name, names[1:])
	}
	entries, err := disk.ReadDir(dir + ".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return readError(dir+".", err)
	}
	if name == "**" {
		if err := w.match(dir, names[1:]); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		switch {
		case !matches(name, entry.Name()):
		case name != "**":
			err = w.enter(dir+entry.Name(), names[1:])
		case entry.IsDir(): // not a link, which could lead in a circle
			err = w.enter(dir+entry.Name(), names)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) enter(path string, rest []string) error {
	if len(rest) == 0 {
		f, err := w.stat(path)
		if f.Name != "" {
			w.found = append(w.found, f)
		}
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return nil
	}
	return w.match(path+string(filepath.Separator), rest)
}

func expandURL(env stage.Env, store Store, pattern string) ([]File, error) {
	if o, err := store.Stat(env, pattern); !errors.Is(err, fs.ErrNotExist) {
		return []File{o.file(env)}, err
	}
	prefix, isFolder := strings.TrimSuffix(pattern, "/")+"/", !isPattern(pattern)
	if isFolder {
		pattern = prefix + "**"
	} else {
		prefix = pattern[:strings.IndexAny(pattern, "*?[")]
	}
	objects, err := store.List(env, prefix)
	var found []File
	for _, o := range objects {
		if !strings.HasSuffix(o.URL, "/") && (!isFolder || isData(path.Base(o.URL))) &&
			matchesAll(strings.Split(pattern, "/"), strings.Split(o.URL, "/")) {
			found = append(found, o.file(env))
		}
	}
	return found, err
}

func matchesAll(patterns, names []string) bool {
	switch {
	case len(patterns) == 0 || len(names) == 0:
		return len(patterns) == len(names)
	case patterns[0] == "**":
		return matchesAll(patterns[1:], names) ||
			matches("*", names[0]) && (matchesAll(patterns, names[1:]) || len(patterns) == 1 && len(names) == 1)
	}
	return (patterns[0] == names[0] || matches(patterns[0], names[0])) && matchesAll(patterns[1:], names[1:])
}
