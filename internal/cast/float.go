package cast

import (
	"math"
	"strconv"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// planToFloat gives each number the nearest float. Only one too large is a misfit.
func (c *Cast) planToFloat(from, to schema.Kind) {
	scale, single := c.from.Scale, to == schema.KindFloat32
	switch {
	case from == to:
	case from == schema.KindFloat32:
		addKernel(c, to, convert[float32, float64])
	case from == schema.KindFloat64:
		addChecked(c, to, func(v float64) (float32, bool) { return float32(v), isInf(float32(v)) == isInf(v) })
	case from == schema.KindDecimal256 && single:
		addChecked(c, to, func(v batch.Int256) (float32, bool) {
			nearest := decimal.Float32Of256(v, scale)
			return nearest, !isInf(nearest)
		})
	case from == schema.KindDecimal256:
		addChecked(c, to, func(v batch.Int256) (float64, bool) { return decimal.Float64Of256(v, scale), true })
	case single:
		c.widen(from, schema.KindDecimal128)
		addChecked(c, to, func(v batch.Int128) (float32, bool) { return decimal.Float32(v, scale), true })
	case from == schema.KindDecimal128 || from == schema.KindUint64:
		c.widen(from, schema.KindDecimal128)
		addChecked(c, to, func(v batch.Int128) (float64, bool) { return decimal.Float64(v, scale), true })
	default:
		c.widen(from, schema.KindInt64)
		addKernel(c, to, convert[int64, float64])
	}
}

func isInf[T float32 | float64](v T) bool { return math.IsInf(float64(v), 0) }

// planFromFloat reads a float as the shortest decimal that identifies it, so
// that 0.1 fits DECIMAL(2,1). An integer field takes a whole float as it is.
func (c *Cast) planFromFloat(from, to schema.Kind) {
	if from == schema.KindFloat32 {
		addKernel(c, schema.KindFloat64, convert[float32, float64])
	}
	reader := floatReader{bits: 8 * from.Width(), scale: c.to.Scale, unit: math.Pow10(c.to.Scale), toInteger: !to.IsDecimal()}
	if to == schema.KindDecimal256 {
		within := c.digitsFit()
		addChecked(c, to, func(v float64) (batch.Int256, bool) {
			digits, scale, finite := reader.read(v)
			result, fits := within(decimal.Widen(digits), scale)
			return result, finite && fits
		})
		return
	}
	within := c.digitsFit128()
	addChecked(c, schema.KindDecimal128, func(v float64) (batch.Int128, bool) {
		digits, scale, finite := reader.read(v)
		result, fits := within(digits, scale)
		return result, finite && fits
	})
	c.narrow(schema.KindDecimal128, to)
}

// floatReader gives the digits of floats that are bound for one scale.
type floatReader struct {
	bits, scale int
	unit        float64 // ten to the scale
	toInteger   bool
}

// read returns a decimal that rounds to the scale just as the float's shortest does.
func (r *floatReader) read(v float64) (digits batch.Int128, scale int, finite bool) {
	size := math.Abs(v)
	scaled := size * r.unit
	whole := math.Floor(scaled)
	nearest, fraction := math.Floor(scaled+0.5), scaled-whole
	switch quick := r.bits == 64 && r.scale <= 22 && scaled < 1e13; {
	case !(size <= math.MaxFloat64):
		return digits, 0, false
	case r.toInteger && fraction == 0 && size < 1<<64:
		digits.Lo = uint64(size)
	case quick && nearest/r.unit == size:
		// No two decimals of 15 digits share a float, so one that gives v back is its shortest.
		digits.Lo, scale = uint64(int64(nearest)), r.scale
	case quick && math.Abs(math.Abs(fraction-0.5)-0.25) < 0.24:
		// The fraction is further from 0, a half and 1 than its error, so .2 or .7 rounds as it does.
		digits.Lo, scale = uint64(int64(whole))*10+2+5*uint64(int64(2*fraction)), r.scale+1
	default:
		digits.Lo, scale = shortest(size, r.bits)
	}
	if v < 0 {
		digits = decimal.Neg(digits)
	}
	return digits, scale, true
}

// shortest returns the fewest digits that identify a float, and their scale.
func shortest(size float64, bits int) (digits uint64, scale int) {
	var buffer [32]byte
	written := strconv.AppendFloat(buffer[:0], size, 'e', -1, bits) // as in 1.25e+02
	at := 0
	for ; written[at] != 'e'; at++ {
		if written[at] != '.' {
			digits = digits*10 + uint64(written[at]-'0')
			scale++
		}
	}
	exponent, _ := strconv.Atoi(string(written[at+1:]))
	return digits, scale - 1 - exponent
}
