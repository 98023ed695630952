package text

import (
	"math"
	"math/bits"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// numeral is a number of up to 32 characters and perhaps an exponent, as the assembly reads
// it, before it has a type. The Go kernels read all these too, and take what is left.
type numeral struct {
	// high and low each have 16 of the digits.
	high, low uint64
	// digits is 0 for a cell that is left. The exponent is taken off decimals, which
	// may wrap to more than any type has. marked is 1 if it has a mark or an exponent.
	digits, decimals, minus, marked uint8
}

const numeralsAtOnce = 64

// parseNumerals fills what it can of the listed rows, and returns the others.
func (p *Parser) parseNumerals(dst *batch.Column, cells cursor, rows []int32) []int32 {
	if !useVectors || !p.kind.IsNumber() || p.kind.Width() < 4 || p.kind == schema.KindDecimal256 {
		return rows
	}
	var numerals [numeralsAtOnce]numeral
	left := rows[:0]
	for some := range slices.Chunk(rows, numeralsAtOnce) {
		read := numerals[:len(some)]
		readNumerals(&cells, p.spelling.Decimal, some, &read[0])
		switch p.kind {
		case schema.KindInt32, schema.KindUint32:
			left = takeIntegers(batch.Values[int32](dst), p.kind, read, some, left)
		case schema.KindInt64, schema.KindUint64:
			left = takeIntegers(batch.Values[int64](dst), p.kind, read, some, left)
		case schema.KindFloat32:
			left = takeFloats(batch.Values[float32](dst), 7, read, some, left)
		case schema.KindFloat64:
			left = takeFloats(batch.Values[float64](dst), 15, read, some, left)
		default:
			left = takeDecimals(batch.Values[batch.Int128](dst), p.size, p.field.Scale, read, some, left)
		}
	}
	return left
}

// leave appends to a list that has the room. Unlike append it makes no call, for which a loop would give up its registers.
func leave(left []int32, row int32) []int32 {
	left = left[:len(left)+1]
	left[len(left)-1] = row
	return left
}

// mostHigh keeps a numeral within 64 bits.
const mostHigh = math.MaxUint64/uint64(1e16) - 1

func takeIntegers[T int32 | int64](out []T, kind schema.Kind, numerals []numeral, rows, left []int32) []int32 {
	largest := [2]uint64{largestMagnitude(kind, false), largestMagnitude(kind, true)}
	for i, row := range rows[:len(numerals)] {
		n := &numerals[i]
		value, minus := n.high*1e16+n.low, -uint64(n.minus)
		if n.digits == 0 || n.marked != 0 || n.high > mostHigh || value > largest[n.minus&1] {
			left = leave(left, row)
			continue
		}
		out[row] = T(value ^ minus - minus)
	}
	return left
}

func takeDecimals(out []batch.Int128, precision, scale int, numerals []numeral, rows, left []int32) []int32 {
	for i, row := range rows[:len(numerals)] {
		n := &numerals[i]
		padding := scale - int(n.decimals)
		if n.digits == 0 || uint(padding) > 19 || int(n.digits)+padding > precision {
			left = leave(left, row)
			continue
		}
		hi, lo := shiftIn(0, n.high, 16, n.low)
		hi, lo = shiftIn(hi, lo, padding, 0)
		out[row] = signed(hi, lo, -uint64(n.minus))
	}
	return left
}

// reciprocal is 2^(63+bits) over a power of ten that has that many bits, rounded down.
type reciprocal struct {
	factor uint64
	bits   int
}

var reciprocals = func() (all [32]reciprocal) {
	all[0] = reciprocal{math.MaxUint64, 1}
	for i := 1; i < len(powersOfTen); i++ {
		all[i].bits = bits.Len64(powersOfTen[i])
		all[i].factor, _ = bits.Div64(1<<(all[i].bits-1), 0, powersOfTen[i])
	}
	return all
}()

// takeFloats divides where both operands are exact, which holds up to some
// digits. Otherwise it multiplies by the reciprocal. That falls short by less
// than 2 in 63 bits, which can change the rounding only next to a multiple of 512.
func takeFloats[T float32 | float64](out []T, exactDigits uint8, numerals []numeral, rows, left []int32) []int32 {
	signs := [2]T{1, -1}
	for i, row := range rows[:len(numerals)] {
		n := &numerals[i]
		digits := n.high*1e16 + n.low
		if n.digits-1 < exactDigits && n.decimals <= exactDigits {
			out[row] = T(int64(digits)) / T(int64(powersOfTen[n.decimals&15])) * signs[n.minus&1]
			continue
		}
		r, up := &reciprocals[n.decimals&31], bits.LeadingZeros64(digits|1)
		product, _ := bits.Mul64(digits<<(up&63), r.factor)
		if n.digits == 0 || n.high > mostHigh || n.decimals > 19 || (product+2)&511 <= 2 {
			left = leave(left, row)
			continue
		}
		power := math.Float64frombits(uint64(1023+2-r.bits-up)<<52 | uint64(n.minus)<<63)
		out[row] = T(int64(product>>1|1)) * T(power)
	}
	return left
}
