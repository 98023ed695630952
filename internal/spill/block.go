package spill

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// A block is little-endian 32-bit words (version, rows, columns, and for each
// column its kind and the sizes of its bitmap and data) and then each column's
// bitmap, offsets and data. Every part starts at a multiple of alignment, and text
// is followed by the slack that lets it be read in whole blocks.
const (
	version   = 1
	alignment = 16
	word      = 4
)

func aligned(n int) int { return (n + alignment - 1) &^ (alignment - 1) }

func headerSize(columns int) int { return aligned(3 * word * (1 + columns)) }

func slackOf(kind schema.Kind) int {
	if kind.IsVariable() {
		return text.Slack
	}
	return 0
}

func encodedSize(b *batch.Batch) int {
	size := headerSize(len(b.Columns))
	for _, c := range b.Columns {
		if size += aligned(len(c.Valid)) + aligned(len(c.Data)+slackOf(c.Kind)); c.Kind.IsVariable() {
			size += aligned(word * (b.Len + 1))
		}
	}
	return size
}

// Encode appends a batch as a block to out, whose length must be a multiple of 16.
func Encode(out []byte, b *batch.Batch) []byte {
	out = slices.Grow(out, encodedSize(b))
	words := func(values ...int) {
		for _, v := range values {
			out = binary.LittleEndian.AppendUint32(out, uint32(v))
		}
	}
	part := func(bytes []byte, slack int) {
		out = append(out, bytes...)
		out = append(out, make([]byte, aligned(len(out)+slack)-len(out))...)
	}
	words(version, b.Len, len(b.Columns))
	for _, c := range b.Columns {
		words(int(c.Kind), len(c.Valid), len(c.Data))
	}
	part(nil, 0)
	for _, c := range b.Columns {
		part(c.Valid, 0)
		if c.Kind.IsVariable() {
			part(unsafe.Slice((*byte)(unsafe.Pointer(&c.Offsets[0])), word*(b.Len+1)), 0)
		}
		part(c.Data, slackOf(c.Kind))
	}
	return out
}

// decode points the columns of b into a block.
func decode(block []byte, b *batch.Batch) {
	header := block[word:]
	next := func() int {
		value := binary.LittleEndian.Uint32(header)
		header = header[word:]
		return int(value)
	}
	b.Len = next()
	columns := next()
	for len(b.Columns) < columns {
		b.Columns = append(b.Columns, &batch.Column{})
	}
	b.Columns = b.Columns[:columns]

	body := block[headerSize(columns):]
	part := func(size, slack int) []byte {
		bytes := body[: size : size+slack]
		body = body[aligned(size+slack):]
		return bytes
	}
	for _, c := range b.Columns {
		*c = batch.Column{Kind: schema.Kind(next()), Len: b.Len, Valid: part(next(), 0)}
		if c.Kind.IsVariable() {
			c.Offsets = unsafe.Slice((*int32)(unsafe.Pointer(&part(word*(b.Len+1), 0)[0])), b.Len+1)
		}
		c.Data = part(next(), slackOf(c.Kind))
	}
}
