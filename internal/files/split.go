package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/stage"
)

// Split makes a target a folder of files, which commits as a whole.
type Split struct {
	Rows int    `option:"rows" help:"The most rows in one file."`
	By   string `option:"by" help:"A column whose values each get a folder, named COLUMN=value."`
}

// maxParts keeps the numbers in file names to one width, and so in order.
const maxParts = 999_999

func (t Target) planSplit(p *stage.Planning, format Format) (*stage.Plan, error) {
	switch {
	case t.Path == Standard:
		return nil, errors.New("split needs a folder as its path, not standard output")
	case t.Append:
		return nil, errors.New("split replaces a whole folder, so it cannot go with append")
	case t.Split.Rows < 0:
		return nil, fmt.Errorf("got split rows %d, want 1 or more", t.Split.Rows)
	}
	column := -1
	if t.Split.By != "" {
		var err error
		if column, err = p.Inputs[0].Schema.Find(t.Split.By); err != nil {
			return nil, fmt.Errorf("split by: %w", err)
		}
	}
	startIn := func(root parts) stage.Operator {
		if column < 0 {
			return &root
		}
		return newPartitioner(p, root, column)
	}
	start := func() (stage.Operator, error) {
		dir, err := createFolder(p.Env, t.Path)
		if err != nil {
			return nil, err
		}
		return startIn(parts{target: t, dir: dir, format: format, workers: p.Env.Workers()}), nil
	}
	return &stage.Plan{Needs: []stage.Need{{AllRows: true, Ordered: true}}, Start: start, Shares: t.splitShares(p.Env, format, startIn)}, nil
}

func createFolder(env stage.Env, path string) (string, error) {
	if store, _ := storeOf(path); store != nil {
		return store.CreateFolder(env, path)
	}
	return env.CreateFolder(path)
}

func (t Target) partName(number int) string {
	ending := Ending(t.Path)
	if len(ending) < 2 || ending[1] < 'a' { // none, or the end of a date
		ending = t.Ending
	}
	return fmt.Sprintf("part-%06d%s%s", number, ending, map[string]string{Gzip: ".gz", Zstd: ".zst"}[t.Compression])
}

func (t Target) tooManyFiles() error {
	return fmt.Errorf("%s would get over %d files; raise split rows", t.Path, maxParts)
}

// parts writes rows, one batch at a time, to the numbered files of a directory.
type parts struct {
	target  Target
	dir     string
	format  Format
	workers int
	// isShare says that these are one task's files, of which there may be none.
	isShare bool

	count, rows int // the files begun, and the rows in the last
	open        *output
	processor   stage.Processor
	slice       batch.Batch
}

func (p *parts) NewProcessor(int) (stage.Processor, error) { return p, nil }

func (p *parts) Process(t stage.Task, in *batch.Batch) error {
	limit := p.target.Split.Rows
	for from := 0; from < in.Len; {
		if p.open == nil || limit > 0 && p.rows == limit {
			if err := p.next(t.Context()); err != nil {
				return err
			}
		}
		rows := in
		if n := in.Len - from; from > 0 || limit > 0 && n > limit-p.rows {
			p.slice.Len = 0
			p.slice.AppendRange(in, from, from+min(n, limit-p.rows))
			rows = &p.slice
		}
		if err := p.processor.Process(serialTask{t, from}, rows); err != nil {
			return err
		}
		from, p.rows = from+rows.Len, p.rows+rows.Len
	}
	return nil
}

func (p *parts) next(ctx context.Context) error {
	if err := p.finishOpen(ctx); err != nil {
		return err
	}
	if p.count++; p.count > maxParts {
		return p.target.tooManyFiles()
	}
	file, err := disk.OpenFile(filepath.Join(p.dir, p.target.partName(p.count)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", p.target.Path, err)
	}
	if p.open, err = newOutput(file, p.target.Compression, p.workers, p.format); err != nil {
		file.Close()
		return err
	}
	p.rows = 0
	p.processor, err = p.open.NewProcessor(0)
	return err
}

func (p *parts) finishOpen(ctx context.Context) error {
	if p.open == nil {
		return nil
	}
	return errors.Join(p.open.Finish(ctx, 0), p.Close())
}

// Finish writes one file even for no rows, so that the folder still reads as its schema.
func (p *parts) Finish(ctx context.Context, _ int) error {
	if p.count == 0 && !p.isShare {
		if err := p.next(ctx); err != nil {
			return err
		}
	}
	return p.finishOpen(ctx)
}

func (p *parts) Close() error {
	open := p.open
	if p.open = nil; open == nil {
		return nil
	}
	defer open.file.Close()
	return open.Close()
}

// serialTask is for a processor that has its file to itself, and sees the rows
// of the task's batch from an offset on.
type serialTask struct {
	stage.Task
	offset int
}

func (serialTask) AwaitTurn() error              { return nil }
func (serialTask) InOrder(do func() error) error { return do() }

func (t serialTask) Reject(faults ...batch.Fault) {
	for _, f := range faults {
		f.Row += t.offset
		t.Task.Reject(f)
	}
}
