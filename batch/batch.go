// Package batch holds the rows that move between stages, a column at a time.
//
// A [Column] is Arrow's memory layout with its buffers in the open: a validity
// bitmap, the values, and offsets for text and bytes. Kernels loop over plain
// slices, and [Batch.Record] wraps the same buffers as an Arrow record. Only
// BIT differs, by taking a byte for each value.
//
// There is no reference counting. Whoever fills a column owns it and reuses its
// buffers for the next rows, so a batch that is passed to you is borrowed: do
// not change it, and copy whatever must outlive the call.
package batch

import (
	"slices"

	"github.com/penstock-etl/penstock/schema"
)

// Batch is some rows, as columns of equal length. It does not know its schema;
// the link that carries it does.
type Batch struct {
	Len     int
	Columns []*Column
}

// New returns an empty batch with a column for each field.
func New(s *schema.Schema) *Batch {
	b := &Batch{Columns: make([]*Column, len(s.Fields))}
	for i, f := range s.Fields {
		b.Columns[i] = NewColumn(f.Kind())
	}
	return b
}

// Clear removes the rows and keeps the buffers.
func (b *Batch) Clear() {
	b.Len = 0
	for _, c := range b.Columns {
		c.Reset(c.Kind, 0)
	}
}

// shapeLike gives a batch that has no rows the kinds of src.
func (b *Batch) shapeLike(src *Batch) {
	if b.Len > 0 {
		return
	}
	for len(b.Columns) < len(src.Columns) {
		b.Columns = append(b.Columns, &Column{})
	}
	b.Columns = b.Columns[:len(src.Columns)]
	for i, c := range b.Columns {
		c.Reset(src.Columns[i].Kind, 0)
	}
}

// Take replaces the rows with copies of the listed rows of src; see [Column.Take].
// A zero Batch is ready for it.
func (b *Batch) Take(src *Batch, rows []int32) {
	b.Len = 0
	b.AppendRows(src, rows)
}

// AppendRows adds copies of the listed rows of src. A zero Batch is ready for it.
func (b *Batch) AppendRows(src *Batch, rows []int32) {
	b.shapeLike(src)
	for i, c := range b.Columns {
		c.AppendRows(src.Columns[i], rows)
	}
	b.Len += len(rows)
}

// AppendRange adds copies of rows from to to-1 of src. A zero Batch is ready for it.
func (b *Batch) AppendRange(src *Batch, from, to int) {
	b.shapeLike(src)
	for i, c := range b.Columns {
		c.AppendRange(src.Columns[i], from, to)
	}
	b.Len += to - from
}

// Clone returns a copy that the caller owns.
func (b *Batch) Clone() *Batch {
	clone := &Batch{}
	clone.AppendRange(b, 0, b.Len)
	return clone
}

// Size returns the bytes that the rows take.
func (b *Batch) Size() int {
	size := 0
	for _, c := range b.Columns {
		size += c.Size()
	}
	return size
}

// Fault says why one row of a batch cannot go on.
type Fault struct {
	Row int
	// Column names the column at fault. It may be empty.
	Column string
	// Reason gives the value and the cause, such as `got "12x", want INTEGER`.
	Reason string
	// Cause, if set, is the error behind the reason. A run that the fault fails wraps it.
	Cause error
}

// String returns the column and the reason.
func (f Fault) String() string {
	if f.Column == "" {
		return f.Reason
	}
	return "column " + f.Column + ": " + f.Reason
}

// Sequence appends the row numbers from to to-1 to rows.
func Sequence(rows []int32, from, to int) []int32 {
	for row := from; row < to; row++ {
		rows = append(rows, int32(row))
	}
	return rows
}

// Without appends to rows the numbers from 0 to n-1 that no fault names.
func Without(rows []int32, n int, faults []Fault) []int32 {
	had := len(rows)
	rows = Sequence(rows, 0, n)
	for _, fault := range faults {
		rows[had+fault.Row] = -1
	}
	return rows[:had+len(slices.DeleteFunc(rows[had:], func(row int32) bool { return row < 0 }))]
}
