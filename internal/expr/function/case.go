package function

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/expr/typed"
)

func caseFunctions() []Function {
	return []Function{
		{
			"upper(s text, [locale text])", "`s` in capitals. The locales `'tr'` and `'az'` pair i with İ and ı with I.",
			"upper('émile')", "ÉMILE", bindCase(changeCase(unicode.UpperCase, 'a')),
		},
		{
			"lower(s text, [locale text])", "`s` in small letters.",
			"lower('ISPARTA', 'tr')", "ısparta", bindCase(changeCase(unicode.LowerCase, 'A')),
		},
		{
			"init_cap(s text, [locale text])",
			"Each word with a capital and then small letters. Anything but a letter or digit ends a word.",
			"init_cap('jean-luc PICARD')", "Jean-Luc Picard", bindCase(initCap),
		},
	}
}

// locale holds the exceptions to Unicode's letter cases.
type locale = unicode.SpecialCase

func bindCase(kernel func(*typed.Call, *typed.Setting[locale])) Binder {
	return withSetting(typed.Spec{Type: textType, Safe: true}, func(texts []string) (locale, error) {
		language, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(texts[0]), "-", "_"), "_")
		if language == "tr" || language == "az" {
			return unicode.TurkishCase, nil
		}
		return nil, nil
	}, kernel, 1)
}

func toCase(which int, r rune, exceptions locale) rune {
	switch {
	case which == unicode.LowerCase && exceptions == nil:
		return unicode.ToLower(r)
	case which == unicode.LowerCase:
		return exceptions.ToLower(r)
	case exceptions == nil:
		return unicode.ToUpper(r)
	}
	return exceptions.ToUpper(r)
}

// changeCase returns the kernel that changes to one case, given the first ASCII letter of the other.
func changeCase(which int, first byte) func(*typed.Call, *typed.Setting[locale]) {
	return func(c *typed.Call, setting *typed.Setting[locale]) {
		in := c.Args[0]
		if exceptions, constant := setting.Constant(); constant && exceptions == nil && isASCII(in.Data) {
			copy(c.Out.Offsets, in.Offsets)
			c.Out.Data = append(c.Out.Data, in.Data...)
			flipASCII(c.Out.Data, first)
			return
		}
		c.EachText(func(out []byte, row int) []byte {
			exceptions, _ := setting.At(c, row)
			for s := c.Text(0, row); len(s) > 0; {
				if b := s[0]; b < utf8.RuneSelf && exceptions == nil {
					out, s = append(out, flipped(b, first)), s[1:]
					continue
				}
				r, size := utf8.DecodeRune(s)
				out, s = utf8.AppendRune(out, toCase(which, r, exceptions)), s[size:]
			}
			return out
		})
	}
}

func flipped(b, first byte) byte { return b ^ byte(oneIf(b-first < 26))<<5 }

// flipASCII changes the case of the 26 letters from first on, eight bytes at a time.
func flipASCII(s []byte, first byte) {
	const ones = 0x0101010101010101
	toFirst, pastLast := ones*uint64(0x80-first), ones*uint64(0x80-first-26)
	for ; len(s) >= 8; s = s[8:] {
		word := binary.LittleEndian.Uint64(s)
		binary.LittleEndian.PutUint64(s, word^((word+toFirst)&^(word+pastLast)&highBits)>>2)
	}
	for i, b := range s {
		s[i] = flipped(b, first)
	}
}

func initCap(c *typed.Call, setting *typed.Setting[locale]) {
	c.EachText(func(out []byte, row int) []byte {
		exceptions, _ := setting.At(c, row)
		which := unicode.UpperCase
		for s := c.Text(0, row); len(s) > 0; {
			r, size := utf8.DecodeRune(s)
			out, s = utf8.AppendRune(out, toCase(which, r, exceptions)), s[size:]
			which = unicode.UpperCase
			if unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r) {
				which = unicode.LowerCase
			}
		}
		return out
	})
}
