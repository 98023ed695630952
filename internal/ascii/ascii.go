// Package ascii tests text for ASCII and changes its case, eight bytes at a time, and marks the bytes of a set.
// Kernels take these short cuts before they fall back on Unicode's tables.
package ascii

import "encoding/binary"

const (
	ones     = 0x0101010101010101
	highBits = 0x80 * ones
)

func word(s []byte) uint64 { return binary.LittleEndian.Uint64(s) }

// Only reports whether s has no other character.
func Only(s []byte) bool {
	for ; len(s) >= 32; s = s[32:] {
		if (word(s)|word(s[8:])|word(s[16:])|word(s[24:]))&highBits != 0 {
			return false
		}
	}
	var seen uint64
	for ; len(s) >= 8; s = s[8:] {
		seen |= word(s)
	}
	for _, b := range s {
		seen |= uint64(b)
	}
	return seen&highBits == 0
}

// Upper makes the letters of s capitals. It must be ASCII.
func Upper(s []byte) { flip(s, 'a') }

// Lower makes the letters of s small. It must be ASCII.
func Lower(s []byte) { flip(s, 'A') }

// flip changes the case of the 26 letters from first on.
func flip(s []byte, first byte) {
	toFirst, pastLast := ones*uint64(0x80-first), ones*uint64(0x80-first-26)
	flipped := func(w uint64) uint64 { return w ^ ((w+toFirst)&^(w+pastLast)&highBits)>>2 }
	for ; len(s) >= 8; s = s[8:] {
		binary.LittleEndian.PutUint64(s, flipped(word(s)))
	}
	for i, b := range s {
		s[i] = byte(flipped(uint64(b)))
	}
}
