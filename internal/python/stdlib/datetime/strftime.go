package datetime

import (
	"strconv"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/internal/calendar"
	py "github.com/penstock-etl/penstock/internal/python/object"
)

// composites are the directives that stand for several, in the C locale.
var composites = map[byte]string{
	'c': "%a %b %e %H:%M:%S %Y", 'x': "%m/%d/%y", 'X': "%H:%M:%S", 'D': "%m/%d/%y", 'F': "%Y-%m-%d", 'T': "%H:%M:%S",
	'R': "%H:%M", 'r': "%I:%M:%S %p", 'h': "%b", 'n': "\n", 't': "\t",
}

// strftime follows the GNU C library, to which CPython on Linux hands the format.
func (m *Moment) strftime(format string) string {
	if m.Of == TimeType {
		m = &Moment{Of: DateTimeType, Wall: calendar.Join(calendar.Days(1900, 1, 1), m.Wall), Zone: m.Zone}
	}
	f, out := m.fields(), make([]byte, 0, 32)
	for {
		literal, rest, _ := strings.Cut(format, "%")
		if out = append(out, literal...); rest == "" {
			return string(append(out, format[len(literal):]...))
		}
		unpadded := len(rest) > 1 && rest[0] == '-'
		if unpadded {
			rest = rest[1:]
		}
		code := rest[0]
		format = rest[1:]
		n, width, numeric := m.number(code, &f)
		if !numeric {
			out = append(out, m.word(code, &f)...)
			continue
		}
		digits, padding := strconv.Itoa(n), "000000"
		if code == 'e' || code == 'k' || code == 'l' {
			padding = "  "
		}
		if !unpadded {
			out = append(out, padding[:max(width-len(digits), 0)]...)
		}
		out = append(out, digits...)
	}
}

func (m *Moment) number(code byte, f *fields) (n, width int, ok bool) {
	switch code {
	case 'Y':
		return f[yearField], 1, true
	case 'y':
		return f[yearField] % 100, 2, true
	case 'm':
		return f[monthField], 2, true
	case 'd', 'e':
		return f[dayField], 2, true
	case 'H', 'k':
		return f[hourField], 2, true
	case 'I', 'l':
		return (f[hourField]+11)%12 + 1, 2, true
	case 'M':
		return f[minuteField], 2, true
	case 'S':
		return f[secondField], 2, true
	case 'f':
		return f[microField], 6, true
	case 'j':
		return calendar.YearDay(m.days()), 3, true
	case 'w':
		return (m.weekday() + 1) % 7, 1, true
	case 'u':
		return m.weekday() + 1, 1, true
	case 'U':
		return (calendar.YearDay(m.days()) + 6 - (m.weekday()+1)%7) / 7, 2, true
	case 'W':
		return (calendar.YearDay(m.days()) + 6 - m.weekday()) / 7, 2, true
	case 'G':
		year, _ := calendar.ISOWeek(m.days())
		return year, 1, true
	case 'V':
		_, week := calendar.ISOWeek(m.days())
		return week, 2, true
	}
	return 0, 0, false
}

func (m *Moment) word(code byte, f *fields) string {
	switch code {
	case '%':
		return "%"
	case 'A':
		return calendar.Weekday(m.days()).String()
	case 'B':
		return time.Month(f[monthField]).String()
	case 'a', 'b':
		return m.word(code&^0x20, f)[:3]
	case 'p':
		return []string{"AM", "PM"}[f[hourField]/12]
	case 'z', 'Z':
		if m.Zone == nil {
			return ""
		}
		name, offset := m.Zone.atWall(m.Wall, m.fold)
		if code == 'Z' {
			return name
		}
		return offsetText(offset, "")
	}
	format, ok := composites[code]
	if !ok {
		panic(py.Unsupported("%%%c in strftime", code))
	}
	return m.strftime(format)
}
