package jsonfile

import (
	"bytes"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/ascii"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// meanings has what each letter but u stands for after a backslash, and letters is the reverse.
var meanings, letters = func() (meanings, letters [256]byte) {
	for i, letter := range []byte(`"\/bfnrt`) {
		meaning := "\"\\/\b\f\n\r\t"[i]
		meanings[letter], letters[meaning] = meaning, letter
	}
	return meanings, letters
}()

var needEscapes = ascii.SetOf(func(c byte) bool { return c < ' ' || c == '"' || c == '\\' })

const hexDigits = "0123456789abcdef"

var hexValues = func() (values [256]int8) {
	for c := range values {
		values[c] = int8(max(bytes.IndexByte([]byte(hexDigits), byte(c)), bytes.IndexByte([]byte("0123456789ABCDEF"), byte(c))))
	}
	return values
}()

// hex4 reads four hexadecimal digits, or returns a negative number.
func hex4(s []byte) rune {
	return rune(hexValues[s[3]]) | rune(hexValues[s[2]])<<4 | rune(hexValues[s[1]])<<8 | rune(hexValues[s[0]])<<12
}

// unescape appends the text of a string whose syntax is right, and which has [text.Slack].
// It reports false if that has half of a surrogate pair, which is no character.
func unescape(dst, s []byte) (_ []byte, whole bool) {
	dst = slices.Grow(dst, len(s)+text.Slack)
	for whole = true; ; {
		at := min(findSpecial(s[:len(s)+text.Slack], 0), len(s))
		if dst, s = text.AppendLoosely(dst, s[:at]), s[at:]; len(s) == 0 {
			return dst, whole
		}
		if s[1] != 'u' {
			dst, s = append(dst, meanings[s[1]]), s[2:]
			continue
		}
		r := hex4(s[2:])
		if s = s[6:]; utf16.IsSurrogate(r) {
			if bytes.HasPrefix(s, []byte(`\u`)) {
				r, s = utf16.DecodeRune(r, hex4(s[2:])), s[6:]
			}
			whole = whole && r > 0xffff
		}
		dst = utf8.AppendRune(dst, r)
	}
}

func appendEscape(dst []byte, c byte) []byte {
	if letter := letters[c]; letter != 0 {
		return append(dst, '\\', letter)
	}
	return append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
}

func appendEscaped(dst, s []byte) []byte {
	for at := findSpecial(s, 0); at < len(s); at = findSpecial(s, 0) {
		dst, s = appendEscape(append(dst, s[:at]...), s[at]), s[at+1:]
	}
	return append(dst, s...)
}

// escape rewrites the column's texts if any needs it, or if they lack slack.
func (c *output) escape() {
	src, dst, specials := c.values, &c.escaped, &c.specials
	specials.Find(&needEscapes, src.Data)
	count := specials.Count(0, len(src.Data))
	if count == 0 && cap(src.Data)-len(src.Data) >= text.Slack {
		return
	}
	dst.Reset(schema.KindText, src.Len)
	dst.CopyNulls(src)
	in, out := text.WithSlack(src.Data, &c.padded), slices.Grow(dst.Data, len(src.Data)+count*len(`u0000`)+text.Slack)
	copied, special := 0, specials.Next(0, len(in))
	for row, end := range src.Offsets[1:] {
		for ; special < int(end); special = specials.Next(copied, len(in)) {
			out, copied = appendEscape(text.AppendLoosely(out, in[copied:special]), in[special]), special+1
		}
		dst.Offsets[row+1] = end + int32(len(out)-copied)
	}
	out = append(out, in[copied:]...)
	dst.Data, c.values = out, dst
}
