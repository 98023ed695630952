package engine

import (
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// rejects are the bad rows among those that a station has in hand.
type rejects struct {
	// wire is the reject link, or nil if bad rows fail the run.
	wire *wire
	// columns has, for each column of the link before the reason, its column in
	// the rows in hand. It is nil for a source, whose link describes the rows instead.
	columns []int

	faults []batch.Fault // in row order, one for each row, once settled
	marked []bool
	count  int // of marked rows
	rows   []int32
	out    *batch.Batch
}

// rowSchema returns the schema of the rows that a station has in hand.
func (s *station) rowSchema() *schema.Schema {
	switch {
	case s.input >= 0:
		return s.node.Inputs[s.input].Carried
	case len(s.node.Outputs) > 0:
		return s.node.Outputs[0].Emitted
	}
	return schema.New()
}

// connect finds the reject link, if the station's rows can go down it. The link
// has the columns of the first input, which other rows must match by name.
func (r *rejects) connect(s *station) {
	n := s.node
	if len(n.Rejects) == 0 || n.Plan.Rejects != nil || s.input >= 0 && n.Inputs[s.input].Reference {
		return
	}
	if len(n.Inputs) > 0 {
		have := s.rowSchema()
		for _, want := range n.Inputs[0].Carried.Fields {
			i := have.Index(want.Name)
			if i < 0 || have.Fields[i].TypeName() != want.TypeName() {
				return
			}
			r.columns = append(r.columns, i)
		}
	}
	r.wire = s.wires[len(n.Outputs)]
	r.out = batch.New(r.wire.edge.Emitted)
}

func (r *rejects) reset() {
	r.faults, r.marked, r.count = r.faults[:0], r.marked[:0], 0
}

func (r *rejects) has(row int) bool { return 0 <= row && row < len(r.marked) && r.marked[row] }

// settle takes in the faults so far. If they have nowhere to go, it returns the
// first as a failure.
func (r *rejects) settle(s *station) *rowFailure {
	if len(r.faults) == 0 {
		return nil
	}
	if r.wire == nil {
		return s.newFailure(firstFault(r.faults), s.in, s.rowSchema())
	}
	fresh := r.faults[r.count:]
	r.faults = r.faults[:r.count]
	for _, fault := range fresh {
		for len(r.marked) <= fault.Row {
			r.marked = append(r.marked, false)
		}
		if !r.marked[fault.Row] {
			r.marked[fault.Row], fault.Reason = true, s.graph.Secrets.Hide(fault.Reason)
			r.faults = append(r.faults, fault)
		}
	}
	r.count = len(r.faults)
	return nil
}

// sendRejects sends the rejected rows before the limit down the reject link.
func (s *station) sendRejects(limit int, last bool) (*rowFailure, error) {
	r := &s.rejects
	slices.SortFunc(r.faults, func(a, b batch.Fault) int { return a.Row - b.Row })
	r.faults = slices.DeleteFunc(r.faults, func(fault batch.Fault) bool { return fault.Row >= limit })
	if len(r.faults) == 0 {
		return nil, nil
	}
	r.out.Clear()
	r.out.Len, r.rows = len(r.faults), r.rows[:0]
	for _, fault := range r.faults {
		r.rows = append(r.rows, int32(fault.Row))
	}
	if r.columns != nil {
		r.copyRows(s.in)
	} else if err := s.describeRows(); err != nil {
		return nil, err
	}
	s.sampleRejects()
	if err := s.countRejects(r.out.Len); err != nil {
		return nil, err
	}

	r.wire.used, r.count, r.marked = 0, 0, r.marked[:0] // these rows are the ones to send now
	carried, misfits, err := r.wire.convert(r.out)
	if err != nil {
		return nil, s.node.blame(err)
	}
	p := parcel{emission: emission{r.wire, r.out, r.rows}, carried: carried}
	if len(misfits) > 0 {
		p.misfit = new(firstFault(misfits))
	}
	return s.deliver(p, limit, last)
}

// copyRows fills the reject batch with the input rows and their reasons.
func (r *rejects) copyRows(in *batch.Batch) {
	for i, column := range r.columns {
		r.out.Columns[i].Take(in.Columns[column], r.rows)
	}
	var reason string
	for i, fault := range r.faults {
		if i == 0 || fault.Reason != r.faults[i-1].Reason || fault.Column != r.faults[i-1].Column {
			reason = validText(fault.String())
		}
		r.out.Columns[len(r.columns)].AppendText(reason)
	}
}

// describeRows fills the reject batch with where a source's bad rows are, and what they say.
func (s *station) describeRows() error {
	origin, err := s.rowOrigin()
	if err != nil {
		return err
	}
	r := &s.rejects
	files, lines, columns, reasons, records := r.out.Columns[0], r.out.Columns[1], r.out.Columns[2], r.out.Columns[3], r.out.Columns[4]
	for _, fault := range r.faults {
		file, line := origin.Place(fault.Row)
		files.AppendText(validText(file))
		batch.Append(lines, line)
		if fault.Column == "" {
			columns.AppendNull()
		} else {
			columns.AppendText(fault.Column)
		}
		reasons.AppendText(validText(fault.Reason))
		records.AppendText(validText(origin.Record(fault.Row)))
	}
	return nil
}

func (s *station) countRejects(rows int) error {
	err := s.addRejects(s.node, int64(rows))
	if err == nil {
		return nil
	}
	// The stage's first reject is known once the morsels before this one have ended.
	if stopped := s.finished.await(s.morsel); stopped != nil {
		return stopped
	}
	if samples := s.node.Samples(); len(samples) > 0 {
		err = fmt.Errorf("%w; the stage's first: %s", err, samples[0].describe(""))
	}
	return s.node.blame(err)
}

func (e *Engine) addRejects(n *node, rows int64) error {
	n.Rejected.Add(rows)
	if total := e.rejected.Add(rows); e.MaxRejects < 0 || total <= e.MaxRejects {
		return nil
	}
	return fmt.Errorf("more rows were rejected than the limit of %d allows", e.MaxRejects)
}
