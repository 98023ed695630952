package flow

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

func init() {
	stage.Register(Subflow{})
	stage.Register(Entry{})
	stage.Register(Exit{})
}

// Limits that stop subflows from multiplying without end.
const (
	maxSubflowDepth = 50
	maxStages       = 100_000
)

// Subflow is a stage that stands for another flow, whose [Entry] and [Exit]
// stages are its inputs and outputs.
type Subflow struct {
	Flow       string `option:"flow,required" help:"The name of a subflow in this file, or the path of a flow file (.yaml) that several flows share."`
	Parameters Values `option:"parameters" help:"Values for the subflow's own parameters."`
}

// Info describes the stage type.
func (Subflow) Info() stage.Info {
	return stage.Info{
		Name:    "Subflow",
		Summary: "Stands for another flow, whose Entry and Exit stages are its inputs and outputs.",
		Doc: "Links meet the entries and exits in order, unless `map_to_link` or `map_from_link` on a link names " +
			"the inner link that it joins. A subflow in the same file also sees its parent's parameters. " +
			"Reports name its stages as `stage/inner`.",
		Inputs: stage.Any, References: stage.Any, Outputs: stage.Any, Rejects: stage.Any,
	}
}

// Plan is never reached in a flow, where a subflow is replaced by its stages.
func (Subflow) Plan(*stage.Planning) (*stage.Plan, error) {
	return nil, errors.New("a subflow runs only as part of a flow")
}

// Entry is where rows enter a subflow.
type Entry struct{ stages.Copy }

// Info describes the stage type.
func (Entry) Info() stage.Info {
	return stage.Info{Name: "Entry", Summary: "Marks where rows enter a subflow.", Inputs: stage.One, Outputs: stage.One}
}

// Exit is where rows leave a subflow.
type Exit struct{ stages.Copy }

// Info describes the stage type.
func (Exit) Info() stage.Info {
	return stage.Info{Name: "Exit", Summary: "Marks where rows leave a subflow.", Inputs: stage.One, Outputs: stage.One}
}

// AddSubflow adds a stage that stands for sub, which is saved inside this flow
// and may be added any number of times. To use a flow file instead, add a [Subflow].
func (f *Flow) AddSubflow(sub *Flow, name string) *stage.Stage {
	if f.DefineSubflow(sub); sub == nil {
		return f.Add(name, Subflow{})
	}
	return f.Add(name, Subflow{Flow: sub.Name})
}

// DefineSubflow saves sub inside this flow, for [Subflow] stages here and in
// other subflows to use by its name.
func (f *Flow) DefineSubflow(sub *Flow) *Flow {
	switch {
	case sub == nil:
		f.mistakes.Addf(mistake.Caller(), "the subflow is nil")
	case f.Subflow(sub.Name) == nil:
		f.subflows = append(f.subflows, sub)
	case f.Subflow(sub.Name) != sub:
		f.mistakes.Addf(mistake.Caller(), "the flow already has another subflow named %q", sub.Name)
	}
	return f
}

// Subflow returns the subflow of that name that is saved inside this flow, or nil.
func (f *Flow) Subflow(name string) *Flow {
	if i := slices.IndexFunc(f.subflows, func(sub *Flow) bool { return sub.Name == name }); i >= 0 {
		return f.subflows[i]
	}
	return nil
}

// addSubflow expands the subflow that a stage stands for. It returns nil if it cannot.
func (x *expansion) addSubflow(n *plan.Node, use Subflow) *expansion {
	if n.Unsound {
		return nil
	}
	inner, err := x.findSubflow(use.Flow)
	if err != nil {
		x.graph.Mistakes.Absorb(n.At, "stage "+n.Name+": ", err)
		return nil
	}
	inner.parent, inner.prefix, inner.settings, inner.stages = x, n.Name+"/", x.settings, x.stages
	depth := 0
	for outer := x; outer != nil; outer = outer.parent {
		if depth++; depth > maxSubflowDepth {
			x.mistakef(n.At, "subflows are nested over %d deep", maxSubflowDepth)
			return nil
		}
		if outer.flow == inner.flow || outer.flow.path != "" && outer.flow.path == inner.flow.path {
			x.mistakef(n.At, "stage %s: subflow %s contains itself", n.Name, use.Flow)
			return nil
		}
	}
	if *x.stages += len(inner.flow.stages); *x.stages > maxStages {
		return nil
	}
	settings := plan.Settings{Values: map[string]any{}}
	for name, value := range use.Parameters {
		settings.Values[name] = value
	}
	inner.run(settings, x.dir, n.At)
	return inner
}

func (x *expansion) findSubflow(name string) (*expansion, error) {
	var local []string
	for owner := x; owner != nil; owner = owner.parent {
		if sub := owner.flow.Subflow(name); sub != nil {
			return &expansion{scope: owner.scope, flow: sub}, nil
		}
		for _, sub := range owner.flow.subflows {
			local = append(local, sub.Name)
		}
	}
	if !document.IsFileName(name) {
		return nil, errors.New(mistake.Unknown("subflow", name, local))
	}
	path := filepath.Clean(x.locate(name))
	shared, err := load(path)
	if err != nil {
		return nil, err
	}
	return &expansion{scope: scope{graph: x.graph, dir: filepath.Dir(path), incomplete: x.incomplete}, flow: shared}, nil
}

// port is the inner link of an entry or exit.
type port struct {
	link  string
	edge  *plan.Edge
	taken bool
}

func (x *expansion) notePort(name string, e *plan.Edge) {
	if _, ok := e.From.Type.(Entry); ok {
		x.entries = append(x.entries, &port{link: name, edge: e})
	}
	if _, ok := e.To.Type.(Exit); ok {
		x.exits = append(x.exits, &port{link: name, edge: e})
	}
}

// checkOutermost deals with the entries and exits of a flow that is no subflow.
// It may be validated as it is, but cannot run.
func (x *expansion) checkOutermost() {
	for _, s := range x.flow.stages {
		if n := x.nodes[s.Name()]; n != nil && (n.Type == Entry{} || n.Type == Exit{}) {
			if n.Type = nil; !x.incomplete {
				x.mistakef(n.At, "stage %s: a flow with an %s stage runs only as a subflow of another", n.Name, n.TypeName)
			}
		}
	}
}

// enterSubflow leads a link to its entry, and returns the options that remain.
func (x *expansion) enterSubflow(e *plan.Edge, inner *expansion, options *tree.Node) *tree.Node {
	e.Reference = false // the inner link has the kind that counts
	if p := x.takePort(e, inner.entries, "entry", "map_to_link", options); p == nil {
		e.To = x.standIn(e.Name)
	} else {
		e.To = p.edge.From
		shareSchema(e, p.edge)
	}
	return options.Without("map_to_link")
}

// leaveSubflow starts a link at its exit, and returns the options that remain.
func (x *expansion) leaveSubflow(e *plan.Edge, inner *expansion, options *tree.Node) *tree.Node {
	e.Reject = false
	if p := x.takePort(e, inner.exits, "exit", "map_from_link", options); p == nil {
		e.From = x.standIn(e.Name)
	} else {
		e.From = p.edge.To
		shareSchema(p.edge, e)
	}
	return options.Without("map_from_link")
}

// shareSchema moves a schema up across a subflow's boundary, to the stage that
// fills it and whose reject link takes its misfits.
func shareSchema(before, after *plan.Edge) {
	if before.Declared == nil && !after.Unsound {
		before.Declared, after.Declared = after.Declared, nil
	}
}

// takePort returns the port that a link names by the key, or else the first free one.
func (x *expansion) takePort(e *plan.Edge, ports []*port, noun, key string, options *tree.Node) *port {
	named := options.Get(key)
	var names []string
	for _, p := range ports {
		if named == nil && !p.taken || named != nil && named.Text == p.link {
			p.taken = true
			return p
		}
		names = append(names, p.link)
	}
	if named == nil {
		x.mistakef(e.At, "link %s: the subflow has no %s left for it", e.Name, noun)
	} else {
		x.mistakef(named.At, "link %s: option %s: %s", e.Name, key, mistake.Unknown(noun+" link", named.Text, names))
	}
	return nil
}
