package hashtable

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/prefetch"
)

// Probe is one goroutine's scratch space. The zero value is ready for use.
type Probe struct {
	wanted []slot // with each key's home in place of its number
	ids    []int32
	longs  []int32 // the rows with long keys
	// data has the bytes of the keys in hand, and some to spare.
	data, padded []byte
	// Added lists the rows whose keys the last Insert added.
	Added []int32
}

const (
	// blockRows is small because a processor drops most of a long burst of prefetches.
	blockRows = 16
	// chunkRows are few enough that their slots stay in the cache from one step to the next.
	chunkRows = 256
)

// Find returns the number of each key, borrowed until the probe's next use.
func (t *Table) Find(keys *batch.Column, p *Probe) []int32 { return t.lookUp(keys, p, false) }

// Insert is like Find, but adds the keys that are absent.
func (t *Table) Insert(keys *batch.Column, p *Probe) []int32 {
	t.makeRoom(keys)
	p.Added = slices.Grow(p.Added[:0], keys.Len)
	had := len(t.keys.Data)
	ids := t.lookUp(keys, p, true)
	if t.lean {
		if t.keys.Offsets = t.keys.Offsets[:1]; len(p.longs) == 0 { // only the slots of long keys point into the list
			t.keys.Data = t.keys.Data[:had]
		}
	}
	return ids
}

// lookUp goes in steps that hardly branch on the keys. Only those that the steps miss are searched for.
func (t *Table) lookUp(keys *batch.Column, p *Probe, add bool) []int32 {
	t.hash(keys, p)
	if len(t.dense) > 0 {
		t.lookUpDense(keys, p, add)
		return p.ids
	}
	t.findHomes(p)
	var stored, missed [chunkRows]int32
	large, fetched, longs := len(t.slots) > cachedSlots, 0, p.longs
	for first := 0; first < keys.Len; first += chunkRows {
		end := min(first+chunkRows, keys.Len)
		for from := first; from < end; from += blockRows {
			to := min(from+blockRows, end)
			if large {
				ahead := min(to+2*blockRows, keys.Len)
				prefetch.Each(unsafe.Pointer(&t.slots[0]), slotSize, p.ids[fetched:ahead])
				fetched = ahead
			}
			t.findAtHome(p.wanted[from:to], p.ids[from:to], stored[from-first:])
		}
		count, _ := slices.BinarySearch(longs, int32(end))
		t.confirm(keys, p, longs[:count], &stored)
		longs = longs[count:]
		rows := listMissed(&missed, p.ids[first:end], first)
		if large {
			t.prefetchOverflow(p.wanted, rows)
		}
		for _, row := range rows {
			t.search(keys, int(row), p, add)
		}
	}
	return p.ids
}

func (t *Table) findHomes(p *Probe) {
	homes := p.ids[:len(p.wanted)]
	for row := range p.wanted {
		homes[row] = int32(t.home(p.wanted[row]))
		p.wanted[row].id = homes[row]
	}
}

// findAtHome gives the number of each key that lies in its home line, and None for
// the others. For a long key that is a guess, and stored tells where to check it.
// It has no branch on what it reads, which would stall the fetches.
func (t *Table) findAtHome(wanted []slot, ids, stored []int32) {
	slots := unsafe.Pointer(unsafe.SliceData(t.slots))
	ids, stored = ids[:len(wanted)], stored[:len(wanted)]
	for i := range wanted {
		head, tail := wanted[i].head, wanted[i].tail
		line := (*[lineSlots]slot)(unsafe.Add(slots, slotSize*int(wanted[i].id)))
		same := bit.Of(line[0].head == head) + 2*bit.Of(line[1].head == head) + 4*bit.Of(line[2].head == head)
		s := &line[firstSame[same&7]%lineSlots]
		differs := s.head ^ head | uint64((s.tail^tail)&(tail&long-1|long))
		ids[i], stored[i] = s.id|-int32(bit.Of(differs != 0)|bit.Of(tail == 0)), int32(s.tail>>1)
	}
}

// firstSame is the lowest of three bits that is set, or else 3.
var firstSame = [8]uint8{3, 0, 1, 0, 2, 0, 1, 0}

// confirm takes back the wrong guesses for some rows of a chunk, which have long keys.
func (t *Table) confirm(keys *batch.Column, p *Probe, rows []int32, stored *[chunkRows]int32) {
	var guessed, offsets [chunkRows]int32
	count := 0
	for _, row := range rows {
		guessed[count%chunkRows], offsets[count%chunkRows] = row, stored[row%chunkRows]
		count += bit.Of(p.ids[row] != None)
	}
	have, fetched := t.keys.Data, 0
	for i, row := range guessed[:count] {
		if i%blockRows == 0 && len(have) > slotSize*cachedSlots {
			ahead := min(i+2*blockRows, count)
			prefetch.Each(unsafe.Pointer(&have[0]), 1, offsets[fetched:ahead])
			fetched = ahead
		}
		if !startsWithLong(have[offsets[i]:], keys.Bytes(int(row))) {
			p.ids[row] = None
		}
	}
}

func listMissed(list *[chunkRows]int32, ids []int32, first int) []int32 {
	count := uint(0)
	for row, id := range ids {
		list[count%chunkRows] = int32(first + row)
		count += uint(uint32(id) >> 31)
	}
	return list[:count]
}

// prefetchOverflow asks for the line after each full home of some rows.
func (t *Table) prefetchOverflow(wanted []slot, rows []int32) {
	var lines [chunkRows]int32
	count := uint(0)
	for _, row := range rows {
		next := wanted[row].id + lineSlots
		lines[count%chunkRows] = next
		count += uint(bit.Of(t.slots[next-1].tail != 0))
	}
	prefetch.Each(unsafe.Pointer(&t.slots[0]), slotSize, lines[:count])
}

// search finds or adds one key, from its home on.
func (t *Table) search(keys *batch.Column, row int, p *Probe, add bool) {
	want, slots := p.wanted[row], t.slots
	for at := int(want.id); ; at = (at + lineSlots) & (len(slots) - 1) {
		// Keys fill a line from its start, so a count of them finds the free slot.
		line := (*[lineSlots]slot)(slots[at:])
		if line[0].head == want.head || line[1].head == want.head || line[2].head == want.head || line[3].head == want.head {
			if p.ids[row] = t.findInLine(line, want, keys.Bytes(row)); p.ids[row] != None {
				return
			}
		}
		if line[lineSlots-1].tail == 0 {
			if p.ids[row] = None; add && want.tail != 0 {
				line[taken(line)] = t.add(want, keys, row, p)
				t.hashed++
			}
			return
		}
	}
}

// taken counts the keys in a line that is not full.
func taken(line *[lineSlots]slot) int {
	return bit.Of(line[0].tail != 0) + bit.Of(line[1].tail != 0) + bit.Of(line[2].tail != 0)
}

func (t *Table) findInLine(line *[lineSlots]slot, want slot, k []byte) int32 {
	for _, s := range line {
		if s.head == want.head && s.tail != 0 && (want.tail != long && s.tail == want.tail ||
			s.tail&want.tail&long != 0 && bytes.HasPrefix(t.keys.Data[s.tail>>1:], k)) {
			return s.id
		}
	}
	return None
}
