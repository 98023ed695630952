package datetime

import (
	"cmp"
	"fmt"
	"math/big"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// delta is timedelta.
type delta struct {
	py.Base
	micros int64
}

var deltaType = py.NewType("datetime.timedelta", py.ObjectType)

func (delta) Class() *py.Type  { return deltaType }
func (d delta) Truth() py.Bool { return d.micros != 0 }

func (d delta) Cmp(other py.Value) (int, bool) {
	o, ok := other.(delta)
	return cmp.Compare(d.micros, o.micros), ok
}

// Delta returns the timedelta of some microseconds.
func Delta(micros int64) py.Value { return delta{micros: micros} }

// Microseconds returns the length of v, if it is a timedelta.
func Microseconds(v py.Value) (int64, bool) {
	d, ok := v.(delta)
	return d.micros, ok
}

func floorDivMod(n, unit int64) (quotient, remainder int64) {
	if quotient, remainder = n/unit, n%unit; remainder < 0 {
		return quotient - 1, remainder + unit
	}
	return quotient, remainder
}

func (d delta) parts() (days, seconds, micros int64) {
	days, micros = floorDivMod(d.micros, day)
	return days, micros / second, micros % second
}

// deltaOf returns the delta of an int of microseconds. Its range leaves room to add any date.
func deltaOf(micros py.Value) delta {
	n, ok := micros.(py.Int)
	if !ok || n > 1<<62 || n < -1<<62 {
		panic(py.Unsupported("a timedelta of more than 140,000 years"))
	}
	return delta{micros: int64(n)}
}

// ratio returns an int or float exactly, or else nil.
func ratio(v py.Value) *big.Rat {
	if f, ok := v.(py.Float); ok {
		py.FloatToInt(float64(f)) // raises for NaN and infinity
		return new(big.Rat).SetFloat64(float64(f))
	}
	if n := py.AsBig(v); n != nil {
		return new(big.Rat).SetInt(n)
	}
	return nil
}

// roundedDelta rounds to a microsecond, half to even.
func roundedDelta(micros *big.Rat) delta {
	whole, rest := new(big.Int).DivMod(micros.Num(), micros.Denom(), new(big.Int))
	if half := rest.Lsh(rest, 1).Cmp(micros.Denom()); half > 0 || half == 0 && whole.Bit(0) == 1 {
		whole.Add(whole, big.NewInt(1))
	}
	return deltaOf(py.FromBig(whole))
}

func newDelta(a py.Args) py.Value {
	var whole py.Value = py.Int(0)
	var inexact *big.Rat
	for i, unit := range []int64{day, second, 1, 1000, minute, hour, 7 * day} {
		switch v := a.V[i]; {
		case v == nil:
		case py.IsInt(v):
			whole = py.Binary(py.Add, whole, py.Binary(py.Mul, v, py.Int(unit)))
		case ratio(v) == nil:
			name := []string{"days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks"}[i]
			panic(py.TypeError.Errorf("unsupported type for timedelta %s component: %s", name, py.TypeName(v)))
		default:
			part := new(big.Rat).Mul(ratio(v), big.NewRat(unit, 1))
			inexact = part.Add(part, cmp.Or(inexact, new(big.Rat)))
		}
	}
	if inexact == nil {
		return deltaOf(whole)
	}
	return roundedDelta(inexact.Add(inexact, ratio(whole)))
}

func (d delta) Operate(op py.Op, other py.Value, reflected bool) py.Value {
	micros := py.Int(d.micros)
	if o, ok := other.(delta); ok {
		switch op {
		case py.Add, py.Sub, py.Mod:
			return deltaOf(py.Binary(op, micros, py.Int(o.micros)))
		case py.Div, py.FloorDiv:
			return py.Binary(op, micros, py.Int(o.micros))
		default:
			return nil
		}
	}
	if op != py.Mul && (reflected || op != py.Div && !py.IsInt(other)) {
		return nil
	}
	switch factor := ratio(other); {
	case factor == nil:
		return nil
	case op == py.Mul:
		return roundedDelta(factor.Mul(factor, ratio(micros)))
	case op == py.Div && factor.Sign() != 0:
		return roundedDelta(factor.Quo(ratio(micros), factor))
	case op == py.Div || op == py.FloorDiv && py.IsInt(other):
		return deltaOf(py.Binary(py.FloorDiv, micros, py.ToInt(other)))
	}
	return nil
}

func (d delta) text() string {
	days, seconds, micros := d.parts()
	text := fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if micros != 0 {
		text += fmt.Sprintf(".%06d", micros)
	}
	switch days {
	case 0:
		return text
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, text)
	}
	return fmt.Sprintf("%d days, %s", days, text)
}

func init() {
	deltaType.Lacks = "min max resolution"
	deltaType.Constructor("(days=, seconds=, microseconds=, milliseconds=, minutes=, hours=, weeks=)", newDelta)
	names := []string{"days", "seconds", "microseconds"}
	part := func(d delta, i int) py.Int {
		days, seconds, micros := d.parts()
		return py.Int([]int64{days, seconds, micros}[i])
	}
	for i, name := range names {
		py.Getters[delta](deltaType)(name, func(d delta) py.Value { return part(d, i) })
	}
	method := py.Methods[delta](deltaType)
	method("total_seconds()", func(d delta, _ py.Args) py.Value { return py.Binary(py.Div, py.Int(d.micros), py.Int(second)) })
	method("__neg__()", func(d delta, _ py.Args) py.Value { return delta{micros: -d.micros} })
	method("__pos__()", func(d delta, _ py.Args) py.Value { return d })
	method("__abs__()", func(d delta, _ py.Args) py.Value { return delta{micros: max(d.micros, -d.micros)} })
	method("__hash__()", func(d delta, _ py.Args) py.Value { return py.Int(d.micros) })
	method("__str__()", func(d delta, _ py.Args) py.Value { return py.Str(d.text()) })
	method("__repr__()", func(d delta, _ py.Args) py.Value {
		if d.micros == 0 {
			return py.Str("datetime.timedelta(0)")
		}
		fields := &py.Dict{}
		for i, name := range names {
			if n := part(d, i); n != 0 {
				fields.Set(py.Str(name), n)
			}
		}
		return py.FieldsRepr("datetime.timedelta", fields)
	})
}
