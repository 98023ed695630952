package fixedwidth

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
)

// nextLine is the line end of EBCDIC files.
const nextLine = '\u0085'

// charset converts single fields. Its zero parts stand for UTF-8.
type charset struct {
	encoding encoding.Encoding
	// single is set if each character is one byte, and then runes has them all.
	single *charmap.Charmap
	runes  [256]rune
	// wide says that even a space takes several bytes. Such a file is read as UTF-8.
	wide, ebcdic bool

	space, lineFeed, carriageReturn byte
}

func newCharset(e encoding.Encoding) *charset {
	c := &charset{encoding: e, space: ' ', lineFeed: '\n', carriageReturn: '\r'}
	if e == nil {
		return c
	}
	marks, _ := e.NewEncoder().String(" \n\r") // every encoding has these
	if c.wide = len(marks) > 3; c.wide {
		c.encoding = nil
		return c
	}
	c.space, c.lineFeed, c.carriageReturn, c.ebcdic = marks[0], marks[1], marks[2], marks[0] != ' '
	if c.single, _ = e.(*charmap.Charmap); c.single != nil {
		for b := range c.runes {
			c.runes[b] = c.single.DecodeByte(byte(b))
		}
	}
	return c
}

// decode appends a field as UTF-8, and reports whether it is text in the charset.
func (c *charset) decode(dst, field []byte) (_ []byte, ok bool) {
	switch {
	case c.encoding == nil:
		return append(dst, field...), utf8.Valid(field)
	case c.single == nil:
		decoded, err := c.encoding.NewDecoder().Bytes(field)
		return append(dst, decoded...), err == nil && !bytes.ContainsRune(decoded, utf8.RuneError)
	}
	ok = true
	for _, b := range field {
		if r := c.runes[b]; r < utf8.RuneSelf {
			dst = append(dst, byte(r))
		} else {
			dst, ok = utf8.AppendRune(dst, r), ok && r != utf8.RuneError
		}
	}
	return dst, ok
}

// encode appends a text in the charset, and reports whether that can hold it.
func (c *charset) encode(dst, s []byte) (_ []byte, ok bool) {
	switch {
	case c.encoding == nil:
		return append(dst, s...), true
	case c.single == nil:
		encoded, err := c.encoding.NewEncoder().Bytes(s)
		return append(dst, encoded...), err == nil
	}
	for _, r := range string(s) {
		b, ok := c.single.EncodeRune(r)
		if dst = append(dst, b); !ok {
			return dst, false
		}
	}
	return dst, true
}

// lineEndIn returns the byte that ends the lines of a file.
func (c *charset) lineEndIn(head []byte) byte {
	const ebcdicNextLine = 0x15
	switch {
	case bytes.IndexByte(head, c.lineFeed) >= 0:
	case c.ebcdic && bytes.IndexByte(head, ebcdicNextLine) >= 0:
		return ebcdicNextLine
	case bytes.IndexByte(head, c.carriageReturn) >= 0:
		return c.carriageReturn
	}
	return c.lineFeed
}
