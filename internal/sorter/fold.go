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

// loading is a claimed morsel that a goroutine of its own makes ready.
type loading struct {
	*Morsel
	rows   *batch.Batch
	starts []int32
	done   chan error
}

func (l *loading) load() error {
	err := l.Load()
	if err == nil {
		l.rows, l.starts = l.Rows(), l.Starts()
	}
	return err
}

// visitAll visits each morsel while the next few are loaded.
func (f *Fold) visitAll(ctx context.Context) error {
	const inHand = 6
	if err := f.Sorter.Finish(); err != nil {
		return err
	}
	var loads sync.WaitGroup
	defer loads.Wait()
	var queue []*loading
	claim := func(l *loading) error {
		more, err := l.Claim()
		if more {
			queue = append(queue, l)
			loads.Go(func() { l.done <- guard.Call(l.load) })
		}
		return err
	}
	for range inHand {
		if err := claim(&loading{Morsel: f.NewMorsel(), done: make(chan error, 1)}); err != nil {
			return err
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		l := queue[0]
		if err := <-l.done; err != nil {
			return err
		}
		if err := cmp.Or(f.visit(l.rows, l.starts), ctx.Err(), claim(l)); err != nil {
			return err
		}
	}
	return nil
}

// NewReader returns one worker's reader of Out.
func (f *Fold) NewReader() (stage.Reader, error) { return f.Out.NewReader() }

// Close frees the memory and the disk space.
func (f *Fold) Close() error { return errors.Join(f.Operator.Close(), f.Out.Close()) }
