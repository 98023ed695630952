package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// The delta encodings are decoded here, since the library's decoders allocate
// whatever counts and lengths a page states.

var errDeltas = damaged("a page has deltas that make no sense")

func decodeDelta(out *batch.Column, encoding format.Encoding, src []byte, n, width int) (err error) {
	isStrings := encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray
	switch {
	case isStrings && out.Kind == schema.KindBytes:
		return decodeDeltaStrings(out, encoding == format.DeltaByteArray, src, n, width)
	case encoding != format.DeltaBinaryPacked || out.Kind == schema.KindBytes:
		return unsupportedEncoding(encoding)
	}
	if out.Data, out.Len = resize(out.Data, n*width), n; out.Kind == schema.KindInt32 {
		_, err = decodeDeltas(batch.Values[int32](out), src)
	} else {
		_, err = decodeDeltas(batch.Values[int64](out), src)
	}
	return err
}

// varints reads numbers until one is missing.
type varints struct {
	rest   []byte
	failed bool
}

func (v *varints) unsigned() uint64 {
	value, used := binary.Uvarint(v.rest)
	v.rest, v.failed = v.rest[max(used, 0):], v.failed || used <= 0
	return value
}

func (v *varints) signed() int64 {
	value := v.unsigned()
	return int64(value>>1) ^ -int64(value&1)
}

// decodeDeltas fills out, which is not empty, and returns what follows the
// numbers. The buffer src must have slack.
func decodeDeltas[T int32 | int64](out []T, src []byte) (rest []byte, err error) {
	in := varints{rest: src}
	blockLen, parts, count, last := in.unsigned(), in.unsigned(), in.unsigned(), T(in.signed())
	if in.failed || count < uint64(len(out)) || parts == 0 || blockLen > maxPageValues || blockLen < parts || blockLen%(8*parts) != 0 {
		return nil, errDeltas
	}
	out[0], out = last, out[1:]
	partLen := int(blockLen / parts)
	// Some writers count more numbers than the page has values.
	for left := count - 1; left > 0; {
		least := T(in.signed())
		if in.failed || parts > uint64(len(in.rest)) {
			return nil, errFewValues
		}
		widths := in.rest[:parts]
		in.rest = in.rest[parts:]
		for ; len(widths) > 0 && left > 0; widths, left = widths[1:], left-min(left, uint64(partLen)) {
			part, width := out[:min(partLen, len(out))], int(widths[0])
			switch {
			case width > 8*binary.Size(last):
				return nil, errDeltas
			case (len(part)*width+7)/8 > len(in.rest):
				return nil, errFewValues
			case width == 0 || len(part) == 0:
				clear(part)
			default:
				bitpack.Unpack(part, in.rest[:len(in.rest)+slack], uint(width))
			}
			for i, delta := range part {
				last += least + delta
				part[i] = last
			}
			out, in.rest = out[len(part):], in.rest[min(partLen/8*width, len(in.rest)):]
		}
	}
	return in.rest, nil
}

// decodeDeltaStrings reads strings that may each start with a prefix of the one
// before. A width other than 0 is the length that all must have.
func decodeDeltaStrings(out *batch.Column, prefixed bool, src []byte, n, width int) (err error) {
	var prefixes []int32
	if prefixed {
		prefixes = make([]int32, n)
		if src, err = decodeDeltas(prefixes, src); err != nil {
			return err
		}
	}
	out.Offsets = resize(out.Offsets, n+1)
	ends := out.Offsets[1:]
	if src, err = decodeDeltas(ends, src); err != nil {
		return err
	}
	var stored, total, size int
	for i, suffix := range ends {
		prefix := 0
		if prefixed {
			prefix = int(prefixes[i])
		}
		if suffix < 0 || prefix < 0 || prefix > size || width > 0 && prefix+int(suffix) != width {
			return errDeltas
		}
		size = prefix + int(suffix)
		stored, total = stored+int(suffix), total+size
		ends[i] = int32(total)
	}
	if stored > len(src) {
		return errFewValues
	}
	if total > math.MaxInt32 {
		return damaged("a page holds %d bytes, over the limit of 2 GiB", total)
	}
	if out.Offsets[0], out.Data = 0, resize(out.Data, total); !prefixed {
		copy(out.Data, src)
	}
	var before []byte
	for i, prefix := range prefixes {
		value := out.Bytes(i)
		copy(value, before[:prefix])
		before, src = value, src[copy(value[prefix:], src):]
	}
	return nil
}

// appendDeltas encodes numbers by their differences, which wrap around.
func appendDeltas[T int32 | int64](page []byte, values []T) []byte {
	const partLen, parts = 64, 4
	var last T
	page = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(page, parts*partLen), parts), uint64(len(values)))
	if len(values) > 0 {
		last, values = values[0], values[1:]
	}
	page = binary.AppendVarint(page, int64(last))
	typeBits, block := 8*binary.Size(last), make([]T, parts*partLen)
	for some := range slices.Chunk(values, len(block)) {
		least := takeDeltas(block, some, last)
		last = some[len(some)-1]
		for i := len(some); i < len(block); i++ {
			block[i] = least
		}
		page = append(binary.AppendVarint(page, int64(least)), make([]byte, parts)...)
		widths := len(page) - parts
		for i := 0; i*partLen < len(some); i++ {
			part, at := block[i*partLen:][:partLen], len(page)
			width := min(bits.Len64(uint64(subtract(part, least))), typeBits)
			page = extend(page, at+partLen/8*width)
			if page[widths+i] = byte(width); width > 0 {
				bitpack.Pack(page[at:], part, uint(width))
			}
		}
	}
	return page
}

// takeDeltas returns the least. It and subtract stay apart so that their loops run in registers.
//
//go:noinline
func takeDeltas[T int32 | int64](deltas, values []T, last T) T {
	least := values[0] - last
	deltas = deltas[:len(values)]
	for i, v := range values {
		deltas[i], least, last = v-last, min(least, v-last), v
	}
	return least
}

// subtract returns the OR of the results.
//
//go:noinline
func subtract[T int32 | int64](values []T, least T) (all T) {
	for i := range values {
		values[i] -= least
		all |= values[i]
	}
	return all
}
