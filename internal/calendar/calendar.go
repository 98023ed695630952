// Package calendar converts between days since 1970-01-01 and dates of the
// proleptic Gregorian calendar, without package time's cost for each value.
//
// Conversions are right for years -30,000 to 30,000 and never fail outside
// them, so a kernel may run them on the unspecified value under a NULL.
package calendar

import (
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
)

// The arithmetic counts from 1 March of a year far enough back to need no
// signs, and at the start of a 400-year cycle. A leap day then ends its year.
const (
	daysPerCycle = 146_097
	cyclesBack   = 82
	yearShift    = 400 * cyclesBack
	dayShift     = 719_468 + daysPerCycle*cyclesBack
)

// Days returns the number of a date. A day past the month's end runs on into the next month.
func Days(year, month, day int) int32 {
	y, m := uint32(year+yearShift), uint32(month)
	if m < 3 {
		y, m = y-1, m+12
	}
	century := y / 100
	return int32(1461*y/4-century+century/4+(979*m-2919)/32) + int32(day-1-dayShift)
}

// Date is the inverse of [Days].
func Date(days int32) (year, month, day int) {
	quarters := 4*uint32(days+dayShift) + 3
	inCentury := quarters%daysPerCycle | 3
	dayOfYear := inCentury % 1461 / 4
	y := quarters/daysPerCycle*100 + inCentury/1461
	packed := 2141*dayOfYear + 197_913 // the month above 16 bits, the day's share of it below
	m := packed >> 16
	if m > 12 {
		y, m = y+1, m-12
	}
	return int(y) - yearShift, int(m), int(packed&0xffff/2141) + 1
}

// IsLeap reports whether a year has a 29 February.
func IsLeap(year int) bool { return year%4 == 0 && (year%100 != 0 || year%400 == 0) }

// DaysInMonth returns the length of a month from 1 to 12.
func DaysInMonth(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month>>3)&1
	case IsLeap(year):
		return 29
	}
	return 28
}

// commonLengths has the length of each month of a common year, between two that do not exist.
var commonLengths = [...]uint8{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0}

// Valid reports whether a date exists, in years 1 to 9999. Only a 29 February takes a branch.
func Valid(year, month, day int) bool {
	length := uint(commonLengths[min(uint(month), 13)])
	if (month^2)|(day^29) == 0 && IsLeap(year) {
		length++
	}
	return bit.Of(uint(year-1) < 9999)&bit.Of(uint(day-1) < length) != 0
}

// InRange reports whether a day is in years 1 to 9999.
func InRange(days int64) bool { return batch.MinDate <= days && days <= batch.MaxDate }

// Weekday returns the day of the week.
func Weekday(days int32) time.Weekday { return time.Weekday((days%7 + 11) % 7) }

// YearDay returns the day of the year, from 1.
func YearDay(days int32) int {
	year, _, _ := Date(days)
	return int(days-Days(year, 1, 1)) + 1
}

// ISOWeek returns the week of ISO 8601, and the year that it belongs to.
func ISOWeek(days int32) (year, week int) {
	thursday := days + 3 - int32(Weekday(days)+6)%7
	year, _, _ = Date(thursday)
	return year, int(thursday-Days(year, 1, 1))/7 + 1
}

// AddMonths moves a date by whole months, to the month's last day if it has no
// such day. It reports whether the result is in years 1 to 9999.
func AddMonths(days int32, months int64) (int32, bool) {
	year, month, day := Date(days)
	start := int64(year*12 + month - 1)
	if months < 12-start || months >= 10_000*12-start {
		return 0, false
	}
	year, month = int(start+months)/12, int(start+months)%12+1
	return Days(year, month, min(day, DaysInMonth(year, month))), true
}

// Split returns the day of a timestamp, and its microseconds since midnight.
func Split(timestamp int64) (days int32, clock int64) {
	days, clock = int32(timestamp/batch.MicrosPerDay), timestamp%batch.MicrosPerDay
	if clock < 0 {
		return days - 1, clock + batch.MicrosPerDay
	}
	return days, clock
}

// Join is the inverse of [Split].
func Join(days int32, clock int64) int64 { return int64(days)*batch.MicrosPerDay + clock }
