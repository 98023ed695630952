package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/penstock-etl/penstock/stage"
)

// splitShares has each task split its own rows into files, which the driver then numbers in one sequence.
func (t Target) splitShares(env stage.Env, format Format, start func(root parts) stage.Operator) *stage.Shares {
	return &stage.Shares{
		Start: func(folder string, _ []byte) (stage.Operator, error) {
			return start(parts{target: t, dir: folder, format: format, workers: 1, isShare: true}), nil
		},
		Begin: func() (*stage.Collector, error) {
			dir, err := createFolder(env, t.Path)
			whole := &collection{root: parts{target: t, dir: dir, format: format, workers: 1}, counts: map[string]int{}}
			return &stage.Collector{Collect: whole.collect}, err
		},
	}
}

// collection is the staged folder that takes the tasks' files.
type collection struct {
	root parts
	// counts has the files so far in each of its directories.
	counts map[string]int
}

func (c *collection) collect(ctx context.Context, folders []string) error {
	for _, folder := range folders {
		// The walk is in lexical order, which is that of the files' numbers.
		err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
			if err := errors.Join(err, context.Cause(ctx)); err != nil || entry.IsDir() {
				return err
			}
			return c.take(filepath.Join(folder, name), filepath.Dir(name))
		})
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", c.root.target.Path, err)
		}
	}
	if len(c.counts) > 0 {
		return nil
	}
	defer c.root.Close()
	return c.root.Finish(ctx, 0)
}

func (c *collection) take(path, partition string) error {
	dir := filepath.Join(c.root.dir, partition)
	if c.counts[partition]++; c.counts[partition] == 1 && partition != "." {
		if err := makePartitionFolder(dir); err != nil {
			return fmt.Errorf("%s: %w", partition, err)
		}
	}
	switch {
	case len(c.counts) > maxPartitions:
		return tooManyValues(c.root.target.Split.By)
	case c.counts[partition] > maxParts:
		return c.root.target.tooManyFiles()
	}
	return moveFile(path, filepath.Join(dir, c.root.target.partName(c.counts[partition])))
}

// moveFile copies where it cannot rename, as between file systems.
func moveFile(from, to string) error {
	if os.Rename(from, to) == nil {
		return nil
	}
	old, err := os.Open(from)
	if err != nil {
		return err
	}
	defer old.Close()
	moved, err := os.Create(to)
	if err != nil {
		return err
	}
	return errors.Join(copyLarge(moved, old), moved.Close())
}
