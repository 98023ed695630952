// Package record packs rows for stages that hold them and fetch them at random.
//
// Fetching a row from columns costs a cache miss for each of them. A record is
// the whole row in one place, behind its key: its size and the key's (32 bits
// each), the key, and the payload. The payload has the values of fixed width
// and the sizes of the others, then a bit for each NULL, then text and bytes.
// Records travel as a bytes column, so they spill like any batch.
package record

import (
	"encoding/binary"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

const header = 8

func size(record []byte) int { return int(binary.LittleEndian.Uint32(record)) }

func payloadAt(record []byte) int { return header + int(binary.LittleEndian.Uint32(record[4:])) }

// Key returns the key of a record.
func Key(record []byte) []byte { return record[header:payloadAt(record)] }

// Payload returns the row of a record. It starts with the first column's value,
// if that has a fixed width.
func Payload(record []byte) []byte { return record[payloadAt(record):size(record)] }

// Append adds a record to a column of them.
func Append(records *batch.Column, key, payload []byte) {
	sizes := uint64(header+len(key)+len(payload)) | uint64(len(key))<<32
	records.Data = append(append(binary.LittleEndian.AppendUint64(records.Data, sizes), key...), payload...)
	records.EndValue()
}

// Keys replaces keys with those of the records.
func Keys(records, keys *batch.Column) {
	keys.Reset(schema.KindBytes, records.Len)
	for row := range records.Len {
		keys.Data = append(keys.Data, Key(records.Bytes(row))...)
		keys.Offsets[row+1] = int32(len(keys.Data))
	}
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

// Longest returns the length of the longest value of a text or bytes column.
func Longest(c *batch.Column) int {
	var longest, start int32
	for _, end := range c.Offsets {
		longest, start = max(longest, end-start), end
	}
	return int(longest)
}

// Number returns the first column of a record, which is a 64-bit integer.
func Number(record []byte) int64 { return int64(binary.NativeEndian.Uint64(Payload(record))) }

// Renumber sets the first column of the records, a 64-bit integer, to first, first+1 and so on.
func Renumber(records *batch.Column, first int64) {
	for row := range records.Len {
		binary.NativeEndian.PutUint64(Payload(records.Bytes(row)), uint64(first)+uint64(row))
	}
}

// Numbered puts before the columns of a batch one for [Renumber] to fill.
// The zero value is ready for use.
type Numbered struct {
	number batch.Column
	rows   batch.Batch
}

// Of returns a batch of n rows that shares the columns, borrowed until the next call.
func (n *Numbered) Of(rows int, columns ...*batch.Column) *batch.Batch {
	n.number.Reset(schema.KindInt64, rows)
	n.rows.Len, n.rows.Columns = rows, append(append(n.rows.Columns[:0], &n.number), columns...)
	return &n.rows
}
