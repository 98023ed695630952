package compile

import (
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/python/host"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/schema"
)

// attributeName refuses a name that, after a dot, may be a method of an item and not a column.
func (c *compiler) attributeName(name string) string {
	if strings.HasPrefix(name, "__") || slices.Contains(host.ItemMethods, name) {
		c.refuse("the method %s of an item", name)
	}
	return name
}

func (x variant) isItem() bool {
	return x.name == "_input" || x.name == "output" || x.name == "localVariable"
}

// readItem reads an attribute of _input, output or localVariable.
func (c *compiler) readItem(item, name string) value {
	switch item {
	case "_input":
		if column := c.inputNames.Index(name); column >= 0 {
			return c.restrict(c.input(column), c.on)
		}
	case "output":
		return c.readOutput(name)
	default:
		for _, v := range c.script.Variables {
			if v.Name == name {
				return c.lookUp(v.Token)
			}
		}
	}
	return c.refuse("%s[%q]", item, name)
}

// callHost calls a method of one of the host's names.
func (c *compiler) callHost(receiver, name string, args []value) value {
	switch call := receiver + "." + name; {
	case call == "_ctx.drop" && len(args) == 0:
		c.output.dropped = c.either(c.output.dropped, c.on)
		return c.constant(py.None)
	case call == "_input.get" && (len(args) == 1 || len(args) == 2):
		return c.each1(args[0], func(key variant) value { return c.readItem(receiver, c.text(key, "a column's name")) })
	}
	return c.refuse("%s.%s", receiver, name)
}

// input returns a column of the input, which is loaded once, for all rows.
func (c *compiler) input(column int) value {
	if c.inputs[column] == nil {
		c.inputs[column] = c.under(allRows, func() value { return c.load(column) })
	}
	return c.inputs[column]
}

func (c *compiler) load(column int) value {
	field := c.script.Input.Fields[column]
	raw := c.register(typed.TypeOf(field))
	c.emit(allRows, func() func(*machine, bitmap) {
		return func(m *machine, _ bitmap) { m.registers[raw.ColumnIndex()] = *m.in.Columns[column] }
	})
	present := allRows
	if field.Nullable {
		present = c.subset(allRows, func(m *machine, rows, out bitmap) {
			copy(out, rows)
			valid := out.bytes(m.in.Len)
			for i, b := range m.in.Columns[column].Valid {
				valid[i] &= b
			}
		})
	}
	return slices.Concat(
		c.under(present, func() value { return c.convertInput(field, raw) }),
		c.under(c.except(allRows, present), func() value { return c.constant(py.None) }))
}

func (c *compiler) convertInput(field *schema.Field, raw *typed.Node) value {
	switch k := field.Kind(); {
	case k == schema.KindText:
		return c.of(kindStr, raw.As(schema.Field{Type: schema.VarChar, Nullable: true}))
	case k == schema.KindBool:
		return c.boolean(c.where(raw))
	case k.IsInteger():
		return c.of(kindInt, c.cast(raw, &schema.Field{Type: schema.BigInt}))
	case k.IsFloat():
		if k == schema.KindFloat32 {
			raw = c.apply(schema.Double, typed.Map(func(f float32) float64 { return float64(f) }), raw)
		}
		return c.of(kindFloat, map1(c, raw, func(f float64) (float64, bool) { return f, finite(f) }))
	case k == schema.KindDecimal128:
		return c.decimal(c.apply(schema.BigInt, func(call *typed.Call) {
			out := batch.Values[int64](call.Out)
			for row, digits := range typed.Arg[batch.Int128](call, 0) {
				var fits bool
				out[row], fits = decimal.Int64(digits)
				check(call, row, fits)
			}
		}, raw), field.Scale, false)
	case k == schema.KindDate:
		return c.of(kindDate, c.apply(schema.BigInt, typed.Map(func(days int32) int64 { return int64(days) * day }), raw))
	case k == schema.KindTimestamp && !field.Timezone:
		return c.of(kindDateTime, c.apply(schema.BigInt, typed.Map(func(micros int64) int64 { return micros }), raw))
	}
	return c.refuse("a column of type %s", field.TypeName())
}
