package compile

import (
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/schema"
)

// collection returns a display. The subset has no way to change one, so it is only a list of values.
func (c *compiler) collection(k kind, keys, items []value) value {
	if k == kindSet {
		keys = items
	}
	for _, key := range keys {
		if slices.ContainsFunc(key, func(x variant) bool { return !x.boxable() }) {
			c.refuse("a %s with such keys", k)
		}
	}
	return c.one(variant{form: form{kind: k}, keys: keys, items: items})
}

func (c *compiler) length(x variant) value {
	switch x.kind {
	case kindTuple, kindList:
		return c.constant(py.Int(len(x.items)))
	case kindStr:
		return c.of(kindInt, c.cast(c.compute(function.Call("length", x.node)), &schema.Field{Type: schema.BigInt}))
	case kindSplit:
		return c.measure(x, x.splitter.count)
	}
	return c.refuse("len(%s)", x.kind)
}

// item is x[key].
func (c *compiler) item(x, key variant) value {
	switch {
	case x.isItem():
		return c.readItem(x.name, c.text(key, "a column's name"))
	case x.kind == kindDict:
		return c.find(x, key, func() value { return c.giveUp(c.on) })
	case key.kind != kindInt:
	case x.kind == kindStr:
		return c.pick(x, key, charAt)
	case x.kind == kindSplit:
		return c.pick(x, key, x.splitter.at)
	case x.kind == kindTuple || x.kind == kindList:
		byIndex := variant{items: slices.Concat(x.items, x.items)}
		for i := range byIndex.items {
			byIndex.keys = append(byIndex.keys, c.constant(py.Int(i-len(x.items))))
		}
		return c.find(byIndex, key, func() value { return c.giveUp(c.on) })
	}
	return c.refuse("%s[%s]", x.title(), key.kind)
}

// find returns a dict's item for a key, and has missing compile the value of the rows for which there is none.
func (c *compiler) find(dict, key variant, missing func() value) value {
	if !key.boxable() {
		c.refuse("a %s as a key", key.kind)
	}
	var result value
	found := noRows
	if position := c.position(dict.keys, key); position != nil {
		found = c.relate(">=", position, integer(0))
		result = c.under(found, func() value { return c.itemsAt(dict.items, position) })
	} else {
		for i, candidate := range slices.Backward(dict.keys) { // the last of equal keys wins
			c.under(c.except(c.on, found), func() value {
				equal := c.truth(c.compare("==", c.one(key), candidate))
				result, found = append(result, c.restrict(dict.items[i], equal)...), c.either(found, equal)
				return nil
			})
		}
	}
	return append(result, c.under(c.except(c.on, found), missing)...)
}

// uniform reports whether the values are all constants of one form.
func uniform(values []value, f form) bool {
	return !slices.ContainsFunc(values, func(v value) bool { return len(v) != 1 || v[0].form != f || !v[0].scalar() || !v[0].isConstant() })
}

// position returns where x last occurs among the keys, or -1. It returns nil unless a hash table can tell.
func (c *compiler) position(keys []value, x variant) *typed.Node {
	if x.kind != kindStr && x.kind != kindInt || !uniform(keys, x.form) {
		return nil
	}
	after := map[string]int64{}
	for i, key := range keys {
		after[string(key[0].node.Constant().Data)] = int64(i + 1)
	}
	return c.apply(schema.BigInt, func(call *typed.Call) {
		column := call.Args[0]
		typed.Each(call, func(row int) int64 {
			if column.Kind == schema.KindText {
				return after[string(column.Bytes(row))] - 1
			}
			return after[string(column.Data[8*row:][:8])] - 1
		})
	}, x.node)
}

func (c *compiler) itemsAt(items []value, position *typed.Node) value {
	if len(items) == 0 || len(items[0]) != 1 || !uniform(items, items[0][0].form) {
		var result value
		for i, item := range items {
			result = append(result, c.restrict(item, c.relate("==", position, integer(int64(i))))...)
		}
		return result
	}
	x := items[0][0]
	table := batch.NewColumn(x.node.Kind())
	for _, item := range items {
		table.AppendRange(item[0].node.Constant(), 0, 1)
	}
	x.node = c.compute(typed.Apply(typed.Spec{Type: x.node.Type, NewKernel: func() typed.Kernel {
		var rows []int32
		return func(call *typed.Call) {
			rows = rows[:0]
			for _, at := range typed.Arg[int64](call, 0) {
				rows = append(rows, int32(min(uint64(at), uint64(table.Len-1)))) // other rows may hold anything
			}
			call.Out.Take(table, rows)
		}
	}}, position), nil)
	return c.one(x)
}

// contains returns the current rows for which x is in a container.
func (c *compiler) contains(container, x variant) rowSet {
	switch container.kind {
	case kindStr:
		if x.kind == kindStr {
			return c.search(container.node, x.node)
		}
	case kindSplit:
		if x.kind == kindStr {
			return c.textTest(container.splitter.has, container.node, x.node)
		}
	case kindTuple, kindList, kindSet, kindDict:
		keys := container.items
		if container.kind == kindDict {
			keys = container.keys
		}
		if !x.boxable() {
			break
		}
		if position := c.position(keys, x); position != nil {
			return c.relate(">=", position, integer(0))
		}
		found := noRows
		for _, key := range keys {
			found = c.either(found, c.truth(c.compare("==", c.one(x), key)))
		}
		return found
	}
	c.refuse("%s in %s", x.kind, container.title())
	return noRows
}
