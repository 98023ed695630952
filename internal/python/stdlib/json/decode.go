package json

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

var decodeError = py.NewType("json.decoder.JSONDecodeError", py.ValueError)

// Decoder reads JSON values from a text.
type Decoder struct {
	Text string
	// pos is the offset of the next byte to read.
	pos int
	// Object, if set, replaces each dict once it is read.
	Object func(*py.Dict) py.Value

	parseFloat, parseInt func(text string) py.Value
}

func loads(source py.Value, a py.Args) py.Value {
	d := Decoder{}
	switch s, isText := source.(py.Str); {
	case isText:
		d.Text = string(s)
	case py.IsBytes(source):
		d.Text = py.Decode(py.AsBytes(source), "utf-8-sig", "strict")
	default:
		panic(py.TypeError.Errorf("the JSON object must be str, bytes or bytearray, not %s", py.TypeOf(source).Name))
	}
	in, objectHook, pairsHook := a.In, a.V[1], a.V[2]
	if a.Has(2) {
		d.Object = func(d *py.Dict) py.Value { return in.Call(pairsHook, py.NewList(py.Items(py.Special(d, "items")))) }
	} else if a.Has(1) {
		d.Object = func(d *py.Dict) py.Value { return in.Call(objectHook, d) }
	}
	hook := func(fn py.Value) func(string) py.Value {
		if py.IsNone(fn) {
			return nil
		}
		return func(text string) py.Value { return in.Call(fn, py.Str(text)) }
	}
	d.parseFloat, d.parseInt = hook(a.V[3]), hook(a.V[4])
	if strings.HasPrefix(d.Text, "\ufeff") {
		d.fail("Unexpected UTF-8 BOM (decode using utf-8-sig)")
	}
	v := d.Value()
	if d.peek(); d.pos < len(d.Text) {
		d.fail("Extra data")
	}
	return v
}

func (d *Decoder) fail(message string) {
	before := d.Text[:d.pos]
	line, column := strings.Count(before, "\n")+1, py.CharCount(before[strings.LastIndexByte(before, '\n')+1:])+1
	e := decodeError.Errorf("%s: line %d column %d (char %d)", message, line, column, py.CharCount(before))
	e.SetAttr("msg", py.Str(message))
	e.SetAttr("doc", py.Str(d.Text))
	e.SetAttr("pos", py.Int(py.CharCount(before)))
	e.SetAttr("lineno", py.Int(line))
	e.SetAttr("colno", py.Int(column))
	panic(e)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (d *Decoder) peek() byte {
	for ; d.pos < len(d.Text); d.pos++ {
		if c := d.Text[d.pos]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (d *Decoder) accept(c byte) bool {
	found := d.peek() == c
	if found {
		d.pos++
	}
	return found
}

var words = []struct {
	text  string
	value py.Value
}{
	{"null", py.None}, {"true", py.True}, {"false", py.False},
	{"NaN", py.Float(math.NaN())}, {"Infinity", py.Float(math.Inf(1))}, {"-Infinity", py.Float(math.Inf(-1))},
}

// Value reads the next value.
func (d *Decoder) Value() py.Value { return d.value(0) }

func (d *Decoder) value(depth int) py.Value {
	if depth > maxDepth {
		panic(py.RecursionError.Errorf("maximum recursion depth exceeded while decoding a JSON document"))
	}
	switch d.peek() {
	case '"':
		return py.Str(d.text())
	case '[':
		list := &py.List{}
		d.members(']', func() { list.Append(d.value(depth + 1)) })
		return list
	case '{':
		return d.object(depth)
	}
	if v := d.number(); v != nil {
		return v
	}
	for _, word := range words {
		if strings.HasPrefix(d.Text[d.pos:], word.text) {
			d.pos += len(word.text)
			return word.value
		}
	}
	d.fail("Expecting value")
	return nil
}

func (d *Decoder) members(closing byte, member func()) {
	if d.pos++; d.accept(closing) {
		return
	}
	for member(); !d.accept(closing); member() {
		if !d.accept(',') {
			d.fail("Expecting ',' delimiter")
		}
	}
}

func (d *Decoder) object(depth int) py.Value {
	dict := py.NewDict(4)
	d.members('}', func() {
		if d.peek() != '"' {
			d.fail("Expecting property name enclosed in double quotes")
		}
		key := d.text()
		if !d.accept(':') {
			d.fail("Expecting ':' delimiter")
		}
		dict.Set(py.Str(key), d.value(depth+1))
	})
	if d.Object != nil {
		return d.Object(dict)
	}
	return dict
}

// digitsAfter returns the end of the digits that follow an optional byte from each of the sets, or
// start if there are none.
func (d *Decoder) digitsAfter(start int, sets ...string) int {
	first := start
	for _, set := range sets {
		if first < len(d.Text) && strings.IndexByte(set, d.Text[first]) >= 0 {
			first++
		}
	}
	end := first
	for end < len(d.Text) && '0' <= d.Text[end] && d.Text[end] <= '9' {
		end++
	}
	if end == first {
		return start
	}
	return end
}

func (d *Decoder) number() py.Value {
	start := d.pos
	whole := d.digitsAfter(start, "-")
	if whole == start {
		return nil
	}
	if digits := strings.TrimPrefix(d.Text[start:whole], "-"); digits[0] == '0' && len(digits) > 1 {
		whole -= len(digits) - 1
		d.pos = whole
	} else if d.pos = d.digitsAfter(whole, "."); d.pos < len(d.Text) && d.Text[d.pos]|0x20 == 'e' {
		d.pos = d.digitsAfter(d.pos, "eE", "+-")
	}
	switch text := d.Text[start:d.pos]; {
	case d.pos == whole && d.parseInt != nil:
		return d.parseInt(text)
	case d.pos == whole && len(text) < 19:
		n, _ := strconv.ParseInt(text, 10, 64)
		return py.Int(n)
	case d.pos == whole:
		return py.ToInt(py.Str(text))
	case d.parseFloat != nil:
		return d.parseFloat(text)
	default:
		f, _ := strconv.ParseFloat(text, 64) // out of range is infinity, as in Python
		return py.Float(f)
	}
}

func (d *Decoder) text() string {
	start := d.pos
	var unescaped []byte
	plain := start + 1 // the start of the bytes not yet in unescaped
	for d.pos += 1 + ordinary(d.Text[plain:]); d.pos < len(d.Text); {
		switch c := d.Text[d.pos]; {
		case c == '"':
			d.pos++
			if unescaped == nil {
				return d.Text[plain : d.pos-1]
			}
			return string(append(unescaped, d.Text[plain:d.pos-1]...))
		case c < ' ':
			d.fail("Invalid control character at")
		case c == '\\' && d.pos+1 < len(d.Text):
			unescaped = append(unescaped, d.Text[plain:d.pos]...)
			unescaped = utf8.AppendRune(unescaped, d.escape())
			plain = d.pos
		default:
			d.pos++
		}
	}
	d.pos = start
	d.fail("Unterminated string starting at")
	return ""
}

// ordinary returns how many bytes at the front of a string's text stand for themselves.
func ordinary(s string) (n int) {
	for n < len(s) && s[n] >= ' ' && s[n] != '"' && s[n] != '\\' {
		n++
	}
	return n
}

func (d *Decoder) escape() rune {
	if i := strings.IndexByte(escapeLetters, d.Text[d.pos+1]); i >= 0 {
		d.pos += 2
		return rune(escaped[i])
	}
	r := d.codeUnit()
	if utf16.IsSurrogate(r) && strings.HasPrefix(d.Text[d.pos:], `\u`) {
		if whole := utf16.DecodeRune(r, d.codeUnit()); whole != utf8.RuneError {
			return whole
		}
	}
	if utf16.IsSurrogate(r) {
		panic(py.Unsupported("surrogate code points"))
	}
	return r
}

func (d *Decoder) codeUnit() rune {
	if d.Text[d.pos+1] != 'u' {
		d.fail(`Invalid \escape`)
	}
	d.pos++
	unit, err := strconv.ParseUint(d.Text[d.pos+1:min(d.pos+5, len(d.Text))], 16, 16)
	if err != nil || d.pos+5 > len(d.Text) {
		d.fail(`Invalid \uXXXX escape`)
	}
	d.pos += 5
	return rune(unit)
}
