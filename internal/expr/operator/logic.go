package operator

import (
	"bytes"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/expr/wildcard"
	"github.com/penstock-etl/penstock/schema"
)

// ToCondition returns a BIT that is never NULL: NULL is false, and a number is true unless it is zero.
func ToCondition(n *typed.Node) (*typed.Node, error) {
	switch {
	case n.Kind() == schema.KindBool && !n.Type.Nullable:
		return n, nil
	case n.Kind() == schema.KindBool:
		return Condition(func(c *typed.Call) { copy(c.Out.Data, c.Args[0].Data) }, true, n), nil
	case n.Untyped() || isNumeric(n):
		return Compare("<>", n, Int(0))
	}
	return nil, Mismatch(n, "a condition")
}

// Logic returns x AND y or x OR y. It evaluates y only for the rows that x leaves open.
func Logic(op string, x, y *typed.Node) (*typed.Node, error) {
	args, err := all([]*typed.Node{x, y}, ToCondition)
	if err != nil {
		return nil, err
	}
	if op == "AND" {
		return typed.And(args[0], args[1]), nil
	}
	return typed.Or(args[0], args[1]), nil
}

// Not returns NOT x.
func Not(x *typed.Node) (*typed.Node, error) {
	x, err := ToCondition(x)
	if err != nil {
		return nil, err
	}
	return Condition(func(c *typed.Call) {
		for row, holds := range c.Args[0].Data {
			c.Out.Data[row] = holds ^ 1
		}
	}, true, x), nil
}

// IsNull returns x IS NULL, or IS NOT NULL.
func IsNull(x *typed.Node, not bool) *typed.Node {
	var ifPresent byte
	if not {
		ifPresent = 1
	}
	return typed.Apply(typed.Spec{Type: Type(schema.Bit), SeesNulls: true, Safe: true, Kernel: func(c *typed.Call) {
		out := c.Out.Data
		out[0] = ifPresent
		for filled := 1; filled < len(out); filled *= 2 {
			copy(out[filled:], out[:filled])
		}
		fillNulls(c.Out.Data, c.Args[0], ifPresent^1)
	}}, x)
}

// Like returns x LIKE pattern, or NOT LIKE, given x, the pattern and perhaps an escape character.
func Like(args []*typed.Node, not bool) (*typed.Node, error) {
	iso := hasDate(args[0]) && args[1].Constant() != nil && isText(args[1]) && bytes.ContainsRune(args[1].Constant().Data, '-')
	args, err := all(args, ToText)
	if err != nil {
		return nil, err
	}
	if iso { // a pattern with dashes could never match a date with points
		args[0] = respell(args[0], '-')
	}
	setting, err := typed.NewSetting(args, func(texts []string) (*wildcard.Pattern, error) {
		return wildcard.Like(texts[0], texts[1])
	}, 1, 2)
	if err != nil {
		return nil, err
	}
	_, safe := setting.Constant()
	return typed.Apply(conditionSpec(func() typed.Kernel {
		setting := setting
		return func(c *typed.Call) {
			typed.Each(c, func(row int) bool {
				pattern, ok := setting.At(c, row)
				return ok && pattern.Match(c.Text(0, row)) != not
			})
		}
	}, safe), args...), nil
}

// Concat returns the values as text, end to end. A NULL adds nothing, and the
// result is NULL only if all are.
func Concat(values ...*typed.Node) (*typed.Node, error) {
	args, err := all(values, ToText)
	if err != nil {
		return nil, err
	}
	t := Nullable(schema.VarChar)
	for _, arg := range args {
		t.Nullable = t.Nullable && arg.Type.Nullable
	}
	return typed.Apply(typed.Spec{Type: t, SeesNulls: true, Safe: true, Kernel: func(c *typed.Call) {
		c.EachText(func(out []byte, row int) []byte { return concatRow(c, out, row) })
	}}, args...), nil
}

func concatRow(c *typed.Call, out []byte, row int) []byte {
	null := true
	for _, arg := range c.Args {
		if !arg.IsNull(row) {
			out, null = typed.Append(out, arg.Bytes(row)), false
		}
	}
	if null {
		c.Out.SetNull(row)
	}
	return out
}

// Quote returns a value as {expr} shows it: in single quotes with those inside doubled, or the word NULL.
func Quote(value *typed.Node) (*typed.Node, error) {
	value, err := ToText(value)
	if err != nil {
		return nil, err
	}
	return typed.Apply(typed.Spec{Type: Type(schema.VarChar), SeesNulls: true, Safe: true, Kernel: func(c *typed.Call) {
		c.EachText(func(out []byte, row int) []byte { return appendQuoted(out, c.Args[0], row) })
	}}, value), nil
}

func appendQuoted(out []byte, c *batch.Column, row int) []byte {
	if c.IsNull(row) {
		return append(out, "NULL"...)
	}
	out = append(out, '\'')
	for _, b := range c.Bytes(row) {
		if out = append(out, b); b == '\'' {
			out = append(out, b)
		}
	}
	return append(out, '\'')
}
