package operator

import (
	"bytes"
	"fmt"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Text in arithmetic is read as a decimal with room for any BIGINT, and for any float that was printed plainly.
const (
	textWhole = 20
	textScale = 18
)

// Convert returns the node as another type, with NULL staying NULL. A value
// that does not fit fails its row, unless the type says how to round it.
func Convert(n *typed.Node, to schema.Field) (*typed.Node, error) {
	to.Name, to.Nullable, to.Default, to.Computed = "", true, nil, false
	if n.Untyped() {
		return nullAs(n, to), nil
	}
	var err error
	switch kind := to.Kind(); {
	case to.Format != "":
	case kind == schema.KindText:
		n, err = ToText(n)
	case isText(n) && (kind == schema.KindDate || kind == schema.KindTimestamp):
		n = respell(n, '-')
	case kind == schema.KindDecimal256 && isNumeric(n) && !n.Kind().IsFloat() && n.Type.Scale < to.Scale &&
		WholeDigits(n)+to.Scale <= schema.DefaultPrecision:
		n, err = Convert(n, Decimal(WholeDigits(n), to.Scale)) // the digits move faster while they are narrow
	case kind == schema.KindDate && n.Loose && hasDate(n):
		return ToDate(n)
	}
	if err != nil {
		return nil, err
	}
	from := n.Type
	from.Computed = false
	return applyCast(n, from, to)
}

// nullAs gives a type to a node that has none, and still evaluates it for its effect.
func nullAs(n *typed.Node, t schema.Field) *typed.Node {
	return typed.Apply(typed.Spec{Type: typed.TypeOf(&t), SeesNulls: true, Safe: true, Kernel: func(c *typed.Call) {
		clear(c.Out.Data)
		clear(c.Out.Offsets)
		c.Out.CopyNulls(c.Args[0])
	}}, n)
}

// Assign returns the node as the value of a declared field or variable: a
// computed number rounds to it, and NULL takes its default or fails if it must.
func Assign(n *typed.Node, to *schema.Field) (*typed.Node, error) {
	target := *to
	if target.Rounding == "" && n.Field("").Computed && n.Kind().IsNumber() {
		target.Rounding = schema.HalfAwayFromZero
	}
	n, err := Convert(n, target)
	if err != nil || !n.Type.Nullable || to.Nullable && to.Default == nil {
		return n, err
	}
	return applyCast(n, n.Type, *to)
}

// Cast returns the node converted to a field as a link converts it, with none of the language's own forms.
func Cast(n *typed.Node, to *schema.Field) (*typed.Node, error) { return applyCast(n, n.Type, *to) }

func applyCast(n *typed.Node, from, to schema.Field) (*typed.Node, error) {
	if _, err := cast.New(&from, &to); err != nil {
		return nil, err
	}
	spec := typed.Spec{Type: typed.TypeOf(&to), SeesNulls: true}
	spec.Type.Nullable = to.Nullable && to.Default == nil && n.Type.Nullable
	spec.Safe = spec.Type.Nullable == n.Type.Nullable && alwaysFits(n, &to)
	if spec.Safe && from.Kind() == to.Kind() && from.Scale == to.Scale {
		return n.As(spec.Type), nil
	}
	spec.NewKernel = func() typed.Kernel {
		converter, _ := cast.New(&from, &to) // it was planned above
		var faults []batch.Fault
		return func(c *typed.Call) {
			c.Out, faults = converter.Apply(c.Args[0], faults[:0])
			c.Faults(faults)
		}
	}
	return typed.Apply(spec, n), nil
}

// alwaysFits reports whether no value of the node can fail to convert.
func alwaysFits(n *typed.Node, to *schema.Field) bool {
	switch from, kind := n.Kind(), to.Kind(); {
	case n.Type.TypeName() == to.TypeName():
		return true
	case kind.IsVariable():
		return to.Size() == 0 && (from == kind || !from.IsVariable())
	case kind == schema.KindFloat64:
		return isNumeric(n)
	case kind.IsTemporal():
		return (from == kind || from == schema.KindDate) && to.Scale == 0
	case !isNumeric(n) || from.IsFloat():
		return false
	case kind.IsDecimal():
		return n.Type.Scale <= to.Scale && WholeDigits(n) <= to.Size()-to.Scale
	default:
		return kind.IsInteger() && !kind.IsUnsigned() && !from.IsDecimal() && signedWidth(from) <= kind.Width()
	}
}

// read converts text. A constant that cannot be read is a mistake, rather than a failure of every row.
func read(n *typed.Node, to schema.Field, wanted string) (*typed.Node, error) {
	converted, err := Convert(n, to)
	if err == nil && n.Constant() != nil && converted.Constant() == nil {
		err = fmt.Errorf("got %s, want %s", text.Quote(n.Constant().Bytes(0)), wanted)
	}
	return converted, err
}

// ToNumber returns a number as it is, BIT as 1 or 0, and text as a decimal.
func ToNumber(n *typed.Node) (*typed.Node, error) {
	switch value := n.Constant(); {
	case n.Kind().IsNumber():
		return n, nil
	case n.Untyped() || n.Kind() == schema.KindBool:
		return Convert(n, Type(schema.Integer))
	case !isText(n):
		return nil, Mismatch(n, "a number")
	case value != nil && !value.IsNull(0):
		return Number(string(text.TrimSpace(value.Bytes(0))))
	}
	number, err := Convert(n, Decimal(textWhole, textScale))
	if err == nil {
		number.Loose = true
	}
	return number, err
}

// Number returns the constant that digits spell: a DOUBLE if they have an
// exponent, an integer if they can be one, and else a decimal of their scale.
func Number(digits string) (*typed.Node, error) {
	number, ok := text.Spelling{}.ScanNumber(nil, []byte(digits))
	if !ok {
		return nil, fmt.Errorf("got %s, want a number", text.Quote([]byte(digits)))
	}
	t := Type(schema.Double)
	if scale := -number.Exponent; !number.Scientific {
		if max(len(number.Digits), scale) > schema.MaxPrecision {
			return nil, fmt.Errorf("the number has more than %d digits", schema.MaxPrecision)
		}
		t = Decimal(max(len(number.Digits)-scale, 0), scale)
		if whole, err := text.ParseValue(new(Type(schema.BigInt)), digits); err == nil && scale == 0 {
			return Int(batch.Values[int64](whole)[0]), nil
		}
	}
	value, err := text.ParseValue(&t, digits)
	if err != nil {
		return nil, err
	}
	return typed.Constant(t, value), nil
}

// ToDouble returns a number or text as the nearest DOUBLE.
func ToDouble(n *typed.Node) (*typed.Node, error) {
	if isText(n) {
		return read(n, Type(schema.Double), "a number")
	}
	n, err := ToNumber(n)
	if err != nil {
		return nil, err
	}
	return Convert(n, Type(schema.Double))
}

// ToInteger returns a number or text as a BIGINT, without its fraction.
func ToInteger(n *typed.Node) (*typed.Node, error) {
	whole := schema.Field{Type: schema.BigInt, Rounding: schema.TowardZero}
	if isText(n) {
		return read(n, whole, "a number")
	}
	n, err := ToNumber(n)
	if err != nil {
		return nil, err
	}
	return Convert(n, whole)
}

// ToMoment returns a date or timestamp as it is. Text becomes a timestamp, or a
// date if it is a constant with no time of day.
func ToMoment(n *typed.Node) (*typed.Node, error) {
	switch value := n.Constant(); {
	case hasDate(n):
		return n, nil
	case !n.Untyped() && !isText(n):
		return nil, Mismatch(n, "a date or a timestamp")
	case value == nil:
		return Convert(n, Type(schema.Timestamp))
	case bytes.ContainsRune(value.Data, ':'):
		if local, err := read(n, Type(schema.Timestamp), ""); err == nil {
			return local, nil
		}
		return read(n, schema.Field{Type: schema.Timestamp, Timezone: true}, "a timestamp such as '2024.01.31 13:00:00'")
	}
	return read(n, Type(schema.Date), "a date such as '2024.01.31'")
}

// ToDate returns the day of a date, timestamp or text.
func ToDate(n *typed.Node) (*typed.Node, error) {
	n, err := ToMoment(n)
	if err != nil || n.Kind() == schema.KindDate {
		return n, err
	}
	return typed.Apply(typed.Spec{Type: Type(schema.Date), Safe: true, Kernel: typed.Map(func(v int64) int32 {
		days, _ := calendar.Split(v)
		return days
	})}, n), nil
}

// ToTimestamp returns a date, timestamp or text as a timestamp.
func ToTimestamp(n *typed.Node) (*typed.Node, error) {
	n, err := ToMoment(n)
	if err != nil || n.Kind() == schema.KindTimestamp {
		return n, err
	}
	return Convert(n, Type(schema.Timestamp))
}

// ToTime returns the time of day of a time, date or timestamp, or of text that spells a time.
func ToTime(n *typed.Node) (*typed.Node, error) {
	switch {
	case n.Kind() == schema.KindTime:
		return n, nil
	case n.Untyped() || isText(n):
		return read(n, Type(schema.Time), "a time such as '13:00:00'")
	case !hasDate(n):
		return nil, Mismatch(n, "a time")
	}
	n, err := ToTimestamp(n)
	if err != nil {
		return nil, err
	}
	return typed.Apply(typed.Spec{Type: Type(schema.Time), Safe: true, Kernel: typed.Map(func(v int64) int64 {
		_, clock := calendar.Split(v)
		return clock
	})}, n), nil
}
