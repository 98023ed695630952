package flow

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/script"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/stage"
)

// Limits that stop jobs from calling each other without end.
const (
	maxStepDepth = 200
	maxSteps     = 100_000
)

// jobExpansion puts one job, or one use of a job by another, into a plan.
type jobExpansion struct {
	scope
	source  *Job
	parent  *jobExpansion
	plan    *job.Plan
	job     *job.Job
	library *script.Library
	// checks wait until every function is known, and lateChecks until it is known which variables change.
	checks, lateChecks []func()
	steps              *int
}

// stepOptions are the keys of a step beside those of its kind.
type stepOptions struct {
	Name string `option:"name,verbatim"`
}

type callOptions struct {
	stepOptions
	Parameters map[string]string `option:"parameters"`
}

type tryOptions struct {
	stepOptions
	Groups []script.Group `option:"groups"`
}

type pythonOptions struct {
	stepOptions
	PythonOptions
}

func (j *Job) resolve(settings plan.Settings) *job.Plan {
	x := &jobExpansion{
		scope:  scope{graph: &plan.Graph{}, dir: filepath.Dir(j.path), incomplete: settings.Incomplete},
		source: j, plan: &job.Plan{}, steps: new(int),
	}
	x.run(settings, "", "", 0)
	x.graph.Mistakes.Sort()
	x.plan.Root, x.plan.Secrets, x.plan.Mistakes = x.job, x.graph.Secrets, x.graph.Mistakes
	return x.plan
}

// run resolves the job. Its steps' IDs start with prefix, and its variables' keys with owner.
func (x *jobExpansion) run(settings plan.Settings, prefix, owner string, depth int) {
	j, mistakes := x.source, &x.graph.Mistakes
	mistakes.Absorb("", "", j.mistakes.Err())
	x.job = &job.Job{Name: j.Name, Dir: x.dir, Datastores: map[string]stage.Datastore{}, Mail: script.Mailer{Mail: j.Mail}}
	x.declareVariables(settings, prefix, owner)
	x.locateDatastores(x.job.Datastores, j.datastores, settings.Datastores)
	x.resolveMail()
	x.library = script.NewLibrary(x.variables, slices.Sorted(maps.Keys(x.job.Datastores)))
	for _, source := range j.functions {
		mistakes.Absorb(source.At, "functions: ", x.library.Define(source))
	}
	if len(j.steps) == 0 && len(j.mistakes) == 0 {
		mistakes.Addf(j.at, "job %s has no steps", j.Name)
	}
	x.job.Steps = x.resolveSteps(j.steps, prefix, depth)
	mistakes.Absorb("", "", x.library.Check())
	for _, check := range append(x.checks, x.lateChecks...) {
		check()
	}
}

func (x *jobExpansion) declareVariables(settings plan.Settings, prefix, owner string) {
	sets := x.parameterSets(x.source.sharedSets, x.source.parameterSet())
	x.declare(sets, settings, cmp.Or(settings.InheritedIn, "."), x.source.at)
	for _, set := range sets {
		for _, p := range set.Parameters {
			declared, err := x.variables.Find(p.Name)
			if err != nil {
				continue // its mistake is known
			}
			v := &job.Variable{Variable: declared, Key: prefix + strings.ToLower(p.Name), Secret: p.is(Secret)}
			_, v.Given = lookupName(settings.Values, p.Name)
			v.Persistent = slices.ContainsFunc(x.source.Variables, func(own *Variable) bool { return &own.Parameter == p && own.Persistent })
			if v.Persistent {
				v.Key = owner + strings.ToLower(p.Name) // which stays when steps are moved
				x.checkPersistent(v, p.At)
			}
			x.job.Variables, x.plan.Variables = append(x.job.Variables, v), append(x.plan.Variables, v)
		}
	}
}

func (x *jobExpansion) checkPersistent(v *job.Variable, at string) {
	if v.Secret {
		x.graph.Mistakes.Addf(at, "variable %s: a secret cannot be persistent, since it is never saved", v.Field.Name)
	}
	if x.parent != nil && slices.ContainsFunc(x.plan.Variables, func(other *job.Variable) bool { return other.Key == v.Key }) {
		x.graph.Mistakes.Addf(at, "variable %s: it is persistent and job %s is called twice; give each call a name of its own", v.Field.Name, x.source.Name)
	}
}

// resolveMail fills in the mail settings. What has no value yet stays empty, and fails only a mail_to().
func (x *jobExpansion) resolveMail() {
	mail := &x.job.Mail
	if mail.Mail == (Mail{}) && x.parent != nil {
		*mail = x.parent.job.Mail
		return
	}
	for _, setting := range []*string{&mail.Server, &mail.From, &mail.User, &mail.Password, &mail.TLS} {
		var err error
		if *setting, err = x.expand(*setting); errors.Is(err, errNoValue) {
			mail.Unset = err
		} else {
			x.graph.Mistakes.Absorb(x.source.at, "mail: ", err)
		}
	}
	x.graph.Secrets.Add(mail.Password)
	x.graph.Mistakes.Absorb(x.source.at, "mail: ", mail.Check())
}

func (x *jobExpansion) resolveSteps(steps []*Step, prefix string, depth int) (resolved []*job.Step) {
	for i, s := range steps {
		if *x.steps++; depth > maxStepDepth || *x.steps > maxSteps {
			x.graph.Mistakes.Addf("", "the job's steps are nested over %d deep, or are over %d", maxStepDepth, maxSteps)
			break
		}
		resolved = append(resolved, x.resolveStep(s, prefix+strconv.Itoa(i+1), depth+1))
	}
	return resolved
}

func (x *jobExpansion) resolveStep(s *Step, id string, depth int) *job.Step {
	x.graph.Mistakes.Absorb("", "", s.mistakes.Err())
	r := &job.Step{Kind: s.kind, ID: id, At: s.at(), Text: s.text, Job: x.job}
	if name := s.options.Options.Get("name"); name != nil {
		r.Name = name.Text
	}
	shape, inner := s.kind.Shape(), id+"."
	if shape.Other != "" {
		inner += shape.Body + "."
	}
	r.Body, r.Other = x.resolveSteps(s.body, inner, depth), x.resolveSteps(s.other, id+"."+shape.Other+".", depth)
	switch {
	case s.kind == job.Try && s.other == nil:
		x.fault(r, errors.New("try needs a catch"))
	case s.kind == job.If && len(s.body)+len(s.other) == 0, s.kind == job.While && len(s.body) == 0:
		x.fault(r, errors.New("it has no steps under "+shape.Body))
	}

	switch s.kind {
	case job.Flow, job.Call:
		x.resolveCall(s, r, depth)
	case job.Python:
		x.resolvePython(s, r)
	case job.Try:
		var options tryOptions
		x.fault(r, x.decodeStep(s, nil, &options))
		r.Groups = options.Groups
	default:
		x.fault(r, x.decodeStep(s, nil, &stepOptions{}))
		if s.kind == job.Script || s.kind == job.If || s.kind == job.While {
			x.resolveScript(s, r)
		}
	}
	return r
}

func (x *jobExpansion) fault(r *job.Step, err error) {
	x.graph.Mistakes.Absorb(r.At, r.Label()+": ", err)
}

// decodeStep fills a step's options. With no variables it only checks them, as far as values are known.
func (x *jobExpansion) decodeStep(s *Step, variables stage.Variables, into any) error {
	now := scope{graph: &plan.Graph{}, dir: x.dir, variables: variables}
	if variables == nil {
		now.variables = x.steady()
	}
	return option.Decoder{Noun: "key", Resolve: now.locate, Expand: func(written string) (string, error) {
		expanded, err := now.expandOption(written)
		if variables == nil && errors.Is(err, errNoValue) {
			return "", option.ErrSkip
		}
		return expanded, err
	}}.Decode(s.options.Options, into)
}

// steady returns the variables as far as they are known before the run: NULL, if a step or the state may set one.
func (x *jobExpansion) steady() stage.Variables {
	var changing []*job.Variable
	job.Walk(x.job.Steps, func(s *job.Step) bool {
		changing = append(changing, s.Assigns...)
		return true
	})
	variables := stage.Variables{}
	for _, v := range x.job.Variables {
		known := v.Variable
		if x.job.Steps == nil || v.Persistent || slices.Contains(changing, v) {
			known.Value = batch.Nulls(v.Field.Kind(), 1)
		}
		variables = append(variables, known)
	}
	return variables
}

// named returns the job's variables that have one of the names.
func (x *jobExpansion) named(names []string) (found []*job.Variable) {
	for _, v := range x.job.Variables {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, v.Field.Name) }) {
			found = append(found, v)
		}
	}
	return found
}

// noteWritten records a datastore in which a step may leave the job's state.
func (x *jobExpansion) noteWritten(name string, among map[string]stage.Datastore) {
	where, ok := among[name]
	if d := (job.Datastore{Name: name, Datastore: where}); ok && (d.URL != "" || d.DB != nil) && !slices.Contains(x.plan.Written, d) {
		x.plan.Written = append(x.plan.Written, d)
	}
}

func (x *jobExpansion) resolveScript(s *Step, r *job.Step) {
	parse := x.library.Condition
	if s.kind == job.Script {
		parse = x.library.Script
	}
	program, err := parse(script.Source{Text: s.text, At: r.At})
	if x.fault(r, err); err != nil {
		return
	}
	r.Program = program
	x.checks = append(x.checks, func() {
		facts, err := program.Check()
		x.fault(r, err)
		if facts.Mails && x.job.Mail == (script.Mailer{}) {
			x.fault(r, errors.New("mail_to() needs the job's key mail, with a server and a from address"))
		}
		if r.Loads = facts.Loads && s.kind == job.Script && job.AnyPersistent(x.plan.Variables); r.Loads {
			r.Takes = x.named(facts.Takes)
		}
		if r.Assigns = x.named(facts.Assigns); r.Loads || r.AssignsPersistent() {
			for _, name := range facts.Datastores {
				x.noteWritten(name, x.job.Datastores)
			}
		}
	})
}

func (x *jobExpansion) resolveCall(s *Step, r *job.Step, depth int) {
	values := func(variables stage.Variables) (map[string]any, error) {
		var options callOptions
		err := x.decodeStep(s, variables, &options)
		given := map[string]any{}
		for name, value := range options.Parameters {
			written := s.options.Options.Get("parameters").Get(name)
			if given[name] = value; value == "" && (written == nil || written.Kind != tree.Scalar || written.Text != "") {
				given[name] = nil // it was left empty, or is not known yet
			}
		}
		return given, err
	}
	r.Parameters = values
	x.lateChecks = append(x.lateChecks, func() {
		given, err := values(nil)
		x.fault(r, err)
		settings := plan.Settings{
			Values: given, Inherited: x.steady(), InheritedIn: x.dir,
			Datastores: x.job.Datastores, Incomplete: true,
		}
		if s.kind == job.Flow {
			x.resolveFlow(s, r, settings)
		} else {
			x.resolveCalled(s, r, settings, depth)
		}
	})
}

func (x *jobExpansion) resolveFlow(s *Step, r *job.Step, settings plan.Settings) {
	f := s.flow
	if f == nil {
		var err error
		if f, err = loadFor(x, r, s.text, load); err != nil {
			return
		}
	}
	r.Flow, r.Loads, r.Name = f, true, cmp.Or(r.Name, f.Name)
	graph := f.resolve(settings)
	graph.CheckDatastores(true)
	x.fault(r, graph.Check())
	for _, value := range graph.Secrets {
		x.graph.Secrets.Add(value)
	}
	var taken []string
	for _, n := range graph.Nodes {
		for _, v := range n.Variables {
			taken = append(taken, v.Field.Name)
		}
		if len(n.Inputs) == 0 {
			continue
		}
		x.noteWritten(n.Datastore(), n.Datastores)
		for _, name := range slices.Sorted(maps.Keys(n.Datastores)) {
			if n.TypeName == "Database" && n.Datastore() == "" { // a variable chooses it
				x.noteWritten(name, n.Datastores)
			}
		}
	}
	r.Takes = x.named(taken)
}

// loadFor reads the file that a step names.
func loadFor[T any](x *jobExpansion, r *job.Step, written string, load func(string) (*T, error)) (loaded *T, err error) {
	path, err := (&scope{graph: x.graph, variables: x.steady()}).expand(written)
	switch {
	case written == "":
		err = errors.New("want a " + string(r.Kind) + ", or the path of its file")
	case errors.Is(err, errNoValue):
		err = errors.New("the path " + written + " must be known when the job starts, so it can use only variables that have a value and that no step sets")
	case err == nil:
		loaded, err = load(x.locate(path))
	}
	x.fault(r, err)
	return loaded, err
}

func (x *jobExpansion) resolveCalled(s *Step, r *job.Step, settings plan.Settings, depth int) {
	j := s.job
	if j == nil {
		var err error
		if j, err = loadFor(x, r, s.text, loadJob); err != nil {
			return
		}
	}
	r.Name = cmp.Or(r.Name, j.Name)
	owner := r.Name + "."
	for outer := x; outer != nil; outer = outer.parent {
		if outer.source == j || s.job == nil && outer.source.path == j.path {
			x.fault(r, errors.New("job "+j.Name+" calls itself"))
			return
		}
		if outer.parent != nil {
			owner = outer.source.Name + "." + owner
		}
	}
	inner := &jobExpansion{
		scope:  scope{graph: x.graph, dir: filepath.Dir(j.path), incomplete: x.incomplete},
		source: j, parent: x, plan: x.plan, steps: x.steps,
	}
	inner.run(settings, r.ID+".", owner, depth)
	r.Called, r.Body = inner.job, inner.job.Steps
}
