package record

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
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
	header := headerFor(longest + Longest(keys))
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
		form := uint64(wide)
		switch column.Kind.Width() {
		case 0:
			size := Longest(column)
			form, total, longest = formFor(uint64(size)), total+len(column.Data), longest+size
			variables[0].set(column)
			variables = variables[1:]
		case 1:
			form = 0
		case 2:
			form = formFor(magnitude[int16](column))
		case 4:
			form = formFor(magnitude[int32](column))
		case 8:
			form = formFor(magnitude[int64](column))
		case 16:
			form = decimalForm(column)
		}
		c.batchForms[i/formsInWord] |= form << (formBits * (i % formsInWord))
		c.headSize += widthOf(form, column.Kind)
	}
	return total, longest + c.headSize
}

type integer interface{ int8 | int16 | int32 | int64 }

func magnitude[T integer](column *batch.Column) uint64 {
	var changes int64
	for _, value := range batch.Values[T](column) {
		changes |= int64(value) ^ int64(value)<<1 // its highest bit is where the copies of the sign end
	}
	return uint64(changes) >> 1
}

func decimalForm(column *batch.Column) uint64 {
	var changes, beyond int64
	for _, value := range batch.Values[batch.Int128](column) {
		low := int64(value.Lo)
		changes, beyond = changes|(low^low<<1), beyond|(value.Hi^low>>63)
	}
	if beyond != 0 {
		return wide
	}
	return formFor(uint64(changes) >> 1)
}

// writeHeads goes from front to back, since each word spoils what follows its number.
func (c *Codec) writeHeads(rows *batch.Batch, n int) {
	c.stride = c.headSize + 8
	c.heads = resized(c.heads, n*c.stride+text.Slack)
	for i, forms := range c.batchForms {
		for at, end := 8*i, n*c.stride; at < end; at += c.stride {
			store(unsafe.Pointer(&c.heads[at]), forms)
		}
	}
	place := c.formsSize
	for i, column := range rows.Columns {
		to, form := unsafe.Pointer(&c.heads[place]), c.batchForms[i/formsInWord]>>(formBits*(i%formsInWord))&widthBits
		switch width := column.Kind.Width(); {
		case width == 0:
			scatterSizes(to, c.stride, column.Offsets[:n+1])
		case width == 1:
			scatter(to, c.stride, batch.Values[int8](column)[:n])
		case width == 2:
			scatter(to, c.stride, batch.Values[int16](column)[:n])
		case width == 4:
			scatter(to, c.stride, batch.Values[int32](column)[:n])
		case width == 8:
			scatter(to, c.stride, batch.Values[int64](column)[:n])
		case form != wide:
			scatterDecimals(to, c.stride, batch.Values[batch.Int128](column)[:n])
		default:
			for row := range n {
				copy(c.heads[row*c.stride+place:], column.Data[row*width:][:width])
			}
		}
		c.markNulls(i, column)
		place += widthOf(form, column.Kind)
	}
}

func scatter[T integer](to unsafe.Pointer, stride int, values []T) {
	at := 0
	for _, value := range values {
		store(unsafe.Add(to, at), uint64(value))
		at += stride
	}
}

func scatterDecimals(to unsafe.Pointer, stride int, values []batch.Int128) {
	for row := range values {
		store(unsafe.Add(to, row*stride), values[row].Lo)
	}
}

func scatterSizes(to unsafe.Pointer, stride int, offsets []int32) {
	at, start := 0, offsets[0]
	for _, end := range offsets[1:] {
		store(unsafe.Add(to, at), uint64(end-start))
		at, start = at+stride, end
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
