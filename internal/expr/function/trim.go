package function

import (
	"bytes"
	"unicode"
	"unsafe"

	"github.com/penstock-etl/penstock/internal/expr/typed"
)

func trimFunctions() []Function {
	left, right := bindTrim(bytes.TrimLeft), bindTrim(bytes.TrimRight)
	invisible := func(r rune) bool { return r == ' ' || unicode.IsControl(r) }
	return []Function{
		{
			"trim(s text, [set text])", "`s` without the characters of `set`, or blanks, at either end.",
			"trim('  a b  ')", "a b", bindTrim(bytes.Trim),
		},
		{"ltrim(s text, [set text])", "Like `trim`, at the start only.", "ltrim('00420', '0')", "420", left},
		{"rtrim(s text, [set text])", "Like `trim`, at the end only.", "rtrim('1.500', '0')", "1.5", right},
		{"ltrim_blanks(s text)", "`s` without blanks at its start.", "ltrim_blanks('  a')", "a", left},
		{"rtrim_blanks(s text)", "`s` without blanks at its end.", "rtrim_blanks('a  ')", "a", right},
		{
			"ltrim_blanks_ext(s text)", "`s` without blanks and control characters at its start.",
			"ltrim_blanks_ext(chr(9) || ' a')", "a",
			rewriting(func(out, s []byte) []byte { return append(out, bytes.TrimLeftFunc(s, invisible)...) }),
		},
		{
			"rtrim_blanks_ext(s text)", "`s` without blanks and control characters at its end.",
			"rtrim_blanks_ext('a ' || chr(13))", "a",
			rewriting(func(out, s []byte) []byte { return append(out, bytes.TrimRightFunc(s, invisible)...) }),
		},
	}
}

func bindTrim(trim func(s []byte, set string) []byte) Binder {
	return withDefaults(infallible(textType, func(c *typed.Call) {
		c.EachText(func(out []byte, row int) []byte {
			return typed.Append(out, trim(c.Text(0, row), borrow(c.Text(1, row))))
		})
	}), 1, " ")
}

// borrow returns bytes as a string that must not outlive the call it is passed to.
func borrow(s []byte) string { return unsafe.String(unsafe.SliceData(s), len(s)) }
