package hashtable

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/prefetch"
)

// Probe is one goroutine's scratch space. The zero value is ready for use.
type Probe struct {
	wanted []slot // with each key's home in place of its number
	ids    []int32
	padded []byte
	// Added lists the rows whose keys the last Insert added.
	Added []int32
}

// blockRows is small because a processor drops most of a long burst of prefetches.
const blockRows = 16

// Find returns the number of each key, borrowed until the probe's next use.
func (t *Table) Find(keys *batch.Column, p *Probe) []int32 { return t.lookUp(keys, p, false) }

// Insert is like Find, but adds the keys that are absent.
func (t *Table) Insert(keys *batch.Column, p *Probe) []int32 {
	t.makeRoom(keys.Len)
	p.Added = p.Added[:0]
	return t.lookUp(keys, p, true)
}

func (t *Table) lookUp(keys *batch.Column, p *Probe, add bool) []int32 {
	anyLong := t.hash(keys, p)
	if len(t.dense) > 0 {
		t.lookUpDense(keys, p, add)
		return p.ids
	}
	large, fetched := len(t.slots) > cachedSlots, 0
	for from := 0; from < keys.Len; from += blockRows {
		to := min(from+blockRows, keys.Len)
		if large {
			ahead := min(to+2*blockRows, keys.Len)
			prefetch.Each(unsafe.Pointer(&t.slots[0]), slotSize, p.ids[fetched:ahead])
			if fetched = ahead; anyLong {
				t.prefetchKeys(p.wanted[to:min(to+blockRows, keys.Len)])
			}
		}
		t.findAtHome(p.wanted[from:to], p.ids[from:to])
		for row := from; row < to; row++ {
			if p.ids[row] == None {
				t.search(keys, row, p, add)
			}
		}
	}
	return p.ids
}

// keepBytes masks the first n bytes of a short key, as a slot holds them.
var keepBytes = func() (masks [inlineBytes + 1]slot) {
	for n := range masks {
		masks[n] = slot{head: ^(^uint64(0) >> (8 * n)), tail: ^(^uint32(0) >> (8 * max(n-8, 0)))}
	}
	return masks
}()

// hash computes the slot that each key wants, and puts its home in ids too.
func (t *Table) hash(keys *batch.Column, p *Probe) (anyLong bool) {
	p.wanted = slices.Grow(p.wanted[:0], keys.Len)[:keys.Len]
	p.ids = slices.Grow(p.ids[:0], keys.Len)[:keys.Len]
	if keys.Len == 0 {
		return false
	}
	data := keys.Data
	if cap(data) < len(data)+slotSize {
		p.padded = append(append(p.padded[:0], data...), make([]byte, slotSize)...)
		data = p.padded
	}
	wanted, start, from := p.wanted, unsafe.Pointer(unsafe.SliceData(data)), keys.Offsets[0]
	for row, to := range keys.Offsets[1:][:len(wanted)] {
		s, size := &wanted[row], uint32(to-from)
		if k := (*[inlineBytes + 1]byte)(unsafe.Add(start, from)); size <= inlineBytes {
			s.head = binary.BigEndian.Uint64(k[:]) & keepBytes[size].head
			s.tail = binary.BigEndian.Uint32(k[8:])&keepBytes[size].tail | 2*size
		} else {
			s.tail, anyLong = long, true
		}
		from = to
	}
	for row := 0; anyLong && row < len(wanted); row++ {
		if wanted[row].tail == long {
			wanted[row].head = xxh3.HashSeed(keys.Bytes(row), t.seed)
		}
	}
	if len(t.dense) == 0 {
		homes := p.ids[:len(wanted)]
		for row := range wanted {
			homes[row] = int32(t.home(wanted[row]))
			wanted[row].id = homes[row]
		}
	}
	return anyLong
}

// findAtHome gives the number of each short key that lies in its home line, and
// None for the others. It has no branch on what it reads, which would stall the fetches.
func (t *Table) findAtHome(wanted []slot, ids []int32) {
	slots := unsafe.Pointer(unsafe.SliceData(t.slots))
	ids = ids[:len(wanted)]
	for i := range wanted {
		head, tail := wanted[i].head, wanted[i].tail
		line, id := (*[lineSlots]slot)(unsafe.Add(slots, slotSize*int(wanted[i].id))), int32(None)
		if other := line[0].id; line[0].head^head|uint64(line[0].tail^tail) == 0 {
			id = other
		}
		if other := line[1].id; line[1].head^head|uint64(line[1].tail^tail) == 0 {
			id = other
		}
		if other := line[2].id; line[2].head^head|uint64(line[2].tail^tail) == 0 {
			id = other
		}
		if other := line[3].id; line[3].head^head|uint64(line[3].tail^tail) == 0 {
			id = other
		}
		if tail <= long {
			id = None
		}
		ids[i] = id
	}
}

// search finds or adds one key, from its home on.
func (t *Table) search(keys *batch.Column, row int, p *Probe, add bool) {
	want := p.wanted[row]
	for at := int(want.id); ; at = (at + 1) & (len(t.slots) - 1) {
		s := &t.slots[at]
		if s.tail == 0 {
			p.ids[row] = None
			if add && want.tail != 0 {
				*s = t.add(want, keys.Bytes(row))
				t.hashed++
				p.ids[row], p.Added = s.id, append(p.Added, int32(row))
			}
			return
		}
		if s.head == want.head && (want.tail != long && s.tail == want.tail ||
			s.tail&want.tail&long != 0 && bytes.HasPrefix(t.keys.Data[s.tail>>1:], keys.Bytes(row))) {
			p.ids[row] = s.id
			return
		}
	}
}

// prefetchKeys asks for the stored long keys that will be compared.
func (t *Table) prefetchKeys(wanted []slot) {
	var offsets [blockRows]int32
	for i, want := range wanted {
		for _, s := range (*[lineSlots]slot)(t.slots[want.id:]) {
			if offset := int32(s.tail >> 1); s.head == want.head {
				offsets[i] = offset
			}
		}
	}
	prefetch.Each(unsafe.Pointer(unsafe.SliceData(t.keys.Data)), 1, offsets[:len(wanted)])
}
