package delimited

import (
	"bytes"
	"cmp"
)

// unquote appends the text of a cell. It reports false if text follows
// the closing quote.
func (d *Dialect) unquote(dst, cell []byte) (_ []byte, ok bool) {
	inQuote := d.Quote != 0 && len(cell) > 0 && cell[0] == d.Quote
	marks := specials{d.Escape, d.Escape, d.Escape, d.Escape, d.Escape}
	if inQuote {
		marks, cell = specials{d.Quote, d.Quote, d.Quote, d.Quote, cmp.Or(d.Escape, d.Quote)}, cell[1:]
	} else if d.Escape == 0 {
		return append(dst, cell...), true
	}
	if last := len(cell) - 1; useKernel && d.Escape == 0 && last >= 0 && cell[last] == d.Quote {
		if text, ok := halveQuotes(dst, cell[:last], d.Quote); ok {
			return text, true
		}
	}
	for {
		at := marks.find(cell)
		dst, cell = append(dst, cell[:at]...), cell[at:]
		switch {
		case len(cell) == 0:
			return dst, true
		case inQuote && cell[0] == d.Quote && (len(cell) == 1 || cell[1] != d.Quote):
			return dst, len(cell) == 1 || len(bytes.Trim(cell[1:], " \t")) == 0
		case len(cell) > 1:
			cell = cell[1:]
		}
		dst, cell = append(dst, cell[0]), cell[1:]
	}
}

// appendCell writes a text with the quotes or escapes it needs. It reports false
// if the dialect has no way to write it.
func (e *encoder) appendCell(dst, value []byte, special, quoted bool) (_ []byte, ok bool) {
	if !special && !quoted {
		return append(dst, value...), true
	}
	if e.Quote == 0 {
		return e.appendEscaped(dst, value, quoted)
	}
	return append(e.appendEnclosed(append(dst, e.Quote), value, special), e.Quote), true
}

// appendEnclosed writes a text as it stands between quotes.
func (e *encoder) appendEnclosed(dst, value []byte, special bool) []byte {
	if useKernel && special && e.Escape == 0 {
		return doubleQuotes(dst, value, e.Quote)
	}
	doubled, before := specials{e.Quote, e.Quote, e.Quote, e.Quote, cmp.Or(e.Escape, e.Quote)}, cmp.Or(e.Escape, e.Quote)
	for special {
		at := doubled.find(value)
		if special = at < len(value); special {
			dst, value = append(append(dst, value[:at]...), before, value[at]), value[at+1:]
		}
	}
	return append(dst, value...)
}

// appendEscaped is for a dialect without quotes. An escape before the first
// character tells a text from the NULL that it looks like.
func (e *encoder) appendEscaped(dst, value []byte, likeNull bool) (_ []byte, ok bool) {
	for i, c := range value {
		if e.specials.has(c) || i == 0 && likeNull {
			if e.Escape == 0 {
				return dst, false
			}
			dst = append(dst, e.Escape)
		}
		dst = append(dst, c)
	}
	return dst, true
}
