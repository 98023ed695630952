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
	if signs >= 0 && !src.MayHaveNulls() {
		return
	}
	for i, row := range rows {
		if row < 0 || src.IsNull(int(row)) {
			c.SetNull(start + i)
		}
	}
}

// gather copies values to the last rows of c. It returns the OR of the row
// numbers, which is negative if any is.
func gather[T Fixed](c, src *Column, rows []int32) (signs int32) {
	c.growFixed(len(rows) * c.Kind.Width())
	in, out := Values[T](src), Values[T](c)[c.Len-len(rows):]
	out = out[:len(rows)]
	for i, row := range rows {
		signs |= row
		if row >= 0 {
			out[i] = in[row]
		} else {
			out[i] = *new(T)
		}
	}
	return signs
}

func gatherVariable(c, src *Column, rows []int32) (signs int32) {
	first := len(c.Offsets)
	c.Offsets = extend(c.Offsets, len(rows))
	ends, offsets := c.Offsets[first:][:len(rows)], src.Offsets
	in, out, at := src.Data[:cap(src.Data)], c.Data[:cap(c.Data)], len(c.Data)
	for i, row := range rows {
		if signs |= row; row >= 0 {
			from := int(offsets[row])
			size := int(offsets[row+1]) - from
			if size <= blockBytes && from+blockBytes <= len(in) && at+blockBytes <= len(out) {
				moveBlock(unsafe.Pointer(&out[at]), unsafe.Pointer(&in[from]))
			} else {
				checkOffset(at + size)
				out = append(slices.Grow(out[:at], size+blockBytes), in[from:from+size]...)
				out = out[:cap(out)]
			}
			at += size
		}
		ends[i] = int32(at)
	}
	checkOffset(at)
	c.Data = out[:at]
	return signs
}

// A short value is moved as one block, whose surplus the next value overwrites.
const blockBytes = 48

// moveBlock goes in 16-byte steps, since a larger assignment compiles to a call.
func moveBlock(to, from unsafe.Pointer) {
	out, in := (*[3][16]byte)(to), (*[3][16]byte)(from)
	out[0] = in[0]
	out[1] = in[1]
	out[2] = in[2]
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
