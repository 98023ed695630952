// Package engine moves rows through a bound graph.
//
// It is push-based and morsel-driven. The steps of the schedule run one after
// another, each on all workers. A worker claims a morsel from the step's root and
// takes it through its own tree of stations, one for each stage that the rows
// reach, while the rows are in cache. A turnstile at each stage lets work that
// needs input order have it, without making other work wait.
//
// Failures keep input order too. The rows before a bad one go on first, and a
// failure counts only once all earlier morsels have finished and something
// downstream still wants rows.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/stage"
)

// Config is how one run goes.
type Config struct {
	Workers int
	// SplitRows, if not 0, is the most rows that a stage receives at once.
	SplitRows int
	// MaxRejects is the most rows that may be rejected, or negative for any number.
	MaxRejects int64
	// AllowAllRejected lets a source reject every row it reads.
	AllowAllRejected bool
	// FirstMorsel and FirstRow are where the numbers start, in a part of a larger run.
	FirstMorsel, FirstRow int64
	// Abort ends the context that the stages have from their environment, which
	// frees any that wait on something outside the engine.
	Abort func(cause error)
	// EnvOf gives a stage or a spool its environment.
	EnvOf func(*plan.Node) stage.Env
}

// Engine runs one graph, once.
type Engine struct {
	Config
	graph *plan.Graph
	steps []plan.Step
	nodes map[*plan.Node]*node
	links map[*plan.Edge]*LinkStats

	morsels   int64 // claimed by the steps that have ended
	rejected  atomic.Int64
	satisfied atomic.Int64 // counts the times that a stage has had enough rows
}

// StageStats are a stage's figures so far.
type StageStats struct {
	// Received and Sent count rows on links, rejects aside. Read counts the rows
	// of a source once, bad ones included.
	Received, Sent, Rejected, Read atomic.Int64
	// Time is in nanoseconds, summed over the workers.
	Time atomic.Int64

	sampling sync.Mutex
	samples  []sample
}

// LinkStats are a link's figures so far. Time is spent converting to its schema.
type LinkStats struct{ Rows, Time atomic.Int64 }

// node is a stage during the run.
type node struct {
	*plan.Node
	StageStats
	operator stage.Operator
	creating sync.Mutex // of processors and readers
	closed   bool

	enough, idle atomic.Bool
	// feedsTargetAt is the engine's satisfied when rows were last found to reach a target from here. That
	// holds until the count changes, so a long chain is not walked again for each of its stages.
	feedsTargetAt atomic.Int64
	numbered      int64 // rows that a source has read, kept in turn
}

// New schedules a bound graph.
func New(graph *plan.Graph, config Config) *Engine {
	e := &Engine{
		Config: config, graph: graph, steps: graph.Schedule(), morsels: config.FirstMorsel,
		nodes: map[*plan.Node]*node{}, links: map[*plan.Edge]*LinkStats{},
	}
	for _, n := range graph.Nodes {
		e.nodes[n] = &node{Node: n, numbered: config.FirstRow}
		for _, edge := range n.Leaving() {
			e.links[edge] = &LinkStats{}
		}
	}
	return e
}

// Stage returns the figures of a stage. They may be read during the run.
func (e *Engine) Stage(n *plan.Node) *StageStats { return &e.nodes[n].StageStats }

// Link returns the figures of a link. They may be read during the run.
func (e *Engine) Link(edge *plan.Edge) *LinkStats { return e.links[edge] }

// Run starts the stages, moves all rows and closes the stages. It commits nothing.
func (e *Engine) Run(ctx context.Context) (err error) {
	defer func() {
		for _, n := range e.graph.Nodes {
			if closeErr := e.nodes[n].close(); err == nil {
				err = closeErr
			}
		}
	}()
	for _, n := range e.graph.Nodes {
		if err := e.start(e.nodes[n]); err != nil {
			return err
		}
	}
	for _, step := range e.steps {
		if err := e.runStep(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) start(n *node) error {
	if n.Remote {
		return nil
	}
	if n.Spool {
		n.operator = spool{spill.NewSpool(e.EnvOf(n.Node))}
		return nil
	}
	return n.call(func() error {
		operator, err := n.Plan.Start()
		if err = e.noteEnough(n, err); err != nil {
			return err
		}
		n.operator = operator
		_, consumes := operator.(stage.Consumer)
		_, produces := operator.(stage.Producer)
		switch {
		case len(n.Inputs) > 0 && !consumes:
			return errors.New("it has inputs, so its operator must be a stage.Consumer")
		case len(n.Inputs) == 0 && len(n.Outputs) > 0 && !produces:
			return errors.New("it is a source, so its operator must be a stage.Producer")
		}
		return nil
	})
}

func (e *Engine) runStep(ctx context.Context, step plan.Step) error {
	root := e.nodes[step.Root]
	if _, produces := root.operator.(stage.Producer); produces {
		if err := e.runPipeline(ctx, root); err != nil {
			return err
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := e.CheckSource(root.Node); err != nil {
		return err
	}
	if err := root.close(); err != nil {
		return err
	}
	for _, ended := range step.Ends {
		n := e.nodes[ended.Node]
		if finisher, ok := n.operator.(stage.Finisher); ok {
			if err := n.call(func() error { return finisher.Finish(ctx, ended.Index) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckSource fails if a source that has ended rejected its every row.
func (e *Engine) CheckSource(source *plan.Node) error {
	n := e.nodes[source]
	if read := n.Read.Load(); read > 0 && read == n.Rejected.Load() && n.Plan.Rejects == nil && !e.AllowAllRejected {
		return n.blame(fmt.Errorf("every one of its %d rows was rejected; the first: %s", read, n.Samples()[0].describe("")))
	}
	return nil
}

// call runs a stage's own code on its clock, and names the stage in any error.
func (n *node) call(do func() error) error {
	start := time.Now()
	err := guard.Call(do)
	n.Time.Add(int64(time.Since(start)))
	return n.blame(err)
}

func (n *node) blame(err error) error {
	switch {
	case err == nil:
		return nil
	case n.Spool:
		return fmt.Errorf("link %s: %w", n.Name, err)
	case n.Internal:
		return err
	}
	return &plan.StageError{Stage: n.Name, Err: err}
}

func (n *node) close() error {
	closer, ok := n.operator.(io.Closer)
	if !ok || n.closed {
		return nil
	}
	n.closed = true
	return n.call(closer.Close)
}

// noteEnough takes in a stage's word that it wants no more rows, and returns any other error.
func (e *Engine) noteEnough(n *node, err error) error {
	if !errors.Is(err, stage.ErrEnough) {
		return err
	}
	n.enough.Store(true)
	e.satisfied.Add(1)
	return nil
}

// wants reports whether more rows into, or out of, a stage would change anything.
func (e *Engine) wants(n *node) bool {
	satisfied := e.satisfied.Load()
	if n.feedsTargetAt.Load() == satisfied {
		return true
	}
	if n.enough.Load() || n.idle.Load() {
		return false
	}
	if len(n.Outputs) == 0 {
		n.feedsTargetAt.Store(satisfied)
		return true
	}
	for _, edges := range [][]*plan.Edge{n.Outputs, n.Rejects} {
		for _, edge := range edges {
			if next := e.nodes[edge.To]; e.wants(next) {
				if next.feedsTargetAt.Load() == satisfied {
					n.feedsTargetAt.Store(satisfied)
				}
				return true
			}
		}
	}
	if observer, ok := n.operator.(stage.Observer); ok && observer.WantsRows() {
		return true
	}
	n.idle.Store(true)
	return false
}

// spool is the operator of a node that holds a link's rows.
type spool struct{ *spill.Spool }

func (s spool) NewProcessor(int) (stage.Processor, error) {
	return stage.ProcessorFunc(func(_ stage.Task, in *batch.Batch) error { return s.Add(in) }), nil
}
