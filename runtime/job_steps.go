package runtime

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/script"
	"github.com/penstock-etl/penstock/stage"
)

// StepError is the error of a job that failed at a step.
type StepError struct {
	// Step is the step's position, such as 2.then.1, and Name its name, if it has one.
	Step, Name string
	// At is where the step was declared, as "file:line".
	At  string
	Err error

	step *job.Step
	when time.Time
	// assigned has what a script had set when it failed, but for persistent variables. Only a catch sees that.
	assigned job.Values
}

func (e *StepError) Error() string { return fmt.Sprintf("%s: %s: %s", e.At, e.step.Label(), e.Err) }
func (e *StepError) Unwrap() error { return e.Err }

// ExitCode is the code of a raise_exception_ext, or else 1.
func (e *StepError) ExitCode() int { return script.Classify(e.Err).ExitCode() }

// thread runs steps one after another: the job's, or one branch of a parallel step.
type thread struct {
	*jobRun
	trail job.Trail
	// caught is the failure that the running catch is about.
	caught *script.Exception
	// share is the memory for its flows. Branches divide it.
	share int64
}

func (t *thread) steps(ctx context.Context, steps []*job.Step) error {
	for _, s := range steps {
		if err := t.step(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (t *thread) step(ctx context.Context, s *job.Step) error {
	var done, inDoubt bool
	var entered job.Branch
	t.change(func(state *job.State) {
		_, done = state.Run.Done[s.ID]
		entered, inDoubt = state.Run.Entered[s.ID], t.inDoubt
	})
	if done {
		return nil
	}
	if inDoubt {
		return errors.New("a commit failed in a way that leaves the job's state in doubt; resume the job")
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	report := StepReport{Step: s.ID, At: s.At, Name: s.Name, Kind: string(s.Kind), Started: time.Now()}
	t.log.Debug("starting "+s.Label(), "kind", s.Kind)
	err := guard.Call(func() error { return t.perform(ctx, s, entered, &report) })
	if _, placed := errors.AsType[*StepError](err); err != nil && !placed {
		err = failureOf(s, err)
	}
	t.reportStep(s, report, err)
	return err
}

func failureOf(s *job.Step, err error) *StepError {
	return &StepError{Step: s.ID, Name: s.Name, At: s.At, Err: err, step: s, when: time.Now()}
}

func (t *thread) perform(ctx context.Context, s *job.Step, entered job.Branch, report *StepReport) (err error) {
	switch s.Kind {
	case job.Flow:
		return t.flowStep(ctx, s, report)
	case job.Script:
		return t.scriptStep(ctx, s)
	case job.Python:
		return t.pythonStep(ctx, s, report)
	case job.If:
		err = t.ifStep(ctx, s, entered)
	case job.While:
		err = t.whileStep(ctx, s, entered)
	case job.Try:
		err = t.tryStep(ctx, s)
	case job.Parallel:
		err = t.parallelStep(ctx, s)
	case job.Call:
		err = t.callStep(ctx, s, entered)
	default:
		err = t.steps(ctx, s.Body)
	}
	if err == nil {
		t.change(func(state *job.State) { state.Complete(t.plan, s, job.Outcome{Trail: t.trail}) })
	}
	return err
}

func (t *thread) enter(s *job.Step, branch job.Branch, assigned job.Values) {
	t.change(func(state *job.State) {
		state.Run.Entered[s.ID] = branch
		if s.Kind == job.While {
			state.Run.NoteFootholds(s.Body)
		}
		maps.Copy(state.Run.Variables, assigned)
	})
}

// variables returns a copy of the variables of a step's job, for the step to change.
func (t *thread) variables(of *job.Job) (stage.Variables, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	variables := make(stage.Variables, len(of.Variables))
	for i, v := range of.Variables {
		var err error
		if variables[i], err = v.With(t.state.Run.Variables[v.Key]); err != nil {
			return nil, err
		}
	}
	return variables, nil
}

// ifStep does not ask again when it is resumed: the steps that were done may have changed the answer.
func (t *thread) ifStep(ctx context.Context, s *job.Step, entered job.Branch) error {
	if entered == "" {
		holds, assigned, err := t.condition(ctx, s)
		if err != nil {
			return err
		}
		if entered = job.Other; holds {
			entered = job.Body
		}
		t.enter(s, entered, assigned)
	}
	if entered == job.Body {
		return t.steps(ctx, s.Body)
	}
	return t.steps(ctx, s.Other)
}

func (t *thread) whileStep(ctx context.Context, s *job.Step, entered job.Branch) error {
	for ; ; entered = "" {
		if entered == "" {
			holds, assigned, err := t.condition(ctx, s)
			if err != nil || !holds {
				return err
			}
			t.enter(s, job.Body, assigned)
		}
		if err := t.steps(ctx, s.Body); err != nil {
			return err
		}
		t.change(func(state *job.State) {
			state.Run.Forget(s.ID + ".")
			delete(state.Run.Entered, s.ID)
		})
	}
}

// tryStep leaves a failed catch undone, so that a resumed run tries the failed step again.
func (t *thread) tryStep(ctx context.Context, s *job.Step) error {
	t.change(func(state *job.State) { state.Run.Forget(s.ID + ".catch.") })
	cause := t.steps(ctx, s.Body)
	failure, ok := errors.AsType[*StepError](cause)
	if !ok || ctx.Err() != nil {
		return cause
	}
	exception := t.exceptionOf(failure)
	if len(s.Groups) > 0 && !slices.Contains(s.Groups, exception.Group) {
		return cause
	}
	t.log.Warn("caught: " + failure.Error())
	var before, caught job.Values
	t.change(func(state *job.State) {
		before = maps.Clone(state.Run.Variables)
		maps.Copy(state.Run.Variables, failure.assigned)
		job.Walk(s.Body, func(inner *job.Step) bool {
			_, done := state.Run.Done[inner.ID]
			if !done && inner.Loads {
				state.Run.Retreat(inner)
			}
			return !done
		})
		caught = maps.Clone(state.Run.Variables)
	})
	outer := t.caught
	t.caught = exception
	err := t.steps(ctx, s.Other)
	if t.caught = outer; err == nil {
		return nil
	}
	t.change(func(state *job.State) {
		for key, value := range before {
			if value != caught[key] {
				state.Run.Variables[key] = value
			}
		}
	})
	return err
}

// parallelStep lets every branch end, so that one's failure wastes no other's work.
func (t *thread) parallelStep(ctx context.Context, s *job.Step) error {
	branches, errs := make([]thread, len(s.Body)), make([]error, len(s.Body))
	var running sync.WaitGroup
	for i, branch := range s.Body {
		branches[i] = *t
		branches[i].share = max(1, t.share/int64(len(s.Body)))
		running.Go(func() { errs[i] = branches[i].step(ctx, branch) })
	}
	running.Wait()
	t.trail = joinTrails(t.trail, branches)
	return errors.Join(errs...)
}

// joinTrails takes, of each part of the trail, that of the last branch to have changed it.
func joinTrails(before job.Trail, branches []thread) job.Trail {
	joined := before
	for _, b := range branches {
		if !b.trail.Rows.Equal(before.Rows) {
			joined.Rows = b.trail.Rows
		}
		if !slices.Equal(b.trail.Pushed, before.Pushed) {
			joined.Pushed = b.trail.Pushed
		}
	}
	return joined
}

func (t *thread) callStep(ctx context.Context, s *job.Step, entered job.Branch) error {
	if entered == "" {
		values, err := t.arguments(s)
		if err != nil {
			return err
		}
		t.enter(s, job.Body, values)
	}
	return t.steps(ctx, s.Body)
}

// arguments returns what a called job's variables start with: the step's
// parameter, or else the caller's variable of that name, or else the default.
func (t *thread) arguments(s *job.Step) (job.Values, error) {
	own, err := t.variables(s.Job)
	if err != nil {
		return nil, err
	}
	parameters, err := s.Parameters(own)
	if err != nil {
		return nil, err
	}
	values := job.Values{}
	for _, v := range s.Called.Variables {
		if !v.Persistent {
			values[v.Key] = job.TextOf(v.Variable)
		}
		if inherited, err := own.Find(v.Field.Name); err == nil && !inherited.Value.IsNull(0) {
			values[v.Key] = job.TextOf(inherited)
		}
		for name, value := range parameters {
			if strings.EqualFold(name, v.Field.Name) {
				if values[v.Key] = nil; value != nil {
					values[v.Key] = new(option.Text(value))
				}
			}
		}
		if _, err := v.With(values[v.Key]); err != nil {
			return nil, err
		}
	}
	return values, nil
}
