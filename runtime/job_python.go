package runtime

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/python"
	"github.com/penstock-etl/penstock/stage"
)

func (t *thread) pythonStep(ctx context.Context, s *job.Step, report *StepReport) error {
	variables, err := t.variables(s.Job)
	if err != nil {
		return err
	}
	options, err := s.Python(variables)
	if err != nil {
		return err
	}
	script := s.Script(options, variables)
	script.Input, script.Stdout, script.Log = t.pythonInput(options), t.stdout, t.log.With("step", s.ID)
	if len(options.Inputs)+len(options.Outputs) > 0 {
		var remove func()
		if script.Dir, remove, err = commit.TempDir(t.tempDir); err != nil {
			return err
		}
		defer remove()
	} else if options.Engine == python.CPython {
		script.Dir = s.Job.Dir
	}
	if len(options.Inputs) > 0 {
		if _, err := t.runFlow(ctx, s, exportFlow(options, script.Dir, variables), variables, nil, nil); err != nil {
			return fmt.Errorf("inputs: %w", err)
		}
	}
	result, err := script.Run(ctx)
	if err != nil {
		return err
	}
	outcome := job.Outcome{Trail: job.Trail{Rows: t.trail.Rows, Pushed: pushed(result)}}
	if outcome.Assigned, err = setVariables(s, options, script, result); err != nil {
		return err
	}
	load, err := t.importFlow(ctx, s, options, script.Dir)
	switch {
	case err != nil:
		return err
	case load != nil:
		report.Flow, err = t.runFlow(ctx, s, load, variables, nil, &outcome)
	default:
		err = t.save(ctx, s, outcome, t.pool.NewSession())
	}
	if err == nil {
		t.trail.Pushed = outcome.Trail.Pushed
	}
	return err
}

// pythonInput lists the attributes of _input. A later one replaces an earlier of its name.
func (t *thread) pythonInput(options job.PythonOptions) []python.Attribute {
	input := []python.Attribute{python.TextAttribute("JobName", t.plan.Root.Name), python.TextAttribute("JobStatus", string(Running))}
	if t.caught != nil {
		input[1] = python.TextAttribute("JobStatus", string(Failed))
		input = append(input, python.TextAttribute("ErrorMessage", t.caught.Message))
	}
	input = append(input, t.trail.Pushed...)
	for _, name := range slices.Sorted(maps.Keys(options.Input)) {
		input = append(input, python.TextAttribute(name, options.Input[name]))
	}
	return input
}

// pushed returns the last value of each attribute that a script emitted.
func pushed(result *python.Result) (attributes []python.Attribute) {
	at := map[string]int{}
	for _, item := range result.Items {
		for _, attribute := range item {
			name := strings.ToLower(attribute.Name)
			if _, known := at[name]; !known {
				at[name], attributes = len(attributes), append(attributes, attribute)
			}
			attributes[at[name]] = attribute
		}
	}
	return attributes
}

// setVariables returns the values that the last returned row gives. With no row, none is set.
func setVariables(s *job.Step, options job.PythonOptions, script python.Step, result *python.Result) (job.Values, error) {
	values := job.Values{}
	if result.Rows == nil || result.Rows.Len == 0 {
		return values, nil
	}
	var last batch.Batch
	last.Take(result.Rows, []int32{int32(result.Rows.Len - 1)})
	for _, name := range slices.Sorted(maps.Keys(options.SetVariables)) {
		v := s.Assigns[slices.IndexFunc(s.Assigns, func(v *job.Variable) bool { return strings.EqualFold(v.Field.Name, name) })]
		column, err := script.Schema.Find(options.SetVariables[name])
		if err != nil {
			return nil, err
		}
		converter, err := cast.New(script.Schema.Fields[column], v.Field)
		if err != nil {
			return nil, err
		}
		value, faults := converter.Apply(last.Columns[column], nil)
		if len(faults) > 0 {
			return nil, errors.New("set_variables: " + name + ": " + faults[0].Reason)
		}
		values[v.Key] = job.TextOf(stage.Variable{Field: v.Field, Value: value})
	}
	return values, nil
}
