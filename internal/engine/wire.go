package engine

import (
	"errors"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/schema"
)

// wire is one link on one worker, with the buffers that its batches need.
type wire struct {
	edge  *plan.Edge
	stats *LinkStats
	next  *station

	emittedKinds []schema.Kind
	mappers      []*plan.Mapper // one for each batch that is queued at once
	used         int
	faults       []batch.Fault
	kept         []int32
	filtered     batch.Batch
	piece        batch.Batch
}

func (w *wire) kinds() []schema.Kind {
	if w.emittedKinds == nil {
		for _, f := range w.edge.Emitted.Fields {
			w.emittedKinds = append(w.emittedKinds, f.Kind())
		}
	}
	return w.emittedKinds
}

// convert returns a batch in the link's schema. The faults are valid until the next call.
func (w *wire) convert(in *batch.Batch) (out *batch.Batch, faults []batch.Fault, err error) {
	if w.edge.Sources == nil {
		return in, nil, nil
	}
	if w.used == len(w.mappers) {
		mapper, err := w.edge.NewMapper()
		if err != nil {
			return nil, nil, err
		}
		w.mappers = append(w.mappers, mapper)
	}
	start := time.Now()
	out, w.faults = w.mappers[w.used].Map(in, w.faults[:0])
	w.used++
	w.stats.Time.Add(int64(time.Since(start)))
	return out, w.faults, nil
}

// carry gives a batch to the next stage, in pieces if the run or its memory limits their size.
func (w *wire) carry(b *batch.Batch, last bool) error {
	w.stats.Rows.Add(int64(b.Len))
	size := w.next.scratch.fit(b)
	if split := w.next.SplitRows; split > 0 {
		size = min(size, split)
	}
	for from := 0; from < b.Len; from += size {
		piece, to := b, min(from+size, b.Len)
		if size < b.Len {
			piece = &w.piece
			piece.Clear()
			piece.AppendRange(b, from, to)
		}
		if err := w.next.receive(piece, last && to == b.Len); err != nil {
			if failure, ok := errors.AsType[*rowFailure](err); ok && failure.row >= 0 {
				failure.row += from
			}
			return err
		}
	}
	if last {
		return w.next.finish()
	}
	return nil
}
