package flow

import (
	"errors"
	"slices"

	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/script"
	"github.com/penstock-etl/penstock/schema"
)

type jobResolver = job.Resolver

// Job is steps that run one after another: flows, scripts, conditions and
// loops, with variables that they share. Make one with [NewJob] or [LoadJob].
// Like a flow, it is built without error checks, and [Job.Validate] returns
// every mistake at once.
type Job struct {
	Name        string
	Description string
	Variables   []*Variable
	ValueSets   []*ValueSet
	// Mail is how mail_to() sends.
	Mail Mail

	sharedSets []reference
	datastores []datastore
	functions  []script.Source
	steps      []*Step

	at       string
	path     string // of the file it was loaded from, if any
	mistakes mistake.List
	jobResolver
}

// Mail names an SMTP server and a sender. Each may refer to variables, and to ${env.NAME}.
type Mail = script.Mail

// Variable is a parameter that a job's steps can also set. Each flow of the job
// that has a parameter of the same name gets its value.
type Variable struct {
	Parameter
	// Persistent carries the value over to the job's next run.
	Persistent bool `option:"persistent" help:"Whether the value carries over to the next run."`
}

// MarshalText writes the short form of a field, and fails if that would lose anything.
func (v Variable) MarshalText() ([]byte, error) {
	if v.Persistent {
		return nil, errors.New("a persistent variable has no short form")
	}
	return v.Parameter.MarshalText()
}

// Persist makes the variable persistent.
func (v *Variable) Persist() *Variable {
	v.Persistent = true
	return v
}

// NewJob returns a job with no steps.
func NewJob(name string) *Job {
	j := &Job{Name: name, at: mistake.Caller()}
	j.jobResolver = job.NewResolver(j.resolve)
	return j
}

// AddVariable declares a variable. It is NULL until it is set, unless [schema.Default] gives it a value.
func (j *Job) AddVariable(t schema.Type, name string, options ...schema.Option) *Variable {
	v := &Variable{Parameter: Parameter{Field: *schema.NewField(t, name, options...)}}
	j.Variables = append(j.Variables, v)
	return v
}

// AddValueSet returns the value set of that name, which it adds if it is new.
func (j *Job) AddValueSet(name string) *ValueSet {
	set := ParameterSet{ValueSets: j.ValueSets}
	defer func() { j.ValueSets = set.ValueSets }()
	return set.AddValueSet(name)
}

// UseParameterSet adds the parameters of a shared file as variables, with its value sets.
func (j *Job) UseParameterSet(path string) *Job {
	j.sharedSets = append(j.sharedSets, reference{path, mistake.Caller()})
	return j
}

// AddDatastore names a database for the job's scripts and flows, in place of
// any of that name. The URL may refer to variables, and to secrets as ${env.NAME}.
func (j *Job) AddDatastore(name, url string) *Job {
	j.datastores = withDatastore(j.datastores, name, url)
	return j
}

// AddFunctions adds CREATE FUNCTION statements, for all of the job's scripts and conditions.
func (j *Job) AddFunctions(source string) *Job {
	j.functions = append(j.functions, script.Source{Text: source, At: mistake.Caller()})
	return j
}

// Add appends steps.
func (j *Job) Add(steps ...*Step) *Job {
	j.steps = append(j.steps, present(steps)...)
	return j
}

// Steps returns the job's own steps in order.
func (j *Job) Steps() []*Step { return slices.Clone(j.steps) }

// Validate returns every mistake in the job, its scripts, and the flows and
// jobs that it runs, as [Mistakes], or nil. It opens no data.
func (j *Job) Validate() error {
	p := j.resolve(plan.Settings{Incomplete: true})
	return p.Secrets.HideIn(p.Mistakes.Err())
}

func (j *Job) parameterSet() *ParameterSet {
	set := &ParameterSet{ValueSets: j.ValueSets}
	for _, v := range j.Variables {
		set.Parameters = append(set.Parameters, &v.Parameter)
	}
	return set
}
