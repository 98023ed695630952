// Package json is Python's json module. Go's own cannot serve: it sorts keys, knows no NaN and words
// its errors differently, and scripts see all three.
package json

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf16"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// maxDepth is CPython's recursion limit, which also catches a container that holds itself.
const maxDepth = 1000

const (
	encodeOptions = "*, indent=, separators=, default=, sort_keys=, ensure_ascii=, allow_nan=)"
	decodeOptions = "*, object_hook=, object_pairs_hook=, parse_float=, parse_int=)"
)

// Define fills the module.
func Define(m *py.Module) {
	m.Types(decodeError)
	m.Members["decoder"] = m
	m.Func("dumps(obj, "+encodeOptions, func(a py.Args) py.Value { return dumps(a.V[0], py.Args{In: a.In, V: a.V[1:]}) })
	m.Func("dump(obj, fp, "+encodeOptions, func(a py.Args) py.Value {
		a.In.Call(py.GetAttr(a.V[1], "write"), dumps(a.V[0], py.Args{In: a.In, V: a.V[2:]}))
		return nil
	})
	m.Func("loads(s, "+decodeOptions, func(a py.Args) py.Value { return loads(a.V[0], a) })
	m.Func("load(fp, "+decodeOptions, func(a py.Args) py.Value { return loads(a.In.Call(py.GetAttr(a.V[0], "read")), a) })
}

// Encoder writes values as JSON.
type Encoder struct {
	// Comma and Colon are the separators.
	Comma, Colon string
	// Default, if set, replaces a value that JSON has no form for.
	Default func(py.Value) py.Value

	indented, sorted, ascii, finite bool
	indent                          string
}

func dumps(v py.Value, options py.Args) py.Value {
	in := options.In
	e := Encoder{
		Comma: ", ", Colon: ": ", indented: options.Has(0), sorted: options.Flag(3),
		ascii: options.V[4] == nil || options.Flag(4), finite: options.V[5] != nil && !options.Flag(5),
	}
	if e.indented {
		indent := options.V[0]
		if py.IsInt(indent) {
			indent = py.Binary(py.Mul, py.Str(" "), indent)
		}
		e.Comma, e.indent = ",", py.AsStr(indent)
	}
	if options.Has(1) {
		pair := py.Unpack(options.V[1], 2, -1).(py.Tuple)
		e.Comma, e.Colon = py.AsStr(pair[0]), py.AsStr(pair[1])
	}
	if fallback := options.V[2]; options.Has(2) {
		e.Default = func(v py.Value) py.Value { return in.Call(fallback, v) }
	}
	return py.Str(e.Append(make([]byte, 0, 128), v))
}

// Append appends the JSON for v.
func (e *Encoder) Append(b []byte, v py.Value) []byte { return e.value(b, v, 0) }

func (e *Encoder) value(b []byte, v py.Value, depth int) []byte {
	if py.CheckBytes(len(b)); depth > maxDepth {
		panic(py.ValueError.Errorf("Circular reference detected"))
	}
	if text, ok := e.scalar(b, v); ok {
		return text
	}
	if items, ok := py.AsSequence(v); ok {
		b = append(b, '[')
		for i, item := range items {
			b = e.value(e.separate(b, i, depth+1), item, depth+1)
		}
		return e.closeWith(b, ']', len(items), depth)
	}
	switch x := v.(type) {
	case py.Str:
		return e.text(b, string(x))
	case *py.Dict:
		return e.object(b, x, depth)
	}
	if e.Default == nil {
		panic(py.TypeError.Errorf("Object of type %s is not JSON serializable", py.TypeOf(v).Name))
	}
	return e.value(b, e.Default(v), depth+1)
}

// scalar appends a number, a bool or None.
func (e *Encoder) scalar(b []byte, v py.Value) ([]byte, bool) {
	switch x := v.(type) {
	case py.Bool:
		return append(b, strings.ToLower(x.String())...), true
	case py.Int, py.BigInt:
		return py.AppendStr(b, v), true
	case py.Float:
		if f := float64(x); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return py.AppendFloat(b, f), true
		}
		if e.finite {
			panic(py.ValueError.Errorf("Out of range float values are not JSON compliant"))
		}
		return append(b, strings.NewReplacer("nan", "NaN", "inf", "Infinity").Replace(py.Repr(v))...), true
	}
	if py.IsNone(v) {
		return append(b, "null"...), true
	}
	return b, false
}

func (e *Encoder) separate(b []byte, index, depth int) []byte {
	if index > 0 {
		b = append(b, e.Comma...)
	}
	if e.indented {
		b = append(append(b, '\n'), strings.Repeat(e.indent, depth)...)
	}
	return b
}

func (e *Encoder) closeWith(b []byte, bracket byte, count, depth int) []byte {
	if count > 0 {
		b = e.separate(b, 0, depth)
	}
	return append(b, bracket)
}

func (e *Encoder) object(b []byte, d *py.Dict, depth int) []byte {
	if e.sorted {
		pairs := py.Items(py.Special(d, "items"))
		py.Sort(pairs, nil, false)
		d = &py.Dict{}
		d.Update(py.Tuple(pairs))
	}
	b = append(b, '{')
	count := 0
	for key, value := range d.All() {
		name, isText := key.(py.Str)
		if !isText {
			text, ok := e.scalar(nil, key)
			if !ok {
				panic(py.TypeError.Errorf("keys must be str, int, float, bool or None, not %s", py.TypeName(key)))
			}
			name = py.Str(text)
		}
		b = e.text(e.separate(b, count, depth+1), string(name))
		b = e.value(append(b, e.Colon...), value, depth+1)
		count++
	}
	return e.closeWith(b, '}', count, depth)
}

// The characters with a short escape, and the letters of those escapes.
const escaped, escapeLetters = "\"\\\b\f\n\r\t/", `"\bfnrt/`

func (e *Encoder) text(b []byte, s string) []byte {
	b = append(b, '"')
	for _, r := range s {
		switch {
		case r >= ' ' && r <= '~' && r != '"' && r != '\\':
			b = append(b, byte(r))
		case r > '~' && !e.ascii:
			b = append(b, string(r)...)
		case strings.ContainsRune(escaped, r):
			b = append(b, '\\', escapeLetters[strings.IndexRune(escaped, r)])
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				b = fmt.Appendf(b, `\u%04x`, unit)
			}
		}
	}
	return append(b, '"')
}
