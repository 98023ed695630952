// Package pivot moves values between a wide form, with a column for each, and a
// long form, with a row for each.
package pivot

import (
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// ToRows makes the long form. Its input has, for each long column, a wide column
// for each label, and then the columns to repeat. Its output has those, the
// label, the long columns and the index.
type ToRows struct {
	Labels       []string
	Values       int // the number of long columns
	Label, Index bool
	DropNulls    bool
}

type lengthener struct {
	ToRows
	labels *batch.Column
	// For each output row: its input row, its label, and its place among the stacked values.
	from, slots, places []int32
	stacked             batch.Column
	columns             []batch.Column
	out                 batch.Batch
}

// NewProcessor returns one worker's processor.
func (r ToRows) NewProcessor() stage.Processor {
	l := &lengthener{ToRows: r, labels: batch.NewColumn(schema.KindText)}
	for _, label := range r.Labels {
		l.labels.AppendText(label)
	}
	return l
}

func (l *lengthener) Process(t stage.Task, in *batch.Batch) error {
	const pageBytes = 1 << 20
	width := len(l.Labels)
	rowBytes := 0
	for _, repeated := range in.Columns[l.Values*width:] {
		rowBytes += max(repeated.Kind.Width(), record.Longest(repeated))
	}
	page := max(1, pageBytes/width/(rowBytes+16))
	for first := 0; first < in.Len; first += page {
		if first > 0 {
			if err := t.Flush(); err != nil {
				return err
			}
		}
		end := min(first+page, in.Len)
		l.list(in, first, end)
		t.Emit(0, l.build(in, first, end), l.from)
	}
	return nil
}

func (l *lengthener) list(in *batch.Batch, first, end int) {
	l.from, l.slots, l.places = l.from[:0], l.slots[:0], l.places[:0]
	for row := first; row < end; row++ {
		for slot := range l.Labels {
			wanted := !l.DropNulls
			for value := 0; value < l.Values && !wanted; value++ {
				wanted = !in.Columns[value*len(l.Labels)+slot].IsNull(row)
			}
			if wanted {
				l.from, l.slots = append(l.from, int32(row)), append(l.slots, int32(slot))
				l.places = append(l.places, int32(slot*(end-first)+row-first))
			}
		}
	}
}

func (l *lengthener) build(in *batch.Batch, first, end int) *batch.Batch {
	width := len(l.Labels)
	if l.columns == nil {
		l.columns = make([]batch.Column, len(in.Columns)+2)
	}
	l.out.Len, l.out.Columns = len(l.from), l.out.Columns[:0]
	next := func() *batch.Column {
		l.out.Columns = append(l.out.Columns, &l.columns[len(l.out.Columns)])
		return l.out.Columns[len(l.out.Columns)-1]
	}
	for _, repeated := range in.Columns[l.Values*width:] {
		next().Take(repeated, l.from)
	}
	if l.Label {
		next().Take(l.labels, l.slots)
	}
	for wide := range slices.Chunk(in.Columns[:l.Values*width], width) {
		l.stacked.Reset(wide[0].Kind, 0)
		for _, column := range wide {
			l.stacked.AppendRange(column, first, end)
		}
		next().Take(&l.stacked, l.places)
	}
	if l.Index {
		index := next()
		index.Reset(schema.KindInt32, len(l.slots))
		copy(batch.Values[int32](index), l.slots)
	}
	return &l.out
}
