package compile

import (
	"math"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/python/ast"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib/datetime"
	"github.com/penstock-etl/penstock/internal/python/stdlib/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// kind is a Python type, by the name that the report gives it.
type kind string

// These kinds have a node: a DOUBLE for a float, text for a str, and otherwise a BIGINT.
const (
	kindInt   kind = "int"
	kindFloat kind = "float" // always finite
	kindStr   kind = "str"
	// A Decimal is its digits, which are too few for the context to round. It is never a negative zero.
	kindDecimal kind = "Decimal"
	// These count microseconds, and have no zone.
	kindDate     kind = "date"
	kindDateTime kind = "datetime"
	kindDelta    kind = "timedelta"
	kindTime     kind = "time"
)

// These kinds exist only in the compiler.
const (
	kindNone kind = "None"
	// A bool is two constant variants, so that its rows are the very sets that a branch needs.
	kindBool  kind = "bool"
	kindTuple kind = "tuple"
	kindList  kind = "list"
	kindSet   kind = "set"
	kindDict  kind = "dict"
	// A split is the list that str.split would make of its node.
	kindSplit kind = "split str"
	// A quotient is a Decimal that waits to be rounded: its node, which has its scale, over its divisor.
	kindQuotient kind = "Decimal quotient"
	kindFunction kind = "function"
	// A named variant is a module, a built-in or one of the host's names.
	kindNamed kind = "name"
)

// form is what variants must have in common to share a register.
type form struct {
	kind  kind
	scale int
	// loose marks a Decimal whose value is right, but not its number of trailing zeros.
	loose bool
}

// variant is a value of one type, for some rows.
type variant struct {
	form
	when rowSet
	node *typed.Node

	object      py.Value    // None, a bool, or what a name stands for
	name        string      // of a named variant, such as "math.floor"
	keys, items []value     // of a collection
	fields      []string    // of a named tuple
	splitter    splitter    // of a split
	divisor     *typed.Node // of a quotient
	function    *definition
}

// value has a variant for each row that was not given up. Their sets do not overlap.
type value []variant

func (c *compiler) one(x variant) value {
	x.when = c.on
	return value{x}
}

func (c *compiler) of(k kind, n *typed.Node) value {
	return c.one(variant{form: form{kind: k}, node: n})
}

func integer(n int64) *typed.Node { return typed.Fixed(schema.Field{Type: schema.BigInt}, n) }

// boolean returns True for some of the current rows, and False for the others.
func (c *compiler) boolean(holds rowSet) value {
	return slices.Concat(
		c.under(holds, func() value { return c.constant(py.True) }),
		c.under(c.except(c.on, holds), func() value { return c.constant(py.False) }))
}

func (c *compiler) constant(v py.Value) value {
	x, ok := variantOf(v)
	if !ok {
		c.refuse("this %s", py.TypeName(v))
	}
	return c.one(x)
}

func variantOf(v py.Value) (x variant, ok bool) {
	switch v := v.(type) {
	case py.Bool:
		return variant{form: form{kind: kindBool}, object: v}, true
	case py.Str:
		return variant{form: form{kind: kindStr}, node: typed.Text(string(v))}, len(v) <= longestConstant
	case py.Float:
		return variant{form: form{kind: kindFloat}, node: typed.Fixed(schema.Field{Type: schema.Double}, float64(v))}, finite(float64(v))
	}
	if py.IsNone(v) {
		return variant{form: form{kind: kindNone}, object: py.None}, true
	}
	f, n, ok := wholeOf(v)
	return variant{form: f, node: integer(n)}, ok
}

// wholeOf returns a value of one of the kinds that a BIGINT holds.
func wholeOf(v py.Value) (f form, n int64, ok bool) {
	switch v := v.(type) {
	case py.Int:
		return form{kind: kindInt}, int64(v), true
	case *decimal.Decimal:
		n, scale, ok := v.Digits()
		return form{kind: kindDecimal, scale: scale}, n, ok && 0 <= scale && scale <= mostScale
	case *datetime.Moment:
		if v.Of == datetime.DateType {
			return form{kind: kindDate}, v.Wall, true
		}
		if v.Of == datetime.TimeType {
			return form{kind: kindTime}, v.Wall, v.Zone == nil
		}
		return form{kind: kindDateTime}, v.Wall, v.Of == datetime.DateTimeType && v.Zone == nil
	}
	n, ok = datetime.Microseconds(v)
	return form{kind: kindDelta}, n, ok
}

func finite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

// boxable reports whether the interpreter's own value can be made of a variant.
func (x variant) boxable() bool {
	return x.kind == kindNone || x.kind == kindBool || x.scalar() && !x.loose
}

// scalar reports whether the node is all there is to a variant.
func (x variant) scalar() bool { return x.node != nil && x.kind != kindSplit && x.kind != kindQuotient }

func (x variant) isConstant() bool { return x.boxable() && (x.node == nil || x.node.Constant() != nil) }

// box returns a row of a column that holds the variant.
func (x *variant) box(decimals *decimal.State, column *batch.Column, row int) py.Value {
	switch x.kind {
	case kindStr:
		return py.Str(column.Bytes(row))
	case kindFloat:
		return py.Float(batch.Values[float64](column)[row])
	}
	switch n := batch.Values[int64](column)[row]; x.kind {
	case kindDecimal:
		return decimals.New(n, x.scale)
	case kindDate:
		return &datetime.Moment{Of: datetime.DateType, Wall: n}
	case kindDateTime:
		return &datetime.Moment{Of: datetime.DateTimeType, Wall: n}
	case kindTime:
		return &datetime.Moment{Of: datetime.TimeType, Wall: n}
	case kindDelta:
		return datetime.Delta(n)
	default:
		return py.Int(n)
	}
}

// objectOf returns the value of a constant variant, or nil.
func (x variant) objectOf(in *py.Interp) py.Value {
	switch {
	case !x.isConstant():
		return nil
	case x.node == nil:
		return x.object
	}
	return x.box(decimal.StateOf(in), x.node.Constant(), 0)
}

// text returns a variant that must be a constant str.
func (c *compiler) text(x variant, what string) string {
	if x.kind != kindStr || !x.isConstant() {
		c.refuse("%s that is not a constant str", what)
	}
	return x.node.Constant().Text(0)
}

// number returns a variant that must be a constant int.
func (c *compiler) number(x variant, what string) int {
	if x.kind != kindInt || !x.isConstant() {
		c.refuse("%s that is not a constant int", what)
	}
	return int(batch.Values[int64](x.node.Constant())[0])
}

func (c *compiler) rowsOf(v value) rowSet {
	rows := noRows
	for _, x := range v {
		rows = c.either(rows, x.when)
	}
	return rows
}

func (c *compiler) restrict(v value, rows rowSet) value {
	var result value
	for _, x := range v {
		if x.when = c.both(x.when, rows); x.when != noRows {
			result = append(result, x)
		}
	}
	return result
}

// compact merges the variants that have one form.
func (c *compiler) compact(v value) value {
	var groups []value
	for _, x := range v {
		i := slices.IndexFunc(groups, func(group value) bool {
			first := group[0]
			return first.form == x.form && (x.scalar() || x.boxable() && first.object == x.object)
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], x)
	}
	result := make(value, len(groups))
	for i, group := range groups {
		if result[i] = group[0]; group[0].scalar() {
			result[i].node, result[i].when = c.merge(group)
		} else {
			result[i].when = c.rowsOf(group)
		}
	}
	return result
}

// each compiles an operation for every combination of its operands' variants. One that is refused
// is given up if it has a None in it, which the script has most likely ruled out, or would raise on.
func (c *compiler) each(compile func(x []variant) value, operands ...value) value {
	var result value
	var choose func(chosen []variant) value
	choose = func(chosen []variant) value {
		if len(chosen) < len(operands) {
			for _, x := range operands[len(chosen)] {
				c.under(c.both(c.on, x.when), func() value { return choose(append(slices.Clip(chosen), x)) })
			}
			return nil
		}
		c.visit(ast.At(c.line))
		if !slices.ContainsFunc(chosen, func(x variant) bool { return x.kind == kindNone }) {
			result = append(result, compile(chosen)...)
		} else if c.attempt(func() { result = append(result, compile(chosen)...) }) != "" {
			c.giveUp(c.on)
		}
		return nil
	}
	choose(nil)
	return c.compact(result)
}

func (c *compiler) each1(v value, compile func(x variant) value) value {
	return c.each(func(x []variant) value { return compile(x[0]) }, v)
}

func (c *compiler) each2(a, b value, compile func(x, y variant) value) value {
	return c.each(func(x []variant) value { return compile(x[0], x[1]) }, a, b)
}

// truth returns the current rows for which a value is true.
func (c *compiler) truth(v value) rowSet {
	holds := noRows
	for _, x := range v {
		c.under(c.both(c.on, x.when), func() value {
			holds = c.either(holds, c.truthOf(x))
			return nil
		})
	}
	return holds
}

func (c *compiler) truthOf(x variant) rowSet {
	switch x.kind {
	case kindNone, kindBool:
		return c.allIf(bool(x.object.Truth()))
	case kindDate, kindDateTime, kindTime:
		return c.on
	case kindTuple, kindList, kindSet, kindDict:
		return c.allIf(len(x.items) > 0)
	case kindStr:
		return c.where(c.apply(schema.Bit, notEmpty, x.node))
	case kindFloat:
		return c.where(c.apply(schema.Bit, typed.Map(func(f float64) bool { return f != 0 }), x.node))
	case kindSplit:
		return c.truth(c.length(x))
	case kindInt, kindDecimal, kindDelta, kindQuotient:
		return c.where(c.apply(schema.Bit, typed.Map(func(n int64) bool { return n != 0 }), x.node))
	}
	c.refuse("the truth of a %s", x.kind)
	return noRows
}

func (c *compiler) allIf(holds bool) rowSet {
	if holds {
		return c.on
	}
	return noRows
}

// kindsOf words the types of some operands.
func kindsOf(operands ...variant) string {
	var names []string
	for _, x := range operands {
		names = append(names, string(x.kind))
	}
	return strings.Join(names, ", ")
}
