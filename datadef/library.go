package datadef

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/internal/mistake"
)

// Library is a folder of definitions. Other files in it, flows included, are
// left alone. It holds no state, so every call sees the folder as it is.
type Library struct{ dir string }

// Open returns the library in a folder, which the first save creates.
func Open(dir string) *Library { return &Library{dir} }

// paths maps the name of each definition to its file.
func (l *Library) paths() (map[string]string, error) {
	entries, err := os.ReadDir(l.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	paths := map[string]string{}
	for _, entry := range entries {
		if !document.IsFileName(entry.Name()) || entry.IsDir() {
			continue
		}
		path := filepath.Join(l.dir, entry.Name())
		name := document.Stem(path)
		// A file that cannot be parsed goes by its own name, so that loading it tells why.
		if doc, err := document.Read(path); err == nil {
			if doc.Kind != document.Definition {
				continue
			}
			if given := doc.Body.Get("name"); given != nil {
				name = given.Text
			}
		}
		if other, taken := paths[name]; taken {
			return nil, fmt.Errorf("%s and %s both hold a data definition named %q", other, path, name)
		}
		paths[name] = path
	}
	return paths, nil
}

// Names returns the names of the definitions in alphabetical order.
func (l *Library) Names() ([]string, error) {
	paths, err := l.paths()
	return slices.Sorted(maps.Keys(paths)), err
}

// List returns the definitions by name, with an error for those it cannot read.
func (l *Library) List() ([]*Definition, error) {
	paths, err := l.paths()
	var definitions []*Definition
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		if d, loadErr := Load(paths[name]); loadErr != nil {
			err = errors.Join(err, loadErr)
		} else {
			definitions = append(definitions, d)
		}
	}
	return definitions, err
}

func (l *Library) find(name string) (string, error) {
	paths, err := l.paths()
	if err != nil {
		return "", err
	}
	if path, ok := paths[name]; ok {
		return path, nil
	}
	return "", &missingError{fmt.Sprintf("no data definition %q in %s%s",
		name, l.dir, mistake.Hint(name, slices.Sorted(maps.Keys(paths))))}
}

type missingError struct{ message string }

func (e *missingError) Error() string { return e.message }
func (e *missingError) Unwrap() error { return fs.ErrNotExist }

// Get reads the named definition. If there is none, the error is [fs.ErrNotExist].
func (l *Library) Get(name string) (*Definition, error) {
	path, err := l.find(name)
	if err != nil {
		return nil, err
	}
	return Load(path)
}

// Create saves a new definition. If the name is taken, the error is [fs.ErrExist].
func (l *Library) Create(d *Definition) error {
	if _, err := l.find(d.Name); err == nil {
		return fmt.Errorf("data definition %q in %s: %w", d.Name, l.dir, fs.ErrExist)
	}
	return l.Save(d)
}

// Save writes a definition, in place of any that has its name.
func (l *Library) Save(d *Definition) error {
	if d.Name == "" {
		return errors.New("a data definition needs a name to be saved in a library")
	}
	path, err := l.find(d.Name)
	if errors.Is(err, fs.ErrNotExist) {
		path, err = l.freePath(d.Name), os.MkdirAll(l.dir, 0o777)
	}
	if err != nil {
		return err
	}
	return d.Save(path)
}

// freePath returns an unused file name. Escaping keeps any name inside the folder.
func (l *Library) freePath(name string) string {
	stem := filepath.Join(l.dir, url.QueryEscape(strings.ReplaceAll(name, " ", "_")))
	path := stem + ".yaml"
	for n := 2; ; n++ {
		if _, err := os.Lstat(path); err != nil {
			return path
		}
		path = fmt.Sprintf("%s-%d.yaml", stem, n)
	}
}

// Duplicate saves a copy of a definition under a new name: if that is empty,
// the old one followed by " cloned".
func (l *Library) Duplicate(name, newName string) (*Definition, error) {
	d, err := l.Get(name)
	if err != nil {
		return nil, err
	}
	if newName == "" {
		newName = name + " cloned"
	}
	duplicate := d.Duplicate(newName)
	return duplicate, l.Create(duplicate)
}

// Delete removes the named definition.
func (l *Library) Delete(name string) error {
	path, err := l.find(name)
	if err != nil {
		return err
	}
	return os.Remove(path)
}
