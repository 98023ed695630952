package object

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Spec is a parsed format specification: [[fill]align][sign][z][#][0][width][grouping][.precision][type].
type Spec struct {
	fill             string
	align, sign      byte
	grouping         byte
	alternate, zero  bool
	noNegativeZero   bool
	width, Precision int // Precision is -1 if absent
	Type             byte
}

// cutNumber reads leading digits, and gives -1 if there are none.
func cutNumber(s string) (n int, rest string) {
	end := 0
	for ; end < len(s) && '0' <= s[end] && s[end] <= '9'; end++ {
		n = n*10 + int(s[end]-'0')
		CheckBytes(n)
	}
	if end == 0 {
		return -1, s
	}
	return n, s[end:]
}

// ParseSpec parses the specification with which v is to be formatted.
func ParseSpec(text string, v Value) Spec {
	s, rest := Spec{Precision: -1}, text
	take := func(choices string) (c byte) {
		if rest != "" && strings.IndexByte(choices, rest[0]) >= 0 {
			c, rest = rest[0], rest[1:]
		}
		return c
	}
	if _, size := utf8.DecodeRuneInString(rest); size < len(rest) && strings.IndexByte("<>=^", rest[size]) >= 0 {
		s.fill, rest = rest[:size], rest[size:]
	}
	s.align, s.sign = take("<>=^"), take("+- ")
	s.noNegativeZero, s.alternate, s.zero = take("z") != 0, take("#") != 0, take("0") != 0
	s.width, rest = cutNumber(rest)
	if s.grouping = take(",_"); take(".") != 0 {
		if s.Precision, rest = cutNumber(rest); s.Precision < 0 {
			panic(ValueError.Errorf("Format specifier missing precision"))
		}
	}
	if len(rest) > 1 {
		panic(ValueError.Errorf("Invalid format specifier '%s' for object of type '%s'", text, TypeName(v)))
	}
	if rest != "" {
		s.Type = rest[0]
	}
	if s.fill == "" {
		if s.fill = " "; s.zero {
			s.fill = "0"
		}
	}
	return s
}

// Format is format(v, spec).
func Format(v Value, spec string) string {
	if _, isObject := v.(Object); isObject {
		if text := Special(v, "__format__", Str(spec)); text != nil {
			return AsStr(text)
		}
	}
	if spec == "" {
		return ToStr(v)
	}
	switch x := v.(type) {
	case Str:
		return ParseSpec(spec, v).text(string(x))
	case Float:
		return ParseSpec(spec, v).float(float64(x))
	case Int, Bool, BigInt:
		return ParseSpec(spec, v).integer(v)
	}
	panic(TypeError.Errorf("unsupported format string passed to %s.__format__", TypeName(v)))
}

func (s Spec) unknownType(name string) *Exception {
	return ValueError.Errorf("Unknown format code '%c' for object of type '%s'", s.Type, name)
}

func (s Spec) text(text string) string {
	switch {
	case s.Type != 0 && s.Type != 's':
		panic(s.unknownType("str"))
	case s.grouping != 0:
		panic(ValueError.Errorf("Cannot specify '%c' with 's'.", s.grouping))
	case s.sign != 0 || s.alternate || s.align == '=':
		panic(ValueError.Errorf("Sign not allowed in string format specifier"))
	case s.Precision >= 0:
		text = text[:ByteOffset(text, s.Precision)]
	}
	return s.pad("", text, '<')
}

func (s Spec) pad(prefix, body string, align byte) string {
	gap := s.width - len(prefix) - CharCount(body)
	if gap <= 0 {
		return prefix + body
	}
	if s.align != 0 {
		align = s.align
	}
	switch align {
	case '<':
		return prefix + body + repeatText(s.fill, gap)
	case '^':
		return repeatText(s.fill, gap/2) + prefix + body + repeatText(s.fill, gap-gap/2)
	case '=':
		return prefix + repeatText(s.fill, gap) + body
	}
	return repeatText(s.fill, gap) + prefix + body
}

// Number lays out the text of a decimal number's magnitude with its sign, grouping and padding.
func (s Spec) Number(negative bool, text string) string {
	if s.noNegativeZero && !strings.ContainsAny(text, "123456789nN") {
		negative = false
	}
	whole := len(text) - len(strings.TrimLeft(text, "0123456789"))
	return s.layOut(negative, "", text[:whole], text[whole:], 3)
}

func (s Spec) layOut(negative bool, prefix, digits, tail string, groupSize int) string {
	if negative {
		prefix = "-" + prefix
	} else if s.sign == '+' || s.sign == ' ' {
		prefix = string(s.sign) + prefix
	}
	if s.zero && s.align == 0 {
		s.align = '='
	}
	if s.grouping != 0 && digits != "" {
		if room := s.width - len(prefix) - len(tail); s.fill == "0" && s.align == '=' { // the zeros are grouped too
			digits = repeatText("0", room-(room-1)/(groupSize+1)-len(digits)) + digits
		}
		var grouped []byte
		for i := range len(digits) {
			if i > 0 && (len(digits)-i)%groupSize == 0 {
				grouped = append(grouped, s.grouping)
			}
			grouped = append(grouped, digits[i])
		}
		digits = string(grouped)
	}
	return s.pad(prefix, digits+tail, '>')
}

func (s Spec) integer(v Value) string {
	switch {
	case strings.IndexByte("eEfFgG%", s.Type) >= 0:
		return s.float(AsFloat(v))
	case s.Type != 0 && strings.IndexByte("bcdnoxX", s.Type) < 0:
		panic(s.unknownType(TypeName(v)))
	case s.Precision >= 0:
		panic(ValueError.Errorf("Precision not allowed in integer format specifier"))
	case s.Type == 'c':
		return s.pad("", AsStr(chr(AsIndex(v))), '>')
	case s.grouping == ',' && s.Type != 0 && s.Type != 'd':
		panic(ValueError.Errorf("Cannot specify ',' with '%c'.", s.Type))
	}
	return s.digits(v)
}

// digits formats an int in the base that the type names, with at least Precision digits.
func (s Spec) digits(v Value) string {
	base, groupSize, prefix := 10, 3, ""
	if i := strings.IndexByte("boxX", s.Type); i >= 0 {
		if base, groupSize = []int{2, 8, 16, 16}[i], 4; s.alternate {
			prefix = "0" + string(s.Type)
		}
	}
	var digits string
	if i, ok := smallInt(v); ok {
		digits = strconv.FormatUint(magnitude(i), base)
	} else if n := new(big.Int).Abs(AsBig(v)); base == 10 {
		digits = bigText(n)
	} else {
		digits = n.Text(base)
	}
	if s.Type == 'X' {
		digits = strings.ToUpper(digits)
	}
	return s.layOut(AsIndex(v) < 0, prefix, repeatText("0", s.Precision-len(digits))+digits, "", groupSize)
}

func (s Spec) float(f float64) string {
	if s.Type != 0 && strings.IndexByte("eEfFgGn%", s.Type) < 0 {
		panic(s.unknownType("float"))
	}
	size, precision, suffix := math.Abs(f), s.Precision, ""
	if precision < 0 {
		precision = 6
	}
	if s.Type == '%' {
		size, suffix = size*100, "%"
	}
	var text string
	switch {
	case math.IsNaN(size) || math.IsInf(size, 0) || s.Type == 0 && s.Precision < 0:
		text = string(AppendFloat(nil, size))
	case s.Type == 'f' || s.Type == 'F' || s.Type == '%':
		text = strconv.FormatFloat(size, 'f', precision, 64)
	case s.Type == 'e' || s.Type == 'E':
		text = strconv.FormatFloat(size, 'e', precision, 64)
	default:
		text = s.significant(size, max(precision, 1))
	}
	if s.alternate && !strings.ContainsAny(text, ".n") {
		whole := len(text) - len(strings.TrimLeft(text, "0123456789"))
		text = text[:whole] + "." + text[whole:]
	}
	if 'A' <= s.Type && s.Type <= 'Z' {
		text = strings.ToUpper(text)
	}
	return s.Number(math.Signbit(f) && !math.IsNaN(f), text+suffix)
}

// significant is the g format, or with no type its variant that always shows a fraction.
func (s Spec) significant(size float64, digits int) string {
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(size, 'e', digits-1, 64), "e")
	exponent, _ := strconv.Atoi(power)
	power = "e" + power
	if exponent >= -4 && (exponent < digits-1 || exponent < digits && s.Type != 0) {
		mantissa, power = strconv.FormatFloat(size, 'f', digits-1-exponent, 64), ""
	}
	if !s.alternate && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if s.Type == 0 && power == "" && !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa + power
}
