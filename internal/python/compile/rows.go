package compile

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
	"unsafe"
)

// rowSet names a set of rows, which a machine holds as a bitmap.
type rowSet int

const (
	noRows rowSet = iota
	allRows
)

// bitmap has a bit for each row of a batch, and none set past the last.
type bitmap []uint64

func (b bitmap) has(row int) bool { return b[row>>6]>>(row&63)&1 != 0 }
func (b bitmap) add(row int)      { b[row>>6] |= 1 << (row & 63) }

func (b bitmap) empty() bool { return !slices.ContainsFunc(b, func(w uint64) bool { return w != 0 }) }

// bytes returns the same memory as a column's validity.
func (b bitmap) bytes(rows int) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(b))), (rows+7)/8)
}

func (b bitmap) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// pack returns the lowest bit of each of up to 64 bytes.
func pack(flags []byte) (word uint64) {
	const lowBits, gather = 0x0101010101010101, 0x0102040810204080
	i := 0
	for ; i+8 <= len(flags); i += 8 {
		word |= binary.LittleEndian.Uint64(flags[i:]) & lowBits * gather >> 56 << i
	}
	for ; i < len(flags); i++ {
		word |= uint64(flags[i]&1) << i
	}
	return word
}

// subset returns a new set, which fill makes from the rows of parent. It starts empty.
func (c *compiler) subset(parent rowSet, fill func(m *machine, rows, out bitmap)) rowSet {
	set := rowSet(len(c.parents))
	c.parents = append(c.parents, parent)
	c.emit(parent, func() func(*machine, bitmap) {
		return func(m *machine, rows bitmap) { fill(m, rows, m.set(set)) }
	})
	return set
}

// within reports whether a is known to be a subset of b.
func (c *compiler) within(a, b rowSet) bool {
	for a > allRows && a != b {
		a = c.parents[a]
	}
	return a == b || a == noRows || b == allRows
}

func (c *compiler) both(a, b rowSet) rowSet {
	switch {
	case c.within(a, b):
		return a
	case c.within(b, a):
		return b
	}
	return c.subset(a, func(m *machine, rows, out bitmap) {
		for i, word := range m.set(b) {
			out[i] = rows[i] & word
		}
	})
}

func (c *compiler) except(a, b rowSet) rowSet {
	switch {
	case c.within(a, b):
		return noRows
	case b == noRows:
		return a
	}
	return c.subset(a, func(m *machine, rows, out bitmap) {
		for i, word := range m.set(b) {
			out[i] = rows[i] &^ word
		}
	})
}

func (c *compiler) either(a, b rowSet) rowSet {
	switch {
	case c.within(a, b):
		return b
	case c.within(b, a):
		return a
	}
	parent := a
	for !c.within(b, parent) {
		parent = c.parents[parent]
	}
	return c.subset(parent, func(m *machine, _, out bitmap) {
		other := m.set(b)
		for i, word := range m.set(a) {
			out[i] = word | other[i]
		}
	})
}

// under compiles code for some of the current rows.
func (c *compiler) under(rows rowSet, compile func() value) value {
	if rows == noRows {
		return nil
	}
	outer := c.on
	c.on = rows
	v := compile()
	c.on = outer
	return v
}

// giveUp leaves some rows to the interpreter, and returns the value that they have, which is none.
func (c *compiler) giveUp(rows rowSet) value {
	if rows != noRows {
		c.emit(rows, func() func(*machine, bitmap) {
			return func(m *machine, rows bitmap) {
				for row := range rows.all() {
					m.giveUp(row)
				}
			}
		})
	}
	return nil
}
