// Package key turns the key columns of a row into one string of bytes.
//
// Two keys have the same bytes exactly if their values are equal, and the order
// of the bytes is the order of the values. No key is the beginning of another.
// So hashing, sorting and spilling know nothing of types.
//
// Each value starts with a byte that tells NULL from the rest. Whole numbers,
// decimals and times then take only as many bytes as they need, so a key does
// not depend on the width of its column and most fit in a machine word.
package key

import (
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// Part is one column of a key.
type Part struct {
	Column int
	Field  *schema.Field
	// Descending reverses the order of the values, but not the place of NULL.
	Descending bool
	NullsLast  bool
	Caseless   bool

	common domain
}

// domain is the form to which columns of different types are brought.
type domain struct {
	scale      int  // of exact numbers
	float      bool // numbers are compared as floats
	remainder  bool // floats are followed by what an integer lost in becoming one
	timestamps bool // dates are compared as their midnight
}

// Of returns the parts of a key made of some columns of a schema.
func Of(s *schema.Schema, columns ...int) []Part {
	parts := make([]Part, len(columns))
	for i, column := range columns {
		parts[i] = Part{Column: column, Field: s.Fields[column]}
	}
	return parts
}

// Match makes parts from different inputs encode equal values alike.
func Match(parts ...*Part) error {
	var common domain
	first := parts[0].Field
	for _, p := range parts {
		kind := p.Field.Kind()
		if family(kind) != family(first.Kind()) {
			return fmt.Errorf("cannot compare %s %s with %s %s; convert one of them in its link's schema",
				first.Name, first.TypeName(), p.Field.Name, p.Field.TypeName())
		}
		common.scale = max(common.scale, scaleOf(p.Field))
		common.float = common.float || kind.IsFloat()
		common.remainder = common.remainder || kind == schema.KindInt64 || kind == schema.KindUint64
		common.timestamps = common.timestamps || kind == schema.KindTimestamp
	}
	for _, p := range parts {
		p.common = common
	}
	return nil
}

func family(kind schema.Kind) schema.Kind {
	switch {
	case kind.IsNumber() || kind == schema.KindBool:
		return schema.KindInt64
	case kind == schema.KindDate:
		return schema.KindTimestamp
	}
	return kind
}

func scaleOf(f *schema.Field) int {
	if f.Kind().IsDecimal() {
		return f.Scale
	}
	return 0
}

// Encoder makes the keys of batches, for one goroutine.
type Encoder struct {
	parts  []Part
	values []batch.Column
	joined batch.Column
	some   batch.Column
	rows   []int32
	number numberEncoder
	folded batch.Column
}

// NewEncoder returns an encoder. With no parts, every row has the same key.
func NewEncoder(parts []Part) *Encoder {
	return &Encoder{parts: parts, values: make([]batch.Column, len(parts))}
}

// Encode returns the key of each row as a bytes column without NULLs, which is
// borrowed until the next call. NULL is a value like any other.
func (e *Encoder) Encode(b *batch.Batch) *batch.Column {
	for i := range e.parts {
		e.encodePart(&e.parts[i], b.Columns[e.parts[i].Column], &e.values[i])
	}
	if len(e.parts) == 1 {
		return &e.values[0]
	}
	e.join(b.Len)
	return &e.joined
}

// EncodeForJoin is like Encode, but a row with a NULL in its key, or in one of
// the other columns given, gets the empty key, which matches nothing.
func (e *Encoder) EncodeForJoin(b *batch.Batch, required ...int) *batch.Column {
	keys := e.Encode(b)
	e.rows = e.rows[:0]
	blank := func(c *batch.Column) {
		if !c.MayHaveNulls() {
			return
		}
		e.rows = batch.Sequence(e.rows, len(e.rows), b.Len)
		for row := range e.rows {
			if c.IsNull(row) {
				e.rows[row] = -1
			}
		}
	}
	for _, p := range e.parts {
		blank(b.Columns[p.Column])
	}
	for _, column := range required {
		blank(b.Columns[column])
	}
	if len(e.rows) == 0 {
		return keys
	}
	e.some.Take(keys, e.rows)
	e.some.Valid = e.some.Valid[:0]
	return &e.some
}

func (e *Encoder) encodePart(p *Part, in, out *batch.Column) {
	null := byte(0)
	if p.NullsLast != p.Descending {
		null = 0xff
	}
	out.Reset(schema.KindBytes, in.Len)
	switch {
	case in.Kind == schema.KindBytes:
		encodeBytes(in, out, null)
	case in.Kind == schema.KindText && p.Caseless:
		foldCase(in, &e.folded)
		encodeText(&e.folded, out, null)
	case in.Kind == schema.KindText:
		encodeText(in, out, null)
	default:
		e.number.encode(p, in, out, null)
	}
	if p.Descending {
		for i := range out.Data {
			out.Data[i] ^= 0xff
		}
	}
}

// block is how many bytes are moved at once. Buffers have that much to spare.
const block = 16

func room(c *batch.Column, size int) []byte {
	c.Data = slices.Grow(c.Data[:0], size+block)
	return c.Data[:size+block]
}

// join puts the parts of each row end to end.
func (e *Encoder) join(rows int) {
	e.joined.Reset(schema.KindBytes, rows)
	size := rows
	for i := range e.values {
		size += len(e.values[i].Data)
		e.values[i].Data = slices.Grow(e.values[i].Data, block)
	}
	out, ends, parts, at := room(&e.joined, size), e.joined.Offsets[1:], e.values, 0
	for row := range ends {
		for i := range parts {
			bounds, data := parts[i].Offsets[row:row+2], parts[i].Data
			length := int(bounds[1] - bounds[0])
			if length <= block {
				*(*[block]byte)(unsafe.Pointer(&out[at])) = *(*[block]byte)(unsafe.Pointer(&data[bounds[0]]))
			} else {
				copy(out[at:], data[bounds[0]:bounds[1]])
			}
			at += length
		}
		if len(parts) == 0 {
			out[at] = zeroTag
			at++
		}
		ends[row] = int32(at)
	}
	e.joined.Data = out[:at]
}

// Word returns the first eight bytes of a key, filled up with zeros, as a
// number that orders as they do.
func Word(key []byte) uint64 {
	if cap(key) >= 8 {
		return binary.BigEndian.Uint64(key[:8]) &^ (^uint64(0) >> (8 * uint(min(len(key), 8))))
	}
	var word uint64
	for i, b := range key {
		word |= uint64(b) << (56 - 8*uint(i))
	}
	return word
}

// Small returns the value of a key, given as its [Word] and length, that has the
// form of one whole number of up to three bytes that is not negative.
func Small(word uint64, length int) (int, bool) {
	size := uint(length - 1)
	value := word << 8 >> 40 >> ((24 - 8*size) & 63)
	// A text can look like a number that starts with a zero.
	return int(value), size <= 3 && uint(word>>56) == zeroTag+size && (word>>48&0xff != 0 || size == 0)
}

// IsWhole reports whether a key is made of one whole number as its column has it, or a date as its days.
func IsWhole(parts []Part) bool {
	if len(parts) != 1 || parts[0].Descending {
		return false
	}
	kind, common := parts[0].Field.Kind(), parts[0].common
	return kind.IsInteger() && !common.float && common.scale == 0 || kind == schema.KindDate && !common.timestamps
}
