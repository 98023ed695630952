package arrowin

import (
	"fmt"
	"math/big"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// reader copies arrays of one Arrow type into a column of that type's own field.
type reader struct {
	field  *schema.Field
	out    batch.Column
	faults []batch.Fault

	// A dictionary is read once for all the arrays that share it.
	dictionary arrow.ArrayData
	entries    *reader
	badEntries map[int]string
	indexes    []int32
}

func (r *reader) read(values arrow.Array) {
	r.faults = r.faults[:0]
	r.out.Reset(r.field.Kind(), values.Len())
	if values.Len() == 0 {
		return
	}
	if bitmap := values.NullBitmapBytes(); len(bitmap) > 0 && values.NullN() != 0 {
		r.out.Valid = append(r.out.Valid, make([]byte, (values.Len()+7)/8)...)
		bitutil.CopyBitmap(bitmap, values.Data().Offset(), values.Len(), r.out.Valid, 0)
	}
	switch values := values.(type) {
	case *array.Dictionary:
		r.readDictionary(values)
	case *array.Null:
		clear(r.out.Offsets)
		r.out.Valid = append(r.out.Valid[:0], make([]byte, (values.Len()+7)/8)...)
	case *array.Boolean:
		fill(&r.out, values.Value)
	case *array.Float16:
		fill(&r.out, func(row int) float32 { return values.Value(row).Float32() })
	case *array.Decimal128, *array.Decimal256:
		r.readDecimals(values)
	default:
		switch kind := r.out.Kind; {
		case kind.IsVariable():
			r.readVariable(values)
		case kind.IsTemporal():
			r.readTemporal(values)
		default:
			copy(r.out.Data, values.Data().Buffers()[1].Bytes()[values.Data().Offset()*kind.Width():][:len(r.out.Data)])
		}
	}
}

func fill[T batch.Fixed](c *batch.Column, value func(row int) T) {
	out := batch.Values[T](c)
	for row := range out {
		out[row] = value(row)
	}
}

// fault marks a row, unless the value only lies under a NULL.
func (r *reader) fault(row int, format string, args ...any) {
	if !r.out.IsNull(row) {
		r.faults = append(r.faults, batch.Fault{Row: row, Column: r.field.Name, Reason: fmt.Sprintf(format, args...)})
	}
}

func (r *reader) readDictionary(values *array.Dictionary) {
	if r.dictionary != values.Dictionary().Data() {
		r.dictionary, r.entries, r.badEntries = values.Dictionary().Data(), &reader{field: r.field}, map[int]string{}
		r.entries.read(values.Dictionary())
		for _, fault := range r.entries.faults {
			r.badEntries[fault.Row] = fault.Reason
		}
	}
	r.indexes = r.indexes[:0]
	for row := range values.Len() {
		index := values.GetValueIndex(row)
		if r.out.IsNull(row) {
			index = -1
		} else if index < 0 || index >= r.entries.out.Len {
			r.fault(row, "got entry %d of a dictionary of %d", index, r.entries.out.Len)
			index = -1
		} else if reason, bad := r.badEntries[index]; bad {
			r.fault(row, "%s", reason)
		}
		r.indexes = append(r.indexes, int32(index))
	}
	r.out.Take(&r.entries.out, r.indexes)
}

func (r *reader) readDecimals(values arrow.Array) {
	precision := r.field.Size()
	refuse := func(row int, v batch.Int256) {
		number := new(big.Rat).SetFrac(decimal.Big256(new(big.Int), v), decimal.Big256(new(big.Int), decimal.Pow10Int256(r.field.Scale)))
		r.fault(row, "got %s, want %s", number.FloatString(r.field.Scale), r.field.TypeName())
	}
	if narrow, ok := values.(*array.Decimal128); ok && r.out.Kind == schema.KindDecimal128 {
		out := batch.Values[batch.Int128](&r.out)
		surely := uint64(decimal.Pow10Int64(min(precision, 18))) // spares most values the full test
		for row, v := range narrow.Values() {
			out[row] = batch.Int128{Lo: v.LowBits(), Hi: v.HighBits()}
			sign := int64(v.LowBits()) >> 63
			if (v.HighBits() != sign || (v.LowBits()^uint64(sign))+1 >= surely) && !decimal.Fits(out[row], precision) {
				refuse(row, decimal.Widen(out[row]))
				out[row] = batch.Int128{}
			}
		}
		return
	}
	checked := func(row int) batch.Int256 {
		v := wideDecimal(values, row)
		if !decimal.Fits256(v, precision) {
			refuse(row, v)
			return batch.Int256{}
		}
		return v
	}
	if r.out.Kind == schema.KindDecimal256 {
		fill(&r.out, checked)
		return
	}
	fill(&r.out, func(row int) batch.Int128 {
		v, _ := decimal.Narrow(checked(row))
		return v
	})
}

// wideDecimal also takes a decimal128, which another writer may have given over 38 digits.
func wideDecimal(values arrow.Array, row int) batch.Int256 {
	if narrow, ok := values.(*array.Decimal128); ok {
		return decimal.Widen(batch.Int128{Lo: narrow.Value(row).LowBits(), Hi: narrow.Value(row).HighBits()})
	}
	return values.(*array.Decimal256).Value(row).Array()
}

func (r *reader) readTemporal(values arrow.Array) {
	const day, microsecond = 24 * time.Hour, time.Microsecond
	switch values := values.(type) {
	case *array.Date32:
		rescale[int32](r, values.Date32Values(), day, day, batch.MinDate, batch.MaxDate)
	case *array.Date64:
		rescale[int32](r, values.Date64Values(), time.Millisecond, day, batch.MinDate, batch.MaxDate)
	case *array.Time32:
		rescale[int64](r, values.Time32Values(), unitOf(values), microsecond, 0, batch.MicrosPerDay-1)
	case *array.Time64:
		rescale[int64](r, values.Time64Values(), unitOf(values), microsecond, 0, batch.MicrosPerDay-1)
	case *array.Timestamp:
		rescale[int64](r, values.TimestampValues(), unitOf(values), microsecond, batch.MinTimestamp, batch.MaxTimestamp)
	}
}

func unitOf(values arrow.Array) time.Duration {
	return values.DataType().(arrow.TemporalWithUnit).TimeUnit().Multiplier()
}

var unitNames = map[time.Duration]string{
	24 * time.Hour: "days", time.Second: "seconds",
	time.Millisecond: "milliseconds", time.Microsecond: "microseconds", time.Nanosecond: "nanoseconds",
}

// rescale takes counts of one unit to whole counts of another, from least to greatest.
func rescale[Out, In ~int32 | ~int64](r *reader, in []In, from, to time.Duration, least, greatest int64) {
	factor, divisor := max(int64(from/to), 1), max(int64(to/from), 1)
	least, greatest = least/factor, greatest/factor
	out, limits := batch.Values[Out](&r.out), "in years 1 to 9999"
	if r.out.Kind == schema.KindTime {
		limits = "within one day"
	}
	if from == to && copyWithin(out, in, least, greatest) {
		return
	}
	for row, raw := range in {
		v, rest := int64(raw), int64(0)
		if divisor > 1 {
			v, rest = v/divisor, v%divisor
		}
		switch out[row] = 0; {
		case rest != 0:
			r.fault(row, "got %d %s, want %s in whole %s", raw, unitNames[from], r.field.Type, unitNames[to])
		case v < least || v > greatest:
			r.fault(row, "got %d %s, want %s %s", raw, unitNames[from], r.field.Type, limits)
		default:
			out[row] = Out(v * factor)
		}
	}
}

// copyWithin copies values until one is out of range, and reports whether none was.
func copyWithin[Out, In ~int32 | ~int64](out []Out, in []In, least, greatest int64) bool {
	out = out[:len(in)]
	for row, v := range in {
		if uint64(int64(v)-least) > uint64(greatest-least) {
			return false
		}
		out[row] = Out(v)
	}
	return true
}

func (r *reader) readVariable(values arrow.Array) {
	switch values := values.(type) {
	case *array.String:
		r.copyEndToEnd(values.ValueOffsets(), values.ValueBytes())
	case *array.Binary:
		r.copyEndToEnd(values.ValueOffsets(), values.ValueBytes())
	case interface{ Value(int) string }:
		gatherValues(&r.out, values.Value)
	case interface{ Value(int) []byte }:
		gatherValues(&r.out, values.Value)
	}
	if r.out.Kind != schema.KindText {
		return
	}
	for _, row := range text.InvalidRows(&r.out) {
		r.fault(row, "got %.60q, want valid UTF-8", r.out.Bytes(row))
		clear(r.out.Bytes(row))
	}
}

func (r *reader) copyEndToEnd(offsets []int32, data []byte) {
	r.out.Data = append(r.out.Data, data...)
	out, first := r.out.Offsets, offsets[0]
	if copy(out, offsets); first != 0 {
		for i := range out {
			out[i] -= first
		}
	}
}

func gatherValues[T string | []byte](c *batch.Column, value func(row int) T) {
	rows, valid := c.Len, c.Valid
	nulls := batch.Column{Valid: valid}
	c.Reset(c.Kind, 0)
	for row := range rows {
		if !nulls.IsNull(row) {
			c.Data = append(c.Data, value(row)...)
		}
		c.EndValue()
	}
	c.Valid = valid
}
