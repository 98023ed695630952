package function

import (
	"math"
	"math/rand/v2"

	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

func numberFunctions() []Function {
	random := Of(typed.Spec{Type: doubleType, Safe: true, Effect: typed.Volatile, Kernel: func(c *typed.Call) {
		typed.Each(c, func(int) float64 { return rand.Float64() })
	}})
	return []Function{
		{"abs(x number)", "`x` without its sign.", "abs(-12.50)", "12.50", bindAbs},
		{"sign(x number)", "-1, 0 or 1.", "sign(-12.5)", "-1", bindSign},
		{
			"mod(x number, y number)", "`x % y`: the remainder, which has the sign of `x`.", "mod(-7, 3)", "-1",
			func(args []*typed.Node) (*typed.Node, error) { return operator.Arithmetic("%", args[0], args[1]) },
		},
		{
			"power(x number, y number)",
			"`x` to the power `y`. It is an exact decimal if `y` is a positive whole constant and 76 digits suffice, and else a DOUBLE.",
			"power(1.1, 2)", "1.21", bindPower,
		},
		{"sqrt(x double)", "The square root, or NULL below 0.", "sqrt(6.25)", "2.500000", bindReal(math.Sqrt)},
		{"ln(x double)", "The natural logarithm, or NULL unless `x` is above 0.", "ln(1)", "0.000000", bindReal(math.Log)},
		{"log(x double)", "The logarithm to base 10, or NULL unless `x` is above 0.", "log(1000)", "3.000000", bindReal(log10)},
		{
			"exp(x double)", "e to the power `x`.", "exp(0)", "1.000000",
			Of(typed.Spec{Type: doubleType, Kernel: func(c *typed.Call) {
				x := typed.Arg[float64](c, 0)
				typed.Each(c, func(row int) float64 { return finite(c, row, math.Exp(x[row])) })
			}}),
		},
		{"rand()", "A random DOUBLE from 0 up to 1.", "rand() < 1", "1", random},
		{
			"rand_ext([seed integer])", "Like `rand`. The same seed gives the same series, and makes the stage run in sequence.",
			"rand_ext(7) = rand_ext(7)", "1", func(args []*typed.Node) (*typed.Node, error) {
				if len(args) == 0 {
					return random(args)
				}
				return typed.Apply(typed.Spec{Type: doubleType, Safe: true, Effect: typed.Stateful, NewKernel: seededRandom}, args...), nil
			},
		},
	}
}

func seededRandom() typed.Kernel {
	var series *rand.Rand
	return func(c *typed.Call) {
		typed.Each(c, func(row int) float64 {
			if series == nil {
				series = rand.New(rand.NewPCG(uint64(typed.Arg[int64](c, 0)[row]), 0))
			}
			return series.Float64()
		})
	}
}

func bindAbs(args []*typed.Node) (*typed.Node, error) {
	x := args[0]
	spec := typed.Spec{Type: x.Type, Loose: x.Loose, Safe: true}
	switch kind := x.Kind(); {
	case kind.IsUnsigned():
		return x, nil
	case kind == schema.KindFloat32:
		spec.Kernel = typed.Map(func(v float32) float32 { return float32(math.Abs(float64(v))) })
	case kind == schema.KindFloat64:
		spec.Kernel = typed.Map(math.Abs)
	case kind == schema.KindDecimal128:
		spec.Kernel = typed.Map(decimal.Abs)
	case kind == schema.KindDecimal256:
		spec.Kernel = typed.Map(decimal.Abs256)
	default:
		var err error
		if x, err = operator.ToInteger(x); err != nil {
			return nil, err
		}
		spec = typed.Spec{Type: bigIntType, Kernel: absInteger}
	}
	return typed.Apply(spec, x), nil
}

func absInteger(c *typed.Call) {
	x := typed.Arg[int64](c, 0)
	typed.Each(c, func(row int) int64 {
		if x[row] == math.MinInt64 {
			c.Failf(row, "overflow: abs(%d) does not fit BIGINT", x[row])
		}
		return max(x[row], -x[row])
	})
}

func bindSign(args []*typed.Node) (*typed.Node, error) {
	x, err := operator.ToDouble(args[0])
	if err != nil {
		return nil, err
	}
	return infallible(integerType, typed.Map(func(v float64) int32 { return int32(bit.Of(v > 0)) - int32(bit.Of(v < 0)) }))([]*typed.Node{x})
}

func bindPower(args []*typed.Node) (*typed.Node, error) {
	x := args[0]
	if times, ok := operator.ConstantInt(args[1]); ok && times > 0 && !x.Kind().IsFloat() && x.Effect() == typed.Pure {
		if exact := operator.Decimal(operator.WholeDigits(x), x.Type.Scale); times <= int64(schema.MaxPrecision/exact.Length) {
			base, err := operator.Convert(x, exact)
			product := base
			for ; times > 1 && err == nil; times-- {
				product, err = operator.Arithmetic("*", product, base)
			}
			return product, err
		}
	}
	return Function{Signature: "power(x double, y double)", Bind: Of(typed.Spec{Type: doubleType, Kernel: func(c *typed.Call) {
		x, y := typed.Arg[float64](c, 0), typed.Arg[float64](c, 1)
		typed.Each(c, func(row int) float64 { return finite(c, row, math.Pow(x[row], y[row])) })
	}})}.Call(args)
}

// finite fails a row whose result is not a finite number.
func finite(c *typed.Call, row int, result float64) float64 {
	if math.IsInf(result, 0) {
		c.Failf(row, "overflow: the power does not fit DOUBLE")
	} else if math.IsNaN(result) {
		c.Failf(row, "the power is not a real number")
	}
	return result
}

// bindReal binds a function that gives NULL outside its domain.
func bindReal(compute func(float64) float64) Binder {
	return infallible(nullable(doubleType), func(c *typed.Call) {
		x := typed.Arg[float64](c, 0)
		typed.Each(c, func(row int) float64 {
			result := compute(x[row])
			if math.IsNaN(result) || math.IsInf(result, -1) {
				c.Out.SetNull(row)
			}
			return result
		})
	})
}

// log10 is exact for the powers of ten, as math.Log10 is not.
func log10(x float64) float64 {
	result := math.Log10(x)
	if whole := math.Round(result); math.Abs(whole) < 400 && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}
