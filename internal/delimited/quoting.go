package delimited

import "cmp"

// appendCell writes a text with the quotes or escapes it needs. It reports false
// if the dialect has no way to write it.
func (e *encoder) appendCell(dst, value []byte, special, quoted bool) (_ []byte, ok bool) {
	if !special && !quoted {
		return append(dst, value...), true
	}
	if e.Quote == 0 {
		return e.appendEscaped(dst, value, quoted)
	}
	dst = append(dst, e.Quote)
	doubled, before := specials{e.Quote, e.Quote, e.Quote, e.Quote, cmp.Or(e.Escape, e.Quote)}, cmp.Or(e.Escape, e.Quote)
	for special {
		at := doubled.find(value)
		if special = at < len(value); special {
			dst, value = append(append(dst, value[:at]...), before, value[at]), value[at+1:]
		}
	}
	return append(append(dst, value...), e.Quote), true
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
