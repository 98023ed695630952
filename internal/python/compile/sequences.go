package compile

import (
	"bytes"
	"slices"

	"github.com/penstock-etl/penstock/internal/expr/typed"
	py "github.com/penstock-etl/penstock/internal/python/object"
)

// reduce compiles sum, any, all, min or max of a list or tuple that is written out.
func (c *compiler) reduce(f, list variant) (value, bool) {
	if list.kind != kindTuple && list.kind != kindList {
		return nil, false
	}
	switch f.name {
	case "sum":
		total := c.constant(py.Int(0))
		for _, item := range list.items {
			total = c.binary("+", total, item)
		}
		return total, true
	case "any":
		holds := noRows
		for _, item := range list.items {
			holds = c.either(holds, c.truth(item))
		}
		return c.boolean(holds), true
	case "all":
		holds := c.on
		for _, item := range list.items {
			holds = c.both(holds, c.truth(item))
		}
		return c.boolean(holds), true
	}
	if len(list.items) < 2 {
		return nil, false
	}
	return c.callNamed(f, list.items, nil), true
}

// partition is str.partition or str.rpartition.
func (c *compiler) partition(x, by variant, fromRight bool) value {
	separator := []byte(c.text(by, "a separator"))
	if len(separator) == 0 {
		return c.giveUp(c.on)
	}
	find := bytes.Index
	if fromRight {
		find = bytes.LastIndex
	}
	parts := make([]value, 3)
	for i := range parts {
		parts[i] = c.rewrite(func(out []byte, call *typed.Call, row int) []byte {
			s := call.Text(0, row)
			at := find(s, separator)
			bounds := [4]int{0, at, at + len(separator), len(s)}
			if at < 0 && fromRight {
				bounds[1], bounds[2] = 0, 0
			} else if at < 0 {
				bounds[1], bounds[2] = len(s), len(s)
			}
			return typed.Append(out, s[bounds[i]:bounds[i+1]])
		}, x.node)
	}
	return c.collection(kindTuple, nil, parts)
}

// record returns a named tuple.
func (c *compiler) record(fields []string, items ...value) value {
	return c.one(variant{form: form{kind: kindTuple}, fields: fields, items: items})
}

func (c *compiler) recordField(x variant, name string) value {
	i := slices.Index(x.fields, name)
	if i < 0 {
		c.refuse("%s.%s", x.kind, name)
	}
	return c.restrict(x.items[i], c.on)
}
