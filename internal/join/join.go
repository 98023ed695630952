// Package join matches the rows of a left input with those of right inputs.
//
// A [Chain] has a [Step] for each right input. The right inputs come first, and
// each is held in a hash table. Left rows then stream through the steps and
// grow by each one's columns, of which those that nothing reads stay blank.
//
// A right input that does not fit in memory is dealt into piles that do, by the
// hash of its keys, and a key that is too large by itself is cut into chunks. Left
// rows wait in a spool while only their keys visit the piles, and the matches are
// merged back by row number. Either way the rows come in the left input's order,
// a row's matches in the right input's, and unmatched right rows last.
package join

import (
	"context"
	"errors"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/narrow"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Pick says which of several matches a left row gets.
type Pick uint8

// The picks. With Only, several are an error.
const (
	All Pick = iota
	First
	Last
	Only
)

// Step is the join with one right input. It adds to each row a marker, which is
// NULL if the row has no match, and then the Columns.
type Step struct {
	// Link names the right input in messages.
	Link string
	// Columns has the kinds of the right input's first columns, which are kept.
	Columns []schema.Kind
	// Left and Right are the keys. Left is in the rows as they enter the step.
	Left, Right []key.Part
	// Range, if set, is a further condition. It excludes KeepRight and Leftovers.
	Range *Range
	// Requires lists columns; a left row with a NULL in one has no match.
	Requires []int
	Pick     Pick

	// KeepLeft keeps left rows that have no match, and DropMatched only those.
	KeepLeft, DropMatched bool
	// KeepRight keeps right rows that have no match. Their left columns are NULL,
	// but for the Left keys, which take the Right keys and must have their kinds.
	KeepRight bool
	// Leftovers passes right rows that have no match to [Chain.Leftovers] instead.
	Leftovers bool
}

// Range matches if the right's Low <= the left's Low, and the right's High >= the left's High.
type Range struct {
	Left, Right Bounds
	// OpenLow and OpenHigh leave out equality.
	OpenLow, OpenHigh bool
}

// Bounds are two columns of one side. One with no Field, on both sides, always holds.
type Bounds struct{ Low, High key.Part }

// Sink emits joined rows on one worker; the chain flushes the task before it
// calls again. from gives the row of the left input's batch that each stems from.
// It is nil if the rows were held back, and t is then a reader's task.
type Sink func(t stage.Task, rows *batch.Batch, from []int32) error

// Chain is the operator of a stage whose input 0 is the left one, and input i
// the right one of step i-1.
type Chain struct {
	// Leftovers takes the unmatched right rows of a step that asks for it.
	Leftovers func(t stage.Task, step int, rows *batch.Batch)

	steps   []*step
	newSink func() Sink
	// early has the rows that were held back by any step but the last.
	early *spill.Spool
}

// NewChain returns a chain whose left rows have the given kinds. Its sinks see the left
// columns, which markers are NULL, and of the right columns at least those listed as read.
func NewChain(env stage.Env, left []schema.Kind, steps []Step, read []int, newSink func() Sink) *Chain {
	c := &Chain{newSink: newSink, early: spill.NewSpool(env)}
	read = slices.Clone(read)
	for _, s := range steps {
		read = append(read, key.Columns(s.Left)...) // bounds are always of the first input
	}
	for _, s := range steps {
		unread := make([]bool, len(s.Columns))
		for i := range unread {
			unread[i] = !slices.Contains(read, len(left)+1+i)
		}
		c.steps = append(c.steps, newStep(env, s, left, unread))
		left = slices.Concat(left, []schema.Kind{schema.KindInt64}, s.Columns)
	}
	return c
}

// InputOrder returns the order in which a chain takes its inputs.
func InputOrder(inputs int) []int {
	order := make([]int, inputs)
	for i := range inputs - 1 {
		order[i] = i + 1
	}
	return order
}

// NewProcessor returns one worker's processor for an input.
func (c *Chain) NewProcessor(input int) (stage.Processor, error) {
	if input > 0 {
		return c.steps[input-1].newBuilder(), nil
	}
	p := &processor{sink: c.newSink()}
	p.push = c.newPusher(0, p, p.emit)
	return p, nil
}

// pace is how the steps keep time with whatever takes their rows.
type pace interface {
	// awaitTurn waits until all earlier rows have been pushed.
	awaitTurn() error
	// reclaim frees the buffers of the rows that were pushed last.
	reclaim() error
}

// processor takes left rows on one worker.
type processor struct {
	task     stage.Task
	sink     Sink
	push     pusher
	identity []int32
	emitted  bool
}

func (p *processor) Process(t stage.Task, in *batch.Batch) error {
	p.task, p.emitted, p.identity = t, false, batch.Sequence(p.identity, len(p.identity), in.Len)
	return p.push(in, p.identity[:in.Len])
}

func (p *processor) emit(rows *batch.Batch, from []int32) error {
	p.emitted = true
	return p.sink(p.task, rows, from)
}

func (p *processor) awaitTurn() error { return p.task.AwaitTurn() }

func (p *processor) reclaim() error {
	if !p.emitted {
		return nil
	}
	p.emitted = false
	return p.task.Flush()
}

// alone is the pace of one goroutine whose rows are copied at once.
type alone struct{ ctx context.Context }

func (a alone) awaitTurn() error { return nil }
func (a alone) reclaim() error   { return a.ctx.Err() }

// pusher takes rows, with the row of the input that each stems from, if known.
type pusher func(rows *batch.Batch, from []int32) error

// newPusher returns one worker's way through the steps from first on. It ends
// at the first that has spilled, where rows wait.
func (c *Chain) newPusher(first int, p pace, end pusher) pusher {
	if first == len(c.steps) {
		return end
	}
	s := c.steps[first]
	if s.disk != nil {
		return s.disk.newParker(p)
	}
	return s.newStreamer(p, c.newPusher(first+1, p, end))
}

// Finish ends an input.
func (c *Chain) Finish(ctx context.Context, input int) error {
	if input > 0 {
		return c.steps[input-1].seal()
	}
	for i, s := range c.steps {
		if err := s.finish(); err != nil {
			return err
		}
		if i == len(c.steps)-1 {
			break
		}
		push := c.newPusher(i+1, alone{ctx}, func(rows *batch.Batch, _ []int32) error { return c.early.Add(rows) })
		for _, held := range s.newSources() {
			if err := drain(ctx, held, push); err != nil {
				return err
			}
		}
		if err := s.release(); err != nil {
			return err
		}
	}
	return nil
}

// source is one worker's reader of rows that were held back.
type source interface {
	Claim() (bool, error)
	Rows() (*batch.Batch, error)
}

func drain(ctx context.Context, from source, push pusher) error {
	for ctx.Err() == nil {
		if more, err := from.Claim(); !more {
			return err
		}
		rows, err := from.Rows()
		if err == nil && rows.Len > 0 {
			err = push(rows, nil)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// NewReader returns one worker's reader of the rows that were held back.
func (c *Chain) NewReader() (stage.Reader, error) {
	r, sink := &reader{}, c.newSink()
	for _, held := range append([]source{c.early.NewCursor()}, c.steps[len(c.steps)-1].newSources()...) {
		r.parts = append(r.parts, part{held, func(t stage.Task, rows *batch.Batch) error { return sink(t, rows, nil) }})
	}
	for i, s := range c.steps {
		if s.Leftovers {
			r.parts = append(r.parts, part{s.unmatched.NewCursor(), func(t stage.Task, rows *batch.Batch) error {
				c.Leftovers(t, i, &batch.Batch{Len: rows.Len, Columns: rows.Columns[1:]})
				return nil
			}})
		}
	}
	return r, nil
}

type part struct {
	source
	emit func(stage.Task, *batch.Batch) error
}

// reader reads its parts one after another.
type reader struct{ parts []part }

func (r *reader) Claim() (bool, error) {
	for ; len(r.parts) > 0; r.parts = r.parts[1:] {
		if more, err := r.parts[0].Claim(); more || err != nil {
			return more, err
		}
	}
	return false, nil
}

func (r *reader) Read(t stage.Task) error {
	rows, err := r.parts[0].Rows()
	if err != nil || rows.Len == 0 {
		return err
	}
	return r.parts[0].emit(t, rows)
}

// Close frees the memory and the disk space.
func (c *Chain) Close() error {
	err := c.early.Close()
	for _, s := range c.steps {
		err = errors.Join(err, s.release(), s.unmatched.Close())
	}
	return err
}

// longestRow bounds the bytes of text in any one row.
func longestRow(b *batch.Batch) int {
	longest := 0
	for _, c := range b.Columns {
		longest += narrow.Longest(c)
	}
	return longest
}
