package text

import (
	"iter"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
)

// Slots is some lines of text that grow side by side in one buffer, so that
// they can be written a column at a time.
type Slots struct {
	Buffer []byte
	// Starts and Ends say where in Buffer each line begins, and where it goes on.
	Starts, Ends []int32
	// Separator follows every value.
	Separator byte
}

// LayOut makes n empty lines for the rows from one on. Each has room for some
// fixed bytes, and for its values in the text columns some times over.
func (s *Slots) LayOut(from, n, fixed int, texts []*batch.Column, times int32) {
	starts := slices.Grow(s.Starts[:0], n+1)[:n+1]
	for i := range starts {
		starts[i] = int32(i * fixed)
	}
	for _, c := range texts {
		offsets := c.Offsets[from:][:len(starts)]
		for line, offset := range offsets {
			starts[line] += times * (offset - offsets[0])
		}
	}
	s.Starts, s.Ends = starts[:n], append(s.Ends[:0], starts[:n]...)
	s.Buffer = slices.Grow(s.Buffer[:0], int(starts[n]))[:starts[n]]
}

// NullLines yields the lines whose row of a column is NULL, if the first has the row from.
func (s *Slots) NullLines(c *batch.Column, from int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := from >> 3; i < min(len(c.Valid), (from+len(s.Ends)+7)>>3); i++ {
			for nulls := ^c.Valid[i]; nulls != 0; nulls &= nulls - 1 {
				if line := 8*i + bits.TrailingZeros8(nulls) - from; uint(line) < uint(len(s.Ends)) && !yield(line) {
					return
				}
			}
		}
	}
}

func (s *Slots) parts() (buffer unsafe.Pointer, ends []int32, separator byte) {
	return unsafe.Pointer(unsafe.SliceData(s.Buffer)), s.Ends, s.Separator
}
