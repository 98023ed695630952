package aggregate

import (
	"math"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/schema"
)

// cells is a state of fixed size. T has no pointers, is a whole number of
// 64-bit words, and is empty when it is zero. Each word is saved as a column.
type cells[T any] struct {
	groups, loaded []T

	take    func(groups []T, ids []int32, values *batch.Column)
	combine func(into, other *T)
	finish  func(cell *T, out *batch.Column) error
}

func (c *cells[T]) width() int { return int(unsafe.Sizeof(*new(T))) / 8 }

func (c *cells[T]) words(groups []T) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(groups))), len(groups)*c.width())
}

func (c *cells[T]) kinds() []schema.Kind {
	return slices.Repeat([]schema.Kind{schema.KindUint64}, c.width())
}

func (c *cells[T]) grow(n int) { c.groups = hugepage.Extend(c.groups, n) }
func (c *cells[T]) size() int  { return 8 * c.width() * cap(c.groups) }

func (c *cells[T]) clear() {
	clear(c.groups)
	c.groups = c.groups[:0]
}

func (c *cells[T]) update(ids []int32, values *batch.Column) { c.take(c.groups, ids, values) }

func (c *cells[T]) save(from, to int, out []*batch.Column) {
	words, width := c.words(c.groups[from:to]), c.width()
	for i, column := range out {
		column.Reset(schema.KindUint64, to-from)
		values := batch.Values[uint64](column)
		for row := range values {
			values[row] = words[row*width+i]
		}
	}
}

func (c *cells[T]) merge(ids []int32, saved []*batch.Column) {
	c.loaded = slices.Grow(c.loaded[:0], len(ids))[:len(ids)]
	words, width := c.words(c.loaded), c.width()
	for i, column := range saved {
		for row, word := range batch.Values[uint64](column) {
			words[row*width+i] = word
		}
	}
	for row, id := range ids {
		c.combine(&c.groups[id], &c.loaded[row])
	}
}

func (c *cells[T]) result(out *batch.Column) error {
	for i := range c.groups {
		if err := c.finish(&c.groups[i], out); err != nil {
			return err
		}
	}
	return nil
}

func newCount() state {
	return &cells[int64]{
		take: func(counts []int64, ids []int32, values *batch.Column) {
			for row, id := range ids {
				if values == nil || !values.IsNull(row) {
					counts[id]++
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

func newExtreme[T batch.Fixed](greatest bool, less func(a, b T) bool) state {
	offer := func(e *extreme[T], value T) {
		if e.seen == 0 || greatest && less(e.value, value) || !greatest && less(value, e.value) {
			e.seen, e.value = 1, value
		}
	}
	return &cells[extreme[T]]{
		take: func(groups []extreme[T], ids []int32, values *batch.Column) {
			for row, value := range batch.Values[T](values) {
				if !values.IsNull(row) {
					offer(&groups[ids[row]], value)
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

func newOrderedExtreme[T integer](greatest bool) state {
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

func newSpread(f Function) state {
	return &cells[spread]{
		take: func(groups []spread, ids []int32, values *batch.Column) {
			for row, value := range batch.Values[float64](values) {
				if !values.IsNull(row) {
					groups[ids[row]].add(&spread{count: 1, mean: value})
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
