package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dominikbraun/graph"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/stage"
)

// wire gives each node its edges.
func (g *Graph) wire() {
	for _, n := range g.Nodes {
		n.Inputs, n.Outputs, n.Rejects, n.Plan = nil, nil, nil, nil
	}
	for _, references := range []bool{false, true} {
		for _, e := range g.Edges {
			if e.Reference == references {
				e.To.Inputs = append(e.To.Inputs, e)
			}
		}
	}
	for _, e := range g.Edges {
		e.Emitted, e.Carried, e.Sources, e.Destination = nil, nil, nil, e.To
		if e.Reject {
			e.From.Rejects = append(e.From.Rejects, e)
		} else {
			e.From.Outputs = append(e.From.Outputs, e)
		}
	}
}

// checkCycles reports each group of stages that feed one another.
func (g *Graph) checkCycles(mistakes *mistake.List) {
	// Vertices count from 1, as the library takes a zero hash for none.
	topology := graph.New(graph.IntHash, graph.Directed())
	vertex := map[*Node]int{}
	for i, n := range g.Nodes {
		vertex[n] = i + 1
		_ = topology.AddVertex(i + 1) // fails only for a repeat
	}
	for _, e := range g.Edges {
		if e.From == e.To {
			mistakes.Addf(e.At, "link %s: it leads from stage %s back to itself, which is a cycle", e.Name, e.From.Name)
		}
		_ = topology.AddEdge(vertex[e.From], vertex[e.To]) // a second link between two stages adds nothing
	}
	groups, _ := graph.StronglyConnectedComponents(topology) // fails only for an undirected graph
	for _, group := range groups {
		slices.Sort(group)
	}
	slices.SortFunc(groups, slices.Compare)
	for _, group := range groups {
		if len(group) < 2 {
			continue
		}
		names := make([]string, len(group))
		for i, v := range group {
			names[i] = g.Nodes[v-1].Name
		}
		mistakes.Addf(g.Nodes[group[0]-1].At, "stages %s form a cycle; rows must flow one way", strings.Join(names, ", "))
	}
}

// checkCounts reports whether the stage has the links that its type allows.
func (n *Node) checkCounts(mistakes *mistake.List) bool {
	info, references := n.Type.Info(), 0
	for _, e := range n.Inputs {
		if e.Reference {
			references++
		}
	}
	right := true
	for _, links := range []struct {
		noun string
		got  int
		want stage.Count
	}{
		{"input", len(n.Inputs) - references, info.Inputs},
		{"reference", references, info.References},
		{"output", len(n.Outputs), info.Outputs},
		{"reject", len(n.Rejects), info.Rejects},
	} {
		if links.got < links.want.Min || links.got > links.want.Max {
			mistakes.Addf(n.At, "stage %s: %s links: got %d, want %s for a %s stage%s",
				n.Name, links.noun, links.got, DescribeCount(links.want), n.TypeName, countAdvice(links.noun, links.got, info))
			right = false
		}
	}
	return right
}

// countAdvice says how the usual wrong counts of links are mended.
func countAdvice(noun string, got int, info stage.Info) string {
	switch {
	case noun == "reference" && got == 0:
		return "; give the link that it consults kind: reference"
	case noun == "input" && got > 1 && info.Inputs.Max == 1 && info.References.Max == 0:
		return "; a Funnel or a Join makes one of several"
	case noun == "output" && got > 1 && info.Outputs.Max == 1:
		return "; a Copy after it can have several"
	}
	return ""
}

// DescribeCount words a range of link counts.
func DescribeCount(c stage.Count) string {
	switch {
	case c.Max == 0:
		return "none"
	case c.Min == c.Max:
		return fmt.Sprint(c.Min)
	case c == stage.Any:
		return "any number"
	case c.Max == math.MaxInt:
		return fmt.Sprintf("%d or more", c.Min)
	case c.Max == c.Min+1:
		return fmt.Sprintf("%d or %d", c.Min, c.Max)
	}
	return fmt.Sprintf("%d to %d", c.Min, c.Max)
}
