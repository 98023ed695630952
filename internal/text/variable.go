package text

import (
	"bytes"
	"encoding/hex"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// appendVariable is the general form for text and bytes. After a flaw dst is as it was.
func (p *Parser) appendVariable(dst, s []byte) ([]byte, flaw) {
	start := len(dst)
	var length int
	var padding byte
	if p.kind == schema.KindText {
		length, padding = countRunes(s), ' '
		for p.padded && length > p.size && s[len(s)-1] == ' ' {
			s, length = s[:len(s)-1], length-1
		}
		dst = append(dst, s...)
	} else {
		s = TrimSpace(s)
		if bytes.HasPrefix(s, []byte("0x")) || bytes.HasPrefix(s, []byte(`\x`)) {
			s = s[2:]
		}
		var err error
		if dst, err = hex.AppendDecode(dst, s); err != nil {
			return dst[:start], notHex
		}
		length = len(dst) - start
	}
	if p.size > 0 && length > p.size {
		return dst[:start], tooLong
	}
	for ; p.padded && length < p.size; length++ {
		dst = append(dst, padding)
	}
	return dst, sound
}

// countRunes is [utf8.RuneCount] for valid text, a word at a time.
func countRunes(s []byte) int {
	count := len(s)
	for ; len(s) >= 8; s = s[8:] {
		word := load(unsafe.Pointer(&s[0]))
		count -= int(word &^ (word << 1) & highBits >> 7 * eachByte >> 56)
	}
	for _, c := range s {
		count -= oneIf(!utf8.RuneStart(c))
	}
	return count
}

func (p *Parser) parseVariable(dst *batch.Column, cells *Cells, faults []batch.Fault) []batch.Fault {
	if p.kind == schema.KindText && p.copyTexts(dst, cells) {
		return faults
	}
	dst.Reset(p.kind, cells.Len)
	for row := range cells.Len {
		flaw := sound
		switch {
		case !cells.IsNull(row):
			dst.Data, flaw = p.appendVariable(dst.Data, cells.At(row))
		case p.standIn != nil:
			dst.Data = append(dst.Data, p.standIn.Data...)
		case p.field.Nullable:
			dst.SetNull(row)
		default:
			flaw = null
		}
		if flaw != sound {
			dst.SetNull(row)
			faults = append(faults, p.fault(row, cells.At(row), flaw))
		}
		dst.Offsets[row+1] = int32(len(dst.Data))
	}
	return faults
}

// copyTexts is the kernel for text. It reports whether every value is right as it stands.
func (p *Parser) copyTexts(dst *batch.Column, cells *Cells) bool {
	shortest, longest := gather(dst, cells)
	dst.Valid = append(dst.Valid, cells.Valid...)
	if shortest == 0 && cells.EmptyIsNull {
		markEmpty(dst)
	}
	if dst.MayHaveNulls() && (p.standIn != nil || !p.field.Nullable) {
		return false
	}
	if !p.padded && (p.size == 0 || longest <= p.size) {
		return true
	}
	if p.padded && shortest == p.size && longest == p.size && countRunes(dst.Data) == len(dst.Data) {
		return true
	}
	for row := range dst.Len {
		if s := dst.Bytes(row); p.padded || len(s) > p.size && countRunes(s) > p.size {
			return false
		}
	}
	return true
}

// gather copies the cells end to end, and returns their least and greatest size.
func gather(dst *batch.Column, cells *Cells) (shortest, longest int) {
	from, ends := cells.cursor(), dst.Offsets[1:]
	size, shortest := 0, len(cells.Data)
	for row := range ends {
		_, n := from.cell(row)
		size, shortest, longest = size+n, min(shortest, n), max(longest, n)
		ends[row] = int32(size)
	}
	dst.Data = slices.Grow(dst.Data, size+Slack+1)[:size]
	to := unsafe.Pointer(unsafe.SliceData(dst.Data))
	for row := range ends {
		at, n := from.cell(row)
		CopyLoosely(to, at, n)
		to = unsafe.Add(to, n)
	}
	return shortest, longest
}

// CopyLoosely copies n bytes in whole blocks, so both sides need [Slack] after them.
func CopyLoosely(to, from unsafe.Pointer, n int) {
	type block = struct{ a, b, c, d uint64 }
	*(*block)(to) = *(*block)(from)
	for i := Slack; i < n; i += Slack {
		*(*block)(unsafe.Add(to, i)) = *(*block)(unsafe.Add(from, i))
	}
}

// markEmpty makes the empty values NULL.
func markEmpty(c *batch.Column) {
	if !c.MayHaveNulls() {
		c.SetNull(0)
		c.Valid[0] = 0xff
	}
	for i := range c.Valid {
		offsets := c.Offsets[8*i : min(8*i+9, len(c.Offsets))]
		filled := 0
		for bit := len(offsets) - 1; bit > 0; bit-- {
			filled = 2*filled + oneIf(offsets[bit] != offsets[bit-1])
		}
		c.Valid[i] &= byte(filled)
	}
}
