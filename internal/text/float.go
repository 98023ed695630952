package text

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
)

var powersOfFive = func() (powers [28]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 5 * powers[i-1]
	}
	return powers
}()

// decimalsPerBit is the logarithm of 2, times 2^20.
const decimalsPerBit = 315653

func putFloats[T float32 | float64](w *Formatter, s *Slots, c *batch.Column, from int) {
	values := batch.Values[T](c)[from:][:len(s.Ends)]
	for line := 0; line < len(values); line += figuresAtOnce {
		some := w.spare()[:min(figuresAtOnce, len(values)-line)]
		done := 0
		if doubles, ok := any(&values).(*[]float64); ok && useVectors && len(some) >= 4 {
			done = len(some) &^ 3
			setDoubles(some[:done], (*doubles)[line:])
		}
		setFloats(some[done:], values[line+done:])
		w.putFigures(s, line, some, c, from+line)
	}
}

// setFloats takes values without an exponent, up to where floats are whole numbers. It finds the
// fewest digits, padded with zeros, that read back as each. That is Giulietti's Schubfach, in the
// range where one product is exact in 128 bits.
func setFloats[T float32 | float64](figures []figure, values []T) {
	const fractionBits, one, least = 52, 0x3ff << 52, 0x3eb0c6f7a0b5ed8d // the bits of 1.0 and 1e-6
	precision := uint64(53)
	if unsafe.Sizeof(T(0)) == 4 {
		precision = 24
	}
	for i, each := range values[:len(figures)] {
		f, raw := &figures[i], math.Float64bits(float64(each))
		size := raw &^ (1 << 63)
		f.top, f.parts[0], f.minus, f.general = zeros, 0, uint8(raw>>63), false
		// Below a power of two the floats lie closer, which matters unless it is whole.
		if size-least >= one+(precision-1)<<fractionBits-least || size<<12 == 0 && size < one {
			f.parts, f.decimals, f.general = [4]uint64{}, 0, size != 0
			continue
		}
		mantissa, down := (size<<11|1<<63)>>(64-precision), 1022+precision-size>>fractionBits
		decimals := (down*decimalsPerBit + 1<<20 - 1) >> 20 // the least for which a unit is no more than the float's step
		f.decimals = uint8(decimals)

		// In these terms a unit is 2^shift. The step is odd, so nothing lies just half a step away.
		shift, step := (down-decimals)&63, powersOfFive[decimals]
		hi, lo := bits.Mul64(mantissa, step)
		unit := uint64(1) << shift
		digits, rest := hi<<1<<(63-shift)|lo>>shift, lo&(unit-1)
		tens := digits / 10 * 10
		pastTens := (digits-tens)*unit + rest
		digits += uint64(bit.Of(2*rest+digits&1 > unit))
		if pastTens <= step/2 {
			digits = tens
		}
		if 10*unit-pastTens <= step/2 {
			digits = tens + 10
		}
		f.parts[3] = digits
	}
	// A loop of its own lets the processor overlap more values.
	for i := range figures {
		parts := &figures[i].parts
		top, upper := parts[3]/1e16, parts[3]/1e8
		parts[1], parts[2], parts[3] = top, upper-top*1e8, parts[3]-upper*1e8
	}
}
