package files

import (
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/stage"
)

// Format starts one output file, and writes its header if it has one. A split
// target calls it for each of its files, also from several goroutines.
type Format func(out io.Writer) (Writer, error)

// Writer writes the rows of one file. If it is also an [io.Closer], it is closed
// in the end, finished or not.
type Writer interface {
	// NewProcessor returns one worker's processor, which encodes rows beside the
	// others, and writes under [stage.Task.InOrder] or [stage.Task.AwaitTurn]. It
	// may reject rows that the format cannot hold.
	NewProcessor() (stage.Processor, error)
	// Finish writes what is left, after the last row.
	Finish() error
}

// IsSource tells by its links whether a file stage reads or writes. It refuses
// the options that are tagged for the other side.
func IsSource(p *stage.Planning, options stage.Type) (bool, error) {
	reads := len(p.Outputs) > 0
	switch {
	case reads && len(p.Inputs) > 0:
		return false, errors.New("it has both an input and an output link; want one stage to write and another to read")
	case !reads && len(p.Inputs) == 0:
		return false, errors.New("it has no link; want an output link to read, or an input link to write")
	}
	var mistakes mistake.List
	used := option.Used(options)
	for _, o := range option.Describe(reflect.TypeOf(options)) {
		switch {
		case !slices.Contains(used, o.Name):
		case o.Source && !reads:
			mistakes.Addf("", "option %s is only for a stage that reads", o.Name)
		case o.Target && reads:
			mistakes.Addf("", "option %s is only for a stage that writes", o.Name)
		}
	}
	return reads, mistakes.Err()
}

// Target is where a file stage writes.
type Target struct {
	// Path is a file, a URL or [Standard]; with Split, it is a folder.
	Path string
	// Ending, such as ".csv", is for the files of a folder whose name has none.
	Ending string
	// Compression is that of the whole file: Auto, None, Gzip or Zstd.
	Compression string
	// Append keeps the old content.
	Append bool
	Split  Split
	// Section, if set, lets a cluster write one file. It starts some of that file's
	// rows, with no header or end, unless its writer is a [Joiner].
	Section Format
}

// Plan returns the plan of a stage that writes its one input in a format. A
// format that needs its rows one batch at a time sets Needs[0].Ordered in it.
func (t Target) Plan(p *stage.Planning, format Format) (*stage.Plan, error) {
	if _, err := storeOf(t.Path); err != nil {
		return nil, err
	}
	if t.Compression == "" || t.Compression == Auto {
		t.Compression = compressionNamed(t.Path)
	}
	if t.Split != (Split{}) {
		return t.planSplit(p, format)
	}
	shares, err := t.shares(p.Env, format)
	start := func() (stage.Operator, error) { return t.start(p.Env, format) }
	return &stage.Plan{Needs: []stage.Need{{AllRows: true}}, Start: start, Shares: shares}, err
}

func (t Target) start(env stage.Env, format Format) (*output, error) {
	if err := t.matchExisting(env); err != nil {
		return nil, err
	}
	file, err := create(env, t.Path, t.Append)
	if err != nil {
		return nil, err
	}
	return newOutput(file, t.Compression, env.Workers(), format)
}

// PlanContinued is like [Target.Plan]. If rows are to be appended to a file, it first shows that to follow.
func (t Target) PlanContinued(p *stage.Planning, follow func(old File) error, format Format) (*stage.Plan, error) {
	if t.Append && p.Env != nil && t.Split == (Split{}) {
		old, err := existing(p.Env, t.Path)
		if old != nil {
			err = follow(*old)
		}
		if err != nil {
			return nil, err
		}
	}
	return t.Plan(p, format)
}

// matchExisting packs appended rows as the old ones are, whatever the file is called.
func (t *Target) matchExisting(env stage.Env) error {
	if !t.Append {
		return nil
	}
	old, err := existing(env, t.Path)
	if old == nil {
		return err
	}
	stored, err := old.openStored()
	if err != nil {
		return readError(t.Path, err)
	}
	defer stored.Close()
	head, err := io.ReadAll(io.LimitReader(stored, magicBytes))
	t.Compression = compressionOf(head)
	return err
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// create stages one file at a path, a URL or [Standard], without compression.
func create(env stage.Env, path string, extend bool) (io.WriteCloser, error) {
	store, err := storeOf(path)
	switch {
	case err != nil:
		return nil, err
	case store != nil:
		return store.CreateFile(env, path, extend)
	case path == Standard:
		return unclosed{env.Stdout()}, nil
	case isPipe(path):
		return createPipe(env, path)
	}
	return env.CreateFile(path, extend)
}

// output is one file being written, and the operator of a target that is not split.
type output struct {
	writer  Writer
	content watched // what the writer writes to
	packer  packer  // nil without compression
	file    io.WriteCloser
	ended   atomic.Bool
}

// watched notes whether anything was written.
type watched struct {
	io.Writer
	written bool
}

func (w *watched) Write(p []byte) (int, error) {
	w.written = w.written || len(p) > 0
	return w.Writer.Write(p)
}

func newOutput(file io.WriteCloser, compression string, workers int, format Format) (*output, error) {
	o := &output{file: file}
	var err error
	if o.packer, err = compressor(o, compression, workers); err != nil {
		return nil, err
	}
	if o.content.Writer = file; o.packer != nil {
		o.content.Writer = o.packer
	}
	writer, err := format(&o.content)
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	o.writer = writer
	return o, nil
}

// Write takes the packed bytes. It drops the trailer of an unfinished file, which
// must not look whole to the reader of a pipe.
func (o *output) Write(p []byte) (int, error) {
	if o.ended.Load() {
		return len(p), nil
	}
	return o.file.Write(p)
}

func (o *output) NewProcessor(int) (stage.Processor, error) { return o.writer.NewProcessor() }

func (o *output) Finish(context.Context, int) error {
	if err := o.writer.Finish(); err != nil {
		return err
	}
	if packer := o.packer; packer != nil {
		o.packer = nil
		if err := packer.Close(); err != nil {
			return err
		}
	}
	return o.file.Close()
}

// Close frees the writer and the packer. An unfinished file is left to its
// owner, since closing it would sync it for nothing.
func (o *output) Close() error {
	if o.ended.Swap(true) {
		return nil
	}
	if o.packer != nil {
		defer o.packer.Close()
	}
	if closer, ok := o.writer.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
