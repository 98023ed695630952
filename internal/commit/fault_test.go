package commit

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/penstock-etl/penstock/internal/disk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contents returns every file under root but manifests, and every leftover.
func contents(t *testing.T, root string) (files map[string]string, leftovers []string) {
	files = map[string]string{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.Name() == ManifestName:
		case IsStaged(entry.Name()):
			if leftovers = append(leftovers, name); entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir():
			text, err := os.ReadFile(filepath.Join(root, name))
			files[name] = string(text)
			return err
		}
		return err
	}))
	return files, leftovers
}

func put(s *Set, path, text string, extend bool) error {
	w, err := s.CreateFile(path, extend)
	if err != nil {
		return err
	}
	_, _ = io.WriteString(w, text) // the commit must notice a failure by itself
	_ = w.Close()
	return nil
}

func putFolder(s *Set, path, text string) error {
	dir, err := s.CreateFolder(path)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, text), []byte(text), 0o666)
}

// withoutExchange is the workload on a system that cannot swap two folders.
const withoutExchange = "folder without exchange"

var workloads = map[string]func(s *Set, root, text string) error{
	"file":          func(s *Set, root, text string) error { return put(s, root+"/a/file", text, false) },
	"append":        func(s *Set, root, text string) error { return put(s, root+"/a/log", text, true) },
	"folder":        func(s *Set, root, text string) error { return putFolder(s, root+"/a/parts", text) },
	withoutExchange: func(s *Set, root, text string) error { return putFolder(s, root+"/a/parts", text) },
	"several": func(s *Set, root, text string) error {
		return errors.Join(put(s, root+"/b/file", text, false), put(s, root+"/a/log", text, true), putFolder(s, root+"/b/parts", text))
	},
}

func run(s *Set, work func(*Set, string, string) error, root, text string) error {
	defer s.Abort()
	if err := work(s, root, text); err != nil {
		return err
	}
	return s.Commit(context.Background())
}

// A single fault fails one step. A death fails it and all later ones, so nothing is cleaned up.
func TestEveryStepMayFail(t *testing.T) {
	injected := errors.New("injected")
	for name, work := range workloads {
		for mode, dies := range map[string]bool{"fault": false, "death": true} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				t.Parallel()
				model := t.TempDir()
				must(t, run(New(), work, model, "old"))
				before, _ := contents(t, model)
				start := t.TempDir()
				must(t, os.CopyFS(start, os.DirFS(model)))
				must(t, run(New(), work, model, "new"))
				after, _ := contents(t, model)

				for failAt := int64(1); ; failAt++ {
					root, err := filepath.EvalSymlinks(t.TempDir())
					must(t, err)
					must(t, os.CopyFS(root, os.DirFS(start)))
					var steps atomic.Int64
					remove := disk.Inject(root, func(operation, _ string) error {
						if operation == "exchange" && name == withoutExchange {
							return errors.ErrUnsupported
						}
						if n := steps.Add(1); n == failAt || dies && n > failAt {
							return injected
						}
						return nil
					})
					err = run(New(), work, root, "new")
					remove()
					if err != nil && !errors.Is(err, injected) {
						t.Fatalf("step %d: the error hides its cause: %v", failAt, err)
					}

					// A reader of either directory finishes the commit in both.
					must(t, Recover(t.Context(), root+"/a"))
					want := before
					if err == nil || strings.Contains(err.Error(), "will finish it") || strings.Contains(err.Error(), "new files are in") {
						want = after
					}
					if got, _ := contents(t, root); !maps.Equal(got, want) {
						t.Fatalf("step %d (%v): got %v, want %v", failAt, err, got, want)
					}
					must(t, run(New(), work, root, "next"))
					if _, leftovers := contents(t, root); len(leftovers) > 0 {
						t.Fatalf("step %d: the next run left %v", failAt, leftovers)
					}
					if steps.Load() < failAt {
						return
					}
				}
			})
		}
	}
}
