package hashtable

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/prefetch"
)

const (
	// Fewer keys fit the cache in any case.
	fewestDense = 1 << 13
	// sparsest is the most places in dense for each key that it holds at first.
	sparsest = 32
)

// densePlace returns a place of its own for a key that is one small whole
// number, and for any other a place past every list.
func (s slot) densePlace() int {
	if place, small := key.Small(s.head, int(uint8(s.tail)/2)); small && s.tail&long == 0 {
		return place
	}
	return math.MaxInt
}

// widenDense moves the small numbers out of their slots, if they are many and
// close together. The slots must be resized afterwards, since it leaves holes.
func (t *Table) widenDense() {
	if t.hashed < fewestDense {
		return
	}
	count, last := 0, 0
	for _, s := range t.slots {
		if place := s.densePlace(); place != math.MaxInt {
			count, last = count+1, max(last, place)
		}
	}
	if count < fewestDense || last/sparsest > count+t.Len()-t.hashed {
		return
	}
	t.dense = hugepage.Extend(t.dense, 1<<bits.Len(uint(last)))
	for i, s := range t.slots {
		if place := s.densePlace(); place != math.MaxInt {
			t.dense[place], t.slots[i] = s.id+1, slot{}
		}
	}
	t.hashed -= count
}

// lookUpDense is lookUp for a table with a list, which usually has most of its keys.
func (t *Table) lookUpDense(keys *batch.Column, p *Probe, add bool) {
	wanted, dense, ids := p.wanted, t.dense, p.ids[:len(p.wanted)]
	for row, want := range wanted {
		ids[row], wanted[row].id = int32(min(want.densePlace(), len(dense))), 0
		if int(ids[row]) == len(dense) {
			wanted[row].id = int32(t.home(want))
		}
	}
	large, fetched := len(dense) > cachedPlaces, 0
	for row := range ids {
		if large && row%blockRows == 0 {
			ahead := min(row+3*blockRows, len(ids))
			prefetch.Each(unsafe.Pointer(&dense[0]), 4, ids[fetched:ahead])
			fetched = ahead
		}
		place := int(ids[row])
		if place >= len(dense) {
			prefetch.Line(unsafe.Pointer(&t.slots[wanted[min(row+prefetch.Ahead, len(wanted)-1)].id]))
			t.search(keys, row, p, add)
			continue
		}
		if dense[place] == 0 && add {
			dense[place] = t.add(wanted[row], keys, row, p).id + 1
		}
		ids[row] = dense[place] - 1
	}
}

// findWhole looks in the list for the keys of a column that [key.IsWhole], and appends the rows that it misses.
func (t *Table) findWhole(values *batch.Column, ids, missed []int32) []int32 {
	if values.Kind.Width() == 4 {
		findPlaces(t.dense, batch.Values[uint32](values), ids)
	} else {
		findPlaces(t.dense, batch.Values[uint64](values), ids)
	}
	missed, count := slices.Grow(missed, len(ids))[:len(ids)], uint64(0)
	for row, id := range ids {
		missed[count] = int32(row)
		count += uint64(uint32(id)>>31) | (bit.Valid(values.Valid, row) ^ 1)
	}
	return missed[:count]
}

// findPlaces has no branch on what it reads, so its cache misses overlap. The list's length is a power of two.
func findPlaces[T uint32 | uint64](dense []int32, values []T, ids []int32) {
	mask := T(len(dense) - 1)
	for row, value := range values[:len(ids)] {
		ids[row] = dense[value&mask]&-int32(bit.Of(value <= mask)) - 1
	}
}
