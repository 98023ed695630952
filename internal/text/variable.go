package text

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/schema"
)

var blanks, zeroBytes = strings.Repeat(" ", 256), strings.Repeat("\x00", 256)

// appendVariable is the general form for text and bytes. After a flaw dst is as it was.
func (p *Parser) appendVariable(dst, s []byte) ([]byte, flaw) {
	start := len(dst)
	var length int
	padding := zeroBytes
	if p.kind == schema.KindText {
		length, padding = countRunes(s), blanks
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
	for ; p.padded && length < p.size; length += len(padding) {
		dst = append(dst, padding[:min(p.size-length, len(padding))]...)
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
		count -= bit.Of(!utf8.RuneStart(c))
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

// AcceptsAny reports whether the field is text that such cells fit whatever they
// hold, so that [Parser.Parse] would only copy them.
func (p *Parser) AcceptsAny(cells Cells) bool {
	mayBeNull := len(cells.Valid) > 0 || cells.EmptyIsNull
	return p.kind == schema.KindText && p.size == 0 && !p.padded && (p.field.Nullable || !mayBeNull)
}

// copyTexts is the kernel for text. It reports whether every value is right as it stands.
func (p *Parser) copyTexts(dst *batch.Column, cells *Cells) bool {
	anyEmpty, longest := gather(dst, cells)
	dst.Valid = append(dst.Valid, cells.Valid...)
	if anyEmpty && cells.EmptyIsNull {
		markEmpty(dst)
	}
	if dst.MayHaveNulls() && (p.standIn != nil || !p.field.Nullable) {
		return false
	}
	if !p.padded && (p.size == 0 || longest <= p.size) {
		return true
	}
	if p.padded && longest == p.size && len(dst.Data) == dst.Len*p.size && countRunes(dst.Data) == len(dst.Data) {
		return true
	}
	for row := range dst.Len {
		if s := dst.Bytes(row); p.padded || len(s) > p.size && countRunes(s) > p.size {
			return false
		}
	}
	return true
}

// markEmpty makes the empty values NULL.
func markEmpty(c *batch.Column) {
	if !c.MayHaveNulls() {
		c.SetNull(0)
		c.Valid[0] = 0xff
	}
	offsets := c.Offsets
	for i := range c.Len / 8 {
		o := (*[9]int32)(offsets[8*i:])
		c.Valid[i] &= byte(uint32(o[0]-o[1])>>31 | uint32(o[1]-o[2])>>31<<1 | uint32(o[2]-o[3])>>31<<2 | uint32(o[3]-o[4])>>31<<3 |
			uint32(o[4]-o[5])>>31<<4 | uint32(o[5]-o[6])>>31<<5 | uint32(o[6]-o[7])>>31<<6 | uint32(o[7]-o[8])>>31<<7)
	}
	for row := c.Len &^ 7; row < c.Len; row++ {
		if offsets[row] == offsets[row+1] {
			c.SetNull(row)
		}
	}
}
