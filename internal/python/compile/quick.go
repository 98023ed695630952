package compile

import (
	"bytes"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/ascii"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	py "github.com/penstock-etl/penstock/internal/python/object"
)

// quickText appends the result of a method of str, or reports false to leave s to the interpreter's code.
type quickText func(out, s []byte) ([]byte, bool)

// quickMethod returns the shortcut for a method with the given arguments, or nil if it has none.
func quickMethod(name string, args []py.Value) quickText {
	var texts []string
	for _, arg := range args {
		if s, ok := arg.(py.Str); ok {
			texts = append(texts, string(s))
		}
	}
	switch strips := name == "strip" || name == "lstrip" || name == "rstrip"; {
	case strips && len(args) == 0:
		return stripping(asciiSpaces, true, name != "rstrip", name != "lstrip")
	case strips && len(args) == 1 && len(texts) == 1 && ascii.Only([]byte(texts[0])):
		return stripping(texts[0], false, name != "rstrip", name != "lstrip")
	case name == "replace" && len(args) == 2 && len(texts) == 2 && texts[0] != "":
		return replacing([]byte(texts[0]), []byte(texts[1]))
	case name == "zfill" && len(args) == 1:
		if width, ok := args[0].(py.Int); ok && width <= longestConstant {
			return func(out, s []byte) ([]byte, bool) { return appendZeroFilled(out, s, int(width)), ascii.Only(s) }
		}
	case (name == "title" || name == "capitalize") && len(args) == 0:
		return capitalizing(name == "title")
	}
	return nil
}

const asciiSpaces = " \t\n\v\f\r\x1c\x1d\x1e\x1f"

// stripping strips a set of ASCII characters. If others may be stripped too, it leaves a text that ends in one.
func stripping(set string, othersToo, left, right bool) quickText {
	var strips [256]bool
	for _, b := range []byte(set) {
		strips[b] = true
	}
	return func(out, s []byte) ([]byte, bool) {
		for left && len(s) > 0 && strips[s[0]] {
			s = s[1:]
		}
		for right && len(s) > 0 && strips[s[len(s)-1]] {
			s = s[:len(s)-1]
		}
		return typed.Append(out, s), !othersToo || len(s) == 0 || s[0]|s[len(s)-1] < utf8.RuneSelf
	}
}

func replacing(old, replacement []byte) quickText {
	return func(out, s []byte) ([]byte, bool) {
		for len(out) <= mostTextBytes {
			before, after, found := bytes.Cut(s, old)
			if out = typed.Append(out, before); !found {
				return out, true
			}
			out, s = append(out, replacement...), after
		}
		return nil, false
	}
}

func appendZeroFilled(out, s []byte, width int) []byte {
	zeros := max(width, 0) - len(s)
	if len(s) > 0 && (s[0] == '+' || s[0] == '-') {
		out, s = append(out, s[0]), s[1:]
	}
	for range zeros {
		out = append(out, '0')
	}
	return typed.Append(out, s)
}

func capitalizing(everyWord bool) quickText {
	return func(out, s []byte) ([]byte, bool) {
		starts := true
		for _, b := range s {
			isLetter := (b|0x20)-'a' < 26
			if isLetter && starts {
				b &^= 0x20
			} else if isLetter {
				b |= 0x20
			}
			out, starts = append(out, b), everyWord && !isLetter
		}
		return out, ascii.Only(s)
	}
}
