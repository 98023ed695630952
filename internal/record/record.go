// Package record packs rows for stages that hold them and fetch them at random.
//
// Fetching a row from columns costs a cache miss for each of them. A record is
// the whole row in one place: a header with its size and its key's, the key, and
// the payload. The payload has each column's form, then its number or the size
// of its text, then the text and bytes. A number takes only the bytes that the
// widest of its batch needs, as fresh memory and disk cost more than packing.
// Records travel as a bytes column, so they spill like any batch.
package record

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// A header has the two sizes in 16 bits each or, after 32 zero bits, in 32 bits each.
const shortHeader, longHeader = 4, 12

// headerFor returns the header that suits a key and payload of some size.
func headerFor(size int) int {
	if shortHeader+size <= math.MaxUint16 {
		return shortHeader
	}
	return longHeader
}

func putHeader(to *[longHeader]byte, header, size, keySize int) {
	if header == longHeader {
		binary.LittleEndian.PutUint64(to[4:], uint64(size)|uint64(keySize)<<32)
		size, keySize = 0, 0
	}
	binary.LittleEndian.PutUint32(to[:], uint32(size|keySize<<16))
}

func size(record []byte) int {
	if short := binary.LittleEndian.Uint16(record); short != 0 {
		return int(short)
	}
	return int(binary.LittleEndian.Uint32(record[4:]))
}

func keyBounds(record []byte) (start, end int) {
	if short := binary.LittleEndian.Uint32(record); short != 0 {
		return shortHeader, shortHeader + int(short>>16)
	}
	return longHeader, longHeader + int(binary.LittleEndian.Uint32(record[8:]))
}

// Key returns the key of a record.
func Key(record []byte) []byte {
	start, end := keyBounds(record)
	return record[start:end]
}

// Payload returns the row of a record.
func Payload(record []byte) []byte {
	_, end := keyBounds(record)
	return record[end:size(record)]
}

// Append adds a record to a column of them.
func Append(records *batch.Column, key, payload []byte) {
	var sizes [longHeader]byte
	header := headerFor(len(key) + len(payload))
	putHeader(&sizes, header, header+len(key)+len(payload), len(key))
	records.Data = append(append(append(records.Data, sizes[:header]...), key...), payload...)
	records.EndValue()
}

// Keys replaces keys with those of the records.
func Keys(records, keys *batch.Column) {
	keys.Reset(schema.KindBytes, records.Len)
	data, ends := keys.Data, keys.Offsets[1:]
	for row, at := range records.Offsets[:len(ends)] {
		const block = 16
		if k := Key(records.Data[at:]); len(k) <= block && cap(k) >= block && cap(data)-len(data) >= block {
			*(*[block]byte)(data[len(data) : len(data)+block]) = [block]byte(k[:block])
			data = data[:len(data)+len(k)]
		} else {
			data = append(data, k...)
		}
		ends[row] = int32(len(data))
	}
	keys.Data = data
}

// Kinds returns the kinds of a schema's fields.
func Kinds(s *schema.Schema) []schema.Kind {
	kinds := make([]schema.Kind, len(s.Fields))
	for i, f := range s.Fields {
		kinds[i] = f.Kind()
	}
	return kinds
}

// AsBatch wraps records, for a spill file.
func AsBatch(records *batch.Column) *batch.Batch {
	return &batch.Batch{Len: records.Len, Columns: []*batch.Column{records}}
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
