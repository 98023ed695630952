package decimal

import (
	"cmp"

	"github.com/penstock-etl/penstock/schema"
)

// The most digits that each integer always holds.
const (
	MaxDigits64  = 18
	MaxDigits128 = 38
	maxDigits256 = 76
)

var powersOfTen = powersOf(10)

func powersOf(base uint64) (powers [maxDigits256 + 1]Int256) {
	powers[0] = Int256{1}
	for n := 1; n < len(powers); n++ {
		powers[n], _ = Mul256(powers[n-1], Int256{base})
	}
	return powers
}

// Pow10Int64 returns 10 to the power n, from 0 to 18.
func Pow10Int64(n int) int64 { return int64(powersOfTen[:MaxDigits64+1][n][0]) }

// Pow10 returns 10 to the power n, from 0 to 38.
func Pow10(n int) Int128 {
	power := &powersOfTen[:MaxDigits128+1][n]
	return Int128{Lo: power[0], Hi: int64(power[1])}
}

// Pow10Int256 returns 10 to the power n, from 0 to 76.
func Pow10Int256(n int) Int256 { return powersOfTen[n] }

// Fits reports whether v has at most that many digits, from 0 to 38.
func Fits(v Int128, precision int) bool {
	v = Abs(v)
	return v.Hi >= 0 && Less(v, Pow10(precision))
}

// Fits256 reports whether v has at most that many digits, from 0 to 76.
func Fits256(v Int256, precision int) bool {
	return compareUnsigned(Abs256(v), powersOfTen[precision]) < 0
}

// Outcome says how a result relates to the true value.
type Outcome uint8

// The outcomes.
const (
	// Exact means that the result is the true value.
	Exact Outcome = iota
	// Rounded means that digits other than zero were removed.
	Rounded
	// Overflow means that the true value does not fit the integer.
	Overflow
)

// roundsAway reports whether an inexact quotient moves one away from zero. Half
// compares what was cut off with one half.
func roundsAway(how schema.Rounding, minus, odd bool, half int) bool {
	switch how {
	case schema.HalfAwayFromZero:
		return half >= 0
	case schema.HalfEven:
		return half > 0 || half == 0 && odd
	case schema.Floor:
		return minus
	case schema.Ceiling:
		return !minus
	default:
		return false
	}
}

// DivInt64 is like [Div] for a divisor above zero.
func DivInt64(a, b int64, how schema.Rounding) (int64, Outcome) {
	quotient, remainder := a/b, max(a%b, -(a%b))
	switch {
	case remainder == 0:
		return quotient, Exact
	case roundsAway(how, a < 0, quotient&1 != 0, cmp.Compare(remainder, b-remainder)):
		quotient += a>>63 | 1
	}
	return quotient, Rounded
}

// Div returns a/b. With no rounding it cuts toward zero. The divisor must not be zero.
func Div(a, b Int128, how schema.Rounding) (Int128, Outcome) {
	x, xFits := Int64(a)
	if y, yFits := Int64(b); xFits && yFits && y > 0 {
		quotient, outcome := DivInt64(x, y, how)
		return FromInt64(quotient), outcome
	}
	quotient, remainder := QuoRem(a, b)
	if a.Hi&b.Hi&quotient.Hi < 0 { // the least integer, divided by -1
		return Int128{}, Overflow
	}
	if remainder == (Int128{}) {
		return quotient, Exact
	}
	remainder = Abs(remainder)
	lacking, _ := Sub(Abs(b), remainder)
	if signs := a.Hi ^ b.Hi; roundsAway(how, signs < 0, quotient.Lo&1 != 0, Compare(remainder, lacking)) {
		quotient, _ = Add(quotient, FromInt64(signs>>63|1))
	}
	return quotient, Rounded
}

// Div256 is like [Div].
func Div256(a, b Int256, how schema.Rounding) (Int256, Outcome) {
	divisor, minus, outcome := Abs256(b), negative(a) != negative(b), Exact
	quotient, remainder := divideUnsigned(Abs256(a), divisor)
	if negative(quotient) && !minus {
		return Int256{}, Overflow
	}
	if remainder != (Int256{}) {
		outcome = Rounded
		lacking, _ := Sub256(divisor, remainder)
		if roundsAway(how, minus, quotient[0]&1 != 0, compareUnsigned(remainder, lacking)) {
			quotient, _ = Add256(quotient, Int256{1})
		}
	}
	return negateIf(minus, quotient), outcome
}

// Rescale returns v, which has the scale from, at the scale to. The scales may
// be any numbers. With no rounding it cuts toward zero, so a caller that must
// not round accepts only Exact.
func Rescale(v Int128, from, to int, how schema.Rounding) (Int128, Outcome) {
	var ok bool
	outcome := Exact
	switch by := to - from; {
	case by == 0:
		return v, Exact
	case by < -MaxDigits128 || by > MaxDigits128:
		var wide Int256
		wide, outcome = Rescale256(Widen(v), from, to, how)
		v, ok = Narrow(wide)
	case by < 0:
		return Div(v, Pow10(-by), how)
	default:
		v, ok = Mul(v, Pow10(by))
	}
	if !ok {
		return Int128{}, Overflow
	}
	return v, outcome
}

// Rescale256 is like [Rescale].
func Rescale256(v Int256, from, to int, how schema.Rounding) (Int256, Outcome) {
	switch by := to - from; {
	case by == 0 || v == Int256{}:
		return v, Exact
	case by < -maxDigits256:
		// The value is so far below the last digit that only its sign matters.
		return Div256(negateIf(negative(v), Int256{1}), Int256{10}, how)
	case by < 0:
		return Div256(v, powersOfTen[-by], how)
	case by <= maxDigits256:
		if product, ok := Mul256(v, powersOfTen[by]); ok {
			return product, Exact
		}
	}
	return Int256{}, Overflow
}
