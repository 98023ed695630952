package compile

import (
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Lengths in microseconds.
const (
	second = 1_000_000
	minute = 60 * second
	hour   = 60 * minute
	day    = batch.MicrosPerDay
)

var deltaUnits = map[string]int64{"weeks": 7 * day, "days": day, "hours": hour, "minutes": minute, "seconds": second}

// delta returns a timedelta, and gives up on one longer than the calendar.
func (c *compiler) delta(micros *typed.Node) value {
	const longest = batch.MaxTimestamp - batch.MinTimestamp
	return c.of(kindDelta, map1(c, micros, func(n int64) (int64, bool) { return n, -longest <= n && n <= longest }))
}

func (x variant) isMoment() bool { return x.kind == kindDate || x.kind == kindDateTime }

func (c *compiler) momentBinary(op string, x, y variant) (value, bool) {
	if op == "+" && y.isMoment() || op == "*" && y.kind == kindDelta {
		x, y = y, x
	}
	switch additive := op == "+" || op == "-"; {
	case additive && x.isMoment() && y.kind == kindDelta:
		if x.kind == kindDate {
			y.node = c.midnight(y.node)
		}
		return c.of(x.kind, map1(c, c.arithmetic(op, x.node, y.node), func(n int64) (int64, bool) {
			return n, batch.MinTimestamp <= n && n <= batch.MaxTimestamp
		})), true
	case op == "-" && x.isMoment() && y.kind == x.kind:
		return c.of(kindDelta, c.arithmetic(op, x.node, y.node)), true
	case x.kind == kindDelta && (additive && y.kind == kindDelta || op == "*" && y.kind == kindInt):
		return c.delta(c.arithmetic(op, x.node, y.node)), true
	}
	return nil, false
}

func (c *compiler) midnight(micros *typed.Node) *typed.Node {
	return c.part(micros, func(days int32, _ int64) int64 { return int64(days) * day })
}

func (c *compiler) part(micros *typed.Node, of func(days int32, clock int64) int64) *typed.Node {
	return c.apply(schema.BigInt, typed.Map(func(n int64) int64 { return of(calendar.Split(n)) }), micros)
}

type partName struct {
	of   kind
	name string
}

// parts has the attributes, and with "()" the methods, that give an int. A datetime has a date's and a time's.
var parts = map[partName]func(days int32, clock int64) int64{
	{kindDate, "year"}:         func(days int32, _ int64) int64 { year, _, _ := calendar.Date(days); return int64(year) },
	{kindDate, "month"}:        func(days int32, _ int64) int64 { _, month, _ := calendar.Date(days); return int64(month) },
	{kindDate, "day"}:          func(days int32, _ int64) int64 { _, _, d := calendar.Date(days); return int64(d) },
	{kindDate, "weekday()"}:    func(days int32, _ int64) int64 { return int64(calendar.Weekday(days)+6) % 7 },
	{kindDate, "isoweekday()"}: func(days int32, _ int64) int64 { return int64(calendar.Weekday(days)+6)%7 + 1 },
	{kindDate, "toordinal()"}:  func(days int32, _ int64) int64 { return int64(days) - batch.MinDate + 1 },
	{kindTime, "hour"}:         func(_ int32, clock int64) int64 { return clock / hour },
	{kindTime, "minute"}:       func(_ int32, clock int64) int64 { return clock / minute % 60 },
	{kindTime, "second"}:       func(_ int32, clock int64) int64 { return clock / second % 60 },
	{kindTime, "microsecond"}:  func(_ int32, clock int64) int64 { return clock % second },
	{kindDelta, "days"}:        func(days int32, _ int64) int64 { return int64(days) },
	{kindDelta, "seconds"}:     func(_ int32, clock int64) int64 { return clock / second },
}

func (c *compiler) momentPart(x variant, name string) value {
	of := parts[partName{x.kind, name}]
	if of == nil && x.kind == kindDateTime {
		if of = parts[partName{kindDate, name}]; of == nil {
			of = parts[partName{kindTime, name}]
		}
	}
	if of == nil {
		c.refuse("%s.%s", x.kind, name)
	}
	return c.of(kindInt, c.part(x.node, of))
}

func (c *compiler) momentMethod(x variant, name string, args []variant, keywords []string) value {
	switch {
	case x.kind == kindDelta && name == "total_seconds" && len(args) == 0:
		return c.binary("/", c.of(kindInt, x.node), c.constant(py.Int(second)))
	case x.kind == kindDateTime && name == "date" && len(args) == 0:
		return c.of(kindDate, c.midnight(x.node))
	case x.kind == kindDateTime && name == "time" && len(args) == 0:
		return c.of(kindTime, c.part(x.node, func(_ int32, clock int64) int64 { return clock }))
	case x.isMoment() && name == "isocalendar" && len(args) == 0:
		return c.isoCalendar(x)
	case x.kind == kindDate && name == "isoformat" && len(args) == 0:
		return c.str(x)
	case x.isMoment() && name == "strftime" && len(args) == 1 && keywords == nil && args[0].isConstant():
		return c.strftime(x, c.text(args[0], "a format"))
	case (x.isMoment() || x.kind == kindTime) && (name == "isoformat" || name == "strftime"):
		return c.boxed(kindStr, method(name, keywords), append([]variant{x}, args...)...)
	case x.isMoment() && name == "replace" && !strings.Contains(strings.Join(keywords, " "), "fold"):
		return c.boxed(x.kind, method(name, keywords), append([]variant{x}, args...)...)
	case len(args) > 0:
		return c.refuse("%s.%s", x.kind, name)
	}
	return c.momentPart(x, name+"()")
}

func (c *compiler) isoCalendar(x variant) value {
	year := c.part(x.node, func(days int32, _ int64) int64 { year, _ := calendar.ISOWeek(days); return int64(year) })
	week := c.part(x.node, func(days int32, _ int64) int64 { _, week := calendar.ISOWeek(days); return int64(week) })
	return c.record([]string{"year", "week", "weekday"}, c.of(kindInt, year), c.of(kindInt, week), c.momentPart(x, "isoweekday()"))
}

// layoutCodes has the directives of strftime that a text.Layout writes alike.
var layoutCodes = map[byte]string{'Y': "YYYY", 'y': "YY", 'm': "MM", 'd': "DD", 'H': "HH24", 'M': "MI", 'S': "SS"}

// layoutOf translates a format of strftime, or returns nil.
func layoutOf(format string) *text.Layout {
	var codes strings.Builder
	for i, piece := range strings.Split(format, "%") {
		if i > 0 {
			if piece == "" || layoutCodes[piece[0]] == "" {
				return nil
			}
			codes.WriteString(layoutCodes[piece[0]])
			piece = piece[1:]
		}
		codes.WriteString(`"` + piece + `"`)
	}
	layout, err := text.CompileLayout(codes.String())
	if err != nil || strings.Contains(format, `"`) {
		return nil
	}
	return layout
}

func (c *compiler) strftime(x variant, format string) value {
	return c.writeMoment(x, format, func(in *py.Interp, args []py.Value) py.Value {
		return in.Call(py.GetAttr(args[0], "strftime"), py.Str(format))
	})
}

// writeMoment takes a shortcut for an operation that follows a format, at least in whole seconds from the year 1000 on.
func (c *compiler) writeMoment(x variant, format string, op operation) value {
	layout := layoutOf(format)
	if layout == nil {
		return c.boxed(kindStr, op, x)
	}
	earliest := calendar.Join(calendar.Days(1000, 1, 1), 0)
	return c.shortcut(op, x, func(out []byte, column *batch.Column, row int) ([]byte, bool) {
		micros := batch.Values[int64](column)[row]
		return layout.Append(out, micros), micros >= earliest && micros%second == 0
	})
}
