package key

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/ascii"
	"github.com/penstock-etl/penstock/schema"
)

// encodeText adds 2 to every byte. UTF-8 has no byte above 0xf4, so that frees
// 1 to end the value, and 0 and 0xff for NULL, with nothing to escape.
func encodeText(in, out *batch.Column, null byte) {
	data, text, at := room(out, len(in.Data)+in.Len), in.Data, 0
	for row := 0; row < in.Len; row++ {
		if row, at = encodePlainTexts(in, out, row, at); row == in.Len {
			break
		}
		value, last := bytes.TrimRight(text[in.Offsets[row]:in.Offsets[row+1]], " "), byte(terminator)
		if in.IsNull(row) {
			value, last = nil, null
		}
		at += shiftText(data[at:], value)
		data[at] = last
		at++
		out.Offsets[row+1] = int32(at)
	}
	out.Data = data[:at]
}

const (
	shift, terminator = 2, 1
	shifts            = shift * 0x0101010101010101
)

func shiftBlock(target, source *[block]byte) {
	binary.LittleEndian.PutUint64(target[:], binary.LittleEndian.Uint64(source[:])+shifts)
	binary.LittleEndian.PutUint64(target[8:], binary.LittleEndian.Uint64(source[8:])+shifts)
}

func shiftText(target, value []byte) int {
	i := 0
	for ; i < len(value) && i+block <= cap(value); i += block {
		shiftBlock((*[block]byte)(target[i:]), (*[block]byte)(value[i:i+block]))
	}
	for ; i < len(value); i++ {
		target[i] = value[i] + shift
	}
	return len(value)
}

// encodePlainTexts goes on for as long as values are not empty or NULL, have no
// trailing blank, and are followed by a block. It returns where it stopped.
func encodePlainTexts(in, out *batch.Column, row, at int) (int, int) {
	text, data := unsafe.Pointer(unsafe.SliceData(in.Data)), unsafe.Pointer(unsafe.SliceData(out.Data))
	ends := in.Offsets[1:]
	outEnds, limit, from := out.Offsets[1:][:len(ends)], cap(in.Data)-block, int(in.Offsets[row])
	for ; uint(row) < uint(len(ends)); row++ {
		to := int(ends[row])
		if to == from || to > limit || *(*byte)(unsafe.Add(text, to-1)) == ' ' || in.IsNull(row) {
			break
		}
		for target := unsafe.Add(data, at); ; target = unsafe.Add(target, block) {
			shiftBlock((*[block]byte)(target), (*[block]byte)(unsafe.Add(text, from)))
			if at, from = at+block, from+block; from >= to {
				break
			}
		}
		at, from = at-(from-to), to
		*(*byte)(unsafe.Add(data, at)) = terminator
		at++
		outEnds[row] = int32(at)
	}
	return row, at
}

// AppendText appends the value of a key that is one text in ascending order, and not NULL.
func AppendText(dst, key []byte) []byte {
	at, size := len(dst), len(key)-1
	dst = slices.Grow(dst, size+8)[:at+size]
	i := 0
	for ; i < size && i+8 <= cap(key); i += 8 {
		binary.LittleEndian.PutUint64(dst[at+i:at+i+8], binary.LittleEndian.Uint64(key[i:i+8])-shifts)
	}
	for ; i < size; i++ {
		dst[at+i] = key[i] - shift
	}
	return dst
}

// foldCase maps all cases of a letter to one.
func foldCase(in, out *batch.Column) {
	out.Reset(schema.KindText, in.Len)
	out.CopyNulls(in)
	if ascii.Only(in.Data) {
		out.Data = append(slices.Grow(out.Data, len(in.Data)+block), in.Data...)
		ascii.Lower(out.Data)
		copy(out.Offsets, in.Offsets)
		return
	}
	for row := range in.Len {
		text := in.Bytes(row)
		if ascii.Only(text) {
			out.Data = append(out.Data, text...)
			ascii.Lower(out.Data[out.Offsets[row]:])
			text = nil
		}
		for len(text) > 0 {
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
