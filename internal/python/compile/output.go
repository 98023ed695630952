package compile

import (
	"cmp"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/python/columns"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/schema"
)

// output is what the script has done so far towards its one row.
type output struct {
	// fields has a value for each field of the first link, with no variant for the rows that left it unset.
	fields []value
	// dropped called _ctx.drop, and withheld returned no rows.
	dropped, withheld rowSet
	// replaced is whether the name output may have been bound to a dict, which an item's rules do not fit.
	replaced bool
}

// outputField is a field as the link's columns.Writer would have stored it.
type outputField struct {
	// set is the rows that set it. Those that are not also in present set it to None.
	set, present rowSet
	register     int
}

func (c *compiler) outputIndex(name string) int {
	i := c.outputNames.Index(name)
	if i < 0 {
		c.refuse("output[%q]", name)
	}
	return i
}

func (c *compiler) setOutput(name string, v value) value {
	for _, x := range v {
		if !x.boxable() && x.kind != kindDecimal && x.kind != kindQuotient {
			c.refuse("a %s as a column's value", x.kind)
		}
	}
	i := c.outputIndex(name)
	c.output.fields[i] = c.overwrite(c.output.fields[i], v)
	return nil
}

func (c *compiler) mustBeItem() {
	if c.output.replaced {
		c.refuse("a use of output after it is bound to a dict")
	}
}

func (c *compiler) readOutput(name string) value {
	c.mustBeItem()
	unset := c.constant(py.None)
	v := c.restrict(c.output.fields[c.outputIndex(name)], c.on)
	return c.compact(slices.Concat(v, c.restrict(unset, c.except(c.on, c.rowsOf(v)))))
}

// replaceOutput is output = dict.
func (c *compiler) replaceOutput(dict variant) value {
	if dict.kind != kindDict {
		c.refuse("a %s as a row", dict.kind)
	}
	for i, old := range c.output.fields {
		c.output.fields[i] = c.overwrite(old, nil)
	}
	var seen []int
	for i, key := range dict.keys {
		if len(key) != 1 {
			c.refuse("a column's name that is not a constant str")
		}
		name := c.text(key[0], "a column's name")
		if slices.Contains(seen, c.outputIndex(name)) {
			c.refuse("a row that names %s twice", name)
		}
		seen = append(seen, c.outputIndex(name))
		c.setOutput(name, dict.items[i])
	}
	c.output.replaced = true
	return nil
}

// returnRows compiles the script's own return of no row, or of one.
func (c *compiler) returnRows(x variant) value {
	switch isList := x.kind == kindList || x.kind == kindTuple; {
	case x.kind == kindNone:
		return nil
	case isList && len(x.items) == 0:
		c.output.withheld = c.either(c.output.withheld, c.on)
		return nil
	case isList && len(x.items) == 1 && len(x.items[0]) == 1:
		x = x.items[0][0]
	case isList:
		c.refuse("returning several rows")
	}
	if x.kind == kindDict && len(x.items) == 0 {
		c.refuse("returning an empty row")
	}
	c.giveUp(c.both(c.on, c.either(c.rowsWithOutput(), c.output.dropped)))
	replaced := c.output.replaced
	c.replaceOutput(x)
	c.output.replaced = replaced // these rows go no further
	return nil
}

func (c *compiler) rowsWithOutput() rowSet { return c.rowsOf(slices.Concat(c.output.fields...)) }

func (c *compiler) finishOutput() {
	c.emitted = c.rowsWithOutput()
	if c.script.PassThrough {
		c.emitted = c.either(c.emitted, c.except(allRows, c.output.withheld))
	}
	c.emitted = c.except(c.emitted, c.output.dropped)
	for i, declared := range c.script.Outputs[0].Schema.Fields {
		v := c.compact(c.restrict(c.output.fields[i], c.emitted))
		field := outputField{set: c.rowsOf(v)}
		var stored value
		for _, x := range v {
			if x.kind != kindNone {
				stored = append(stored, c.under(x.when, func() value { return c.of(x.kind, c.store(x, declared)) })...)
			}
		}
		if len(stored) > 0 {
			var node *typed.Node
			node, field.present = c.merge(stored)
			field.register = c.materialize(node, field.present).ColumnIndex()
		}
		c.fields = append(c.fields, field)
	}
}

// materialize returns an operand as a register.
func (c *compiler) materialize(n *typed.Node, rows rowSet) *typed.Node {
	if n.Constant() == nil {
		return n
	}
	result := c.register(n.Type)
	c.emit(rows, func() func(*machine, bitmap) {
		var repeated batch.Column
		return func(m *machine, _ bitmap) {
			repeated.Repeat(n.Constant(), 0, m.in.Len)
			m.registers[result.ColumnIndex()] = repeated
		}
	})
	return result
}

func (c *compiler) cast(n *typed.Node, to *schema.Field) *typed.Node {
	if n.Kind() == to.Kind() && to.Kind().IsInteger() {
		return n
	}
	nullable := *to
	nullable.Nullable = true
	return c.compute(operator.Cast(n, &nullable))
}

// store converts a value as a columns.Writer does, and gives up on a row that does not fit.
func (c *compiler) store(x variant, declared *schema.Field) *typed.Node {
	to, k := declared.Downstream(), declared.Kind()
	to.Rounding = cmp.Or(declared.Rounding, schema.HalfAwayFromZero)
	exact := k.IsInteger() || k.IsDecimal()
	switch {
	case x.kind == kindStr && k == schema.KindText, x.kind == kindFloat && k == schema.KindFloat64:
		return x.node
	case x.kind == kindInt && k == schema.KindText:
		return c.str(x)[0].node
	case x.kind == kindInt && (exact || k == schema.KindFloat64):
		return c.cast(x.node, to)
	case x.kind == kindQuotient && exact && to.Scale <= mostScale:
		return c.store(c.decimal(c.rounded(x, to.Scale, to.Rounding), to.Scale, false)[0], declared)
	case x.kind == kindDecimal && (exact || k == schema.KindFloat64):
		wide := schema.Field{Type: schema.Decimal, Length: decimal.MaxDigits64 + 1, Scale: x.scale}
		return c.cast(c.compute(typed.Apply(typed.Spec{Type: wide, Kernel: typed.Map(decimal.FromInt64)}, x.node), nil), to)
	case x.kind == kindDate && k == schema.KindDate:
		return c.apply(schema.Date, typed.Map(func(micros int64) int32 { return int32(micros / day) }), x.node)
	case x.kind == kindDateTime && k == schema.KindTimestamp && to.Scale == 0:
		return c.apply(schema.Timestamp, typed.Map(func(micros int64) int64 { return micros }), x.node)
	case !x.boxable():
		c.refuse("a quotient in the %s column %s", declared.TypeName(), declared.Name)
	}
	return c.storeBoxed(x, declared)
}

func (c *compiler) storeBoxed(x variant, declared *schema.Field) *typed.Node {
	writer, err := columns.NewWriter(declared)
	if err != nil {
		c.refuse("%v", err)
	}
	var args []*typed.Node
	if !x.isConstant() {
		args = append(args, x.node)
	}
	return c.compute(typed.Apply(typed.Spec{Type: typed.TypeOf(writer.Field), NewKernel: func() typed.Kernel {
		w, _ := columns.NewWriter(declared) // as above
		values := newBoxer(identity, []variant{x})
		return func(call *typed.Call) {
			w.Column.Reset(w.Column.Kind, 0)
			for row := range call.Len {
				stored := !call.Out.IsNull(row) && w.Append(values.at(call, row)) == nil
				if !stored {
					w.Column.AppendNull()
				}
				check(call, row, !w.Column.IsNull(row))
			}
			call.Out = w.Column
		}
	}}, args...), nil)
}
