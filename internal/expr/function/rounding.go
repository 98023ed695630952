package function

import (
	"math"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

func roundingFunctions() []Function {
	return []Function{
		{
			"round(x number, [places integer])",
			"`x` rounded half away from zero. Negative `places` work left of the point. A constant `places` becomes a decimal's scale.",
			"round(120.125, 2)", "120.13", bindRounding(schema.HalfAwayFromZero, true),
		},
		{
			"trunc(x number, [places integer])", "Like `round`, toward zero.",
			"trunc(180, -2)", "100", bindRounding(schema.TowardZero, true),
		},
		{
			"ceil(x number)", "The least whole number that is not below `x`, at the scale of `x`.",
			"ceil(12.1)", "13.0", bindRounding(schema.Ceiling, false),
		},
		{
			"floor(x number)", "The greatest whole number that is not above `x`, at the scale of `x`.",
			"floor(-12.1)", "-13.0", bindRounding(schema.Floor, false),
		},
	}
}

func bindRounding(how schema.Rounding, setsScale bool) Binder {
	return withDefaults(func(args []*typed.Node) (*typed.Node, error) {
		x, places := args[0], args[1]
		fixed, constant := operator.ConstantInt(places)
		switch kind := x.Kind(); {
		case kind.IsFloat():
			return roundFloats(x, places, how)
		case kind.IsInteger() && constant && fixed >= 0:
			return x, nil
		}
		whole, scale := operator.WholeDigits(x)+1, x.Type.Scale
		if constant && setsScale {
			scale = int(min(max(fixed, 0), int64(max(scale, schema.MaxPrecision-whole))))
		}
		// The digits are rounded in a width that holds both the argument and the result.
		working := operator.Decimal(whole+max(scale-x.Type.Scale, 0), x.Type.Scale)
		result := operator.Decimal(working.Length-scale, scale)
		spec := typed.Spec{Type: result, Loose: x.Loose && (!constant || !setsScale)}
		if spec.Kernel = roundDigits(working, result, how, decimal.Rescale, decimal.Fits); working.Kind() == schema.KindDecimal256 {
			spec.Kernel = roundDigits(working, result, how, decimal.Rescale256, decimal.Fits256)
		}
		if dropped := int64(x.Type.Scale) - fixed; constant && fixed >= 0 && 0 < dropped && dropped <= decimal.MaxDigits64 && working.Kind() == schema.KindDecimal128 {
			spec.Kernel = roundSmall(decimal.Pow10Int64(int(dropped)), decimal.Pow10Int64(scale-int(fixed)), how, spec.Kernel)
		}
		digits, err := operator.Convert(x, working)
		if err != nil {
			return nil, err
		}
		rounded := typed.Apply(spec, digits, places)
		if x.Kind().IsInteger() && x.Kind() != schema.KindUint64 {
			return operator.Convert(rounded, bigIntType)
		}
		if narrow := operator.Decimal(whole, scale); narrow.Kind() == result.Kind() {
			narrow.Nullable = rounded.Type.Nullable
			return rounded.As(narrow), nil
		}
		return operator.Convert(rounded, operator.Decimal(whole, scale))
	}, 1, 0)
}

func roundDigits[T batch.Fixed](
	from, to schema.Field, how schema.Rounding,
	rescale func(T, int, int, schema.Rounding) (T, decimal.Outcome), fits func(T, int) bool,
) typed.Kernel {
	return func(c *typed.Call) {
		values, places := typed.Arg[T](c, 0), typed.Arg[int64](c, 1)
		typed.Each(c, func(row int) T {
			kept := int(min(max(places[row], -schema.MaxPrecision-1), int64(from.Scale)))
			result, outcome := rescale(values[row], from.Scale, kept, how)
			if kept != to.Scale {
				result, outcome = rescale(result, kept, to.Scale, "")
			}
			if outcome == decimal.Overflow || !fits(result, to.Length) {
				c.Failf(row, "overflow: %s, once rounded, does not fit %s", operator.Show(c.Args[0], row, from), to.TypeName())
			}
			return result
		})
	}
}

// roundSmall rounds to a multiple of unit, and scales the count of them by gain,
// in 64 bits. It leaves a batch with a larger value to the general kernel.
func roundSmall(unit, gain int64, how schema.Rounding, general typed.Kernel) typed.Kernel {
	// What is added to a size before it is cut, for a positive and for a negative number.
	push := map[schema.Rounding][2]int64{
		schema.HalfAwayFromZero: {unit / 2, unit / 2}, schema.Ceiling: {unit - 1, 0}, schema.Floor: {0, unit - 1},
	}[how]
	return func(c *typed.Call) {
		out := batch.Values[batch.Int128](c.Out)
		for row, digits := range typed.Arg[batch.Int128](c, 0) {
			v, small := decimal.Int64(digits)
			if !small || v < -1<<62 || v > 1<<62 {
				general(c)
				return
			}
			sign := v>>63 | 1
			out[row] = decimal.FromInt64(int64(uint64(v*sign+push[uint64(v)>>63])/uint64(unit)) * gain * sign)
		}
	}
}

func roundFloats(x, places *typed.Node, how schema.Rounding) (*typed.Node, error) {
	wide, err := operator.ToDouble(x)
	if err != nil {
		return nil, err
	}
	single := x.Kind() == schema.KindFloat32
	return operator.Convert(typed.Apply(typed.Spec{Type: doubleType, Kernel: func(c *typed.Call) {
		values, places := typed.Arg[float64](c, 0), typed.Arg[int64](c, 1)
		typed.Each(c, func(row int) float64 {
			rounded := roundFloat(values[row], int(min(max(places[row], -308), 308)), how, single)
			if math.IsInf(rounded, 0) && !math.IsInf(values[row], 0) {
				c.Failf(row, "overflow: %g, once rounded, does not fit DOUBLE", values[row])
			}
			return rounded
		})
	}}, wide, places), x.Type)
}

// roundFloat rounds the decimal that a float stands for, so 2.675 gives 2.68
// although its float is a little less. It does so by comparing the float with
// those of the neighbouring decimals, never with a product that was rounded.
func roundFloat(v float64, places int, how schema.Rounding, single bool) float64 {
	switch how {
	case schema.Floor:
		return math.Floor(v)
	case schema.Ceiling:
		return math.Ceil(v) + 0 // adding 0 takes the sign off a zero
	}
	power, size := math.Pow10(max(places, -places)), math.Abs(v)
	units := size * power
	if places < 0 {
		units = size / power
	}
	if !(units < 1<<51) {
		return v
	}
	floatOf := func(units float64) float64 {
		value := units / power
		if places < 0 {
			value = units * power
		}
		if single {
			return float64(float32(value))
		}
		return value
	}
	if floatOf(math.Round(units)) == size {
		return v
	}
	if units = math.Floor(units); floatOf(units) > size {
		units--
	}
	if how == schema.HalfAwayFromZero && size >= floatOf(units+0.5) {
		units++
	}
	if units == 0 {
		return 0
	}
	return math.Copysign(floatOf(units), v)
}
