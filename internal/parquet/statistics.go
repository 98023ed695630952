package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// maxBoundBytes keeps long values out of the footer.
const maxBoundBytes = 256

// statistics returns the least and greatest of some values in physical form, in
// the order of the field's type. Readers skip row groups by them.
func statistics(values *batch.Column, f *schema.Field) (s format.Statistics) {
	narrow := values.Kind == schema.KindInt32
	switch {
	case values.Len == 0:
	case values.Kind.IsVariable() && f.Kind() == schema.KindDecimal128:
		s.MinValue, s.MaxValue = decimalBounds(values)
	case values.Kind.IsVariable():
		s.MinValue, s.MaxValue = stringBounds(values, f.Kind().IsDecimal())
	case values.Kind == schema.KindBool:
		s.MinValue, s.MaxValue = encodeBounds(bounds(values.Data))
	case f.Kind() == schema.KindFloat32:
		s.MinValue, s.MaxValue = floatBounds(batch.Values[float32](values))
	case f.Kind() == schema.KindFloat64:
		s.MinValue, s.MaxValue = floatBounds(batch.Values[float64](values))
	case f.Unsigned && narrow:
		s.MinValue, s.MaxValue = encodeBounds(bounds(batch.Values[uint32](values)))
	case f.Unsigned:
		s.MinValue, s.MaxValue = encodeBounds(bounds(batch.Values[uint64](values)))
	case narrow:
		s.MinValue, s.MaxValue = encodeBounds(bounds(batch.Values[int32](values)))
	default:
		s.MinValue, s.MaxValue = encodeBounds(bounds(batch.Values[int64](values)))
	}
	return s
}

func bounds[T cmp.Ordered](values []T) (least, greatest T) {
	least, greatest = values[0], values[0]
	for _, v := range values {
		least, greatest = min(least, v), max(greatest, v)
	}
	return least, greatest
}

func encodeBounds[T any](least, greatest T) (low, high []byte) {
	low, _ = binary.Append(nil, binary.LittleEndian, least)
	high, _ = binary.Append(nil, binary.LittleEndian, greatest)
	return low, high
}

// floatBounds gives none if there is a NaN, which readers would order in
// different ways, and lets a zero stand for both zeros.
func floatBounds[T float32 | float64](values []T) (low, high []byte) {
	least, greatest := bounds(values)
	if math.IsNaN(float64(least)) {
		return nil, nil
	}
	if least == 0 {
		least = T(math.Copysign(0, -1))
	}
	if greatest == 0 {
		greatest = 0
	}
	return encodeBounds(least, greatest)
}

// stringBounds orders bytes, or if signed, big-endian numbers of one length.
func stringBounds(values *batch.Column, signed bool) (least, greatest []byte) {
	var flip uint64
	if signed {
		flip = 1 << 63
	}
	// The first 8 bytes settle nearly every comparison.
	head := func(value []byte) uint64 {
		if len(value) < 8 {
			var padded [8]byte
			copy(padded[:], value)
			return binary.BigEndian.Uint64(padded[:]) ^ flip
		}
		return binary.BigEndian.Uint64(value) ^ flip
	}
	least, greatest = values.Bytes(0), values.Bytes(0)
	leastHead, greatestHead := head(least), head(greatest)
	for i := 0; ; i++ {
		if i = skipBetween(values, i, flip, leastHead, greatestHead); i == values.Len {
			break
		}
		value := values.Bytes(i)
		switch h := head(value); {
		case h < leastHead || h == leastHead && bytes.Compare(value, least) < 0:
			least, leastHead = value, h
		case h > greatestHead || h == greatestHead && bytes.Compare(value, greatest) > 0:
			greatest, greatestHead = value, h
		}
	}
	if max(len(least), len(greatest)) > maxBoundBytes {
		return nil, nil
	}
	return append([]byte{}, least...), append([]byte{}, greatest...)
}

// skipBetween passes values whose heads show that they are not a new bound.
func skipBetween(values *batch.Column, row int, flip, least, greatest uint64) int {
	data, offsets := values.Data, values.Offsets
	for ; row+1 < len(offsets); row++ {
		from := int(offsets[row])
		if from+8 > len(data) {
			break
		}
		kept := ^(uint64(math.MaxUint64) >> (8 * uint(int(offsets[row+1])-from)))
		if head := binary.BigEndian.Uint64(data[from:from+8])&kept ^ flip; head <= least || head >= greatest {
			break
		}
	}
	return row
}
