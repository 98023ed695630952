package text

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// Formatter writes the values of one field. The canonical form has decimals at
// their scale, the shortest float that reads back the same, BIT as 1 or 0,
// binary in hexadecimal, and ISO dates with a fraction only where there is one.
// It is not safe for concurrent use.
type Formatter struct {
	kind     schema.Kind
	scale    int
	timezone bool
	spelling Spelling

	slots   Slots
	figures *figures
}

// NewFormatter returns a formatter for a field. It fails if the field's format is wrong.
func NewFormatter(f *schema.Field, spelling Spelling) (*Formatter, error) {
	spelling, err := spelling.forField(f)
	return &Formatter{kind: f.Kind(), scale: f.Scale, timezone: f.Timezone, spelling: spelling}, err
}

// AppendValue writes the canonical text of a value that is not NULL.
func AppendValue(dst []byte, f *schema.Field, c *batch.Column, row int) []byte {
	w := Formatter{kind: c.Kind, scale: f.Scale, timezone: f.Timezone, spelling: Spelling{Decimal: '.'}}
	return w.Append(dst, c, row)
}

// Append writes a value that is not NULL.
func (w *Formatter) Append(dst []byte, c *batch.Column, row int) []byte {
	switch w.kind {
	case schema.KindText:
		return append(dst, c.Bytes(row)...)
	case schema.KindBytes:
		return hex.AppendEncode(dst, c.Bytes(row))
	case schema.KindBool:
		return append(dst, '0'+c.Data[row])
	case schema.KindDate:
		return w.appendTemporal(dst, int64(batch.Values[int32](c)[row])*batch.MicrosPerDay)
	case schema.KindTime, schema.KindTimestamp:
		return w.appendTemporal(dst, batch.Values[int64](c)[row])
	}
	start := len(dst)
	dst = w.appendNumber(dst, c, row)
	if w.spelling.Decimal != '.' {
		if point := bytes.IndexByte(dst[start:], '.'); point >= 0 {
			dst[start+point] = w.spelling.Decimal
		}
	}
	if w.spelling.Thousands != 0 {
		dst = groupThousands(dst, start, w.spelling.Thousands)
	}
	return dst
}

func (w *Formatter) appendNumber(dst []byte, c *batch.Column, row int) []byte {
	switch w.kind {
	case schema.KindFloat32:
		return AppendFloat(dst, float64(batch.Values[float32](c)[row]), 32)
	case schema.KindFloat64:
		return AppendFloat(dst, batch.Values[float64](c)[row], 64)
	case schema.KindDecimal128:
		return AppendDecimal(dst, decimal.Widen(batch.Values[batch.Int128](c)[row]), w.scale)
	case schema.KindDecimal256:
		return AppendDecimal(dst, batch.Values[batch.Int256](c)[row], w.scale)
	}
	var word [8]byte
	width := w.kind.Width()
	copy(word[8-width:], c.Data[row*width:])
	if w.kind.IsUnsigned() {
		return strconv.AppendUint(dst, load(unsafe.Pointer(&word))>>(64-8*width), 10)
	}
	return strconv.AppendInt(dst, int64(load(unsafe.Pointer(&word)))>>(64-8*width), 10)
}

// AppendFloat writes the shortest text that reads back as the same float of
// that many bits, with an exponent only below 1e-6 and from 1e21.
func AppendFloat(dst []byte, value float64, bitSize int) []byte {
	switch size := math.Abs(value); {
	case math.IsInf(value, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(value, -1):
		return append(dst, "-Infinity"...)
	case size >= 1e21 || size < 1e-6 && size != 0:
		return strconv.AppendFloat(dst, value, 'e', -1, bitSize)
	}
	return strconv.AppendFloat(dst, value, 'f', -1, bitSize)
}

// AppendDecimal writes digits with a point before the last scale of them.
func AppendDecimal(dst []byte, digits batch.Int256, scale int) []byte {
	if int64(digits[3]) < 0 {
		dst, digits = append(dst, '-'), decimal.Neg256(digits)
	}
	var buffer [80]byte
	start := len(buffer)
	for digits != (batch.Int256{}) || start >= len(buffer)-scale {
		var group uint64
		for i := len(digits) - 1; i >= 0; i-- {
			if group|digits[i] != 0 {
				digits[i], group = bits.Div64(group, digits[i], 1e16)
			}
		}
		start -= 16
		store(unsafe.Pointer(&buffer[start]), splitDigits(group/1e8)+zeros)
		store(unsafe.Pointer(&buffer[start+8]), splitDigits(group%1e8)+zeros)
	}
	point := len(buffer) - scale
	for start < point-1 && buffer[start] == '0' {
		start++
	}
	if dst = append(dst, buffer[start:point]...); scale > 0 {
		dst = append(append(dst, '.'), buffer[point:]...)
	}
	return dst
}

func groupThousands(dst []byte, start int, separator rune) []byte {
	start += bit.Of(dst[start] == '-')
	end := start
	for end < len(dst) && isDigit(dst[end]) {
		end++
	}
	for end -= 3; end > start; end -= 3 {
		dst = slices.Insert(dst, end, []byte(string(separator))...)
	}
	return dst
}

func appendPadded(dst []byte, value uint64, width int) []byte {
	dst = append(dst, "000000000"[:width]...)
	for i := len(dst) - 1; value > 0; i, value = i-1, value/10 {
		dst[i] += byte(value % 10)
	}
	return dst
}

func (w *Formatter) appendTemporal(dst []byte, micros int64) []byte {
	if w.spelling.Layout != nil {
		return w.spelling.Layout.Append(dst, micros)
	}
	if w.kind != schema.KindTime {
		if dst = isoDate().Append(dst, micros); w.kind == schema.KindDate {
			return dst
		}
		dst = append(dst, ' ')
	}
	var buffer [24]byte
	_, clock := calendar.Split(micros)
	dst = append(dst, buffer[:putClock(unsafe.Pointer(&buffer), uint64(clock))]...)
	if w.timezone {
		dst = append(dst, utcOffset...)
	}
	return dst
}

const utcOffset = "+00:00"

// Widest returns the most bytes that one value takes, or 0 for text and bytes.
func (w *Formatter) Widest() int {
	switch {
	case w.kind.IsVariable():
		return 0
	case w.kind.IsTemporal() && w.spelling.Layout != nil:
		return w.spelling.Layout.widest()
	case w.kind == schema.KindDate:
		return len("2006-01-02")
	case w.kind.IsTemporal():
		return len("2006-01-02 15:04:05.999999" + utcOffset)
	}
	widest := 3 + 5*w.kind.Width()/2 // a byte holds under 2.5 digits
	if w.kind.IsFloat() {
		widest = len("-0.0000012345678901234567")
	}
	return widest * (1 + 2*bit.Of(w.spelling.Thousands != 0))
}

// Format replaces dst with the texts of the values of src. NULL stays NULL.
func (w *Formatter) Format(dst, src *batch.Column) {
	dst.Reset(schema.KindText, src.Len)
	dst.CopyNulls(src)
	if w.kind.IsVariable() {
		for row := range src.Len {
			dst.Data = w.Append(dst.Data, src, row)
			dst.Offsets[row+1] = int32(len(dst.Data))
		}
		return
	}
	const block = 128
	width := w.Widest() + 1 + Slack
	w.slots.Buffer = slices.Grow(w.slots.Buffer[:0], block*width)[:block*width]
	for from := 0; from < src.Len; from += block {
		w.slots.Ends = w.slots.Ends[:0]
		for i := range min(block, src.Len-from) {
			w.slots.Ends = append(w.slots.Ends, int32(i*width))
		}
		w.Put(&w.slots, src, from)
		size := len(dst.Data)
		data := slices.Grow(dst.Data, block*width)[:size+block*width]
		for i, end := range w.slots.Ends {
			n := (int(end) - 1 - i*width) * bit.Of(!src.IsNull(from+i))
			CopyLoosely(unsafe.Pointer(&data[size]), unsafe.Pointer(&w.slots.Buffer[i*width]), n)
			size += n
			dst.Offsets[from+i+1] = int32(size)
		}
		dst.Data = data[:size]
	}
}
