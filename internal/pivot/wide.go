package pivot

import (
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// wideReader is one worker's maker of wide rows from sorted ones.
type wideReader struct {
	*widener
	morsel *sorter.Morsel
	// last says that the claim is of the row that is carried past the last morsel.
	last bool

	// rows has the carried rows, and then those of the morsel.
	rows  batch.Batch
	slots []int32 // the place of each
	// takenBy has, for each place, the first row of the last output row that filled it.
	takenBy []int32
	// For each output row: its first row, and its index.
	firsts, indexes []int32
	places          []int32
	out             batch.Batch
}

// NewReader returns one worker's reader.
func (w *widener) NewReader() (stage.Reader, error) {
	return &wideReader{widener: w, morsel: w.NewMorsel(), takenBy: make([]int32, len(w.Labels))}, nil
}

func (r *wideReader) Claim() (bool, error) {
	if r.ended {
		return false, nil
	}
	more, err := r.morsel.Claim()
	r.last, r.ended = !more, !more
	return err == nil, err
}

func (r *wideReader) Read(t stage.Task) error {
	var next *batch.Batch
	var starts []int32
	if !r.last {
		if err := r.morsel.Load(); err != nil {
			return err
		}
		next, starts = r.morsel.Rows(), r.morsel.Starts()
	}
	if err := t.AwaitTurn(); err != nil {
		return err
	}
	r.rows.Len = 0
	if r.rows.AppendRange(&r.carried, 0, r.carried.Len); next != nil {
		r.rows.AppendRange(next, 0, next.Len)
	}
	if r.rows.Len == 0 {
		return nil
	}
	r.cut(starts)
	open := len(r.firsts) - 1
	r.carried.Len, r.index = 0, r.indexes[open]
	r.carried.AppendRange(&r.rows, int(r.firsts[open]), r.rows.Len)
	if r.last {
		r.firsts = append(r.firsts, int32(r.rows.Len))
	}
	return r.emit(t)
}

// cut finds where the output rows start: with a key, and at a row whose place is taken.
func (r *wideReader) cut(starts []int32) {
	if r.slots = slices.Grow(r.slots[:0], r.rows.Len)[:r.rows.Len]; r.Label >= 0 {
		copy(r.slots, batch.Values[int32](r.rows.Columns[len(r.sorted)]))
	}
	takenBy, slots, width, carried := r.takenBy, r.slots, int32(len(r.Labels)), int32(r.carried.Len)
	for slot := range takenBy {
		takenBy[slot] = -1
	}
	r.firsts, r.indexes = append(r.firsts[:0], 0), append(r.indexes[:0], r.index)
	first, index := int32(0), r.index
	for row := range int32(len(slots)) {
		newKey := len(starts) > 0 && starts[0]+carried == row
		if newKey {
			starts, index = starts[1:], -1
		}
		if newKey && row == 0 {
			index = 0
		} else if newKey || r.Label < 0 && row-first == width || r.Label >= 0 && takenBy[slots[row]] == first {
			first, index = row, index+1
			r.firsts, r.indexes = append(r.firsts, first), append(r.indexes, index)
		}
		if r.Label < 0 {
			slots[row] = row - first
		}
		takenBy[slots[row]] = first
	}
}

// emit sends on the output rows that end where another starts.
func (r *wideReader) emit(t stage.Task) error {
	const mostCells = 1 << 16 // in a batch, of which a sparse row makes many
	page, finished := max(1, mostCells/len(r.Labels)), len(r.firsts)-1
	for from := 0; from < finished; from += page {
		if from > 0 {
			if err := t.Flush(); err != nil {
				return err
			}
		}
		to := min(from+page, finished)
		t.Emit(0, r.build(r.firsts[from:to+1], r.indexes[from:to]), nil)
	}
	return nil
}

// build makes the output rows that lie between some bounds.
func (r *wideReader) build(bounds, indexes []int32) *batch.Batch {
	n, cells := len(indexes), len(indexes)*len(r.Labels)
	r.places = slices.Grow(r.places[:0], cells)[:cells]
	places := r.places // the row for each cell, a place after another
	for i := range places {
		places[i] = -1
	}
	for i := range n {
		for row := bounds[i]; row < bounds[i+1]; row++ {
			places[int(r.slots[row])*n+i] = row
		}
	}
	out, filled := &r.out, 0
	next := func() *batch.Column {
		if filled++; len(out.Columns) < filled {
			out.Columns = append(out.Columns, &batch.Column{})
		}
		return out.Columns[filled-1]
	}
	out.Len = n
	for _, column := range r.rows.Columns[:len(r.Keys)] {
		next().Take(column, bounds[:n])
	}
	for _, column := range r.rows.Columns[len(r.Keys):len(r.sorted)] {
		for rows := range slices.Chunk(places, n) {
			next().Take(column, rows)
		}
	}
	if r.Index {
		index := next()
		index.Reset(schema.KindInt32, n)
		copy(batch.Values[int32](index), indexes)
	}
	return out
}
