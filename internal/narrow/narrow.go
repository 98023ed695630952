// Package narrow stores the values of a column in as few bytes as the widest needs.
//
// Every value of fixed width is taken as a signed integer, and a text or bytes
// column stands for the sizes of its values. Values move as little-endian words,
// so each buffer needs eight bytes to spare, and a write spoils the bytes after its value.
package narrow

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
)

// Integer is the type that a value of up to a word is taken as.
type Integer interface{ int8 | int16 | int32 | int64 }

// Word is the greatest narrow width. A decimal that needs more keeps that of its kind.
const Word = 8

// Width returns the bytes that a column's values need.
func Width(c *batch.Column) int {
	switch c.Kind.Width() {
	case 0:
		return WidthFor(Longest(c))
	case 2:
		return widthOf(batch.Values[int16](c))
	case 4:
		return widthOf(batch.Values[int32](c))
	case 8:
		return widthOf(batch.Values[int64](c))
	case 16:
		return decimalWidth(batch.Values[batch.Int128](c))
	}
	return c.Kind.Width()
}

// WidthFor returns the bytes that sizes up to one need.
func WidthFor(size int) int { return 1 + bits.Len(uint(size))/8 }

// Longest returns the length of the longest value of a text or bytes column.
func Longest(c *batch.Column) int {
	var longest, start int32
	for _, end := range c.Offsets {
		longest, start = max(longest, end-start), end
	}
	return int(longest)
}

// changes has a bit set wherever a value's differs from the one below, so its highest is where the sign starts.
func changes(value int64) uint64 { return uint64(value ^ value<<1) }

func widthOf[T Integer](values []T) int {
	var all uint64
	for ; len(values) >= 4; values = values[4:] {
		all |= changes(int64(values[0])) | changes(int64(values[1])) | changes(int64(values[2])) | changes(int64(values[3]))
	}
	for _, value := range values {
		all |= changes(int64(value))
	}
	return 1 + bits.Len64(all>>1)/8
}

func decimalWidth(values []batch.Int128) int {
	var all, beyond uint64
	for _, value := range values {
		all, beyond = all|changes(int64(value.Lo)), beyond|uint64(value.Hi^int64(value.Lo)>>63)
	}
	if beyond != 0 {
		return 2 * Word
	}
	return 1 + bits.Len64(all>>1)/8
}

// Load reads a word.
func Load(at unsafe.Pointer) uint64 { return binary.LittleEndian.Uint64((*[Word]byte)(at)[:]) }

// Store writes a word.
func Store(at unsafe.Pointer, word uint64) { binary.LittleEndian.PutUint64((*[Word]byte)(at)[:], word) }

// Signed returns the value of some width at the start of a word.
func Signed(word uint64, width int) int64 {
	unused := uint(-8*width) & 63
	return int64(word<<unused) >> unused
}

// Decimal widens a value.
func Decimal(value int64) batch.Int128 { return batch.Int128{Lo: uint64(value), Hi: value >> 63} }

// Put writes a column's values, which fit a width, one every stride bytes.
func Put(to unsafe.Pointer, stride int, c *batch.Column, width int) {
	switch size := c.Kind.Width(); {
	case size == 0:
		at, start := 0, c.Offsets[0]
		for _, end := range c.Offsets[1 : c.Len+1] {
			Store(unsafe.Add(to, at), uint64(end-start))
			at, start = at+stride, end
		}
	case size == 1:
		put(to, stride, batch.Values[int8](c))
	case size == 2:
		put(to, stride, batch.Values[int16](c))
	case size == 4:
		put(to, stride, batch.Values[int32](c))
	case size == 8:
		put(to, stride, batch.Values[int64](c))
	case width <= Word:
		for row, value := range batch.Values[batch.Int128](c) {
			Store(unsafe.Add(to, row*stride), value.Lo)
		}
	default:
		for row := range c.Len {
			copy(unsafe.Slice((*byte)(unsafe.Add(to, row*stride)), size), c.Data[row*size:])
		}
	}
}

func put[T Integer](to unsafe.Pointer, stride int, values []T) {
	at := 0
	for ; len(values) >= 4; values, at = values[4:], at+4*stride {
		Store(unsafe.Add(to, at), uint64(values[0]))
		Store(unsafe.Add(to, at+stride), uint64(values[1]))
		Store(unsafe.Add(to, at+2*stride), uint64(values[2]))
		Store(unsafe.Add(to, at+3*stride), uint64(values[3]))
	}
	for _, value := range values {
		Store(unsafe.Add(to, at), uint64(value))
		at += stride
	}
}

// Get fills the values, or the offsets, of a column from those that [Put] wrote
// end to end, in less than their kind's width. It also reads the word before them.
func Get(c *batch.Column, from unsafe.Pointer, width int) {
	// A value is the high end of a word, so that one shift gives it its sign.
	from, unused := unsafe.Add(from, width-Word), uint(-8*width)&63
	switch c.Kind.Width() {
	case 0:
		getOffsets(c.Offsets[1:], from, width, unused)
	case 2:
		get(batch.Values[int16](c), from, width, unused)
	case 4:
		get(batch.Values[int32](c), from, width, unused)
	case 8:
		get(batch.Values[int64](c), from, width, unused)
	default:
		values := batch.Values[batch.Int128](c)
		for row := range values {
			values[row], from = Decimal(int64(Load(from))>>unused), unsafe.Add(from, width)
		}
	}
}

func getOffsets(ends []int32, from unsafe.Pointer, width int, unused uint) {
	end := int32(0)
	for ; width == 1 && len(ends) >= 4; ends, from = ends[4:], unsafe.Add(from, 4) {
		sizes := (*[4]byte)(unsafe.Add(from, Word-1))
		ends[0] = end + int32(sizes[0])
		ends[1] = ends[0] + int32(sizes[1])
		ends[2] = ends[1] + int32(sizes[2])
		end = ends[2] + int32(sizes[3])
		ends[3] = end
	}
	for row := range ends {
		end += int32(int64(Load(from)) >> (unused & 63))
		ends[row], from = end, unsafe.Add(from, width)
	}
}

func get[T Integer](values []T, from unsafe.Pointer, width int, unused uint) {
	unused &= 63
	for ; len(values) >= 4; values, from = values[4:], unsafe.Add(from, 4*width) {
		values[0], values[1] = T(int64(Load(from))>>unused), T(int64(Load(unsafe.Add(from, width)))>>unused)
		values[2], values[3] = T(int64(Load(unsafe.Add(from, 2*width)))>>unused), T(int64(Load(unsafe.Add(from, 3*width)))>>unused)
	}
	for row := range values {
		values[row], from = T(int64(Load(from))>>unused), unsafe.Add(from, width)
	}
}
