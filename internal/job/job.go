// Package job is a job with nothing left to look up, and the state that its
// runs leave behind.
//
// Package flow resolves a job into a tree of [Step] with compiled scripts, and
// package runtime walks that tree. A [State] says which steps are done and what
// the variables hold; a [Ledger] keeps it, in the very commit of a step's load.
package job

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/python"
	"github.com/penstock-etl/penstock/internal/script"
	"github.com/penstock-etl/penstock/internal/secret"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Plan is a job and all that it calls, for one run.
type Plan struct {
	Root     *Job
	Secrets  secret.List
	Mistakes mistake.List
	// Written are the datastores that a step may load, and so leave the state in.
	Written []Datastore
	// Variables are those of every job.
	Variables []*Variable
}

// Datastore is a database with its name.
type Datastore struct {
	Name string
	stage.Datastore
}

// Job is one job, or one use of it by another.
type Job struct {
	Name string
	// Dir is where its relative paths start.
	Dir        string
	Variables  []*Variable
	Datastores map[string]stage.Datastore
	Mail       script.Mailer
	Steps      []*Step
}

// Variable is a variable with the value that it starts with.
type Variable struct {
	stage.Variable
	// Key names it in the state, among the variables of all jobs.
	Key                string
	Persistent, Secret bool
	// Given says that the run set the value.
	Given bool
}

// Kind tells what a step does. It is the key that starts the step in a file.
type Kind string

// The kinds of step.
const (
	Flow     Kind = "flow"
	Call     Kind = "job"
	Script   Kind = "script"
	Python   Kind = "python"
	If       Kind = "if"
	While    Kind = "while"
	Try      Kind = "try"
	Parallel Kind = "parallel"
	Sequence Kind = "steps"
)

// Shape says which keys of a kind of step hold other steps.
type Shape struct {
	Kind        Kind
	Body, Other string
}

// Shapes has one for each kind.
var Shapes = []Shape{
	{Flow, "", ""}, {Call, "", ""}, {Script, "", ""}, {Python, "", ""},
	{If, "then", "else"}, {While, "do", ""}, {Try, "try", "catch"},
	{Parallel, "parallel", ""}, {Sequence, "steps", ""},
}

// Shape returns that of the kind.
func (k Kind) Shape() Shape {
	return Shapes[slices.IndexFunc(Shapes, func(s Shape) bool { return s.Kind == k })]
}

// Step is one step of a job.
type Step struct {
	Kind Kind
	// ID is the step's position, such as 2.then.1. Name is what the user called it, or else the flow or job that it runs.
	ID, Name, At string
	// Text is the script, condition or path as it was written.
	Text string
	Job  *Job

	// Body are the steps inside, and Other those of else or catch.
	Body, Other []*Step
	// Program is a script, or the condition of If and While.
	Program *script.Program
	// Groups limits what Try catches.
	Groups []script.Group
	// Flow is a *flow.Flow, and Called the job whose steps are the Body.
	Flow   plan.Resolvable
	Called *Job
	// Parameters gives a flow's or a called job's values, once the variables are known.
	Parameters func(stage.Variables) (map[string]any, error)
	// Python likewise gives the options that go with Code.
	Python func(stage.Variables) (PythonOptions, error)
	Code   string

	// Assigns are the variables that the step itself may set, and Takes those that it hands to a load.
	Assigns, Takes []*Variable
	// Loads says that the step commits outputs.
	Loads bool
}

// Label is what messages call the step.
func (s *Step) Label() string {
	if s.Name == "" {
		return "step " + s.ID
	}
	return "step " + s.ID + " (" + s.Name + ")"
}

// Walk calls visit for the steps and, where it returns true, for those inside them.
func Walk(steps []*Step, visit func(*Step) bool) {
	for _, s := range steps {
		if visit(s) {
			Walk(s.Body, visit)
			Walk(s.Other, visit)
		}
	}
}

// AssignsPersistent reports whether the step itself may set a persistent variable.
func (s *Step) AssignsPersistent() bool { return AnyPersistent(s.Assigns) }

// AnyPersistent reports whether one of the variables is persistent.
func AnyPersistent(variables []*Variable) bool {
	return slices.ContainsFunc(variables, func(v *Variable) bool { return v.Persistent })
}

// PythonOptions are the options of a python step.
type PythonOptions struct {
	Engine      string        `option:"engine" default:"embedded" choices:"embedded,cpython" help:"What runs the script."`
	Interpreter string        `option:"interpreter,program" help:"The program for engine cpython, if not python3 on the PATH."`
	Timeout     time.Duration `option:"timeout" help:"The longest that the script may take; an hour unless set."`
	MaxSteps    int64         `option:"max_steps" help:"The most steps that the script may take on the embedded engine."`

	Input map[string]string `option:"input" help:"Values for the script's _input."`

	Schema       []*schema.Field   `option:"schema,verbatim" help:"The fields of the rows that the script returns."`
	SetVariables map[string]string `option:"set_variables" help:"For each variable, the field of the last returned row that it takes."`

	Datastore string        `option:"datastore" help:"The datastore of the file mappings. A job that has only one may leave it out."`
	Inputs    []FileMapping `option:"inputs" help:"The tables and queries that the script finds as CSV files."`
	Outputs   []FileMapping `option:"outputs" help:"The CSV files that are loaded into tables when the script has ended, all or none."`
	Mappings  string        `option:"mappings,path" help:"A JSON file with more inputs and outputs."`
}

// Script returns a python step as its engine takes it. Code that is one line ending in .py names a file.
func (s *Step) Script(options PythonOptions, variables stage.Variables) python.Step {
	script := python.Step{Variables: variables, Config: python.Config{
		Script: s.Code, Engine: options.Engine, Python: options.Interpreter, Timeout: options.Timeout, MaxSteps: options.MaxSteps,
	}}
	if strings.HasSuffix(s.Code, ".py") && !strings.ContainsAny(s.Code, "\n#") {
		if script.Script, script.ScriptFile = "", s.Code; !filepath.IsAbs(s.Code) {
			script.ScriptFile = filepath.Join(s.Job.Dir, s.Code)
		}
	}
	if options.Schema != nil {
		script.Schema = schema.New(options.Schema...)
	}
	return script
}

// FileMapping pairs a file in a python step's folder with a table or a query.
type FileMapping struct {
	Filename string   `option:"filename,required" help:"The file's name."`
	Table    string   `option:"table" help:"The table to read or load."`
	Query    string   `option:"query,verbatim" help:"The query to read instead of a table."`
	Mode     string   `option:"mode" choices:"insert,replace,merge" help:"How an output is loaded; insert by default."`
	Keys     []string `option:"keys" help:"The columns that merge matches on; the primary key by default."`
	At       string   `option:",place"`
}

// Resolver is embedded in a job under an unexported name, as [plan.Resolver] is in a flow.
type Resolver struct{ resolve func(plan.Settings) *Plan }

// NewResolver wraps a job's own resolving function.
func NewResolver(resolve func(plan.Settings) *Plan) Resolver { return Resolver{resolve} }

func (r *Resolver) resolver() *Resolver { return r }

// Resolve returns a new plan of the job, with every mistake that can be found without running it.
func Resolve(job interface{ resolver() *Resolver }, settings plan.Settings) *Plan {
	if reflect.ValueOf(job).IsNil() || job.resolver().resolve == nil {
		return &Plan{Root: &Job{}, Mistakes: mistake.List{{At: mistake.Caller(), Message: "want a job that flow.NewJob or flow.LoadJob has made"}}}
	}
	return job.resolver().resolve(settings)
}
