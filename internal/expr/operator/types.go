// Package operator holds the type rules and kernels of the language's
// operators, and the conversions that they and the functions apply by themselves.
//
// Each call takes typed nodes, converts them as the operator needs, and returns
// the node of the result, or the reason why the types do not go together.
package operator

import (
	"fmt"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

// Type returns a type with no limits or options.
func Type(t schema.Type) schema.Field { return schema.Field{Type: t} }

// Nullable returns a type with no limits that may be NULL.
func Nullable(t schema.Type) schema.Field { return schema.Field{Type: t, Nullable: true} }

// Decimal returns the decimal type with that many digits before and after its
// point, or as many before it as there is room for.
func Decimal(whole, scale int) schema.Field {
	return schema.Field{Type: schema.Decimal, Length: min(max(whole+scale, 1), schema.MaxPrecision), Scale: scale}
}

// Int returns an integer constant: an INTEGER if it fits one, else a BIGINT.
func Int(value int64) *typed.Node {
	if value == int64(int32(value)) {
		return typed.Fixed(Type(schema.Integer), int32(value))
	}
	return typed.Fixed(Type(schema.BigInt), value)
}

// Bool returns a constant condition.
func Bool(value bool) *typed.Node { return typed.Fixed(Type(schema.Bit), value) }

// ConstantInt returns the value of a signed integer that is constant and not NULL.
func ConstantInt(n *typed.Node) (int64, bool) {
	switch value := n.Constant(); {
	case value == nil || value.IsNull(0):
	case value.Kind == schema.KindInt32:
		return int64(batch.Values[int32](value)[0]), true
	case value.Kind == schema.KindInt64:
		return batch.Values[int64](value)[0], true
	}
	return 0, false
}

// WholeDigits returns the most digits before the point of an integer or a decimal.
func WholeDigits(n *typed.Node) int {
	if value, ok := ConstantInt(n); ok {
		digits := 1
		for !decimal.Fits(decimal.FromInt64(value), digits) {
			digits++
		}
		return digits
	}
	switch kind := n.Kind(); {
	case kind.IsDecimal():
		return n.Type.Size() - n.Type.Scale
	case kind == schema.KindUint64:
		return 20
	default:
		return [...]int{1: 3, 2: 5, 4: 10, 8: 19}[kind.Width()]
	}
}

// signedWidth returns the bytes of the narrowest signed integer that holds all of a kind.
func signedWidth(kind schema.Kind) int {
	if kind.IsUnsigned() {
		return 2 * kind.Width()
	}
	return kind.Width()
}

func isBigInt(kind schema.Kind) bool { return kind.IsInteger() && signedWidth(kind) <= 8 }
func isText(n *typed.Node) bool      { return n.Kind() == schema.KindText }
func isNumeric(n *typed.Node) bool   { return n.Kind().IsNumber() || n.Kind() == schema.KindBool }
func hasDate(n *typed.Node) bool {
	return n.Kind() == schema.KindDate || n.Kind() == schema.KindTimestamp
}

func typeName(n *typed.Node) string {
	if n.Untyped() {
		return "NULL"
	}
	return n.Type.TypeName()
}

// Mismatch words an operand of the wrong type.
func Mismatch(n *typed.Node, wanted string) error {
	return fmt.Errorf("got %s, want %s", typeName(n), wanted)
}

// all converts each node, and points at the first that cannot be.
func all(nodes []*typed.Node, convert func(*typed.Node) (*typed.Node, error)) ([]*typed.Node, error) {
	converted := make([]*typed.Node, len(nodes))
	for i, n := range nodes {
		var err error
		if converted[i], err = convert(n); err != nil {
			return nil, &typed.ArgumentError{Index: i, Err: err}
		}
	}
	return converted, nil
}

func allTo(nodes []*typed.Node, t schema.Field) ([]*typed.Node, error) {
	return all(nodes, func(n *typed.Node) (*typed.Node, error) { return Convert(n, t) })
}
