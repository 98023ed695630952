package function

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/text"
)

// numberFormat is a compiled format of to_char for numbers, such as 9,990.00.
type numberFormat struct {
	prefix, suffix string
	// forced is the fewest digits before the point, and group the digits between group marks.
	forced, decimals, group int
	point, groupMark        byte
	base                    int
	capitals                bool
}

func parseNumberFormat(texts []string) (*numberFormat, error) {
	const digitCodes = "90#xXo"
	format := texts[0]
	wrong := fmt.Errorf("got the format %q, want one such as 9,990.00 for a number, or DD/MM/YYYY for a date", format)
	if len(format) > 2 && strings.EqualFold(format[:2], "FM") {
		format = format[2:] // it asks for no padding, and there never is any
	}
	first, last := strings.IndexAny(format, digitCodes+"."), strings.LastIndexAny(format, digitCodes)
	if last < 0 {
		return nil, wrong
	}
	f := &numberFormat{prefix: format[:first], suffix: format[last+1:], base: 10}
	for i := first; i <= last; i++ {
		code := format[i]
		mark := code
		if code |= 0x20; code == 'd' || code == 'g' {
			if mark = ".,"[bit.Of(code == 'g')]; !strings.Contains(digitCodes, format[i+1:i+2]) {
				i++
				mark = format[i]
			}
		}
		switch {
		case strings.IndexByte(digitCodes, format[i]) >= 0:
			f.addDigit(format[i])
		case f.point != 0 || mark > 0x7f:
			return nil, wrong
		case code == 'd' || code == '.':
			f.point = mark
		case code == 'g' || code == ',' || code == ' ':
			f.groupMark, f.group = mark, 0
		default:
			return nil, wrong
		}
	}
	if f.base != 10 && f.point != 0 || f.groupMark != 0 && f.group == 0 {
		return nil, wrong
	}
	return f, nil
}

func (f *numberFormat) addDigit(code byte) {
	switch code {
	case 'x', 'X':
		f.base, f.capitals = 16, code == 'X'
	case 'o':
		f.base = 8
	}
	if f.point != 0 {
		f.decimals++
		return
	}
	if f.group++; f.forced > 0 || code == '0' {
		f.forced++
	}
}

// digitsOf appends a number's digits, rounded half away from zero to the
// format's decimals, with at least one before the point.
func (f *numberFormat) digitsOf(out []byte, n text.Number) []byte {
	kept := len(n.Digits) + n.Exponent + f.decimals
	for range max(f.decimals+1-max(kept, 0), 1) {
		out = append(out, '0')
	}
	out = append(out, n.Digits[:min(max(kept, 0), len(n.Digits))]...)
	for range kept - len(n.Digits) {
		out = append(out, '0')
	}
	if 0 <= kept && kept < len(n.Digits) && n.Digits[kept] >= '5' {
		i := len(out) - 1
		for ; out[i] == '9'; i-- {
			out[i] = '0'
		}
		out[i]++
	}
	for len(out) > f.decimals+1 && out[0] == '0' {
		out = out[1:]
	}
	return out
}

func (f *numberFormat) append(out, digits []byte, negative bool) []byte {
	if negative && strings.Trim(borrow(digits), "0") != "" {
		out = append(out, '-')
	}
	out = append(out, f.prefix...)
	whole := len(digits) - f.decimals
	for left := max(whole, f.forced); left > 0; left-- {
		digit := byte('0')
		if left <= whole {
			digit = digits[whole-left]
		}
		if f.capitals && digit >= 'a' {
			digit -= 'a' - 'A'
		}
		if out = append(out, digit); f.groupMark != 0 && left > 1 && (left-1)%f.group == 0 {
			out = append(out, f.groupMark)
		}
	}
	if f.decimals > 0 {
		out = append(append(out, f.point), digits[whole:]...)
	}
	return append(out, f.suffix...)
}

func bindNumberToChar(args []*typed.Node) (n *typed.Node, err error) {
	if args[0], err = operator.ToNumber(args[0]); err == nil {
		args[0], err = operator.ToText(args[0])
	}
	if err != nil {
		return nil, &typed.ArgumentError{Err: err}
	}
	return withSetting(typed.Spec{Type: textType}, parseNumberFormat, formatNumbers, 1)(args)
}

func formatNumbers(c *typed.Call, setting *typed.Setting[*numberFormat]) {
	var scanned, rounded [128]byte
	c.EachText(func(out []byte, row int) []byte {
		format, ok := setting.At(c, row)
		if !ok {
			return out
		}
		number, ok := text.Spelling{}.ScanNumber(scanned[:], c.Text(0, row))
		digits := format.digitsOf(rounded[:0], number)
		if format.base != 10 {
			whole, err := strconv.ParseUint(borrow(digits), 10, 64)
			digits, ok = strconv.AppendUint(rounded[:0], whole, format.base), ok && err == nil
		}
		if !ok {
			c.Failf(row, "cannot write %s in the format %s", c.Text(0, row), c.Text(1, row))
			return out
		}
		return format.append(out, digits, number.Negative)
	})
}
