package aggregate

import (
	"fmt"
	"math/big"
	"math/bits"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// An exact sum has at least 64 bits more than its values, so no number of rows
// overflows it on the way. Only the result is held to its type.

func (c Call) newSum(result *schema.Field) fixed {
	r := sumResult{field: result, kind: result.Kind(), average: c.Function == Avg}
	kind := c.Field.Kind()
	if kind.IsDecimal() {
		r.shift = result.Scale - c.Field.Scale
	}
	switch {
	case kind.IsFloat():
		return newFloatSum(r.average)
	case kind.IsDecimal() && c.Field.Size() > decimal.MaxDigits64:
		return &cells[wideSum]{take: takeWide, combine: (*wideSum).add, finish: r.finishWide}
	}
	take := map[schema.Kind]func(lane, []int32, *batch.Column){
		schema.KindInt8: takeIntegers[int8], schema.KindInt16: takeIntegers[int16],
		schema.KindInt32: takeIntegers[int32], schema.KindInt64: takeIntegers[int64],
		schema.KindUint8: takeIntegers[uint8], schema.KindUint16: takeIntegers[uint16],
		schema.KindUint32: takeIntegers[uint32], schema.KindUint64: takeIntegers[uint64],
		schema.KindBool: takeIntegers[uint8], schema.KindDecimal128: takeDecimals,
	}[kind]
	return &cells[sum]{
		saved: []schema.Kind{schema.KindDecimal128, schema.KindInt64},
		take:  take, combine: func(s, other *sum) { s.add(other.total, other.count) }, finish: r.finish,
	}
}

type sum struct {
	total batch.Int128
	count int64
}

func (s *sum) add(value batch.Int128, count int64) {
	low, carry := bits.Add64(s.total.Lo, value.Lo, 0)
	s.total, s.count = batch.Int128{Lo: low, Hi: s.total.Hi + value.Hi + int64(carry)}, s.count+count
}

func takeIntegers[T integer](groups lane, ids []int32, values *batch.Column) {
	valid := values.Valid
	for row, value := range batch.Values[T](values)[:len(ids)] {
		count, sign := bit.Valid(valid, row), int64(0)
		if value < 0 {
			sign = -1
		}
		cell[sum](groups, ids[row]).add(batch.Int128{Lo: uint64(value) & -count, Hi: sign & -int64(count)}, int64(count))
	}
}

func takeDecimals(groups lane, ids []int32, values *batch.Column) {
	valid := values.Valid
	for row, value := range batch.Values[batch.Int128](values)[:len(ids)] {
		count := bit.Valid(valid, row)
		cell[sum](groups, ids[row]).add(batch.Int128{Lo: value.Lo & -count, Hi: value.Hi & -int64(count)}, int64(count))
	}
}

type wideSum struct {
	total batch.Int256
	top   int64 // the bits above total, which counts as unsigned
	count int64
}

func (s *wideSum) add(other *wideSum) {
	var carry uint64
	for i := range s.total {
		s.total[i], carry = bits.Add64(s.total[i], other.total[i], carry)
	}
	s.top += other.top + int64(carry)
	s.count += other.count
}

func widen(value batch.Int256, count int64) wideSum {
	return wideSum{value, int64(value[3]) >> 63, count}
}

func takeWide(groups lane, ids []int32, values *batch.Column) {
	for row, id := range ids {
		var one wideSum
		switch {
		case values.IsNull(row):
		case values.Kind == schema.KindDecimal128:
			one = widen(decimal.Widen(batch.Values[batch.Int128](values)[row]), 1)
		default:
			one = widen(batch.Values[batch.Int256](values)[row], 1)
		}
		cell[wideSum](groups, id).add(&one)
	}
}

// sumResult turns exact sums into the values of a field.
type sumResult struct {
	field   *schema.Field
	kind    schema.Kind
	average bool
	shift   int // the decimals that an average gains
}

func (r sumResult) overflow() error {
	return fmt.Errorf("overflow: the sum does not fit %s", r.field.TypeName())
}

func (r sumResult) finish(s *sum, out *batch.Column, row int) error {
	switch {
	case s.count == 0:
		return setNull(out, row)
	case r.kind == schema.KindFloat64:
		return set(out, row, decimal.Float64(s.total, 0)/float64(s.count))
	case r.kind == schema.KindInt64:
		total, fits := decimal.Int64(s.total)
		if !fits {
			return r.overflow()
		}
		return set(out, row, total)
	case r.average:
		wide := widen(decimal.Widen(s.total), s.count)
		return r.finishWide(&wide, out, row)
	}
	return set(out, row, s.total)
}

func (r sumResult) finishWide(s *wideSum, out *batch.Column, row int) error {
	if s.count == 0 {
		return setNull(out, row)
	}
	value, fits := s.total, s.top == int64(s.total[3])>>63
	if r.average {
		value, fits = r.divide(s, fits), true
	}
	if !fits || !decimal.Fits256(value, r.field.Size()) {
		return r.overflow()
	}
	if r.kind == schema.KindDecimal256 {
		return set(out, row, value)
	}
	narrow, _ := decimal.Narrow(value)
	return set(out, row, narrow)
}

// divide returns an average, rounded half away from zero.
func (r sumResult) divide(s *wideSum, fits bool) batch.Int256 {
	factor := decimal.Pow10Int256(r.shift)
	if scaled, ok := decimal.Mul256(s.total, factor); ok && fits {
		quotient, _ := decimal.Div256(scaled, batch.Int256{uint64(s.count)}, schema.HalfAwayFromZero)
		return quotient
	}
	total, count := big.NewInt(s.top-int64(s.total[3])>>63), big.NewInt(s.count)
	total.Lsh(total, 256).Add(total, decimal.Big256(new(big.Int), s.total))
	total.Mul(total, decimal.Big256(new(big.Int), factor))
	total.Add(total, big.NewInt(int64(total.Sign())*(s.count/2)))
	quotient, _ := decimal.FromBig256(total.Quo(total, count))
	return quotient
}

// floatSum carries what rounding has lost, so that the
// order of the rows seldom shows.
type floatSum struct {
	total, lost float64
	count       int64
}

func (s *floatSum) add(other *floatSum) {
	total := s.total + other.total
	if total-total == 0 { // an infinity has lost nothing
		rounded := total - s.total
		s.lost += (s.total - (total - rounded)) + (other.total - rounded) + other.lost
	}
	s.total, s.count = total, s.count+other.count
}

func newFloatSum(average bool) fixed {
	return &cells[floatSum]{
		take: func(groups lane, ids []int32, values *batch.Column) {
			for row, value := range batch.Values[float64](values) {
				if !values.IsNull(row) {
					cell[floatSum](groups, ids[row]).add(&floatSum{total: value, count: 1})
				}
			}
		},
		combine: (*floatSum).add,
		finish: func(s *floatSum, out *batch.Column, row int) error {
			switch {
			case s.count == 0:
				return setNull(out, row)
			case average:
				return set(out, row, (s.total+s.lost)/float64(s.count))
			}
			return set(out, row, s.total+s.lost)
		},
	}
}
