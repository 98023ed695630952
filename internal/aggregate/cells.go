package aggregate

import (
	"math"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/schema"
)

// fixed is a call whose state has a fixed size: a whole number of 64-bit words,
// with no pointers, that are zero for an empty group.
type fixed interface {
	// kinds are those of the columns that save the words: Int64 for one, Decimal128 for two.
	kinds() []schema.Kind
	// update takes values, and merge saved states, for the groups that ids name.
	update(groups lane, ids []int32, values *batch.Column)
	merge(groups lane, ids []int32, saved lane)
	// result fills out with the values of the first n groups, or with those before one that fails.
	result(groups lane, n int, out *batch.Column) error
}

// lane is one call's states, among those of the others.
type lane struct {
	words  []uint64 // from the first group's state on
	stride int
}

func cell[T any](l lane, id int32) *T { return (*T)(unsafe.Pointer(&l.words[int(id)*l.stride])) }

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// cells is a fixed call whose state is a T.
type cells[T any] struct {
	saved   []schema.Kind // if not a column for each word
	take    func(groups lane, ids []int32, values *batch.Column)
	combine func(into, other *T)
	// finish sets a row of out, which has them all.
	finish func(cell *T, out *batch.Column, row int) error
}

func (c *cells[T]) kinds() []schema.Kind {
	if c.saved != nil {
		return c.saved
	}
	return slices.Repeat([]schema.Kind{schema.KindInt64}, int(unsafe.Sizeof(*new(T))+7)/8)
}

func (c *cells[T]) update(groups lane, ids []int32, values *batch.Column) {
	c.take(groups, ids, values)
}

func (c *cells[T]) merge(groups lane, ids []int32, saved lane) {
	for row, id := range ids {
		c.combine(cell[T](groups, id), cell[T](saved, int32(row)))
	}
}

func (c *cells[T]) result(groups lane, n int, out *batch.Column) error {
	out.Reset(out.Kind, n)
	for id := range n {
		if err := c.finish(cell[T](groups, int32(id)), out, id); err != nil {
			out.Len = id
			return err
		}
	}
	return nil
}

func set[T batch.Fixed](out *batch.Column, row int, value T) error {
	*(*T)(unsafe.Pointer(&out.Data[row*int(unsafe.Sizeof(value))])) = value
	return nil
}

func setNull(out *batch.Column, row int) error {
	width := out.Kind.Width()
	clear(out.Data[row*width:][:width])
	out.SetNull(row)
	return nil
}

func takeCount(groups lane, ids []int32, values *batch.Column) {
	var valid []byte
	if values != nil {
		valid = values.Valid
	}
	for row, id := range ids {
		*cell[uint64](groups, id) += bit.Valid(valid, row)
	}
}

func newCount() fixed {
	return &cells[int64]{
		take:    takeCount,
		combine: func(into, other *int64) { *into += *other },
		finish:  func(count *int64, out *batch.Column, row int) error { return set(out, row, *count) },
	}
}

// spread is Welford's running mean and sum of squared deviations, which loses
// no digits to values that are large and close together.
type spread struct{ count, mean, squares float64 }

func (s *spread) add(other spread) {
	if other.count == 0 {
		return
	}
	distance, share := other.mean-s.mean, other.count/(s.count+other.count)
	s.squares += other.squares + distance*s.count*distance*share
	s.mean += distance * share
	s.count += other.count
}

func takeSpread(groups lane, ids []int32, values *batch.Column) {
	for row, value := range batch.Values[float64](values) {
		if !values.IsNull(row) {
			cell[spread](groups, ids[row]).add(spread{count: 1, mean: value})
		}
	}
}

func newSpread(f Function) fixed {
	return &cells[spread]{
		take:    takeSpread,
		combine: func(into, other *spread) { into.add(*other) },
		finish: func(s *spread, out *batch.Column, row int) error {
			freedom := s.count
			if f == Variance || f == Stddev {
				freedom--
			}
			switch {
			case freedom <= 0:
				return setNull(out, row)
			case f == Stddev || f == StddevPop:
				return set(out, row, math.Sqrt(s.squares/freedom))
			}
			return set(out, row, s.squares/freedom)
		},
	}
}
