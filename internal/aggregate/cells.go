package aggregate

import (
	"math"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
)

// fixed is a call whose state has a fixed size: a whole number of 64-bit words,
// with no pointers, that are zero for an empty group.
type fixed interface {
	words() int
	// update takes values, and merge saved states, for the groups that ids name.
	update(groups lane, ids []int32, values *batch.Column)
	merge(groups lane, ids []int32, saved lane)
	// result appends the values of the first n groups.
	result(groups lane, n int, out *batch.Column) error
}

// lane is one call's states, among those of the others.
type lane struct {
	words  []uint64 // from the first group's state on
	stride int
}

func cell[T any](l lane, id int32) *T { return (*T)(unsafe.Pointer(&l.words[int(id)*l.stride])) }

// cells is a fixed call whose state is a T.
type cells[T any] struct {
	take    func(groups lane, ids []int32, values *batch.Column)
	combine func(into, other *T)
	finish  func(cell *T, out *batch.Column) error
}

func (c *cells[T]) words() int { return int(unsafe.Sizeof(*new(T))+7) / 8 }

func (c *cells[T]) update(groups lane, ids []int32, values *batch.Column) {
	c.take(groups, ids, values)
}

func (c *cells[T]) merge(groups lane, ids []int32, saved lane) {
	for row, id := range ids {
		c.combine(cell[T](groups, id), cell[T](saved, int32(row)))
	}
}

func (c *cells[T]) result(groups lane, n int, out *batch.Column) error {
	for id := range int32(n) {
		if err := c.finish(cell[T](groups, id), out); err != nil {
			return err
		}
	}
	return nil
}

func newCount() fixed {
	return &cells[int64]{
		take: func(groups lane, ids []int32, values *batch.Column) {
			for row, id := range ids {
				if values == nil || !values.IsNull(row) {
					*cell[int64](groups, id)++
				}
			}
		},
		combine: func(into, other *int64) { *into += *other },
		finish:  func(count *int64, out *batch.Column) error { batch.Append(out, *count); return nil },
	}
}

type extreme[T any] struct {
	seen  uint64
	value T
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
		finish: func(e *extreme[T], out *batch.Column) error {
			if batch.Append(out, e.value); e.seen == 0 {
				out.SetNull(out.Len - 1)
			}
			return nil
		},
	}
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func newOrderedExtreme[T integer](greatest bool) fixed {
	return newExtreme(greatest, func(a, b T) bool { return a < b })
}

// floatLess orders NaN last, as keys do, and -0 before 0, so that the order of the rows never shows.
func floatLess[T float32 | float64](a, b T) bool {
	x, y := float64(a), float64(b)
	return x < y || math.IsNaN(y) && !math.IsNaN(x) || x == y && math.Signbit(x) && !math.Signbit(y)
}

// spread is Welford's running mean and sum of squared deviations, which loses
// no digits to values that are large and close together.
type spread struct{ count, mean, squares float64 }

func (s *spread) add(other *spread) {
	if other.count == 0 {
		return
	}
	distance, share := other.mean-s.mean, other.count/(s.count+other.count)
	s.squares += other.squares + distance*s.count*distance*share
	s.mean += distance * share
	s.count += other.count
}

func newSpread(f Function) fixed {
	return &cells[spread]{
		take: func(groups lane, ids []int32, values *batch.Column) {
			for row, value := range batch.Values[float64](values) {
				if !values.IsNull(row) {
					cell[spread](groups, ids[row]).add(&spread{count: 1, mean: value})
				}
			}
		},
		combine: (*spread).add,
		finish: func(s *spread, out *batch.Column) error {
			freedom := s.count
			if f == Variance || f == Stddev {
				freedom--
			}
			switch {
			case freedom <= 0:
				out.AppendNull()
			case f == Stddev || f == StddevPop:
				batch.Append(out, math.Sqrt(s.squares/freedom))
			default:
				batch.Append(out, s.squares/freedom)
			}
			return nil
		},
	}
}
