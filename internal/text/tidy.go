package text

import (
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/penstock-etl/penstock/schema"
)

// sampledCells decide whether a column is tidied. Where they mislead, the general form still reads the rest.
const sampledCells = 16

// tidy returns the cells as the kernels can read them: without padding and thousands separators.
func (p *Parser) tidy(cells Cells) Cells {
	cells = p.trim(cells)
	if separator := p.spelling.Thousands; 0 < separator && separator < utf8.RuneSelf && p.kind.IsNumber() {
		return p.ungroup(cells, byte(separator))
	}
	return cells
}

// trim leaves the texts where they are, and gives each cell a pair of bounds of its own.
func (p *Parser) trim(cells Cells) Cells {
	padded := false
	for row := range min(sampledCells, cells.Len) {
		if !cells.marked(row) {
			s := cells.At(row)
			padded = padded || len(s) > 0 && (s[0] == ' ' || s[len(s)-1] == ' ')
		}
	}
	if !padded {
		return cells
	}
	p.trimmed = slices.Grow(p.trimmed[:0], 2*cells.Len)[:2*cells.Len]
	from, pairs := cells.cursor(), unsafe.Slice((*[2]int32)(p.trimmed), cells.Len)
	for row := range pairs {
		if cells.marked(row) {
			pairs[row] = [2]int32{}
			continue
		}
		at, n := from.cell(row)
		for n > 0 && *(*byte)(unsafe.Add(at, n-1)) == ' ' {
			n--
		}
		start := int(uintptr(at) - uintptr(from.data))
		pairs[row] = [2]int32{int32(start + countSpaces(at, n)), int32(start + n)}
	}
	cells.Bounds, cells.Stride, cells.Gap = p.trimmed, 2, 0
	return cells
}

// ungroup copies the cells without their separators, and leaves [Slack] after them.
func (p *Parser) ungroup(cells Cells, separator byte) Cells {
	bare := &p.ungrouped
	bare.Reset(schema.KindText, cells.Len)
	from, data, ends, changed := cells.cursor(), bare.Data, bare.Offsets[1:], false
	for row := range ends {
		if row == sampledCells && !changed {
			break
		}
		if ends[row] = int32(len(data)); cells.marked(row) {
			continue
		}
		at, n := from.cell(row)
		data = slices.Grow(data, n+Slack)
		to := unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), len(data))
		size, next := copyGroups(to, at, n, separator)
		CopyLoosely(unsafe.Add(to, size), unsafe.Add(at, next), n-next)
		data, changed = data[:len(data)+size+n-next], changed || size < next
		ends[row] = int32(len(data))
	}
	if bare.Data = data; changed {
		cells.Data, cells.Bounds, cells.Stride, cells.Gap = data, bare.Offsets, 1, 0
	}
	return cells
}

// copyGroups copies a number's start, such as -12, and each separator's three digits. It returns their size, and where it stopped.
func copyGroups(to, from unsafe.Pointer, end int, separator byte) (size, at int) {
	digits, n, _ := skipMinus(from, end)
	first := countDigits(digits, n)
	if first < 1 || first > 3 || *(*byte)(digits) == '0' {
		return 0, 0
	}
	size = end - n + first
	store(to, load(from))
	for at = size; at+4 <= end && *(*byte)(unsafe.Add(from, at)) == separator; at, size = at+4, size+3 {
		group := unsafe.Add(from, at+1)
		if countDigits(group, min(end-at-1, 4)) != 3 {
			break
		}
		store(unsafe.Add(to, size), load(group))
	}
	return size, at
}
