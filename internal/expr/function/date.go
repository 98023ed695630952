package function

import (
	"fmt"
	"time"

	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

func dateFunctions() []Function {
	return []Function{
		{
			"sysdate()", "The local date. It prints as a date and fits a DATE, but carries the time for whatever asks for it.",
			"sysdate() > '2020.01.01'", "1", bindClock(time.Now, true),
		},
		{
			"sysutcdate()", "Like `sysdate`, in UTC.", "sysutcdate() > '2020.01.01'", "1",
			bindClock(func() time.Time { return time.Now().UTC() }, true),
		},
		{"systimestamp()", "The local date and time.", "systimestamp() > '2020.01.01'", "1", bindClock(time.Now, false)},
		{
			"systime()", "The local time of day, in whole seconds.", "systime() >= '00:00:00'", "1",
			func([]*typed.Node) (*typed.Node, error) {
				return operator.ToTime(clock(func() time.Time { return time.Now().Truncate(time.Second) }, false))
			},
		},
		{
			"add_months(d moment, n integer)",
			"`d` moved by `n` months. A month's last day stays the last, and a day that the new month lacks becomes its last.",
			"add_months('2023.02.28', 1)", "2023.03.31", bindMoveDay(addMonths),
		},
		{"last_date(d moment)", "The last day of the month.", "last_date('2024.02.01')", "2024.02.29", bindMoveDay(lastDate)},
		{
			"date_trunc(d moment, unit text)", "The start of the year, month, day, hour, minute or second; units as in `date_part`.",
			"date_trunc('2024.02.29', 'MM')", "2024.02.01", bindDateTrunc,
		},
		{
			"date_diff(from any, to any, unit text)",
			"The whole units from one date or time to another: `'D'`, `'H'`, `'M'` (minutes), `'S'`, `'MM'` (months) or `'YY'`.",
			"date_diff('2000.06.15', '2024.06.14', 'YY')", "23", bindDateDiff,
		},
		{
			"make_date(year integer, month integer, day integer)", "The date with those parts.",
			"make_date(2024, 2, 29)", "2024.02.29", Of(typed.Spec{Type: dateType, Kernel: makeDate}),
		},
		{
			"concat_date_time(d date, t time)", "The timestamp of a date and a time.",
			"concat_date_time('2024.02.29', '13:45:00')", "2024.02.29 13:45:00", infallible(timestampType, func(c *typed.Call) {
				dates, clocks := typed.Arg[int32](c, 0), typed.Arg[int64](c, 1)
				typed.Each(c, func(row int) int64 { return calendar.Join(dates[row], clocks[row]) })
			}),
		},
		{
			"julian_to_date(n integer)", "The inverse of `julian`.", "julian_to_date(729436)", "1997.04.19",
			func(args []*typed.Node) (*typed.Node, error) {
				return operator.Arithmetic("+", typed.Fixed(dateType, int32(-julianOfEpoch)), args[0])
			},
		},
		{
			"num_to_interval(n number, unit text)", "`n` of `'D'`, `'H'`, `'M'` or `'S'` as an interval, which is a number of days.",
			"to_date('2024.02.29') + num_to_interval(90, 'M')", "2024.02.29 01:30:00", bindToInterval,
		},
		{
			"interval_to_char(interval number, unit text)", "The whole `'D'`, `'H'`, `'M'` or `'S'` in an interval, as text.",
			"interval_to_char(to_date('2024.03.01') - to_date('2024.02.28'), 'H')", "48", bindFromInterval,
		},
	}
}

func bindClock(now func() time.Time, standsForDate bool) Binder {
	return func([]*typed.Node) (*typed.Node, error) { return clock(now, standsForDate), nil }
}

func clock(now func() time.Time, standsForDate bool) *typed.Node {
	return typed.Apply(typed.Spec{Type: timestampType, Loose: standsForDate, Safe: true, Effect: typed.Volatile, Kernel: func(c *typed.Call) {
		instant := now()
		_, offset := instant.Zone()
		wall := instant.UnixMicro() + int64(offset)*microsPerSecond
		typed.Each(c, func(int) int64 { return wall })
	}})
}

// bindMoveDay binds a function that changes the day of a date or timestamp, and keeps its time.
func bindMoveDay(move func(c *typed.Call, row int, days int32) int32) Binder {
	return func(args []*typed.Node) (*typed.Node, error) {
		return typed.Apply(typed.Spec{Type: args[0].Type, Loose: args[0].Loose, Kernel: func(c *typed.Call) {
			if c.Out.Kind == schema.KindDate {
				dates := typed.Arg[int32](c, 0)
				typed.Each(c, func(row int) int32 { return move(c, row, dates[row]) })
				return
			}
			moments := typed.Arg[int64](c, 0)
			typed.Each(c, func(row int) int64 {
				days, clock := calendar.Split(moments[row])
				return calendar.Join(move(c, row, days), clock)
			})
		}}, args...), nil
	}
}

func addMonths(c *typed.Call, row int, days int32) int32 {
	moved := shiftMonths(c, row, days)
	if day(days+1) == 1 {
		return lastDate(c, row, moved)
	}
	return moved
}

func lastDate(_ *typed.Call, _ int, days int32) int32 {
	y, m, d := calendar.Date(days)
	return days + int32(calendar.DaysInMonth(y, m)-d)
}

func bindDateTrunc(args []*typed.Node) (*typed.Node, error) {
	original := args[0]
	var err error
	if args[0], err = operator.ToTimestamp(original); err != nil {
		return nil, err
	}
	spec := typed.Spec{Type: args[0].Type, Safe: true}
	start, err := withSetting(spec, parseUnit, func(c *typed.Call, setting *typed.Setting[int]) {
		moments := typed.Arg[int64](c, 0)
		typed.Each(c, func(row int) int64 {
			unit, _ := setting.At(c, row)
			switch days, clock := calendar.Split(moments[row]); unit {
			case unitYear:
				return calendar.Join(days+1-int32(calendar.YearDay(days)), 0)
			case unitMonth:
				return calendar.Join(days+1-day(days), 0)
			default:
				return moments[row] - clock%unitMicros[unit]
			}
		})
	}, 1)(args)
	if err != nil || original.Kind() != schema.KindDate {
		return start, err
	}
	return operator.ToDate(start)
}

func bindDateDiff(args []*typed.Node) (n *typed.Node, err error) {
	ends := args[:2]
	if ends[0].Kind() != schema.KindText || ends[1].Kind() != schema.KindText {
		if ends, err = operator.Comparable(ends...); err != nil {
			return nil, err
		}
	}
	for i, end := range ends {
		if args[i], err = toMicros(end); err != nil {
			return nil, &typed.ArgumentError{Index: i, Err: err}
		}
	}
	if args[0].Kind() != args[1].Kind() {
		return nil, &typed.ArgumentError{Index: 1, Err: operator.Mismatch(args[1], args[0].Type.TypeName())}
	}
	return withSetting(typed.Spec{Type: bigIntType, Safe: true}, unitOf(args[0]), func(c *typed.Call, setting *typed.Setting[int]) {
		from, to := typed.Arg[int64](c, 0), typed.Arg[int64](c, 1)
		typed.Each(c, func(row int) int64 {
			switch unit, _ := setting.At(c, row); unit {
			case unitYear:
				return wholeMonths(from[row], to[row]) / 12
			case unitMonth:
				return wholeMonths(from[row], to[row])
			default:
				return (to[row] - from[row]) / unitMicros[unit]
			}
		})
	}, 2)(args)
}

// wholeMonths counts a month as complete on the same day of a later month, or its last if it has no such day.
func wholeMonths(from, to int64) int64 {
	if to < from {
		return -wholeMonths(to, from)
	}
	fromDays, clock := calendar.Split(from)
	toDays, _ := calendar.Split(to)
	months := int64(12*(year(toDays)-year(fromDays)) + month(toDays) - month(fromDays))
	if due, _ := calendar.AddMonths(fromDays, months); calendar.Join(due, clock) > to {
		months--
	}
	return months
}

func makeDate(c *typed.Call) {
	years, months, days := typed.Arg[int64](c, 0), typed.Arg[int64](c, 1), typed.Arg[int64](c, 2)
	typed.Each(c, func(row int) int32 {
		y, m, d := int(years[row]), int(months[row]), int(days[row])
		if !calendar.Valid(y, m, d) {
			c.Failf(row, "there is no date with year %d, month %d and day %d", y, m, d)
			return 0
		}
		return calendar.Days(y, m, d)
	})
}

func parseYearStart(texts []string) (time.Time, error) {
	start, err := time.Parse("1.2", texts[0])
	if err != nil {
		return start, fmt.Errorf("got %q, want a month and day such as '04.01'", texts[0])
	}
	return start, nil
}

func fiscalDay(c *typed.Call, setting *typed.Setting[time.Time]) {
	dates := typed.Arg[int32](c, 1)
	typed.Each(c, func(row int) int32 {
		start, _ := setting.At(c, row)
		_, m, d := start.Date()
		y := int(year(dates[row]))
		y -= bit.Of(calendar.Days(y, int(m), d) > dates[row])
		return dates[row] - calendar.Days(y, int(m), d) + 1
	})
}

// intervalUnit returns the microseconds in the unit that a call's second argument names.
func intervalUnit(args []*typed.Node) (*typed.Node, error) {
	n, err := withSetting(typed.Spec{Type: bigIntType, Safe: true}, choice("D", "H", "M", "S"), func(c *typed.Call, setting *typed.Setting[int]) {
		typed.Each(c, func(row int) int64 {
			index, _ := setting.At(c, row)
			return unitMicros[unitDay+index]
		})
	}, 0)(args[1:])
	if err != nil {
		return nil, &typed.ArgumentError{Index: 1, Err: err}
	}
	return n, nil
}

func bindToInterval(args []*typed.Node) (*typed.Node, error) {
	unit, err := intervalUnit(args)
	if err != nil {
		return nil, err
	}
	micros, err := operator.Arithmetic("*", args[0], unit)
	if err != nil {
		return nil, err
	}
	return operator.Interval(micros)
}

func bindFromInterval(args []*typed.Node) (*typed.Node, error) {
	unit, err := intervalUnit(args)
	if err != nil {
		return nil, err
	}
	micros, err := operator.Microseconds(args[0])
	if err != nil {
		return nil, err
	}
	return operator.ToText(typed.Apply(typed.Spec{Type: bigIntType, Safe: true, Kernel: func(c *typed.Call) {
		micros, units := typed.Arg[int64](c, 0), typed.Arg[int64](c, 1)
		typed.Each(c, func(row int) int64 { return micros[row] / units[row] })
	}}, micros, unit))
}
