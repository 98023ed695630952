package decimal

import (
	"cmp"
	"math/bits"

	"github.com/penstock-etl/penstock/batch"
)

// Int256 holds up to 76 digits.
type Int256 = batch.Int256

// Widen returns v in 256 bits.
func Widen(v Int128) Int256 {
	sign := uint64(v.Hi >> 63)
	return Int256{v.Lo, uint64(v.Hi), sign, sign}
}

// Narrow returns v in 128 bits, and whether it fits.
func Narrow(v Int256) (Int128, bool) {
	sign := uint64(int64(v[1]) >> 63)
	return Int128{Lo: v[0], Hi: int64(v[1])}, v[2] == sign && v[3] == sign
}

func negative(v Int256) bool { return int64(v[3]) < 0 }

// Sign256 returns -1, 0 or 1.
func Sign256(v Int256) int { return Compare256(v, Int256{}) }

// Compare256 returns -1, 0 or 1 as a is less than, equal to or greater than b.
func Compare256(a, b Int256) int {
	a[3] ^= 1 << 63
	b[3] ^= 1 << 63
	return compareUnsigned(a, b)
}

func compareUnsigned(a, b Int256) int {
	for i := 3; i > 0; i-- {
		if a[i] != b[i] {
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(a[0], b[0])
}

// Neg256 returns -v. It cannot overflow for a value of 76 digits.
func Neg256(v Int256) Int256 {
	negated, _ := Sub256(Int256{}, v)
	return negated
}

// Abs256 returns v without its sign. It cannot overflow for a value of 76 digits.
func Abs256(v Int256) Int256 { return negateIf(negative(v), v) }

func negateIf(condition bool, v Int256) Int256 {
	if condition {
		return Neg256(v)
	}
	return v
}

// Add256 returns a+b, and whether it fits 256 bits.
func Add256(a, b Int256) (sum Int256, ok bool) {
	var carry uint64
	sum[0], carry = bits.Add64(a[0], b[0], 0)
	sum[1], carry = bits.Add64(a[1], b[1], carry)
	sum[2], carry = bits.Add64(a[2], b[2], carry)
	sum[3] = a[3] + b[3] + carry
	return sum, int64((a[3]^sum[3])&(b[3]^sum[3])) >= 0
}

// Sub256 returns a-b, and whether it fits 256 bits.
func Sub256(a, b Int256) (difference Int256, ok bool) {
	var borrow uint64
	difference[0], borrow = bits.Sub64(a[0], b[0], 0)
	difference[1], borrow = bits.Sub64(a[1], b[1], borrow)
	difference[2], borrow = bits.Sub64(a[2], b[2], borrow)
	difference[3] = a[3] - b[3] - borrow
	return difference, int64((a[3]^b[3])&(a[3]^difference[3])) >= 0
}

// Mul256 returns a*b, and whether it fits 256 bits.
func Mul256(a, b Int256) (Int256, bool) {
	x, y := Abs256(a), Abs256(b)
	var full [8]uint64
	size := words(y)
	for i := range words(x) {
		var carry uint64
		for j := range size {
			carry, full[i+j] = mulAdd(x[i], y[j], full[i+j], carry)
		}
		full[i+size] = carry
	}
	minus := negative(a) != negative(b) && size > 0 && x != Int256{}
	product := negateIf(minus, Int256(full[:4]))
	return product, Int256(full[4:]) == Int256{} && negative(product) == minus
}

// mulAdd returns x*y + a + b, which fits two words.
func mulAdd(x, y, a, b uint64) (hi, lo uint64) {
	hi, lo = bits.Mul64(x, y)
	lo, first := bits.Add64(lo, a, 0)
	lo, second := bits.Add64(lo, b, 0)
	return hi + first + second, lo
}

// words returns how many words an unsigned value takes.
func words(v Int256) int {
	n := len(v)
	for n > 0 && v[n-1] == 0 {
		n--
	}
	return n
}

// QuoRem256 returns a/b cut toward zero, and the remainder, which has the sign
// of a. The divisor must not be zero.
func QuoRem256(a, b Int256) (quotient, remainder Int256) {
	quotient, remainder = divideUnsigned(Abs256(a), Abs256(b))
	return negateIf(negative(a) != negative(b), quotient), negateIf(negative(a), remainder)
}

// divideUnsigned is long division a word at a time: Knuth's algorithm D.
func divideUnsigned(a, b Int256) (quotient, remainder Int256) {
	n := words(b)
	if n <= 1 {
		for i := max(words(a), 1) - 1; i >= 0; i-- {
			quotient[i], remainder[0] = bits.Div64(remainder[0], a[i], b[0])
		}
		return quotient, remainder
	}

	// With the divisor's top bit set, a guess from the top words is at most 2 too high.
	shift := bits.LeadingZeros64(b[n-1])
	divisor, low := shiftLeft(b, shift), shiftLeft(a, shift)
	rest := [5]uint64{low[0], low[1], low[2], low[3], a[3] >> (64 - shift)}
	for i := words(a) - n; i >= 0; i-- {
		guess := ^uint64(0)
		if rest[i+n] < divisor[n-1] {
			guess, _ = bits.Div64(rest[i+n], rest[i+n-1], divisor[n-1])
		}
		var carry, borrow, word uint64
		for j := range n {
			carry, word = mulAdd(guess, divisor[j], carry, 0)
			rest[i+j], borrow = bits.Sub64(rest[i+j], word, borrow)
		}
		rest[i+n], borrow = bits.Sub64(rest[i+n], carry, borrow)
		for ; borrow != 0; borrow -= carry {
			guess--
			carry = 0
			for j := range n {
				rest[i+j], carry = bits.Add64(rest[i+j], divisor[j], carry)
			}
			rest[i+n], carry = bits.Add64(rest[i+n], 0, carry)
		}
		quotient[i] = guess
	}
	for i := range n {
		remainder[i] = rest[i]>>shift | rest[i+1]<<(64-shift)
	}
	return quotient, remainder
}

func shiftLeft(v Int256, by int) (shifted Int256) {
	copy(shifted[by/64:], v[:])
	by %= 64
	for i := 3; i > 0; i-- {
		shifted[i] = shifted[i]<<by | shifted[i-1]>>(64-by)
	}
	shifted[0] <<= by
	return shifted
}
