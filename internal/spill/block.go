package spill

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/narrow"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// A block is little-endian 32-bit words (version, rows, columns, and for each
// column its kind, its width and the sizes of its bitmap and data) and then each
// column's bitmap, numbers and text. The numbers are its values or offsets: narrow,
// with a width of 0 as they are in memory, or with that of onlyNulls left out. Every part starts at a multiple of
// alignment, and has the slack after it that lets it be read in whole blocks.
const (
	version   = 2
	alignment = 16
	word      = 4
	onlyNulls = 255
)

func aligned(n int) int { return (n + alignment - 1) &^ (alignment - 1) }

func headerSize(columns int) int { return aligned(word * (3 + 4*columns)) }

// plainNumbers returns a column's values or offsets as they are in memory.
func plainNumbers(c *batch.Column) []byte {
	if c.Kind.IsVariable() {
		return unsafe.Slice((*byte)(unsafe.Pointer(&c.Offsets[0])), word*(c.Len+1))
	}
	return c.Data
}

// plainSize returns the size of a block whose numbers are not narrow.
func plainSize(b *batch.Batch) int {
	size := headerSize(len(b.Columns))
	for _, c := range b.Columns {
		if size += aligned(len(c.Valid)) + aligned(len(plainNumbers(c))); c.Kind.IsVariable() {
			size += aligned(len(c.Data) + text.Slack)
		}
	}
	return size
}

// Encode appends a batch as a block to out, whose length must be a multiple of 16.
func Encode(out []byte, b *batch.Batch) []byte { return encode(out, b, true) }

func encode(out []byte, b *batch.Batch, narrowed bool) []byte {
	out = slices.Grow(out, plainSize(b))
	header := out[len(out):]
	out = append(out, make([]byte, headerSize(len(b.Columns)))...)
	words := func(values ...int) {
		for _, v := range values {
			header = binary.LittleEndian.AppendUint32(header, uint32(v))
		}
	}
	part := func(bytes []byte, slack int) {
		out = append(out, bytes...)
		out = append(out, make([]byte, aligned(len(out)+slack)-len(out))...)
	}
	words(version, b.Len, len(b.Columns))
	for _, c := range b.Columns {
		part(c.Valid, 0)
		width := 0
		if narrowed && isOnlyNulls(c) {
			width = onlyNulls
		} else if narrowed {
			width = narrow.Width(c)
		}
		if at, size := len(out), width*b.Len; width != onlyNulls && width > 0 && size+narrow.Word < len(plainNumbers(c)) {
			out = out[:at+size]
			narrow.Put(unsafe.Pointer(&out[at]), width, c, width)
			part(nil, narrow.Word)
		} else if width != onlyNulls {
			width = 0
			part(plainNumbers(c), 0)
		}
		if c.Kind.IsVariable() {
			part(c.Data, text.Slack)
		}
		words(int(c.Kind), width, len(c.Valid), len(c.Data))
	}
	return out
}

func isOnlyNulls(c *batch.Column) bool {
	return c.MayHaveNulls() && (len(c.Data) == 0 || !c.Kind.IsVariable()) && !slices.ContainsFunc(c.Valid, func(bits byte) bool { return bits != 0 })
}

// decode returns a block's batch. It points into the block for all but narrow numbers.
func (into *Buffer) decode(block []byte) *batch.Batch {
	header, b := block[word:], &into.batch
	next := func() int {
		value := binary.LittleEndian.Uint32(header)
		header = header[word:]
		return int(value)
	}
	b.Len = next()
	columns := next()
	for len(into.widened) < columns {
		into.widened, into.columns = append(into.widened, batch.Column{}), append(into.columns, &batch.Column{})
	}
	b.Columns = into.columns[:columns:columns]

	body := block[headerSize(columns):]
	part := func(size, slack int) []byte {
		bytes := body[: size : size+slack]
		body = body[aligned(size+slack):]
		return bytes
	}
	for i, c := range b.Columns {
		kind, width := schema.Kind(next()), next()
		*c = batch.Column{Kind: kind, Len: b.Len, Valid: part(next(), 0)}
		switch widened := &into.widened[i]; {
		case width == onlyNulls:
			widened.ResetToZeros(kind, b.Len)
			c.Data, c.Offsets = widened.Data, widened.Offsets
		case width > 0:
			widened.Reset(kind, b.Len)
			narrow.Get(widened, unsafe.Pointer(&part(width*b.Len, narrow.Word)[0]), width)
			c.Data, c.Offsets = widened.Data, widened.Offsets
		case kind.IsVariable():
			c.Offsets = unsafe.Slice((*int32)(unsafe.Pointer(&part(word*(b.Len+1), 0)[0])), b.Len+1)
		default:
			c.Data = part(kind.Width()*b.Len, 0)
		}
		if size := next(); kind.IsVariable() {
			c.Data = part(size, text.Slack)
		}
	}
	return b
}
