package jsonfile

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf8"
	"unsafe"
)

const (
	failed   = -1
	maxDepth = 1000
	wantUTF8 = "UTF-8"

	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// padding follows every block. It stops each loop, so that none needs to look for the end.
var padding = [2 * stepBytes]byte{'\n'}

// scanner checks the syntax of values. Its methods take the place where
// something starts, and return the place after it, or failed.
type scanner struct {
	data []byte // a block of end bytes, and the padding
	end  int
	// spread says that a line end is white space, and not the end of a record.
	spread bool
	// valid says that all the block is known to be UTF-8.
	valid bool
	// escaped says whether the last string had a backslash.
	escaped bool
	scratch []byte

	failedAt int
	wanted   string
}

func (s *scanner) fail(at int, wanted string) int {
	s.failedAt, s.wanted = at, wanted
	return failed
}

func byteAt(base unsafe.Pointer, at int) byte { return *(*byte)(unsafe.Add(base, at)) }

func wordAt(base unsafe.Pointer, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(base, at))[:])
}

func firstByte(marks uint64) int { return bits.TrailingZeros64(marks) >> 3 }

// specials marks the first quote, backslash or control character of a word, and maybe later bytes.
func specials(word uint64) uint64 {
	// Flipping a bit puts the quote just above the control characters.
	return ((word ^ 2*eachByte - 0x21*eachByte) | (word ^ '\\'*eachByte - eachByte)) &^ word & highBits
}

// findSpecial returns the place of the next quote, backslash or control character, or at least len(data).
func findSpecial(data []byte, at int) int {
	for ; at+8 <= len(data); at += 8 {
		if marks := specials(binary.LittleEndian.Uint64(data[at:])); marks != 0 {
			return at + firstByte(marks)
		}
	}
	for at < len(data) && data[at] >= ' ' && data[at] != '"' && data[at] != '\\' {
		at++
	}
	return at
}

func skipDigits(base unsafe.Pointer, at int) int {
	for ; ; at += 8 {
		word := wordAt(base, at) ^ '0'*eachByte
		if others := (word + 0x76*eachByte | word) & highBits; others != 0 {
			return at + firstByte(others)
		}
	}
}

func (s *scanner) skipSpace(at int) int {
	for c := s.data[at]; c == ' ' || c == '\t' || c == '\r' || c == '\n' && s.spread && at < s.end; c = s.data[at] {
		at++
	}
	return at
}

// member moves from an object's start, or the end of a value in it, to the next
// value, and returns the bounds of its key. After the last, start is 0.
func (s *scanner) member(at int, first bool) (start, end, next int) {
	if !first {
		if at = s.skipSpace(at); s.data[at] == '}' {
			return 0, 0, at + 1
		} else if s.data[at] != ',' {
			return 0, 0, s.fail(at, "a comma or }")
		}
	}
	switch at = s.skipSpace(at + 1); s.data[at] {
	case '}':
		return 0, 0, at + 1
	case '"':
	default:
		return 0, 0, s.fail(at, "a key in double quotes")
	}
	if end = s.skipString(at); end == failed {
		return 0, 0, failed
	}
	if next = s.skipSpace(end); s.data[next] != ':' {
		return 0, 0, s.fail(next, "a colon")
	}
	return at + 1, end - 1, s.skipSpace(next + 1)
}

// items passes an array, and leaves each of its values to item.
func (s *scanner) items(at int, item func(at int) int) int {
	for {
		if at = s.skipSpace(at + 1); s.data[at] == ']' {
			return at + 1
		}
		if at = item(at); at == failed {
			return failed
		}
		if at = s.skipSpace(at); s.data[at] == ']' {
			return at + 1
		} else if s.data[at] != ',' {
			return s.fail(at, "a comma or ]")
		}
	}
}

// literals has, beside JSON's own, those that Python writes for floats.
var literals = [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"}

func (s *scanner) skipValue(at, depth int) int {
	switch c := s.data[at]; {
	case c == '"':
		return s.skipString(at)
	case c-'0' <= 9, c == '-' && s.data[at+1] != 'I':
		return s.skipNumber(at)
	case depth == maxDepth:
		return s.fail(at, "values nested at most "+strconv.Itoa(maxDepth)+" deep")
	case c == '[':
		return s.items(at, func(at int) int { return s.skipValue(at, depth+1) })
	case c == '{':
		for first := true; at != failed; first = false {
			var start int
			if start, _, at = s.member(at, first); start == 0 {
				break
			}
			at = s.skipValue(at, depth+1)
		}
		return at
	}
	for _, literal := range &literals {
		if string(s.data[at:at+len(literal)]) == literal {
			return at + len(literal)
		}
	}
	return s.fail(at, "a value")
}

func (s *scanner) skipNumber(start int) int {
	base, at := unsafe.Pointer(&s.data[0]), start
	if s.data[at] == '-' {
		at++
	}
	end := skipDigits(base, at)
	if end > at+1 && s.data[at] == '0' {
		return s.fail(start, "a number without a leading zero, or text in quotes")
	}
	if end > at && s.data[end] == '.' {
		at, end = end+1, skipDigits(base, end+1)
	}
	if end > at && s.data[end]|0x20 == 'e' {
		if at = end + 1; s.data[at] == '+' || s.data[at] == '-' {
			at++
		}
		end = skipDigits(base, at)
	}
	if end == at {
		return s.fail(at, "a digit")
	}
	return end
}

func (s *scanner) skipString(start int) int {
	s.escaped = false
	at := findSpecial(s.data, start+1)
	for ; s.data[at] == '\\'; at = findSpecial(s.data, at+2) {
		if s.escaped = true; meanings[s.data[at+1]] == 0 && (s.data[at+1] != 'u' || hex4(s.data[at+2:]) < 0) {
			if at+len(`\u0000`) > s.end {
				return s.fail(s.end, "the rest of an escape")
			}
			return s.fail(at, `an escape such as \\, \n or \u00e9`)
		}
	}
	switch c := s.data[at]; {
	case c == '\n' || c == '\r':
		return s.fail(at, "a closing quote")
	case c != '"':
		return s.fail(at, "an escape in place of a control character")
	case !s.valid && !utf8.Valid(s.data[start:at]):
		return s.fail(start, wantUTF8)
	}
	return at + 1
}

// compact appends a value whose syntax is right, without white space or trailing commas.
func compact(dst, value []byte) []byte {
	for at := 0; at < len(value); at++ {
		switch c := value[at]; {
		case c == '"':
			start := at
			for at = findSpecial(value, at+1); value[at] == '\\'; {
				at = findSpecial(value, at+2)
			}
			dst = append(dst, value[start:at+1]...)
		case (c == '}' || c == ']') && dst[len(dst)-1] == ',':
			dst[len(dst)-1] = c
		case c > ' ':
			dst = append(dst, c)
		}
	}
	return dst
}
