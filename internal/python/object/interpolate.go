package object

import "strings"

// braceFormat is str.format.
func braceFormat(format string, args []Value, keywords Value) Value {
	f := braceFormatter{args: args, keywords: keywords}
	return Str(f.expand(format))
}

type braceFormatter struct {
	args     []Value
	keywords Value
	next     int // of automatic numbering; -1 once a field has been numbered by hand
}

func (f *braceFormatter) expand(format string) string {
	var out strings.Builder
	for {
		i := strings.IndexAny(format, "{}")
		if i < 0 {
			return out.String() + format
		}
		out.WriteString(format[:i])
		brace, rest := format[i], format[i+1:]
		if rest != "" && rest[0] == brace {
			out.WriteByte(brace)
			format = rest[1:]
			continue
		}
		if brace == '}' || rest == "" {
			panic(ValueError.Errorf("Single '%c' encountered in format string", brace))
		}
		end := closingBrace(rest)
		out.WriteString(f.field(rest[:end]))
		CheckBytes(out.Len())
		format = rest[end+1:]
	}
}

func closingBrace(s string) int {
	depth := 0
	for i := range len(s) {
		switch s[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth < 0 {
				return i
			}
		}
	}
	panic(ValueError.Errorf("expected '}' before end of string"))
}

// cutBefore splits s before the first of the given characters.
func cutBefore(s, chars string) (head, rest string) {
	if i := strings.IndexAny(s, chars); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

func fieldKey(name string) Value {
	if n, rest := cutNumber(name); n >= 0 && rest == "" {
		return Int(n)
	}
	return Str(name)
}

func (f *braceFormatter) field(field string) string {
	name, rest := cutBefore(field, ".[!:")
	v := f.argument(name)
	for rest != "" && rest[0] != ':' {
		switch rest[0] {
		case '.':
			name, rest = cutBefore(rest[1:], ".[!:")
			v = GetAttr(v, name)
		case '[':
			name, rest, _ = strings.Cut(rest[1:], "]")
			v = GetItem(v, fieldKey(name))
		default:
			if name, rest = cutBefore(rest, ":"); len(name) != 2 || name[0] != '!' {
				panic(ValueError.Errorf("expected ':' after conversion specifier"))
			}
			v = Convert(v, name[1])
		}
	}
	return Format(v, f.expand(strings.TrimPrefix(rest, ":")))
}

func (f *braceFormatter) argument(name string) Value {
	index, numbered := fieldKey(name).(Int)
	switch {
	case name == "" && f.next < 0:
		panic(ValueError.Errorf("cannot switch from manual field specification to automatic field numbering"))
	case name == "":
		index, f.next = Int(f.next), f.next+1
	case !numbered:
		return GetItem(f.keywords, Str(name))
	case f.next > 0:
		panic(ValueError.Errorf("cannot switch from automatic field numbering to manual field specification"))
	default:
		f.next = -1
	}
	if int(index) >= len(f.args) {
		panic(IndexError.Errorf("Replacement index %d out of range for positional args tuple", index))
	}
	return f.args[index]
}

// percentFormat is format % operand.
func percentFormat(format string, operand Value) Value {
	if args, ok := asTuple(operand); ok {
		return PercentFormat(format, args)
	}
	f := percentFormatter{rest: format, args: []Value{operand}}
	if t := TypeOf(operand); t != StrType && t.Lookup("__getitem__") != nil {
		f.mapping = operand
	}
	return f.expand(format)
}

// PercentFormat is format % tuple(args).
func PercentFormat(format string, args []Value) Value {
	f := percentFormatter{rest: format, args: args}
	return f.expand(format)
}

type percentFormatter struct {
	rest    string
	args    []Value
	mapping Value
}

func (f *percentFormatter) take() Value {
	if len(f.args) == 0 {
		panic(TypeError.Errorf("not enough arguments for format string"))
	}
	v := f.args[0]
	f.args = f.args[1:]
	return v
}

func (f *percentFormatter) accept(c byte) bool {
	if f.rest == "" {
		panic(ValueError.Errorf("incomplete format"))
	}
	found := f.rest[0] == c
	if found {
		f.rest = f.rest[1:]
	}
	return found
}

func (f *percentFormatter) expand(format string) Value {
	out := make([]byte, 0, 128)
	for f.rest != "" {
		first, rest := f.rest[0], f.rest[1:]
		switch f.rest = rest; {
		case first != '%':
			out = append(out, first)
		case rest == "":
			panic(ValueError.Errorf("incomplete format"))
		case rest[0] == '%':
			out, f.rest = append(out, '%'), rest[1:]
		case len(f.args) > 0 && (rest[0] == 's' || rest[0] == 'd' && TypeOf(f.args[0]) == IntType):
			out = AppendStr(out, f.args[0])
			f.rest, f.args = rest[1:], f.args[1:]
		default:
			out = append(out, f.directive(format)...)
		}
		CheckBytes(len(out))
	}
	if len(f.args) > 0 && f.mapping == nil {
		panic(TypeError.Errorf("not all arguments converted during string formatting"))
	}
	return StrOf(out)
}

func (f *percentFormatter) number() (n int) {
	if f.accept('*') {
		return AsIndex(f.take())
	}
	n, f.rest = cutNumber(f.rest)
	return max(n, 0)
}

func (f *percentFormatter) spec() Spec {
	s := Spec{fill: " ", align: '>', Precision: -1}
	after := strings.TrimLeft(f.rest, "-+ #0")
	flags := f.rest[:len(f.rest)-len(after)]
	f.rest = after
	if s.width = f.number(); s.width < 0 || strings.Contains(flags, "-") {
		s.align, s.width = '<', max(s.width, -s.width)
	}
	if f.accept('.') {
		s.Precision = max(f.number(), 0)
	}
	_ = f.accept('l') || f.accept('h') || f.accept('L') // C's length modifiers mean nothing
	if f.accept(0) || f.rest == "" {
		panic(ValueError.Errorf("incomplete format"))
	}
	if s.Type, f.rest = f.rest[0], f.rest[1:]; strings.IndexByte("srac", s.Type) >= 0 {
		return s
	}
	if strings.Contains(flags, "0") && s.align == '>' {
		s.fill, s.align = "0", '='
	}
	if s.alternate = strings.Contains(flags, "#"); strings.Contains(flags, "+") {
		s.sign = '+'
	} else if strings.Contains(flags, " ") {
		s.sign = ' '
	}
	return s
}

func (f *percentFormatter) directive(format string) string {
	if f.accept('(') {
		if f.mapping == nil {
			panic(TypeError.Errorf("format requires a mapping"))
		}
		var key string
		key, f.rest, _ = strings.Cut(f.rest, ")")
		f.args = []Value{GetItem(f.mapping, Str(key))}
	}
	s := f.spec()
	v := f.take()
	switch s.Type {
	case 's', 'r', 'a':
		v, s.Type = Convert(v, s.Type), 's'
		return s.text(AsStr(v))
	case 'c':
		if !IsInt(v) {
			v = ord(v)
		}
		return s.pad("", AsStr(chr(AsIndex(v))), '>')
	case 'd', 'i', 'u':
		if !isReal(v) && TypeOf(v).Lookup("__int__") == nil {
			panic(TypeError.Errorf("%%%c format: a real number is required, not %s", s.Type, TypeName(v)))
		}
		return s.digits(ToInt(v))
	case 'x', 'X', 'o':
		if !IsInt(v) {
			panic(TypeError.Errorf("%%%c format: an integer is required, not %s", s.Type, TypeName(v)))
		}
		return s.digits(v)
	case 'e', 'E', 'f', 'F', 'g', 'G':
		return s.float(AsFloat(v))
	}
	panic(ValueError.Errorf("unsupported format character '%c' (%#x) at index %d", s.Type, s.Type, len(format)-len(f.rest)-1))
}
