package text

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// The kernels handle eight characters at once, as a word whose lowest byte is the first.
const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
	zeros    = '0' * eachByte
)

var powersOfTen = [20]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

func load(at unsafe.Pointer) uint64 { return binary.LittleEndian.Uint64((*[8]byte)(at)[:]) }

func store(at unsafe.Pointer, word uint64) { binary.LittleEndian.PutUint64((*[8]byte)(at)[:], word) }

// digitsAt returns the values of 1 to 8 characters, with zeros before them.
func digitsAt(at unsafe.Pointer, n int) uint64 { return (load(at) ^ zeros) << (uint(-8*n) & 63) }

// nonDigits has the high bit of the first byte above 9 set, and no lower bit.
func nonDigits(word uint64) uint64 { return ((word + 0x76*eachByte) | word) & highBits }

// joinDigits returns the number that eight digit values spell.
func joinDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// splitDigits returns the eight digit values of a number below 1e8.
func splitDigits(n uint64) uint64 {
	high := n * 109951163 >> 40
	word := n<<32 - high*(10000<<32-1)
	high = word * 10486 >> 20 & 0x0000007f0000007f
	word = word<<16 - high*(100<<16-1)
	high = word * 103 >> 10 & 0x000f000f000f000f
	return word<<8 - high*(10<<8-1)
}

// digitRun returns the number that up to 19 characters spell, if all are digits.
func digitRun(at unsafe.Pointer, n int) (value uint64, ok bool) {
	if n == 0 {
		return 0, true
	}
	first := (n-1)&7 + 1
	word := digitsAt(at, first)
	value, bad := joinDigits(word), nonDigits(word)
	for i := first; i < n; i += 8 {
		word = load(unsafe.Add(at, i)) ^ zeros
		value, bad = value*1e8+joinDigits(word), bad|nonDigits(word)
	}
	return value, bad == 0
}

// countDigits returns how many of n characters are digits before any other.
func countDigits(at unsafe.Pointer, n int) int {
	for i := 0; i < n; i += 8 {
		if bad := nonDigits(load(unsafe.Add(at, i)) ^ zeros); bad != 0 {
			return min(n, i+bits.TrailingZeros64(bad)>>3)
		}
	}
	return n
}

// countSpaces is [countDigits] for spaces.
func countSpaces(at unsafe.Pointer, n int) int {
	for i := 0; i < n; i += 8 {
		if others := load(unsafe.Add(at, i)) ^ ' '*eachByte; others != 0 {
			return min(n, i+bits.TrailingZeros64(others)>>3)
		}
	}
	return n
}
