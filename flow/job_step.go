package flow

import (
	"slices"

	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/tree"
)

// Step is one step of a job. The functions that make one nest as the steps do:
//
//	j.Add(
//		flow.If("file_exists('orders.csv') = 1", flow.Run(load)).
//			Else(flow.Script("print('nothing to do');")),
//	)
type Step struct {
	kind job.Kind
	// text is the script, the condition or the path that follows the kind's key.
	text string
	// options has the other keys that hold no steps.
	options     option.Bag
	body, other []*Step
	flow        *Flow
	job         *Job
	mistakes    mistake.List
}

// PythonOptions are the options of a [Python] step.
type PythonOptions = job.PythonOptions

// FileMapping pairs a file in a [Python] step's folder with a table or a query.
type FileMapping = job.FileMapping

func newStep(kind job.Kind, text string, body ...*Step) *Step {
	return &Step{kind: kind, text: text, options: option.NewBag(), body: present(body)}
}

// present replaces each nil step by one that validation reports.
func present(steps []*Step) []*Step {
	steps = slices.Clone(steps)
	for i, s := range steps {
		if s == nil {
			steps[i] = newStep(job.Sequence, "")
			steps[i].mistakes.Addf(mistake.Caller(), "the step is nil")
		}
	}
	return steps
}

// Run returns a step that runs a flow.
func Run(f *Flow) *Step {
	s := newStep(job.Flow, "")
	s.flow = f
	return s
}

// RunFile returns a step that runs the flow in a file.
func RunFile(path string) *Step { return newStep(job.Flow, path) }

// Call returns a step that runs another job, whose variables start from those of the same name.
func Call(j *Job) *Step {
	s := newStep(job.Call, "")
	s.job = j
	return s
}

// CallFile is like [Call] for the job in a file.
func CallFile(path string) *Step { return newStep(job.Call, path) }

// Script returns a step that runs statements of the script language.
func Script(source string) *Step { return newStep(job.Script, source) }

// Python returns a step that runs a Python script. Give it options with [Step.With].
func Python(source string) *Step { return newStep(job.Python, source) }

// If returns a step that runs others if a condition holds; see [Step.Else].
func If(condition string, then ...*Step) *Step { return newStep(job.If, condition, then...) }

// While returns a step that repeats others as long as a condition holds.
func While(condition string, do ...*Step) *Step { return newStep(job.While, condition, do...) }

// Try returns a step that runs others until one fails, and then those of its [Step.Catch].
func Try(steps ...*Step) *Step { return newStep(job.Try, "", steps...) }

// Parallel returns a step that runs others at the same time.
func Parallel(steps ...*Step) *Step { return newStep(job.Parallel, "", steps...) }

// Sequence returns a step that runs others in order, as one branch of [Parallel].
func Sequence(steps ...*Step) *Step { return newStep(job.Sequence, "", steps...) }

// Else gives an [If] the steps to run when its condition does not hold.
func (s *Step) Else(steps ...*Step) *Step { return s.setOther(job.If, "Else", steps) }

// Catch gives a [Try] the steps to run after a failure. Unless they fail too, the job goes on.
func (s *Step) Catch(steps ...*Step) *Step { return s.setOther(job.Try, "Catch", steps) }

func (s *Step) setOther(kind job.Kind, method string, steps []*Step) *Step {
	if s.kind != kind {
		s.mistakes.Addf(mistake.Caller(), "%s belongs to a step of kind %s, not %s", method, kind, s.kind)
	}
	s.other = append([]*Step{}, present(steps)...)
	return s
}

// SetName names the step in logs, errors and reports.
func (s *Step) SetName(name string) *Step { return s.Set("name", name) }

// Set sets an option by the key it has in a job file. A nil value unsets it.
func (s *Step) Set(key string, value any) *Step {
	option.Put(&s.options, key, value)
	return s
}

// Param gives a value to a parameter of the step's flow, or a variable of its
// job. Text may refer to variables as ${name}.
func (s *Step) Param(name string, value any) *Step {
	values := &tree.Node{Kind: tree.Map, At: mistake.Caller()}
	if given := s.options.Options.Get("parameters"); given != nil {
		values.Items = slices.Clone(given.Items)
	}
	values.Put(name, option.Encode(value, values.At))
	return s.Set("parameters", values)
}

// With sets the options of a [Python] step.
func (s *Step) With(options PythonOptions) *Step {
	for _, item := range option.EncodeOptions(options, mistake.Caller()).Items {
		s.options.Options.Put(item.Key, item)
	}
	return s
}

func (s *Step) at() string { return s.options.Options.At }
