package object

import (
	"math/bits"
	"slices"
)

// table is the insertion-ordered hash table behind dict. Its zero value is empty.
type table struct {
	entries []entry // a deleted one has a nil key
	slots   []int32 // open-addressed, each an index into entries plus one; nil while a scan is faster
	filled  int     // slots in use, stale ones included
	live    int
	first   int // no live entry comes before this one
}

type entry struct {
	hash       int64
	key, value Value
}

// scanLimit is the size up to which a table has no slots.
const scanLimit = 8

// Len returns the number of items.
func (t *table) Len() int { return t.live }

// Truth reports whether there are items.
func (t *table) Truth() Bool { return t.live > 0 }

func (e *entry) matches(hash int64, key Value) bool {
	return e.hash == hash && e.key != nil && Same(e.key, key)
}

// home spreads the hashes of numbers, which are the numbers themselves.
func (t *table) home(hash int64) int {
	return int(uint64(hash) * 0x9e3779b97f4a7c15 >> bits.LeadingZeros64(uint64(len(t.slots)-1)))
}

func (t *table) find(hash int64, key Value) *entry {
	if t.slots == nil {
		for i := range t.entries {
			if e := &t.entries[i]; e.hash == hash && e.matches(hash, key) {
				return e
			}
		}
		return nil
	}
	for slot := t.home(hash); t.slots[slot] != 0; slot = (slot + 1) & (len(t.slots) - 1) {
		if i := int(t.slots[slot]) - 1; i < len(t.entries) && t.entries[i].matches(hash, key) {
			return &t.entries[i]
		}
	}
	return nil
}

func (t *table) put(hash int64, key, value Value) {
	if e := t.find(hash, key); e != nil {
		e.value = value
		return
	}
	if t.slots == nil && len(t.entries) >= scanLimit || t.slots != nil && 2*t.filled >= len(t.slots) {
		t.rebuild()
	}
	t.entries = append(t.entries, entry{hash, key, value})
	t.live++
	if t.slots != nil {
		t.link(len(t.entries) - 1)
	}
}

func (t *table) link(i int) {
	slot := t.home(t.entries[i].hash)
	for t.slots[slot] != 0 {
		slot = (slot + 1) & (len(t.slots) - 1)
	}
	t.slots[slot] = int32(i + 1)
	t.filled++
}

func (t *table) rebuild() {
	CheckItems(t.live)
	t.entries = slices.DeleteFunc(t.entries, func(e entry) bool { return e.key == nil })
	t.slots, t.filled, t.first = make([]int32, 1<<bits.Len(uint(3*t.live+scanLimit))), 0, 0
	for i := range t.entries {
		t.link(i)
	}
}

func (t *table) remove(e *entry) {
	*e = entry{}
	t.live--
	for n := len(t.entries); n > 0 && t.entries[n-1].key == nil; n-- {
		t.entries = t.entries[:n-1]
	}
	for t.first = min(t.first, len(t.entries)); t.first < len(t.entries) && t.entries[t.first].key == nil; {
		t.first++
	}
}

func (t *table) clone() table {
	c := *t
	c.entries, c.slots = slices.Clone(t.entries), slices.Clone(t.slots)
	return c
}

// iterator yields what pick makes of each entry.
func (t *table) iterator(pick func(*entry) Value) *Iterator {
	i, size := t.first-1, t.live
	return NewIterator(nil, func() Value {
		if t.live != size {
			panic(RuntimeError.Errorf("dictionary changed size during iteration"))
		}
		for i++; i < len(t.entries); i++ {
			if t.entries[i].key != nil {
				return pick(&t.entries[i])
			}
		}
		return nil
	})
}
