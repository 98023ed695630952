package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// A decimal of over 18 digits is stored as a byte string, highest byte first.

const int128Bytes = 16

// loadInt128 reads 1 to 16 bytes, which have the capacity of 16.
func loadInt128(value []byte) batch.Int128 {
	block, surplus := value[:int128Bytes], uint(8*(int128Bytes-len(value)))
	hi, lo := int64(binary.BigEndian.Uint64(block)), binary.BigEndian.Uint64(block[8:])
	if surplus >= 64 {
		return decimal.FromInt64(hi >> (surplus - 64))
	}
	return batch.Int128{Lo: lo>>surplus | uint64(hi)<<(64-surplus), Hi: hi >> surplus}
}

// appendDecimals stores each value in a width of over 8 bytes, and gives a NULL none.
func appendDecimals(out, c *batch.Column, width int) {
	data, offsets := slices.Grow(out.Data, c.Len*width+int128Bytes), out.Offsets
	size, surplus := c.Kind.Width(), uint(8*(int128Bytes-width))
	for row := range c.Len {
		value, at := c.Data[row*size:][:size], len(data)
		switch {
		case c.IsNull(row):
		case size == int128Bytes:
			lo, hi := binary.LittleEndian.Uint64(value), binary.LittleEndian.Uint64(value[8:])
			data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(data, hi<<surplus|lo>>(64-surplus)), lo<<surplus)[:at+width]
		default:
			data = append(data, value[:width]...)
			slices.Reverse(data[at:])
		}
		offsets = append(offsets, int32(len(data)))
	}
	out.Data, out.Offsets, out.Len = data, offsets, out.Len+c.Len
}

// decimalBounds is [stringBounds] for numbers of up to 16 bytes, whose first 8 are mostly alike.
func decimalBounds(values *batch.Column) (low, high []byte) {
	values.Data = slices.Grow(values.Data, int128Bytes)
	low, high = values.Bytes(0), values.Bytes(0)
	least, greatest := loadInt128(low), loadInt128(high)
	for row := range values.Len {
		switch value := loadInt128(values.Bytes(row)); {
		case decimal.Less(value, least):
			least, low = value, values.Bytes(row)
		case decimal.Less(greatest, value):
			greatest, high = value, values.Bytes(row)
		}
	}
	return slices.Clone(low), slices.Clone(high)
}

func (c *converter) decimals(width int) []byte {
	switch c.in.Kind {
	case schema.KindInt32:
		return signExtend(c, batch.Values[int32](c.in), width/8)
	case schema.KindInt64:
		return signExtend(c, batch.Values[int64](c.in), width/8)
	}
	return c.fixed(width, func(out, value []byte, row int) {
		if width == int128Bytes && uint(len(value)-1) < int128Bytes && cap(value) >= int128Bytes {
			unsafecast.Slice[batch.Int128](out)[0] = loadInt128(value)
			return
		}
		var sign byte
		if len(value) > 0 {
			sign = byte(int8(value[0]) >> 7)
		}
		for len(value) > width && value[0] == sign && value[1]&0x80 == sign&0x80 {
			value = value[1:]
		}
		if len(value) > width {
			c.fault(row, "got a number of %d bytes, want %s", len(value), c.want.TypeName())
			return
		}
		for i := range out {
			if out[i] = sign; i < len(value) {
				out[i] = value[len(value)-1-i]
			}
		}
	})
}

func signExtend[T int32 | int64](c *converter, values []T, words int) []byte {
	c.data = resize(c.data, 8*words*len(values))
	if words == 2 {
		out := unsafecast.Slice[batch.Int128](c.data)[:len(values)]
		for i, v := range values {
			out[i] = decimal.FromInt64(int64(v))
		}
		return c.data
	}
	out := unsafecast.Slice[batch.Int256](c.data)
	for i, v := range values {
		out[i] = decimal.Widen(decimal.FromInt64(int64(v)))
	}
	return c.data
}
