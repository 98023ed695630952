// Package flow builds, checks, saves and loads data flows.
//
// A [Flow] is a graph of stages joined by links. Building one never panics and
// needs no error check: each call remembers the line that made it, and
// [Flow.Validate] returns every mistake at once with its place. Package runtime
// validates a flow and then runs it.
//
// A flow and its file say the same, so what is built in Go can be saved and run
// by the command, and the other way round. A relative path starts from the
// folder of the flow's file or, for a flow built in Go, the working directory.
//
// A flow may be run and validated from many goroutines at once, but not while
// it is being changed.
package flow

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/node"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/stage"
	_ "github.com/penstock-etl/penstock/stages" // registers the built-in types
)

// Mistake is one fault in a flow, with its place as "file:line".
type Mistake = mistake.Mistake

// Mistakes is the error that [Flow.Validate] returns. It prints one a line.
type Mistakes = mistake.List

type resolver = plan.Resolver

// Flow is a graph of stages. Make one with [New] or [Load].
type Flow struct {
	Name        string
	Description string
	// Definitions is the folder in which links find data definitions by name.
	// It is the flow's own folder unless set.
	Definitions string

	ParameterSet
	sharedSets []reference
	datastores []datastore
	subflows   []*Flow

	stages     stage.List
	links      link.List
	linksAdded int

	at       string
	path     string // of the file it was loaded from, if any
	mistakes mistake.List
	resolver
}

// New returns an empty flow.
func New(name string) *Flow {
	f := &Flow{Name: name, at: mistake.Caller()}
	f.resolver = plan.NewResolver(f.resolve)
	return f
}

// AddStage adds a stage of the named type, such as "Row Generator". Give it
// options with its Set. A stage with no name is named after its type.
func (f *Flow) AddStage(typeName, name string) *stage.Stage {
	return f.adopt(f.newStage(f.nameOr(name, typeName), typeName))
}

// Add adds a stage whose type and options are a struct, such as
// stages.RowGenerator{Records: 3}.
func (f *Flow) Add(name string, options stage.Type) *stage.Stage {
	s := f.newStage(f.nameOr(name, "Stage"), "")
	if v := reflect.ValueOf(options); v.IsValid() && (v.Kind() != reflect.Pointer || !v.IsNil()) {
		node.Of(s).Given = options
		option.Of(s).Options = option.EncodeOptions(options, mistake.Caller())
	}
	return f.adopt(s)
}

func (f *Flow) newStage(name, typeName string) *stage.Stage {
	s := new(stage.Stage)
	n := node.Of(s)
	n.Graph, n.Name, n.TypeName = graph{f}, name, typeName
	*option.Of(s) = option.NewBag()
	return s
}

// isRegistered reports whether a flow file can find the stage's type by its name.
func isRegistered(s *stage.Stage) bool {
	found, _, err := stage.Lookup(s.TypeName())
	given := node.Of(s).Given
	return err == nil && (given == nil || node.Rebuilds(found, given))
}

func (f *Flow) nameOr(name, stem string) string {
	for n := 1; name == ""; n++ {
		if candidate := stem + "_" + strconv.Itoa(n); f.stages.Get(candidate) == nil {
			name = candidate
		}
	}
	return name
}

func (f *Flow) adopt(s *stage.Stage) *stage.Stage {
	if f.stages.Get(s.Name()) != nil {
		f.mistakes.Addf(mistake.Caller(), "stage %s: the flow already has a stage of that name", s.Name())
	} else {
		f.stages = append(f.stages, s)
	}
	return s
}

// RemoveStage removes a stage and its links.
func (f *Flow) RemoveStage(s *stage.Stage) *Flow {
	if f.holds(s, "remove") {
		f.stages = slices.DeleteFunc(f.stages, func(each *stage.Stage) bool { return each == s })
		f.links = slices.DeleteFunc(f.links, func(l *link.Link) bool { return l.From == s.Name() || l.To == s.Name() })
	}
	return f
}

// RemoveLink removes one link.
func (f *Flow) RemoveLink(l *link.Link) *Flow {
	if i := slices.Index(f.links, l); i >= 0 {
		f.links = slices.Delete(f.links, i, i+1)
	} else {
		f.mistakes.Addf(mistake.Caller(), "cannot remove a link that is not in flow %s", f.Name)
	}
	return f
}

// holds reports whether the stage is in the flow, and records a mistake if not.
func (f *Flow) holds(s *stage.Stage, verb string) bool {
	switch {
	case s == nil:
		f.mistakes.Addf(mistake.Caller(), "cannot %s a nil stage", verb)
	case !slices.Contains(f.stages, s):
		f.mistakes.Addf(mistake.Caller(), "cannot %s stage %s: it is not in flow %s", verb, s.Name(), f.Name)
	default:
		return true
	}
	return false
}

// Chain connects each stage's output to the next, and returns the links.
func (f *Flow) Chain(stages ...*stage.Stage) link.List {
	var links link.List
	for i := 1; i < len(stages); i++ {
		links = append(links, graph{f}.Connect(stages[i-1], stages[i]))
	}
	return links
}

// Stages returns the stages in the order they were added.
func (f *Flow) Stages() stage.List { return slices.Clone(f.stages) }

// Links returns the links in the order they were connected, which is also the
// order of each stage's inputs and outputs.
func (f *Flow) Links() link.List { return slices.Clone(f.links) }

// Validate returns every mistake in the flow at once, as [Mistakes], or nil.
// It opens no data: what depends on a file or a table, or on a parameter that
// has no value yet, is checked when a run starts.
func (f *Flow) Validate() error { return f.resolve(plan.Settings{Incomplete: true}).Check() }

// graph is a flow as its stages see it.
type graph struct{ *Flow }

func (g graph) Connect(from, to *stage.Stage) *link.Link {
	if !g.holds(from, "connect") || !g.holds(to, "connect") {
		return newLink("", "", "") // for the rest of the caller's chain
	}
	name := ""
	for name == "" || g.links.Get(name) != nil {
		g.linksAdded++
		name = defaultLinkName(g.linksAdded)
	}
	l := newLink(name, from.Name(), to.Name())
	g.links = append(g.links, l)
	return l
}

func newLink(name, from, to string) *link.Link {
	l := &link.Link{Name: name, From: from, To: to, Kind: link.Primary}
	*option.Of(l) = option.NewBag()
	return l
}

func defaultLinkName(n int) string { return "Link_" + strconv.Itoa(n) }

func (g graph) Disconnect(from, to *stage.Stage) {
	if !g.holds(from, "disconnect") || !g.holds(to, "disconnect") {
		return
	}
	before := len(g.links)
	g.links = slices.DeleteFunc(g.links, func(l *link.Link) bool { return l.From == from.Name() && l.To == to.Name() })
	if len(g.links) == before {
		g.mistakes.Addf(mistake.Caller(), "cannot disconnect: no link leads from %s to %s", from.Name(), to.Name())
	}
}
