package ascii

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Set is a set of bytes. The zero value is empty.
type Set struct {
	// rows has, for each half of the bytes and each low nibble, a bit for each high one.
	rows [2][16]byte
}

// SetOf returns the set of the bytes that pass a test.
func SetOf(isMember func(b byte) bool) (s Set) {
	for b := range 256 {
		if isMember(byte(b)) {
			s.Add(byte(b))
		}
	}
	return s
}

// Add makes a byte a member.
func (s *Set) Add(b byte) { s.rows[b>>7][b&15] |= 1 << (b >> 4 & 7) }

func (s *Set) bit(b byte) byte { return s.rows[b>>7][b&15] >> (b >> 4 & 7) & 1 }

// Marks has a bit for each byte of a text, such as all the values of a column. Once they are
// found, a short value is searched with no loop over its bytes.
type Marks struct{ bits []byte }

// Window is how many bits of [Marks.From] count at least.
const Window = 57

// Find marks the bytes of a text that are in a set.
func (m *Marks) Find(set *Set, text []byte) {
	size := len(text)/8 + 8
	m.bits = slices.Grow(m.bits[:0], size)[:size]
	done := markBlocks(set, text, m.bits)
	clear(m.bits[done/8:])
	for i, b := range text[done:] {
		m.bits[(done+i)/8] |= set.bit(b) << (i & 7)
	}
}

// Add marks one more byte.
func (m *Marks) Add(at int) { m.bits[at>>3] |= 1 << (at & 7) }

// From returns the marks from an offset on, the first being the lowest bit.
func (m *Marks) From(at int) uint64 { return binary.LittleEndian.Uint64(m.bits[at>>3:]) >> (at & 7) }

// Within returns the marks of at most [Window] bytes.
func (m *Marks) Within(from, to int) uint64 { return m.From(from) & (1<<((to-from)&63) - 1) }

// Next returns the offset of the first mark in a range, or its end.
func (m *Marks) Next(from, to int) int {
	for ; from < to; from += Window {
		if marks := m.From(from); marks != 0 {
			return min(from+bits.TrailingZeros64(marks), to)
		}
	}
	return to
}

// Count returns the number of marks in a range.
func (m *Marks) Count(from, to int) (n int) {
	for ; to-from > Window; from += Window {
		n += bits.OnesCount64(m.Within(from, from+Window))
	}
	return n + bits.OnesCount64(m.Within(from, to))
}
