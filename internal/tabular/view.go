package tabular

import (
	"bytes"
	"unsafe"

	"github.com/penstock-etl/penstock/internal/text"
)

// view shows a table's columns to package text, one at a time.
type view struct{ valid []byte }

// cells returns a column in which all but the wanted kinds are NULL, and the union of its kinds.
func (v *view) cells(t *Table, c *Column, wanted Kind) (cells text.Cells, found Kind) {
	rows := t.Rows()
	v.valid, found = c.mark(v.valid[:0], rows, wanted)
	cells = text.Cells{Data: t.Data, Bounds: unsafe.Slice(&c.Spans[0][0], 2*rows), Len: rows, Stride: 2}
	if rows%8 != 0 {
		v.valid[rows/8] |= 0xff << (rows % 8)
	}
	if bytes.Count(v.valid, []byte{0xff}) < len(v.valid) {
		cells.Valid = v.valid
	}
	return cells, found
}
