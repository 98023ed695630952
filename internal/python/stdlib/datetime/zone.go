package datetime

import (
	"fmt"
	"time"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// Zone is a timezone, or with a location a ZoneInfo.
type Zone struct {
	py.Base
	offset   int64
	name     string
	location *time.Location
}

var (
	tzinfoType   = py.NewType("datetime.tzinfo", py.ObjectType)
	timezoneType = py.NewType("datetime.timezone", tzinfoType)
	zoneInfoType = py.NewType("zoneinfo.ZoneInfo", tzinfoType)
	zoneNotFound = py.NewType("zoneinfo.ZoneInfoNotFoundError", py.KeyError)

	// UTC is timezone.utc.
	UTC   = &Zone{}
	local = &Zone{location: time.Local}
)

// Class returns timezone or ZoneInfo.
func (z *Zone) Class() *py.Type {
	if z.location != nil {
		return zoneInfoType
	}
	return timezoneType
}

func fixedZone(offset int64, name string) *Zone {
	if offset <= -day || offset >= day {
		panic(py.ValueError.Errorf("offset must be a timedelta strictly between -timedelta(hours=24) and timedelta(hours=24)"))
	}
	if offset == 0 && name == "" {
		return UTC
	}
	return &Zone{offset: offset, name: name}
}

// at returns the zone's name and offset at an instant.
func (z *Zone) at(instant int64) (name string, offset int64) {
	switch {
	case z.location != nil:
		name, seconds := time.UnixMicro(instant).In(z.location).Zone()
		return name, int64(seconds) * second
	case z.name != "":
		return z.name, z.offset
	case z.offset == 0:
		return "UTC", 0
	}
	return "UTC" + offsetText(z.offset, ":"), z.offset
}

// atWall is at for a reading of the zone's clocks. A reading that a change of offset repeats or
// skips takes the offset from before the change, or with fold set from after it.
func (z *Zone) atWall(wall int64, fold bool) (name string, offset int64) {
	if z.location == nil {
		return z.at(wall)
	}
	preferred, other := wall-day, wall+day
	if fold {
		preferred, other = other, preferred
	}
	for _, probe := range []int64{preferred, other} {
		_, guess := z.at(probe)
		if name, offset = z.at(wall - guess); offset == guess {
			return name, offset
		}
	}
	return z.at(preferred)
}

func offsetText(offset int64, colon string) string {
	sign := "+"
	if offset < 0 {
		sign, offset = "-", -offset
	}
	text := fmt.Sprintf("%s%02d%s%02d", sign, offset/hour, colon, offset%hour/minute)
	if offset%minute != 0 {
		text += fmt.Sprintf("%s%02d", colon, offset%minute/second)
	}
	return text
}

// zoneArg returns a tzinfo argument, or nil for None.
func zoneArg(v py.Value) *Zone {
	z, ok := v.(*Zone)
	if !ok && !py.IsNone(v) {
		panic(py.TypeError.Errorf("tzinfo argument must be None or of a tzinfo subclass, not type '%s'", py.TypeName(v)))
	}
	return z
}

func (z *Zone) repr() string {
	switch {
	case z.location != nil:
		return "zoneinfo.ZoneInfo(key=" + py.Repr(py.Str(z.name)) + ")"
	case z == UTC:
		return "datetime.timezone.utc"
	case z.name == "":
		return "datetime.timezone(" + py.Repr(delta{micros: z.offset}) + ")"
	}
	return "datetime.timezone" + py.Repr(py.Tuple{delta{micros: z.offset}, py.Str(z.name)})
}

// zoneCache makes zones of one key the same object, on which arithmetic depends.
type zoneCache struct{ py.Dict }

// DefineZoneInfo fills the zoneinfo module.
func DefineZoneInfo(m *py.Module) {
	m.Types(zoneInfoType, zoneNotFound)
	zoneInfoType.Constructor("(key)", func(a py.Args) py.Value {
		cache, key := &py.Local[zoneCache](a.In).Dict, a.Str(0)
		if cache.Get(a.V[0]) == nil {
			location, err := time.LoadLocation(key)
			if err != nil || key == "" || key == "Local" {
				panic(zoneNotFound.Errorf("No time zone found with key %s", key))
			}
			cache.Set(a.V[0], &Zone{name: key, location: location})
		}
		return cache.Get(a.V[0])
	})
}

func init() {
	tzinfoType.Lacks = "dst fromutc tzname utcoffset key min max"
	timezoneType.Members["utc"] = UTC
	timezoneType.Constructor("(offset, name=)", func(a py.Args) py.Value {
		offset, ok := a.V[0].(delta)
		if !ok {
			panic(py.TypeError.Errorf("timezone() argument 1 must be datetime.timedelta, not %s", py.TypeName(a.V[0])))
		}
		return fixedZone(offset.micros, a.StrOr(1, ""))
	})
	method := py.Methods[*Zone](tzinfoType)
	method("__repr__()", func(z *Zone, _ py.Args) py.Value { return py.Str(z.repr()) })
	method("__hash__()", func(z *Zone, _ py.Args) py.Value { return py.Int(z.offset) })
	method("__eq__(other)", func(z *Zone, a py.Args) py.Value {
		o, ok := a.V[0].(*Zone)
		return py.Bool(ok && z.offset == o.offset && z.location == o.location)
	})
	method("__str__()", func(z *Zone, _ py.Args) py.Value {
		if z.location != nil {
			return py.Str(z.name)
		}
		name, _ := z.at(0)
		return py.Str(name)
	})
}
