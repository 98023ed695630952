package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/option"
)

// Datastore returns the name of a Database stage's datastore, or "".
func (n *Node) Datastore() string {
	if name := option.EncodeOptions(n.Type, "").Get("datastore"); name != nil && n.TypeName == "Database" {
		return name.Text
	}
	return ""
}

// CheckDatastores adds a mistake for each unknown datastore. Unless all are
// known by now, it passes over a flow that has none, which a job may yet give some.
func (g *Graph) CheckDatastores(allKnown bool) {
	for _, n := range g.Nodes {
		name := n.Datastore()
		if _, known := n.Datastores[name]; name != "" && !known && (allKnown || len(n.Datastores) > 0) {
			hint := cmp.Or(mistake.Hint(name, slices.Sorted(maps.Keys(n.Datastores))), "; give its URL under datastores, in the flow or its job")
			g.Mistakes.Addf(n.At, "stage %s: unknown datastore %q%s", n.Name, name, hint)
		}
	}
}
