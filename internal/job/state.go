package job

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/python"
	"github.com/penstock-etl/penstock/internal/script"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// stateVersion is the version of the state's JSON form.
const stateVersion = 1

// Values maps the keys of variables to their text, or to nil for NULL.
type Values map[string]*string

// State is how far a job's latest run has come, and what it leaves to the next.
type State struct {
	Version int    `json:"version"`
	Job     string `json:"job"`
	// Sequence grows with each save. Of the copies in the file and the datastores, the highest holds.
	Sequence int64 `json:"sequence"`
	// Homes names the datastores that have a copy.
	Homes []string `json:"homes,omitempty"`
	// Kept has the persistent variables as the next run starts with them.
	Kept Values `json:"kept,omitempty"`
	// Run is nil once the run has finished.
	Run *Progress `json:"run,omitempty"`
}

// Progress is a run that has not finished.
type Progress struct {
	ID int64 `json:"id"`
	// Variables are the current values, and Began those at the start.
	Variables Values `json:"variables"`
	Began     Values `json:"began"`
	// Done has the identity of each step that is done, and Entered the branch
	// taken by each that is under way. A step that is done stands for all inside it.
	Done    map[string]string `json:"done"`
	Entered map[string]Branch `json:"entered"`
	// Loaded says that a load has committed.
	Loaded bool `json:"loaded,omitempty"`
	// Footholds has one for each persistent variable that no load has taken since it was noted.
	Footholds map[string]Foothold `json:"footholds"`
	Trail     Trail               `json:"trail"`
}

// Foothold is the value that a persistent variable had at the start of the run,
// or of the round of a loop that sets it.
type Foothold struct {
	Value *string `json:"value"`
	// Passed says that some load has committed since.
	Passed bool `json:"passed,omitempty"`
}

// Branch is the list of steps that a step has begun.
type Branch string

// The branches.
const (
	Body  Branch = "body"
	Other Branch = "other"
)

// Trail is what steps leave to those that follow them.
type Trail struct {
	Rows script.RowCounts `json:"rows"`
	// Pushed are the attributes that the latest python step pushed.
	Pushed []python.Attribute `json:"pushed,omitempty"`
}

// TextOf returns a variable's value as the state holds it.
func TextOf(v stage.Variable) *string {
	if v.Value.IsNull(0) {
		return nil
	}
	return new(string(text.AppendValue(nil, v.Field, v.Value, 0)))
}

// With returns the variable with a value of its own, which is given as text.
func (v *Variable) With(written *string) (stage.Variable, error) {
	if written == nil {
		return stage.Variable{Field: v.Field, Value: batch.Nulls(v.Field.Kind(), 1)}, nil
	}
	value, err := text.ParseValue(v.Field.Downstream(), *written)
	if err != nil {
		err = fmt.Errorf("variable $%s: %w", v.Field.Name, err)
	}
	return stage.Variable{Field: v.Field, Value: value}, err
}

func same(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }

// Clone returns a copy that can be changed.
func (s *State) Clone() *State {
	clone := *s
	clone.Homes, clone.Kept = slices.Clone(s.Homes), Values{}
	maps.Copy(clone.Kept, s.Kept)
	if s.Run != nil {
		run := *s.Run
		run.Variables, run.Began, run.Footholds = maps.Clone(run.Variables), maps.Clone(run.Began), maps.Clone(run.Footholds)
		run.Done, run.Entered = maps.Clone(run.Done), maps.Clone(run.Entered)
		clone.Run = &run
	}
	return &clone
}

// Begin starts a new run from the kept values. Those that the run gives come before them.
func (s *State) Begin(p *Plan) {
	s.Run = &Progress{ID: time.Now().UnixMilli(), Variables: Values{}, Done: map[string]string{}, Entered: map[string]Branch{}}
	for _, v := range p.Variables {
		value, kept := s.Kept[v.Key]
		if !v.Persistent || !kept || v.Given {
			value = TextOf(v.Variable)
		}
		s.Run.Variables[v.Key] = value
	}
	s.Run.Began, s.Run.Footholds = maps.Clone(s.Run.Variables), map[string]Foothold{}
	s.Run.NoteFootholds(p.Root.Steps)
}

// NoteFootholds records the values of the persistent variables that steps are about to move.
func (run *Progress) NoteFootholds(steps []*Step) {
	Walk(steps, func(step *Step) bool {
		for _, v := range step.Assigns {
			if v.Persistent {
				run.Footholds[v.Key] = Foothold{Value: run.Variables[v.Key]}
			}
		}
		return true
	})
}

// Resume continues the unfinished run, and fails if the steps that it did are
// no longer the job's. A value that is given now counts if it is new.
//
// If the run is only being finished ahead of another, given values are meant for
// that other. Then the loads keep their own, and the rest follow the new run.
func (s *State) Resume(p *Plan, aheadOfAnother bool) error {
	identities := map[string]string{}
	var inUse []*Variable
	Walk(p.Root.Steps, func(step *Step) bool {
		identities[step.ID] = step.identity()
		inUse = append(append(inUse, step.Takes...), step.Assigns...)
		return true
	})
	for _, id := range slices.Sorted(maps.Keys(s.Run.Done)) {
		if identities[id] != s.Run.Done[id] {
			return fmt.Errorf("the job has changed: the unfinished run did %q as step %s", s.Run.Done[id], id)
		}
	}
	s.Run.swapSecrets(p, false)
	for _, v := range p.Variables {
		_, known := s.Run.Variables[v.Key]
		value := TextOf(v.Variable)
		renewed := v.Given && !same(value, s.Run.Began[v.Key])
		if aheadOfAnother {
			renewed = !v.Persistent && slices.Contains(p.Root.Variables, v) && !slices.Contains(inUse, v)
		}
		if !known || renewed {
			s.Run.Variables[v.Key], s.Run.Began[v.Key] = value, value
		}
	}
	return nil
}

// swapSecrets puts a reference in place of each secret inside other text, or
// the secret in place of the reference. Secret variables themselves are dropped.
func (run *Progress) swapSecrets(p *Plan, hide bool) {
	var pairs []string
	add := func(name, secret string) {
		if reference := "${secret." + name + "}"; hide {
			pairs = append(pairs, secret, reference)
		} else {
			pairs = append(pairs, reference, secret)
		}
	}
	for _, v := range p.Variables {
		if !v.Secret {
			continue
		}
		delete(run.Variables, v.Key)
		delete(run.Began, v.Key)
		if secret := TextOf(v.Variable); secret != nil && *secret != "" {
			add(v.Key, *secret)
		}
	}
	for _, setting := range os.Environ() { // a script may have read a datastore's password from there
		if name, value, _ := strings.Cut(setting, "="); value != "" && slices.Contains(p.Secrets, value) {
			add("env."+name, value)
		}
	}
	swap := strings.NewReplacer(pairs...).Replace
	run.Trail.Pushed = slices.Clone(run.Trail.Pushed)
	for i, attribute := range run.Trail.Pushed {
		if text := attribute.Text(); strings.HasPrefix(attribute.JSON, `"`) && swap(text) != text {
			run.Trail.Pushed[i] = python.TextAttribute(attribute.Name, swap(text))
		}
	}
	for _, v := range p.Variables {
		if value := run.Variables[v.Key]; value != nil && v.Field.Kind() == schema.KindText {
			run.Variables[v.Key] = new(swap(*value))
		}
	}
}

func (s *Step) identity() string { return strings.TrimSpace(string(s.Kind) + " " + s.Name) }

// MustFinish reports whether a new run would miss or repeat rows: the unfinished
// one has loaded some, and has yet to move a persistent variable past them or to
// load all that one has been moved past.
func (s *State) MustFinish(p *Plan) (must bool) {
	if s.Run == nil || !s.Run.Loaded {
		return false
	}
	moved := slices.ContainsFunc(p.Variables, func(v *Variable) bool {
		kept, ok := s.Kept[v.Key]
		return v.Persistent && ok && !same(kept, s.Run.Began[v.Key])
	})
	var visit func(steps []*Step, repeats bool)
	visit = func(steps []*Step, repeats bool) {
		for _, step := range steps {
			if _, done := s.Run.Done[step.ID]; done && !repeats {
				continue
			}
			must = must || step.AssignsPersistent() || moved && step.Loads
			taken := s.Run.Entered[step.ID]
			if taken != Other || repeats {
				visit(step.Body, repeats || step.Kind == While)
			}
			if step.Kind == If && (taken != Body || repeats) {
				visit(step.Other, repeats)
			}
		}
	}
	visit(p.Root.Steps, false)
	return must
}

// Outcome is what a step did.
type Outcome struct {
	// Assigned has the variables that it set.
	Assigned Values
	Loaded   bool
	Trail    Trail
}

// Complete marks a step as done. Persistent variables are kept from the run's first load on.
func (s *State) Complete(p *Plan, step *Step, outcome Outcome) {
	run := s.Run
	run.Forget(step.ID + ".")
	delete(run.Entered, step.ID)
	run.Done[step.ID], run.Trail = step.identity(), outcome.Trail
	maps.Copy(run.Variables, outcome.Assigned)
	if outcome.Loaded {
		run.Loaded = true
		for key, foothold := range run.Footholds {
			run.Footholds[key] = Foothold{foothold.Value, true}
		}
		for _, v := range step.Takes {
			delete(run.Footholds, v.Key)
		}
	}
	if run.Loaded {
		s.keep(p)
	}
}

// Forget removes the marks of the steps whose IDs have a prefix.
func (run *Progress) Forget(prefix string) {
	maps.DeleteFunc(run.Done, func(id, _ string) bool { return strings.HasPrefix(id, prefix) })
	maps.DeleteFunc(run.Entered, func(id string, _ Branch) bool { return strings.HasPrefix(id, prefix) })
}

func (s *State) keep(p *Plan) {
	for _, v := range p.Variables {
		if v.Persistent {
			s.Kept[v.Key] = s.Run.Variables[v.Key]
		}
	}
}

// Retreat takes back the persistent variables that were moved for a load that
// did not happen, so that a job which catches the failure does not skip its rows.
// One that was moved after another load is that load's, unless this one takes it.
func (run *Progress) Retreat(missed *Step) {
	for key, foothold := range run.Footholds {
		if !foothold.Passed || slices.ContainsFunc(missed.Takes, func(v *Variable) bool { return v.Key == key }) {
			run.Variables[key] = foothold.Value
		}
	}
}

// Finish ends the run, and keeps the persistent variables.
func (s *State) Finish(p *Plan) {
	s.keep(p)
	s.Run = nil
}
