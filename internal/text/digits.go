package text

import (
	"math/bits"
	"sync"
	"unsafe"
)

// digitTable has the four digit values of each number below 10000.
type digitTable [1e4]uint32

var tabledDigits = sync.OnceValue(func() *digitTable {
	var table digitTable
	for n := range table {
		table[n] = uint32(splitDigits(uint64(n)) >> 32)
	}
	return &table
})

// split is [splitDigits] in fewer steps.
func (t *digitTable) split(n uint64) uint64 {
	high := n * 109951163 >> 40
	return uint64(*(*uint32)(unsafe.Add(unsafe.Pointer(t), 4*high))) | uint64(*(*uint32)(unsafe.Add(unsafe.Pointer(t), 4*(n-1e4*high))))<<32
}

func putByte(at unsafe.Pointer, offset int, c byte) { *(*byte)(unsafe.Add(at, offset)) = c }

// putDigits writes eight digit values without their leading zeros, and returns the size.
func putDigits(at unsafe.Pointer, word uint64) int {
	skip := uint(bits.TrailingZeros64(word|1<<56)) & 56
	store(at, (word+zeros)>>skip)
	return int(8 - skip>>3)
}

func (t *digitTable) putUnsigned(at unsafe.Pointer, value uint64) (n int) {
	switch {
	case value < 1e8:
		return putDigits(at, t.split(value))
	case value < 1e16:
		n = putDigits(at, t.split(value/1e8))
	default:
		n = putDigits(at, t.split(value/1e16)) + 8
		store(unsafe.Add(at, n-8), t.split(value/1e8%1e8)+zeros)
	}
	store(unsafe.Add(at, n), t.split(value%1e8)+zeros)
	return n + 8
}
