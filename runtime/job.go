package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/script"
	"github.com/penstock-etl/penstock/internal/sqldb"
)

// jobSettings are the options that only jobs have.
type jobSettings struct {
	resume, restart bool
	stateDir        string
	// inJob is set for a flow that a job runs.
	inJob *flowInJob
}

// Resume continues the job's unfinished run, if there is one, at the step that
// failed and with its variables. Otherwise the job runs from its start.
func Resume() Option { return func(s *settings) { s.resume = true } }

// Restart abandons the job's unfinished run, even where that misses or repeats rows.
func Restart() Option { return func(s *settings) { s.restart = true } }

// StateDir sets the folder for the job's state. The default is .penstock beside the job's file.
func StateDir(dir string) Option { return func(s *settings) { s.stateDir = dir } }

// RunJob runs a job to its end, or until ctx is done. The options also apply to
// each of its flows, and [Param] sets a variable. The report is never nil. The
// error is [flow.Mistakes] if the job is invalid, and wraps a [*StepError] if a step failed.
//
// If the job's last run stopped between a load and a change to a persistent
// variable, that run is finished first, so that no row is missed or repeated.
func RunJob(ctx context.Context, j *flow.Job, options ...Option) (*JobReport, error) {
	r := &jobRun{settings: newSettings(options), options: options}
	r.stdout = &lockedWriter{target: r.stdout}
	r.report = &JobReport{Version: reportVersion, Started: time.Now()}
	r.plan = r.resolveJob(j)
	r.report.Job = r.plan.Root.Name
	r.log = slog.New(&logHandler{next: r.log.Handler(), secrets: &r.plan.Secrets, note: r.note})
	err := r.plan.Mistakes.Err()
	if err == nil {
		err = r.run(ctx)
	}
	err = r.plan.Secrets.HideIn(err)
	r.conclude(err, ctx.Err() != nil)
	return r.report, err
}

func (s *settings) resolveJob(j *flow.Job) *job.Plan {
	p := job.Resolve(j, s.Settings)
	p.Mistakes.Absorb("", "", errors.Join(s.mistakes...))
	if s.resume && s.restart {
		p.Mistakes.Addf("", "a run cannot both resume and restart")
	}
	return p
}

// jobRun is the state of one call of RunJob.
type jobRun struct {
	*settings
	options []Option
	plan    *job.Plan
	pool    sqldb.Pool
	ledger  *job.Ledger

	// mu guards the state, and is held from when a state is staged until its commit has ended.
	mu    sync.Mutex
	state *job.State
	// inDoubt says that a commit may or may not have happened, so that no later state can be trusted.
	inDoubt bool

	reportMu sync.Mutex
	report   *JobReport
	history  script.History
}

func (r *jobRun) run(ctx context.Context) (err error) {
	defer r.pool.Close()
	r.ledger = job.NewLedger(r.plan, cmp.Or(r.stateDir, filepath.Join(r.plan.Root.Dir, ".penstock")), &r.pool, r.log)
	defer r.ledger.Close()
	if r.state, err = r.ledger.Open(ctx, r.resume); err != nil {
		return err
	}
	switch {
	case r.resume && r.state.Run != nil:
		r.log.Info("resuming the unfinished run", "job", r.plan.Root.Name)
		return r.finishEarlier(ctx)
	case r.resume:
		r.log.Info("there is no unfinished run to resume, so the job runs from its start", "job", r.plan.Root.Name)
	case !r.restart && r.state.MustFinish(r.plan):
		r.log.Warn("the last run stopped after a load; finishing it first, so that no row is missed or repeated", "job", r.plan.Root.Name)
		if err := r.finishEarlier(ctx); err != nil {
			return fmt.Errorf("%w\nthat was the last run, which must finish before a new one; --resume lets -p change its values, and --restart abandons it", err)
		}
	}
	r.state.Begin(r.plan)
	return r.runToEnd(ctx)
}

func (r *jobRun) finishEarlier(ctx context.Context) error {
	if err := r.state.Resume(r.plan, !r.resume); err != nil {
		return fmt.Errorf("cannot resume: %w; put the step back, or abandon that run with --restart", err)
	}
	r.report.Resumed = true
	return r.runToEnd(ctx)
}

func (r *jobRun) runToEnd(ctx context.Context) error {
	t := &thread{jobRun: r, trail: r.state.Run.Trail, share: cmp.Or(r.memory, DefaultMemory())}
	err := t.steps(ctx, r.plan.Root.Steps)
	r.reportVariables()
	if r.inDoubt {
		return err
	}
	if err == nil {
		r.state.Finish(r.plan)
	}
	// An interrupted run still records how far it came.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return errors.Join(err, r.ledger.Conclude(ctx, r.state))
}

// change alters the state in memory. It is saved with the next step that has an effect, or when the run ends.
func (r *jobRun) change(alter func(s *job.State)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	alter(r.state)
}
