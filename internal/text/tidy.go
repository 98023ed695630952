package text

import (
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/penstock-etl/penstock/schema"
)

// tidy returns the cells as the kernels can read them: without padding and thousands separators, if the first few have such.
func (p *Parser) tidy(cells Cells) Cells {
	const sampled = 16
	tidy := &p.tidied
	tidy.Reset(schema.KindText, cells.Len)
	data, ends, changed := tidy.Data, tidy.Offsets[1:], false
	for row := range ends {
		if row == sampled && !changed {
			break
		}
		if !cells.marked(row) {
			start, s := len(data), cells.At(row)
			data = p.appendTidy(data, s)
			changed = changed || len(data)-start < len(s)
		}
		ends[row] = int32(len(data))
	}
	if tidy.Data = data; !changed {
		return cells
	}
	return Cells{Data: data, Bounds: tidy.Offsets, Len: cells.Len, Stride: 1, Valid: cells.Valid, EmptyIsNull: cells.EmptyIsNull}
}

// appendTidy adds a text of the same value, and leaves [Slack] after it. The cell must have that too.
func (p *Parser) appendTidy(dst, s []byte) []byte {
	dst = slices.Grow(dst, len(s)+Slack)
	to, from, n := unsafe.Add(unsafe.Pointer(unsafe.SliceData(dst)), len(dst)), unsafe.Pointer(unsafe.SliceData(s)), len(s)
	for n > 0 && s[n-1] == ' ' {
		n--
	}
	at, size := countSpaces(from, n), 0
	if separator := p.spelling.Thousands; 0 < separator && separator < utf8.RuneSelf && p.kind.IsNumber() {
		size, at = copyGroups(to, from, at, n, byte(separator))
	}
	CopyLoosely(unsafe.Add(to, size), unsafe.Add(from, at), n-at)
	return dst[:len(dst)+size+n-at]
}

// copyGroups copies a number's start, such as -12, and each separator's three digits. It returns their size, and where it stopped.
func copyGroups(to, from unsafe.Pointer, at, end int, separator byte) (size, next int) {
	digits, n, _ := skipMinus(unsafe.Add(from, at), end-at)
	first := countDigits(digits, n)
	if first < 1 || first > 3 || *(*byte)(digits) == '0' {
		return 0, at
	}
	size = end - at - n + first
	store(to, load(unsafe.Add(from, at)))
	for at += size; at+4 <= end && *(*byte)(unsafe.Add(from, at)) == separator; at, size = at+4, size+3 {
		group := unsafe.Add(from, at+1)
		if countDigits(group, min(end-at-1, 4)) != 3 {
			break
		}
		store(unsafe.Add(to, size), load(group))
	}
	return size, at
}
