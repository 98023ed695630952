package function

import (
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

// julianOfEpoch is the number that julian gives 1970-01-01.
const julianOfEpoch = 719_466

func datePartFunctions() []Function {
	return []Function{
		{"year(d date)", "The year.", "year('2024.02.29')", "2024", ofDate(year)},
		{"quarter(d date)", "The quarter, from 1 to 4.", "quarter('2024.05.01')", "2", ofDate(func(d int32) int32 { return (month(d) + 2) / 3 })},
		{"month(d date)", "The month, from 1 to 12.", "month('2024.02.29')", "2", ofDate(month)},
		{"day_in_month(d date)", "The day of the month.", "day_in_month('2024.02.29')", "29", ofDate(day)},
		{
			"day_in_year(d date)", "The day of the year, from 1.", "day_in_year('2024.02.29')", "60",
			ofDate(func(d int32) int32 { return int32(calendar.YearDay(d)) }),
		},
		{"day_in_week(d date)", "1 for Monday to 7 for Sunday.", "day_in_week('2024.02.29')", "4", ofDate(dayInWeek)},
		{
			"isweekend(d date)", "1 on Saturday and Sunday, and else 0.", "isweekend('2024.03.02')", "1",
			ofDate(func(d int32) int32 { return int32(bit.Of(dayInWeek(d) >= int32(time.Saturday))) }),
		},
		{
			"week_in_month(d date)", "The week, in blocks of seven days from the month's first.", "week_in_month('2024.02.29')", "5",
			ofDate(func(d int32) int32 { return (day(d) + 6) / 7 }),
		},
		{
			"week_in_year(d date, [kind text])",
			"The week in blocks of seven days from 1 January (`'WW'`, the default), or the ISO week (`'IW'`).",
			"week_in_year('2021.01.03', 'IW')", "53",
			withDefaults(withSetting(typed.Spec{Type: integerType, Safe: true}, choice("WW", "IW"), weekInYear, 1), 1, "WW"),
		},
		{"hour(t any)", "The hour of a time or timestamp.", "hour('2024.02.29 13:45:10')", "13", fixedPart("HH")},
		{"minute(t any)", "The minute of a time or timestamp.", "minute('2024.02.29 13:45:10')", "45", fixedPart("MI")},
		{"second(t any)", "The whole second of a time or timestamp.", "second('13:45:10')", "10", fixedPart("SS")},
		{
			"date_part(d any, part text)", "One of the parts `'YY'` (all four digits), `'MM'`, `'DD'`, `'HH'`, `'MI'` and `'SS'`.",
			"date_part('1990.12.31 23:59:00', 'MI')", "59", bindDatePart,
		},
		{
			"julian(d date)", "The day's number as SAP Data Services counts it, which is not the astronomers' Julian day.",
			"julian('1997.04.19')", "729436", ofDate(func(d int32) int32 { return d + julianOfEpoch }),
		},
		{
			"fiscal_day(start text, d date)", "The day of the fiscal year that starts on `start`, given as `'mm.dd'`.",
			"fiscal_day('03.01', '1999.04.20')", "51", withSetting(typed.Spec{Type: integerType, Safe: true}, parseYearStart, fiscalDay, 0),
		},
	}
}

func ofDate(part func(days int32) int32) Binder { return infallible(integerType, typed.Map(part)) }

func year(days int32) int32 {
	y, _, _ := calendar.Date(days)
	return int32(y)
}

func month(days int32) int32 {
	_, m, _ := calendar.Date(days)
	return int32(m)
}

func day(days int32) int32 {
	_, _, d := calendar.Date(days)
	return int32(d)
}

func dayInWeek(days int32) int32 { return (int32(calendar.Weekday(days))+6)%7 + 1 }

func weekInYear(c *typed.Call, kind *typed.Setting[int]) {
	dates := typed.Arg[int32](c, 0)
	typed.Each(c, func(row int) int32 {
		if iso, _ := kind.At(c, row); iso == 1 {
			_, week := calendar.ISOWeek(dates[row])
			return int32(week)
		}
		return int32(calendar.YearDay(dates[row])+6) / 7
	})
}

// The units of time, longest first.
const (
	unitYear = iota
	unitMonth
	unitDay
	unitHour
	unitMinute
	unitSecond
)

const microsPerSecond = 1_000_000

var unitMicros = [...]int64{
	unitDay: batch.MicrosPerDay, unitHour: 3600 * microsPerSecond, unitMinute: 60 * microsPerSecond, unitSecond: microsPerSecond,
}

// parseUnit reads a unit as date_part or date_diff spells it. M is the minute.
func parseUnit(texts []string) (int, error) {
	units := [...]int{unitYear, unitMonth, unitDay, unitHour, unitMinute, unitSecond, unitDay, unitHour, unitMinute, unitSecond, unitYear, unitHour}
	index, err := choice("YY", "MM", "DD", "HH", "MI", "SS", "D", "H", "M", "S", "YYYY", "HH24")(texts)
	return units[index], err
}

func fixedPart(part string) Binder { return withDefaults(bindDatePart, 1, part) }

// toMicros returns a time as it is, and anything else as a timestamp. Both count microseconds.
func toMicros(n *typed.Node) (*typed.Node, error) {
	if n.Kind() == schema.KindTime {
		return n, nil
	}
	if n.Kind() == schema.KindText && n.Constant() != nil {
		if clock, err := operator.ToTime(n); err == nil {
			return clock, nil
		}
	}
	return operator.ToTimestamp(n)
}

func bindDatePart(args []*typed.Node) (n *typed.Node, err error) {
	if args[0], err = toMicros(args[0]); err != nil {
		return nil, &typed.ArgumentError{Err: err}
	}
	return withSetting(typed.Spec{Type: integerType, Safe: true}, unitOf(args[0]), func(c *typed.Call, setting *typed.Setting[int]) {
		moments := typed.Arg[int64](c, 0)
		typed.Each(c, func(row int) int32 {
			unit, _ := setting.At(c, row)
			switch days, clock := calendar.Split(moments[row]); unit {
			case unitYear:
				return year(days)
			case unitMonth:
				return month(days)
			case unitDay:
				return day(days)
			case unitHour:
				return int32(clock / microsPerSecond / 3600)
			case unitMinute:
				return int32(clock / microsPerSecond / 60 % 60)
			default:
				return int32(clock / microsPerSecond % 60)
			}
		})
	}, 1)(args)
}

// unitOf parses the units that a value has.
func unitOf(n *typed.Node) func([]string) (int, error) {
	return func(texts []string) (int, error) {
		unit, err := parseUnit(texts)
		if err == nil && unit < unitHour && n.Kind() == schema.KindTime {
			err = operator.Mismatch(n, "a date for "+texts[0])
		}
		return unit, err
	}
}
