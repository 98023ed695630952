// Package hashtable numbers distinct keys in the order they first appear.
//
// Keys come from package key, a column at a time. A batch is first hashed, so
// that slots can be prefetched before they are probed. A short key lives in its
// slot, and nearly always in the cache line where its search starts, so finding
// it reads nothing else. Small whole numbers that lie close together, as most
// ids do, index a plain list instead. A [Recent] in front of a table spares the
// most frequent keys even their encoding.
package hashtable

import (
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// None is the number of a key that is absent, and of the empty key.
const None = -1

// MostBytes of keys fill a table, whose offsets and numbers have 32 bits.
const MostBytes = 1 << 30

const (
	slotSize     = 16
	lineSlots    = 4
	inlineBytes  = 11
	long         = 1
	fewestSlots  = 16
	cachedSlots  = 1 << 13
	cachedPlaces = 1 << 15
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
	lean   bool
}

// New returns an empty table.
func New() *Table {
	t := &Table{seed: rand.Uint64()}
	t.keys.Reset(schema.KindBytes, 0)
	t.resize(fewestSlots)
	return t
}

// NewLean returns an empty table that saves memory by not listing its keys: it has no use for Keys or EachPage.
func NewLean() *Table {
	t := New()
	t.lean = true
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

// SizeWith returns the most bytes that the table takes while it grows for more keys, of up to some bytes in all.
func (t *Table) SizeWith(keys, bytes int) int {
	size := t.Size()
	if t.Len()+keys > t.Room() {
		size += 2 * (slotSize*len(t.slots) + 4*len(t.dense))
	}
	if len(t.keys.Data)+bytes > cap(t.keys.Data) {
		size += cap(t.keys.Data) + bytes
	}
	return size
}

// Room returns how many keys the table takes before it grows.
func (t *Table) Room() int { return len(t.slots)/8*5 + t.Len() - t.hashed }

// Reserve makes room for some times as many keys as the table has.
func (t *Table) Reserve(times int) {
	t.keys.Data = hugepage.Reserve(t.keys.Data, times*len(t.keys.Data))
	t.keys.Offsets = hugepage.Reserve(t.keys.Offsets, times*len(t.keys.Offsets))
	t.widenDense()
	// Unlike the lists, slots cost time even if they stay empty.
	const mostTimes, cheapKeys = 4, 1 << 17
	t.resize(max(slotsFor(min(times*t.hashed, max(mostTimes*t.hashed, cheapKeys))), len(t.slots)))
}

func slotsFor(keys int) int { return 1 << bits.Len(uint(keys*8/5)) }

// Full reports whether the table should take no more keys, however much memory there is.
func (t *Table) Full() bool { return len(t.keys.Data) > MostBytes }

// Clear removes the keys and keeps the memory.
func (t *Table) Clear() {
	if t.hashed > 0 {
		clear(t.slots)
	}
	clear(t.dense)
	t.hashed = 0
	t.keys.Reset(schema.KindBytes, 0)
}

// home returns the first slot of the line in which the search for a key starts.
func (t *Table) home(s slot) int {
	hash := fold(s.head^t.seed, uint64(s.tail&(s.tail&long-1))<<16^0x9e3779b97f4a7c15)
	return int(hash*0xd6e8feb86659fd93>>(t.shift&63)) &^ (lineSlots - 1)
}

func (t *Table) resize(size int) {
	old := t.slots
	t.slots, t.shift = hugepage.Make[slot](size), uint(bits.LeadingZeros64(uint64(size-1)))
	hugepage.Touch(t.slots)
	for _, s := range old {
		if s.tail == 0 {
			continue
		}
		at := t.home(s)
		for t.slots[at+lineSlots-1].tail != 0 {
			at = (at + lineSlots) & (size - 1)
		}
		t.slots[at+taken((*[lineSlots]slot)(t.slots[at:]))] = s
	}
}

// makeRoom grows the table if it might not take some more keys.
func (t *Table) makeRoom(keys *batch.Column) {
	if t.Len()+keys.Len > t.Room() {
		t.widenDense()
		t.resize(slotsFor(t.hashed + 2*keys.Len))
	}
	t.keys.Data = hugepage.Grow(t.keys.Data, len(keys.Data)+text.Slack)
	t.keys.Offsets = hugepage.Grow(t.keys.Offsets, keys.Len)
}

// add numbers the key of a row, and returns its slot.
func (t *Table) add(s slot, keys *batch.Column, row int, p *Probe) slot {
	have, from := &t.keys, keys.Offsets[row]
	at, size := len(have.Data), int(keys.Offsets[row+1]-from)
	have.Data = have.Data[:at+size]
	text.CopyLoosely(unsafe.Pointer(&have.Data[at]), unsafe.Pointer(&p.data[from]), size)
	have.Offsets = append(have.Offsets, int32(at+size))
	s.id, s.tail = int32(have.Len), s.tail|uint32(at)<<1&-(s.tail&long)
	have.Len++
	p.ids[row], p.Added = s.id, append(p.Added, int32(row))
	return s
}

// List numbers each of some keys anew, whether the table has it or not, and in
// that is like Insert. Until [Table.Clear], the table is then of use only for its Keys.
func (t *Table) List(keys *batch.Column, p *Probe) []int32 {
	p.ids, p.Added = batch.Sequence(p.ids[:0], t.Len(), t.Len()+keys.Len), batch.Sequence(p.Added[:0], 0, keys.Len)
	t.keys.AppendRange(keys, 0, keys.Len)
	return p.ids
}
