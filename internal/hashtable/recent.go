package hashtable

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Recent remembers the numbers of short key values as they are spelled, for one
// goroutine. Where a few keys make up most rows, that spares those the encoding and the table.
// For a key that is one whole number, it has the table's own list of them as its memory.
// The zero value remembers nothing.
type Recent struct {
	keys  []key.Part
	whole bool
	// entries has, for each slot, a spelling of every key; ids has its number plus 1.
	entries []spelling
	ids     []int32

	spellings []spelling // of the rows in hand, a key after another
	found     []int32
	missed    []int32
	rest      batch.Batch
	spare     []byte
	// failures counts the batches in a row that missed too often, and rests those to pass over now.
	failures, rests int
}

// spelling is a value of up to 15 bytes with its length, or one of fixed width.
type spelling struct{ lo, hi uint64 }

// No value has these spellings, not even a decimal of 38 digits.
var null, tooLong = spelling{0, 1 << 63}, spelling{1, 1 << 63}

const (
	spellingSize = 16
	recentBits   = 12
)

// NewRecent returns an empty memory. It stays so for keys that it cannot spell,
// and for one number of another kind, which a table finds as fast.
func NewRecent(keys []key.Part) *Recent {
	if key.IsWhole(keys) && keys[0].Field.Kind().Width() >= 4 {
		return &Recent{keys: keys, whole: true}
	}
	wide := slices.ContainsFunc(keys, func(p key.Part) bool { return p.Field.Kind() == schema.KindDecimal256 })
	if wide || len(keys) == 0 || len(keys) == 1 && !keys[0].Field.Kind().IsVariable() {
		return &Recent{}
	}
	return &Recent{keys: keys, entries: make([]spelling, len(keys)<<recentBits), ids: make([]int32, 1<<recentBits)}
}

// KnewMost reports whether it had the spelling of most of the last rows.
func (r *Recent) KnewMost() bool { return r.entries != nil && r.failures == 0 }

// Forget is for when the numbers change.
func (r *Recent) Forget() { clear(r.ids) }

// Find returns each row's number in a table, borrowed until the next call. It asks lookUp about
// the rows that it does not know, which it lists in missed, unless they are all.
func (r *Recent) Find(t *Table, rows *batch.Batch, lookUp func(*batch.Batch) []int32) (ids, missed []int32) {
	if r.rests = max(r.rests-1, 0); r.rests > 0 || r.keys == nil || rows.Len == 0 || r.whole && len(t.dense) == 0 {
		return lookUp(rows), nil
	}
	r.found, r.missed = slices.Grow(r.found[:0], rows.Len)[:rows.Len], r.missed[:0]
	mostMissed := rows.Len / 3
	if r.whole {
		r.missed, mostMissed = t.findWhole(rows.Columns[r.keys[0].Column], r.found, r.missed), rows.Len-rows.Len/4
	} else {
		r.recallSpelled(rows)
	}
	r.learn(rows, lookUp)
	const longestRest = 8 // as a power of two
	if r.failures++; len(r.missed) <= mostMissed {
		r.failures = 0
	}
	r.rests = 1 << min(r.failures, longestRest) / 2
	return r.found, r.missed
}

func (r *Recent) recallSpelled(rows *batch.Batch) {
	width := len(r.keys)
	r.spellings = slices.Grow(r.spellings[:0], width*rows.Len)[:width*rows.Len]
	for i, part := range r.keys {
		spell(rows.Columns[part.Column], r.spellings[i:], width, &r.spare)
	}
	if width == 1 {
		r.recallOne()
	} else {
		r.recall(width)
	}
}

// recallOne is recall for a key of one column. It does not branch on what it knows.
func (r *Recent) recallOne() {
	entries, ids, found := (*[1 << recentBits]spelling)(r.entries), (*[1 << recentBits]int32)(r.ids), r.found
	missed, count := slices.Grow(r.missed, len(found))[:len(found)], 0
	for row, wanted := range r.spellings[:len(found)] {
		slot := wanted.mix(0) >> (64 - recentBits)
		have, id := &entries[slot], ids[slot]-1
		found[row], missed[count] = id, int32(row)
		count += bit.Of((have.lo^wanted.lo)|(have.hi^wanted.hi)|uint64(uint32(id)>>31) != 0)
	}
	r.missed = missed[:count]
}

func (r *Recent) recall(width int) {
	for row := range r.found {
		wanted := r.spellings[row*width:][:width]
		slot := slotOf(wanted)
		differs := uint64(0)
		for i, have := range r.entries[slot*width:][:len(wanted)] {
			differs |= (have.lo ^ wanted[i].lo) | (have.hi ^ wanted[i].hi)
		}
		if r.found[row] = r.ids[slot] - 1; differs != 0 || r.ids[slot] == 0 {
			r.missed = append(r.missed, int32(row))
		}
	}
}

func (r *Recent) learn(rows *batch.Batch, lookUp func(*batch.Batch) []int32) {
	for len(r.rest.Columns) < len(rows.Columns) {
		r.rest.Columns = append(r.rest.Columns, &batch.Column{})
	}
	r.rest.Len = len(r.missed)
	for _, part := range r.keys {
		r.rest.Columns[part.Column].Take(rows.Columns[part.Column], r.missed)
	}
	width := len(r.keys)
	for i, id := range lookUp(&r.rest) {
		row := int(r.missed[i])
		if r.found[row] = id; r.whole {
			continue
		}
		if spelled := r.spellings[row*width:][:width]; !slices.Contains(spelled, tooLong) {
			slot := slotOf(spelled)
			r.ids[slot] = id + 1
			copy(r.entries[slot*width:], spelled)
		}
	}
}

func (s spelling) mix(hash uint64) uint64 {
	return (bits.RotateLeft64(hash, 23) ^ s.lo ^ bits.RotateLeft64(s.hi, 31)*0xd6e8feb86659fd93) * 0x9e3779b97f4a7c15
}

func slotOf(spelled []spelling) int {
	var hash uint64
	for _, s := range spelled {
		hash = s.mix(hash)
	}
	return int(hash >> (64 - recentBits))
}

// spellingAt masks the bytes at an address.
func spellingAt(at unsafe.Pointer, keep *[2]uint64) spelling {
	value := (*[spellingSize]byte)(at)
	return spelling{binary.LittleEndian.Uint64(value[:]) & keep[0], binary.LittleEndian.Uint64(value[8:]) & keep[1]}
}

// spell writes a column's spellings to every stride-th place of out.
func spell(c *batch.Column, out []spelling, stride int, spare *[]byte) {
	data := unsafe.Pointer(unsafe.SliceData(text.WithSlack(c.Data, spare)))
	if width := c.Kind.Width(); width > 0 {
		keep := &bit.FirstBytes[width]
		for row := range c.Len {
			out[row*stride] = spellingAt(unsafe.Add(data, row*width), keep)
		}
	} else {
		from := c.Offsets[0]
		for row, to := range c.Offsets[1:][:c.Len] {
			size, s := uint(to-from), tooLong
			if size < spellingSize {
				s = spellingAt(unsafe.Add(data, from), &bit.FirstBytes[size])
				s.hi |= uint64(size) << 56
			}
			out[row*stride], from = s, to
		}
	}
	for i, valid := range c.Valid {
		for nulls := ^valid; nulls != 0; nulls &= nulls - 1 {
			if row := 8*i + bits.TrailingZeros8(nulls); row < c.Len {
				out[row*stride] = null
			}
		}
	}
}
