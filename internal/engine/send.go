package engine

import (
	"errors"
	"math"
	"slices"

	"github.com/penstock-etl/penstock/batch"
)

// parcel is an emitted batch in the form that its link carries.
type parcel struct {
	emission
	carried *batch.Batch
	// misfit is the first value that the link refused, if no reject link takes it.
	misfit *batch.Fault
}

// inputRow returns the row of the stage's input that an emitted row stems from, or -1.
func (s *station) inputRow(e emission, row int) int {
	switch {
	case row < 0:
		return -1
	case e.from != nil:
		return int(e.from[row])
	case e.batch.Len == s.in.Len:
		return row
	}
	return -1
}

func (s *station) reset() {
	s.emitted, s.origin = s.emitted[:0], nil
	s.rejects.reset()
	if s.input < 0 {
		s.in = nil
	}
}

// send passes on what the stage has emitted. Last says that the morsel brings
// nothing after it. Complete says that the stage is done with the rows in hand,
// so that its rejects, or its failure, are due.
func (s *station) send(last, complete bool) error {
	if complete {
		defer s.reset()
	}
	s.numberRows()
	parcels, err := s.convert()
	if err != nil {
		return err
	}
	s.emitted = s.emitted[:0]
	own := s.rejects.settle(s)
	if last = last && own == nil; last {
		if err := s.pass(); err != nil {
			return err
		}
	}

	// Rows from limit on are not sent: they come after a row that has failed.
	limit := math.MaxInt
	if own != nil {
		limit = own.row
	}
	var earliest *rowFailure
	for i, p := range parcels {
		final := last && earliest == nil && !slices.ContainsFunc(parcels[i+1:], func(later parcel) bool { return later.wire == p.wire })
		failure, err := s.deliver(p, limit, final)
		if err != nil {
			return err
		}
		if failure != nil {
			if earliest, limit = failure, failure.row; limit < 0 {
				break
			}
		}
	}
	if complete && s.rejects.wire != nil {
		failure, err := s.sendRejects(limit, last && earliest == nil)
		if err != nil {
			return err
		}
		if failure != nil {
			earliest = failure
		}
	}
	switch {
	case earliest != nil:
		return s.locate(earliest)
	case own == nil || !complete:
		return nil
	}
	if err := s.judge(s.node, own); err != nil {
		return s.locate(err)
	}
	return errUnwanted
}

// convert gives every emitted batch its link's schema before any is sent, so
// that a row which one link refuses goes down none.
func (s *station) convert() ([]parcel, error) {
	for _, e := range s.emitted {
		e.wire.used = 0
	}
	parcels := make([]parcel, len(s.emitted))
	for i, e := range s.emitted {
		carried, faults, err := e.wire.convert(e.batch)
		if err != nil {
			return nil, s.node.blame(err)
		}
		parcels[i] = parcel{emission: e, carried: carried}
		if len(faults) == 0 {
			continue
		}
		if s.rejects.wire == nil || s.inputRow(e, 0) < 0 {
			parcels[i].misfit = new(firstFault(faults))
			continue
		}
		for _, fault := range faults {
			fault.Row = s.inputRow(e, fault.Row)
			s.Reject(fault)
		}
	}
	return parcels, nil
}

func firstFault(faults []batch.Fault) batch.Fault {
	return slices.MinFunc(faults, func(a, b batch.Fault) int { return a.Row - b.Row })
}

// deliver sends the rows of a parcel that are neither rejected nor past the
// limit. A failure on a row comes back with that row of this stage's input.
func (s *station) deliver(p parcel, limit int, last bool) (*rowFailure, error) {
	end := p.carried.Len
	for limit < math.MaxInt && end > 0 && s.inputRow(p.emission, end-1) >= limit {
		end--
	}
	if p.misfit != nil && p.misfit.Row < end {
		end, last = p.misfit.Row, false
	} else {
		p.misfit = nil
	}

	out, kept := p.carried, []int32(nil)
	if end < out.Len || s.rejects.count > 0 {
		kept = p.wire.kept[:0]
		for row := range end {
			if !s.rejects.has(s.inputRow(p.emission, row)) {
				kept = append(kept, int32(row))
			}
		}
		p.wire.kept = kept
		p.wire.filtered.Take(out, kept)
		out = &p.wire.filtered
	}
	if !p.wire.edge.Reject {
		s.node.Sent.Add(int64(out.Len))
	} else if s.rejects.wire == nil { // the stage fills its own reject links
		if err := s.countRejects(out.Len); err != nil {
			return nil, err
		}
	}

	err := p.wire.carry(out, last)
	failure, onRow := errors.AsType[*rowFailure](err)
	switch {
	case onRow && out != p.carried && failure.row >= 0:
		failure.row = int(kept[failure.row])
	case err == nil && p.misfit != nil:
		err = s.judge(p.wire.next.node, s.newFailure(*p.misfit, p.batch, p.wire.edge.Emitted))
		failure, onRow = errors.AsType[*rowFailure](err)
	}
	if !onRow {
		return nil, err
	}
	failure.row = s.inputRow(p.emission, failure.row)
	return failure, nil
}
