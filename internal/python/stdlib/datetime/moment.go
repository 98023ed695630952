// Package datetime is Python's datetime, time and zoneinfo modules.
//
// Dates, times and datetimes are all a [Moment]: a clock's reading in microseconds, with or without a zone.
package datetime

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/calendar"
	py "github.com/penstock-etl/penstock/internal/python/object"
)

// Lengths in microseconds.
const (
	second = 1_000_000
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

// The three types of Moment.
var (
	DateType     = py.NewType("datetime.date", py.ObjectType)
	DateTimeType = py.NewType("datetime.datetime", DateType)
	TimeType     = py.NewType("datetime.time", py.ObjectType)
)

// Moment is a date, time or datetime. It never changes.
type Moment struct {
	py.Base
	Of *py.Type
	// Wall counts from 1970-01-01 on the moment's own clock, or for a time from midnight.
	Wall int64
	// Zone is nil for a naive moment.
	Zone *Zone
	fold bool
}

// Class returns date, time or datetime.
func (m *Moment) Class() *py.Type { return m.Of }

// The indexes of a moment's fields.
const (
	yearField = iota
	monthField
	dayField
	hourField
	minuteField
	secondField
	microField
)

var fieldNames = []string{"year", "month", "day", "hour", "minute", "second", "microsecond"}

type fields [7]int

// fieldRange returns which of the fields a type has.
func fieldRange(t *py.Type) (first, end int) {
	switch t {
	case DateType:
		return yearField, hourField
	case TimeType:
		return hourField, len(fieldNames)
	}
	return yearField, len(fieldNames)
}

func (m *Moment) days() int32 {
	days, _ := calendar.Split(m.Wall)
	return days
}

func (m *Moment) fields() fields {
	days, clock := calendar.Split(m.Wall)
	year, month, date := calendar.Date(days)
	return fields{year, month, date, int(clock / hour), int(clock % hour / minute), int(clock % minute / second), int(clock % second)}
}

// build checks the fields that t has, and ignores the others.
func build(t *py.Type, f fields, zone *Zone) *Moment {
	m := &Moment{Of: t}
	if t != TimeType {
		switch {
		case f[yearField] < 1 || f[yearField] > 9999:
			panic(py.ValueError.Errorf("year %d is out of range", f[yearField]))
		case f[monthField] < 1 || f[monthField] > 12:
			panic(py.ValueError.Errorf("month must be in 1..12"))
		case !calendar.Valid(f[yearField], f[monthField], f[dayField]):
			panic(py.ValueError.Errorf("day is out of range for month"))
		}
		m.Wall = int64(calendar.Days(f[yearField], f[monthField], f[dayField])) * day
	}
	if t == DateType {
		return m
	}
	for i, unit := range [...]struct{ micros, most int }{{hour, 23}, {minute, 59}, {second, 59}, {1, second - 1}} {
		n := f[hourField+i]
		if n < 0 || n > unit.most {
			panic(py.ValueError.Errorf("%s must be in 0..%d", fieldNames[hourField+i], unit.most))
		}
		m.Wall += int64(n) * int64(unit.micros)
	}
	m.Zone = zone
	return m
}

// moved returns a moment like m with another reading.
func (m *Moment) moved(wall int64) *Moment {
	if wall < batch.MinTimestamp || wall > batch.MaxTimestamp {
		panic(py.OverflowError.Errorf("date value out of range"))
	}
	return &Moment{Of: m.Of, Wall: wall, Zone: m.Zone}
}

// instant returns the microseconds since 1970 in UTC, or the reading of a naive moment.
func (m *Moment) instant() int64 {
	if m.Zone == nil {
		return m.Wall
	}
	return m.instantIn(m.Zone)
}

func (m *Moment) instantIn(zone *Zone) int64 {
	_, offset := zone.atWall(m.Wall, m.fold)
	return m.Wall - offset
}

// atInstant returns the datetime of an instant in a zone, or the naive local one if that is nil.
func atInstant(instant int64, zone *Zone) *Moment {
	clock := cmp.Or(zone, local)
	_, offset := clock.at(instant)
	m := (&Moment{Of: DateTimeType, Zone: zone}).moved(instant + offset)
	m.fold = m.instantIn(clock) != instant
	return m
}

// since subtracts moments of one type, unless only one of them has a zone.
func (m *Moment) since(other *Moment) (micros int64, ok bool) {
	if m.Zone == other.Zone {
		return m.Wall - other.Wall, true
	}
	return m.instant() - other.instant(), m.Zone != nil && other.Zone != nil
}

// Cmp orders moments of one type.
func (m *Moment) Cmp(other py.Value) (sign int, ok bool) {
	o, ok := other.(*Moment)
	if !ok || o.Of != m.Of {
		return 0, false
	}
	micros, ok := m.since(o)
	return cmp.Compare(micros, 0), ok
}

// Operate adds and subtracts.
func (m *Moment) Operate(op py.Op, other py.Value, reflected bool) py.Value {
	if m.Of == TimeType || op != py.Add && (op != py.Sub || reflected) {
		return nil
	}
	switch o := other.(type) {
	case delta:
		micros := o.micros
		if m.Of == DateType {
			days, _, _ := o.parts()
			micros = days * day
		}
		if op == py.Sub {
			micros = -micros
		}
		return m.moved(m.Wall + micros)
	case *Moment:
		if op == py.Sub && o.Of == m.Of {
			micros, ok := m.since(o)
			if !ok {
				panic(py.TypeError.Errorf("can't subtract offset-naive and offset-aware datetimes"))
			}
			return delta{micros: micros}
		}
	}
	return nil
}

func appendPadded(b []byte, n, width int) []byte {
	b = append(b, "000000"[:width]...)
	for i := len(b) - 1; n > 0; i, n = i-1, n/10 {
		b[i] += byte(n % 10)
	}
	return b
}

// ISO is isoformat(sep, timespec).
func (m *Moment) ISO(sep, timespec string) string {
	f, b := m.fields(), make([]byte, 0, 32)
	if m.Of != TimeType {
		b = appendPadded(append(appendPadded(append(appendPadded(b, f[yearField], 4), '-'), f[monthField], 2), '-'), f[dayField], 2)
		if m.Of == DateType {
			return string(b)
		}
		b = append(b, sep...)
	}
	length, ok := timespecLengths[timespec]
	if !ok {
		panic(py.ValueError.Errorf("Unknown timespec value"))
	}
	if timespec == "auto" && f[microField] == 0 {
		length = timespecLengths["seconds"]
	}
	start := len(b)
	b = appendPadded(append(appendPadded(append(appendPadded(b, f[hourField], 2), ':'), f[minuteField], 2), ':'), f[secondField], 2)
	b = appendPadded(append(b, '.'), f[microField], 6)[:start+length]
	if m.Zone != nil {
		b = append(b, offsetText(m.Wall-m.instant(), ":")...)
	}
	return string(b)
}

var timespecLengths = map[string]int{"hours": 2, "minutes": 5, "seconds": 8, "milliseconds": 12, "microseconds": 15, "auto": 15}

func (m *Moment) repr() string {
	f := m.fields()
	first, end := fieldRange(m.Of)
	for end > secondField && f[end-1] == 0 {
		end--
	}
	var parts []string
	for _, n := range f[first:end] {
		parts = append(parts, fmt.Sprint(n))
	}
	if m.fold {
		parts = append(parts, "fold=1")
	}
	if m.Zone != nil {
		parts = append(parts, "tzinfo="+m.Zone.repr())
	}
	return py.TypeName(m) + "(" + strings.Join(parts, ", ") + ")"
}

// weekday counts from Monday as 0.
func (m *Moment) weekday() int { return (int(calendar.Weekday(m.days())) + 6) % 7 }
