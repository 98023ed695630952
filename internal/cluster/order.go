package cluster

import "github.com/penstock-etl/penstock/internal/plan"

// tableOrder returns the database targets in the order that rows first reach them in a
// local run. A foreign key from one of their tables to another depends on that order.
func tableOrder(g *plan.Graph) (targets []*plan.Node) {
	twin, originals := twinOf(g)
	seen := map[*plan.Edge]bool{}
	var follow func(edges []*plan.Edge)
	follow = func(edges []*plan.Edge) {
		for _, e := range edges {
			if seen[e] {
				continue
			}
			seen[e] = true
			if n := originals[e.To]; n != nil && n.Datastore() != "" {
				targets = append(targets, n)
			}
			follow(e.Target().Reach())
		}
	}
	for _, step := range twin.Schedule() {
		follow(step.Root.Leaving())
	}
	return targets
}

// twinOf copies a graph's shape, which scheduling changes, and tells the original of each node.
func twinOf(g *plan.Graph) (*plan.Graph, map[*plan.Node]*plan.Node) {
	twin, originals := &plan.Graph{}, map[*plan.Node]*plan.Node{}
	edges := map[*plan.Edge]*plan.Edge{}
	copyAll := func(all []*plan.Edge) (copies []*plan.Edge) {
		for _, e := range all {
			if edges[e] == nil {
				edges[e] = new(*e)
			}
			copies = append(copies, edges[e])
		}
		return copies
	}
	for _, original := range g.Nodes {
		n := &plan.Node{Plan: original.Plan, Inputs: copyAll(original.Inputs), Outputs: copyAll(original.Outputs), Rejects: copyAll(original.Rejects)}
		for _, e := range n.Inputs {
			e.To = n
		}
		for _, e := range n.Leaving() {
			e.From = n
		}
		twin.Nodes, originals[n] = append(twin.Nodes, n), original
	}
	return twin, originals
}

// fillInOrder has the driver's engine finish each target before the next one gets a row.
func (p *planner) fillInOrder(targets []*plan.Node) {
	for i, n := range targets {
		// A stage on the driver that runs for an earlier target would feed this one at once.
		if shared := hasten(n, len(targets)-i); shared && !n.Inputs[0].From.Internal && len(p.fragments) > 0 {
			p.graph.Spool(n.Inputs[0])
		}
	}
}

// hasten raises the priority of a node and of all that it waits for. It reports whether any had a higher one.
func hasten(n *plan.Node, priority int) (shared bool) {
	if n.Priority >= priority {
		return n.Priority > priority
	}
	n.Priority = priority
	for _, e := range n.Inputs {
		shared = hasten(e.From, priority) || shared
	}
	return shared
}
