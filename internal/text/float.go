package text

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
)

var powersOfFive = func() (powers [28]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 5 * powers[i-1]
	}
	return powers
}()

// shortest returns the fewest digits, padded with zeros to that many decimals,
// that read back as the float mantissa/2^down. It is Giulietti's Schubfach, in
// the range where one product is exact in 128 bits: down is 1 to 76, and the
// mantissa no power of two.
func shortest(mantissa uint64, down int) (digits uint64, decimals int) {
	decimals = (down*315653 + 1<<20 - 1) >> 20 // the least for which a unit is no more than the float's step
	// In these terms a unit is 2^shift. The step is odd, so nothing lies just half a step away.
	shift, step := uint(down-decimals)&63, powersOfFive[decimals]
	hi, lo := bits.Mul64(mantissa, step)
	unit := uint64(1) << shift
	digits, rest := hi<<1<<(63-shift)|lo>>shift, lo&(unit-1)
	tens := digits / 10 * 10
	pastTens := (digits-tens)*unit + rest
	digits += uint64(oneIf(2*rest+digits&1 > unit))
	if pastTens <= step/2 {
		digits = tens
	}
	if 10*unit-pastTens <= step/2 {
		digits = tens + 10
	}
	return digits, decimals
}

func putFloats[T float32 | float64](w *Formatter, s *Slots, c *batch.Column, from int) {
	values := batch.Values[T](c)[from:][:len(s.Ends)]
	for line := 0; line < len(values); line += figuresAtOnce {
		some := w.spare()[:min(figuresAtOnce, len(values)-line)]
		setFloats(some, values[line:])
		w.putFigures(s, line, some, c, from+line)
	}
}

// setFloats takes values without an exponent, up to where floats are whole numbers.
func setFloats[T float32 | float64](figures []figure, values []T) {
	precision := 53
	if unsafe.Sizeof(T(0)) == 4 {
		precision = 24
	}
	limit := float64(int64(1) << (precision - 1))
	for i, each := range values[:len(figures)] {
		f, size, raw := &figures[i], math.Abs(float64(each)), math.Float64bits(float64(each))
		fraction, digits, decimals := raw&(1<<52-1), uint64(int64(size)), 0
		f.general = !(size < limit) || (size < 1e-6 || fraction == 0 && size < 1) && size != 0
		if f.general {
			digits = 0
		} else if float64(int64(digits)) != size {
			digits, decimals = shortest((fraction|1<<52)>>(53-precision), 1022+precision-int(raw>>52&0x7ff))
		}
		upper := digits / 1e8
		f.top, f.decimals, f.minus = zeros, uint8(decimals), uint8(raw>>63)
		f.parts[0], f.parts[1], f.parts[2], f.parts[3] = 0, upper/1e8, upper%1e8, digits-upper*1e8
	}
}
