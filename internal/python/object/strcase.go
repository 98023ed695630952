package object

import (
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/penstock-etl/penstock/internal/ascii"
)

func inCase(s string, changeASCII func([]byte), caser func(language.Tag, ...cases.Option) cases.Caser) Value {
	if !isASCII(s) {
		return Str(caser(language.Und).String(s))
	}
	changed, text := newStr(len(s))
	copy(text, s)
	changeASCII(text)
	return changed
}

func upper(s string) string { return AsStr(inCase(s, ascii.Upper, cases.Upper)) }
func lower(s string) string { return AsStr(inCase(s, ascii.Lower, cases.Lower)) }

func titleChar(r rune) string {
	if r <= unicode.MaxASCII {
		return string(unicode.ToUpper(r))
	}
	return cases.Title(language.Und).String(string(r))
}

func isUpper(r rune) bool {
	return unicode.IsUpper(r) || r > 0xff && unicode.Is(unicode.Other_Uppercase, r)
}
func isLower(r rune) bool {
	return unicode.IsLower(r) || r > 0x7f && unicode.Is(unicode.Other_Lowercase, r)
}
func isCased(r rune) bool { return isLower(r) || isUpper(r) || unicode.IsTitle(r) }

// Capitalize is str.capitalize.
func Capitalize(s string) string {
	for _, first := range s {
		// The rest is lowered with its first letter in place, on which a final sigma depends.
		return titleChar(first) + lower(s)[len(lower(string(first))):]
	}
	return ""
}

func title(s string) string {
	var out strings.Builder
	for s != "" {
		rest := strings.TrimLeftFunc(s, isCased)
		out.WriteString(Capitalize(s[:len(s)-len(rest)]))
		s = strings.TrimLeftFunc(rest, func(r rune) bool { return !isCased(r) })
		out.WriteString(rest[:len(rest)-len(s)])
	}
	return out.String()
}

func swapCase(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case r == 'Σ':
			panic(Unsupported("swapcase of a Greek sigma"))
		case isUpper(r):
			out.WriteString(lower(string(r)))
		case isLower(r):
			out.WriteString(upper(string(r)))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// otherDigits are the characters that are digits but not decimal: superscripts, circled digits and the like.
var otherDigits = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0xb2, Hi: 0xb3, Stride: 1}, {Lo: 0xb9, Hi: 0xb9, Stride: 1}, {Lo: 0x1369, Hi: 0x1371, Stride: 1},
		{Lo: 0x19da, Hi: 0x2070, Stride: 0x696}, {Lo: 0x2074, Hi: 0x2079, Stride: 1}, {Lo: 0x2080, Hi: 0x2089, Stride: 1},
		{Lo: 0x2460, Hi: 0x2468, Stride: 1}, {Lo: 0x2474, Hi: 0x247c, Stride: 1}, {Lo: 0x2488, Hi: 0x2490, Stride: 1},
		{Lo: 0x24ea, Hi: 0x24ea, Stride: 1}, {Lo: 0x24f5, Hi: 0x24fd, Stride: 1}, {Lo: 0x24ff, Hi: 0x24ff, Stride: 1},
		{Lo: 0x2776, Hi: 0x277e, Stride: 1}, {Lo: 0x2780, Hi: 0x2788, Stride: 1}, {Lo: 0x278a, Hi: 0x2792, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x10a40, Hi: 0x10a43, Stride: 1}, {Lo: 0x10e60, Hi: 0x10e68, Stride: 1},
		{Lo: 0x11052, Hi: 0x1105a, Stride: 1}, {Lo: 0x1f100, Hi: 0x1f10a, Stride: 1},
	},
}

// hanNumerals are letters that Unicode also gives a numeric value.
const hanNumerals = "㐅㒃㠪㭍一七万三九二五亿什仟仨伍佰億兆兩八六十千卄卅卌叁参參叄四壱壹幺廾廿弌弍弎弐拾捌柒漆玖百肆萬貮貳贰阡陆陌陸零"

// IsAlnum is str.isalnum for one character.
func IsAlnum(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func every(s string, test func(rune) bool) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return !test(r) })
}

func isTitle(s string) bool {
	inWord, any := false, false
	for _, r := range s {
		if isCased(r) && isLower(r) != inWord {
			return false
		}
		inWord = isCased(r)
		any = any || inWord
	}
	return any
}

// IsIdentifier is str.isidentifier.
func IsIdentifier(s string) bool {
	for i, r := range s {
		if r != '_' && !unicode.In(r, unicode.L, unicode.Nl) && (i == 0 || !unicode.In(r, unicode.Nd, unicode.Mn, unicode.Mc, unicode.Pc)) {
			return false
		}
	}
	return s != ""
}

func init() {
	method := Methods[Str](StrType)
	method("upper()", func(s Str, _ Args) Value { return inCase(string(s), ascii.Upper, cases.Upper) })
	method("lower()", func(s Str, _ Args) Value { return inCase(string(s), ascii.Lower, cases.Lower) })
	for name, convert := range map[string]func(string) string{
		"title": title, "capitalize": Capitalize, "swapcase": swapCase,
		"casefold": func(s string) string { return cases.Fold().String(s) },
	} {
		method(name+"()", func(s Str, _ Args) Value { return Str(convert(string(s))) })
	}
	for name, test := range map[string]func(rune) bool{
		"isalpha": unicode.IsLetter, "isalnum": IsAlnum, "isdecimal": unicode.IsDigit, "isspace": IsSpace,
		"isdigit":   func(r rune) bool { return unicode.IsDigit(r) || unicode.Is(otherDigits, r) },
		"isnumeric": func(r rune) bool { return unicode.IsNumber(r) || strings.ContainsRune(hanNumerals, r) },
	} {
		method(name+"()", func(s Str, _ Args) Value { return Bool(s != "" && every(string(s), test)) })
	}
	allCased := func(test func(rune) bool) func(string) bool {
		return func(s string) bool {
			return strings.ContainsFunc(s, test) && every(s, func(r rune) bool { return test(r) || !isCased(r) })
		}
	}
	for name, test := range map[string]func(string) bool{
		"isupper": allCased(isUpper), "islower": allCased(isLower), "istitle": isTitle, "isascii": isASCII,
		"isidentifier": IsIdentifier, "isprintable": func(s string) bool { return every(s, unicode.IsPrint) },
	} {
		method(name+"()", func(s Str, _ Args) Value { return Bool(test(string(s))) })
	}
}
