package host

import (
	"encoding/base64"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/python/columns"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib/datetime"
	"github.com/penstock-etl/penstock/internal/python/stdlib/decimal"
	"github.com/penstock-etl/penstock/internal/python/stdlib/json"
	"github.com/penstock-etl/penstock/schema"
)

// Codec carries Python values as JSON. A value that JSON has no form for is an object whose one key
// is the tag, and whose text starts with a letter for its type.
type Codec struct{ Tag py.Str }

// storedCodec is that of an [Attribute].
var storedCodec = Codec{Tag: "$python"}

var momentLetters = map[*py.Type]string{datetime.DateType: "d", datetime.TimeType: "t", datetime.DateTimeType: "m"}

// Encode returns the JSON for v. It raises if v is no data.
func (c Codec) Encode(v py.Value) string {
	e := json.Encoder{Comma: ",", Colon: ":", Default: func(v py.Value) py.Value {
		var text string
		switch x := v.(type) {
		case *decimal.Decimal:
			text = "n" + x.Text()
		case *datetime.Moment:
			text = momentLetters[x.Of] + x.ISO("T", "auto")
		default:
			if columns.HasText(v) {
				return py.Str(py.ToStr(v))
			}
			if !py.IsBytes(v) {
				panic(py.TypeError.Errorf("cannot emit a value of type %s", py.TypeOf(v).Name))
			}
			text = "b" + base64.StdEncoding.EncodeToString([]byte(py.AsBytes(v)))
		}
		tagged := &py.Dict{}
		tagged.Set(c.Tag, py.Str(text))
		return tagged
	}}
	return string(e.Append(nil, v))
}

// foreign stands for a CPython value that is no data, so that a message can name its type.
type foreign struct {
	py.Base
	class *py.Type
}

func (f foreign) Class() *py.Type { return f.class }

// Decode is the inverse of Encode.
func (c Codec) Decode(encoded string, decimals *decimal.State) py.Value {
	var tag py.Value = c.Tag
	d := json.Decoder{Text: encoded, Object: func(d *py.Dict) py.Value {
		text, tagged := d.Get(tag).(py.Str)
		if !tagged || text == "" {
			return d
		}
		letter, rest := string(text[:1]), string(text[1:])
		switch letter {
		case "n":
			return decimals.Parse(rest)
		case "b":
			data, _ := base64.StdEncoding.DecodeString(rest) // written by Encode, or by its twin in the worker
			return py.Bytes(data)
		case "d":
			return datetime.ParseISO(datetime.DateType, rest)
		case "t":
			return datetime.ParseISO(datetime.TimeType, rest)
		case "m":
			return datetime.ParseISO(datetime.DateTimeType, rest)
		}
		return foreign{class: py.NewType(rest, py.ObjectType)}
	}}
	return d.Value()
}

// Attribute is a named Python value. It is plain data, which may be stored and given to a later run.
type Attribute struct {
	Name string `json:"name"`
	// JSON is the value. Decimals, dates and bytes are objects with the one key "$python".
	JSON string `json:"json"`
}

// NewAttribute returns an attribute with a Python value. It raises if that is no data.
func NewAttribute(name string, v py.Value) Attribute {
	return Attribute{Name: name, JSON: storedCodec.Encode(v)}
}

// AttributeOf returns an attribute that has a field's name, and its value in the first row of a column.
func AttributeOf(f *schema.Field, c *batch.Column) Attribute {
	return NewAttribute(f.Name, columns.NewReader(f, c, &decimal.State{})(0))
}

// Value returns the attribute's value.
func (a Attribute) Value(decimals *decimal.State) py.Value {
	return storedCodec.Decode(a.JSON, decimals)
}

// Text returns the value as text: nothing for None, ISO for dates, base64 for bytes, JSON for a
// list or dict, and otherwise as Python prints it.
func (a Attribute) Text() string {
	switch v := a.Value(&decimal.State{}).(type) {
	case *datetime.Moment:
		return v.ISO("T", "auto")
	case *decimal.Decimal:
		return v.N.Text('f')
	case py.Bytes:
		return base64.StdEncoding.EncodeToString([]byte(v))
	case *py.List, *py.Dict:
		return a.JSON
	default:
		if py.IsNone(v) {
			return ""
		}
		return py.ToStr(v)
	}
}
