package record

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Codec turns batches of some kinds into records and back, for one goroutine.
// It works a column at a time, so its loops know their types.
type Codec struct {
	kinds     []schema.Kind
	places    []int // of each column in the payload
	nullsAt   int
	fixedSize int
	payloads  []int32 // where each row's payload starts
	cursors   []int32 // where each row's next text is
	keys      variable
	variables []variable
	rows      batch.Batch
}

// NewCodec returns a codec for batches of these kinds.
func NewCodec(kinds []schema.Kind) *Codec {
	c := &Codec{kinds: kinds}
	for _, kind := range kinds {
		c.places = append(c.places, c.nullsAt)
		c.rows.Columns = append(c.rows.Columns, batch.NewColumn(kind))
		if c.nullsAt += kind.Width(); kind.IsVariable() {
			c.nullsAt, c.variables = c.nullsAt+4, append(c.variables, variable{})
		}
	}
	c.fixedSize = c.nullsAt + (len(kinds)+7)/8
	return c
}

// Nulls returns a record whose every column is NULL.
func (c *Codec) Nulls() []byte {
	payload := make([]byte, c.fixedSize)
	for i := c.nullsAt; i < len(payload); i++ {
		payload[i] = 0xff
	}
	records := batch.NewColumn(schema.KindBytes)
	Append(records, nil, payload)
	return records.Data
}

// Pack replaces records with those of the rows and their keys.
func (c *Codec) Pack(keys *batch.Column, rows *batch.Batch, records *batch.Column) {
	c.layOut(keys, rows, records)
	data := records.Data
	for i, column := range rows.Columns {
		switch fixed := data[min(len(data), c.places[i]):]; column.Kind.Width() {
		case 0:
		case 1:
			scatter[uint8](column, fixed, c.payloads)
		case 2:
			scatter[uint16](column, fixed, c.payloads)
		case 4:
			scatter[uint32](column, fixed, c.payloads)
		case 8:
			scatter[uint64](column, fixed, c.payloads)
		case 16:
			scatter[batch.Int128](column, fixed, c.payloads)
		default:
			scatter[batch.Int256](column, fixed, c.payloads)
		}
		c.packNulls(i, column, data)
	}
}

// variable is a column of text or bytes, or the keys, on its way into records.
type variable struct {
	data    unsafe.Pointer // has slack
	offsets []int32
	place   int
	roomy   []byte // a copy of values that lack slack
}

func (v *variable) set(c *batch.Column, place int) {
	data := c.Data
	if cap(data)-len(data) < text.Slack {
		v.roomy = append(slices.Grow(v.roomy[:0], len(data)+text.Slack), data...)
		data = v.roomy
	}
	v.data, v.offsets, v.place = unsafe.Pointer(unsafe.SliceData(data)), c.Offsets[:c.Len+1], place
}

// copyRow may spoil what follows the value. It returns the value's size.
func (v *variable) copyRow(to unsafe.Pointer, row int) int {
	size := int(v.offsets[row+1] - v.offsets[row])
	text.CopyLoosely(to, unsafe.Add(v.data, v.offsets[row]), size)
	return size
}

// layOut writes all of the records but their fixed values and NULLs. It goes
// from front to back, so that it can copy in whole blocks.
func (c *Codec) layOut(keys *batch.Column, rows *batch.Batch, records *batch.Column) {
	c.keys.set(keys, 0)
	total, variables := keys.Len*(header+c.fixedSize)+len(keys.Data), c.variables[:0]
	for i, column := range rows.Columns {
		if column.Kind.IsVariable() {
			total, variables = total+len(column.Data), variables[:len(variables)+1]
			variables[len(variables)-1].set(column, c.places[i])
		}
	}
	if total > math.MaxInt32 {
		panic("a batch holds over 2 GiB; run with fewer rows in a batch")
	}
	records.Reset(schema.KindBytes, keys.Len)
	records.Data, c.payloads = slices.Grow(records.Data, total+text.Slack)[:total], resized(c.payloads, keys.Len)
	data, ends, at := unsafe.Pointer(unsafe.SliceData(records.Data)), records.Offsets[1:][:len(c.payloads)], 0
	for row := range ends {
		keySize := c.keys.copyRow(unsafe.Add(data, at+header), row)
		payload := at + header + keySize
		end := payload + c.fixedSize
		for i := range variables {
			size := variables[i].copyRow(unsafe.Add(data, end), row)
			*(*int32)(unsafe.Add(data, payload+variables[i].place)), end = int32(size), end+size
		}
		binary.LittleEndian.PutUint64((*[header]byte)(unsafe.Add(data, at))[:], uint64(end-at)|uint64(keySize)<<32)
		c.payloads[row], ends[row], at = int32(payload), int32(end), end
	}
}

func valueAt[T batch.Fixed](data []byte, at int32) *T { return (*T)(unsafe.Pointer(&data[at])) }

func scatter[T batch.Fixed](column *batch.Column, data []byte, places []int32) {
	for row, value := range batch.Values[T](column)[:len(places)] {
		*valueAt[T](data, places[row]) = value
	}
}

func (c *Codec) packNulls(i int, column *batch.Column, data []byte) {
	at, bit := int32(c.nullsAt+i/8), uint(i%8)
	if bit == 0 {
		for _, payload := range c.payloads {
			data[payload+at] = 0
		}
	}
	for group, valid := range column.Valid {
		for nulls := ^valid; nulls != 0; nulls &= nulls - 1 {
			if row := 8*group + bits.TrailingZeros8(nulls); row < column.Len {
				data[c.payloads[row]+at] |= 1 << bit
			}
		}
	}
}

// Unpack returns the rows of the records, borrowed until the next call.
func (c *Codec) Unpack(records *batch.Column) *batch.Batch {
	data := records.Data
	c.payloads, c.cursors = resized(c.payloads, records.Len), resized(c.cursors, records.Len)
	for row, at := range records.Offsets[:records.Len] {
		c.payloads[row] = at + int32(payloadAt(data[at:]))
		c.cursors[row] = c.payloads[row] + int32(c.fixedSize)
	}
	c.rows.Len = records.Len
	for i, column := range c.rows.Columns {
		column.Reset(c.kinds[i], records.Len)
		switch fixed := data[min(len(data), c.places[i]):]; column.Kind.Width() {
		case 0:
			c.unpackVariable(column, data, c.places[i])
		case 1:
			gather[uint8](column, fixed, c.payloads)
		case 2:
			gather[uint16](column, fixed, c.payloads)
		case 4:
			gather[uint32](column, fixed, c.payloads)
		case 8:
			gather[uint64](column, fixed, c.payloads)
		case 16:
			gather[batch.Int128](column, fixed, c.payloads)
		default:
			gather[batch.Int256](column, fixed, c.payloads)
		}
	}
	c.unpackNulls(data)
	return &c.rows
}

func gather[T batch.Fixed](column *batch.Column, data []byte, places []int32) {
	values := batch.Values[T](column)[:len(places)]
	for row, place := range places {
		values[row] = *valueAt[T](data, place)
	}
}

func (c *Codec) unpackVariable(column *batch.Column, data []byte, place int) {
	ends, total := column.Offsets[1:][:len(c.payloads)], int32(0)
	for row, payload := range c.payloads {
		total += *valueAt[int32](data, payload+int32(place))
		ends[row] = total
	}
	column.Data = slices.Grow(column.Data, int(total)+text.Slack)[:total]
	out, cursors, at, roomy := column.Data, c.cursors[:len(ends)], int32(0), cap(data)-text.Slack
	to, from := unsafe.Pointer(unsafe.SliceData(out)), unsafe.Pointer(unsafe.SliceData(data))
	for row, end := range ends {
		start := cursors[row]
		if cursors[row] += end - at; int(cursors[row]) <= roomy {
			text.CopyLoosely(unsafe.Add(to, at), unsafe.Add(from, start), int(end-at))
		} else {
			copy(out[at:end], data[start:cursors[row]])
		}
		at = end
	}
}

func (c *Codec) unpackNulls(data []byte) {
	for first := 0; first < len(c.kinds); first += 8 {
		at, columns := int32(c.nullsAt+first/8), c.rows.Columns[first:min(first+8, len(c.kinds))]
		for row, payload := range c.payloads {
			for nulls := data[payload+at] & (1<<len(columns) - 1); nulls != 0; nulls &= nulls - 1 {
				columns[bits.TrailingZeros8(nulls)].SetNull(row)
			}
		}
	}
}
