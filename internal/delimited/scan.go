package delimited

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// slack is the spare capacity that every scanned buffer has after its data.
const slack = 128

// index is where the cells of some records lie. LF, CRLF and CR all end a record.
type index struct {
	// bounds has the position before the first cell, and then that of the
	// delimiter or line end after each. For CRLF it is that of the LF.
	bounds []int32
	// awkward has the start of each cell that needs more than its outer quotes removed.
	awkward []int32

	records, lines, quoted int
	// hasCR and hasHigh may be true without cause, but never false.
	hasCR, hasHigh bool
}

// end returns the position after the last record.
func (x *index) end() int { return int(x.bounds[len(x.bounds)-1]) + 1 }

// prepend adds the records that come just before x's.
func (x *index) prepend(head *index) {
	x.bounds = slices.Insert(x.bounds, 0, head.bounds[:len(head.bounds)-1]...)
	x.awkward = append(x.awkward, head.awkward...)
	x.records, x.lines, x.quoted = x.records+head.records, x.lines+head.lines, x.quoted+head.quoted
	x.hasCR, x.hasHigh = x.hasCR || head.hasCR, x.hasHigh || head.hasHigh
}

// scanner fills an index. A quote counts only at the start of a cell.
type scanner struct {
	*index
	dialect *Dialect
	data    []byte

	start   int // of the cell in hand
	inQuote bool
	// tailCells counts the finished cells of the unfinished last record.
	tailCells int
}

// scan indexes the whole records in data[from:]. If data ends with CR, an LF may
// yet follow, so that record is not whole.
func (x *index) scan(d *Dialect, data []byte, from int) scanner {
	*x = index{bounds: append(x.bounds[:0], int32(from-1)), awkward: x.awkward[:0]}
	s := scanner{index: x, dialect: d, data: data, start: from}
	to := len(data)
	if to > from && data[to-1] == '\r' {
		to--
	}
	at := from
	if useKernel && d.simple() {
		at = s.runKernel(from, to)
	}
	s.run(at, to)
	s.dropTail(to)
	return s
}

// dropTail takes the unfinished record out of the index.
func (s *scanner) dropTail(to int) {
	for start := s.start; ; s.tailCells++ {
		if start < to && s.dialect.Quote != 0 && s.data[start] == s.dialect.Quote {
			s.quoted--
		}
		last := len(s.bounds) - 1
		if last == 0 || isLineEnd(s.data[s.bounds[last]]) {
			break
		}
		s.bounds, start = s.bounds[:last], int(s.bounds[last-1])+1
	}
	s.lines -= countLines(s.data[s.end():to])
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func countLines(data []byte) int {
	lines := bytes.Count(data, []byte("\n"))
	if returns := bytes.Count(data, []byte("\r")); returns > 0 {
		lines += returns - bytes.Count(data, []byte("\r\n"))
	}
	return lines
}

const (
	eachByte = 0x0101010101010101
	lowBits  = 0x7f * eachByte
)

// differs sets the high bit of each byte of word that is not the one repeated in pattern.
func differs(word, pattern uint64) uint64 {
	word ^= pattern
	return (word&lowBits + lowBits) | word
}

// run is the portable scanner, which knows every dialect. It visits only the
// bytes that may mean something, and returns where to go on.
func (s *scanner) run(at, to int) int {
	d, data := s.dialect, s.data[:len(s.data)+8]
	delimiters, quotes, escapes := uint64(d.Delimiter[0])*eachByte, uint64(d.Quote)*eachByte, uint64(d.Escape)*eachByte
	plain := len(d.Delimiter) == 1
	next := at // bytes before it are dealt with
	var all uint64
	for ; at < to; at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		all |= word
		others := differs(word, delimiters) & differs(word, quotes) & differs(word, escapes) &
			differs(word, '\n'*eachByte) & differs(word, '\r'*eachByte)
		for found := ^(others | lowBits); found != 0; found &= found - 1 {
			switch i := at + bits.TrailingZeros64(found)>>3; {
			case i < next || i >= to:
			case plain && data[i] == byte(delimiters):
				if !s.inQuote {
					s.bounds, s.start = append(s.bounds, int32(i)), i+1
				}
			default:
				next = s.visit(i)
			}
		}
	}
	s.hasHigh = s.hasHigh || all&^lowBits != 0
	return max(next, to)
}

// visit deals with the byte at i, and returns the position after all it took.
func (s *scanner) visit(i int) int {
	d, c, rest := s.dialect, s.data[i], s.data[i+1:]
	switch {
	case isLineEnd(c):
		s.hasCR = s.hasCR || c == '\r'
		if c == '\r' && len(rest) > 0 && rest[0] == '\n' {
			break
		}
		if s.lines++; !s.inQuote {
			s.bounds, s.start, s.records = append(s.bounds, int32(i)), i+1, s.records+1
		}
	case c == 0 && d.Delimiter[0] != 0: // stands for no quote or no escape
	case c == d.Quote && s.inQuote:
		if len(rest) > 0 && rest[0] == c {
			s.markAwkward()
			return i + 2
		}
		if s.inQuote = false; len(rest) > 0 && !isLineEnd(rest[0]) && !d.startsWithDelimiter(rest) {
			s.markAwkward()
		}
	case c == d.Quote:
		if i == s.start || d.spaced && i == s.start+1 && s.data[s.start] == ' ' {
			s.inQuote, s.quoted = true, s.quoted+1
		}
	case c == d.Escape:
		s.markAwkward()
		if len(rest) > 0 && (rest[0] == '\n' || rest[0] == '\r' && len(rest) > 1 && rest[1] != '\n') {
			s.lines++
		}
		return i + 2
	case !s.inQuote && d.startsWithDelimiter(s.data[i:]):
		s.bounds, s.start = append(s.bounds, int32(i)), i+len(d.Delimiter)
		return s.start
	}
	return i + 1
}

func (d *Dialect) startsWithDelimiter(data []byte) bool {
	return len(data) >= len(d.Delimiter) && string(data[:len(d.Delimiter)]) == d.Delimiter
}

func (s *scanner) markAwkward() {
	if n := len(s.awkward); n == 0 || s.awkward[n-1] != int32(s.start) {
		s.awkward = append(s.awkward, int32(s.start))
	}
}

// specials is the bytes for which a written cell needs quotes. Unused entries repeat another.
type specials [5]byte

// findPortably returns the position of the first special byte, or len(data).
func (set *specials) findPortably(data []byte) int {
	at := 0
	for ; at+8 <= len(data); at += 8 {
		word, others := binary.LittleEndian.Uint64(data[at:]), ^uint64(0)
		for _, c := range set {
			others &= differs(word, uint64(c)*eachByte)
		}
		if found := ^(others | lowBits); found != 0 {
			return at + bits.TrailingZeros64(found)>>3
		}
	}
	for at < len(data) && !set.has(data[at]) {
		at++
	}
	return at
}

func (set *specials) has(c byte) bool {
	return c == set[0] || c == set[1] || c == set[2] || c == set[3] || c == set[4]
}
