package operator

import (
	"fmt"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

// An interval is a number of days, with enough decimals to tell microseconds apart.
const (
	intervalWhole = 9
	intervalScale = 14
)

// IntervalType returns the type of the time between two timestamps.
func IntervalType() schema.Field { return Decimal(intervalWhole, intervalScale) }

func momentArithmetic(op string, x, y *typed.Node) (*typed.Node, error) {
	if op == "+" && !x.Kind().IsTemporal() {
		x, y = y, x
	}
	switch {
	case op == "-" && (y.Kind().IsTemporal() || isText(y) && !readsAsNumber(y)):
		return difference(x, y)
	case op != "+" && op != "-" || y.Kind().IsTemporal():
		return nil, fmt.Errorf("cannot compute %s %s %s", typeName(x), op, typeName(y))
	}
	days, err := ToNumber(y)
	if err == nil && op == "-" {
		days, err = Negate(days)
	}
	if err != nil {
		return nil, err
	}
	if x.Kind() == schema.KindDate && !days.Kind().IsFloat() && (days.Type.Scale == 0 || isText(y)) {
		if days, err = Convert(days, Type(schema.BigInt)); err != nil {
			return nil, err
		}
		return typed.Apply(typed.Spec{Type: Type(schema.Date), Kernel: addDays}, x, days), nil
	}
	micros, err := Microseconds(days)
	if err != nil {
		return nil, err
	}
	return addMicroseconds(x, micros)
}

func readsAsNumber(text *typed.Node) bool {
	_, err := ToNumber(text)
	return err == nil
}

func addDays(c *typed.Call) {
	out, dates, days := batch.Values[int32](c.Out), typed.Arg[int32](c, 0), typed.Arg[int64](c, 1)
	for row := range out {
		// A sum that wraps is far out of range too.
		sum := int64(dates[row]) + days[row]
		if out[row] = int32(sum); !calendar.InRange(sum) && !c.Out.IsNull(row) {
			c.Failf(row, "overflow: %s plus %d days is outside the years 1 to 9999", Show(c.Args[0], row, Type(schema.Date)), days[row])
		}
	}
}

// Microseconds returns a number of days as a BIGINT of microseconds. A decimal
// too short to tell them apart, such as 1/24, goes to the nearest millisecond.
func Microseconds(days *typed.Node) (*typed.Node, error) {
	unit := int64(1)
	if days.Kind().IsDecimal() && days.Type.Scale < intervalScale {
		unit = 1000
	}
	units, err := Arithmetic("*", days, Int(batch.MicrosPerDay/unit))
	if err != nil {
		return nil, err
	}
	if units, err = Convert(units, schema.Field{Type: schema.BigInt, Rounding: schema.HalfAwayFromZero}); err != nil || unit == 1 {
		return units, err
	}
	return Arithmetic("*", units, Int(unit))
}

// addMicroseconds moves a date or timestamp, giving a timestamp, or a time, which goes round the clock.
func addMicroseconds(moment, micros *typed.Node) (*typed.Node, error) {
	spec := typed.Spec{Type: schema.Field{Type: schema.Time, Timezone: moment.Type.Timezone}, Loose: moment.Loose}
	if moment.Kind() == schema.KindTime {
		spec.Safe, spec.Kernel = true, func(c *typed.Call) {
			out, x, y := operands[int64](c)
			for row := range out {
				_, out[row] = calendar.Split(x[row] + y[row]%batch.MicrosPerDay)
			}
		}
		return typed.Apply(spec, moment, micros), nil
	}
	moment, err := ToTimestamp(moment)
	if err != nil {
		return nil, err
	}
	spec.Type.Type, spec.Kernel = schema.Timestamp, func(c *typed.Call) {
		out, x, y := operands[int64](c)
		for row := range out {
			if out[row] = x[row] + y[row]; (out[row] < batch.MinTimestamp || out[row] > batch.MaxTimestamp) && !c.Out.IsNull(row) {
				c.Failf(row, "overflow: %s plus %g days is outside the years 1 to 9999",
					Show(c.Args[0], row, moment.Type), float64(y[row])/batch.MicrosPerDay)
			}
		}
	}
	return typed.Apply(spec, moment, micros), nil
}

// difference returns the days from y to x: whole ones between dates, and otherwise an interval.
func difference(x, y *typed.Node) (*typed.Node, error) {
	args, err := Comparable(x, y)
	if err != nil {
		return nil, err
	}
	if args[0].Kind() == schema.KindDate {
		return typed.Apply(typed.Spec{Type: Type(schema.Integer), Safe: true, Kernel: func(c *typed.Call) {
			out, x, y := operands[int32](c)
			for row := range out {
				out[row] = x[row] - y[row]
			}
		}}, args...), nil
	}
	return Interval(typed.Apply(typed.Spec{Type: Type(schema.BigInt), Safe: true, Kernel: integerKernel("-")}, args...))
}

// Interval returns a number of microseconds as an interval.
func Interval(micros *typed.Node) (*typed.Node, error) {
	micros, err := Convert(micros, schema.Field{Type: schema.BigInt, Rounding: schema.HalfAwayFromZero})
	if err != nil {
		return nil, err
	}
	return typed.Apply(typed.Spec{Type: IntervalType(), Loose: true, Safe: true, Kernel: typed.Map(func(v int64) batch.Int128 {
		scaled := decimal.MulInt64(v, decimal.Pow10Int64(intervalScale))
		days, _ := decimal.Div(scaled, decimal.FromInt64(batch.MicrosPerDay), schema.HalfAwayFromZero)
		return days
	})}, micros), nil
}
