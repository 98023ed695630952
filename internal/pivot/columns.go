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

type widener struct {
	ToColumns
	*sorter.Fold
	slots map[string]int

	// rows has those of the open output row, and then the ones in hand.
	rows, carried batch.Batch
	open          []int32 // the row in each place of the open output row, or -1
	filled        int
	index         int32
	label         []byte

	// For each finished output row: its first row, the row in each place, and its index.
	firsts  []int32
	places  [][]int32
	indexes []int32
}

// Start returns the operator.
func (c ToColumns) Start(env stage.Env) stage.Operator {
	w := &widener{ToColumns: c, slots: map[string]int{}, places: make([][]int32, len(c.Labels))}
	w.open = slices.Repeat([]int32{-1}, len(c.Labels))
	for slot, label := range c.Labels {
		w.slots[strings.TrimRight(label, " ")] = slot
	}
	w.Fold = sorter.NewFold(env, c.Schema, c.Keys, 1, w.widen)
	return w
}

// slotOf returns the place that a row's label names, and the label as text.
func (w *widener) slotOf(rows *batch.Batch, row int, buffer []byte) (slot int, label []byte) {
	labels := rows.Columns[w.Label]
	if labels.IsNull(row) {
		return -1, append(buffer[:0], "NULL"...)
	}
	label = bytes.TrimRight(text.AppendValue(buffer[:0], w.Schema.Fields[w.Label], labels, row), " ")
	if slot, known := w.slots[string(label)]; known {
		return slot, label
	}
	return -1, label
}

// NewProcessor returns a processor that rejects the rows whose label names no column.
func (w *widener) NewProcessor(input int) (stage.Processor, error) {
	sort, err := w.Fold.NewProcessor(input)
	if w.Label < 0 {
		return sort, err
	}
	var label []byte
	var sound batch.Batch
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		var faults []batch.Fault
		for row := range in.Len {
			var slot int
			if slot, label = w.slotOf(in, row, label); slot < 0 {
				reason := "got " + text.Quote(label) + ", which names no column" + mistake.Hint(string(label), w.Labels)
				faults = append(faults, batch.Fault{Row: row, Column: w.Schema.Fields[w.Label].Name, Reason: reason})
			}
		}
		if len(faults) == 0 {
			return sort.Process(t, in)
		}
		t.Reject(faults...)
		if sound.Take(in, batch.Without(nil, in.Len, faults)); sound.Len == 0 {
			return nil
		}
		return sort.Process(t, &sound)
	}), err
}

func (w *widener) widen(next *batch.Batch, starts []int32) error {
	if next == nil {
		w.closeRow()
		return w.emit()
	}
	first := w.rows.Len
	w.rows.AppendRange(next, 0, next.Len)
	for row := range next.Len {
		if len(starts) > 0 && int(starts[0]) == row {
			w.closeRow()
			w.index, starts = 0, starts[1:]
		}
		slot := w.filled % len(w.open)
		if w.Label >= 0 {
			slot, w.label = w.slotOf(next, row, w.label)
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
	out := &batch.Batch{Len: len(w.firsts)}
	add := func(column int, rows []int32) {
		taken := &batch.Column{}
		taken.Take(w.rows.Columns[column], rows)
		out.Columns = append(out.Columns, taken)
	}
	for _, part := range w.Keys {
		add(part.Column, w.firsts)
	}
	for _, column := range w.Values {
		for _, rows := range w.places {
			add(column, rows)
		}
	}
	if w.Index {
		index := &batch.Column{}
		index.Reset(schema.KindInt32, out.Len)
		copy(batch.Values[int32](index), w.indexes)
		out.Columns = append(out.Columns, index)
	}
	w.firsts, w.indexes = w.firsts[:0], w.indexes[:0]
	for slot := range w.places {
		w.places[slot] = w.places[slot][:0]
	}
	return w.Out.Add(out)
}
