package record

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/narrow"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// packer is a codec's scratch space for packing. The head of a payload, which
// is all but its text and bytes, has one size throughout a batch.
type packer struct {
	batchForms []uint64
	headSize   int
	// heads has one every stride bytes. The gap lets a narrow number be written as a word.
	heads     []byte
	stride    int
	keys      variable
	variables []variable
}

// variable is a column of text or bytes, or the keys, on its way into records.
type variable struct {
	data    unsafe.Pointer
	offsets *int32
	spare   []byte
}

func (v *variable) set(c *batch.Column) {
	v.data, v.offsets = withSlack(c.Data, &v.spare), &c.Offsets[:c.Len+1][0]
}

func (v *variable) value(row int) (unsafe.Pointer, int) {
	bounds := (*[2]int32)(unsafe.Add(unsafe.Pointer(v.offsets), 4*row))
	return unsafe.Add(v.data, bounds[0]), int(bounds[1] - bounds[0])
}

// Pack replaces records with those of the rows and their keys.
func (c *Codec) Pack(keys *batch.Column, rows *batch.Batch, records *batch.Column) {
	if records.Reset(schema.KindBytes, keys.Len); keys.Len == 0 {
		return
	}
	c.keys.set(keys)
	total, longest := c.chooseForms(rows)
	header := headerFor(longest + narrow.Longest(keys))
	if total += keys.Len*(header+c.headSize) + len(keys.Data); total > math.MaxInt32 {
		panic("a batch holds over 2 GiB; run with fewer rows in a batch")
	}
	records.Data = slices.Grow(records.Data, total+text.Slack)[:total]
	c.writeHeads(rows, keys.Len)
	c.assemble(records, header)
}

// chooseForms returns the bytes of all text, and a bound on the size of any payload.
func (c *Codec) chooseForms(rows *batch.Batch) (total, longest int) {
	clear(c.batchForms)
	c.headSize = c.formsSize
	variables := c.variables
	for i, column := range rows.Columns {
		var form uint64
		if column.Kind.IsVariable() {
			size := narrow.Longest(column)
			form, total, longest = formFor(narrow.WidthFor(size)), total+len(column.Data), longest+size
			variables[0].set(column)
			variables = variables[1:]
		} else {
			form = formFor(narrow.Width(column))
		}
		c.batchForms[i/formsInWord] |= form << (formBits * (i % formsInWord))
		c.headSize += widthOf(form, column.Kind)
	}
	return total, longest + c.headSize
}

// writeHeads goes from front to back, since each word spoils what follows its number.
func (c *Codec) writeHeads(rows *batch.Batch, n int) {
	c.stride = c.headSize + narrow.Word
	c.heads = resized(c.heads, n*c.stride+text.Slack)
	for i, forms := range c.batchForms {
		for at, end := 8*i, n*c.stride; at < end; at += c.stride {
			narrow.Store(unsafe.Pointer(&c.heads[at]), forms)
		}
	}
	place := c.formsSize
	for i, column := range rows.Columns {
		if column.Len != n {
			panic("a column has another length than its keys")
		}
		width := widthOf(c.batchForms[i/formsInWord]>>(formBits*(i%formsInWord)), column.Kind)
		narrow.Put(unsafe.Pointer(&c.heads[place]), c.stride, column, width)
		c.markNulls(i, column)
		place += width
	}
}

func (c *Codec) markNulls(i int, column *batch.Column) {
	forms, bit := c.heads[i/2:], byte(1)<<(nullBit+formBits*(i%2))
	for group, valid := range column.Valid {
		for nulls := ^valid; nulls != 0; nulls &= nulls - 1 {
			if row := 8*group + bits.TrailingZeros8(nulls); row < column.Len {
				forms[row*c.stride] |= bit
			}
		}
	}
}

// assemble goes from front to back, so that it can copy in whole blocks.
func (c *Codec) assemble(records *batch.Column, header int) {
	data, head, at := unsafe.Pointer(unsafe.SliceData(records.Data)), unsafe.Pointer(unsafe.SliceData(c.heads)), 0
	ends, variables := records.Offsets[1:], c.variables
	for row := range ends {
		key, keySize := c.keys.value(row)
		text.CopyLoosely(unsafe.Add(data, at+header), key, keySize)
		end := at + header + keySize
		text.CopyLoosely(unsafe.Add(data, end), head, c.headSize)
		end, head = end+c.headSize, unsafe.Add(head, c.stride)
		for i := range variables {
			value, size := variables[i].value(row)
			text.CopyLoosely(unsafe.Add(data, end), value, size)
			end += size
		}
		putHeader((*[longHeader]byte)(unsafe.Add(data, at)), header, end-at, keySize)
		ends[row], at = int32(end), end
	}
}
