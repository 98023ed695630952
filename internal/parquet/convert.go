package parquet

import (
	"encoding/binary"
	"fmt"
	"math/big"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

const (
	uuidLength      = 36
	julianDayOf1970 = 2_440_588
)

// converter presents columns in physical form as Arrow arrays.
type converter struct {
	data    []byte
	offsets []int32
	faults  []batch.Fault

	in   *batch.Column
	want *schema.Field
}

// convert returns an array that is valid until the next call, and shares in's
// buffers. It has a fault for each value that no Arrow type of ours can hold.
func (c *converter) convert(in *batch.Column, leaf *node, want *schema.Field) (arrow.Array, []batch.Fault) {
	c.in, c.want, c.faults = in, want, c.faults[:0]
	t, data, offsets := leaf.stored, in.Data, []int32(nil)
	switch stored := t.(type) {
	case *arrow.NullType:
		return array.NewNull(in.Len), nil
	case *arrow.BooleanType:
		c.data = appendBits(c.data[:0], in.Data)
		data = c.data
	case arrow.DecimalType:
		data = c.decimals(t.(arrow.FixedWidthDataType).Bytes())
	case *arrow.Float16Type:
		data = c.fixed(2, func(out, value []byte, _ int) { copy(out, value) })
	case arrow.TemporalWithUnit:
		t, data = c.times(leaf, stored)
	case *arrow.StringType:
		if offsets = in.Offsets; isUUID(leaf) {
			data, offsets = c.uuids()
		}
	case *arrow.BinaryType:
		// Impala and old Hive store text without saying so.
		if offsets = in.Offsets; want.Kind() != schema.KindBytes && leaf.Type.V == format.ByteArray {
			t = arrow.BinaryTypes.String
		}
	}
	buffers, nulls := []*memory.Buffer{nil}, 0
	if in.MayHaveNulls() {
		buffers[0], nulls = memory.NewBufferBytes(in.Valid), array.UnknownNullCount
	}
	if offsets != nil {
		buffers = append(buffers, memory.NewBufferBytes(unsafecast.Slice[byte](offsets)))
	}
	return array.MakeFromData(array.NewData(t, in.Len, append(buffers, memory.NewBufferBytes(data)), nil, nulls, 0)), c.faults
}

func isUUID(leaf *node) bool {
	_, is := leaf.LogicalType.Value.(*format.UUIDType)
	return is
}

func (c *converter) fault(row int, format string, args ...any) {
	c.faults = append(c.faults, batch.Fault{Row: row, Column: c.want.Name, Reason: fmt.Sprintf(format, args...)})
}

// fixed makes a value of some width from each byte string.
func (c *converter) fixed(width int, one func(out, value []byte, row int)) []byte {
	c.data = resize(c.data, c.in.Len*width)
	clear(c.data)
	for row := range c.in.Len {
		if !c.in.IsNull(row) {
			one(c.data[row*width:][:width], c.in.Bytes(row), row)
		}
	}
	return c.data
}

// times takes INT96 to microseconds, and nanoseconds too if the field rounds.
func (c *converter) times(leaf *node, stored arrow.TemporalWithUnit) (arrow.DataType, []byte) {
	if leaf.Type.V == format.Int96 {
		return stored, c.fixed(8, func(out, value []byte, row int) {
			nanos, day := int64(binary.LittleEndian.Uint64(value)), int64(int32(binary.LittleEndian.Uint32(value[8:])))
			if day-julianDayOf1970 < batch.MinDate || day-julianDayOf1970 > batch.MaxDate {
				c.fault(row, "got Julian day %d, want TIMESTAMP in years 1 to 9999", day)
				return
			}
			total, _ := decimal.Add(decimal.MulInt64(day-julianDayOf1970, 1000*batch.MicrosPerDay), decimal.FromInt64(nanos))
			binary.LittleEndian.PutUint64(out, uint64(c.micros(total, row)))
		})
	}
	if stored.TimeUnit() != arrow.Nanosecond {
		return stored, c.in.Data
	}
	c.data = resize(c.data, len(c.in.Data))
	out := unsafecast.Slice[int64](c.data)
	for row, nanos := range batch.Values[int64](c.in) {
		if out[row] = nanos / 1000; nanos%1000 != 0 && !c.in.IsNull(row) {
			out[row] = c.micros(decimal.FromInt64(nanos), row)
		}
	}
	if stamp, ok := stored.(*arrow.TimestampType); ok {
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: stamp.TimeZone}, c.data
	}
	return arrow.FixedWidthTypes.Time64us, c.data
}

// micros rounds once, straight to the digits that the field keeps.
func (c *converter) micros(nanos batch.Int128, row int) int64 {
	digits := 6
	if c.want.Rounding != "" && c.want.Kind().IsTemporal() && c.want.Scale > 0 {
		digits = c.want.Scale
	}
	rounded, outcome := decimal.Rescale(nanos, 9, digits, c.want.Rounding)
	if outcome != decimal.Exact && c.want.Rounding == "" {
		c.fault(row, "got %s nanoseconds, want whole microseconds, or a rounding on the field", decimal.Big(new(big.Int), nanos))
		return 0
	}
	return int64(rounded.Lo) * decimal.Pow10Int64(6-digits)
}

// uuidPlaces has where the two digits of each byte go.
var uuidPlaces = [16]int{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34}

func (c *converter) uuids() ([]byte, []int32) {
	const digits = "0123456789abcdef"
	c.data, c.offsets = resize(c.data, c.in.Len*uuidLength)[:0], append(c.offsets[:0], 0)
	for row := range c.in.Len {
		if !c.in.IsNull(row) {
			c.data = c.data[:len(c.data)+uuidLength]
			text := (*[uuidLength]byte)(c.data[len(c.data)-uuidLength:])
			text[8], text[13], text[18], text[23] = '-', '-', '-', '-'
			for i, b := range (*[16]byte)(c.in.Bytes(row)) {
				text[uuidPlaces[i]], text[uuidPlaces[i]+1] = digits[b>>4], digits[b&15]
			}
		}
		c.offsets = append(c.offsets, int32(len(c.data)))
	}
	return c.data, c.offsets
}
