package text

import (
	"bytes"
	"strconv"
	"unicode/utf8"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
)

// flaw is why a text is not a value of its field.
type flaw uint8

const (
	sound flaw = iota
	malformed
	null
	outOfRange
	tooLong
	tooPrecise
	noSuchDate
	hasClock
	hasZone
	notHex
)

var flawNotes = [...]string{
	outOfRange: " (out of range)",
	tooLong:    " (too long)",
	tooPrecise: " (too many decimals; the field's rounding can allow them)",
	noSuchDate: " (no such date or time)",
	hasClock:   " (it has a time of day)",
	hasZone:    " (it has a time zone; set the field's timezone)",
	notHex:     " in hexadecimal",
}

// longestShown is the most bytes of a value that a message shows.
const longestShown = 60

// Quote returns a value as messages show it: in quotes, and cut short if it is long.
func Quote(s []byte) string { return string(appendQuoted(nil, s)) }

func appendQuoted(dst, s []byte) []byte {
	if len(s) > longestShown {
		cut := longestShown - 10
		for back := 0; back < utf8.UTFMax && !utf8.RuneStart(s[cut]); back++ {
			cut--
		}
		dst = append(appendQuoted(dst, s[:cut]), "... ("...)
		return append(strconv.AppendInt(dst, int64(utf8.RuneCount(s)), 10), " characters)"...)
	}
	for _, c := range s {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			return strconv.AppendQuote(dst, borrow(s))
		}
	}
	return append(append(append(dst, '"'), s...), '"')
}

func (p *Parser) fault(row int, s []byte, flaw flaw) batch.Fault {
	return batch.Fault{Row: row, Column: p.field.Name, Reason: p.reason(s, flaw)}
}

// reason words a flaw. Reasons are cut from blocks that are never written
// again, so that a file of bad rows does not cost an allocation for each.
func (p *Parser) reason(s []byte, flaw flaw) string {
	if p.want == "" {
		p.want = ", want " + p.field.TypeName()
		if p.wantSpelled = p.want; p.kind.IsTemporal() && p.spelling.Layout != nil {
			p.wantSpelled += " as " + p.spelling.Layout.String()
		}
	}
	if cap(p.reasons) < 256 && p.reasons != nil {
		p.reasons = make([]byte, 0, 8<<10)
	}
	text := append(p.reasons, "got "...) //nolint:gocritic // the rest of the block is kept below
	if flaw == null {
		// The layout is left out: it has no part in this, and may not be known yet.
		text = append(append(append(text, "NULL"...), p.want...), " (the field is not nullable)"...)
	} else {
		text = append(append(appendQuoted(text, s), p.wantSpelled...), flawNotes[flaw]...)
	}
	p.reasons = text[len(text):]
	return borrow(text)
}

// borrow returns bytes as a string, which is valid only while they are unchanged.
func borrow(s []byte) string { return unsafe.String(unsafe.SliceData(s), len(s)) }

// TrimSpace removes spaces of any kind from both ends.
func TrimSpace(s []byte) []byte {
	if n := len(s); n > 0 && s[0]-'!' < 0x5f && s[n-1]-'!' < 0x5f {
		return s
	}
	return bytes.TrimSpace(s)
}
