package parquet

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

const (
	// A dictionary pays if each entry is used this often, on average.
	usesPerEntry = 4
	// Values that hardly repeat within this many are left to the delta encodings.
	sampleValues, sampleRepeats = 4096, 128
	maxDictionaryBytes          = 8 << 20
	golden                      = 0x9e3779b97f4a7c15
)

// dictionary numbers the distinct values of a chunk. Values match bit for bit,
// unlike keys, which ignore trailing blanks and the sign of zero.
type dictionary struct {
	entries batch.Column
	indexes []int32

	slots  []int32 // an entry's number plus one, or 0
	keys   []key
	shift  int
	firsts []int32 // where each entry was first seen
}

// key is a number, or a string of under 16 bytes with its length in the top byte,
// or else a string's hash.
type key struct{ low, high uint64 }

const hashedKey = 0xff << 56

// build gives up, and returns false, as soon as there are over most entries, or too many to pay.
func (d *dictionary) build(values *batch.Column, most int) bool {
	most = min(most, values.Len/usesPerEntry)
	if most == 0 || values.Kind == schema.KindBool {
		return false
	}
	d.slots = resize(d.slots, 2<<bits.Len(uint(min(64*most, values.Len/usesPerEntry)))) // sparse, so that few values collide
	clear(d.slots)
	d.shift = bits.LeadingZeros64(uint64(len(d.slots) - 1))
	d.indexes, d.firsts, d.keys = resize(d.indexes, values.Len), d.firsts[:0], d.keys[:0]
	values.Data = slices.Grow(values.Data, 16)
	pays := d.index(values, most, func(row int) (int, key) {
		switch values.Kind {
		case schema.KindInt32:
			return knownWords(d, batch.Values[uint32](values), row)
		case schema.KindInt64:
			return knownWords(d, batch.Values[uint64](values), row)
		}
		return d.knownStrings(values, row)
	})
	if pays {
		d.entries.Take(values, d.firsts)
	}
	return pays && len(d.entries.Data) <= maxDictionaryBytes
}

// home returns the slot at which the search for a key starts.
func (d *dictionary) home(k key) uint64 {
	return (k.low ^ bits.RotateLeft64(k.high*golden, 32)) * golden >> (d.shift & 63)
}

// index numbers the values. The function known takes the common case, for as
// long as it lasts: values that have an entry, and are their own key.
func (d *dictionary) index(values *batch.Column, most int, known func(row int) (int, key)) bool {
	for row := 0; ; row++ {
		var partial key
		if row, partial = known(row); row == values.Len {
			return true
		}
		k, slot := d.find(values, row, partial)
		if d.slots[slot] == 0 {
			if n := len(d.keys); n == most || n == sampleValues && row < sampleValues+sampleRepeats && !d.recursLater(values, row) {
				return false
			}
			d.firsts, d.keys = append(d.firsts, int32(row)), append(d.keys, k)
			d.slots[slot] = int32(len(d.keys))
		}
		d.indexes[row] = d.slots[slot] - 1
	}
}

// find returns a row's whole key, and its slot or else the free one for it.
func (d *dictionary) find(values *batch.Column, row int, k key) (key, uint64) {
	hashed := k.high == hashedKey
	if hashed {
		k.low = xxh3.Hash(values.Bytes(row))
	}
	slot := d.home(k)
	for ; d.slots[slot] != 0; slot = (slot + 1) & uint64(len(d.slots)-1) {
		entry := d.slots[slot] - 1
		if d.keys[entry] == k && (!hashed || bytes.Equal(values.Bytes(row), values.Bytes(int(d.firsts[entry])))) {
			break
		}
	}
	return k, slot
}

// recursLater reports whether text that has not repeated yet does so further on,
// as in a long cycle, at half the rate at which a dictionary would pay.
func (d *dictionary) recursLater(values *batch.Column, from int) bool {
	if !values.Kind.IsVariable() {
		return false
	}
	const probes = 1024
	found := 0
	for i := range uint64(probes) {
		ahead, _ := bits.Mul64(i*golden, uint64(values.Len-from))
		row := from + int(ahead)
		if _, slot := d.find(values, row, stringKey(values, row)); d.slots[slot] != 0 {
			found++
		}
	}
	return 2*found*values.Len >= probes*usesPerEntry*len(d.keys)
}

func knownWords[T uint32 | uint64](d *dictionary, values []T, row int) (int, key) {
	slots, keys, indexes := d.slots, d.keys, d.indexes[:len(values)]
	for ; row < len(values); row++ {
		k := key{low: uint64(values[row])}
		entry := slots[d.home(k)] - 1
		if entry < 0 || keys[entry].low != k.low {
			return row, k
		}
		indexes[row] = entry
	}
	return row, key{}
}

// keyMasks keeps the first n of 16 bytes.
var keyMasks = func() (masks [16]key) {
	for n := range masks {
		masks[n] = key{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func shortKey(head *[16]byte, size uint) key {
	mask := &keyMasks[size]
	return key{binary.LittleEndian.Uint64(head[:]) & mask.low, binary.LittleEndian.Uint64(head[8:])&mask.high | uint64(size)<<56}
}

func stringKey(values *batch.Column, row int) key {
	if value := values.Bytes(row); len(value) < 16 {
		return shortKey((*[16]byte)(value[:16]), uint(len(value)))
	}
	return key{high: hashedKey}
}

// knownStrings needs 16 bytes of spare capacity after the values.
func (d *dictionary) knownStrings(values *batch.Column, row int) (int, key) {
	data, from := unsafe.Pointer(unsafe.SliceData(values.Data)), values.Offsets[row]
	ends := values.Offsets[1:]
	slots, keys, indexes := d.slots, d.keys, d.indexes[:len(ends)]
	for ; uint(row) < uint(len(ends)); row++ {
		to := ends[row]
		size := uint(to - from)
		if size >= 16 {
			return row, key{high: hashedKey}
		}
		k := shortKey((*[16]byte)(unsafe.Add(data, from)), size)
		entry := int(slots[d.home(k)]) - 1
		if uint(entry) >= uint(len(keys)) || keys[entry].low != k.low || keys[entry].high != k.high {
			return row, k
		}
		indexes[row], from = int32(entry), to
	}
	return row, key{}
}
