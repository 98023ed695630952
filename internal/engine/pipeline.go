package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/stage"
)

// leadPerWorker bounds how many morsels workers may run ahead of the slowest,
// and with that the work that waits at turnstiles.
const leadPerWorker = 4

// pipeline is one step in progress.
type pipeline struct {
	*Engine
	ctx     context.Context
	fail    context.CancelCauseFunc
	root    *node
	scratch scratch

	turnstiles map[*node]*turnstile
	finished   *turnstile // morsels that have been through every stage

	claiming  sync.Mutex
	claimed   int64
	exhausted bool
	workers   sync.WaitGroup
}

func (e *Engine) runPipeline(ctx context.Context, root *node) error {
	p := &pipeline{Engine: e, root: root, turnstiles: map[*node]*turnstile{}, finished: newTurnstile()}
	p.ctx, p.fail = context.WithCancelCause(ctx)
	defer p.fail(nil)
	p.addTurnstiles(root, root.Leaving())
	p.measureScratch()
	defer context.AfterFunc(p.ctx, func() {
		p.finished.stop()
		for _, t := range p.turnstiles {
			t.stop()
		}
	})()

	for range e.Workers {
		p.workers.Go(func() {
			if err := guard.Call(p.work); err != nil && !errors.Is(err, errStopped) {
				p.fail(err)
				e.Abort(err)
			}
		})
	}
	p.workers.Wait()
	e.morsels += p.claimed
	return context.Cause(p.ctx)
}

func (p *pipeline) addTurnstiles(n *node, edges []*plan.Edge) {
	p.turnstiles[n] = newTurnstile()
	for _, edge := range edges {
		p.addTurnstiles(p.nodes[edge.To], edge.Target().Reach())
	}
}

// work takes morsels through the pipeline until none is left.
func (p *pipeline) work() error {
	w := &worker{pipeline: p}
	root := w.newStation(p.root, -1, p.root.Leaving())
	root.findChains()
	defer func() {
		for _, c := range w.chains {
			c.count()
		}
	}()
	var reader stage.Reader
	for {
		more, claimErr := w.claim(&reader)
		if !more {
			return claimErr
		}
		err := root.produce(reader, claimErr)
		if err == nil {
			err = root.finish()
		}
		if err == nil {
			err = p.finished.pass(w.morsel, nil)
		}
		if err != nil {
			return err
		}
		if err := p.finished.await(w.morsel - int64(leadPerWorker*p.Workers)); err != nil {
			return err
		}
	}
}

// worker is one goroutine's place in a pipeline.
type worker struct {
	*pipeline
	morsel int64
	chains []*chain
}

// claim takes the next morsel. A reader's error also takes a place in the
// order, so that it is judged after the rows before it.
func (w *worker) claim(reader *stage.Reader) (claimed bool, err error) {
	w.claiming.Lock()
	defer w.claiming.Unlock()
	if w.exhausted || w.ctx.Err() != nil || !w.wants(w.root) {
		return false, nil
	}
	err = w.root.call(func() (err error) {
		if *reader == nil {
			if *reader, err = w.root.operator.(stage.Producer).NewReader(); err != nil {
				return err
			}
		}
		claimed, err = (*reader).Claim()
		return err
	})
	if w.exhausted = !claimed || err != nil; !claimed && err == nil {
		return false, nil
	}
	w.morsel = w.claimed
	w.claimed++
	return true, err
}

// judge decides whether a failure counts. It does unless, after all the rows
// before it, the stage that it would have kept rows from wants no more.
func (w *worker) judge(n *node, failure error) error {
	if err := w.finished.await(w.morsel); err != nil {
		return err
	}
	if !w.wants(n) {
		return nil
	}
	return failure
}
