// Package text turns text into typed values and back. It is the one parser and
// the one formatter of each type, for files, casts, options and messages alike.
//
// A [Parser] and a [Formatter] each have a general form, which knows every
// spelling and every limit of a field and handles one value, and kernels, which
// handle a column at a time. A kernel takes only the commonest spellings and
// leaves every other value to the general form, so it can be fast without ever
// deciding that a value is bad.
package text

import (
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
)

// Slack is how far past a value a kernel may read or write. A buffer of cells
// with that much spare capacity is parsed in place; any other is copied first.
const Slack = 32

// Cells is a column of texts that lie in one buffer, such as every ninth cell
// of a file's chunk. Cell i is Data[Bounds[i*Stride]+Gap : Bounds[i*Stride+1]].
// The texts must be valid UTF-8.
type Cells struct {
	Data             []byte
	Bounds           []int32
	Len, Stride, Gap int
	// Valid, if not empty, has a clear bit for each NULL, as in [batch.Column].
	Valid []byte
	// EmptyIsNull makes every empty cell NULL.
	EmptyIsNull bool
}

// CellsOf returns the values of a text column as cells.
func CellsOf(c *batch.Column) Cells {
	return Cells{Data: c.Data, Bounds: c.Offsets, Len: c.Len, Stride: 1, Valid: c.Valid}
}

// At returns the text of a row, without copying it.
func (c *Cells) At(row int) []byte {
	bounds := c.Bounds[row*c.Stride:]
	return c.Data[int(bounds[0])+c.Gap : bounds[1]]
}

// IsNull reports whether a row is NULL.
func (c *Cells) IsNull(row int) bool {
	return c.marked(row) || c.EmptyIsNull && len(c.At(row)) == 0
}

func (c *Cells) marked(row int) bool { return len(c.Valid) > 0 && c.Valid[row>>3]&(1<<(row&7)) == 0 }

// SkipPlain passes over cells from a row on that have only a minus and digits, and if marked, one
// point or comma between the digits. It returns the next row, or Len. It skips none if the cells lack [Slack].
func (c *Cells) SkipPlain(row int, marked bool) int {
	if row >= c.Len || cap(c.Data)-len(c.Data) < Slack {
		return row
	}
	for from := c.cursor(); row < c.Len; row++ {
		at, n, _ := skipMinus(from.cell(row))
		whole := countDigits(at, n)
		if whole == n {
			continue
		}
		mark, decimals := *(*byte)(unsafe.Add(at, whole)), n-whole-1
		if !marked || mark != '.' && mark != ',' || whole == 0 || decimals == 0 || countDigits(unsafe.Add(at, whole+1), decimals) < decimals {
			break
		}
	}
	return row
}

// cursor walks cells without bounds checks.
type cursor struct {
	data, bounds unsafe.Pointer
	step, gap    int
}

func (c *Cells) cursor() cursor {
	_ = c.Bounds[(c.Len-1)*c.Stride+1]
	return cursor{unsafe.Pointer(unsafe.SliceData(c.Data)), unsafe.Pointer(&c.Bounds[0]), 4 * c.Stride, c.Gap}
}

func (c cursor) cell(row int) (at unsafe.Pointer, n int) {
	bounds := (*[2]int32)(unsafe.Add(c.bounds, row*c.step))
	start := int(bounds[0]) + c.gap
	return unsafe.Add(c.data, start), int(bounds[1]) - start
}
