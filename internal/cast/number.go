package cast

import (
	"math"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// isNumeric counts BIT as the integers 0 and 1.
func isNumeric(k schema.Kind) bool { return k.IsNumber() || k == schema.KindBool }

// Bounds returns the least and greatest digits that a BIT, integer or decimal field holds.
func Bounds(f *schema.Field) (least, greatest batch.Int256) {
	kind := f.Kind()
	switch bits := 8 * kind.Width(); {
	case kind.IsDecimal():
		greatest, _ = decimal.Sub256(decimal.Pow10Int256(f.Size()), batch.Int256{1})
		return decimal.Neg256(greatest), greatest
	case kind == schema.KindBool:
		return least, batch.Int256{1}
	case kind.IsUnsigned():
		return least, batch.Int256{math.MaxUint64 >> (64 - bits)}
	default:
		return decimal.Neg256(batch.Int256{1 << (bits - 1)}), batch.Int256{1<<(bits-1) - 1}
	}
}

// planNumber widens the values to one of three working sizes, fits them there,
// and narrows them. That takes a few kernels in place of one for each pair of kinds.
func (c *Cast) planNumber() {
	from, to := c.from.Kind(), c.to.Kind()
	switch {
	case to.IsFloat():
		c.planToFloat(from, to)
		return
	case from.IsFloat():
		c.planFromFloat(from, to)
		return
	}
	fits := c.alwaysFits()
	if from == to && fits && c.from.Scale == c.to.Scale {
		return
	}
	working := schema.KindInt64
	switch {
	case from == schema.KindDecimal256 || to == schema.KindDecimal256:
		working = schema.KindDecimal256
	case from.IsDecimal() || to.IsDecimal() || from == schema.KindUint64 || to == schema.KindUint64:
		working = schema.KindDecimal128
	}
	c.widen(from, working)
	if !fits || c.from.Scale != c.to.Scale {
		c.fit(working)
	}
	c.narrow(working, to)
}

// alwaysFits reports whether every value of one exact type is a value of the other.
func (c *Cast) alwaysFits() bool {
	within := c.digitsFit()
	least, greatest := Bounds(c.from)
	_, first := within(least, c.from.Scale)
	_, second := within(greatest, c.from.Scale)
	return c.from.Scale <= c.to.Scale && first && second
}

// digitsFit returns the function that takes digits at a scale to the target's.
func (c *Cast) digitsFit() func(v batch.Int256, scale int) (batch.Int256, bool) {
	least, greatest := Bounds(c.to)
	return func(v batch.Int256, scale int) (batch.Int256, bool) {
		v, outcome := decimal.Rescale256(v, scale, c.to.Scale, c.rounding)
		return v, c.accepts(outcome) && decimal.Compare256(least, v) <= 0 && decimal.Compare256(v, greatest) <= 0
	}
}

func (c *Cast) accepts(outcome decimal.Outcome) bool {
	return outcome == decimal.Exact || outcome == decimal.Rounded && c.rounding != ""
}

func (c *Cast) fit(working schema.Kind) {
	least, greatest := Bounds(c.to)
	low, high := int64Bounds(least, greatest)
	switch working {
	case schema.KindInt64:
		addChecked(c, working, func(v int64) (int64, bool) { return v, low <= v && v <= high })
		c.skipLastStepIf(func(in *batch.Column) bool {
			return !slices.ContainsFunc(batch.Values[int64](in), func(v int64) bool { return v < low || v > high })
		})
	case schema.KindDecimal128:
		c.fit128(low, high)
	default:
		within := c.digitsFit()
		addChecked(c, working, func(v batch.Int256) (batch.Int256, bool) { return within(v, c.from.Scale) })
	}
}

// int64Bounds returns the part of a range that 64 bits hold.
func int64Bounds(least, greatest batch.Int256) (low, high int64) {
	if !decimal.Fits256(greatest, decimal.MaxDigits64) {
		greatest = batch.Int256{math.MaxInt64}
	}
	if !decimal.Fits256(least, decimal.MaxDigits64) {
		least = batch.Int256{1 << 63}
	}
	return int64(least[0]), int64(greatest[0])
}

// digitsFit128 is like digitsFit for a target of at most 38 digits.
func (c *Cast) digitsFit128() func(v batch.Int128, scale int) (batch.Int128, bool) {
	least, greatest := Bounds(c.to)
	low, _ := decimal.Narrow(least)
	high, _ := decimal.Narrow(greatest)
	return func(v batch.Int128, scale int) (batch.Int128, bool) {
		v, outcome := decimal.Rescale(v, scale, c.to.Scale, c.rounding)
		return v, c.accepts(outcome) && !decimal.Less(v, low) && !decimal.Less(high, v)
	}
}

// fit128 works in 64 bits on the values that then lie from low to high, as most do.
func (c *Cast) fit128(low, high int64) {
	within, by := c.digitsFit128(), c.to.Scale-c.from.Scale
	var unit int64
	if distance := max(by, -by); distance <= decimal.MaxDigits64 {
		unit = decimal.Pow10Int64(distance)
	}
	addKernel(c, schema.KindDecimal128, func(in, out []batch.Int128) {
		for row, v := range in {
			small, ok := decimal.Int64(v)
			if ok = ok && unit != 0; ok && by >= 0 {
				small, ok = decimal.Int64(decimal.MulInt64(small, unit))
			} else if ok {
				var outcome decimal.Outcome
				small, outcome = decimal.DivInt64(small, unit, c.rounding)
				ok = c.accepts(outcome)
			}
			if ok && low <= small && small <= high {
				out[row] = decimal.FromInt64(small)
			} else if out[row], ok = within(v, c.from.Scale); !ok {
				out[row] = batch.Int128{}
				c.misfit(row)
			}
		}
	})
	if by == 0 {
		c.skipLastStepIf(func(in *batch.Column) bool {
			return !slices.ContainsFunc(batch.Values[batch.Int128](in), func(v batch.Int128) bool {
				small, ok := decimal.Int64(v)
				return !ok || small < low || small > high
			})
		})
	}
}

func convert[A, B integer | float32 | float64](in []A, out []B) {
	for row, v := range in {
		out[row] = B(v)
	}
}

// widen takes exact numbers to BIGINT or a decimal that is at least as wide.
func (c *Cast) widen(from, to schema.Kind) {
	next := schema.KindInt64
	switch from {
	case to:
		return
	case schema.KindInt8:
		addKernel(c, next, convert[int8, int64])
	case schema.KindInt16:
		addKernel(c, next, convert[int16, int64])
	case schema.KindInt32:
		addKernel(c, next, convert[int32, int64])
	case schema.KindBool, schema.KindUint8:
		addKernel(c, next, convert[uint8, int64])
	case schema.KindUint16:
		addKernel(c, next, convert[uint16, int64])
	case schema.KindUint32:
		addKernel(c, next, convert[uint32, int64])
	case schema.KindInt64:
		next = schema.KindDecimal128
		addKernel(c, next, func(in []int64, out []batch.Int128) { each(in, out, decimal.FromInt64) })
	case schema.KindUint64:
		next = schema.KindDecimal128
		addKernel(c, next, func(in []uint64, out []batch.Int128) { each(in, out, decimal.FromUint64) })
	default:
		next = schema.KindDecimal256
		addKernel(c, next, func(in []batch.Int128, out []batch.Int256) { each(in, out, decimal.Widen) })
	}
	c.widen(next, to)
}

// narrow keeps the low bits of values that are known to fit.
func (c *Cast) narrow(from, to schema.Kind) {
	switch {
	case from == to:
	case from == schema.KindDecimal256:
		addKernel(c, schema.KindDecimal128, func(in []batch.Int256, out []batch.Int128) {
			each(in, out, func(v batch.Int256) batch.Int128 { return batch.Int128{Lo: v[0], Hi: int64(v[1])} })
		})
		c.narrow(schema.KindDecimal128, to)
	case from == schema.KindDecimal128:
		next := schema.KindInt64
		if to == schema.KindUint64 {
			next = to
		}
		addKernel(c, next, func(in []batch.Int128, out []uint64) {
			each(in, out, func(v batch.Int128) uint64 { return v.Lo })
		})
		c.narrow(next, to)
	case to.Width() == 4:
		addKernel(c, to, convert[int64, int32])
	case to.Width() == 2:
		addKernel(c, to, convert[int64, int16])
	default:
		addKernel(c, to, convert[int64, int8])
	}
}
