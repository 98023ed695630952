package object

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

const byteOrderMark = "\ufeff"

// codec is a text encoding: UTF-8, or one with a byte for each character.
type codec struct {
	name   string
	marked bool             // UTF-8 that starts with a byte order mark
	table  *charmap.Charmap // nil for UTF-8
	limit  rune             // if set, the table is used only below it
}

func codecNamed(name string) codec {
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name)) {
	case "utf8":
		return codec{name: "utf-8"}
	case "utf8sig":
		return codec{name: "utf-8", marked: true}
	case "ascii", "usascii":
		return codec{name: "ascii", table: charmap.ISO8859_1, limit: 128}
	case "latin1", "iso88591", "latin":
		return codec{name: "latin-1", table: charmap.ISO8859_1, limit: 256}
	case "cp1252", "windows1252":
		return codec{name: "charmap", table: charmap.Windows1252}
	}
	panic(Unsupported("the encoding %q", name))
}

func (c codec) reason() string {
	if c.limit > 0 {
		return fmt.Sprintf("ordinal not in range(%d)", c.limit)
	}
	return "character maps to <undefined>"
}

// Encode is str.encode.
func Encode(s, encoding, errors string) string {
	if encoding == "utf-8" {
		return s
	}
	c := codecNamed(encoding)
	if c.marked {
		return byteOrderMark + s
	}
	if c.table == nil {
		return s
	}
	var out []byte
	for offset, r := range s {
		switch b, ok := c.table.EncodeRune(r); {
		case ok && (c.limit == 0 || r < c.limit):
			out = append(out, b)
		case errors == "strict":
			panic(unicodeEncodeError.Errorf("'%s' codec can't encode character '%s' in position %d: %s",
				c.name, appendEscape(nil, r), CharCount(s[:offset]), c.reason()))
		case errors == "replace":
			out = append(out, '?')
		case errors == "backslashreplace":
			out = appendEscape(out, r)
		case errors == "xmlcharrefreplace":
			out = fmt.Appendf(out, "&#%d;", r)
		case errors != "ignore":
			panic(Unsupported("errors=%q", errors))
		}
	}
	return string(out)
}

// Decode is bytes.decode.
func Decode(data, encoding, errors string) string {
	c := codec{name: encoding}
	if encoding != "utf-8" {
		c = codecNamed(encoding)
	}
	if c.marked {
		data = strings.TrimPrefix(data, byteOrderMark)
	}
	if c.table == nil && utf8.ValidString(data) {
		return data
	}
	var out []byte
	for offset := 0; offset < len(data); {
		r, size, fault := c.decodeChar(data[offset:])
		switch {
		case fault == "" || errors == "replace":
			out = utf8.AppendRune(out, r)
		case errors == "strict":
			panic(unicodeDecodeError.Errorf("'%s' codec can't decode byte 0x%02x in position %d: %s", c.name, data[offset], offset, fault))
		case errors != "ignore":
			panic(Unsupported("errors=%q", errors))
		}
		offset += size
	}
	return string(out)
}

// decodeChar reads one character, or gives U+FFFD, the bytes it replaces and the reason.
func (c codec) decodeChar(data string) (r rune, size int, fault string) {
	if c.table != nil {
		if r = c.table.DecodeByte(data[0]); r == utf8.RuneError || c.limit > 0 && r >= c.limit {
			return utf8.RuneError, 1, c.reason()
		}
		return r, 1, ""
	}
	if r, size = utf8.DecodeRuneInString(data); r != utf8.RuneError || size > 1 {
		return r, size, ""
	}
	if utf8.FullRuneInString(data[:1]) {
		return r, 1, "invalid start byte"
	}
	for size < len(data) && !utf8.FullRuneInString(data[:size+1]) {
		size++
	}
	if size == len(data) {
		return r, size, "unexpected end of data"
	}
	return r, size, "invalid continuation byte"
}
