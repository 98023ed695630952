package operator

import (
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

// Comparable converts values to one type in which they can be compared. Text
// takes the type of any other value.
func Comparable(values ...*typed.Node) ([]*typed.Node, error) {
	model := slices.IndexFunc(values, func(n *typed.Node) bool { return !n.Untyped() && !isText(n) })
	if model < 0 {
		return all(values, ToText)
	}
	other := values[model]
	if single := slices.IndexFunc(values, func(n *typed.Node) bool { return n.Kind() == schema.KindFloat32 }); single >= 0 && standsForReal(other) {
		other = values[single]
	}
	values, err := all(values, func(n *typed.Node) (*typed.Node, error) {
		switch {
		case other.Kind() == schema.KindFloat32 && standsForReal(n):
			return Convert(n, other.Type)
		case !isText(n):
			return n, nil
		case other.Kind().IsInteger() || other.Kind().IsDecimal():
			return ToNumber(n)
		case hasDate(other):
			return ToMoment(n)
		}
		return Convert(n, schema.Field{Type: unpadded(other.Type.Type)})
	})
	if err != nil {
		return nil, err
	}
	if values, err = datesWithDates(values); err != nil {
		return nil, err
	}
	t, err := commonType(values)
	if err != nil {
		return nil, err
	}
	return allTo(values, t)
}

// standsForReal reports whether a number is a constant that becomes a REAL beside
// one, so that a REAL read from 0.1 equals 0.1, and nvl(x, 0) does not show it as 0.10000000149.
func standsForReal(n *typed.Node) bool {
	const mostExact = 1 << 24
	whole, isWhole := ConstantInt(n)
	return isWhole && -mostExact <= whole && whole <= mostExact || n.Kind().IsDecimal() && n.Constant() != nil
}

func unpadded(t schema.Type) schema.Type {
	if t == schema.Binary {
		return schema.VarBinary
	}
	return t
}

// datesWithDates makes sysdate() a plain date where it meets one.
func datesWithDates(values []*typed.Node) ([]*typed.Node, error) {
	anyDate := slices.ContainsFunc(values, func(n *typed.Node) bool { return n.Kind() == schema.KindDate })
	return all(values, func(n *typed.Node) (*typed.Node, error) {
		if anyDate && n.Loose && hasDate(n) {
			return ToDate(n)
		}
		return n, nil
	})
}

// Alternatives converts values to one type that a column can hold them in.
// Text makes all of them text, unless it is a constant that fits the first value's type.
func Alternatives(values ...*typed.Node) ([]*typed.Node, error) {
	if !slices.ContainsFunc(values, isText) {
		return Comparable(values...)
	}
	variableText := func(n *typed.Node) bool { return isText(n) && n.Constant() == nil }
	first := values[slices.IndexFunc(values, func(n *typed.Node) bool { return !n.Untyped() })]
	if !isText(first) && !slices.ContainsFunc(values, variableText) {
		if converted, err := Comparable(values...); err == nil {
			return converted, nil
		}
	}
	return all(values, ToText)
}

// commonType returns a type that holds every value, none of which is text.
func commonType(values []*typed.Node) (schema.Field, error) {
	known := slices.DeleteFunc(slices.Clone(values), (*typed.Node).Untyped)
	first := known[0]
	same := true
	for _, n := range known {
		if n.Kind() != first.Kind() && (!isNumeric(n) || !isNumeric(first)) && (!hasDate(n) || !hasDate(first)) {
			return schema.Field{}, fmt.Errorf("%s and %s do not go together", typeName(first), typeName(n))
		}
		same = same && typeName(n) == typeName(first)
	}
	switch {
	case same:
		return first.Type, nil
	case isNumeric(first):
		return commonNumber(known), nil
	case hasDate(first):
		zoned := slices.ContainsFunc(known, func(n *typed.Node) bool { return n.Type.Timezone })
		return schema.Field{Type: schema.Timestamp, Timezone: zoned}, nil
	}
	return Type(unpadded(first.Type.Type)), nil
}

func commonNumber(values []*typed.Node) schema.Field {
	whole, scale, width, integers := 0, 0, 0, true
	for _, n := range values {
		kind := n.Kind()
		if kind.IsFloat() {
			return Type(schema.Double)
		}
		whole, scale, width = max(whole, WholeDigits(n)), max(scale, n.Type.Scale), max(width, signedWidth(kind))
		integers = integers && (isBigInt(kind) || kind == schema.KindBool)
	}
	switch {
	case !integers:
		return Decimal(whole, scale)
	case width <= 4:
		return Type(schema.Integer)
	}
	return Type(schema.BigInt)
}

// Choose returns the value that goes with the first condition to hold, or the
// last value. Only that one is evaluated.
func Choose(conditions, values []*typed.Node) (*typed.Node, error) {
	if !slices.ContainsFunc(values, func(n *typed.Node) bool { return !n.Untyped() }) {
		return typed.Choose(schema.Field{}, conditions, values), nil
	}
	converted, err := Alternatives(values...)
	if err != nil {
		return nil, err
	}
	for i, value := range values { // constant conditions leave one value, which keeps its own type
		if i < len(conditions) && conditions[i].Constant() == nil || value.Untyped() {
			break
		}
		if i == len(conditions) || conditions[i].Constant().Data[0] != 0 {
			return value, nil
		}
	}
	chosen := typed.Choose(TypeOfAll(converted), conditions, converted)
	chosen.Loose = AnyLoose(values) && chosen.Kind().IsDecimal()
	return chosen, nil
}

// TypeOfAll returns the type, not nullable, of values that were converted to one.
func TypeOfAll(values []*typed.Node) schema.Field {
	if isText(values[0]) {
		return Type(schema.VarChar)
	}
	t := values[0].Type
	t.Nullable = false
	return t
}

// AnyLoose reports whether one of the values is a loose decimal, which makes a result so too.
func AnyLoose(values []*typed.Node) bool {
	return slices.ContainsFunc(values, func(n *typed.Node) bool { return n.Loose && n.Kind().IsDecimal() })
}
