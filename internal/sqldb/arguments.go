package sqldb

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// argumentsOf returns what turns a field's values, which are not NULL, into
// those that database/sql takes. Decimals go as text, never as floats.
func (d Dialect) argumentsOf(f *schema.Field) func(c *batch.Column, row int) any {
	switch f.Kind() {
	case schema.KindBool:
		return func(c *batch.Column, row int) any { return batch.Values[bool](c)[row] }
	case schema.KindInt8:
		return widened[int8]
	case schema.KindInt16:
		return widened[int16]
	case schema.KindInt32:
		return widened[int32]
	case schema.KindInt64:
		return widened[int64]
	case schema.KindUint8:
		return widened[uint8]
	case schema.KindUint16:
		return widened[uint16]
	case schema.KindUint32:
		return widened[uint32]
	case schema.KindUint64:
		return func(c *batch.Column, row int) any {
			v := batch.Values[uint64](c)[row]
			switch {
			case v <= math.MaxInt64:
				return int64(v)
			case d == MySQL:
				return v
			}
			return strconv.FormatUint(v, 10)
		}
	case schema.KindFloat32:
		return func(c *batch.Column, row int) any { return float64(batch.Values[float32](c)[row]) }
	case schema.KindFloat64:
		return func(c *batch.Column, row int) any { return batch.Values[float64](c)[row] }
	case schema.KindText:
		return func(c *batch.Column, row int) any { return c.Text(row) }
	case schema.KindBytes:
		return func(c *batch.Column, row int) any { return append([]byte{}, c.Bytes(row)...) }
	case schema.KindTimestamp:
		if d == Standard {
			return func(c *batch.Column, row int) any { return time.UnixMicro(batch.Values[int64](c)[row]).UTC() }
		}
	}
	plain := f.Downstream()
	plain.Timezone = f.Timezone && d != MySQL // its sessions run in UTC, and it reads no offset
	var scratch []byte
	return func(c *batch.Column, row int) any {
		scratch = text.AppendValue(scratch[:0], plain, c, row)
		return string(scratch)
	}
}

func widened[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](c *batch.Column, row int) any {
	return int64(batch.Values[T](c)[row])
}

// sqliteNumber returns the integer or float that SQLite would make of a number
// written as text. If that would not read back as the same number, it returns the text.
func sqliteNumber(written string) (value any, exact bool) {
	digits := written
	if strings.Contains(digits, ".") {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	if whole, err := strconv.ParseInt(digits, 10, 64); err == nil && strconv.FormatInt(whole, 10) == digits {
		return whole, true
	}
	if float, err := strconv.ParseFloat(digits, 64); err == nil && strconv.FormatFloat(float, 'f', -1, 64) == digits {
		return float, true
	}
	return written, false
}

// looksNumeric reports whether SQLite would take text for a number.
func looksNumeric(written string) bool {
	written = strings.TrimSpace(written)
	if strings.Trim(written, "+-.eE0123456789") != "" {
		return false
	}
	_, err := strconv.ParseFloat(written, 64)
	return err == nil || strings.HasSuffix(err.Error(), strconv.ErrRange.Error())
}
