package aggregate

import (
	"math"
	"math/bits"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

func (c Call) newExtreme() fixed {
	greatest := c.Function == Max
	switch c.Field.Kind() {
	case schema.KindBool, schema.KindUint8:
		return newNarrowExtreme[uint8](greatest)
	case schema.KindUint16:
		return newNarrowExtreme[uint16](greatest)
	case schema.KindUint32:
		return newNarrowExtreme[uint32](greatest)
	case schema.KindUint64:
		return newIntegerExtreme[uint64](greatest)
	case schema.KindInt8:
		return newNarrowExtreme[int8](greatest)
	case schema.KindInt16:
		return newNarrowExtreme[int16](greatest)
	case schema.KindInt32, schema.KindDate:
		return newNarrowExtreme[int32](greatest)
	case schema.KindFloat32:
		return newExtreme(greatest, floatLess[float32])
	case schema.KindFloat64:
		return newExtreme(greatest, floatLess[float64])
	case schema.KindDecimal128:
		return newDecimalExtreme(greatest)
	case schema.KindDecimal256:
		return newExtreme(greatest, func(a, b batch.Int256) bool { return decimal.Compare256(a, b) < 0 })
	}
	return newIntegerExtreme[int64](greatest)
}

// extreme is the best value so far, if seen is not 0.
type extreme[T any] struct {
	seen  uint64
	value T
}

// A whole number is kept with some bits flipped, so that the best is the greatest
// without a sign. An empty state then loses to any value.

// flips returns those bits for the highest word of a number.
func flips(signed, greatest bool) (flip uint64) {
	if signed {
		flip = 1 << 63
	}
	if !greatest {
		flip = ^flip
	}
	return flip
}

// higher is max without a branch, which a group's first rows would mislead.
func higher(a, b uint64) uint64 {
	_, less := bits.Sub64(a, b, 0)
	return a ^ (a^b)&-less
}

type integerExtreme[T integer] struct{ flip uint64 }

func newIntegerExtreme[T integer](greatest bool) fixed {
	x := integerExtreme[T]{flips(^T(0) < 0, greatest)}
	return &cells[extreme[uint64]]{
		take: x.take,
		combine: func(into, other *extreme[uint64]) {
			into.seen, into.value = into.seen|other.seen, higher(into.value, other.value)
		},
		finish: func(e *extreme[uint64], out *batch.Column, row int) error {
			return setExtreme(out, row, T(e.value^x.flip), e.seen)
		},
	}
}

func (x integerExtreme[T]) take(groups lane, ids []int32, values *batch.Column) {
	valid := values.Valid
	for row, value := range batch.Values[T](values)[:len(ids)] {
		e, seen := cell[extreme[uint64]](groups, ids[row]), bit.Valid(valid, row)
		e.seen, e.value = e.seen|seen, higher(e.value, (uint64(value)^x.flip)&-seen)
	}
}

// narrowExtreme lifts a number of up to 32 bits above 0, so that one word tells if there was any too.
type narrowExtreme[T integer] struct{ flip uint64 }

const narrowLift = 1 << 33

func newNarrowExtreme[T integer](greatest bool) fixed {
	x := narrowExtreme[T]{flips(false, greatest)}
	return &cells[uint64]{
		take:    x.take,
		combine: func(into, other *uint64) { *into = higher(*into, *other) },
		finish: func(best *uint64, out *batch.Column, row int) error {
			return setExtreme(out, row, T((*best-narrowLift)^x.flip), *best)
		},
	}
}

func (x narrowExtreme[T]) take(groups lane, ids []int32, values *batch.Column) {
	valid := values.Valid
	for row, value := range batch.Values[T](values)[:len(ids)] {
		best := cell[uint64](groups, ids[row])
		*best = higher(*best, ((uint64(value)^x.flip)+narrowLift)&-bit.Valid(valid, row))
	}
}

type decimalExtreme struct{ seen, lo, hi uint64 }

func (e *decimalExtreme) offer(seen, lo, hi uint64) {
	_, worse := bits.Sub64(lo, e.lo, 0)
	if _, worse = bits.Sub64(hi, e.hi, worse); seen > worse {
		*e = decimalExtreme{seen, lo, hi}
	}
}

type decimalFlips struct{ lo, hi uint64 }

func (f decimalFlips) take(groups lane, ids []int32, values *batch.Column) {
	valid := values.Valid
	for row, value := range batch.Values[batch.Int128](values)[:len(ids)] {
		cell[decimalExtreme](groups, ids[row]).offer(bit.Valid(valid, row), value.Lo^f.lo, uint64(value.Hi)^f.hi)
	}
}

func newDecimalExtreme(greatest bool) fixed {
	f := decimalFlips{flips(false, greatest), flips(true, greatest)}
	return &cells[decimalExtreme]{
		take:    f.take,
		combine: func(into, other *decimalExtreme) { into.offer(other.seen, other.lo, other.hi) },
		finish: func(e *decimalExtreme, out *batch.Column, row int) error {
			return setExtreme(out, row, batch.Int128{Lo: e.lo ^ f.lo, Hi: int64(e.hi ^ f.hi)}, e.seen)
		},
	}
}

func setExtreme[T batch.Fixed](out *batch.Column, row int, value T, seen uint64) error {
	if seen == 0 {
		return setNull(out, row)
	}
	return set(out, row, value)
}

func newExtreme[T batch.Fixed](greatest bool, less func(a, b T) bool) fixed {
	offer := func(e *extreme[T], value T) {
		if e.seen == 0 || greatest && less(e.value, value) || !greatest && less(value, e.value) {
			e.seen, e.value = 1, value
		}
	}
	return &cells[extreme[T]]{
		take: func(groups lane, ids []int32, values *batch.Column) {
			for row, value := range batch.Values[T](values) {
				if !values.IsNull(row) {
					offer(cell[extreme[T]](groups, ids[row]), value)
				}
			}
		},
		combine: func(into, other *extreme[T]) {
			if other.seen != 0 {
				offer(into, other.value)
			}
		},
		finish: func(e *extreme[T], out *batch.Column, row int) error { return setExtreme(out, row, e.value, e.seen) },
	}
}

// floatLess orders NaN last, as keys do, and -0 before 0, so that the order of the rows never shows.
func floatLess[T float32 | float64](a, b T) bool {
	x, y := float64(a), float64(b)
	return x < y || math.IsNaN(y) && !math.IsNaN(x) || x == y && math.Signbit(x) && !math.Signbit(y)
}
