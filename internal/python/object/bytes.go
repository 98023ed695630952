package object

import (
	"encoding/hex"
	"strings"
)

type byteArray struct {
	Base
	data []byte
}

var byteArrayType = NewType("bytearray", ObjectType)

func (*byteArray) Class() *Type  { return byteArrayType }
func (b *byteArray) Truth() Bool { return len(b.data) > 0 }

func (b *byteArray) extend(more string) {
	CheckBytes(len(b.data) + len(more))
	b.data = append(b.data, more...)
}

func bytesLike(v Value) (string, bool) {
	if b, ok := v.(*byteArray); ok {
		return string(b.data), true
	}
	b, ok := v.(Bytes)
	return string(b), ok
}

// IsBytes reports whether v is a bytes or a bytearray.
func IsBytes(v Value) bool { return TypeOf(v) == bytesType || TypeOf(v) == byteArrayType }

// AsBytes returns the content of v, which must be a bytes or a bytearray.
func AsBytes(v Value) string {
	b, ok := bytesLike(v)
	if !ok {
		panic(TypeError.Errorf("a bytes-like object is required, not '%s'", TypeName(v)))
	}
	return b
}

// toBytes also accepts an iterable of ints.
func toBytes(v Value) string {
	if b, ok := bytesLike(v); ok {
		return b
	}
	var data []byte
	for _, item := range Items(v) {
		n := AsIndex(item)
		if n < 0 || n > 0xff {
			panic(ValueError.Errorf("bytes must be in range(0, 256)"))
		}
		data = append(data, byte(n))
	}
	return string(data)
}

func newBytes(a Args) string {
	switch source := a.Or(0, Bytes("")); {
	case a.V[1] != nil:
		return Encode(a.Str(0), a.Str(1), a.StrOr(2, "strict"))
	case TypeOf(source) == StrType:
		panic(TypeError.Errorf("string argument without an encoding"))
	case IsInt(source) && a.Int(0) < 0:
		panic(ValueError.Errorf("negative count"))
	case IsInt(source):
		return repeatText("\x00", a.Int(0))
	default:
		return toBytes(source)
	}
}

// Most methods of bytes are those of str, applied to a text in which every byte that bytes give no
// case, class or spacing stands as a private-use character.
const standIn = 0xe000

func bytesAsText(v Value) Value {
	if items, ok := AsSequence(v); ok {
		return mapItems(items, bytesAsText)
	}
	if v == nil || IsInt(v) || IsNone(v) {
		return v
	}
	var text strings.Builder
	for _, c := range []byte(AsBytes(v)) {
		if c >= 0x80 || 0x1c <= c && c <= 0x1f {
			text.WriteRune(standIn + rune(c))
		} else {
			text.WriteByte(c)
		}
	}
	return Str(text.String())
}

func textAsBytes(v Value) Value {
	switch x := v.(type) {
	case *List:
		return NewList(mapItems(x.Items, textAsBytes))
	case Tuple:
		return mapItems(x, textAsBytes)
	case Str:
		var data []byte
		for _, r := range x {
			data = append(data, byte(r))
		}
		return Bytes(data)
	}
	return v
}

func mapItems(items []Value, convert func(Value) Value) Tuple {
	converted := make(Tuple, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func borrowStrMethod(name string) {
	bytesType.Members[name] = &Builtin{
		Signature: Signature{Name: name, Params: []string{"*", "**"}, Optional: []bool{true, true}, VarArgs: true, VarKeywords: true},
		owner:     bytesType,
		fn: func(a Args) Value {
			args, keywords := a.Rest(0), a.Keywords()
			if len(args) > 1 && IsInt(args[1]) && (name == "count" || strings.HasSuffix(name, "find") || strings.HasSuffix(name, "index")) {
				args[1] = Bytes(toBytes(args[1:2]))
			}
			if len(args) > 1 && name == "join" {
				args[1] = Tuple(Items(args[1]))
			}
			for key, value := range keywords.All() {
				keywords.Set(key, bytesAsText(value))
			}
			return textAsBytes(a.In.CallWith(StrType.Members[name], mapItems(args, bytesAsText), keywords))
		},
	}
}

func init() {
	const borrowed = "capitalize center count endswith find index isalnum isalpha isdigit islower isspace istitle isupper " +
		"join ljust lower lstrip partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip " +
		"split startswith strip swapcase title upper zfill"
	for name := range strings.FieldsSeq(borrowed) {
		borrowStrMethod(name)
	}
	bytesType.Lacks = "expandtabs maketrans translate"
	byteArrayType.Lacks = borrowed + " expandtabs maketrans translate splitlines fromhex clear copy insert pop remove reverse"
	bytesType.Constructor("(source=, encoding=, errors=)", func(a Args) Value { return Bytes(newBytes(a)) })
	byteArrayType.Constructor("(source=, encoding=, errors=)", func(a Args) Value { return &byteArray{data: []byte(newBytes(a))} })
	bytesType.Static("fromhex(string)", func(a Args) Value {
		var data []byte
		for group := range strings.FieldsSeq(a.Str(0)) {
			var err error
			if data, err = hex.AppendDecode(data, []byte(group)); err != nil {
				panic(ValueError.Errorf("non-hexadecimal number found in fromhex() arg"))
			}
		}
		return Bytes(data)
	})
	Methods[Bytes](bytesType)("splitlines(keepends=)", func(b Bytes, a Args) Value {
		return textAsBytes(StrList(splitLines(AsStr(bytesAsText(b)), "\r\n", a.Flag(0))))
	})
	for _, t := range []*Type{bytesType, byteArrayType} {
		method := Methods[Value](t)
		method("decode(encoding=, errors=)", func(b Value, a Args) Value {
			return Str(Decode(AsBytes(b), a.StrOr(0, "utf-8"), a.StrOr(1, "strict")))
		})
		method("isascii()", func(b Value, _ Args) Value { return Bool(isASCII(AsBytes(b))) })
		method("hex(sep=)", func(b Value, a Args) Value {
			var pairs []string
			for _, c := range []byte(AsBytes(b)) {
				pairs = append(pairs, hex.EncodeToString([]byte{c}))
			}
			return Str(strings.Join(pairs, a.StrOr(0, "")))
		})
	}
	byteArrayType.Members["__hash__"] = None
	byteArrayType.Refuse("__mod__ __rmul__ __imul__")
	method := Methods[*byteArray](byteArrayType)
	method("__len__()", func(b *byteArray, _ Args) Value { return Int(len(b.data)) })
	method("__repr__()", func(b *byteArray, _ Args) Value { return Str("bytearray(" + Repr(Bytes(b.data)) + ")") })
	method("append(item)", func(b *byteArray, a Args) Value { b.extend(toBytes(Tuple(a.V))); return nil })
	method("extend(iterable)", func(b *byteArray, a Args) Value { b.extend(toBytes(a.V[0])); return nil })
	method("__iadd__(other)", func(b *byteArray, a Args) Value { b.extend(AsBytes(a.V[0])); return b })
	method("__add__(other)", func(b *byteArray, a Args) Value { return &byteArray{data: []byte(AsBytes(b) + AsBytes(a.V[0]))} })
	method("__mul__(count)", func(b *byteArray, a Args) Value { return &byteArray{data: []byte(repeatText(AsBytes(b), a.Int(0)))} })
}
