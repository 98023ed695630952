package plan

import (
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Bind plans every stage and gives each link its schema.
//
// With a nil envOf it opens nothing, leaves unknown what only the data can
// tell, and returns every mistake as a [mistake.List]. Otherwise the stages may
// look at their files and tables; trouble that a source or target has there is
// returned as the plain error it is.
func (g *Graph) Bind(envOf func(*Node) stage.Env) error {
	b := &binder{graph: g, envOf: envOf, mistakes: slices.Clone(g.Mistakes), visited: map[*Node]bool{}}
	g.wire()
	g.checkCycles(&b.mistakes)
	for _, n := range g.Nodes {
		b.visit(n)
	}
	if b.failure != nil {
		return b.failure
	}
	b.mistakes.Sort()
	return b.mistakes.Err()
}

// Check binds without opening anything, and returns the mistakes with the secrets hidden.
func (g *Graph) Check() error { return g.Secrets.HideIn(g.Bind(nil)) }

// StageError is the failure of one stage, other than on a row.
type StageError struct {
	Stage string
	Err   error
}

func (e *StageError) Error() string { return "stage " + e.Stage + ": " + e.Err.Error() }
func (e *StageError) Unwrap() error { return e.Err }

type binder struct {
	graph    *Graph
	envOf    func(*Node) stage.Env
	visited  map[*Node]bool
	mistakes mistake.List
	failure  error
}

// visit binds a node after all that feed it.
func (b *binder) visit(n *Node) {
	if b.visited[n] {
		return
	}
	b.visited[n] = true
	for _, e := range n.Inputs {
		b.visit(e.From)
	}
	if b.failure == nil && n.Type != nil && n.checkCounts(&b.mistakes) && n.canPlan() {
		b.plan(n)
	} else if checker, ok := n.Type.(stage.Checker); ok && b.envOf == nil && !n.Unsound {
		sound := slices.DeleteFunc(slices.Clone(n.Outputs), func(e *Edge) bool { return e.Unsound })
		p := &stage.Planning{Flow: b.graph.Name, Stage: n.Name, Variables: n.Variables, Outputs: outputPorts(sound)}
		n.report(&b.mistakes, guard.Call(func() error { return checker.Check(p) }))
	}
	for i, e := range n.Leaving() {
		if !e.Unsound {
			b.mistakes.Absorb(e.At, "link "+e.Name+": ", e.bind(i))
		}
	}
}

func (n *Node) canPlan() bool {
	return !n.Unsound &&
		!slices.ContainsFunc(n.Inputs, func(e *Edge) bool { return e.Carried == nil }) &&
		!slices.ContainsFunc(n.Leaving(), func(e *Edge) bool { return e.Unsound })
}

func (b *binder) plan(n *Node) {
	p := &stage.Planning{Flow: b.graph.Name, Stage: n.Name, Variables: n.Variables}
	if b.envOf != nil {
		p.Env = b.envOf(n)
	}
	for _, e := range n.Inputs {
		p.Inputs = append(p.Inputs, stage.Port{Link: e.Name, Stage: e.From.Name, Kind: e.Kind(), Schema: e.Carried, Options: e.InputOptions})
	}
	p.Outputs, p.Rejects = outputPorts(n.Outputs), outputPorts(n.Rejects)

	var plan *stage.Plan
	err := guard.Call(func() (err error) {
		if plan, err = n.Type.Plan(p); err != nil {
			return err
		}
		return n.checkPlan(plan, p.Env != nil)
	})
	switch {
	case err == nil:
		n.adopt(plan)
	case p.Env != nil && (len(n.Inputs) == 0 || len(n.Outputs) == 0):
		b.failure = &StageError{Stage: n.Name, Err: err}
	default:
		n.report(&b.mistakes, err)
	}
}

func outputPorts(edges []*Edge) []stage.Port {
	var ports []stage.Port
	for _, e := range edges {
		ports = append(ports, stage.Port{Link: e.Name, Stage: e.To.Name, Kind: e.Kind(), Schema: e.Declared, Options: e.OutputOptions})
	}
	return ports
}

// checkPlan holds a stage type to its contract.
func (n *Node) checkPlan(plan *stage.Plan, running bool) error {
	switch {
	case plan == nil || running && plan.Start == nil:
		return fmt.Errorf("the type %s gave no plan that can start", n.TypeName)
	case len(plan.Outputs) < len(n.Outputs) && running || running && slices.Contains(plan.Outputs[:len(n.Outputs)], nil):
		return fmt.Errorf("the type %s gave no schema for one of its outputs", n.TypeName)
	case plan.Rejects != nil && len(plan.Rejects) < len(n.Rejects), plan.Rejects == nil && len(n.Rejects) > 1:
		return fmt.Errorf("the type %s gave no schema for one of its reject links", n.TypeName)
	}
	if order := slices.Sorted(slices.Values(plan.InputOrder)); order != nil {
		if len(slices.Compact(order)) != len(n.Inputs) || order[0] != 0 || order[len(n.Inputs)-1] != len(n.Inputs)-1 {
			return fmt.Errorf("the type %s must list each input once in its order", n.TypeName)
		}
	}
	return nil
}

func (n *Node) adopt(plan *stage.Plan) {
	n.Plan = plan
	for i, e := range n.Inputs {
		// A link that maps its columns reads them, to convert them.
		if from := e.From.Plan; plan.Ignores != nil && from != nil && from.Omit != nil && e.Sources == nil && !e.Reject {
			from.Omit(slices.Index(e.From.Outputs, e), plan.Ignores(i))
		}
	}
	for i, e := range n.Outputs {
		if i < len(plan.Outputs) {
			e.Emitted = plan.Outputs[i]
		}
	}
	for i, e := range n.Rejects {
		if plan.Rejects != nil {
			e.Emitted = plan.Rejects[i]
		} else {
			e.Emitted = n.rejectSchema()
		}
	}
}

// rejectSchema returns the columns that the engine puts on a stage's reject link.
func (n *Node) rejectSchema() *schema.Schema {
	if len(n.Inputs) == 0 {
		return schema.New(
			&schema.Field{Name: "file", Type: schema.VarChar},
			&schema.Field{Name: "line", Type: schema.BigInt},
			&schema.Field{Name: "column", Type: schema.VarChar, Nullable: true},
			&schema.Field{Name: "reason", Type: schema.VarChar},
			&schema.Field{Name: "record", Type: schema.VarChar},
		)
	}
	s, name := n.Inputs[0].Carried.Downstream(), "reject_reason"
	for again := 2; s.Index(name) >= 0; again++ { // the input may itself be rejects
		name = fmt.Sprint("reject_reason_", again)
	}
	s.Fields = append(s.Fields, &schema.Field{Name: name, Type: schema.VarChar})
	return s
}
