// Package columns turns the values of a batch into Python's, and Python's into those of a field.
// Both engines write through it, so a value converts the same way whichever produced it.
package columns

import (
	"math/big"

	"github.com/penstock-etl/penstock/batch"
	wide "github.com/penstock-etl/penstock/internal/decimal"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib/datetime"
	"github.com/penstock-etl/penstock/internal/python/stdlib/decimal"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Reader returns a row's value. It is valid while its column is; the values outlive both.
type Reader func(row int) py.Value

// NewReader returns a reader of a column. Decimals compute under the given state.
func NewReader(f *schema.Field, c *batch.Column, decimals *decimal.State) Reader {
	read := presentValues(f, c, decimals)
	if !c.MayHaveNulls() {
		return read
	}
	return func(row int) py.Value {
		if c.IsNull(row) {
			return py.None
		}
		return read(row)
	}
}

func each[T batch.Fixed](c *batch.Column, convert func(T) py.Value) Reader {
	values := batch.Values[T](c)
	return func(row int) py.Value { return convert(values[row]) }
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32
}

func integers[T integer](c *batch.Column) Reader {
	values := batch.Values[T](c)
	return func(row int) py.Value { return py.Int(values[row]) }
}

func presentValues(f *schema.Field, c *batch.Column, decimals *decimal.State) Reader {
	var zone *datetime.Zone
	if f.Timezone {
		zone = datetime.UTC
	}
	wideDecimal := func(v batch.Int256) py.Value { return decimals.Parse(string(text.AppendDecimal(nil, v, f.Scale))) }
	switch c.Kind {
	case schema.KindBool:
		return each(c, func(v bool) py.Value { return py.Bool(v) })
	case schema.KindInt8:
		return integers[int8](c)
	case schema.KindInt16:
		return integers[int16](c)
	case schema.KindInt32:
		return integers[int32](c)
	case schema.KindInt64:
		return integers[int64](c)
	case schema.KindUint8:
		return integers[uint8](c)
	case schema.KindUint16:
		return integers[uint16](c)
	case schema.KindUint32:
		return integers[uint32](c)
	case schema.KindUint64:
		return each(c, func(v uint64) py.Value { return py.FromBig(new(big.Int).SetUint64(v)) })
	case schema.KindFloat32:
		return each(c, func(v float32) py.Value { return py.Float(v) })
	case schema.KindFloat64:
		return each(c, func(v float64) py.Value { return py.Float(v) })
	case schema.KindDecimal128:
		return each(c, func(v batch.Int128) py.Value {
			if digits, ok := wide.Int64(v); ok {
				return decimals.New(digits, f.Scale)
			}
			return wideDecimal(wide.Widen(v))
		})
	case schema.KindDecimal256:
		return each(c, wideDecimal)
	case schema.KindDate:
		return each(c, func(days int32) py.Value {
			return &datetime.Moment{Of: datetime.DateType, Wall: int64(days) * batch.MicrosPerDay}
		})
	case schema.KindTime:
		return each(c, func(v int64) py.Value { return &datetime.Moment{Of: datetime.TimeType, Wall: v, Zone: zone} })
	case schema.KindTimestamp:
		return each(c, func(v int64) py.Value { return &datetime.Moment{Of: datetime.DateTimeType, Wall: v, Zone: zone} })
	case schema.KindBytes:
		return func(row int) py.Value { return py.Bytes(c.Bytes(row)) }
	default:
		all, parts := py.Str(c.Data), make([]py.Str, c.Len) // one copy serves every row
		return func(row int) py.Value {
			parts[row] = all[c.Offsets[row]:c.Offsets[row+1]]
			return py.Box(&parts[row])
		}
	}
}
