package text

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/schema"
)

// vector is what the assembly kernels need to know to read four cells at once:
// numbers of up to eight characters, and dates and timestamps of fixed layout.
// The Go kernels read all that these do, and take what these leave.
type vector struct {
	// order moves a cell's digits into the low word, and for dates its
	// separators into the high one. An entry of 0x80 gives zero.
	order [16]byte
	// marks is the separators of a date, or a number's decimal mark in its place, XOR '0'.
	marks uint64
	// clockMarks is the separators of a timestamp's time of day.
	clockMarks uint64
	// most has the greatest value of each of a number's characters.
	most uint64
	// minus is '-', or above 255 if there may be none.
	minus uint64
	// size is the characters of a date or timestamp, or one less than the fewest of a number.
	size uint64
	// above is one more than the greatest magnitude.
	above uint64
	// width is the bytes that a value is read into.
	width int
	dates bool
}

const noByte = 0x80

// newVector returns nil for a field that the assembly cannot read.
func (p *Parser) newVector() *vector {
	v := &vector{width: max(p.kind.Width(), 4), minus: '-', most: 9 * eachByte}
	switch scale := p.field.Scale; {
	case !useVectors:
		return nil
	case p.kind.IsInteger():
		v.above, v.minus = min(largestMagnitude(p.kind, false), 1e8-1)+1, v.minus<<(8*bit.Of(p.kind.IsUnsigned()))
		v.orderNumber(-1)
	case p.kind == schema.KindDecimal128 && scale == 0:
		v.above = powersOfTen[min(p.size, 8)]
		v.orderNumber(-1)
	case p.kind == schema.KindDecimal128 && scale < 7:
		point := 7 - scale
		v.above, v.size = powersOfTen[min(p.size, 8)], uint64(scale+1)
		v.marks, v.most = uint64(p.spelling.Decimal^'0')<<(8*point), v.most&^(0xff<<(8*point))
		v.orderNumber(point)
	case (p.kind == schema.KindDate || p.kind == schema.KindTimestamp) && p.fixedLayout() != nil:
		v.orderDate(p.fixedLayout())
	default:
		return nil
	}
	return v
}

// orderNumber closes the gap that the decimal mark leaves, in both words.
func (v *vector) orderNumber(point int) {
	for i := range v.order {
		if v.order[i] = byte(i - bit.Of(i&7 <= point)); i&7 == 0 && point >= 0 {
			v.order[i] = noByte
		}
	}
}

func (v *vector) orderDate(layout *fixedLayout) {
	places := []byte{6, 7, 8, 9, 0, 1, 3, 4, 2, 5}
	if layout.yearFirst {
		places = []byte{0, 1, 2, 3, 5, 6, 8, 9, 4, 7}
	} else if layout.dayFirst {
		places = []byte{6, 7, 8, 9, 3, 4, 0, 1, 2, 5}
	}
	v.order = [16]byte(append(places, noByte, noByte, noByte, noByte, noByte, noByte))
	v.dates, v.marks, v.clockMarks = true, uint64(layout.separator)*0x0101, ' '|':'<<8|':'<<16
	if v.size = 10; v.width == 8 {
		v.size = 19
	}
}

func (v *vector) readInto(dst *batch.Column, from cursor, start, n int) (read, empty uint64) {
	if dst.Kind.Width() == v.width {
		return v.read(from, start, n, unsafe.Pointer(&dst.Data[start*v.width]))
	}
	var wide [64]int32
	if read, empty = v.read(from, start, n, unsafe.Pointer(&wide)); dst.Kind.Width() == 1 {
		narrow(batch.Values[int8](dst)[start:], wide[:n])
	} else {
		narrow(batch.Values[int16](dst)[start:], wide[:n])
	}
	return read, empty
}

func narrow[T int8 | int16](out []T, values []int32) {
	for i := range out[:len(values)] {
		out[i] = T(values[i])
	}
}

// sift marks the NULLs, reads what the assembly can, and lists the rows that are left.
func (p *Parser) sift(dst *batch.Column, cells *Cells) []int32 {
	if !p.prepared {
		p.vector, p.prepared = p.newVector(), true
	}
	from, v := cells.cursor(), p.vector
	if first := cells.At(0); p.kind == schema.KindTimestamp && v != nil && len(first) > 10 && !p.fixedLayout().clock {
		v.clockMarks = v.clockMarks&^0xff | uint64(" T"[bit.Of(first[10] == 'T')])
	}
	p.rows = slices.Grow(p.rows[:0], cells.Len)
	valid := append(slices.Grow(dst.Valid[:0], cells.Len/8+8), cells.Valid...)[:cells.Len/8+8]
	rows, left, anyNull := p.rows[:cells.Len], 0, uint64(0)
	for start := 0; start < cells.Len; start += 64 {
		n := min(cells.Len-start, 64)
		var read, nulls uint64
		looked := 0
		if v != nil && n >= 4 {
			looked = n &^ 3
			read, nulls = v.readInto(dst, from, start, looked)
		}
		if !cells.EmptyIsNull {
			nulls = 0
		} else if looked < n {
			nulls |= from.empties(start+looked, start+n) << looked
		}
		word, all := unsafe.Pointer(&valid[start/8]), ^uint64(0)>>(64-n)
		if len(cells.Valid) > 0 {
			nulls |= ^load(word) & all
		}
		store(word, ^nulls)
		anyNull |= nulls
		unread := all &^ (read | nulls)
		if unread == all {
			unread, left = 0, len(batch.Sequence(rows[:left], start, start+n))
		}
		for ; unread != 0; unread &= unread - 1 {
			rows[left] = int32(start + bits.TrailingZeros64(unread))
			left++
		}
	}
	dst.Valid = valid[:(cells.Len+7)/8*bit.Of(anyNull != 0)]
	return rows[:left]
}

// empties has a bit for each empty cell among at most 64. It is apart so that its variables stay in registers.
//
//go:noinline
func (c cursor) empties(from, to int) (mask uint64) {
	for row := to - 1; row >= from; row-- {
		_, n := c.cell(row)
		mask = 2*mask + uint64(n-1)>>63
	}
	return mask
}
