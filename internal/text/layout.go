package text

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/calendar"
)

// code is one element of a layout.
type code uint8

const (
	literal code = iota
	year4
	year2
	monthNumber
	monthShort
	monthLong
	dayOfMonth
	hour24
	hour12
	minute
	second
	fraction
	meridiem
	weekday
)

type element struct {
	code code
	// width is the digits of a fraction, or 0 for as many as there are.
	width int
	// text is a literal, or the code as it was written.
	text string
}

// codes is in the order of matching, so that longer codes come first.
var codes = []element{
	{code: year4, text: "YYYY"}, {code: year2, text: "YY"},
	{code: monthLong, text: "MONTH"}, {code: monthShort, text: "MON"}, {code: monthNumber, text: "MM"},
	{code: dayOfMonth, text: "DD"}, {code: weekday, text: "DAY"}, {code: weekday, text: "DY"},
	{code: hour24, text: "HH24"}, {code: hour12, text: "HH12"}, {code: hour12, text: "HH"},
	{code: minute, text: "MI"}, {code: second, text: "SS"}, {code: fraction, text: "FF"},
	{code: meridiem, text: "AM"}, {code: meridiem, text: "PM"},
}

// pivot makes the two-digit years 00 to 68 mean 2000 to 2068, as POSIX does.
const pivot = 69

// Layout is a compiled format of dates and times, such as DD/MM/YYYY HH24:MI:SS.
// It is safe for concurrent use.
//
// The codes are YYYY, YY, MM, MON, MONTH, DD, DY, DAY, HH24, HH or HH12, MI, SS, FF or
// FF1 to FF9, and AM or PM, in any letter case. HH counts to 12 only beside AM
// or PM. Other characters, and any in double quotes, stand for themselves.
type Layout struct {
	source   string
	elements []element
	clock    bool
	// The kernels' views of it are nil unless it is of their kind.
	fixed  *fixedLayout
	placed *placedDate
}

// CompileLayout compiles a format.
func CompileLayout(format string) (*Layout, error) {
	l := &Layout{source: format}
	for rest := format; rest != ""; {
		var e element
		e, rest = cutElement(rest)
		l.elements = append(l.elements, e)
	}
	for i, e := range l.elements {
		if e.code == hour12 && !l.has(meridiem) {
			l.elements[i].code = hour24
		}
	}
	l.clock = l.has(hour24, hour12, minute, second, fraction)
	switch {
	case strings.Contains(format, "%") || !l.HasDate() && !l.HasClock():
		return nil, fmt.Errorf("got the format %q, want codes such as DD/MM/YYYY HH24:MI:SS", format)
	case !l.has(minute) && (l.has(hour24, hour12) && l.has(second) || l.monthStandsForMinute()):
		return nil, fmt.Errorf("the format %q has no minutes: MI is the minute, and MM the month", format)
	}
	l.fixed, l.placed = fixLayout(l.elements), placeDate(l.elements)
	return l, nil
}

// monthStandsForMinute finds the MM of HH:MM or MM:SS.
func (l *Layout) monthStandsForMinute() bool {
	isClock := func(i int) bool {
		return 0 <= i && i < len(l.elements) && slices.Contains([]code{hour24, hour12, second}, l.elements[i].code)
	}
	months := 0
	for i, e := range l.elements {
		if e.code != monthNumber {
			continue
		}
		if isClock(i-2) && l.elements[i-1].text == ":" || isClock(i+2) && l.elements[i+1].text == ":" {
			return true
		}
		months++
	}
	return l.clock && (months > 1 || months == 1 && !l.has(year4, year2, dayOfMonth))
}

func cutElement(format string) (e element, rest string) {
	for _, e := range codes {
		n := len(e.text)
		if len(format) < n || !strings.EqualFold(format[:n], e.text) {
			continue
		}
		if e.code == fraction && len(format) > n && format[n]-'1' < 9 {
			e.width, n = int(format[n]-'0'), n+1
		}
		e.text = format[:n]
		return e, format[n:]
	}
	if quoted, rest, closed := strings.Cut(format[1:], `"`); format[0] == '"' && closed {
		return element{text: quoted}, rest
	}
	return element{text: format[:1]}, format[1:]
}

// String returns the format as it was written.
func (l *Layout) String() string { return l.source }

// HasDate reports whether the layout has a year, month or day.
func (l *Layout) HasDate() bool {
	return l.has(year4, year2, monthNumber, monthShort, monthLong, dayOfMonth)
}

// HasClock reports whether the layout has any part of the time of day.
func (l *Layout) HasClock() bool { return l.clock }

func (l *Layout) has(wanted ...code) bool {
	return slices.ContainsFunc(l.elements, func(e element) bool { return slices.Contains(wanted, e.code) })
}

// Parse returns the microseconds since 1970 that s spells. Days, months and
// hours may have one digit. A missing day or month is the first, and a missing
// year is 1970. Digits past the microsecond are dropped.
func (l *Layout) Parse(s []byte) (micros int64, ok bool) {
	if year, month, day, plain := l.fixed.plainDate(s); plain {
		if !calendar.Valid(year, month, day) {
			return 0, false
		}
		return int64(calendar.Days(year, month, day)) * batch.MicrosPerDay, true
	}
	m := epoch
	rest, ok := l.scan(&m, TrimSpace(s))
	if !ok || len(rest) > 0 || !m.exists() {
		return 0, false
	}
	return m.micros(), true
}

// Accepts reports whether Parse would succeed.
func (l *Layout) Accepts(s []byte) bool {
	if year, month, day, plain := l.fixed.plainDate(s); plain {
		return calendar.Valid(year, month, day)
	}
	_, ok := l.Parse(s)
	return ok
}

// ParsePrefix is like Parse, but ignores what follows the layout's last code,
// unless that changes what was read.
func (l *Layout) ParsePrefix(s []byte) (micros int64, ok bool) {
	m := epoch
	rest, ok := l.scan(&m, TrimSpace(s))
	if !ok || !m.exists() || len(rest) > 0 && l.continuedBy(rest) {
		return 0, false
	}
	return m.micros(), true
}

// continuedBy reports whether the text after the last code belongs to the value:
// more digits of a year or of a part that stands alone, or the PM of an hour.
func (l *Layout) continuedBy(rest []byte) bool {
	last := len(l.elements) - 1
	if !isDigit(rest[0]) {
		rest = TrimSpace(rest)
		return l.has(hour24) && len(rest) >= 2 && isAnyOf(rest[:2], "PM")
	}
	switch l.elements[last].code {
	case year2:
		return true
	case literal, fraction, meridiem, monthShort, monthLong, weekday:
		return false
	default:
		return last > 0 && l.elements[last-1].code == literal
	}
}

// scan reads the start of s into m.
func (l *Layout) scan(m *moment, s []byte) (rest []byte, ok bool) {
	for i := range l.elements {
		switch e := &l.elements[i]; e.code {
		case literal:
			if len(s) == 0 && i == len(l.elements)-2 && l.elements[i+1].code == fraction {
				return s, true
			}
			s, ok = cutLiteral(s, e.text)
		case year4:
			m.year, s, ok = cutDigits(s, 4, 4)
		case year2:
			m.year, s, ok = cutDigits(s, 2, 2)
			m.year += 1900 + 100*bit.Of(m.year < pivot)
		case monthNumber:
			m.month, s, ok = cutDigits(s, 1, 2)
		case monthShort, monthLong:
			m.month, s, ok = cutMonth(s)
		case dayOfMonth:
			m.day, s, ok = cutDigits(s, 1, 2)
		case weekday:
			s, ok = cutWeekday(s)
		case hour24, hour12:
			m.hour, s, ok = cutDigits(s, 1, 2)
		case minute:
			m.minute, s, ok = cutDigits(s, 1, 2)
		case second:
			m.second, s, ok = cutDigits(s, 1, 2)
		case fraction:
			s, ok = m.cutFraction(s)
		case meridiem:
			s, ok = m.cutMeridiem(s)
		}
		if !ok {
			return s, false
		}
	}
	return s, true
}

func cutLiteral(s []byte, text string) (rest []byte, ok bool) {
	if len(s) < len(text) || borrow(s[:len(text)]) != text {
		return s, false
	}
	for s = s[len(text):]; text == " " && len(s) > 1 && s[0] == ' ' && isDigit(s[1]); {
		s = s[1:] // a day or an hour that is padded with a space
	}
	return s, true
}

func cutDigits(s []byte, least, most int) (value int, rest []byte, ok bool) {
	n := 0
	for ; n < most && n < len(s) && isDigit(s[n]); n++ {
		value = 10*value + int(s[n]-'0')
	}
	return value, s[n:], n >= least
}

// monthsByName has each month's short name and number, at a hash that no other has.
var monthsByName = func() (table [32]uint32) {
	for month := time.January; month <= time.December; month++ {
		name := shortName((*[3]byte)([]byte(month.String())))
		table[monthHash(name)] = name | uint32(month)<<24
	}
	return table
}()

func shortName(s *[3]byte) uint32 {
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | 0x202020
}

func monthHash(name uint32) uint32 { return (name>>8 + name>>16) & 31 }

// monthNamed returns 0 if three letters start no month's name.
func monthNamed(s *[3]byte) int {
	entry := monthsByName[monthHash(shortName(s))]
	return int(entry>>24) * bit.Of(entry&0xffffff == shortName(s))
}

// cutMonth reads an English month's name, whole or in three letters.
func cutMonth(s []byte) (month int, rest []byte, ok bool) {
	if len(s) < 3 {
		return 0, s, false
	}
	if month = monthNamed((*[3]byte)(s)); month == 0 {
		return 0, s, false
	}
	if len(s) == 3 || s[3] < 'A' {
		return month, s[3:], true
	}
	for _, name := range []string{time.Month(month).String(), "Sept"} {
		if len(s) >= len(name) && isAnyOf(s[:len(name)], name) {
			return month, s[len(name):], true
		}
	}
	return month, s[3:], true
}

// cutWeekday passes over an English day's name, whole or in three letters.
func cutWeekday(s []byte) (rest []byte, ok bool) {
	for day := range time.Weekday(7) {
		for _, name := range []string{day.String(), day.String()[:3]} {
			if len(s) >= len(name) && isAnyOf(s[:len(name)], name) {
				return s[len(name):], true
			}
		}
	}
	return s, false
}

// Append writes the microseconds since 1970 in the layout. A name is in
// capitals, unless its code is written as Mon, Month, Dy or Day.
func (l *Layout) Append(dst []byte, micros int64) []byte {
	m := momentOf(micros)
	for i := range l.elements {
		switch e := &l.elements[i]; e.code {
		case literal:
			dst = append(dst, e.text...)
		case year4:
			dst = appendPair(appendPair(dst, m.year/100), m.year%100)
		case year2:
			dst = appendPair(dst, m.year%100)
		case monthNumber:
			dst = appendPair(dst, m.month)
		case monthShort, monthLong:
			dst = appendName(dst, time.Month(m.month).String(), e)
		case dayOfMonth:
			dst = appendPair(dst, m.day)
		case weekday:
			dst = appendName(dst, time.UnixMicro(micros).UTC().Weekday().String(), e)
		case hour24:
			dst = appendPair(dst, m.hour)
		case hour12:
			dst = appendPair(dst, (m.hour+11)%12+1)
		case minute:
			dst = appendPair(dst, m.minute)
		case second:
			dst = appendPair(dst, m.second)
		case fraction:
			dst = appendPadded(dst, uint64(m.nanos), 9)
			if e.width > 0 {
				dst = dst[:len(dst)-9+e.width]
			}
		case meridiem:
			dst = append(dst, "AP"[m.hour/12], 'M')
		}
	}
	return dst
}

// widest is the most bytes that Append writes.
func (l *Layout) widest() int {
	size := 0
	for _, e := range l.elements {
		size += len(e.text) + 7*bit.Of(e.code == fraction || e.code == monthLong || e.code == weekday)
	}
	return size
}

func appendPair(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

func appendName(dst []byte, name string, e *element) []byte {
	if e.code == monthShort || len(e.text) == len("DY") {
		name = name[:3]
	}
	if e.text[0] <= 'Z' && e.text[1] > 'Z' {
		return append(dst, name...)
	}
	for i := range len(name) {
		dst = append(dst, name[i]&^0x20)
	}
	return dst
}
