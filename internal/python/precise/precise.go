// Package precise computes powers, logarithms and trigonometric functions to the nearest float64.
//
// CPython takes these from the C library, whose results are almost always the nearest; Go's math
// package is often a last digit off, which shows in (1 + rate) ** years. The work is done on pairs
// of floats, which carry about 100 bits.
package precise

import "math"

// pair is the unevaluated sum hi + lo, where hi is the nearest float to it.
type pair struct{ hi, lo float64 }

var ln2 = pair{0.6931471805599453, 2.3190468138462996e-17}

func exactSum(a, b float64) pair {
	sum := a + b
	fromB := sum - a
	return pair{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a pair) add(b pair) pair {
	sum := exactSum(a.hi, b.hi)
	return exactSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a pair) mul(b pair) pair {
	product := float64(a.hi * b.hi) // the conversion keeps the compiler from fusing it
	return exactSum(product, math.FMA(a.hi, b.hi, -product)+a.hi*b.lo+a.lo*b.hi)
}

func (a pair) div(b pair) pair {
	quotient := a.hi / b.hi
	return exactSum(quotient, a.add(b.mul(pair{hi: -quotient})).hi/b.hi)
}

// expMinusOne is for |x| below one half.
func expMinusOne(x pair) pair {
	const halvings = 6
	x = pair{x.hi / (1 << halvings), x.lo / (1 << halvings)}
	sum := pair{hi: 1}
	for n := 11.0; n > 1; n-- {
		sum = sum.mul(x).div(pair{hi: n}).add(pair{hi: 1})
	}
	sum = sum.mul(x)
	for range halvings {
		sum = sum.mul(sum.add(pair{hi: 2}))
	}
	return sum
}

func exp(x pair) float64 {
	twos := math.Round(x.hi / ln2.hi)
	return math.Ldexp(expMinusOne(x.add(ln2.mul(pair{hi: -twos}))).add(pair{hi: 1}).hi, int(twos))
}

// log refines Go's logarithm with one step of Newton's method.
func log(x float64) pair {
	fraction, twos := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction, twos = 2*fraction, twos-1
	}
	guess := math.Log(fraction)
	correction := expMinusOne(pair{hi: -guess}).mul(pair{hi: fraction}).add(pair{hi: fraction - 1})
	return correction.add(pair{hi: guess}).add(ln2.mul(pair{hi: float64(twos)}))
}

// ordinary reports whether f is finite and not zero.
func ordinary(f float64) bool { return f != 0 && !math.IsInf(f, 0) && !math.IsNaN(f) }

// Exp returns e**x.
func Exp(x float64) float64 {
	if math.Abs(x) < 750 {
		return exp(pair{hi: x})
	}
	return math.Exp(x)
}

// Log returns the natural logarithm of x.
func Log(x float64) float64 { return logInBase(x, pair{hi: 1}) }

// Log2 returns the binary logarithm of x.
func Log2(x float64) float64 { return logInBase(x, ln2) }

// Log10 returns the decimal logarithm of x. Here the GNU C library does not give the nearest
// float, and we follow its arithmetic so as to give what it does.
func Log10(x float64) float64 {
	const log10Of2Hi, log10Of2Lo, inverseLn10 = 3.01029995663611771306e-01, 3.69423907715893078616e-13, 4.34294481903251816668e-01
	fraction, exponent := math.Frexp(x)
	if exponent > 0 {
		fraction, exponent = 2*fraction, exponent-1
	}
	twos := float64(exponent)
	return float64(twos*log10Of2Lo) + float64(inverseLn10*Log(fraction)) + float64(twos*log10Of2Hi)
}

func logInBase(x float64, logOfBase pair) float64 {
	if x < 0 || !ordinary(x) {
		return math.Log(x)
	}
	return log(x).div(logOfBase).hi
}

// Pow returns x**y, with the special cases of [math.Pow].
func Pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	if y == 2 || y == 0.5 || !ordinary(rough) || !ordinary(x) || !ordinary(y) || math.Abs(x) == 1 {
		return rough
	}
	return math.Copysign(exp(log(math.Abs(x)).mul(pair{hi: y})), rough)
}
