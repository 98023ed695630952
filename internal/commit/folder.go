package commit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/internal/disk"
)

// ManifestName is the file in a committed folder that lists what the commit put there.
const ManifestName = prefix + "manifest"

const (
	manifestVersion = 1
	displacedSuffix = ".old"
)

// Manifest tells a folder's own files from any that were put there later.
type Manifest struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Files are sorted, relative to the folder, and have slashes.
	Files []string `json:"files"`
}

// NewManifest lists the files in a folder.
func NewManifest(dir, id string) (Manifest, error) {
	m := Manifest{Version: manifestVersion, ID: id}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			m.Files = append(m.Files, name)
		}
		return err
	})
	slices.Sort(m.Files)
	return m, err
}

// ParseManifest reads a manifest. One that is damaged or unknown lists nothing.
func ParseManifest(text []byte) Manifest {
	var m Manifest
	if json.Unmarshal(text, &m) != nil || m.Version != manifestVersion {
		return Manifest{}
	}
	return m
}

// Lists reports whether a file is one of the manifest's.
func (m Manifest) Lists(name string) bool {
	_, listed := slices.BinarySearch(m.Files, name)
	return listed
}

// desktopFiles are what file browsers leave in any folder they show.
var desktopFiles = []string{".DS_Store", "Thumbs.db", "desktop.ini"}

// Check fails unless the manifest accounts for all the files found in its folder.
func (m Manifest) Check(found []string) error {
	for _, name := range found {
		if !m.Lists(name) && name != ManifestName && !slices.Contains(desktopFiles, filepath.Base(name)) {
			return fmt.Errorf("the folder would be replaced, but it holds %s, which no run wrote as part of it; "+
				"move that away or choose another folder", name)
		}
	}
	return nil
}

func readManifest(dir string) (Manifest, error) {
	text, err := disk.ReadFile(filepath.Join(dir, ManifestName))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return ParseManifest(text), err
}

func checkReplaceable(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return errors.New("it is a file, want a folder")
	}
	found, err := NewManifest(dir, "")
	if err != nil {
		return err
	}
	listed, err := readManifest(dir)
	if err != nil {
		return err
	}
	return listed.Check(found.Files)
}

// sealFolder adds the manifest to a staged folder and syncs all that is in it.
func sealFolder(dir, id string) error {
	m, err := NewManifest(dir, id)
	if err != nil {
		return err
	}
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if err := writeFile(filepath.Join(dir, ManifestName), text); err != nil {
		return err
	}
	var syncs errgroup.Group
	syncs.SetLimit(16) // the file system commits concurrent syncs together
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			syncs.Go(func() error { return syncDir(path) })
		} else if err == nil {
			syncs.Go(func() error { return syncPath(path, os.O_WRONLY) })
		}
		return err
	})
	return errors.Join(err, syncs.Wait())
}

// replaceFolder swaps the folders in one step where the system can, and else
// moves the old one aside first. Either way the old one ends up in the area.
func replaceFolder(m move) error {
	// After an exchange the staged name holds the old folder, which must not come back.
	if inPlace, err := readManifest(m.To); err != nil || inPlace.ID == m.Folder {
		return err
	}
	if _, err := os.Lstat(m.To); err == nil {
		// Files may have been added since, if this finishes a dead run's commit.
		if err := checkReplaceable(m.To); err != nil {
			return err
		}
		if disk.Step("exchange", m.From) == nil && exchange(m.From, m.To) == nil {
			return nil
		}
		if err := disk.Rename(m.To, m.From+displacedSuffix); err != nil {
			return err
		}
	}
	return disk.Rename(m.From, m.To)
}
