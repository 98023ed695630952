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
		c.gatherNulls(src, rows, start)
	}
}

func (c *Column) gatherNulls(src *Column, rows []int32, start int) {
	hadNulls, found := c.MayHaveNulls(), false
	if !hadNulls {
		c.coverRows(0)
	}
	in, out := src.Valid, c.Valid
	for i, row := range rows {
		if row < 0 || len(in) > 0 && in[row>>3]>>(row&7)&1 == 0 {
			out[(start+i)>>3] &^= 1 << ((start + i) & 7)
			found = true
		}
	}
	if !hadNulls && !found {
		c.Valid = c.Valid[:0]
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
	for ends := c.Offsets[first:]; ; {
		done, some := gatherShort(c, src, rows, ends)
		if signs |= some; done == len(rows) {
			checkOffset(len(c.Data))
			return signs
		}
		// This value is long, or near the end of a buffer; so may the next be.
		for long := true; long && done < len(rows) && rows[done] >= 0; done++ {
			value := src.Bytes(int(rows[done]))
			checkOffset(len(c.Data) + len(value))
			c.Data = append(slices.Grow(c.Data, len(value)+blockBytes), value...)
			ends[done], long = int32(len(c.Data)), len(value) > blockBytes
		}
		rows, ends = rows[done:], ends[done:]
	}
}

// A short value is moved as one block, whose surplus the next value overwrites.
const blockBytes = 48

// gatherShort appends values for as long as each fits a block. Its loop makes no
// call, so that it runs in registers.
func gatherShort(c, src *Column, rows, ends []int32) (done int, signs int32) {
	in, out := unsafe.Pointer(unsafe.SliceData(src.Data)), unsafe.Pointer(unsafe.SliceData(c.Data))
	lastIn, lastOut, at := cap(src.Data)-blockBytes, cap(c.Data)-blockBytes, len(c.Data)
	offsets, tiny := src.Offsets, len(src.Data) <= 12*src.Len
	for ends = ends[:len(rows)]; done < len(rows); done++ {
		if row := int(rows[done]); row < 0 {
			signs = -1
		} else {
			size, from := int(offsets[row+1]), int(offsets[row])
			if size -= from; uint(size) > blockBytes || from < 0 || from > lastIn || at > lastOut {
				break
			}
			// Steps of 16 bytes, since a larger assignment compiles to a call.
			to, value := (*[3][16]byte)(unsafe.Add(out, at)), (*[3][16]byte)(unsafe.Add(in, from))
			if to[0] = value[0]; !tiny || size > 16 {
				to[1] = value[1]
				to[2] = value[2]
			}
			at += size
		}
		ends[done] = int32(at)
	}
	c.Data = c.Data[:at]
	return done, signs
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
