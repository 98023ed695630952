package function

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/ascii"
	"github.com/penstock-etl/penstock/internal/bit"
)

const highBits = 0x8080808080808080

// starts counts the bytes of a word that start a character.
func starts(word uint64) int { return 8 - bits.OnesCount64(word&^(word<<1)&highBits) }

// characters measures the values of a column, by bytes alone if all are ASCII.
type characters struct{ ascii bool }

func charactersOf(data []byte) characters { return characters{ascii.Only(data)} }

func (m characters) count(s []byte) int64 {
	if m.ascii {
		return int64(len(s))
	}
	return int64(countCharacters(s))
}

func countCharacters(s []byte) (n int) {
	for ; len(s) >= 8; s = s[8:] {
		n += starts(binary.LittleEndian.Uint64(s))
	}
	for _, b := range s {
		n += bit.Of(utf8.RuneStart(b))
	}
	return n
}

// size returns the bytes that the first n characters of s take, or all that it has.
func (m characters) size(s []byte, n int64) int {
	n = min(max(n, 0), int64(len(s)))
	if m.ascii {
		return int(n)
	}
	return sizeOfCharacters(s, int(n))
}

func sizeOfCharacters(s []byte, n int) (at int) {
	for ; n >= 8 && at+8 <= len(s); at += 8 {
		n -= starts(binary.LittleEndian.Uint64(s[at:]))
	}
	for ; at < len(s); at++ {
		if n -= bit.Of(utf8.RuneStart(s[at])); n < 0 {
			break
		}
	}
	return at
}

// runeIndex returns the position of r among the characters of a short set, or -1.
func runeIndex(set []byte, r rune) int {
	for index := 0; len(set) > 0; index++ {
		member, size := utf8.DecodeRune(set)
		if member == r {
			return index
		}
		set = set[size:]
	}
	return -1
}
