package pivot

import (
	"bytes"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// ToColumns makes the wide form: the keys, for each of the Values a column for
// each label, and the index.
type ToColumns struct {
	Schema *schema.Schema
	Keys   []key.Part
	Values []int
	Labels []string
	// Label is the column that names a row's place, or -1 if rows take them in order.
	Label int
	Index bool
}

// widener sorts only what it needs of a row: the keys, the values and, if labels name them, the place.
type widener struct {
	ToColumns
	*sorter.Fold
	sorted []int // the input columns of a sorted row
	slots  map[string]int32

	// rows has those of the open output row, and then the ones in hand.
	rows, carried batch.Batch
	open          []int32 // the row in each place of the open output row, or -1
	filled        int
	index         int32

	// For each finished output row: its first row, the row in each place, and its index.
	firsts  []int32
	places  [][]int32
	indexes []int32
	out     batch.Batch
}

// Start returns the operator.
func (c ToColumns) Start(env stage.Env) stage.Operator {
	w := &widener{ToColumns: c, sorted: append(key.Columns(c.Keys), c.Values...), slots: map[string]int32{}, places: make([][]int32, len(c.Labels))}
	w.open = slices.Repeat([]int32{-1}, len(c.Labels))
	for slot, label := range c.Labels {
		w.slots[strings.TrimRight(label, " ")] = int32(slot)
	}
	sorted, keys := schema.New(), slices.Clone(c.Keys)
	for _, column := range w.sorted {
		sorted.Fields = append(sorted.Fields, c.Schema.Fields[column])
	}
	if c.Label >= 0 {
		sorted.Fields = append(sorted.Fields, &schema.Field{Name: "place", Type: schema.Integer})
	}
	for i := range keys {
		keys[i].Column = i
	}
	w.Fold = sorter.NewFold(env, sorted, keys, 1, w.widen)
	return w
}

// NewProcessor returns a processor that rejects the rows whose label names no column.
func (w *widener) NewProcessor(input int) (stage.Processor, error) {
	sort, err := w.Fold.NewProcessor(input)
	var needed, sound batch.Batch
	var places batch.Column
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		needed.Len, needed.Columns = in.Len, needed.Columns[:0]
		for _, column := range w.sorted {
			needed.Columns = append(needed.Columns, in.Columns[column])
		}
		if w.Label < 0 {
			return sort.Process(t, &needed)
		}
		needed.Columns = append(needed.Columns, &places)
		faults := w.place(&places, in.Columns[w.Label])
		if len(faults) == 0 {
			return sort.Process(t, &needed)
		}
		t.Reject(faults...)
		if sound.Take(&needed, batch.Without(nil, in.Len, faults)); sound.Len == 0 {
			return nil
		}
		return sort.Process(t, &sound)
	}), err
}

// place fills a column with the place that each label names.
func (w *widener) place(places, labels *batch.Column) (faults []batch.Fault) {
	field := w.Schema.Fields[w.Label]
	places.Reset(schema.KindInt32, labels.Len)
	slots := batch.Values[int32](places)
	var label []byte
	for row := range slots {
		switch {
		case labels.IsNull(row):
			label = []byte("NULL")
		case labels.Kind == schema.KindText:
			label = labels.Bytes(row)
		default:
			label = text.AppendValue(label[:0], field, labels, row)
		}
		label = bytes.TrimRight(label, " ")
		var known bool
		if slots[row], known = w.slots[string(label)]; !known || labels.IsNull(row) {
			reason := "got " + text.Quote(label) + ", which names no column" + mistake.Hint(string(label), w.Labels)
			faults = append(faults, batch.Fault{Row: row, Column: field.Name, Reason: reason})
		}
	}
	return faults
}

func (w *widener) widen(next *batch.Batch, starts []int32) error {
	if next == nil {
		w.closeRow()
		return w.emit()
	}
	first := w.rows.Len
	w.rows.AppendRange(next, 0, next.Len)
	var slots []int32
	if w.Label >= 0 {
		slots = batch.Values[int32](next.Columns[len(w.sorted)])
	}
	for row := range next.Len {
		if len(starts) > 0 && int(starts[0]) == row {
			w.closeRow()
			w.index, starts = 0, starts[1:]
		}
		var slot int32
		if slots != nil {
			slot = slots[row]
		} else if w.filled < len(w.open) {
			slot = int32(w.filled)
		}
		if w.open[slot] >= 0 {
			w.closeRow()
		}
		w.open[slot] = int32(first + row)
		w.filled++
		if len(w.firsts)*len(w.open) > mostCells {
			if err := w.emit(); err != nil {
				return err
			}
		}
	}
	if err := w.emit(); err != nil {
		return err
	}
	w.carryOpenRows()
	return nil
}

// mostCells bounds a batch, of which a sparse row makes many.
const mostCells = 1 << 16

func (w *widener) closeRow() {
	if w.filled == 0 {
		return
	}
	first := slices.Max(w.open)
	for slot, row := range w.open {
		if w.places[slot], w.open[slot] = append(w.places[slot], row), -1; row >= 0 {
			first = min(first, row)
		}
	}
	w.firsts, w.indexes = append(w.firsts, first), append(w.indexes, w.index)
	w.filled, w.index = 0, w.index+1
}

// carryOpenRows keeps only the rows of the open output row, which are the last ones.
func (w *widener) carryOpenRows() {
	done := w.rows.Len - w.filled
	w.carried.Len = 0
	w.carried.AppendRange(&w.rows, done, w.rows.Len)
	w.rows, w.carried = w.carried, w.rows
	for slot, row := range w.open {
		w.open[slot] = max(-1, row-int32(done))
	}
}

func (w *widener) emit() error {
	if len(w.firsts) == 0 {
		return nil
	}
	out, filled := &w.out, 0
	next := func() *batch.Column {
		if filled++; len(out.Columns) < filled {
			out.Columns = append(out.Columns, &batch.Column{})
		}
		return out.Columns[filled-1]
	}
	out.Len = len(w.firsts)
	for _, column := range w.rows.Columns[:len(w.Keys)] {
		next().Take(column, w.firsts)
	}
	for _, column := range w.rows.Columns[len(w.Keys):len(w.sorted)] {
		for _, rows := range w.places {
			next().Take(column, rows)
		}
	}
	if w.Index {
		index := next()
		index.Reset(schema.KindInt32, out.Len)
		copy(batch.Values[int32](index), w.indexes)
	}
	w.firsts, w.indexes = w.firsts[:0], w.indexes[:0]
	for slot := range w.places {
		w.places[slot] = w.places[slot][:0]
	}
	return w.Out.Add(out)
}
