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
	bits, within := 8*from.Width(), c.digitsFit()
	if from == schema.KindFloat32 {
		addKernel(c, schema.KindFloat64, convert[float32, float64])
	}
	addChecked(c, schema.KindDecimal256, func(v float64) (batch.Int256, bool) {
		switch size := math.Abs(v); {
		case math.IsNaN(v) || isInf(v):
			return batch.Int256{}, false
		case !to.IsDecimal() && v == math.Trunc(v) && size < 1<<64:
			return within(signed(uint64(size), v), 0)
		case bits == 64 && c.to.Scale <= 22:
			// No two decimals of 15 digits share a float, so one that gives v back is its shortest.
			unit := math.Pow10(c.to.Scale)
			if digits := math.Round(size * unit); digits < 1e15 && digits/unit == size {
				return within(signed(uint64(digits), v), c.to.Scale)
			}
		}
		digits, scale := shortest(math.Abs(v), bits)
		return within(signed(digits, v), scale)
	})
	c.narrow(schema.KindDecimal256, to)
}

func signed(digits uint64, like float64) batch.Int256 {
	if like < 0 {
		return decimal.Neg256(batch.Int256{digits})
	}
	return batch.Int256{digits}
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
