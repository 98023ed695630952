package parquet

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

var errFewValues = damaged("a page has fewer values than it states")

const int96Bytes = 12

// physicalForm returns the kind of a column's physical form, and the bytes of
// one stored value, or 0 if they vary.
func physicalForm(e *format.SchemaElement) (schema.Kind, int) {
	switch e.Type.V {
	case format.Boolean:
		return schema.KindBool, 1
	case format.Int32, format.Float:
		return schema.KindInt32, 4
	case format.Int64, format.Double:
		return schema.KindInt64, 8
	case format.Int96:
		return schema.KindBytes, int96Bytes
	case format.FixedLenByteArray:
		return schema.KindBytes, int(e.TypeLength.V)
	}
	return schema.KindBytes, 0
}

// decodeHybrid fills out from runs of repeated and of bit-packed numbers. Unlike
// the library's decoder, it never makes more of them than are wanted.
// The buffer src must have slack.
func decodeHybrid(out []int32, src []byte, width int) error {
	if width > 32 {
		return damaged("a page has numbers of %d bits", width)
	}
	for len(out) > 0 {
		header, used := binary.Uvarint(src)
		if used <= 0 {
			return errFewValues
		}
		src = src[used:]
		count := int(min(header>>1, uint64(len(out))))
		size := (width + 7) / 8
		if header&1 != 0 {
			count = min(8*count, len(out))
			size = (count*width + 7) / 8
		}
		switch {
		case size > len(src):
			return errFewValues
		case width == 0:
			clear(out[:count])
		case header&1 != 0:
			bitpack.Unpack(out[:count], src[:size+slack], uint(width))
		default:
			var word [4]byte
			copy(word[:], src[:size])
			value := int32(binary.LittleEndian.Uint32(word[:]))
			for i := range out[:count] {
				out[i] = value
			}
		}
		out, src = out[count:], src[size:]
	}
	return nil
}

// cutSized splits off the bytes that follow a 4-byte length.
func cutSized(src []byte) (part, rest []byte, err error) {
	if len(src) < 4 || int64(binary.LittleEndian.Uint32(src)) > int64(len(src)-4) {
		return nil, nil, errFewValues
	}
	end := 4 + int(binary.LittleEndian.Uint32(src))
	return src[4:end], src[end:], nil
}

// decodeValues replaces out with the physical form of n values.
func decodeValues(out *batch.Column, e *format.SchemaElement, encoding format.Encoding, src []byte, n int) error {
	kind, width := physicalForm(e)
	if out.Reset(kind, 0); n == 0 {
		return nil
	}
	var err error
	switch {
	case kind == schema.KindBool:
		return decodeBooleans(out, encoding, src, n)
	case encoding == format.Plain && width == 0:
		return decodePlainStrings(out, src, n)
	case encoding == format.Plain:
		out.Data = resize(out.Data, len(src))
		copy(out.Data, src)
	case encoding == format.ByteStreamSplit && width > 0:
		if len(src) != n*width {
			return errFewValues
		}
		out.Data, err = new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(out.Data, src, width)
	default:
		err = decodeDelta(out, encoding, src, n, width)
	}
	switch {
	case err != nil:
		return err
	case len(out.Data) < n*width || width == 0 && len(out.Offsets) <= n:
		return errFewValues
	case width == 0:
		out.Offsets = out.Offsets[:n+1]
		out.Data = out.Data[:out.Offsets[n]]
	case kind == schema.KindBytes:
		out.Offsets = resize(out.Offsets, n+1)
		for i := range out.Offsets {
			out.Offsets[i] = int32(i * width)
		}
		fallthrough
	default:
		out.Data = out.Data[:n*width]
	}
	out.Len = n
	return nil
}

func decodeBooleans(out *batch.Column, encoding format.Encoding, src []byte, n int) error {
	out.Reset(schema.KindBool, n)
	switch encoding {
	case format.Plain:
		if n > 8*len(src) {
			return errFewValues
		}
		for i := range out.Data {
			out.Data[i] = src[i>>3] >> (i & 7) & 1
		}
		return nil
	case format.RLE:
		bits := make([]int32, n)
		runs, _, err := cutSized(src)
		if err == nil {
			err = decodeHybrid(bits, runs, 1)
		}
		for i, bit := range bits {
			out.Data[i] = byte(bit & 1)
		}
		return err
	}
	return unsupportedEncoding(encoding)
}

func unsupportedEncoding(encoding format.Encoding) error {
	return fmt.Errorf("a page has encoding %d (%s), which is not supported for its type", encoding, encoding)
}

// decodePlainStrings needs slack after src.
func decodePlainStrings(out *batch.Column, src []byte, n int) error {
	if n > len(src)/4 {
		return errFewValues
	}
	data, offsets := resize(out.Data, len(src)), resize(out.Offsets, n+1)
	offsets[0] = 0
	in, start := unsafe.Pointer(unsafe.SliceData(src[:len(src)+slack])), unsafe.Pointer(unsafe.SliceData(data))
	from, to := 0, 0
	for i := range n {
		if from+4 > len(src) {
			return errFewValues
		}
		size := int(binary.LittleEndian.Uint32(src[from:]))
		if from += 4; size > len(src)-from {
			return errFewValues
		}
		text.CopyLoosely(unsafe.Add(start, to), unsafe.Add(in, from), size)
		from, to = from+size, to+size
		offsets[i+1] = int32(to)
	}
	out.Len, out.Data, out.Offsets = n, data[:to], offsets
	return nil
}
