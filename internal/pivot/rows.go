// Package pivot moves values between a wide form, with a column for each, and a
// long form, with a row for each.
package pivot

import (
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/narrow"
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
	rounds batch.Column // the labels, over and over
	// For each output row: its input row, its label, and its place among the stacked values.
	from, slots, places []int32
	stacked             batch.Column
	columns             []batch.Column
	out                 batch.Batch
}

// NewProcessor returns one worker's processor.
func (r ToRows) NewProcessor() stage.Processor {
	return &lengthener{ToRows: r, labels: textColumn(r.Labels)}
}

func textColumn(texts []string) *batch.Column {
	column := batch.NewColumn(schema.KindText)
	for _, text := range texts {
		column.AppendText(text)
	}
	return column
}

func (l *lengthener) Process(t stage.Task, in *batch.Batch) error {
	const pageBytes = 1 << 20
	width := len(l.Labels)
	rowBytes := 0
	for _, repeated := range in.Columns[l.Values*width:] {
		rowBytes += max(repeated.Kind.Width(), narrow.Longest(repeated))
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
	width, rows := len(l.Labels), end-first
	n := width * rows
	from, slots, places := slices.Grow(l.from[:0], n)[:n], slices.Grow(l.slots[:0], n)[:n], slices.Grow(l.places[:0], n)[:n]
	for slot := range width {
		for row, at := 0, slot; at < n; row, at = row+1, at+width {
			from[at], slots[at], places[at] = int32(first+row), int32(slot), int32(slot*rows+row)
		}
	}
	if l.DropNulls {
		n = 0
		for at, row := range from {
			if l.hasValue(in, int(row), int(slots[at])) {
				from[n], slots[n], places[n] = row, slots[at], places[at]
				n++
			}
		}
	}
	l.from, l.slots, l.places = from[:n], slots[:n], places[:n]
}

func (l *lengthener) hasValue(in *batch.Batch, row, slot int) bool {
	for value := range l.Values {
		if !in.Columns[value*len(l.Labels)+slot].IsNull(row) {
			return true
		}
	}
	return false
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
		l.fillLabels(next())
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

// fillLabels shares those of an earlier page, if no row is dropped.
func (l *lengthener) fillLabels(out *batch.Column) {
	if l.DropNulls {
		out.Take(l.labels, l.slots)
		return
	}
	if l.rounds.Len < len(l.slots) {
		l.rounds.Take(l.labels, l.slots)
	}
	offsets := l.rounds.Offsets[:len(l.slots)+1]
	*out = batch.Column{Kind: schema.KindText, Len: len(l.slots), Offsets: offsets, Data: l.rounds.Data[:offsets[len(l.slots)]]}
}
