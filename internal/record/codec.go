package record

import (
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// A column's form is four bits: an index into widths, and whether it is NULL.
const (
	formBits    = 4
	formsInWord = 64 / formBits
	widthBits   = 0b0111
	nullBit     = 3
	// wide is the form of a decimal that needs all the bytes of its kind.
	wide = 7
)

var widths = [widthBits + 1]int{1, 2, 3, 4, 6, 7, 8}

// formFor returns the narrowest form for values of a width.
func formFor(width int) uint64 {
	form := uint64(0)
	for form < wide && widths[form] < width {
		form++
	}
	return form
}

func widthOf(form uint64, kind schema.Kind) int {
	if form&widthBits == wide {
		return kind.Width()
	}
	return widths[form&widthBits]
}

// Codec turns batches of some kinds into records and back, for one goroutine.
// It works a column at a time, so its loops know their types.
type Codec struct {
	kinds     []schema.Kind
	formsSize int
	packer
	unpacker
}

// NewCodec returns a codec for batches of these kinds.
func NewCodec(kinds []schema.Kind) *Codec {
	c := &Codec{kinds: kinds, formsSize: (formBits*len(kinds) + 7) / 8}
	c.batchForms = make([]uint64, (len(kinds)+formsInWord-1)/formsInWord)
	for _, kind := range kinds {
		c.rows.Columns = append(c.rows.Columns, batch.NewColumn(kind))
		if kind.IsVariable() {
			c.variables = append(c.variables, variable{})
		}
	}
	return c
}

// Nulls returns a record whose every column is NULL.
func Nulls(kinds []schema.Kind) []byte {
	row := &batch.Batch{Len: 1}
	for _, kind := range kinds {
		row.Columns = append(row.Columns, batch.Nulls(kind, 1))
	}
	var records batch.Column
	NewCodec(kinds).Pack(batch.Nulls(schema.KindBytes, 1), row, &records)
	return records.Data
}

// withSlack returns where some bytes start, or a copy of them in spare, that may be read in whole blocks.
func withSlack(data []byte, spare *[]byte) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(text.WithSlack(data, spare)))
}
