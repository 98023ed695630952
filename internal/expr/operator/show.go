package operator

import (
	"bytes"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Show returns a value that is not NULL as a message gives it.
func Show(c *batch.Column, row int, t schema.Field) string {
	return string(text.AppendValue(nil, &t, c, row))
}

// ToText returns any value in the form that print and || give it. That is its
// form in a file, but that a date has points and a float at least six decimals.
func ToText(n *typed.Node) (*typed.Node, error) {
	var err error
	switch {
	case isText(n):
		return n, nil
	case n.Untyped():
		return nullAs(n, Nullable(schema.VarChar)), nil
	case n.Loose && hasDate(n):
		if n, err = ToDate(n); err != nil {
			return nil, err
		}
	}
	plain, err := applyCast(n, n.Type, Nullable(schema.VarChar))
	switch {
	case err != nil:
		return nil, err
	case hasDate(n):
		return respell(plain, '.'), nil
	case n.Kind().IsFloat():
		return rewrite(plain, appendSixDecimals), nil
	case n.Loose && n.Type.Scale > 0:
		return rewrite(plain, appendWithoutZeros), nil
	}
	return plain, nil
}

func rewrite(n *typed.Node, appendValue func(out, value []byte) []byte) *typed.Node {
	return typed.Apply(typed.Spec{Type: Type(schema.VarChar), Safe: true, Kernel: func(c *typed.Call) {
		c.EachText(func(out []byte, row int) []byte { return appendValue(out, c.Text(0, row)) })
	}}, n)
}

func appendWithoutZeros(out, value []byte) []byte {
	return append(out, bytes.TrimSuffix(bytes.TrimRight(value, "0"), []byte("."))...)
}

func appendSixDecimals(out, value []byte) []byte {
	const zeros = ".000000"
	out = append(out, value...)
	if last := value[len(value)-1]; last > '9' || bytes.IndexByte(value, 'e') >= 0 {
		return out
	}
	written := 0
	if point := bytes.IndexByte(value, '.'); point >= 0 {
		written = min(len(value)-point, len(zeros))
	}
	return append(out, zeros[written:]...)
}

// respell changes the marks between the year, month and day of text that starts with a date.
func respell(n *typed.Node, mark byte) *typed.Node {
	const afterYear = 4
	return rewrite(n, func(out, value []byte) []byte {
		value = text.TrimSpace(value)
		out = append(out, value...)
		if value = out[len(out)-len(value):]; len(value) <= afterYear {
			return out
		}
		old := value[afterYear]
		second := afterYear + 1 + bytes.IndexByte(value[afterYear+1:], old)
		if (old == '-' || old == '.' || old == '/') && second > afterYear {
			value[afterYear], value[second] = mark, mark
		}
		return out
	})
}
