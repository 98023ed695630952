package text

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// Number is a number as it was written: Digits times ten to the Exponent.
type Number struct {
	Negative bool
	// Digits has no leading zeros, so it is empty for zero.
	Digits   []byte
	Exponent int
	// Scientific is whether an exponent was written, and Grouped whether a thousands separator was.
	Scientific, Grouped bool
}

// ScanNumber takes a number apart, with its digits in buffer. It reports false
// if s, which has no spaces around it, is not a number in this spelling.
func (spelling Spelling) ScanNumber(buffer, s []byte) (n Number, ok bool) {
	n.Negative, s = cutSign(s)
	n.Digits = buffer[:0]
	seen, group := 0, 0
	for len(s) > 0 {
		if isDigit(s[0]) {
			n.add(s[0])
			s, seen, group = s[1:], seen+1, group+1
			continue
		}
		size := spelling.thousandsAt(s)
		if size == 0 {
			break
		}
		// Inner groups have three digits, or two in India.
		if len(n.Digits) == 0 || group > 3 || n.Grouped && group < 2 {
			return n, false
		}
		s, group, n.Grouped = s[size:], 0, true
	}
	if n.Grouped && group != 3 {
		return n, false
	}
	if len(s) > 0 && (s[0] == spelling.Decimal || s[0] == '.' && spelling.Decimal == 0) {
		for s = s[1:]; len(s) > 0 && isDigit(s[0]); s = s[1:] {
			n.add(s[0])
			seen, n.Exponent = seen+1, n.Exponent-1
		}
	}
	if len(s) > 1 && s[0]|0x20 == 'e' {
		exponent, err := strconv.ParseInt(borrow(s[1:]), 10, 30)
		n.Exponent, n.Scientific = n.Exponent+int(exponent), true
		return n, err == nil && seen > 0
	}
	return n, len(s) == 0 && seen > 0
}

func (n *Number) add(digit byte) {
	if digit != '0' || len(n.Digits) > 0 {
		n.Digits = append(n.Digits, digit)
	}
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func cutSign(s []byte) (negative bool, rest []byte) {
	if len(s) > 0 && (s[0] == '-' || s[0] == '+') {
		return s[0] == '-', s[1:]
	}
	rest, negative = bytes.CutPrefix(s, []byte("−"))
	return negative, rest
}

// thousandsAt returns the size of the separator that s starts with, or 0.
func (spelling Spelling) thousandsAt(s []byte) int {
	r, size := utf8.DecodeRune(s)
	switch want := spelling.Thousands; {
	case want == 0:
		return 0
	case r == want, want == ' ' && unicode.Is(unicode.Zs, r), want == '\'' && r == '’':
		return size
	}
	return 0
}

func (p *Parser) scanNumber(s []byte) (Number, bool) {
	n, ok := p.spelling.ScanNumber(p.digits, s)
	p.digits = n.Digits
	return n, ok
}

// parseExact reads an integer or a decimal.
func (p *Parser) parseExact(s []byte) (words [4]uint64, _ flaw) {
	n, ok := p.scanNumber(s)
	// An exponent in a whole number is how a spreadsheet shows digits it has lost.
	if !ok || n.Scientific && p.kind.IsInteger() {
		return words, malformed
	}
	if len(n.Digits) == 0 {
		return words, sound
	}
	precision := p.size
	if p.kind.IsInteger() {
		precision = 20
	}
	kept := len(n.Digits) + n.Exponent + p.field.Scale
	if kept > precision {
		return words, outOfRange
	}
	for len(n.Digits) < kept {
		n.Digits = append(n.Digits, '0')
	}
	digits, dropped := n.Digits[:max(kept, 0)], n.Digits[max(kept, 0):]
	up := false
	if rest := bytes.TrimRight(dropped, "0"); len(rest) > 0 {
		if p.field.Rounding == "" {
			return words, tooPrecise
		}
		hundredths := int64(1) // stands for anything below a tenth
		if kept >= 0 {
			hundredths = int64(10*int(rest[0]-'0') + bit.Of(len(rest) > 1))
		}
		if kept > 0 {
			hundredths += 100 * int64(digits[kept-1]&1)
		}
		up = roundsAway(hundredths, n.Negative, p.field.Rounding)
	}
	if up && kept == precision && len(bytes.TrimLeft(digits, "9")) == 0 {
		return words, outOfRange
	}
	words = magnitudeOf(digits, up)
	if p.kind.IsInteger() && (words[1] != 0 || words[0] > largestMagnitude(p.kind, n.Negative)) {
		return [4]uint64{}, outOfRange
	}
	if n.Negative {
		words = decimal.Neg256(words)
	}
	return words, sound
}

// roundsAway reports whether a magnitude in hundredths rounds to the next whole number.
func roundsAway(hundredths int64, negative bool, how schema.Rounding) bool {
	value := decimal.FromInt64(hundredths * int64(1-2*bit.Of(negative)))
	rounded, _ := decimal.Rescale(value, 2, 0, how)
	return decimal.Abs(rounded).Lo > uint64(hundredths/100)
}

// magnitudeOf returns the number that at most 76 digits spell, or the next one.
func magnitudeOf(digits []byte, next bool) (words [4]uint64) {
	for {
		n := min(len(digits), 18)
		var carry uint64
		for _, digit := range digits[:n] {
			carry = 10*carry + uint64(digit-'0')
		}
		digits = digits[n:]
		carry += uint64(bit.Of(next && len(digits) == 0))
		for i, word := range words {
			high, low := bits.Mul64(word, powersOfTen[n])
			words[i], carry = bits.Add64(low, carry, 0)
			carry += high
		}
		if len(digits) == 0 {
			return words
		}
	}
}

// largestMagnitude returns the bound of an integer kind on one side of zero.
func largestMagnitude(kind schema.Kind, negative bool) uint64 {
	all := uint64(math.MaxUint64) >> (64 - 8*kind.Width())
	switch {
	case !kind.IsUnsigned():
		return all>>1 + uint64(bit.Of(negative))
	case negative:
		return 0
	}
	return all
}

// parseFloat returns the bits of the nearest float.
func (p *Parser) parseFloat(s []byte) (uint64, flaw) {
	if n, ok := p.scanNumber(s); ok {
		p.digits = strconv.AppendInt(append(n.Digits, 'e'), int64(n.Exponent), 10)
		if len(n.Digits) == 0 {
			p.digits = append(p.digits[:0], '0')
		}
		value, err := strconv.ParseFloat(borrow(p.digits), 8*p.kind.Width())
		if err != nil {
			return 0, outOfRange
		}
		if n.Negative {
			value = -value
		}
		return p.floatBits(value), sound
	}
	switch negative, word := cutSign(s); {
	case isAnyOf(word, "nan"):
		return p.floatBits(math.NaN()), sound
	case isAnyOf(word, "inf", "infinity"):
		return p.floatBits(math.Inf(-bit.Of(negative))), sound
	}
	return 0, malformed
}

func (p *Parser) floatBits(value float64) uint64 {
	if p.kind == schema.KindFloat32 {
		return uint64(math.Float32bits(float32(value)))
	}
	return math.Float64bits(value)
}

// bitWords has the words for 0 and for 1, in any letter case.
var bitWords = [2][]string{{"false", "0", "f", "no", "n"}, {"true", "1", "t", "yes", "y"}}

func parseBit(s []byte) (uint64, flaw) {
	for value, words := range bitWords {
		if isAnyOf(s, words...) {
			return uint64(value), sound
		}
	}
	return 0, malformed
}

func isAnyOf(s []byte, words ...string) bool {
	for _, word := range words {
		if len(s) == len(word) && strings.EqualFold(borrow(s), word) {
			return true
		}
	}
	return false
}
