package columns

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/cast"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib/datetime"
	"github.com/penstock-etl/penstock/internal/python/stdlib/decimal"
	"github.com/penstock-etl/penstock/internal/python/stdlib/json"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Writer gathers Python values in a column. The commonest pairs of value and field are stored
// directly. All others are spelt out and read by the field's parser, which knows every limit.
type Writer struct {
	// Field is what the column holds: the declared field, but nullable and with text of any length.
	Field  *schema.Field
	Column *batch.Column

	declared *schema.Field
	// written reads what a script spelt; computed reads what we did, and rounds numbers.
	written, computed *text.Parser
	buffer            []byte
}

// NewWriter returns a writer for a declared field.
func NewWriter(declared *schema.Field) (*Writer, error) {
	w := &Writer{Field: declared.Downstream(), Column: batch.NewColumn(declared.Kind()), declared: declared}
	switch w.Field.Nullable = true; w.Column.Kind {
	case schema.KindText:
		w.Field.Type, w.Field.Length = schema.VarChar, 0
	case schema.KindBytes:
		w.Field.Type, w.Field.Length = schema.VarBinary, 0
	default:
	}
	computed := declared.Clone()
	if computed.Format, computed.Default = "", nil; w.Column.Kind.IsNumber() {
		computed.Rounding = cmp.Or(computed.Rounding, schema.HalfAwayFromZero)
	}
	var err error
	if w.written, err = text.NewParser(declared, text.Spelling{}); err == nil {
		w.computed, err = text.NewParser(computed, text.Spelling{})
	}
	return w, err
}

// Append adds a value, or adds nothing and says why. It may run a script's code, and so raise.
func (w *Writer) Append(v py.Value) error {
	if w.appendDirectly(v) {
		return nil
	}
	switch x, isText := v.(py.Str); {
	case py.IsNone(v):
		w.Column.AppendNull()
		return nil
	case w.Column.Kind.IsVariable():
		return w.appendSpelt(v)
	case isText:
		return w.appendText(string(x))
	}
	return w.appendComputed(v)
}

// Fits reports whether every value of a field is one of the writer's column as it stands.
func (w *Writer) Fits(f *schema.Field) bool {
	switch kind := w.Column.Kind; {
	case kind != f.Kind():
		return false
	case kind.IsDecimal():
		return f.Scale == w.Field.Scale && f.Size() <= w.Field.Size()
	case kind == schema.KindTime || kind == schema.KindTimestamp:
		return f.Timezone == w.Field.Timezone && cast.Tick(w.Field) == 1
	}
	return true
}

func (w *Writer) appendDirectly(v py.Value) bool {
	switch x := v.(type) {
	case py.Str:
		if w.Column.Kind.IsVariable() {
			w.Column.AppendText(string(x))
			return true
		}
	case py.Int:
		return store(w, schema.KindInt64, int64(x)) || x == py.Int(int32(x)) && store(w, schema.KindInt32, int32(x))
	case py.Float:
		return store(w, schema.KindFloat64, float64(x))
	case py.Bool:
		return store(w, schema.KindBool, bool(x))
	case *datetime.Moment:
		if x.Of == datetime.DateType {
			return store(w, schema.KindDate, int32(x.Wall/batch.MicrosPerDay))
		}
		return x.Of == datetime.DateTimeType && x.Zone == nil && w.Field.Scale == 0 && store(w, schema.KindTimestamp, x.Wall)
	}
	return false
}

func store[T batch.Fixed](w *Writer, kind schema.Kind, v T) bool {
	if w.Column.Kind == kind {
		batch.Append(w.Column, v)
	}
	return w.Column.Kind == kind
}

func (w *Writer) appendText(s string) error {
	w.buffer = append(w.buffer[:0], s...)
	err := w.written.Append(w.Column, w.buffer)
	if kind := w.Column.Kind; err != nil && w.declared.Format == "" && (kind == schema.KindDate || kind == schema.KindTimestamp) {
		if m := datetime.ParseMonthFirst(s); m != nil {
			return w.appendComputed(m)
		}
	}
	return err
}

func (w *Writer) appendComputed(v py.Value) error {
	b, temporal := w.buffer[:0], false
	switch x := v.(type) {
	case py.Bool:
		b = py.AppendStr(b, py.ToInt(v))
	case py.Int, py.BigInt:
		b = py.AppendStr(b, v)
	case py.Float:
		decimals := -1 // the fewest that identify it
		if w.Column.Kind.IsInteger() && math.Abs(float64(x)) > 1<<53 {
			decimals = 0
		}
		b = strconv.AppendFloat(b, float64(x), 'f', decimals, 64)
	case *decimal.Decimal:
		b = x.N.Append(b, 'f')
	case *datetime.Moment:
		b, temporal = append(b, x.ISO(" ", "auto")...), true
	default:
		return w.misfit(v)
	}
	if w.buffer = b; temporal != w.Column.Kind.IsTemporal() {
		return w.misfit(v)
	}
	return w.computed.Append(w.Column, b)
}

// appendSpelt fills a text or binary field.
func (w *Writer) appendSpelt(v py.Value) error {
	_, isSequence := py.AsSequence(v)
	f, isFloat := v.(py.Float)
	switch {
	case py.IsBytes(v) && (w.Column.Kind == schema.KindBytes || utf8.ValidString(py.AsBytes(v))):
		w.Column.AppendText(py.AsBytes(v))
	case w.Column.Kind == schema.KindBytes:
		return w.misfit(v)
	case isFloat && math.IsNaN(float64(f)):
		return errors.New("got nan, want text; use None for a missing value")
	case isSequence || py.TypeOf(v).Extends(py.DictType):
		w.Column.AppendText(JSON(v))
	case isFloat || py.IsInt(v) || HasText(v):
		w.Column.AppendText(spell(v))
	default:
		return w.misfit(v)
	}
	return nil
}

// HasText reports whether v is a library value that str() spells in full.
func HasText(v py.Value) bool {
	switch py.TypeName(v) {
	case "decimal.Decimal", "datetime.date", "datetime.time", "datetime.datetime", "datetime.timedelta", "uuid.UUID":
		return true
	}
	return false
}

func spell(v py.Value) string {
	if d, ok := v.(*decimal.Decimal); ok {
		return d.N.Text('f')
	}
	return py.ToStr(v)
}

// JSON returns compact JSON, with dates and decimals as text.
func JSON(v py.Value) string {
	e := json.Encoder{Comma: ",", Colon: ":", Default: func(v py.Value) py.Value {
		if !HasText(v) {
			panic(py.TypeError.Errorf("Object of type %s is not JSON serializable", py.TypeOf(v).Name))
		}
		return py.Str(spell(v))
	}}
	return string(e.Append(nil, v))
}

func (w *Writer) misfit(v py.Value) error {
	return fmt.Errorf("got a value of type %s, want %s", py.TypeOf(v).Name, w.declared.TypeName())
}
