package datetime

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/calendar"
	py "github.com/penstock-etl/penstock/internal/python/object"
)

// Define fills the datetime module.
func Define(m *py.Module) {
	m.Types(DateType, DateTimeType, TimeType, deltaType, timezoneType, tzinfoType)
	m.Members["UTC"], m.Members["MINYEAR"], m.Members["MAXYEAR"] = UTC, py.Int(1), py.Int(9999)
}

var isoCalendarType = py.NewRecordType("datetime.IsoCalendarDate", []string{"year", "week", "weekday"}, nil)

// changed applies arguments that list t's fields and then, if it has one, its tzinfo.
func changed(t *py.Type, f fields, zone *Zone, a py.Args) *Moment {
	first, end := fieldRange(t)
	for i := first; i < end; i++ {
		f[i] = a.IntOr(i-first, f[i])
	}
	if last := len(a.V) - 1; t != DateType && a.V[last] != nil {
		zone = zoneArg(a.V[last])
	}
	if t == TimeType && zone != nil && zone.location != nil {
		panic(py.Unsupported("a time with a ZoneInfo"))
	}
	return build(t, f, zone)
}

func momentArg(v py.Value, want *py.Type) *Moment {
	m, ok := v.(*Moment)
	if !ok || !m.Of.Extends(want) {
		panic(py.TypeError.Errorf("argument must be datetime.%s, not %s", want.Name, py.TypeName(v)))
	}
	return m
}

// instantArg reads seconds since 1970.
func instantArg(v py.Value) int64 {
	if !py.IsInt(v) && py.TypeOf(v) != py.FloatType {
		panic(py.TypeError.Errorf("'%s' object cannot be interpreted as an integer", py.TypeName(v)))
	}
	whole, fraction := math.Modf(py.AsFloat(v))
	if !(whole >= batch.MinTimestamp/second && whole <= batch.MaxTimestamp/second) {
		panic(py.ValueError.Errorf("year %d is out of range", time.Unix(int64(whole), 0).UTC().Year()))
	}
	return int64(whole)*second + int64(math.RoundToEven(fraction*second))
}

func (m *Moment) as(t *py.Type) *Moment { return build(t, m.fields(), nil) }

func defineCommon(t *py.Type) {
	first, end := fieldRange(t)
	get, method := py.Getters[*Moment](t), py.Methods[*Moment](t)
	for i := first; i < end; i++ {
		get(fieldNames[i], func(m *Moment) py.Value { return py.Int(m.fields()[i]) })
	}
	params := strings.Join(fieldNames[first:end], "=, ") + "="
	if t != DateType {
		params += ", tzinfo="
	}
	t.Constructor("("+strings.Replace(params, "year=, month=, day=", "year, month, day", 1)+")", func(a py.Args) py.Value {
		return changed(t, fields{}, nil, a)
	})
	method("replace("+params+")", func(m *Moment, a py.Args) py.Value {
		replaced := changed(t, m.fields(), m.Zone, a)
		replaced.fold = m.fold
		return replaced
	})
	t.Members["min"], t.Members["max"] = build(t, fields{1, 1, 1}, nil), build(t, fields{9999, 12, 31, 23, 59, 59, second - 1}, nil)
	t.Static("fromisoformat(text)", func(a py.Args) py.Value {
		text, ok := a.V[0].(py.Str)
		if !ok {
			panic(py.TypeError.Errorf("fromisoformat: argument must be str"))
		}
		return ParseISO(t, string(text))
	})
	method("strftime(format)", func(m *Moment, a py.Args) py.Value { return py.Str(m.strftime(a.Str(0))) })
	method("__str__()", func(m *Moment, _ py.Args) py.Value { return py.Str(m.ISO(" ", "auto")) })
	method("__repr__()", func(m *Moment, _ py.Args) py.Value { return py.Str(m.repr()) })
	method("__hash__()", func(m *Moment, _ py.Args) py.Value { return py.Int(m.instant()) })
	method("__format__(spec)", func(m *Moment, a py.Args) py.Value {
		if a.Str(0) == "" {
			return py.Str(m.ISO(" ", "auto"))
		}
		return py.Str(m.strftime(a.Str(0)))
	})
	for order := py.Less; order <= py.GreaterEqual; order++ { // reached only when Cmp has no answer
		method(order.Method()+"(other)", func(m *Moment, a py.Args) py.Value {
			switch other := py.TypeOf(a.V[0]); {
			case other == m.Of:
				panic(py.TypeError.Errorf("can't compare offset-naive and offset-aware %ss", t.Name))
			case other.Extends(DateType) && m.Of != TimeType:
				panic(py.TypeError.Errorf("can't compare datetime.datetime to datetime.date"))
			}
			return py.NotImplemented
		})
	}
}

func fromISOWeek(year, week, weekday int) *Moment {
	january4 := build(DateType, fields{year, 1, 4}, nil)
	m := january4.moved(january4.Wall + int64(7*(week-1)+weekday-1-january4.weekday())*day)
	if actual, _ := calendar.ISOWeek(m.days()); actual != year || weekday < 1 || weekday > 7 {
		panic(py.ValueError.Errorf("Invalid week: %d", week))
	}
	return m
}

func defineDate() {
	const firstOrdinal = 1 - batch.MinDate
	DateType.Lacks = "resolution"
	for _, t := range []*py.Type{DateType, DateTimeType} {
		t.Static("today()", func(py.Args) py.Value { return atInstant(time.Now().UnixMicro(), nil).as(t) })
		t.Static("fromordinal(ordinal)", func(a py.Args) py.Value {
			if a.Int(0) < 1 || a.Int(0) > batch.MaxDate+firstOrdinal {
				panic(py.ValueError.Errorf("ordinal must be >= 1"))
			}
			return &Moment{Of: t, Wall: int64(a.Int(0)-firstOrdinal) * day}
		})
		t.Static("fromisocalendar(year, week, day)", func(a py.Args) py.Value { return fromISOWeek(a.Int(0), a.Int(1), a.Int(2)).as(t) })
	}
	DateType.Static("fromtimestamp(timestamp)", func(a py.Args) py.Value { return atInstant(instantArg(a.V[0]), nil).as(DateType) })
	method := py.Methods[*Moment](DateType)
	method("isoformat()", func(m *Moment, _ py.Args) py.Value { return py.Str(m.ISO("", "")) })
	method("ctime()", func(m *Moment, _ py.Args) py.Value { return py.Str(m.strftime("%c")) })
	method("toordinal()", func(m *Moment, _ py.Args) py.Value { return py.Int(m.days() + firstOrdinal) })
	method("weekday()", func(m *Moment, _ py.Args) py.Value { return py.Int(m.weekday()) })
	method("isoweekday()", func(m *Moment, _ py.Args) py.Value { return py.Int(m.weekday() + 1) })
	method("timetuple()", func(m *Moment, _ py.Args) py.Value { return m.structTime() })
	method("isocalendar()", func(m *Moment, _ py.Args) py.Value {
		year, week := calendar.ISOWeek(m.days())
		return &py.Record{Of: isoCalendarType, Items: py.Tuple{py.Int(year), py.Int(week), py.Int(m.weekday() + 1)}}
	})
}

func defineZoned(t *py.Type) {
	t.Lacks = "dst fold resolution timetz utctimetuple"
	zoned := func(answer func(m *Moment) py.Value) func(*Moment, py.Args) py.Value {
		return func(m *Moment, _ py.Args) py.Value {
			if m.Zone == nil {
				return py.None
			}
			return answer(m)
		}
	}
	py.Getters[*Moment](t)("tzinfo", func(m *Moment) py.Value {
		return zoned(func(m *Moment) py.Value { return m.Zone })(m, py.Args{})
	})
	method := py.Methods[*Moment](t)
	method("utcoffset()", zoned(func(m *Moment) py.Value { return delta{micros: m.Wall - m.instant()} }))
	method("tzname()", zoned(func(m *Moment) py.Value { return py.Str(m.strftime("%Z")) }))
}

func defineDateTime() {
	t := DateTimeType
	t.Static("now(tz=)", func(a py.Args) py.Value { return atInstant(time.Now().UnixMicro(), zoneArg(a.V[0])) })
	t.Static("utcnow()", func(py.Args) py.Value { return &Moment{Of: t, Wall: time.Now().UnixMicro()} })
	t.Static("fromtimestamp(timestamp, tz=)", func(a py.Args) py.Value { return atInstant(instantArg(a.V[0]), zoneArg(a.V[1])) })
	t.Static("utcfromtimestamp(timestamp)", func(a py.Args) py.Value { return &Moment{Of: t, Wall: instantArg(a.V[0])} })
	t.Static("strptime(text, format)", func(a py.Args) py.Value {
		if _, ok := a.V[0].(py.Str); !ok {
			panic(py.TypeError.Errorf("strptime() argument 1 must be str, not %s", strings.TrimSuffix(py.TypeName(a.V[0]), "Type")))
		}
		return strptime(a.Str(0), a.Str(1))
	})
	t.Static("combine(date, time, tzinfo=)", func(a py.Args) py.Value {
		date, clock := momentArg(a.V[0], DateType), momentArg(a.V[1], TimeType)
		m := &Moment{Of: t, Wall: calendar.Join(date.days(), clock.Wall), Zone: clock.Zone}
		if a.V[2] != nil {
			m.Zone = zoneArg(a.V[2])
		}
		return m
	})
	method := py.Methods[*Moment](t)
	method("date()", func(m *Moment, _ py.Args) py.Value { return m.as(DateType) })
	method("time()", func(m *Moment, _ py.Args) py.Value { return m.as(TimeType) })
	method("isoformat(sep=, timespec=)", func(m *Moment, a py.Args) py.Value { return py.Str(m.ISO(a.StrOr(0, "T"), a.StrOr(1, "auto"))) })
	method("timestamp()", func(m *Moment, _ py.Args) py.Value {
		return py.Binary(py.Div, py.Int(m.instantIn(cmp.Or(m.Zone, local))), py.Int(second))
	})
	method("astimezone(tz=)", func(m *Moment, a py.Args) py.Value {
		instant, zone := m.instantIn(cmp.Or(m.Zone, local)), zoneArg(a.V[0])
		if zone == nil {
			name, offset := local.at(instant)
			zone = fixedZone(offset, name)
		}
		return atInstant(instant, zone)
	})
}

func init() {
	for _, t := range []*py.Type{DateType, DateTimeType, TimeType} {
		defineCommon(t)
	}
	defineDate()
	defineDateTime()
	defineZoned(DateTimeType)
	defineZoned(TimeType)
	py.Methods[*Moment](TimeType)("isoformat(timespec=)", func(m *Moment, a py.Args) py.Value { return py.Str(m.ISO("", a.StrOr(0, "auto"))) })
}
