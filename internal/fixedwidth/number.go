package fixedwidth

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/schema"
)

// The characters that a digit with a sign punched over it becomes, by its value.
// The last is what COBOL compilers for ASCII write.
const (
	positiveDigits = "{ABCDEFGHI"
	negativeDigits = "}JKLMNOPQR"
	asciiNegatives = "pqrstuvwxy"
)

// number is digits with an implied point.
type number struct {
	digits   []byte
	negative bool
}

func (n *number) add(digit int) { n.digits = append(n.digits, '0'+byte(digit)) }

// readZoned reads characters. It takes a sign of any kind at either end, and spaces before the digits.
func (n *number) readZoned(s []byte) bool {
	n.digits, n.negative = n.digits[:0], false
	s = bytes.TrimLeft(s, " ")
	signs := 0
	for i, c := range s {
		if c-'0' <= 9 {
			n.digits = append(n.digits, c)
			continue
		}
		if signs++; signs > 1 || i != 0 && i != len(s)-1 {
			return false
		}
		if c == '+' || c == '-' {
			n.negative = c == '-'
		} else if digit := strings.IndexByte(positiveDigits+negativeDigits+asciiNegatives, c); digit >= 0 {
			n.add(digit % 10)
			n.negative = digit >= 10
		} else {
			return false
		}
	}
	return len(n.digits) > 0
}

func (n *number) readPacked(s []byte) bool {
	n.digits = n.digits[:0]
	for _, b := range s {
		n.digits = append(n.digits, '0'+b>>4, '0'+b&15)
	}
	sign := s[len(s)-1] & 15
	n.digits, n.negative = n.digits[:len(n.digits)-1], sign == 0xd || sign == 0xb
	for _, digit := range n.digits {
		if digit > '9' {
			return false
		}
	}
	return sign > 9
}

func (n *number) readBinary(s []byte, signed bool) {
	var value uint64
	if n.negative = signed && s[0] >= 0x80; n.negative {
		value = math.MaxUint64
	}
	for _, b := range s {
		value = value<<8 | uint64(b)
	}
	if n.negative {
		value = -value
	}
	n.digits = strconv.AppendUint(n.digits[:0], value, 10)
}

// appendText writes the canonical text, with scale digits after the point.
func (n *number) appendText(dst []byte, scale int) []byte {
	digits := bytes.TrimLeft(n.digits, "0")
	if n.negative && len(digits) > 0 {
		dst = append(dst, '-')
	}
	whole := max(len(digits)-scale, 0)
	if dst = append(dst, digits[:whole]...); whole == 0 {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = append(fill(append(dst, '.'), '0', scale-len(digits)), digits[whole:]...)
	}
	return dst
}

// readText is the reverse of appendText. It leaves no leading zeros.
func (n *number) readText(s []byte) {
	n.digits, n.negative = n.digits[:0], s[0] == '-'
	for _, c := range s {
		if c > '0' || c == '0' && len(n.digits) > 0 {
			n.digits = append(n.digits, c)
		}
	}
}

// appendZoned writes width characters, or reports that the number needs more.
func (n *number) appendZoned(dst []byte, width int, sign schema.Sign) (_ []byte, fits bool) {
	mark, punched := byte('+'), positiveDigits
	if n.negative {
		mark, punched = '-', negativeDigits
	}
	if sign == schema.SignLeadingSeparate {
		dst = append(dst, mark)
	}
	if sign == schema.SignLeadingSeparate || sign == schema.SignTrailingSeparate {
		width--
	}
	first := len(dst)
	dst = append(fill(dst, '0', width-len(n.digits)), n.digits...)
	switch last := len(dst) - 1; sign {
	case schema.SignTrailingSeparate:
		dst = append(dst, mark)
	case schema.SignTrailing:
		dst[last] = punched[dst[last]-'0']
	case schema.SignLeading:
		dst[first] = punched[dst[first]-'0']
	}
	return dst, len(n.digits) <= width
}

func (n *number) appendPacked(dst []byte, width int, sign schema.Sign) (_ []byte, fits bool) {
	if len(n.digits) > 2*width-1 {
		return dst, false
	}
	dst = fill(dst, 0, width)
	switch last := &dst[len(dst)-1]; {
	case n.negative:
		*last = 0xd
	case sign == schema.SignNone:
		*last = 0xf
	default:
		*last = 0xc
	}
	for i, digit := range n.digits {
		half := len(n.digits) - i // counted from the end, where the sign is 0
		dst[len(dst)-1-half/2] |= (digit - '0') << (half & 1 * 4)
	}
	return dst, true
}

func (n *number) appendBinary(dst []byte, width int, sign schema.Sign) (_ []byte, fits bool) {
	value, err := strconv.ParseUint("0"+string(n.digits), 10, 64)
	largest := uint64(math.MaxUint64) >> (64 - 8*width)
	if sign != schema.SignNone {
		largest >>= 1
	}
	if fits = err == nil && (value <= largest || n.negative && value-1 == largest); n.negative {
		value = -value
	}
	for shift := 8 * (width - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte(value>>shift))
	}
	return dst, fits
}

// fill appends a byte n times, if n is positive.
func fill(dst []byte, b byte, n int) []byte {
	for range n {
		dst = append(dst, b)
	}
	return dst
}
