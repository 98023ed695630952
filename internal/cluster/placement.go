package cluster

import (
	"slices"

	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

// maxBroadcast is the largest input, by the size of its sources, that every task
// of a join gets whole in place of a shuffle.
var maxBroadcast int64 = 64 << 20

// method is how a stage is spread over the tasks.
type method int

const (
	onDriver     method = iota
	inParts             // a source
	inShares            // a target
	rowByRow            // stays with its first input; any others are broadcast
	concatenated        // row-wise inputs, one after another
	inHalves
	byRange
	byHash
)

var methodWords = map[method]string{
	inParts:      "all tasks, each reading a part",
	inShares:     "all tasks, each writing a share",
	rowByRow:     "all tasks",
	concatenated: "all tasks",
	inHalves:     "all tasks, in two halves around a shuffle",
	byRange:      "all tasks, each with a range of keys",
	byHash:       "all tasks, shuffled by key",
}

// choice is a stage's method and, for one on the driver, the reason.
type choice struct {
	method method
	reason string
}

// Placement says for each stage of a bound graph where it runs.
func Placement(g *plan.Graph) map[string]string {
	words := map[string]string{}
	for n, c := range choose(g) {
		words[n.Name] = c.String()
	}
	return words
}

func (c choice) String() string {
	if c.method == onDriver {
		return "one task: " + c.reason
	}
	return methodWords[c.method]
}

func choose(g *plan.Graph) map[*plan.Node]choice {
	choices := map[*plan.Node]choice{}
	for _, n := range g.Nodes {
		choices[n] = chooseFor(n)
	}
	for _, n := range g.Nodes {
		if _, ok := n.Type.(stages.Head); ok {
			keepStreamOnDriver(n, choices)
		}
	}
	for _, n := range g.Nodes {
		keepTargetByItsRows(n, choices)
	}
	return choices
}

// needsDriver reports whether the driver's engine runs the stage.
func (c choice) needsDriver(n *plan.Node) bool {
	return c.method == onDriver || c.method == inShares && n.Plan.Shares.Replays
}

// keepTargetByItsRows spares rows that are on the driver the way to the tasks and back.
func keepTargetByItsRows(n *plan.Node, choices map[*plan.Node]choice) {
	if choices[n].method != inShares {
		return
	}
	from := n.Inputs[0].From
	if keepTargetByItsRows(from, choices); choices[from].needsDriver(from) {
		choices[n] = choice{reason: "its rows are on the driver"}
	}
}

// keepStreamOnDriver keeps together all that a Head stops early, since only one
// engine can tell which rows come past its last.
func keepStreamOnDriver(n *plan.Node, choices map[*plan.Node]choice) {
	const reason = "a Head stops it early"
	for i, e := range n.Inputs {
		from := e.From
		streams := len(from.Inputs) == 0 || !from.Need(0).Holds
		if !n.Need(i).Holds && !e.Reference && streams && choices[from].reason != reason {
			choices[from] = choice{reason: reason}
			keepStreamOnDriver(from, choices)
		}
	}
}

func isRowWise(need stage.Need) bool {
	return !need.Ordered && !need.Holds && !need.AllRows && need.Keys == nil
}

func chooseFor(n *plan.Node) choice {
	_, peeks := n.Type.(stages.Peek)
	first, rowWise, consulted := n.Need(0), 0, 0
	for i := range n.Inputs {
		if isRowWise(n.Need(i)) && !n.Inputs[i].Reference {
			rowWise++
		} else if i > 0 && n.Need(i).Holds {
			consulted++
		}
	}
	switch {
	case len(n.Outputs) == 0 && !peeks && n.Plan.Shares == nil:
		return choice{reason: "it cannot be written in shares"}
	case !portable(n):
		return choice{reason: "it is not registered"}
	case n.Plan.Shares != nil:
		return choice{method: inShares}
	case len(n.Inputs) == 0 && n.Plan.Parts == nil:
		return choice{reason: "it cannot be read in parts"}
	case len(n.Inputs) == 0:
		return choice{method: inParts}
	case isRowWise(first) && consulted == len(n.Inputs)-1:
		return choice{method: rowByRow}
	case rowWise == len(n.Inputs) && n.Plan.InputOrder == nil:
		return choice{method: concatenated}
	case first.Emits == stage.InInputOrder && len(n.Inputs) > 1 && areSmall(n.Inputs[1:]):
		return choice{method: rowByRow}
	case first.Emits != "" && len(n.Rejects) > 0:
		return choice{reason: "its rejects must keep their order"}
	case n.Plan.Halves != nil:
		return choice{method: inHalves}
	case first.Emits == "" || slices.ContainsFunc(n.Plan.Needs, func(need stage.Need) bool { return need.Keys == nil }):
		return choice{reason: "it needs all rows"}
	case first.Emits != stage.InInputOrder && mixesFloats(keyFieldsOf(n)):
		return choice{reason: "it matches floats with exact numbers"}
	case first.Emits == stage.InKeyOrder:
		return choice{method: byRange}
	}
	return choice{method: byHash}
}

// mixesFloats reports whether a stage that brings its keys to one type might round
// some, and so find keys equal that a shuffle has parted.
func mixesFloats(keys []fields) bool {
	return slices.ContainsFunc(keys, func(side fields) bool {
		return !slices.EqualFunc(side, keys[0], func(a, b *field) bool {
			return (*schema.Field)(a).Kind().IsFloat() == (*schema.Field)(b).Kind().IsFloat()
		})
	})
}

// keyFieldsOf returns the key fields of each input.
func keyFieldsOf(n *plan.Node) []fields {
	keys := make([]fields, len(n.Inputs))
	for i, e := range n.Inputs {
		for _, k := range n.Need(i).Keys {
			keys[i] = append(keys[i], (*field)(e.Carried.Field(k.Column)))
		}
	}
	return keys
}

// areSmall judges by the sources upstream. One of unknown size is not small.
func areSmall(edges []*plan.Edge) bool {
	var bytes int64
	seen := map[*plan.Node]bool{}
	for edges = slices.Clone(edges); len(edges) > 0; edges = edges[1:] {
		switch n := edges[0].From; {
		case seen[n]:
		case len(n.Inputs) > 0:
			seen[n], edges = true, append(edges, n.Inputs...)
		case n.Plan.Parts == nil:
			return false
		default:
			seen[n], bytes = true, bytes+n.Plan.Parts.Bytes
		}
	}
	return bytes <= maxBroadcast
}
