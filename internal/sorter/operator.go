package sorter

import (
	"context"
	"errors"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// stageShare is the part of the budget for a stage that only sorts. The rest is
// for the stages before and after it.
const stageShare = 0.8

// Emitter takes a morsel of sorted rows on one worker.
type Emitter func(t stage.Task, m *Morsel) error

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

	// ordered has the rows that came before any of the sorter's.
	ordered   *Ordered
	newPicker func() Picker // nil if they all count
	// nextBatch is the first of them that is not wholly claimed. If a part is, that ends with the key cut.
	nextBatch int
	cut       []byte
}

// NewOperator returns an operator for some inputs, which it takes in order.
func NewOperator(env stage.Env, s *schema.Schema, parts []key.Part, inputs int) *Operator {
	return newOperator(env, s, parts, inputs, stageShare)
}

func newOperator(env stage.Env, s *schema.Schema, parts []key.Part, inputs int, share float64) *Operator {
	o := &Operator{Sorter: New(env, share), parts: parts, kinds: record.Kinds(s), lastInput: inputs - 1}
	o.ordered = NewOrdered(env, func(rows *batch.Batch) error {
		var records batch.Column
		record.NewCodec(o.kinds).Pack(key.NewEncoder(parts).Encode(rows), rows, &records)
		return o.Add(&records)
	})
	return o
}

// Picker returns, on one worker, the rows to keep of an ordered batch that has some rows before it.
type Picker func(held *batch.Batch, firstRow int) *batch.Batch

// Precede is for an operator that is given only records. It puts before those
// what is picked from other ordered rows, whose keys are unique, and takes those over.
func (o *Operator) Precede(ordered *Ordered, newPicker func() Picker) {
	o.ordered, o.newPicker = ordered, newPicker
}

// NewProcessor returns one worker's processor.
func (o *Operator) NewProcessor(int) (stage.Processor, error) {
	encoder, codec, holder := key.NewEncoder(o.parts), record.NewCodec(o.kinds), o.ordered.NewHolder(o.Together > 0)
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		keys := encoder.Encode(in)
		if held, err := holder.Hold(t, keys, in); held || err != nil {
			return err
		}
		return codec.PackInOrder(t, keys, in, o.Add)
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
	if o.NewEmitter != nil {
		return reader{o.NewMorsel(), o.NewEmitter()}, nil
	}
	return reader{o.NewMorsel(), func(t stage.Task, m *Morsel) error {
		t.Emit(0, m.Rows(), nil)
		return nil
	}}, nil
}

type reader struct {
	*Morsel
	emit Emitter
}

func (r reader) Read(t stage.Task) error {
	if err := r.Load(); err != nil {
		return err
	}
	return r.emit(t, r.Morsel)
}

// Close frees the memory and the disk space.
func (o *Operator) Close() error { return errors.Join(o.Sorter.Close(), o.ordered.Close()) }
