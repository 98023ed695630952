package function

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/ascii"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/expr/typed"
)

func caseFunctions() []Function {
	return []Function{
		{
			"upper(s text, [locale text])", "`s` in capitals. The locales `'tr'` and `'az'` pair i with İ and ı with I.",
			"upper('émile')", "ÉMILE", bindCase(changeCase(unicode.UpperCase, 'a', ascii.Upper)),
		},
		{
			"lower(s text, [locale text])", "`s` in small letters.",
			"lower('ISPARTA', 'tr')", "ısparta", bindCase(changeCase(unicode.LowerCase, 'A', ascii.Lower)),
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

// twoByteCases has the capital and the small form of each character that takes
// up to two bytes, which spares most alphabets a search of Unicode's tables.
var twoByteCases = sync.OnceValue(func() (cases *[0x800][2]rune) {
	cases = new([0x800][2]rune)
	for r := range rune(len(cases)) {
		cases[r] = [2]rune{unicode.UpperCase: unicode.ToUpper(r), unicode.LowerCase: unicode.ToLower(r)}
	}
	return cases
})

func toCase(which int, r rune, exceptions locale, cases *[0x800][2]rune) rune {
	const firstCaseless, lastCaseless = 0x2e00, 0xa63f // Chinese, Japanese and their punctuation
	switch {
	case exceptions != nil && which == unicode.LowerCase:
		return exceptions.ToLower(r)
	case exceptions != nil:
		return exceptions.ToUpper(r)
	case int(r) < len(cases):
		return cases[r][which]
	case firstCaseless <= r && r <= lastCaseless:
		return r
	}
	return unicode.To(which, r)
}

// changeCase returns the kernel that changes to one case, given the first ASCII letter of the other.
func changeCase(which int, first byte, change func([]byte)) func(*typed.Call, *typed.Setting[locale]) {
	return func(c *typed.Call, setting *typed.Setting[locale]) {
		in := c.Args[0]
		if exceptions, constant := setting.Constant(); constant && exceptions == nil && ascii.Only(in.Data) {
			copy(c.Out.Offsets, in.Offsets)
			c.Out.Data = append(c.Out.Data, in.Data...)
			change(c.Out.Data)
			return
		}
		cases := twoByteCases()
		c.EachText(func(out []byte, row int) []byte {
			exceptions, _ := setting.At(c, row)
			s := c.Text(0, row)
			if exceptions == nil && ascii.Only(s) {
				out = typed.Append(out, s)
				change(out[len(out)-len(s):])
				return out
			}
			for len(s) > 0 {
				if b := s[0]; b < utf8.RuneSelf && exceptions == nil {
					out, s = append(out, flipped(b, first)), s[1:]
					continue
				}
				r, size := utf8.DecodeRune(s)
				out, s = utf8.AppendRune(out, toCase(which, r, exceptions, cases)), s[size:]
			}
			return out
		})
	}
}

func flipped(b, first byte) byte { return b ^ byte(int32(bit.Of(b-first < 26)))<<5 }

func initCap(c *typed.Call, setting *typed.Setting[locale]) {
	cases := twoByteCases()
	c.EachText(func(out []byte, row int) []byte {
		exceptions, _ := setting.At(c, row)
		which := unicode.UpperCase
		for s := c.Text(0, row); len(s) > 0; {
			r, size := utf8.DecodeRune(s)
			out, s = utf8.AppendRune(out, toCase(which, r, exceptions, cases)), s[size:]
			which = unicode.UpperCase
			if r < utf8.RuneSelf && ((byte(r)|0x20)-'a' < 26 || isDigit(byte(r))) || r >= utf8.RuneSelf && unicode.In(r, unicode.L, unicode.Nd, unicode.M) {
				which = unicode.LowerCase
			}
		}
		return out
	})
}
