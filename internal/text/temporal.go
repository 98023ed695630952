package text

import (
	"bytes"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/schema"
)

const microsPerSecond = 1_000_000

var isoDate, dottedDate = constantLayout("YYYY-MM-DD"), constantLayout("YYYY.MM.DD")

func constantLayout(format string) func() *Layout {
	return sync.OnceValue(func() *Layout {
		layout, _ := CompileLayout(format)
		return layout
	})
}

// moment is the parts of a date and a time, which need not exist.
type moment struct {
	year, month, day            int
	hour, minute, second, nanos int
	half                        byte // 'a' or 'p' on a 12-hour clock
	finer                       bool // digits past the nanosecond are not all zero
	clock, zone                 bool // whether they were written
	offset                      int  // seconds east of UTC
}

var epoch = moment{year: 1970, month: 1, day: 1}

func momentOf(micros int64) (m moment) {
	days, clock := calendar.Split(micros)
	m.year, m.month, m.day = calendar.Date(days)
	seconds := int(clock / microsPerSecond)
	m.hour, m.minute, m.second = seconds/3600, seconds/60%60, seconds%60
	m.nanos = int(clock%microsPerSecond) * 1000
	return m
}

func (m *moment) exists() bool {
	return calendar.Valid(m.year, m.month, m.day) && m.hour < 24 && m.minute < 60 && m.second < 60 && (m.half == 0 || m.hour <= 12)
}

// micros ignores the offset, and digits past the microsecond.
func (m *moment) micros() int64 {
	hour := m.hour
	if m.half != 0 {
		hour = hour%12 + 12*bit.Of(m.half == 'p')
	}
	seconds := int64(calendar.Days(m.year, m.month, m.day))*86400 + int64(hour*3600+m.minute*60+m.second)
	return seconds*microsPerSecond + int64(m.nanos/1000)
}

func (m *moment) cutFraction(s []byte) (rest []byte, ok bool) {
	m.nanos, rest, ok = cutDigits(s, 1, 9)
	m.nanos *= int(powersOfTen[9-len(s)+len(rest)])
	for ; len(rest) > 0 && isDigit(rest[0]); rest = rest[1:] {
		m.finer = m.finer || rest[0] != '0'
	}
	return rest, ok
}

func (m *moment) cutMeridiem(s []byte) (rest []byte, ok bool) {
	if len(s) < 2 || !isAnyOf(s[:2], "am", "pm") {
		return s, false
	}
	m.half = s[0] | 0x20
	return s[2:], true
}

// cutClock reads H:MM, with optional seconds, fraction and AM or PM.
func (m *moment) cutClock(s []byte) (rest []byte, ok bool) {
	if m.hour, s, ok = cutDigits(s, 1, 2); !ok || len(s) == 0 || s[0] != ':' {
		return s, false
	}
	if m.minute, s, ok = cutDigits(s[1:], 2, 2); ok && len(s) > 0 && s[0] == ':' {
		if m.second, s, ok = cutDigits(s[1:], 2, 2); ok && len(s) > 0 && (s[0] == '.' || s[0] == ',') {
			s, ok = m.cutFraction(s[1:])
		}
	}
	if len(s) > 1 {
		if rest, found := m.cutMeridiem(TrimSpace(s)); found {
			s = rest
		}
	}
	return s, ok
}

// readZone reads all of s as Z, UTC or an offset such as +02, -0530 or +05:30.
func (m *moment) readZone(s []byte) bool {
	if s = TrimSpace(s); isAnyOf(s, "z", "utc", "gmt") {
		return true
	}
	negative, digits := cutSign(s)
	hours, rest, ok := cutDigits(digits, 2, 2)
	minutes := 0
	if ok && len(rest) > 0 {
		minutes, rest, ok = cutDigits(bytes.TrimPrefix(rest, []byte(":")), 2, 2)
	}
	m.offset = (hours*3600 + minutes*60) * (1 - 2*bit.Of(negative))
	return ok && len(digits) < len(s) && len(rest) == 0 && hours < 24 && minutes < 60
}

// scan reads all of s in a layout or, with none, as a time of day.
func (m *moment) scan(layout *Layout, s []byte) (ok bool) {
	if layout == nil {
		s, ok = m.cutClock(s)
	} else if s, ok = layout.scan(m, s); ok && len(s) > 0 && !layout.clock {
		if s[0] != ' ' && s[0] != 'T' && s[0] != ',' {
			return false
		}
		s, ok = m.cutClock(TrimSpace(s[1:]))
		m.clock = true
	} else {
		m.clock = layout.clock
	}
	m.zone = len(s) > 0
	return ok && (!m.zone || m.readZone(s))
}

// parseTemporal is the general form for dates, times and timestamps.
func (p *Parser) parseTemporal(s []byte) (int64, flaw) {
	m, layout := epoch, p.spelling.Layout
	if layout == nil && p.kind != schema.KindTime {
		if layout = isoDate(); p.spelling.Dotted && bytes.IndexByte(s, '.') == len("YYYY") {
			layout = dottedDate()
		}
	}
	switch {
	case !m.scan(layout, s):
		return 0, malformed
	case !m.exists():
		return 0, noSuchDate
	case m.offset != 0 && !p.field.Timezone:
		return 0, hasZone
	}
	micros := m.micros() - int64(m.offset)*microsPerSecond
	if p.kind == schema.KindDate {
		if micros%batch.MicrosPerDay != 0 || m.nanos != 0 || m.finer {
			return 0, hasClock
		}
		return micros / batch.MicrosPerDay, sound
	}
	unit := int(powersOfTen[9-p.fractionDigits()]) // in nanoseconds
	if surplus := m.nanos % unit; surplus != 0 || m.finer {
		if p.field.Rounding == "" {
			return 0, tooPrecise
		}
		micros -= int64(surplus / 1000)
		hundredths := 100*(m.nanos/unit&1) + 10*(10*surplus/unit) + bit.Of(10*surplus%unit != 0 || m.finer)
		if roundsAway(int64(hundredths), false, p.field.Rounding) {
			micros += int64(unit / 1000)
		}
	}
	if p.kind == schema.KindTime && p.field.Timezone {
		micros = (micros%batch.MicrosPerDay + batch.MicrosPerDay) % batch.MicrosPerDay
	}
	if micros < batch.MinTimestamp || micros > batch.MaxTimestamp ||
		p.kind == schema.KindTime && uint64(micros) >= batch.MicrosPerDay {
		return 0, outOfRange
	}
	return micros, sound
}

func (p *Parser) fractionDigits() int {
	if p.field.Scale == 0 {
		return 6
	}
	return p.field.Scale
}

// Moment is what the text of a date, a time or a timestamp says beside its value.
type Moment struct {
	// Clock is whether a time of day was written, and Zone whether a zone was.
	Clock, Zone bool
	// Finer is whether it has digits past the microsecond that are not zero.
	Finer bool
}

// ScanMoment reports whether s, which has no spaces around it, is a date or a
// time that exists, in this spelling. With no layout that is a time alone.
func (spelling Spelling) ScanMoment(s []byte) (Moment, bool) {
	m := epoch
	ok := m.scan(spelling.Layout, s) && m.exists()
	return Moment{Clock: m.clock, Zone: m.zone, Finer: m.finer || m.nanos%1000 != 0}, ok
}
