package key

import (
	"encoding/binary"
	"unicode"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// encodeText adds 2 to every byte. UTF-8 has no byte above 0xf4, so that frees
// 1 to end the value, and 0 and 0xff for NULL, with nothing to escape.
func encodeText(in, out *batch.Column, null byte) {
	const shift, shifts, terminator = 2, 0x0202020202020202, 1
	data, text, at := room(out, len(in.Data)+in.Len), in.Data, 0
	ends, next := out.Offsets[1:], 0
	for row, end := range in.Offsets[1:][:len(ends)] {
		from, to, last := next, int(end), byte(terminator)
		if next = to; in.IsNull(row) {
			to, last = from, null
		}
		for to > from && text[to-1] == ' ' {
			to--
		}
		// Whole blocks leave no branch on the length of a short value.
		i := 0
		for more := true; more && from+i+block <= len(text); more = from+i < to {
			source, target := (*[block]byte)(text[from+i:]), (*[block]byte)(data[at+i:])
			binary.LittleEndian.PutUint64(target[:], binary.LittleEndian.Uint64(source[:])+shifts)
			binary.LittleEndian.PutUint64(target[8:], binary.LittleEndian.Uint64(source[8:])+shifts)
			i += block
		}
		for ; from+i < to; i++ {
			data[at+i] = text[from+i] + shift
		}
		at += to - from
		data[at] = last
		at++
		ends[row] = int32(at)
	}
	out.Data = data[:at]
}

// foldCase maps all cases of a letter to one.
func foldCase(in, out *batch.Column) {
	out.Reset(schema.KindText, in.Len)
	out.CopyNulls(in)
	for row := range in.Len {
		for text := in.Bytes(row); len(text) > 0; {
			letter, size := utf8.DecodeRune(text)
			out.Data = utf8.AppendRune(out.Data, unicode.ToLower(unicode.ToUpper(letter)))
			text = text[size:]
		}
		out.Offsets[row+1] = int32(len(out.Data))
	}
}

// encodeBytes writes a zero byte as 0 1, and ends the value with 0 0.
func encodeBytes(in, out *batch.Column, null byte) {
	for row := range in.Len {
		if in.IsNull(row) {
			out.Data = append(out.Data, null)
		} else {
			out.Data = append(out.Data, zeroTag)
			for _, b := range in.Bytes(row) {
				if out.Data = append(out.Data, b); b == 0 {
					out.Data = append(out.Data, 1)
				}
			}
			out.Data = append(out.Data, 0, 0)
		}
		out.Offsets[row+1] = int32(len(out.Data))
	}
}
