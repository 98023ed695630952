package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

const (
	// A dictionary pays if each entry is used this often, on average.
	usesPerEntry = 4
	// Numbers that hardly repeat within this many are left to the delta encoding.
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
	keys   []stringKey
	firsts []int32 // where each entry was first seen
}

// build gives up, and returns false, as soon as there are too many entries.
func (d *dictionary) build(values *batch.Column) bool {
	most := values.Len / usesPerEntry
	if most == 0 || values.Kind == schema.KindBool {
		return false
	}
	d.slots = resize(d.slots, 2<<bits.Len(uint(most)))
	clear(d.slots)
	d.indexes, d.firsts = resize(d.indexes, values.Len), d.firsts[:0]
	var pays bool
	switch values.Kind {
	case schema.KindInt32:
		pays = indexWords(d, batch.Values[uint32](values), most)
	case schema.KindInt64:
		pays = indexWords(d, batch.Values[uint64](values), most)
	default:
		pays = d.indexStrings(values, most)
	}
	if pays {
		d.entries.Take(values, d.firsts)
	}
	return pays && len(d.entries.Data) <= maxDictionaryBytes
}

func indexWords[T uint32 | uint64](d *dictionary, values []T, most int) bool {
	slots, indexes, firsts := d.slots, d.indexes[:len(values)], d.firsts
	mask, shift := uint64(len(slots)-1), bits.LeadingZeros64(uint64(len(slots)-1))&63
	defer func() { d.firsts = firsts }()
	for i, v := range values {
		slot := uint64(v) * golden >> shift
		for slots[slot] != 0 && values[firsts[slots[slot]-1]] != v {
			slot = (slot + 1) & mask
		}
		if slots[slot] == 0 {
			if len(firsts) == most || len(firsts) == sampleValues && i < sampleValues+sampleRepeats {
				return false
			}
			firsts = append(firsts, int32(i))
			slots[slot] = int32(len(firsts))
		}
		indexes[i] = slots[slot] - 1
	}
	return true
}

// stringKey is a value of under 16 bytes itself, with its length in the top
// byte, or else its hash.
type stringKey struct{ low, high uint64 }

const hashedKey = 0xff << 56

// keyMasks keeps the first n of 16 bytes.
var keyMasks = func() (masks [16]stringKey) {
	for n := range masks {
		masks[n] = stringKey{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func (d *dictionary) indexStrings(values *batch.Column, most int) bool {
	data := append(values.Data, make([]byte, 16)...) //nolint:gocritic // padding, so that any value starts 16 readable bytes
	values.Data = data[:len(values.Data)]
	slots, indexes, offsets := d.slots, d.indexes[:values.Len], values.Offsets[:values.Len+1]
	mask, shift := uint64(len(slots)-1), bits.LeadingZeros64(uint64(len(slots)-1))&63
	keys := resize(d.keys, most)[:0]
	d.keys = keys
	for i := range indexes {
		start, size := int(offsets[i]), uint(offsets[i+1]-offsets[i])
		var key stringKey
		if size < 16 {
			head := (*[16]byte)(data[start:])
			key.low = binary.LittleEndian.Uint64(head[:]) & keyMasks[size].low
			key.high = binary.LittleEndian.Uint64(head[8:])&keyMasks[size].high | uint64(size)<<56
		} else {
			key = stringKey{xxh3.Hash(values.Bytes(i)), hashedKey}
		}
		slot := (key.low ^ bits.RotateLeft64(key.high*golden, 32)) * golden >> shift
		for ; slots[slot] != 0; slot = (slot + 1) & mask {
			entry := slots[slot] - 1
			found := keys[entry]
			if (found.low^key.low)|(found.high^key.high) == 0 && (size < 16 || d.isEntry(values, i, entry)) {
				break
			}
		}
		if slots[slot] == 0 {
			if len(d.firsts) == most {
				return false
			}
			d.firsts, keys = append(d.firsts, int32(i)), append(keys, key)
			slots[slot] = int32(len(d.firsts))
		}
		indexes[i] = slots[slot] - 1
	}
	return true
}

func (d *dictionary) isEntry(values *batch.Column, row int, entry int32) bool {
	return string(values.Bytes(row)) == string(values.Bytes(int(d.firsts[entry])))
}
