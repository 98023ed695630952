// Package runtime runs flows and jobs, in this process or with a cluster.
//
// [Run] validates a flow, plans it, moves its rows on all cores and, only if
// every stage succeeds, commits its outputs. It keeps five promises:
//
//  1. Every row is accounted for: written, sent down a reject link, or named by the error.
//  2. An output appears whole or not at all.
//  3. Workers, batch size and memory do not change the rows or their order.
//  4. Memory is bounded; what does not fit spills to disk.
//  5. Data stays data, and secrets appear in no log, error or report.
//
// Runs share nothing, so any number may go on at once, even of one flow.
package runtime

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/internal/engine"
	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/sqldb"
	"github.com/penstock-etl/penstock/schema"
)

// RowError is the error of a run that failed on one row. It gives the row's file
// and line, and the stage, column and reason.
type RowError = engine.RowError

// Run runs a flow to its end, or until ctx is done. The report is never nil.
// The error is [flow.Mistakes] if the flow is invalid, and wraps a [*RowError]
// if a row was at fault.
func Run(ctx context.Context, f *flow.Flow, options ...Option) (*Report, error) {
	r := newRun(ctx, f, options)
	defer r.close()
	err := r.bind()
	if err == nil {
		err = r.execute()
	}
	err = r.graph.Secrets.HideIn(err)
	report := r.report()
	report.conclude(err, ctx.Err() != nil && !errors.As(err, new(commit.PartialError)))
	return report, err
}

func (s *settings) resolve(f *flow.Flow) *plan.Graph {
	graph := plan.Resolve(f, s.Settings)
	graph.CheckDatastores(!s.Incomplete)
	graph.Mistakes.Absorb("", "", errors.Join(s.mistakes...))
	return graph
}

// Schema returns the schema that the named link carries, declared or computed.
// If only the data can tell, it opens the sources as a run would, but moves no rows.
func Schema(ctx context.Context, f *flow.Flow, linkName string, options ...Option) (*schema.Schema, error) {
	s := newSettings(options)
	s.Incomplete = true
	graph := s.resolve(f)
	if err := graph.Check(); err != nil {
		return nil, err
	}
	var names []string
	for _, e := range graph.Edges {
		names = append(names, e.Name)
	}
	i := slices.Index(names, linkName)
	if i < 0 {
		return nil, flow.Mistakes{{Message: mistake.Unknown("link", linkName, names)}}
	}
	if graph.Edges[i].Carried == nil {
		r := newRun(ctx, f, options)
		defer r.close()
		if err := r.bind(); err != nil {
			return nil, r.graph.Secrets.HideIn(err)
		}
		graph = r.graph
	}
	return graph.Edges[i].Carried.Clone(), nil
}

// run is the state of one call of Run.
type run struct {
	*settings
	ctx     context.Context
	abort   context.CancelCauseFunc
	started time.Time
	graph   *plan.Graph
	engine  *engine.Engine
	staged  *commit.Set
	budget  *budget
	// tempCleared is for what dead runs left, which a run clears when it first needs the folder.
	tempCleared sync.Once

	mu       sync.Mutex
	envs     map[*plan.Node]*env
	warnings []string
	logged   []LogEntry
	cleanups []func()
	shared   map[any]func() (any, error)
}

func newRun(ctx context.Context, f *flow.Flow, options []Option) *run {
	s := newSettings(options)
	return s.newRun(ctx, s.resolve(f))
}

func (s *settings) newRun(ctx context.Context, graph *plan.Graph) *run {
	r := &run{
		settings: s, graph: graph, started: time.Now(), staged: commit.New(),
		envs: map[*plan.Node]*env{}, shared: map[any]func() (any, error){},
	}
	r.ctx, r.abort = context.WithCancelCause(ctx)
	r.budget = newBudget(r.memory, r.workers)
	r.stdin = &interruptibleReader{ctx: r.ctx, source: r.stdin}
	r.stdout = &lockedWriter{target: r.stdout}
	return r
}

// bind validates the flow, and only then lets the stages look at their data.
func (r *run) bind() error {
	if err := r.graph.Check(); err != nil {
		return err
	}
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	if r.inJob != nil {
		sqldb.UsePool(r.envOf(r.graph.Nodes[0]), r.inJob.pool)
	}
	if err := r.foreseePipes(); err != nil {
		return err
	}
	return r.graph.Bind(r.envOf)
}

func (r *run) execute() error {
	if r.cluster == nil {
		r.engine = engine.New(r.graph, r.engineConfig())
	} else if err := r.distribute(); err != nil {
		return err
	}
	defer r.watch()()
	if err := r.engine.Run(r.ctx); err != nil {
		return err
	}
	if r.inJob != nil {
		if err := r.inJob.beforeCommit(r.envOf(r.graph.Nodes[0]), r.report()); err != nil {
			return err
		}
	}
	return guard.Call(func() error { return r.staged.Commit(r.ctx) })
}

func (r *run) engineConfig() engine.Config {
	return engine.Config{
		Workers: r.workers, SplitRows: r.batchRows, MaxRejects: r.maxRejects,
		AllowAllRejected: r.allowAllRejected, Abort: r.abort, EnvOf: r.envOf,
	}
}

// watch reports progress until the function that it returns is called.
func (r *run) watch() (stop func()) {
	if r.progress == nil {
		return func() {}
	}
	var watcher sync.WaitGroup
	done := make(chan struct{})
	watcher.Go(func() {
		for ticks := time.Tick(progressInterval); ; {
			select {
			case <-done:
				return
			case <-ticks:
				r.progress(r.report())
			}
		}
	})
	return func() {
		close(done)
		watcher.Wait()
	}
}

// close discards what was not committed, and frees all that the stages held.
func (r *run) close() {
	r.staged.Abort()
	r.abort(nil)
	for i := len(r.cleanups) - 1; i >= 0; i-- {
		r.cleanups[i]()
	}
}
