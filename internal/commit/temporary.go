package commit

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/penstock-etl/penstock/internal/disk"
)

const tempPrefix = prefix + "temp-"

// TempFile returns a private file in dir, or in the system's temporary folder.
// It has no name, so it goes with the process however that ends. Windows keeps
// the name of an open file, so there it goes with remove, which also closes it.
func TempFile(dir string) (file *os.File, remove func(), err error) {
	if err = disk.Step("open", dir); err == nil {
		file, err = os.CreateTemp(dir, tempPrefix)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot create a temporary file: %w", err)
	}
	unlinked := disk.Remove(file.Name()) == nil
	return file, func() {
		_ = file.Close() // its user may have closed it already
		if !unlinked {
			_ = disk.Remove(file.Name())
		}
	}, nil
}

// TempDir returns a private folder in dir, or in the system's temporary folder.
// It is staged but never committed, so a later run clears it if this one dies.
func TempDir(dir string) (path string, remove func(), err error) {
	staged := New()
	if path, err = staged.CreateFolder(filepath.Join(cmp.Or(dir, os.TempDir()), rand.Text())); err != nil {
		staged.Abort()
		return "", nil, fmt.Errorf("cannot create a temporary folder: %w", err)
	}
	return path, staged.Abort, nil
}

// ClearTemp removes what dead runs left in a temporary folder, as far as it can.
// A living run's file has no use for its name or, on Windows, does not give it up.
func ClearTemp(ctx context.Context, dir string) {
	dir, err := resolve(cmp.Or(dir, os.TempDir()))
	if err != nil {
		return
	}
	_ = settle(ctx, dir, true)
	names, _ := entryNames(dir)
	for _, name := range names {
		if strings.HasPrefix(name, tempPrefix) {
			_ = disk.Remove(filepath.Join(dir, name))
		}
	}
}
