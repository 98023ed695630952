package stdlib

import (
	"math"
	"math/big"

	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/precise"
)

func domainError() *py.Exception { return py.ValueError.Errorf("math domain error") }

// checked raises as CPython does when finite arguments give a result that is not.
func checked(result float64, args ...float64) py.Value {
	for _, x := range args {
		if math.IsNaN(x) || math.IsInf(x, 0) && !math.IsNaN(result) {
			return py.Float(result)
		}
	}
	switch {
	case math.IsNaN(result) || math.IsInf(result, 0) && args[0] == 0:
		panic(domainError())
	case math.IsInf(result, 0):
		panic(py.OverflowError.Errorf("math range error"))
	}
	return py.Float(result)
}

func bigArg(a py.Args, i int) *big.Int {
	a.Int(i) // raises unless it is an int
	return py.AsBig(a.V[i])
}

// exactSum adds numbers with one rounding at the end.
func exactSum(values []py.Value) *big.Rat {
	sum := new(big.Rat)
	for _, v := range values {
		term := new(big.Rat).SetFloat64(py.AsFloat(v))
		if n := py.AsBig(v); n != nil {
			term.SetInt(n)
		}
		if term == nil {
			panic(py.Unsupported("exact sums of NaN or infinity"))
		}
		sum.Add(sum, term)
	}
	return sum
}

func nearestFloat(r *big.Rat) py.Value {
	f, _ := r.Float64()
	return py.Float(f)
}

func squareRoot(r *big.Rat) py.Value {
	wide := new(big.Float).SetPrec(200).SetRat(r)
	f, _ := wide.Sqrt(wide).Float64()
	return py.Float(f)
}

func defineRealFunctions(m *py.Module) {
	for name, fn := range map[string]func(float64) float64{
		"sqrt": math.Sqrt, "exp": precise.Exp, "log2": precise.Log2, "log10": precise.Log10, "fabs": math.Abs,
		"sin": precise.Sin, "cos": precise.Cos, "tan": precise.Tan, "asin": precise.Asin, "acos": precise.Acos,
		"atan":    func(x float64) float64 { return precise.Atan2(x, 1) },
		"radians": func(x float64) float64 { return x * (math.Pi / 180) }, "degrees": func(x float64) float64 { return x * (180 / math.Pi) },
	} {
		m.Func(name+"(x)", func(a py.Args) py.Value {
			x := py.AsFloat(a.V[0])
			return checked(fn(x), x)
		})
	}
	for name, fn := range map[string]func(x, y float64) float64{"pow": precise.Pow, "atan2": precise.Atan2, "fmod": math.Mod, "copysign": math.Copysign} {
		m.Func(name+"(x, y)", func(a py.Args) py.Value {
			x, y := py.AsFloat(a.V[0]), py.AsFloat(a.V[1])
			return checked(fn(x, y), x, y)
		})
	}
	log := func(v py.Value) py.Value { return checked(precise.Log(py.AsFloat(v)), py.AsFloat(v)) }
	m.Func("log(x, base=)", func(a py.Args) py.Value {
		if a.V[1] == nil {
			return log(a.V[0])
		}
		return py.Binary(py.Div, log(a.V[0]), log(a.V[1]))
	})
	m.Func("modf(x)", func(a py.Args) py.Value {
		whole, fraction := math.Modf(py.AsFloat(a.V[0]))
		return py.Tuple{py.Float(fraction), py.Float(whole)}
	})
	m.Func("fsum(values)", func(a py.Args) py.Value { return nearestFloat(exactSum(py.Items(a.V[0]))) })
	m.Func("hypot(*coordinates)", func(a py.Args) py.Value {
		sum := new(big.Rat)
		for i := range a.Rest(0) {
			x := exactSum(a.Rest(0)[i : i+1])
			sum.Add(sum, x.Mul(x, x))
		}
		return squareRoot(sum)
	})
	m.Func("isclose(a, b, *, rel_tol=, abs_tol=)", func(a py.Args) py.Value {
		x, y := py.AsFloat(a.V[0]), py.AsFloat(a.V[1])
		tolerance := max(py.AsFloat(a.Or(2, py.Float(1e-9)))*max(math.Abs(x), math.Abs(y)), py.AsFloat(a.Or(3, py.Int(0))))
		return py.Bool(x == y || math.Abs(x-y) <= tolerance && !math.IsInf(x-y, 0))
	})
	for name, test := range map[string]func(float64) bool{
		"isnan": math.IsNaN, "isinf": func(x float64) bool { return math.IsInf(x, 0) },
		"isfinite": func(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) },
	} {
		m.Func(name+"(x)", func(a py.Args) py.Value { return py.Bool(test(py.AsFloat(a.V[0]))) })
	}
}

// falling returns n(n-1)... with k factors.
func falling(n, k int) *big.Int {
	const mostFactors = 100_000
	switch {
	case n < 0 || k < 0:
		panic(py.ValueError.Errorf("factorial() not defined for negative values"))
	case k > n:
		return new(big.Int)
	case k > mostFactors:
		panic(py.LimitReached("the script multiplies more than %d factors at once", mostFactors))
	}
	return new(big.Int).MulRange(int64(n-k+1), int64(n))
}

func defineIntegerFunctions(m *py.Module) {
	for name, fn := range map[string]func(float64) float64{"floor": math.Floor, "ceil": math.Ceil, "trunc": math.Trunc} {
		m.Func(name+"(x)", func(a py.Args) py.Value {
			if py.IsInt(a.V[0]) {
				return py.ToInt(a.V[0])
			}
			if n := py.Special(a.V[0], "__"+name+"__"); n != nil {
				return n
			}
			return py.FloatToInt(fn(py.AsFloat(a.V[0])))
		})
	}
	m.Func("factorial(n)", func(a py.Args) py.Value { return py.FromBig(falling(a.Int(0), a.Int(0))) })
	m.Func("perm(n, k=)", func(a py.Args) py.Value { return py.FromBig(falling(a.Int(0), a.IntOr(1, a.Int(0)))) })
	m.Func("comb(n, k)", func(a py.Args) py.Value {
		return py.FromBig(new(big.Int).Quo(falling(a.Int(0), a.Int(1)), falling(a.Int(1), a.Int(1))))
	})
	m.Func("isqrt(n)", func(a py.Args) py.Value {
		if a.Int(0) < 0 {
			panic(py.ValueError.Errorf("isqrt() argument must be nonnegative"))
		}
		return py.FromBig(new(big.Int).Sqrt(bigArg(a, 0)))
	})
	m.Func("gcd(*integers)", func(a py.Args) py.Value {
		divisor := new(big.Int)
		for i := range a.Rest(0) {
			divisor.GCD(nil, nil, divisor, bigArg(py.Args{V: a.Rest(0)}, i))
		}
		return py.FromBig(divisor)
	})
	m.Func("lcm(*integers)", func(a py.Args) py.Value {
		multiple := big.NewInt(1)
		for i := range a.Rest(0) {
			n := bigArg(py.Args{V: a.Rest(0)}, i)
			if n.Sign() == 0 {
				return py.Int(0)
			}
			multiple.Mul(multiple.Quo(multiple, new(big.Int).GCD(nil, nil, multiple, n)), n)
		}
		return py.FromBig(multiple.Abs(multiple))
	})
	m.Func("prod(iterable, *, start=)", func(a py.Args) py.Value {
		product := a.Or(1, py.Int(1))
		for item := range py.Each(a.V[0]) {
			product = py.Binary(py.Mul, product, item)
		}
		return product
	})
}

func defineMath(m *py.Module) {
	for name, value := range map[string]float64{"pi": math.Pi, "e": math.E, "tau": 2 * math.Pi, "inf": math.Inf(1), "nan": math.NaN()} {
		m.Members[name] = py.Float(value)
	}
	defineRealFunctions(m)
	defineIntegerFunctions(m)
}
