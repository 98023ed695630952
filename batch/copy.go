package batch

import (
	"slices"
	"unsafe"
)

// Take replaces the column with copies of the listed rows of src. A row may be
// listed twice, and -1 gives NULL. A zero Column is ready for it.
func (c *Column) Take(src *Column, rows []int32) {
	c.Reset(src.Kind, 0)
	c.AppendRows(src, rows)
}

// AppendRows adds copies of the listed rows of src, which has the same kind.
// The row -1 gives NULL.
func (c *Column) AppendRows(src *Column, rows []int32) {
	if len(rows) == 0 {
		return
	}
	start := c.Len
	c.addRows(len(rows))
	var signs int32
	switch c.Kind.Width() {
	case 0:
		signs = gatherVariable(c, src, rows)
	case 1:
		signs = gather[uint8](c, src, rows)
	case 2:
		signs = gather[uint16](c, src, rows)
	case 4:
		signs = gather[uint32](c, src, rows)
	case 8:
		signs = gather[uint64](c, src, rows)
	case 16:
		signs = gather[Int128](c, src, rows)
	default:
		signs = gather[Int256](c, src, rows)
	}
	if signs < 0 || src.MayHaveNulls() {
		c.gatherNulls(src, rows, signs, start)
	}
}

func (c *Column) gatherNulls(src *Column, rows []int32, signs int32, start int) {
	hadNulls, all := c.MayHaveNulls(), byte(0xff)
	if !hadNulls {
		c.coverRows(0)
	}
	in, out := src.Valid, c.Valid
	if signs >= 0 && start&7 == 0 {
		whole := len(rows) &^ 7
		all = gatherBits(out[start>>3:][:whole>>3], in, rows)
		rows, start = rows[whole:], start+whole
	}
	for i, row := range rows {
		if row < 0 || len(in) > 0 && in[row>>3]>>(row&7)&1 == 0 {
			out[(start+i)>>3] &^= 1 << ((start + i) & 7)
			all = 0
		}
	}
	if !hadNulls && all == 0xff {
		c.Valid = c.Valid[:0]
	}
}

// gatherBits fills out with the listed bits, and returns the AND of its bytes.
// It does not branch on them, since NULLs come in no order.
func gatherBits(out, in []byte, rows []int32) byte {
	all := byte(0xff)
	bit := func(row int32) uint32 { return uint32(in[uint32(row)>>3]) >> (row & 7) & 1 }
	for i := range out {
		r := (*[8]int32)(rows[8*i:])
		word := byte(bit(r[0]) + 2*bit(r[1]) + 4*(bit(r[2])+2*bit(r[3])) + 16*(bit(r[4])+2*bit(r[5])+4*(bit(r[6])+2*bit(r[7]))))
		out[i], all = word, all&word
	}
	return all
}

// gather copies values to the last rows of c. It returns a negative number if
// any row number is one.
func gather[T Fixed](c, src *Column, rows []int32) (signs int32) {
	c.growFixed(len(rows) * c.Kind.Width())
	in, out := Values[T](src), Values[T](c)[c.Len-len(rows):]
	out = out[:len(rows)]
	for i, row := range rows {
		if uint(row) < uint(len(in)) {
			out[i] = in[row]
		} else if signs = row; row < 0 {
			out[i] = *new(T)
		} else {
			panic("batch: a row is past the end of its column")
		}
	}
	return signs
}

// Short values are moved as blocks, whose surplus the next value overwrites.
const (
	tinyBytes, blockBytes = 16, 48
	gatherRows            = 64
)

// gatherVariable places some values first and then moves them, so that no move
// waits for the size of the one before.
func gatherVariable(c, src *Column, rows []int32) (signs int32) {
	first := len(c.Offsets) - 1
	c.Offsets = extend(c.Offsets, len(rows))
	var sources [gatherRows]int32
	for starts := c.Offsets[first:]; len(rows) > 0; {
		n := min(len(rows), gatherRows)
		size, longest, furthest, some := place(sources[:n], starts[1:], src.Offsets, rows, len(c.Data))
		checkOffset(size)
		c.Data = slices.Grow(c.Data, size-len(c.Data)+blockBytes)[:size]
		done := 0
		if furthest+blockBytes <= cap(src.Data) && longest <= blockBytes {
			done = moveBlocks(c.Data, src.Data, sources[:n], starts, longest <= tinyBytes)
		}
		for i := done; i < n; i++ {
			copy(c.Data[starts[i]:starts[i+1]], src.Data[sources[i]:])
		}
		rows, starts, signs = rows[n:], starts[n:], signs|some
	}
	return signs
}

// place notes where each value comes from, and where it will end.
func place(sources, ends, offsets, rows []int32, at int) (size int, longest uint32, furthest int, signs int32) {
	ends, rows = ends[:len(sources)], rows[:len(sources)]
	var last uint32
	for i, row := range rows {
		var from, to int32
		if row >= 0 {
			to, from = offsets[int(row)+1], offsets[row]
		} else {
			signs = -1
		}
		at += int(to - from)
		sources[i], ends[i], longest, last = from, int32(at), max(longest, uint32(to-from)), max(last, uint32(from))
	}
	return at, longest, int(last), signs
}

// moveBlocks moves values four at a time, and returns how many.
func moveBlocks(to, from []byte, sources, starts []int32, tiny bool) (done int) {
	in, out := unsafe.Pointer(unsafe.SliceData(from)), unsafe.Pointer(unsafe.SliceData(to))
	// Steps of 16 bytes, since a larger assignment compiles to a call.
	move := func(start, source int32) {
		*(*[16]byte)(unsafe.Add(out, start)) = *(*[16]byte)(unsafe.Add(in, source))
	}
	moveBlock := func(start, source int32) {
		block, value := (*[3][16]byte)(unsafe.Add(out, start)), (*[3][16]byte)(unsafe.Add(in, source))
		block[0] = value[0]
		block[1] = value[1]
		block[2] = value[2]
	}
	for ; done+4 <= len(sources); done += 4 {
		source, start := (*[4]int32)(sources[done:]), (*[4]int32)(starts[done:])
		if a, b, c, d := start[0], start[1], start[2], start[3]; tiny {
			move(a, source[0])
			move(b, source[1])
			move(c, source[2])
			move(d, source[3])
		} else {
			moveBlock(a, source[0])
			moveBlock(b, source[1])
			moveBlock(c, source[2])
			moveBlock(d, source[3])
		}
	}
	return done
}

// AppendRange adds copies of rows from to to-1 of src, which has the same kind.
func (c *Column) AppendRange(src *Column, from, to int) {
	if from == to {
		return
	}
	start := c.Len
	c.addRows(to - from)
	if width := c.Kind.Width(); width > 0 {
		c.growFixed((to - from) * width)
		copy(c.Data[start*width:], src.Data[from*width:to*width])
	} else {
		shift := int32(len(c.Data)) - src.Offsets[from]
		c.Data = append(c.Data, src.Data[src.Offsets[from]:src.Offsets[to]]...)
		checkOffset(len(c.Data))
		c.Offsets = append(c.Offsets, src.Offsets[from+1:to+1]...)
		if shift != 0 {
			for i := start + 1; i < len(c.Offsets); i++ {
				c.Offsets[i] += shift
			}
		}
	}
	c.copyNullRange(src, from, to, start)
}

func (c *Column) copyNullRange(src *Column, from, to, start int) {
	if !src.MayHaveNulls() {
		return
	}
	if start == 0 && from == 0 {
		c.Valid = append(c.Valid[:0], src.Valid[:(to+7)>>3]...)
		return
	}
	for row := from; row < to; row++ {
		if row&7 == 0 && src.Valid[row>>3] == 0xff {
			row += 7
		} else if src.IsNull(row) {
			c.SetNull(start + row - from)
		}
	}
}

// Repeat replaces the column with n copies of one row of src.
func (c *Column) Repeat(src *Column, row, n int) {
	c.Reset(src.Kind, 0)
	c.AppendRange(src, row, row+min(n, 1))
	for c.Len < n {
		filled := *c
		filled.Valid = slices.Clone(c.Valid)
		c.AppendRange(&filled, 0, min(c.Len, n-c.Len))
	}
}
