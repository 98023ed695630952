package precise

import "math"

var halfPi = pair{1.5707963267948966, 6.123233995736766e-17}

func (a pair) negated() pair { return pair{-a.hi, -a.lo} }

// sinCos is for a finite x of moderate size.
func sinCos(x float64) (sin, cos pair) {
	const halfPiTail = -1.4973849048591698e-33
	quarters := math.Round(x / halfPi.hi)
	r := pair{hi: x}
	for _, part := range []float64{halfPi.hi, halfPi.lo, halfPiTail} {
		r = r.add(pair{hi: part}.mul(pair{hi: -quarters}))
	}
	square := r.mul(r).negated()
	sin, cos = pair{hi: 1}, pair{hi: 1}
	for n := 24.0; n > 0; n -= 2 {
		sin = sin.mul(square).div(pair{hi: n * (n + 1)}).add(pair{hi: 1})
		cos = cos.mul(square).div(pair{hi: n * (n - 1)}).add(pair{hi: 1})
	}
	sin = sin.mul(r)
	for range int64(quarters) & 3 {
		sin, cos = cos, sin.negated()
	}
	return sin, cos
}

func trigonometric(x float64, rough func(float64) float64, pick func(sin, cos pair) pair) float64 {
	if !ordinary(x) || math.Abs(x) > 1e12 {
		return rough(x)
	}
	return pick(sinCos(x)).hi
}

// Sin returns the sine of x.
func Sin(x float64) float64 { return trigonometric(x, math.Sin, func(sin, _ pair) pair { return sin }) }

// Cos returns the cosine of x.
func Cos(x float64) float64 { return trigonometric(x, math.Cos, func(_, cos pair) pair { return cos }) }

// Tan returns the tangent of x.
func Tan(x float64) float64 { return trigonometric(x, math.Tan, pair.div) }

// angle refines Go's arc tangent by what is left after turning the point back through it.
func angle(y, x pair) float64 {
	guess := math.Atan2(y.hi, x.hi)
	if !ordinary(y.hi) || !ordinary(x.hi) || !ordinary(guess) {
		return guess
	}
	sin, cos := sinCos(guess)
	return guess + y.mul(cos).add(x.mul(sin).negated()).hi/(x.hi*cos.hi+y.hi*sin.hi)
}

// otherSide returns the square root of 1 - x*x.
func otherSide(x float64) pair {
	square := exactSum(1, x).mul(exactSum(1, -x))
	root := pair{hi: math.Sqrt(square.hi)}
	if !ordinary(root.hi) {
		return root
	}
	return root.add(pair{hi: square.add(root.mul(root).negated()).hi / (2 * root.hi)})
}

// Atan2 returns the angle of the point (x, y).
func Atan2(y, x float64) float64 { return angle(pair{hi: y}, pair{hi: x}) }

// Asin returns the arc sine of x.
func Asin(x float64) float64 { return angle(pair{hi: x}, otherSide(x)) }

// Acos returns the arc cosine of x.
func Acos(x float64) float64 { return angle(otherSide(x), pair{hi: x}) }
