// Package hashtable numbers distinct keys in the order they first appear.
//
// Keys come from package key, a column at a time. A batch is first hashed, so
// that each slot can be prefetched before it is probed. A short key lives in its slot, so finding it reads nothing else.
// Small whole numbers that lie close together, as most ids do, index a plain list instead.
package hashtable

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/prefetch"
	"github.com/penstock-etl/penstock/schema"
)

// None is the number of a key that is absent, and of the empty key.
const None = -1

const (
	slotSize     = 16
	inlineBytes  = 11
	long         = 1
	fewestSlots  = 16
	cachedSlots  = 1 << 13
	cachedPlaces = 1 << 15
	// mostBytes keeps the offsets and the numbers of the keys within 32 bits.
	mostBytes = 1 << 30
)

// slot holds a short key, with twice its length in the lowest byte of tail. For
// a long key it holds the hash, and twice the key's offset plus long. The tail
// of a free slot is zero.
type slot struct {
	head uint64
	tail uint32
	id   int32
}

// Table is a set of keys. Finds may overlap each other, but no other call.
type Table struct {
	slots []slot
	shift uint
	seed  uint64
	keys  batch.Column
	// hashed counts the keys in slots. The others are in dense, as their number plus 1.
	hashed int
	dense  []int32
}

// Probe is one goroutine's scratch space. The zero value is ready for use.
type Probe struct {
	wanted []slot
	ids    []int32
	// Added lists the rows whose keys the last Insert added.
	Added []int32
}

// New returns an empty table.
func New() *Table {
	t := &Table{seed: rand.Uint64()}
	t.keys.Reset(schema.KindBytes, 0)
	t.resize(fewestSlots)
	return t
}

// Len returns the number of keys.
func (t *Table) Len() int { return t.keys.Len }

// Keys returns the keys by their numbers, to read until the table changes.
func (t *Table) Keys() *batch.Column { return &t.keys }

// EachPage visits the keys by their numbers, some at a time, with the number of the first.
func (t *Table) EachPage(visit func(keys *batch.Column, first int) error) error {
	const pageRows = 1024
	var page batch.Column
	for first := 0; first < t.Len(); first += pageRows {
		page.Reset(schema.KindBytes, 0)
		page.AppendRange(&t.keys, first, min(first+pageRows, t.Len()))
		if err := visit(&page, first); err != nil {
			return err
		}
	}
	return nil
}

// Size returns the bytes that the table takes.
func (t *Table) Size() int {
	return slotSize*len(t.slots) + 4*len(t.dense) + cap(t.keys.Data) + 4*cap(t.keys.Offsets)
}

// Room returns how many keys the table takes before it grows.
func (t *Table) Room() int { return len(t.slots)/8*5 + t.Len() - t.hashed }

// Reserve makes room to store some times as many keys as the table has.
func (t *Table) Reserve(times int) {
	t.keys.Data = hugepage.Reserve(t.keys.Data, times*len(t.keys.Data))
	t.keys.Offsets = hugepage.Reserve(t.keys.Offsets, times*len(t.keys.Offsets))
}

// Full reports whether the table should take no more keys, however much memory there is.
func (t *Table) Full() bool { return len(t.keys.Data) > mostBytes }

// Clear removes the keys and keeps the memory.
func (t *Table) Clear() {
	clear(t.slots)
	clear(t.dense)
	t.hashed = 0
	t.keys.Reset(schema.KindBytes, 0)
}

func (t *Table) home(s slot) int {
	if s.tail&long != 0 {
		return int(s.head >> (t.shift & 63))
	}
	hi, lo := bits.Mul64(s.head^t.seed, uint64(s.tail)<<16^0x9e3779b97f4a7c15)
	return int((hi ^ lo) * 0xd6e8feb86659fd93 >> (t.shift & 63))
}

func (t *Table) resize(size int) {
	old := t.slots
	t.slots, t.shift = hugepage.Make[slot](size), uint(bits.LeadingZeros64(uint64(size-1)))
	for _, s := range old {
		if s.tail == 0 {
			continue
		}
		at := t.home(s)
		for t.slots[at].tail != 0 {
			at = (at + 1) & (size - 1)
		}
		t.slots[at] = s
	}
}

// prepare computes the slot that each key wants, with its home in place of its
// number, or the complement of its place in dense.
func (t *Table) prepare(keys *batch.Column, p *Probe) {
	p.wanted = slices.Grow(p.wanted[:0], keys.Len)[:keys.Len]
	p.ids = slices.Grow(p.ids[:0], keys.Len)[:keys.Len]
	for row := range p.wanted {
		var s slot
		switch k := keys.Bytes(row); {
		case len(k) <= 8:
			s.head, s.tail = key.Word(k), uint32(2*len(k))
		case len(k) <= inlineBytes:
			s.head, s.tail = key.Word(k), uint32(key.Word(k[8:])>>32)|uint32(2*len(k))
		default:
			s.head, s.tail = xxh3.HashSeed(k, t.seed), long
		}
		if place := s.densePlace(); place < len(t.dense) {
			s.id = ^int32(place)
			if len(t.dense) > cachedPlaces {
				prefetch.Line(unsafe.Pointer(&t.dense[place]))
			}
		} else {
			s.id = int32(t.home(s))
		}
		p.wanted[row] = s
	}
}

// Find returns the number of each key, borrowed until the probe's next use.
func (t *Table) Find(keys *batch.Column, p *Probe) []int32 { return t.lookUp(keys, p, false) }

// Insert is like Find, but adds the keys that are absent.
func (t *Table) Insert(keys *batch.Column, p *Probe) []int32 {
	if t.Len()+keys.Len > t.Room() {
		t.widenDense()
		t.resize(1 << bits.Len(uint((t.hashed+2*keys.Len)*8/5)))
	}
	p.Added = p.Added[:0]
	return t.lookUp(keys, p, true)
}

func (t *Table) lookUp(keys *batch.Column, p *Probe, add bool) []int32 {
	t.prepare(keys, p)
	slots, wanted, ids, large := t.slots, p.wanted, p.ids[:len(p.wanted)], len(t.slots) > cachedSlots
	for row, want := range wanted {
		if large && row+prefetch.Ahead < len(wanted) {
			prefetch.Line(unsafe.Pointer(&slots[max(0, wanted[row+prefetch.Ahead].id)]))
			if soon := wanted[row+prefetch.Ahead/2]; soon.tail == long && slots[soon.id].head == soon.head {
				t.prefetchKey(slots[soon.id])
			}
		}
		if want.id < 0 {
			place := &t.dense[^want.id]
			if *place == 0 && add {
				*place, p.Added = t.add(want, keys.Bytes(row)).id+1, append(p.Added, int32(row))
			}
			ids[row] = *place - 1
			continue
		}
		for at := int(want.id); ; at = (at + 1) & (len(slots) - 1) {
			s := &slots[at]
			if s.tail == 0 {
				ids[row] = None
				if add && want.tail != 0 {
					*s = t.add(want, keys.Bytes(row))
					t.hashed++
					ids[row], p.Added = s.id, append(p.Added, int32(row))
				}
				break
			}
			if s.head == want.head && (want.tail != long && s.tail == want.tail ||
				s.tail&want.tail&long != 0 && bytes.HasPrefix(t.keys.Data[s.tail>>1:], keys.Bytes(row))) {
				ids[row] = s.id
				break
			}
		}
	}
	return ids
}

func (t *Table) prefetchKey(s slot) {
	if s.tail&long != 0 {
		prefetch.Span(unsafe.Pointer(&t.keys.Data[s.tail>>1]), 2*inlineBytes)
	}
}

func (t *Table) add(s slot, k []byte) slot {
	keys, at := &t.keys, len(t.keys.Data)
	keys.Data = hugepage.Extend(keys.Data, at+len(k))
	copy(keys.Data[at:], k)
	keys.Len++
	keys.Offsets = hugepage.Extend(keys.Offsets, keys.Len+1)
	keys.Offsets[keys.Len] = int32(len(keys.Data))
	if s.id = int32(keys.Len - 1); s.tail == long {
		s.tail |= uint32(at) << 1
	}
	return s
}
