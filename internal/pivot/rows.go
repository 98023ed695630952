// Package pivot moves values between a wide form, with a column for each, and a
// long form, with a row for each.
package pivot

import (
	"math/bits"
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
	reusable            int // how many of from and slots suit any first page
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

// list fills from and slots. Without dropped rows, those of a batch's first page are the start of any longer one's.
func (l *lengthener) list(in *batch.Batch, first, end int) {
	width := len(l.Labels)
	n := width * (end - first)
	if first == 0 && n <= l.reusable {
		l.from, l.slots = l.from[:n], l.slots[:n]
		return
	}
	l.from, l.slots, l.reusable = slices.Grow(l.from[:0], n), slices.Grow(l.slots[:0], n), 0
	for row := first; row < end; row++ {
		for slot := range width {
			if !l.DropNulls || l.hasValue(in, row, slot) {
				l.from, l.slots = append(l.from, int32(row)), append(l.slots, int32(slot))
			}
		}
	}
	if first == 0 && !l.DropNulls {
		l.reusable = n
	}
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
		l.fillValues(next(), wide, first, end)
	}
	if l.Index {
		index := next()
		index.Reset(schema.KindInt32, len(l.slots))
		copy(batch.Values[int32](index), l.slots)
	}
	return &l.out
}

// fillValues makes a long column of some rows of its wide ones.
func (l *lengthener) fillValues(out *batch.Column, wide []*batch.Column, first, end int) {
	switch width := wide[0].Kind.Width(); {
	case l.DropNulls:
		l.gather(out, wide, first, end)
	case width == 4:
		interleave[uint32](out, wide, first, end)
	case width == 8:
		interleave[uint64](out, wide, first, end)
	case width == 16:
		interleave[batch.Int128](out, wide, first, end)
	default:
		l.gather(out, wide, first, end)
	}
}

// gather stacks the wide columns, and takes the listed values from them.
func (l *lengthener) gather(out *batch.Column, wide []*batch.Column, first, end int) {
	l.stacked.Reset(wide[0].Kind, 0)
	for _, column := range wide {
		l.stacked.AppendRange(column, first, end)
	}
	l.places = slices.Grow(l.places[:0], len(l.from))[:len(l.from)]
	for i, row := range l.from {
		l.places[i] = l.slots[i]*int32(end-first) + row - int32(first)
	}
	out.Take(&l.stacked, l.places)
}

// interleave is gather for values of a fixed width, of which none is dropped.
func interleave[T batch.Fixed](out *batch.Column, wide []*batch.Column, first, end int) {
	out.Reset(wide[0].Kind, len(wide)*(end-first))
	values := batch.Values[T](out)
	for slot, column := range wide {
		for row, value := range batch.Values[T](column)[first:end] {
			values[row*len(wide)+slot] = value
		}
		for at := first / 8; at < len(column.Valid) && 8*at < end; at++ {
			for nulls := ^column.Valid[at]; nulls != 0; nulls &= nulls - 1 {
				if row := 8*at + bits.TrailingZeros8(nulls); first <= row && row < end {
					out.SetNull((row-first)*len(wide) + slot)
				}
			}
		}
	}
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
