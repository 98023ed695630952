package text

import (
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
)

// wideBlock holds most texts, so that copying one takes no branch on its size.
const wideBlock = 64

// gather copies the cells end to end. It returns whether any is empty, and the greatest size.
func gather(dst *batch.Column, cells *Cells) (anyEmpty bool, longest int) {
	from, ends := cells.cursor(), dst.Offsets[1:]
	size, kernel := 0, gatherWhileRoom
	if useVectors && cap(cells.Data)-len(cells.Data) >= wideBlock {
		kernel = gatherWide
	}
	for row := 0; row < len(ends); {
		_, n := from.cell(row)
		dst.Data = GrowForRows(dst.Data[:size], n+wideBlock+1, row, len(ends))
		var least, most int
		row, size, least, most = kernel(unsafe.Pointer(unsafe.SliceData(dst.Data)), size, cap(dst.Data)-wideBlock, from, ends, row)
		anyEmpty, longest = anyEmpty || least < 0, max(longest, most)
	}
	dst.Data = dst.Data[:size]
	return anyEmpty, longest
}

// GrowForRows makes room for n more values in a buffer that some of all its rows have filled. If it
// must grow, it guesses what the rest will take, since each step on the way would touch fresh memory.
func GrowForRows[T any](buffer []T, n, done, all int) []T {
	if n <= cap(buffer)-len(buffer) {
		return buffer
	}
	size := cap(buffer) * 5 / 4
	if done > 0 {
		const mostGuessed = 1 << 20 // a few long rows may come first
		size = max(size, min(len(buffer)*all/done*9/8, mostGuessed))
	}
	return append(make([]T, 0, size+n), buffer...)
}

// gatherWhileRoom is apart, and makes no calls, so that its variables stay in
// registers. It returns signs, which is negative if a cell was empty.
//
//go:noinline
func gatherWhileRoom(to unsafe.Pointer, size, room int, from cursor, ends []int32, row int) (_, _, signs, longest int) {
	data := from.data
	for bounds := unsafe.Add(from.bounds, row*from.step); ; bounds = unsafe.Add(bounds, from.step) {
		start := int((*[2]int32)(bounds)[0]) + from.gap
		n := int((*[2]int32)(bounds)[1]) - start
		if size+n > room {
			break
		}
		CopyLoosely(unsafe.Add(to, size), unsafe.Add(data, start), n)
		size, signs, longest = size+n, signs|(n-1), max(longest, n)
		ends[row] = int32(size)
		if row++; row >= len(ends) {
			break
		}
	}
	return row, size, signs, longest
}

// WithSlack returns data, or a copy in spare, that has [Slack] past its end.
func WithSlack(data []byte, spare *[]byte) []byte {
	if cap(data)-len(data) >= Slack {
		return data
	}
	*spare = append(slices.Grow((*spare)[:0], len(data)+Slack), data...)
	return *spare
}

// AppendLoosely is append for a buffer that has the room. Both need [Slack].
func AppendLoosely(data, value []byte) []byte {
	CopyLoosely(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), len(data)), unsafe.Pointer(unsafe.SliceData(value)), len(value))
	return data[:len(data)+len(value)]
}

// CopyLoosely copies n bytes in whole blocks, so both sides need [Slack] after them.
func CopyLoosely(to, from unsafe.Pointer, n int) {
	for i := 0; ; {
		target, source := (*[2][16]byte)(unsafe.Add(to, i)), (*[2][16]byte)(unsafe.Add(from, i))
		target[0] = source[0]
		target[1] = source[1]
		if i += Slack; i >= n {
			return
		}
	}
}
