package decimal

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
)

var powersOfFive = powersOf(5)

// Float64 returns the float nearest to v at a scale from 0 to 76.
func Float64(v Int128, scale int) float64 {
	// Both operands are exact as floats, so the division is the only rounding.
	if small, ok := Int64(v); ok && -1<<53 <= small && small <= 1<<53 && scale <= 22 {
		return float64(small) / math.Pow10(scale)
	}
	return Float64Of256(Widen(v), scale)
}

// Float32 returns the float nearest to v at a scale from 0 to 76. It may be infinite.
func Float32(v Int128, scale int) float32 {
	if small, ok := Int64(v); ok && -1<<24 <= small && small <= 1<<24 && scale <= 10 {
		return float32(small) / float32(math.Pow10(scale))
	}
	return Float32Of256(Widen(v), scale)
}

// Float64Of256 is like [Float64].
func Float64Of256(v Int256, scale int) float64 { return toFloat(v, scale, 63) }

// Float32Of256 is like [Float32].
func Float32Of256(v Int256, scale int) float32 { return float32(toFloat(v, scale, 53)) }

// toFloat keeps that many top bits of the value and sets the last of them if
// any lower one is set. One later rounding to fewer bits is then correct.
func toFloat(v Int256, scale, keep int) float64 {
	if v == (Int256{}) {
		return 0
	}
	dividend, first := normalize(Abs256(v))
	quotient, remainder := divideUnsigned(dividend, powersOfFive[scale]) // at least 79 bits
	quotient, second := normalize(quotient)
	top := quotient[3] >> (64 - keep)
	if quotient[3] <<= keep; quotient != (Int256{}) || remainder != (Int256{}) {
		top |= 1
	}
	magnitude := math.Ldexp(float64(int64(top)), 256-keep-first-second-scale)
	if negative(v) {
		return -magnitude
	}
	return magnitude
}

// normalize shifts an unsigned value other than zero until its top bit is set.
func normalize(v Int256) (shifted Int256, by int) {
	n := words(v)
	by = 64*(len(v)-n) + bits.LeadingZeros64(v[n-1])
	return shiftLeft(v, by), by
}

// Big sets z to v and returns it.
func Big(z *big.Int, v Int128) *big.Int {
	if small, ok := Int64(v); ok {
		return z.SetInt64(small)
	}
	return Big256(z, Widen(v))
}

// Big256 sets z to v and returns it.
func Big256(z *big.Int, v Int256) *big.Int {
	var bytes [32]byte
	for i, word := range Abs256(v) {
		binary.BigEndian.PutUint64(bytes[24-8*i:], word)
	}
	if z.SetBytes(bytes[:]); negative(v) {
		z.Neg(z)
	}
	return z
}

// FromBig returns x, and whether it fits 128 bits.
func FromBig(x *big.Int) (Int128, bool) {
	wide, fitsWide := FromBig256(x)
	v, fits := Narrow(wide)
	return v, fitsWide && fits
}

// FromBig256 returns x, and whether it fits 256 bits.
func FromBig256(x *big.Int) (v Int256, ok bool) {
	if x.BitLen() > 256 {
		return v, false
	}
	var bytes [32]byte
	x.FillBytes(bytes[:])
	for i := range v {
		v[i] = binary.BigEndian.Uint64(bytes[24-8*i:])
	}
	v = negateIf(x.Sign() < 0, v)
	return v, negative(v) == (x.Sign() < 0)
}
