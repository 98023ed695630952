package datetime

import (
	"math"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/internal/calendar"
	py "github.com/penstock-etl/penstock/internal/python/object"
)

var structTimeType = py.NewRecordType("time.struct_time",
	strings.Fields("tm_year tm_mon tm_mday tm_hour tm_min tm_sec tm_wday tm_yday tm_isdst"), nil)

func init() { structTimeType.Lacks = "tm_zone tm_gmtoff" }

func (m *Moment) structTime() *py.Record {
	f, summer := m.fields(), py.Value(py.Int(-1))
	if m.Zone != nil && m.Zone.location != nil {
		summer = py.ToInt(py.Bool(time.UnixMicro(m.instant()).In(m.Zone.location).IsDST()))
	}
	r := &py.Record{Of: structTimeType}
	for _, n := range append(f[:microField], m.weekday(), calendar.YearDay(m.days())) {
		r.Items = append(r.Items, py.Int(n))
	}
	r.Items = append(r.Items, summer)
	return r
}

// fromStructTime reads the first six items of a tuple.
func fromStructTime(v py.Value) *Moment {
	var f fields
	for i := range microField {
		f[i] = py.AsIndex(py.GetItem(v, py.Int(i)))
	}
	return build(DateTimeType, f, nil)
}

// DefineTime fills the time module.
func DefineTime(m *py.Module) {
	started := time.Now()
	m.Func("time()", func(py.Args) py.Value { return py.Float(float64(time.Now().UnixNano()) / 1e9) })
	m.Func("time_ns()", func(py.Args) py.Value { return py.Int(time.Now().UnixNano()) })
	for _, name := range []string{"monotonic()", "perf_counter()"} {
		m.Func(name, func(py.Args) py.Value { return py.Float(time.Since(started).Seconds()) })
	}
	m.Func("sleep(seconds)", func(a py.Args) py.Value {
		seconds := py.AsFloat(a.V[0])
		if seconds < 0 || math.IsNaN(seconds) {
			panic(py.ValueError.Errorf("sleep length must be non-negative"))
		}
		a.In.Sleep(time.Duration(min(seconds, 1e9) * 1e9))
		return nil
	})
	for name, zone := range map[string]*Zone{"gmtime": {location: time.UTC}, "localtime": local} {
		m.Func(name+"(seconds=)", func(a py.Args) py.Value {
			if a.Has(0) {
				return atInstant(instantArg(a.V[0]), zone).structTime()
			}
			return atInstant(time.Now().UnixMicro(), zone).structTime()
		})
	}
	m.Func("mktime(t)", func(a py.Args) py.Value { return py.Float(fromStructTime(a.V[0]).instantIn(local) / second) })
	m.Func("strptime(text, format)", func(a py.Args) py.Value { return strptime(a.Str(0), a.Str(1)).structTime() })
	m.Func("strftime(format, t=)", func(a py.Args) py.Value {
		if a.V[1] == nil {
			return py.Str(atInstant(time.Now().UnixMicro(), local).strftime(a.Str(0)))
		}
		if format := strings.ToLower(a.Str(0)); strings.Contains(format, "%z") || strings.Contains(a.Str(0), "%f") {
			panic(py.Unsupported("zones and fractions in time.strftime"))
		}
		return py.Str(fromStructTime(a.V[1]).strftime(a.Str(0)))
	})
}

// DefineCalendar fills the calendar module.
func DefineCalendar(m *py.Module) {
	m.Func("isleap(year)", func(a py.Args) py.Value { return py.Bool(calendar.IsLeap(a.Int(0))) })
	m.Func("timegm(t)", func(a py.Args) py.Value { return py.Int(fromStructTime(a.V[0]).Wall / second) })
	m.Func("weekday(year, month, day)", func(a py.Args) py.Value { return py.Int(changed(DateType, fields{}, nil, a).weekday()) })
	m.Func("monthrange(year, month)", func(a py.Args) py.Value {
		first := build(DateType, fields{a.Int(0), a.Int(1), 1}, nil)
		return py.Tuple{py.Int(first.weekday()), py.Int(calendar.DaysInMonth(a.Int(0), a.Int(1)))}
	})
	for name, format := range map[string]string{"month_name": "%B", "month_abbr": "%b"} {
		names := py.Tuple{py.Str("")}
		for month := range 12 {
			names = append(names, py.Str(build(DateType, fields{2001, month + 1, 1}, nil).strftime(format)))
		}
		m.Members[name] = names
	}
	for name, format := range map[string]string{"day_name": "%A", "day_abbr": "%a"} {
		var names py.Tuple
		for weekday := range 7 { // 2001 began on a Monday
			names = append(names, py.Str(build(DateType, fields{2001, 1, weekday + 1}, nil).strftime(format)))
		}
		m.Members[name] = names
	}
}
