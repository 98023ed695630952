package sorter

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// stageShare is the part of the budget for a stage that only sorts. The rest is
// for the stages before and after it.
const stageShare = 0.8

// Emitter takes a morsel of sorted rows on one worker.
type Emitter func(t stage.Task, rows *batch.Batch, from *Cursor) error

// Operator sorts the rows of all a stage's inputs, which have one schema.
type Operator struct {
	*Sorter
	// Together is passed to [Sorter.NewCursor].
	Together int
	// NewEmitter, if set, replaces emitting the rows on output 0.
	NewEmitter func() Emitter

	parts     []key.Part
	kinds     []schema.Kind
	lastInput int
}

// NewOperator returns an operator for some inputs, which it takes in order.
func NewOperator(env stage.Env, s *schema.Schema, parts []key.Part, inputs int) *Operator {
	return &Operator{Sorter: New(env, stageShare), parts: parts, kinds: record.Kinds(s), lastInput: inputs - 1}
}

// NewProcessor returns one worker's processor.
func (o *Operator) NewProcessor(int) (stage.Processor, error) {
	encoder, codec := key.NewEncoder(o.parts), record.NewCodec(o.kinds)
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		return codec.PackInOrder(t, encoder.Encode(in), in, o.Add)
	}), nil
}

// Finish sorts once the last input has ended.
func (o *Operator) Finish(_ context.Context, input int) error {
	if input != o.lastInput {
		return nil
	}
	return o.Sorter.Finish()
}

// NewReader returns one worker's reader.
func (o *Operator) NewReader() (stage.Reader, error) {
	r := &reader{cursor: o.NewCursor(o.Together), codec: record.NewCodec(o.kinds)}
	if o.NewEmitter != nil {
		r.emit = o.NewEmitter()
	}
	return r, nil
}

type reader struct {
	cursor *Cursor
	codec  *record.Codec
	emit   Emitter
}

func (r *reader) Claim() (bool, error) { return r.cursor.Claim() }

func (r *reader) Read(t stage.Task) error {
	rows := r.codec.Unpack(r.cursor.Read())
	if r.emit != nil {
		return r.emit(t, rows, r.cursor)
	}
	t.Emit(0, rows, nil)
	return nil
}

// Fold is an operator that walks its sorted rows on one goroutine, for a stage
// whose work on a row depends on the rows before.
type Fold struct {
	*Operator
	// Out takes the rows that the stage emits on output 0.
	Out *spill.Spool

	visit func(rows *batch.Batch, starts []int32) error
}

// NewFold returns an operator that passes visit each morsel of sorted rows, and
// those that start a key. At the end it passes nil.
func NewFold(env stage.Env, s *schema.Schema, parts []key.Part, inputs int, visit func(*batch.Batch, []int32) error) *Fold {
	const share = 0.5 // leaves room for what visit makes
	sorted := &Operator{Sorter: New(env, share), parts: parts, kinds: record.Kinds(s), lastInput: inputs - 1}
	return &Fold{Operator: sorted, Out: spill.NewSpool(env), visit: visit}
}

// Finish walks the rows once the last input has ended.
func (f *Fold) Finish(ctx context.Context, input int) error {
	if input != f.lastInput {
		return nil
	}
	if err := errors.Join(f.walk(ctx), f.Sorter.Close()); err != nil {
		return err
	}
	return f.visit(nil, nil)
}

// walk visits each morsel while another goroutine unpacks the next.
func (f *Fold) walk(ctx context.Context) error {
	if err := f.Sorter.Finish(); err != nil {
		return err
	}
	type morsel struct {
		reader
		rows   *batch.Batch
		starts []int32
	}
	const inHand = 4
	free, ready := make(chan *morsel, inHand), make(chan *morsel, inHand)
	for range inHand {
		free <- &morsel{reader: reader{cursor: f.NewCursor(0), codec: record.NewCodec(f.kinds)}}
	}
	var readErr error
	var reading sync.WaitGroup
	defer reading.Wait()
	defer close(free)
	reading.Go(func() {
		defer close(ready)
		readErr = guard.Call(func() error {
			for m := range free {
				if more, err := m.Claim(); !more {
					return err
				}
				m.rows, m.starts = m.codec.Unpack(m.cursor.Read()), m.cursor.Starts()
				ready <- m
			}
			return nil
		})
	})
	for m := range ready {
		if err := cmp.Or(f.visit(m.rows, m.starts), ctx.Err()); err != nil {
			return err
		}
		free <- m
	}
	return readErr
}

// NewReader returns one worker's reader of Out.
func (f *Fold) NewReader() (stage.Reader, error) { return f.Out.NewReader() }

// Close frees the memory and the disk space.
func (f *Fold) Close() error { return errors.Join(f.Sorter.Close(), f.Out.Close()) }
