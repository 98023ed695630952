package sorter

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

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
	return &Fold{Operator: newOperator(env, s, parts, inputs, share), Out: spill.NewSpool(env), visit: visit}
}

// Finish walks the rows once the last input has ended.
func (f *Fold) Finish(ctx context.Context, input int) error {
	if input != f.lastInput {
		return nil
	}
	if err := errors.Join(f.visitAll(ctx), f.Operator.Close()); err != nil {
		return err
	}
	return f.visit(nil, nil)
}

// visitAll visits each morsel while another goroutine unpacks the next.
func (f *Fold) visitAll(ctx context.Context) error {
	if err := f.Sorter.Finish(); err != nil {
		return err
	}
	type morsel struct {
		*Morsel
		rows   *batch.Batch
		starts []int32
	}
	const inHand = 4
	free, ready := make(chan *morsel, inHand), make(chan *morsel, inHand)
	for range inHand {
		free <- &morsel{Morsel: f.NewMorsel()}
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
				if err := m.Load(); err != nil {
					return err
				}
				m.rows, m.starts = m.Rows(), m.Starts()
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
func (f *Fold) Close() error { return errors.Join(f.Operator.Close(), f.Out.Close()) }
