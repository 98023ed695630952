package key

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// An integer is a tag and then its significant bytes, highest first. The tag is
// zeroTag plus their count or, if it is negative, the complement of that.
const (
	zeroTag    = 0x80
	longestInt = 9
	longestBig = 66 // 76 digits, scaled by as many again
)

func putInt(out []byte, v int64) int {
	sign := v >> 63
	size := (bits.Len64(uint64(v^sign)) + 7) >> 3
	out[0] = byte(zeroTag+size) ^ byte(sign)
	binary.BigEndian.PutUint64(out[1:], uint64(v)<<((64-8*uint(size))&63))
	return 1 + size
}

// putBig writes what putInt does for an integer of any size, which it spoils.
func putBig(out []byte, v *big.Int) int {
	var sign byte
	if v.Sign() < 0 {
		sign = 0xff
		v.Not(v)
	}
	size := (v.BitLen() + 7) >> 3
	out[0] = byte(zeroTag + size)
	v.FillBytes(out[1 : 1+size])
	for i := range out[:1+size] {
		out[i] ^= sign
	}
	return 1 + size
}

// putFloat makes the two zeros equal, and every NaN the one greatest value.
func putFloat(out []byte, v float64) int {
	word := math.Float64bits(v)
	switch {
	case math.IsNaN(v):
		word = math.MaxUint64
	case v < 0:
		word = ^word
	default:
		word |= 1 << 63
	}
	out[0] = zeroTag
	binary.BigEndian.PutUint64(out[1:], word)
	return 9
}

// numberEncoder encodes the kinds of fixed width.
type numberEncoder struct {
	small         []int64
	value, factor big.Int
}

func (e *numberEncoder) encode(p *Part, in, out *batch.Column, null byte) {
	shift := max(0, p.common.scale-scaleOf(p.Field))
	switch {
	case in.Kind.IsFloat() || p.common.float:
		e.encodeFloats(p, in, out, null)
	case in.Kind == schema.KindDate && p.common.timestamps:
		days := e.narrow(in)
		each(in, out, null, longestInt, func(out []byte, row int) int {
			return putInt(out, days[row]*batch.MicrosPerDay)
		})
	default:
		if small := e.narrow(in); small != nil && shift == 0 {
			encodeInts(small, in, out, null)
		} else {
			e.encodeScaled(shift, small, in, out, null)
		}
	}
}

func encodeInts(values []int64, in, out *batch.Column, null byte) {
	data, ends, at := room(out, longestInt*len(values)), out.Offsets[1:][:len(values)], 0
	for row, v := range values {
		if in.IsNull(row) {
			data[at] = null
			at++
		} else {
			at += putInt(data[at:at+longestInt], v)
		}
		ends[row] = int32(at)
	}
	out.Data = data[:at]
}

// each encodes the rows with a function that writes at most longest bytes.
func each(in, out *batch.Column, null byte, longest int, put func(out []byte, row int) int) {
	data, at := room(out, longest*in.Len), 0
	for row := range in.Len {
		if in.IsNull(row) {
			data[at] = null
			at++
		} else {
			at += put(data[at:], row)
		}
		out.Offsets[row+1] = int32(at)
	}
	out.Data = data[:at]
}

func (e *numberEncoder) encodeScaled(shift int, small []int64, in, out *batch.Column, null byte) {
	decimal.Big256(&e.factor, decimal.Pow10Int256(shift))
	each(in, out, null, longestBig, func(out []byte, row int) int {
		if small != nil && shift <= decimal.MaxDigits64 {
			if v, fits := decimal.Int64(decimal.MulInt64(small[row], decimal.Pow10Int64(shift))); fits {
				return putInt(out, v)
			}
		}
		return putBig(out, e.value.Mul(decimal.Big256(&e.value, wide(in, small, row)), &e.factor))
	})
}

func (e *numberEncoder) encodeFloats(p *Part, in, out *batch.Column, null byte) {
	small, scale := e.narrow(in), scaleOf(p.Field)
	each(in, out, null, 2*longestInt, func(out []byte, row int) int {
		var v float64
		var lost int64
		switch in.Kind {
		case schema.KindFloat32:
			v = float64(batch.Values[float32](in)[row])
		case schema.KindFloat64:
			v = batch.Values[float64](in)[row]
		default:
			digits := wide(in, small, row)
			if v = decimal.Float64Of256(digits, scale); in.Kind.IsInteger() {
				lost = int64(digits[0] - lowWord(v))
			}
		}
		size := putFloat(out, v)
		if p.common.remainder {
			size += putInt(out[size:], lost)
		}
		return size
	})
}

// lowWord returns the low 64 bits of a whole number from -2^63 to 2^64.
func lowWord(v float64) uint64 {
	switch {
	case v < 0:
		return uint64(int64(v))
	case v >= 1<<64:
		return 0
	}
	return uint64(v)
}

// wide returns the digits of a row, given what narrow made of its column.
func wide(in *batch.Column, small []int64, row int) batch.Int256 {
	switch {
	case small != nil:
		return decimal.Widen(decimal.FromInt64(small[row]))
	case in.Kind == schema.KindUint64:
		return batch.Int256{batch.Values[uint64](in)[row]}
	case in.Kind == schema.KindDecimal128:
		return decimal.Widen(batch.Values[batch.Int128](in)[row])
	}
	return batch.Values[batch.Int256](in)[row]
}

// narrow returns the digits of a column in 64 bits, or nil if they may not fit.
func (e *numberEncoder) narrow(in *batch.Column) []int64 {
	e.small = slices.Grow(e.small[:0], in.Len)[:in.Len]
	switch in.Kind {
	case schema.KindInt64, schema.KindTime, schema.KindTimestamp:
		return batch.Values[int64](in)
	case schema.KindInt32, schema.KindDate:
		return widen[int32](e.small, in)
	case schema.KindInt16:
		return widen[int16](e.small, in)
	case schema.KindInt8:
		return widen[int8](e.small, in)
	case schema.KindBool, schema.KindUint8:
		return widen[uint8](e.small, in)
	case schema.KindUint16:
		return widen[uint16](e.small, in)
	case schema.KindUint32:
		return widen[uint32](e.small, in)
	case schema.KindUint64:
		if values := batch.Values[int64](in); in.Len > 0 && slices.Min(values) >= 0 {
			return values
		}
	case schema.KindDecimal128:
		for row, v := range batch.Values[batch.Int128](in) {
			if e.small[row] = int64(v.Lo); v.Hi != int64(v.Lo)>>63 {
				return nil
			}
		}
		return e.small
	}
	return nil
}

func widen[T int8 | int16 | int32 | uint8 | uint16 | uint32](out []int64, in *batch.Column) []int64 {
	for row, v := range batch.Values[T](in) {
		out[row] = int64(v)
	}
	return out
}
