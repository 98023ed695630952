package runtime

import (
	"context"
	"slices"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/script"
	"github.com/penstock-etl/penstock/internal/sqldb"
	"github.com/penstock-etl/penstock/stage"
)

// flowInJob is what a job adds to the run of one of its flows.
type flowInJob struct {
	pool *sqldb.Pool
	// beforeCommit is called when every row has moved, and may add to the commit.
	beforeCommit func(env stage.Env, report *Report) error
}

func (t *thread) flowStep(ctx context.Context, s *job.Step, report *StepReport) error {
	variables, err := t.variables(s.Job)
	if err != nil {
		return err
	}
	values, err := s.Parameters(variables)
	if err != nil {
		return err
	}
	report.Flow, err = t.runFlow(ctx, s, s.Flow.(*flow.Flow), variables, values, &job.Outcome{Trail: t.trail})
	return err
}

// runFlow is the one place where a job runs a flow. If the flow is a step's
// load, the step's outcome commits with it, and the flow's row counts join the trail.
func (t *thread) runFlow(ctx context.Context, s *job.Step, f *flow.Flow, variables stage.Variables, values map[string]any, outcome *job.Outcome) (*Report, error) {
	point := checkpoint{jobRun: t.jobRun}
	hook := &flowInJob{pool: &t.pool, beforeCommit: func(env stage.Env, report *Report) error {
		if outcome == nil {
			return nil
		}
		outcome.Loaded, outcome.Trail.Rows = true, rowCounts(report)
		return t.ledger.Stage(env.Context(), point.begin(s, *outcome), env, sqldb.SessionOf(env))
	}}
	report, err := Run(ctx, f, append(slices.Clip(t.options), Stdout(t.stdout), Memory(t.share), func(set *settings) {
		set.inJob = hook
		set.Settings = plan.Settings{
			Values: values, Inherited: variables, InheritedIn: s.Job.Dir,
			Datastores: s.Job.Datastores, Secrets: t.plan.Secrets, Replace: set.Replace,
		}
	})...)
	point.end(ctx, err)
	if outcome != nil {
		t.trail.Rows = rowCounts(report)
		if err != nil {
			t.trail.Rows.Written = 0
		}
	}
	return report, err
}

func rowCounts(report *Report) script.RowCounts {
	counts := script.RowCounts{
		Flow: report.Flow, Read: report.RowsRead, Written: report.RowsWritten, Rejected: report.RowsRejected,
		Links: map[string]int64{},
	}
	for _, l := range report.Links {
		counts.Links[l.Name] = l.Rows
	}
	return counts
}
