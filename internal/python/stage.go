package python

import (
	"errors"
	"fmt"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/python/compile"
	"github.com/penstock-etl/penstock/internal/python/host"
	"github.com/penstock-etl/penstock/stage"
)

// Stage is the options of a Python Script stage.
type Stage struct {
	Config
	Bulk, PassThrough, Parallel bool
}

// Plan checks the script against the stage's links.
func Plan(options Stage, p *stage.Planning) (*stage.Plan, error) {
	script := &host.Script{PassThrough: options.PassThrough}
	plan := &stage.Plan{}
	if len(p.Inputs) > 0 {
		script.Input, script.PerRow = p.Inputs[0].Schema, !options.Bulk
		serial := options.Bulk || options.Setup != "" && !options.Parallel
		plan.Needs = []stage.Need{{Ordered: serial, AllRows: serial, Holds: options.Bulk}}
	}
	switch {
	case script.PerRow:
	case options.PassThrough:
		return nil, errors.New("pass_through needs an input link and mode: row")
	case len(p.Rejects) > 0:
		return nil, errors.New("a reject link needs an input link and mode: row; push bad rows to a second output instead")
	}
	for _, port := range p.Outputs {
		if port.Schema == nil && script.Input == nil {
			return nil, fmt.Errorf("link %s needs a schema, which types what the script emits", port.Link)
		}
		if port.Schema == nil {
			port.Schema = script.Input.Downstream()
		}
		script.Outputs = append(script.Outputs, host.Link{Name: port.Link, Stage: port.Stage, Schema: port.Schema})
		plan.Outputs = append(plan.Outputs, port.Schema)
	}
	engine, err := options.prepare(script, p.Variables)
	_, fieldErr := host.NewSink(script, host.Console{})
	plan.Start = func() (stage.Operator, error) {
		if script.Mute && !script.PassThrough && len(script.Outputs) > 0 {
			p.Env.Log().Warn("the script emits no rows; set output, call _ctx.push, or return them outside any function")
		}
		pool := &pool{script: script, engine: engine, env: p.Env, rejecting: len(p.Rejects) > 0}
		if script.PerRow && options.Engine != CPython {
			pool.engine = compile.Wrap(engine, script, p.Env.Count)
		}
		first, err := pool.start() // so that a failing setup is known before any row moves
		switch {
		case err != nil:
			return nil, err
		case script.PerRow:
			return &rowOperator{pool: pool, first: first, serial: plan.Needs[0].Ordered}, nil
		case options.Bulk && script.Input != nil:
			return &bulkOperator{onceOperator{pool: pool, runner: first}}, nil
		}
		return &onceOperator{pool: pool, runner: first}, nil
	}
	return plan, errors.Join(err, fieldErr)
}

// runner is a worker with its sink.
type runner struct {
	host.Worker
	sink *host.Sink
}

// pool starts a stage's workers, and closes them when the stage ends.
type pool struct {
	script    *host.Script
	engine    host.Engine
	env       stage.Env
	rejecting bool

	mu      sync.Mutex
	workers []host.Worker
}

func (p *pool) start() (*runner, error) {
	sink, err := host.NewSink(p.script, host.Console{Stdout: p.env.Stdout(), Log: p.env.Log()})
	if err != nil {
		return nil, err
	}
	sink.Rejecting = p.rejecting
	worker, err := p.engine.Start(p.env.Context(), sink)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.workers = append(p.workers, worker)
	return &runner{Worker: worker, sink: sink}, nil
}

func (p *pool) Close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range p.workers {
		err = errors.Join(err, w.Close())
	}
	p.workers = nil
	return err
}

type rowOperator struct {
	*pool
	first  *runner
	serial bool
}

func (o *rowOperator) NewProcessor(int) (stage.Processor, error) {
	r, own := o.first, []batch.Batch(nil)
	if o.serial {
		own = make([]batch.Batch, len(o.script.Outputs))
	} else {
		o.first = nil
	}
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) (err error) {
		if r == nil {
			if r, err = o.start(); err != nil {
				return err
			}
		}
		return r.process(t, in, own)
	}), nil
}

// process runs the script on a batch. If the runner is shared, the next batch may reach it before
// this one's rows have been sent on, so they are copied to own.
func (r *runner) process(t stage.Task, in *batch.Batch, own []batch.Batch) error {
	r.sink.Begin()
	failure := r.EachRow(in)
	if r.sink.HasWords() {
		if err := t.AwaitTurn(); err != nil {
			return err
		}
		r.sink.Speak()
	}
	if failure != nil {
		return failure
	}
	for i, out := range r.sink.Outputs {
		if len(out.From) == 0 {
			continue
		}
		rows, from := out.Batch(in), out.From
		if own != nil {
			own[i].Len = 0
			own[i].AppendRange(rows, 0, rows.Len)
			rows, from = &own[i], append([]int32(nil), from...)
		}
		t.Emit(i, rows, from)
	}
	t.Reject(r.sink.Faults...)
	return nil
}
