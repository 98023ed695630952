package aggregate

import (
	"encoding/binary"
	"math/bits"
)

// Most words of a state are small, and a spill is mostly states. So a saved state
// has each word's size in half a byte, and then just those bytes. Unlike a
// varint, that takes no branch on a value.

// savedRoom returns the bytes that saving or loading some words may touch.
func savedRoom(words int) int { return 9*words + 8 }

// saveWords returns the size of what it wrote.
func saveWords(out []byte, words []uint64) int {
	at, sizes := (len(words)+1)/2, 0
	for i, word := range words {
		folded := word<<1 ^ uint64(int64(word)>>63)
		size := (bits.Len64(folded) + 7) >> 3
		binary.LittleEndian.PutUint64(out[at:at+8], folded)
		sizes = sizes&(-(i & 1)) | size<<(4*(i&1))
		out[i>>1], at = byte(sizes), at+size
	}
	return at
}

var lowBytes = [16]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

func loadWords(words []uint64, saved []byte) {
	at := (len(words) + 1) / 2
	for i := range words {
		size := int(saved[i>>1]>>(4*(i&1))) & 15
		folded := binary.LittleEndian.Uint64(saved[at:at+8]) & lowBytes[size]
		words[i], at = folded>>1^-(folded&1), at+size
	}
}
