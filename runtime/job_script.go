package runtime

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/script"
	"github.com/penstock-etl/penstock/internal/sqldb"
)

// scriptStep gives a script that sets a persistent variable, or loads rows by SQL,
// one transaction, which commits with the job's state. Any other script's SQL commits at once.
func (t *thread) scriptStep(ctx context.Context, s *job.Step) error {
	session := t.pool.NewSession()
	defer session.Close()
	host, err := t.host(s, session, s.AssignsPersistent() || s.Loads && t.caught == nil)
	if err != nil {
		return err
	}
	_, err = s.Program.Run(ctx, host)
	outcome := job.Outcome{Assigned: assignedBy(s, host), Loaded: len(session.Transactions()) > 0, Trail: t.trail}
	if err != nil {
		failure := failureOf(s, err)
		failure.assigned = outcome.Assigned
		for _, v := range s.Assigns {
			if v.Persistent { // it is undone with the script's SQL
				delete(failure.assigned, v.Key)
			}
		}
		return failure
	}
	if !host.HadEffect && !session.Wrote { // it is harmless to repeat, so it needs no save of its own
		t.change(func(state *job.State) { state.Complete(t.plan, s, outcome) })
		return nil
	}
	return t.save(ctx, s, outcome, session)
}

// save marks a step as done, in one commit with the session's transactions.
func (t *thread) save(ctx context.Context, s *job.Step, outcome job.Outcome, session *sqldb.Session) error {
	point := checkpoint{jobRun: t.jobRun}
	err := t.ledger.Save(context.WithoutCancel(ctx), point.begin(s, outcome), session)
	session.Close()
	point.end(ctx, err)
	return err
}

func (t *thread) condition(ctx context.Context, s *job.Step) (holds bool, assigned job.Values, err error) {
	session := t.pool.NewSession()
	defer session.Close()
	host, err := t.host(s, session, false)
	if err != nil {
		return false, nil, err
	}
	holds, err = s.Program.Run(ctx, host)
	return holds, assignedBy(s, host), err
}

func assignedBy(s *job.Step, host *script.Host) job.Values {
	values := job.Values{}
	for i, v := range s.Job.Variables {
		if host.Assigned[host.Variables[i].Value] {
			values[v.Key] = job.TextOf(host.Variables[i])
		}
	}
	return values
}

func (t *thread) host(s *job.Step, session *sqldb.Session, together bool) (*script.Host, error) {
	variables, err := t.variables(s.Job)
	host := &script.Host{
		Variables: variables, Job: t.plan.Root.Name, Workflow: s.Job.Name, Step: s.Label(), Dir: s.Job.Dir,
		Stdout: t.stdout, Mail: s.Job.Mail, Secrets: t.plan.Secrets, Rows: t.trail.Rows, Caught: t.caught, History: &t.history,
		Together: together,
	}
	t.change(func(state *job.State) { host.RunID = state.Run.ID })
	host.InDatastore = func(ctx context.Context, name string, do func(*sqldb.Session, *sqldb.Store) error) error {
		err := inDatastore(ctx, session, s.Job, name, do)
		if len(session.Transactions()) == 0 {
			session.Close() // so that a script which waits holds up no other branch
		}
		return err
	}
	return host, err
}

func inDatastore(ctx context.Context, session *sqldb.Session, of *job.Job, name string, do func(*sqldb.Session, *sqldb.Store) error) error {
	where, ok := of.Datastores[name]
	if !ok {
		return errors.New(mistake.Unknown("datastore", name, slices.Sorted(maps.Keys(of.Datastores))))
	}
	store, err := session.Open(ctx, name, where)
	if err == nil {
		err = do(session, store)
	}
	return sqldb.In(name, err)
}

// exceptionOf describes a step's failure to the scripts of a catch.
func (t *thread) exceptionOf(failure *StepError) *script.Exception {
	exception := *script.Classify(failure.Err)
	if row, ok := errors.AsType[*RowError](failure.Err); ok {
		if exception.Group = script.FlatFile; sqldb.IsRefusal(row.Reason) {
			exception.Group = script.DatabaseAccess
		}
	}
	exception.Message = t.plan.Secrets.Hide(exception.Message)
	exception.Context, exception.Time = failure.step.Label(), failure.when
	t.history.Errors.Add(t.plan.Secrets.Hide(failure.Error()))
	return &exception
}
