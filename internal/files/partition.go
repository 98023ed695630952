package files

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

const (
	maxPartitions = 100_000
	// nullName is what Hive, Spark and DuckDB read as NULL.
	nullName = "__HIVE_DEFAULT_PARTITION__"
	// blockBytes of one value's rows go to the temporary file together.
	blockBytes = 256 << 10
)

// partitioner splits by a column's value. It sets each value's rows aside and
// writes the files at the end, so that few are open however many values there are.
type partitioner struct {
	root    parts
	field   *schema.Field
	column  int
	rejects bool

	lease   *spill.Lease
	file    *spill.File
	scratch spill.Buffer

	byValue map[string]*partition
	all     []*partition
	touched []*partition
	key     []byte
}

type partition struct {
	name    string
	blocks  []spill.Block
	pending batch.Batch
	leased  int
	rows    []int32 // of the batch in hand
}

func newPartitioner(p *stage.Planning, root parts, column int) *partitioner {
	return &partitioner{
		root: root, field: p.Inputs[0].Schema.Fields[column].Downstream(), column: column, rejects: len(p.Rejects) > 0,
		lease: spill.NewLease(p.Env, 0.125), file: spill.NewFile(p.Env), byValue: map[string]*partition{},
	}
}

func (p *partitioner) NewProcessor(int) (stage.Processor, error) { return p, nil }

func (p *partitioner) Process(t stage.Task, in *batch.Batch) error {
	rejected, err := p.tryFormat(t, in)
	if err != nil {
		return err
	}
	p.touched = p.touched[:0]
	for row := range in.Len {
		if rejected[row] {
			continue
		}
		part, err := p.find(in.Columns[p.column], row)
		if err != nil {
			return err
		}
		if part.rows = append(part.rows, int32(row)); len(part.rows) == 1 {
			p.touched = append(p.touched, part)
		}
	}
	for _, part := range p.touched {
		if err := p.hold(part, in); err != nil {
			return err
		}
	}
	return nil
}

// tryFormat rejects the rows that the format cannot hold, while that is still possible.
func (p *partitioner) tryFormat(t stage.Task, in *batch.Batch) (map[int]bool, error) {
	if !p.rejects {
		return nil, nil
	}
	trial, err := newOutput(unclosed{io.Discard}, None, 1, p.root.format)
	if err != nil {
		return nil, err
	}
	defer trial.Close()
	processor, err := trial.NewProcessor(0)
	if err != nil {
		return nil, err
	}
	task := &detachedTask{ctx: t.Context()}
	if err := processor.Process(serialTask{Task: task}, in); err != nil {
		return nil, err
	}
	t.Reject(task.faults...)
	rejected := map[int]bool{}
	for _, f := range task.faults {
		rejected[f.Row] = true
	}
	return rejected, nil
}

func (p *partitioner) find(c *batch.Column, row int) (*partition, error) {
	// The first byte tells NULL from every value.
	switch width := c.Kind.Width(); {
	case c.IsNull(row):
		p.key = p.key[:0]
	case c.Kind == schema.KindText:
		p.key = append(append(p.key[:0], 1), bytes.TrimRight(c.Bytes(row), " ")...)
	case width == 0 || c.Kind.IsFloat(): // every NaN has one name
		p.key = text.AppendValue(append(p.key[:0], 1), p.field, c, row)
	default:
		p.key = append(append(p.key[:0], 1), c.Data[row*width:][:width]...)
	}
	if part := p.byValue[string(p.key)]; part != nil {
		return part, nil
	}
	if len(p.all) == maxPartitions {
		return nil, tooManyValues(p.field.Name)
	}
	value := nullName
	if !c.IsNull(row) {
		value = safeName(strings.TrimRight(string(text.AppendValue(nil, p.field, c, row)), " "), 180)
	}
	part := &partition{name: safeName(p.field.Name, 60) + "=" + value}
	p.byValue[string(p.key)], p.all = part, append(p.all, part)
	return part, nil
}

func tooManyValues(column string) error {
	return fmt.Errorf("split by: column %s has over %d values, and each would get a folder", column, maxPartitions)
}

func makePartitionFolder(dir string) error {
	err := disk.Mkdir(dir, 0o777)
	if errors.Is(err, os.ErrExist) {
		return errors.New("another value differs only in letter case, which this file system ignores")
	}
	return err
}

// safeName spells text so that it stays one visible name on any system, of at
// most so many bytes, and differs from that of other text.
func safeName(s string, most int) string {
	var name []byte
	for i, r := range s {
		inner := i > 0 && i < len(s)-1
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '.' && inner || r == '_' && (i > 0 || s != nullName) {
			name = append(name, string(r)...)
			continue
		}
		for _, b := range []byte(string(r)) {
			name = fmt.Appendf(name, "%%%02X", b)
		}
	}
	if len(name) <= most {
		return string(name)
	}
	sum := sha256.Sum256([]byte(s))
	return fmt.Sprintf("%s~%x", strings.ToValidUTF8(string(name[:most-25]), ""), sum[:12])
}

func (p *partitioner) hold(part *partition, in *batch.Batch) error {
	part.pending.AppendRows(in, part.rows)
	part.rows = nil
	size := spill.Footprint(&part.pending)
	if size >= blockBytes {
		return p.spill(part)
	}
	if p.lease.Grow(size - part.leased) {
		part.leased = size
		return nil
	}
	if p.lease.Held() == 0 {
		return p.spill(part)
	}
	for _, each := range p.all {
		if err := p.spill(each); err != nil {
			return err
		}
	}
	return nil
}

func (p *partitioner) spill(part *partition) error {
	if part.pending.Len == 0 {
		return nil
	}
	block, err := p.file.Write(&part.pending, &p.scratch)
	p.lease.Shrink(part.leased)
	part.blocks, part.pending, part.leased = append(part.blocks, block), batch.Batch{}, 0
	return err
}

func (p *partitioner) Finish(ctx context.Context, _ int) error {
	if len(p.all) == 0 {
		defer p.root.Close()
		return p.root.Finish(ctx, 0)
	}
	// Every partition is tried, so that the error does not depend on timing.
	var group errgroup.Group
	group.SetLimit(p.root.workers)
	errs := make([]error, len(p.all))
	for i, part := range p.all {
		group.Go(func() error {
			if err := guard.Call(func() error { return p.write(ctx, part) }); err != nil {
				errs[i] = fmt.Errorf("%s: %w", filepath.Join(p.root.target.Path, part.name), err)
			}
			return nil
		})
	}
	_ = group.Wait()
	return cmp.Or(errs...)
}

func (p *partitioner) write(ctx context.Context, part *partition) error {
	files := p.root
	files.dir, files.workers = filepath.Join(p.root.dir, part.name), 1
	defer files.Close()
	if err := makePartitionFolder(files.dir); err != nil {
		return err
	}
	task := &detachedTask{ctx: ctx}
	put := func(rows *batch.Batch) error {
		if err := cmp.Or(ctx.Err(), files.Process(task, rows)); err != nil || len(task.faults) == 0 {
			return err
		}
		return errors.New(task.faults[0].String())
	}
	var buffer spill.Buffer
	for _, block := range part.blocks {
		rows, err := p.file.Read(block, &buffer)
		if err == nil {
			err = put(rows)
		}
		if err != nil {
			return err
		}
	}
	if err := put(&part.pending); err != nil {
		return err
	}
	return files.Finish(ctx, 0)
}

func (p *partitioner) Close() error {
	p.lease.Release()
	return p.file.Close()
}

// detachedTask serves a format outside the engine's calls, through a [serialTask].
type detachedTask struct {
	stage.Task // nil: a target neither emits nor flushes
	ctx        context.Context
	faults     []batch.Fault
}

func (t *detachedTask) Context() context.Context     { return t.ctx }
func (t *detachedTask) Morsel() int64                { return 0 }
func (t *detachedTask) Reject(faults ...batch.Fault) { t.faults = append(t.faults, faults...) }
