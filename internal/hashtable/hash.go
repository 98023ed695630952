package hashtable

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
)

// mask picks the bytes of a key that its slot holds, and has what the slot says of its size.
type mask struct {
	head       uint64
	tail, size uint32
}

// keepBytes has the mask for each size of a short key, and then one for all long keys.
var keepBytes = func() (masks [inlineBytes + 2]mask) {
	for n := range inlineBytes + 1 {
		masks[n] = mask{^(^uint64(0) >> (8 * n)), ^(^uint32(0) >> (8 * max(n-8, 0))), 2 * uint32(n)}
	}
	masks[inlineBytes+1].size = long
	return masks
}()

// hash computes the slot that each key wants.
func (t *Table) hash(keys *batch.Column, p *Probe) {
	p.wanted = slices.Grow(p.wanted[:0], keys.Len)[:keys.Len]
	p.ids = slices.Grow(p.ids[:0], keys.Len)[:keys.Len]
	if p.longs = slices.Grow(p.longs[:0], keys.Len); keys.Len == 0 {
		return
	}
	p.data = text.WithSlack(keys.Data, &p.padded)
	p.longs = inline(p.wanted, unsafe.Pointer(unsafe.SliceData(p.data)), keys.Offsets, p.longs[:keys.Len])
	for _, row := range p.longs {
		p.wanted[row].head = hashLong(keys.Bytes(int(row)), t.seed)
	}
}

// inline puts the short keys in their slots, and lists the others.
func inline(wanted []slot, data unsafe.Pointer, offsets, longs []int32) []int32 {
	from, count := offsets[0], 0
	for row, to := range offsets[1:][:len(wanted)] {
		k, keep := (*[inlineBytes + 1]byte)(unsafe.Add(data, from)), &keepBytes[min(uint32(to-from), inlineBytes+1)]
		wanted[row].head = binary.BigEndian.Uint64(k[:]) & keep.head
		wanted[row].tail = binary.BigEndian.Uint32(k[8:])&keep.tail | keep.size
		longs[count] = int32(row)
		count, from = count+int(keep.size&long), to
	}
	return longs[:count]
}

// A long key of up to wordBytes is read as six words, of which the last may
// overlap. That takes no branch on its length.
const wordBytes = 48

// word returns the eight bytes of a long key from a place on, or else its last.
func word(k []byte, at int) uint64 {
	past := at - (len(k) - 8)
	at = len(k) - 8 + past&(past>>(bits.UintSize-1))
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(k)), at))[:])
}

func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

func hashLong(k []byte, seed uint64) uint64 {
	if len(k) > wordBytes {
		return xxh3.HashSeed(k, seed)
	}
	hash := fold(word(k, 0)^seed, word(k, 8)^bits.RotateLeft64(seed, 11)) + uint64(len(k))
	hash += fold(word(k, 16)^bits.RotateLeft64(seed, 22), word(k, 24)^bits.RotateLeft64(seed, 33))
	return hash + fold(word(k, 32)^bits.RotateLeft64(seed, 44), word(k, 40)^bits.RotateLeft64(seed, 55))
}

// startsWithLong is [bytes.HasPrefix] for a long key.
func startsWithLong(have, k []byte) bool {
	if len(k) > wordBytes || len(have) < len(k) {
		return bytes.HasPrefix(have, k)
	}
	have = have[:len(k)]
	return (word(have, 0)^word(k, 0))|(word(have, 8)^word(k, 8))|(word(have, 16)^word(k, 16))|
		(word(have, 24)^word(k, 24))|(word(have, 32)^word(k, 32))|(word(have, 40)^word(k, 40)) == 0
}
