package plan

import (
	"slices"

	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Step is one pipeline: the rows that a stage hands out, taken as far as they
// go without waiting. Every stage is the Root of one step, after its inputs have
// ended; for a stage that held nothing back, that step moves no rows.
type Step struct {
	Root *Node
	// Ends are the inputs that have ended once the step has run, in order.
	Ends []Input
}

// Input is one input of a stage.
type Input struct {
	Node  *Node
	Index int
}

// Target returns the input that a link leads to.
func (e *Edge) Target() Input { return Input{e.To, slices.Index(e.To.Inputs, e)} }

// Reach returns the links on which rows can leave while the stage takes this input.
func (in Input) Reach() []*Edge {
	if e := in.Node.Inputs[in.Index]; in.Node.Need(in.Index).Holds || e.Reference || e.Signal {
		return in.Node.Rejects
	}
	return in.Node.Leaving()
}

// Schedule orders the pipelines of a bound graph.
//
// Steps run one after another, and a stage takes one input at a time, so each
// pipeline is a tree and none waits for another. Where rows would reach an input
// before its turn, as when a flow splits and rejoins, the link gets a spool: a
// node that holds them. Of the steps that are ready, the one that needs the
// fewest spools goes first.
func (g *Graph) Schedule() []Step {
	s := &scheduler{waiting: map[*Node][]int{}, ran: map[*Node]bool{}}
	for _, n := range g.Nodes {
		if s.waiting[n] = n.InputOrder(); len(n.Inputs) == 0 && !n.Remote {
			s.ready = append(s.ready, n)
		}
	}
	var steps []Step
	for len(s.ready) > 0 {
		root, early := s.pick()
		for _, e := range early {
			s.waiting[g.Spool(e)] = []int{0}
		}
		steps = append(steps, Step{Root: root, Ends: s.complete(root)})
	}
	return steps
}

type scheduler struct {
	ready   []*Node
	waiting map[*Node][]int // the inputs that have not ended, the open one first
	ran     map[*Node]bool
}

// pick takes the next root, and returns the links on which its rows come early.
func (s *scheduler) pick() (*Node, []*Edge) {
	slices.SortStableFunc(s.ready, func(a, b *Node) int { return b.Priority - a.Priority })
	best, fewest := -1, []*Edge(nil)
	for i := 0; i < len(s.ready) && (best < 0 || len(fewest) > 0); i++ {
		// A spool waits for its turn, or it would only fill another. What it waits
		// for is upstream of its stage, so some other root is always ready.
		if n := s.ready[i]; n.Spool && !s.isOpen(n.Outputs[0]) {
			continue
		}
		var early []*Edge
		if n := s.ready[i]; !n.passesRowsOn() {
			early = s.early(n.Leaving())
		}
		if best < 0 || len(early) < len(fewest) {
			best, fewest = i, early
		}
	}
	root := s.ready[best]
	s.ready = slices.Delete(s.ready, best, best+1)
	return root, fewest
}

// passesRowsOn reports whether an input reaches all of the stage's links. The step that fed
// it has then spooled all that was early beyond them, so a long chain is walked only once.
func (n *Node) passesRowsOn() bool {
	for i, e := range n.Inputs {
		if !e.Signal && len(Input{n, i}.Reach()) == len(n.Outputs)+len(n.Rejects) {
			return true
		}
	}
	return false
}

func (s *scheduler) early(edges []*Edge) (early []*Edge) {
	for _, e := range edges {
		if e.Signal {
			continue
		}
		if s.isOpen(e) {
			early = append(early, s.early(e.Target().Reach())...)
		} else {
			early = append(early, e)
		}
	}
	return early
}

// isOpen reports whether it is a link's turn at the stage that it enters.
func (s *scheduler) isOpen(e *Edge) bool { return s.waiting[e.To][0] == e.Target().Index }

// Spool puts a holding node into a link, and returns it.
func (g *Graph) Spool(e *Edge) *Node {
	target := e.Target()
	holder := &Node{Name: e.Name, Internal: true, Spool: true, Priority: e.To.Priority, Inputs: []*Edge{e}, Plan: &stage.Plan{
		Outputs: []*schema.Schema{e.Carried},
		Needs:   []stage.Need{{Ordered: true, Holds: true}},
	}}
	onward := &Edge{Name: e.Name, From: holder, To: e.To, Reference: e.Reference, Emitted: e.Carried, Carried: e.Carried}
	holder.Outputs = []*Edge{onward}
	e.To.Inputs[target.Index], e.To = onward, holder
	g.Nodes = append(g.Nodes, holder)
	return holder
}

// complete ends the inputs that a root fed, and readies the stages that have none left.
func (s *scheduler) complete(root *Node) (ends []Input) {
	s.ran[root] = true
	var ready []*Node
	for _, e := range root.Leaving() {
		n := e.To
		for len(s.waiting[n]) > 0 && s.ran[n.Inputs[s.waiting[n][0]].From] {
			ends = append(ends, Input{n, s.waiting[n][0]})
			if s.waiting[n] = s.waiting[n][1:]; len(s.waiting[n]) == 0 {
				ready = append(ready, n)
			}
		}
	}
	// Stages that hold rows go before fresh sources, which frees their memory sooner.
	s.ready = append(ready, s.ready...)
	return ends
}
