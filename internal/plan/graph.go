// Package plan turns a flow into what the engine runs.
//
// Package flow resolves parameters, options, definitions and subflows into a
// flat [Graph]. [Graph.Bind] then asks each stage, from the sources down, what
// it will emit, and checks every link against that. [Graph.Schedule] cuts the
// bound graph into pipelines and puts them in an order that cannot deadlock.
package plan

import (
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/secret"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Graph is a flow with nothing left to look up.
type Graph struct {
	Name string
	// Dir is the folder of the flow's file.
	Dir   string
	Nodes []*Node
	Edges []*Edge
	// Secrets are the values that no message may show.
	Secrets secret.List
	// Mistakes are those found while resolving.
	Mistakes mistake.List
}

// Node is a stage.
type Node struct {
	Name, TypeName string
	At             string
	// Options are as they were written, for their places. It may be nil.
	Options *tree.Node
	// Type has its options filled in. It is nil if the type is unknown.
	Type stage.Type
	// Unsound marks a stage whose options are wrong or not yet known, which
	// therefore cannot plan.
	Unsound bool
	// Registered says that another process can find the type by its name.
	Registered bool
	Variables  stage.Variables
	Datastores map[string]stage.Datastore

	// Bind fills in the rest. Inputs are the primary ones and then the references.
	Inputs, Outputs, Rejects []*Edge
	Plan                     *stage.Plan
	// Internal marks a node that is no stage of the user's, and that reports leave out.
	Internal bool
	// Spool marks the internal node that Schedule adds to hold a link's rows until they are wanted.
	Spool bool
	// Remote marks a stage that runs on a cluster, and so has no step here.
	Remote bool
	// Priority puts its step before others that are ready and have less.
	Priority int
}

// Edge is a link.
type Edge struct {
	Name     string
	At       string
	From, To *Node
	// Reject and Reference give the link's kind at each end.
	Reject, Reference bool
	// Signal marks an internal link that carries no rows, and only makes To wait for From.
	Signal bool
	// Declared is the schema that the user gave, or nil.
	Declared *schema.Schema
	// Written is the same, but stays with its link at the border of a subflow.
	Written *schema.Schema
	// Unsound marks a link whose schema or options are wrong.
	Unsound bool
	// OutputOptions are for From, and InputOptions for To.
	OutputOptions, InputOptions any

	// Bind fills in the rest. Emitted is the schema of the batches that From
	// emits, and Carried of those that To receives. Either is nil while unknown.
	Emitted, Carried *schema.Schema
	// Sources has, for each carried field, its emitted column, or -1 if it takes
	// its default. It is nil if batches pass unchanged.
	Sources []int
	// Destination is To as it was bound, before any internal node was put in between.
	Destination *Node
}

// Kind returns the link's kind.
func (e *Edge) Kind() link.Kind {
	switch {
	case e.Reject:
		return link.Reject
	case e.Reference:
		return link.Reference
	}
	return link.Primary
}

// Leaving returns the outputs and then the reject links, as Task.Emit numbers them.
func (n *Node) Leaving() []*Edge {
	return append(append([]*Edge{}, n.Outputs...), n.Rejects...)
}

// Need returns what a planned stage requires of an input.
func (n *Node) Need(input int) stage.Need {
	var need stage.Need
	if input < len(n.Plan.Needs) {
		need = n.Plan.Needs[input]
	}
	return need
}

// InputOrder returns the inputs of a planned stage in the order it takes them.
func (n *Node) InputOrder() []int {
	if n.Plan.InputOrder != nil {
		return n.Plan.InputOrder
	}
	var references, primaries []int
	for i, e := range n.Inputs {
		if e.Reference {
			references = append(references, i)
		} else {
			primaries = append(primaries, i)
		}
	}
	return append(references, primaries...)
}

// IsSource reports whether the node is a stage of the user's that has no inputs.
func (n *Node) IsSource() bool { return len(n.Inputs) == 0 && !n.Internal }

// UnsupportedKey is the option, open to every stage, in which an import lists
// what it could not convert. The flow is not valid while a stage has it.
const UnsupportedKey = "unsupported"
