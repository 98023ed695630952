// Package decimal is exact arithmetic on the digits of decimals.
//
// A decimal is an integer, [Int128] or [Int256], and a scale that its field
// holds. Each function has a twin for Int256 whose name ends in 256. A result
// that does not fit its integer is reported, never wrapped in silence; whether
// it fits a precision is a separate question, for [Fits]. Only the bridges to
// [math/big] allocate.
package decimal

import (
	"math/bits"

	"github.com/penstock-etl/penstock/batch"
)

// Int128 holds up to 38 digits.
type Int128 = batch.Int128

// FromInt64 widens a signed integer.
func FromInt64(v int64) Int128 { return Int128{Lo: uint64(v), Hi: v >> 63} }

// FromUint64 widens an unsigned integer.
func FromUint64(v uint64) Int128 { return Int128{Lo: v} }

// Int64 narrows v, and reports whether it fits.
func Int64(v Int128) (int64, bool) { return int64(v.Lo), v.Hi == int64(v.Lo)>>63 }

// Sign returns -1, 0 or 1.
func Sign(v Int128) int { return Compare(v, Int128{}) }

// Less reports whether a < b.
func Less(a, b Int128) bool { return a.Hi < b.Hi || a.Hi == b.Hi && a.Lo < b.Lo }

// Compare returns -1, 0 or 1 as a is less than, equal to or greater than b.
func Compare(a, b Int128) int {
	switch {
	case a == b:
		return 0
	case Less(a, b):
		return -1
	}
	return 1
}

// Neg returns -v. It cannot overflow for a value of 38 digits.
func Neg(v Int128) Int128 {
	lo, borrow := bits.Sub64(0, v.Lo, 0)
	return Int128{Lo: lo, Hi: -v.Hi - int64(borrow)}
}

// Abs returns v without its sign. It cannot overflow for a value of 38 digits.
func Abs(v Int128) Int128 {
	if v.Hi < 0 {
		return Neg(v)
	}
	return v
}

// Add returns a+b, and whether it fits 128 bits.
func Add(a, b Int128) (Int128, bool) {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi := a.Hi + b.Hi + int64(carry)
	return Int128{Lo: lo, Hi: hi}, (a.Hi^hi)&(b.Hi^hi) >= 0
}

// Sub returns a-b, and whether it fits 128 bits.
func Sub(a, b Int128) (Int128, bool) {
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	hi := a.Hi - b.Hi - int64(borrow)
	return Int128{Lo: lo, Hi: hi}, (a.Hi^b.Hi)&(a.Hi^hi) >= 0
}

// MulInt64 returns a*b, which always fits.
func MulInt64(a, b int64) Int128 {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return Int128{Lo: lo, Hi: int64(hi) - a>>63&b - b>>63&a}
}

// Mul returns a*b, and whether it fits 128 bits.
func Mul(a, b Int128) (Int128, bool) {
	x, xFits := Int64(a)
	y, yFits := Int64(b)
	if xFits && yFits {
		return MulInt64(x, y), true
	}
	return Narrow(MulWide(a, b))
}

// MulWide returns a*b, which always fits.
func MulWide(a, b Int128) Int256 {
	product, _ := Mul256(Widen(a), Widen(b))
	return product
}

// QuoRem returns a/b cut toward zero, and the remainder, which has the sign of
// a. The divisor must not be zero.
func QuoRem(a, b Int128) (quotient, remainder Int128) {
	x, y := Abs(a), Abs(b)
	switch {
	case y.Hi != 0:
		q, r := QuoRem256(Widen(a), Widen(b))
		quotient, _ = Narrow(q)
		remainder, _ = Narrow(r)
		return quotient, remainder
	case x.Hi == 0:
		quotient.Lo, remainder.Lo = x.Lo/y.Lo, x.Lo%y.Lo
	default:
		quotient.Hi = int64(uint64(x.Hi) / y.Lo)
		quotient.Lo, remainder.Lo = bits.Div64(uint64(x.Hi)%y.Lo, x.Lo, y.Lo)
	}
	if a.Hi^b.Hi < 0 {
		quotient = Neg(quotient)
	}
	if a.Hi < 0 {
		remainder = Neg(remainder)
	}
	return quotient, remainder
}
