package datetime

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/penstock-etl/penstock/internal/calendar"
	py "github.com/penstock-etl/penstock/internal/python/object"
)

// cutDigits reads exactly n digits.
func cutDigits(s string, n int) (value int, rest string, ok bool) {
	if len(s) < n {
		return 0, s, false
	}
	for _, c := range []byte(s[:n]) {
		if c < '0' || c > '9' {
			return 0, s, false
		}
		value = value*10 + int(c-'0')
	}
	return value, s[n:], true
}

// cutFraction reads up to most digits after a decimal point, as microseconds.
func cutFraction(s string, most int) (micros int, rest string, ok bool) {
	n := min(len(s)-len(strings.TrimLeft(s, "0123456789")), most)
	micros, _, _ = cutDigits(s[:n]+"000000", 6)
	return micros, s[n:], n > 0
}

// cutGroups reads numbers of the given widths, with the separator between all of them or none. It
// stops early at anything else.
func cutGroups(s, separator string, into []int, widths ...int) (count int, rest string) {
	for i, width := range widths {
		after, separated := strings.CutPrefix(s, separator)
		switch {
		case i == 0:
			after = s
		case i == 1 && !separated:
			separator = ""
		case !separated:
			return count, s
		}
		n, after, ok := cutDigits(after, width)
		if !ok {
			break
		}
		into[i], s, count = n, after, count+1
	}
	return count, s
}

func cutClock(s string, f *fields) (rest string, ok bool) {
	count, rest := cutGroups(s, ":", f[hourField:], 2, 2, 2)
	if count == 3 && rest != "" && (rest[0] == '.' || rest[0] == ',') {
		f[microField], rest, ok = cutFraction(rest[1:], len(rest))
		return rest, ok
	}
	return rest, count > 0
}

// parseOffset reads all of a Z, +HH, +HHMM or +HH:MM[:SS].
func parseOffset(s string) *Zone {
	if s == "Z" {
		return UTC
	}
	var f fields
	if rest, ok := cutClock(s[1:], &f); !ok || rest != "" || s[0] != '+' && s[0] != '-' {
		return nil
	}
	offset := int64(f[hourField])*hour + int64(f[minuteField])*minute + int64(f[secondField])*second
	if s[0] == '-' {
		offset = -offset
	}
	return fixedZone(offset, "")
}

// ParseISO is fromisoformat for one of the three types.
func ParseISO(t *py.Type, text string) *Moment {
	var f fields
	var zone *Zone
	rest, ok := strings.TrimPrefix(text, "T"), true
	if t != TimeType {
		if len(text) > 5 && strings.Contains(text[4:6], "W") {
			panic(py.Unsupported("ISO week dates"))
		}
		var count int
		count, rest = cutGroups(text, "-", f[:], 4, 2, 2)
		ok = count == 3 && (rest == "" || t == DateTimeType)
	}
	if ok && (rest != "" || t == TimeType) {
		if t == DateTimeType {
			rest = rest[py.ByteOffset(rest, 1):]
		}
		if rest, ok = cutClock(rest, &f); ok && rest != "" {
			zone = parseOffset(strings.TrimPrefix(rest, " "))
			ok = zone != nil
		}
	}
	if !ok {
		panic(py.ValueError.Errorf("Invalid isoformat string: %s", py.Repr(py.Str(text))))
	}
	return build(t, f, zone)
}

// numeric describes a directive of strptime that reads a number.
type numeric struct{ fewest, most, low, high int }

var numerics = [128]numeric{
	'Y': {4, 4, 0, 9999}, 'y': {2, 2, 0, 99}, 'm': {1, 2, 1, 12}, 'd': {1, 2, 1, 31}, 'j': {1, 3, 1, 366},
	'H': {1, 2, 0, 23}, 'I': {1, 2, 1, 12}, 'M': {1, 2, 0, 59}, 'S': {1, 2, 0, 61},
}

var offsetPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:Z|[+-]\d\d:?[0-5]\d(?::?[0-5]\d)?)`) })

// reading collects what strptime finds, by directive.
type reading struct {
	values [128]int16
	seen   [128]bool
	micros int
	zone   *Zone
	rest   string
}

// match reads text by format. Like CPython's regular expression, it tries a longer number first and
// backs up to a shorter one.
func (r *reading) match(text, format string) bool {
	switch {
	case format == "":
		r.rest = text
		return true
	case py.IsSpace(rune(format[0])) && format[0] < 0x80:
		after := strings.TrimLeftFunc(text, py.IsSpace)
		return after != text && r.match(after, strings.TrimLeftFunc(format, py.IsSpace))
	case format[0] != '%' || strings.HasPrefix(format, "%%"):
		same := text != "" && (text[0] == format[0] || text[0] < 0x80 && strings.EqualFold(text[:1], format[:1]))
		if format[0] == '%' {
			format = format[1:]
		}
		return same && r.match(text[1:], format[1:])
	}
	code, format := format[1], format[2:]
	if code == 'd' && len(text) > 1 && text[0] == ' ' {
		text = "0" + text[1:]
	}
	for width, spec := numerics[code].most, numerics[code]; width >= max(spec.fewest, 1); width-- {
		if n, rest, ok := cutDigits(text, width); ok && n >= spec.low && n <= spec.high && r.match(rest, format) {
			r.values[code], r.seen[code] = int16(n), true
			return true
		}
	}
	if composite := composites[code]; composite != "" {
		return r.match(text, strings.Replace(composite, "%e", "%d", 1)+format)
	}
	rest, ok := r.word(code, text)
	return ok && r.match(rest, format)
}

func (r *reading) word(code byte, text string) (rest string, ok bool) {
	var choices []string
	switch code {
	case 'f':
		r.micros, rest, ok = cutFraction(text, 6)
		return rest, ok
	case 'z':
		offset := offsetPattern().FindString(text)
		if offset != "" {
			r.zone = parseOffset(offset)
		}
		return text[len(offset):], r.zone != nil
	case 'Z':
		choices = []string{"UTC", "GMT"}
	case 'p':
		choices = []string{"AM", "PM"}
	case 'a', 'A':
		for i := range time.Weekday(7) {
			choices = append(choices, i.String())
		}
	case 'b', 'B':
		for i := range time.Month(12) {
			choices = append(choices, (i + 1).String())
		}
	}
	for i, choice := range choices {
		if code == 'a' || code == 'b' {
			choice = choice[:3]
		}
		if len(text) >= len(choice) && strings.EqualFold(text[:len(choice)], choice) {
			if code|0x20 == 'b' {
				code, i = 'm', i+1
			}
			r.values[code], r.seen[code] = int16(i), true
			return text[len(choice):], true
		}
	}
	return text, false
}

func checkDirectives(format string) {
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			continue
		}
		switch i++; {
		case i == len(format):
			panic(py.ValueError.Errorf("stray %% in format '%s'", format))
		case strings.IndexByte("wuUWGV", format[i]) >= 0:
			panic(py.Unsupported("%%%c in strptime", format[i]))
		case strings.IndexByte("YymdjHIMSfzZpaAbBcxX%", format[i]) < 0:
			panic(py.ValueError.Errorf("'%c' is a bad directive in format '%s'", format[i], format))
		}
	}
}

func strptime(text, format string) *Moment {
	checkDirectives(format)
	var r reading
	r.values['Y'], r.values['m'], r.values['d'] = 1900, 1, 1
	if !r.match(text, format) {
		panic(py.ValueError.Errorf("time data %s does not match format %s", py.Repr(py.Str(text)), py.Repr(py.Str(format))))
	}
	if r.rest != "" {
		panic(py.ValueError.Errorf("unconverted data remains: %s", r.rest))
	}
	return build(DateTimeType, r.fields(), r.zone)
}

func (r *reading) fields() fields {
	f := fields{microField: r.micros}
	for i, code := range "YmdHMS" {
		f[i] = int(r.values[code])
	}
	if r.seen['y'] {
		f[yearField] = 1969 + (int(r.values['y'])+31)%100
	}
	if r.seen['I'] {
		f[hourField] = int(r.values['I']%12 + 12*r.values['p'])
	}
	if r.seen['j'] {
		f[yearField], f[monthField], f[dayField] = calendar.Date(calendar.Days(f[yearField], 1, 1) + int32(r.values['j']) - 1)
	}
	return f
}

// ParseMonthFirst reads 10/16/2036, with an optional time, as a datetime. It gives nil for other text.
func ParseMonthFirst(text string) *Moment {
	for _, clock := range []string{"", " %H:%M:%S", " %H:%M:%S.%f", " %H:%M", " %I:%M:%S %p", " %I:%M %p"} {
		if r := (reading{}); r.match(text, "%m/%d/%Y"+clock) && r.rest == "" {
			if f := r.fields(); calendar.Valid(f[yearField], f[monthField], f[dayField]) && f[secondField] < 60 {
				return build(DateTimeType, f, nil)
			}
		}
	}
	return nil
}
