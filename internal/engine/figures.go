package engine

import "github.com/penstock-etl/penstock/internal/plan"

// Figures are what one stage did in another process.
type Figures struct {
	Time, Read, Rejected int64
	Samples              []*RowError
	// Links are those that leave it, by name.
	Links map[string]struct{ Rows, Time int64 }
}

// Figures returns a stage's figures once the run has ended.
func (e *Engine) Figures(of *plan.Node) Figures {
	n := e.nodes[of]
	f := Figures{n.Time.Load(), n.Read.Load(), n.Rejected.Load(), n.Samples(), map[string]struct{ Rows, Time int64 }{}}
	for _, edge := range n.Leaving() {
		f.Links[edge.Name] = struct{ Rows, Time int64 }{e.links[edge].Rows.Load(), e.links[edge].Time.Load()}
	}
	return f
}

// Absorb adds the figures of a remote stage. Those of its parts must come in input order.
func (e *Engine) Absorb(into *plan.Node, f Figures) error {
	n := e.nodes[into]
	n.Time.Add(f.Time)
	n.Read.Add(f.Read)
	for _, edge := range n.Leaving() {
		carried := f.Links[edge.Name]
		e.links[edge].Rows.Add(carried.Rows)
		e.links[edge].Time.Add(carried.Time)
		if !edge.Reject {
			n.Sent.Add(carried.Rows)
		}
	}
	n.sampling.Lock()
	for _, row := range f.Samples[:min(len(f.Samples), maxSamples-len(n.samples))] {
		n.samples = append(n.samples, sample{row: row})
	}
	n.sampling.Unlock()
	if f.Rejected == 0 {
		return nil
	}
	return n.blame(e.addRejects(n, f.Rejected))
}
