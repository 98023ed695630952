package object

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

// ToStr is str(v).
func ToStr(v Value) string {
	switch x := v.(type) {
	case Str:
		return string(x)
	case Int:
		return x.String()
	case Object:
		if text := Special(v, "__str__"); text != nil {
			return AsStr(text)
		}
	}
	return Repr(v)
}

// AppendStr appends str(v).
func AppendStr(b []byte, v Value) []byte {
	switch x := v.(type) {
	case Int:
		return strconv.AppendInt(b, int64(x), 10)
	case Float:
		return AppendFloat(b, float64(x))
	case Str:
		return append(b, x...)
	}
	return append(b, ToStr(v)...)
}

// Repr is repr(v).
func Repr(v Value) string {
	var p printer
	p.value(v)
	return string(p.out)
}

// Convert applies the !s, !r or !a of a format field.
func Convert(v Value, conversion byte) Value {
	switch conversion {
	case 's':
		return Str(ToStr(v))
	case 'r':
		return Str(Repr(v))
	case 'a':
		return Str(Encode(Repr(v), "ascii", "backslashreplace"))
	}
	panic(ValueError.Errorf("Unknown conversion specifier %c", conversion))
}

type printer struct {
	out  []byte
	open []Value // the containers being printed
}

func (p *printer) text(s string) { p.out = append(p.out, s...) }

func (p *printer) value(v Value) {
	CheckBytes(len(p.out))
	switch x := v.(type) {
	case Int, Float:
		p.out = AppendStr(p.out, v)
	case Bool, starlark.NoneType:
		p.text(v.String())
	case BigInt:
		p.text(bigText(x.N))
	case Str:
		p.out = appendQuoted(p.out, string(x), false)
	case Bytes:
		p.out = appendQuoted(append(p.out, 'b'), string(x), true)
	case *List:
		p.items(v, "[", x.Items, "]")
	case Tuple:
		if len(x) == 1 {
			p.items(v, "(", x, ",)")
		} else {
			p.items(v, "(", x, ")")
		}
	case *Set:
		p.set(x)
	case *singleton:
		p.text(x.name)
	case *Type:
		p.text("<class '" + strings.TrimPrefix(x.Module+"."+x.Name, ".") + "'>")
	default:
		p.object(v)
	}
}

func (p *printer) object(v Value) {
	if text := Special(v, "__repr__"); text != nil {
		p.text(AsStr(text))
		return
	}
	switch x := v.(type) {
	case *Dict:
		p.dict(x)
	case *Builtin:
		p.text("<built-in function " + x.Name + ">")
	case *Function:
		p.out = fmt.Appendf(p.out, "<function %s at %#x>", x.Name, address(v))
	case *Instance, *Iterator:
		t := TypeOf(v)
		p.out = fmt.Appendf(p.out, "<%s object at %#x>", strings.TrimPrefix(t.Module+"."+t.Name, "."), address(v))
	default:
		panic(Unsupported("printing a %s", TypeName(v)))
	}
}

// nest prints the inside of a container, or dots if that is already being printed.
func (p *printer) nest(container Value, opening, closing string, inside func()) {
	p.text(opening)
	if slices.ContainsFunc(p.open, func(v Value) bool { return Is(v, container) }) {
		p.text("...")
	} else {
		deeper(len(p.open))
		p.open = append(p.open, container)
		inside()
		p.open = p.open[:len(p.open)-1]
	}
	p.text(closing)
}

func (p *printer) items(container Value, opening string, items []Value, closing string) {
	p.nest(container, opening, closing, func() {
		for i, item := range items {
			if i > 0 {
				p.text(", ")
			}
			p.value(item)
		}
	})
}

func (p *printer) dict(d *Dict) {
	opening, closing := "{", "}"
	if d.Factory != nil {
		opening, closing = "defaultdict("+Repr(d.Factory)+", {", "})"
	}
	p.nest(d, opening, closing, func() {
		separator := ""
		for key, value := range d.All() {
			p.text(separator)
			p.value(key)
			p.text(": ")
			p.value(value)
			separator = ", "
		}
	})
}

func (p *printer) set(s *Set) {
	switch {
	case s.used == 0:
		p.text(TypeName(s) + "()")
	case s.frozen:
		p.items(s, "frozenset({", s.values(), "})")
	default:
		p.items(s, "{", s.values(), "}")
	}
}

func appendQuoted(b []byte, s string, bytewise bool) []byte {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	b = append(b, byte(quote))
	for s != "" {
		r, size := rune(s[0]), 1
		if !bytewise {
			r, size = utf8.DecodeRuneInString(s)
		}
		switch named := strings.IndexRune("\t\n\r\\", r); {
		case named >= 0:
			b = append(b, '\\', `tnr\`[named])
		case r == quote:
			b = append(b, '\\', byte(quote))
		case !unicode.IsPrint(r) || bytewise && r >= utf8.RuneSelf:
			b = appendEscape(b, r)
		default:
			b = append(b, s[:size]...)
		}
		s = s[size:]
	}
	return append(b, byte(quote))
}

func appendEscape(b []byte, r rune) []byte {
	switch {
	case r <= 0xff:
		return fmt.Appendf(b, `\x%02x`, r)
	case r <= 0xffff:
		return fmt.Appendf(b, `\u%04x`, r)
	}
	return fmt.Appendf(b, `\U%08x`, r)
}
