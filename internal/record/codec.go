package record

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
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
	rows      batch.Batch
}

// NewCodec returns a codec for batches of these kinds.
func NewCodec(kinds []schema.Kind) *Codec {
	c := &Codec{kinds: kinds}
	for _, kind := range kinds {
		c.places = append(c.places, c.nullsAt)
		c.rows.Columns = append(c.rows.Columns, batch.NewColumn(kind))
		if c.nullsAt += kind.Width(); kind.IsVariable() {
			c.nullsAt += 4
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
			c.packVariable(column, data, c.places[i])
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

// layOut sizes the records and writes their headers and keys.
func (c *Codec) layOut(keys *batch.Column, rows *batch.Batch, records *batch.Column) {
	records.Reset(schema.KindBytes, keys.Len)
	c.payloads, c.cursors = resized(c.payloads, keys.Len), resized(c.cursors, keys.Len)
	ends, total := records.Offsets[1:], keys.Len*(header+c.fixedSize)+len(keys.Data)
	for row, keyEnd := range keys.Offsets[1:] {
		ends[row] = int32((row+1)*(header+c.fixedSize)) + keyEnd
	}
	for _, column := range rows.Columns {
		if column.Kind.IsVariable() {
			total += len(column.Data)
			for row, end := range column.Offsets[1:] {
				ends[row] += end
			}
		}
	}
	if total > math.MaxInt32 {
		panic("a batch holds over 2 GiB; run with fewer rows in a batch")
	}
	records.Data = slices.Grow(records.Data, total+block)[:total]
	data, at := records.Data, int32(0)
	for row, end := range ends {
		key := keys.Bytes(row)
		binary.LittleEndian.PutUint64(data[at:], uint64(end-at)|uint64(len(key))<<32)
		move(data[at+header:], key)
		c.payloads[row] = at + header + int32(len(key))
		c.cursors[row] = c.payloads[row] + int32(c.fixedSize)
		at = end
	}
}

const block = 32

// move is like copy, but may spoil up to a block of what follows in to.
func move(to, from []byte) {
	if len(from) <= block && cap(from) >= block && cap(to) >= block {
		*(*[block]byte)(unsafe.Pointer(unsafe.SliceData(to))) = *(*[block]byte)(unsafe.Pointer(unsafe.SliceData(from)))
	} else {
		copy(to, from)
	}
}

func valueAt[T batch.Fixed](data []byte, at int32) *T { return (*T)(unsafe.Pointer(&data[at])) }

func scatter[T batch.Fixed](column *batch.Column, data []byte, places []int32) {
	for row, value := range batch.Values[T](column)[:len(places)] {
		*valueAt[T](data, places[row]) = value
	}
}

func (c *Codec) packVariable(column *batch.Column, data []byte, place int) {
	cursors := c.cursors[:len(c.payloads)]
	for row, payload := range c.payloads {
		length := int32(copy(data[cursors[row]:], column.Bytes(row)))
		*valueAt[int32](data, payload+int32(place)) = length
		cursors[row] += length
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
		for row := 8 * group; valid != 0xff && row < min(8*group+8, column.Len); row++ {
			data[c.payloads[row]+at] |= (^valid >> (row & 7) & 1) << bit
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
	column.Data = slices.Grow(column.Data, int(total)+block)[:total]
	out, cursors, at := column.Data, c.cursors[:len(ends)], int32(0)
	for row, end := range ends {
		from := cursors[row]
		cursors[row] += end - at
		move(out[at:], data[from:from+end-at])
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
