package engine

import (
	"cmp"
	"slices"

	"github.com/penstock-etl/penstock/batch"
)

// maxSamples is how many of a stage's rejects are kept for the report.
const maxSamples = 10

type sample struct {
	morsel int64
	row    *RowError
}

// Samples returns the first rows that the stage rejected, in input order.
func (s *StageStats) Samples() []*RowError {
	s.sampling.Lock()
	defer s.sampling.Unlock()
	rows := make([]*RowError, len(s.samples))
	for i, each := range s.samples {
		rows[i] = each.row
	}
	return rows
}

// sampleRejects keeps those of the rejects in hand that are among the stage's first.
func (s *station) sampleRejects() {
	n, r := s.node, &s.rejects
	n.sampling.Lock()
	defer n.sampling.Unlock()
	if len(n.samples) == maxSamples && n.samples[maxSamples-1].morsel <= s.Morsel() {
		return
	}
	for i, fault := range r.faults[:min(len(r.faults), maxSamples)] {
		row := &RowError{Stage: n.Name, Column: fault.Column, Reason: fault.Reason}
		if described := r.out.Columns; r.columns == nil {
			row.File, row.Line, row.Row = described[0].Text(i), batch.Values[int64](described[1])[i], shorten(described[4].Text(i))
		} else {
			row.Row = shorten(describeRow(s.in, s.rowSchema(), fault.Row))
		}
		n.samples = append(n.samples, sample{s.Morsel(), row.hide(s.graph.Secrets)})
	}
	slices.SortStableFunc(n.samples, func(a, b sample) int { return cmp.Compare(a.morsel, b.morsel) })
	n.samples = n.samples[:min(len(n.samples), maxSamples)]
}
