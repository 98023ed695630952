package cpython

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// The instructions of pickle's protocol 4 that rows need. Python runs them in C.
const (
	opProtocol, opStop                    = 0x80, '.'
	opMark, opList, opTuple               = '(', 'l', 't'
	opNone, opTrue, opFalse               = 'N', 0x88, 0x89
	opInt, opLong, opFloat                = 'J', 0x8a, 'G'
	opShortText, opText                   = 0x8c, 'X'
	opShortBytes, opBytes                 = 'C', 'B'
	opImport, opRemember, opRecall        = 'c', 'q', 'h'
	opPop, opTupleOf1, opTupleOf2, opCall = '0', 0x85, 0x86, 'R'
)

// The places in a pickle's memo of the objects that it imports, and of recent texts.
const (
	decimalClass = iota
	dateClass
	timeClass
	timestampClass
	utcZone
	firstText
)

var imported = []string{
	decimalClass: "decimal\nDecimal\n", dateClass: "datetime\ndate\n", timeClass: "datetime\ntime\n",
	timestampClass: "datetime\ndatetime\n", utcZone: "datetime\ntimezone.utc\n",
}

// appendPickle appends a tuple of the number of rows and a list for each column.
func appendPickle(out []byte, fields []*schema.Field, rows *batch.Batch) []byte {
	out = append(out, opProtocol, 4)
	for place, name := range imported {
		out = append(append(append(out, opImport), name...), opRemember, byte(place), opPop)
	}
	out = appendInt(append(out, opMark), int64(rows.Len))
	for i, c := range rows.Columns {
		out = append(out, opMark)
		appendValue := pickler(fields[i], c)
		for row := range c.Len {
			if c.IsNull(row) {
				out = append(out, opNone)
			} else {
				out = appendValue(out, row)
			}
		}
		out = append(out, opList)
	}
	return append(out, opTuple, opStop)
}

type appender func(out []byte, row int) []byte

func each[T batch.Fixed](c *batch.Column, appendValue func([]byte, T) []byte) appender {
	values := batch.Values[T](c)
	return func(out []byte, row int) []byte { return appendValue(out, values[row]) }
}

func integers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](c *batch.Column) appender {
	values := batch.Values[T](c)
	return func(out []byte, row int) []byte { return appendInt(out, int64(values[row])) }
}

func pickler(f *schema.Field, c *batch.Column) appender {
	switch c.Kind {
	case schema.KindBool:
		return func(out []byte, row int) []byte { return append(out, [2]byte{opFalse, opTrue}[c.Data[row]&1]) }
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
		return each(c, func(out []byte, v uint64) []byte {
			return append(binary.LittleEndian.AppendUint64(append(out, opLong, 9), v), 0)
		})
	case schema.KindFloat32:
		return each(c, func(out []byte, v float32) []byte { return appendFloat(out, float64(v)) })
	case schema.KindFloat64:
		return each(c, appendFloat)
	case schema.KindDecimal128:
		return each(c, func(out []byte, v batch.Int128) []byte { return appendDecimal(out, decimal.Widen(v), f.Scale) })
	case schema.KindDecimal256:
		return each(c, func(out []byte, v batch.Int256) []byte { return appendDecimal(out, v, f.Scale) })
	case schema.KindDate:
		return each(c, func(out []byte, days int32) []byte {
			return appendMoment(out, dateClass, int64(days)*batch.MicrosPerDay, false)
		})
	case schema.KindTime:
		return each(c, func(out []byte, micros int64) []byte { return appendMoment(out, timeClass, micros, f.Timezone) })
	case schema.KindTimestamp:
		return each(c, func(out []byte, micros int64) []byte { return appendMoment(out, timestampClass, micros, f.Timezone) })
	case schema.KindBytes:
		return func(out []byte, row int) []byte { return appendSized(out, opShortBytes, opBytes, c.Bytes(row)) }
	default:
		return texts(c)
	}
}

// texts has Python reuse a str that it has just made, for as long as the column repeats enough of them.
func texts(c *batch.Column) appender {
	var recent [128][]byte
	credit := len(recent)
	return func(out []byte, row int) []byte {
		value := c.Bytes(row)
		if credit == 0 || len(value) == 0 {
			return appendSized(out, opShortText, opText, value)
		}
		slot := (31*int(value[0]) + 7*int(value[len(value)/2]) + int(value[len(value)-1]) + 17*len(value)) % len(recent)
		if bytes.Equal(recent[slot], value) {
			credit++
			return append(out, opRecall, byte(firstText+slot))
		}
		recent[slot], credit = value, credit-1
		return append(appendSized(out, opShortText, opText, value), opRemember, byte(firstText+slot))
	}
}

func appendInt(out []byte, v int64) []byte {
	if v == int64(int32(v)) {
		return binary.LittleEndian.AppendUint32(append(out, opInt), uint32(v))
	}
	return binary.LittleEndian.AppendUint64(append(out, opLong, 8), uint64(v))
}

func appendFloat(out []byte, v float64) []byte {
	return binary.BigEndian.AppendUint64(append(out, opFloat), math.Float64bits(v))
}

func appendSized(out []byte, short, long byte, value []byte) []byte {
	if len(value) <= math.MaxUint8 {
		return append(append(out, short, byte(len(value))), value...)
	}
	return append(binary.LittleEndian.AppendUint32(append(out, long), uint32(len(value))), value...)
}

func appendDecimal(out []byte, digits batch.Int256, scale int) []byte {
	var buffer [80]byte
	out = appendSized(append(out, opRecall, decimalClass), opShortText, opText, text.AppendDecimal(buffer[:0], digits, scale))
	return append(out, opTupleOf1, opCall)
}

// appendMoment calls a class on the bytes that module datetime itself pickles.
func appendMoment(out []byte, class byte, micros int64, zoned bool) []byte {
	moment, state := time.UnixMicro(micros).UTC(), make([]byte, 0, 10)
	if class != timeClass {
		year, month, day := moment.Date()
		state = append(state, byte(year>>8), byte(year), byte(month), byte(day))
	}
	if class != dateClass {
		hour, minute, second := moment.Clock()
		fraction := moment.Nanosecond() / 1000
		state = append(state, byte(hour), byte(minute), byte(second), byte(fraction>>16), byte(fraction>>8), byte(fraction))
	}
	if out = appendSized(append(out, opRecall, class), opShortBytes, opBytes, state); zoned {
		return append(out, opRecall, utcZone, opTupleOf2, opCall)
	}
	return append(out, opTupleOf1, opCall)
}
