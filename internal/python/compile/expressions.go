package compile

import (
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/python/ast"
	"github.com/penstock-etl/penstock/internal/python/host"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib/decimal"
)

func (c *compiler) expr(e ast.Expr) value {
	if c.on == noRows {
		return nil
	}
	switch c.visit(e); e := e.(type) {
	case *ast.Const:
		return c.literal(e.Value)
	case *ast.Name:
		return c.lookUp(e.ID)
	case *ast.FString:
		return c.concat(c.exprs(e.Parts)...)
	case *ast.Field:
		return c.field(e)
	case *ast.Collection:
		k := map[ast.Kind]kind{ast.TupleKind: kindTuple, ast.ListKind: kindList, ast.SetKind: kindSet}[e.Kind]
		return c.collection(k, nil, c.exprs(e.Items))
	case *ast.Dict:
		if slices.Contains(e.Keys, nil) {
			c.refuse("** in a dict")
		}
		return c.collection(kindDict, c.exprs(e.Keys), c.exprs(e.Values))
	case *ast.Unary:
		if e.Op == "not" {
			return c.boolean(c.test(e))
		}
		return c.each1(c.expr(e.Value), func(x variant) value { return c.unary(e.Op, x) })
	case *ast.Binary:
		if e.Op == "and" || e.Op == "or" {
			return c.shortCircuit(e)
		}
		return c.binary(e.Op, c.expr(e.Left), c.expr(e.Right))
	case *ast.Compare:
		return c.boolean(c.test(e))
	case *ast.Conditional:
		holds := c.test(e.Test)
		return c.compact(slices.Concat(c.exprFor(holds, e.Then), c.exprFor(c.except(c.on, holds), e.Else)))
	case *ast.Walrus:
		v := c.expr(e.Value)
		c.bind(e.Target.ID, v)
		return v
	case *ast.Attribute:
		return c.each1(c.expr(e.Value), func(x variant) value { return c.attribute(x, e.Name) })
	case *ast.Subscript:
		if s, ok := e.Index.(*ast.Slice); ok {
			return c.each(c.slice, c.exprs([]ast.Expr{e.Value, s.Low, s.High, s.Step})...)
		}
		return c.each2(c.expr(e.Value), c.expr(e.Index), c.item)
	case *ast.Call:
		return c.call(e)
	case *ast.Function:
		return c.define(e)
	case *ast.Comprehension:
		return c.refuse("a comprehension")
	}
	return c.refuse("this expression")
}

// exprs takes an absent expression for None.
func (c *compiler) exprs(list []ast.Expr) []value {
	values := make([]value, len(list))
	for i, e := range list {
		if e == nil {
			values[i] = c.constant(py.None)
		} else {
			values[i] = c.expr(e)
		}
	}
	return values
}

func (c *compiler) exprFor(rows rowSet, e ast.Expr) value {
	return c.under(rows, func() value { return c.expr(e) })
}

func (c *compiler) literal(v any) value {
	switch v := v.(type) {
	case nil:
		return c.constant(py.None)
	case bool:
		return c.constant(py.Bool(v))
	case int64:
		return c.constant(py.Int(v))
	case float64:
		return c.constant(py.Float(v))
	case string:
		for _, variable := range c.script.Variables {
			if strings.Contains(v, variable.Token) && strings.ContainsAny(variable.Text, "%{}") {
				c.refuse("a variable with %%, { or } inside a string")
			}
		}
		return c.constant(py.Str(c.script.Splice(v, "")))
	}
	return c.refuse("this literal")
}

func (c *compiler) lookUp(name string) value {
	for f := c.frame; f != nil; f = f.outer {
		if f.has(name) && (name != "output" || f.isCall) {
			f.names[name] = c.compact(f.names[name])
			c.giveUp(c.except(c.on, c.rowsOf(f.names[name]))) // not bound yet
			return c.restrict(f.names[name], c.on)
		}
	}
	for _, v := range c.script.Variables {
		if v.Token == name {
			return c.constant(v.Value(decimal.StateOf(c.in)))
		}
	}
	if slices.Contains(host.Names, name) && c.frame == c.setup {
		c.refuse("%s in the setup", name)
	}
	return c.one(variant{form: form{kind: kindNamed}, name: name, object: py.Builtins().Members[name]})
}

// test returns the current rows for which an expression is true.
func (c *compiler) test(e ast.Expr) rowSet {
	switch e := e.(type) {
	case *ast.Unary:
		if e.Op == "not" {
			return c.except(c.on, c.test(e.Value))
		}
	case *ast.Binary:
		if e.Op == "and" {
			return c.testFor(c.test(e.Left), e.Right)
		}
		if e.Op == "or" {
			holds := c.test(e.Left)
			return c.either(holds, c.testFor(c.except(c.on, holds), e.Right))
		}
	case *ast.Compare:
		holds, left := c.on, c.expr(e.Operands[0])
		for i, op := range e.Ops {
			left = c.under(holds, func() value {
				right := c.expr(e.Operands[i+1])
				holds = c.truth(c.compare(op, left, right))
				return right
			})
		}
		return holds
	}
	return c.truth(c.expr(e))
}

func (c *compiler) testFor(rows rowSet, e ast.Expr) rowSet {
	c.under(rows, func() value {
		rows = c.test(e)
		return nil
	})
	return rows
}

func (c *compiler) shortCircuit(e *ast.Binary) value {
	left := c.expr(e.Left)
	if e.Op == "or" { // None is never the result, which spares all that follows a variant
		left = slices.DeleteFunc(slices.Clone(left), func(x variant) bool { return x.kind == kindNone })
	}
	settled := c.truth(left)
	open := c.except(c.on, settled)
	if e.Op == "and" {
		settled, open = open, settled
	}
	return c.compact(slices.Concat(c.restrict(left, settled), c.exprFor(open, e.Right)))
}

func (c *compiler) attribute(x variant, name string) value {
	switch {
	case x.isItem():
		return c.readItem(x.name, c.attributeName(name))
	case x.kind == kindNamed && x.object != nil:
		var member py.Value
		if c.in.Run(func() { member = py.GetAttr(x.object, name) }) != nil {
			break
		}
		if constant, ok := variantOf(member); ok {
			return c.one(constant)
		}
		return c.one(variant{form: form{kind: kindNamed}, name: x.name + "." + name, object: member})
	case x.isMoment() || x.kind == kindDelta || x.kind == kindTime:
		return c.momentPart(x, name)
	case x.fields != nil:
		return c.recordField(x, name)
	}
	return c.refuse("%s.%s", x.title(), name)
}

// title is what the report calls a variant.
func (x variant) title() string {
	if x.kind == kindNamed {
		return x.name
	}
	return string(x.kind)
}

func (c *compiler) call(e *ast.Call) value {
	callee, name := e.Func, ""
	if attribute, ok := callee.(*ast.Attribute); ok {
		callee, name = attribute.Value, attribute.Name
	}
	receiver, args := c.expr(callee), c.exprs(e.Args)
	var keywords []string
	for _, k := range e.Keywords {
		if k.Name == "" {
			c.refuse("** in a call")
		}
		args, keywords = append(args, c.expr(k.Value)), append(keywords, k.Name)
	}
	c.line = e.Line()
	return c.each1(receiver, func(x variant) value {
		switch {
		case name == "" && x.kind == kindFunction:
			return c.inline(x.function, args, keywords)
		case name == "" && x.kind == kindNamed:
			return c.callNamed(x, args, keywords)
		case name == "":
			return c.refuse("calling a %s", x.kind)
		case x.kind == kindNamed && x.object != nil:
			return c.callNamed(c.attribute(x, name)[0], args, keywords)
		case x.kind == kindNamed && keywords == nil:
			return c.callHost(x.name, name, args)
		case x.kind == kindStr && name == "format":
			return c.braceFormat(c.text(x, "a format"), args, keywords)
		case x.kind == kindDict && name == "get" && keywords == nil && (len(args) == 1 || len(args) == 2):
			otherwise := append(args, c.constant(py.None))[1]
			return c.each1(args[0], func(key variant) value {
				return c.find(x, key, func() value { return c.restrict(otherwise, c.on) })
			})
		}
		return c.each(func(args []variant) value { return c.callMethod(x, name, args, keywords) }, args...)
	})
}

func (c *compiler) callMethod(x variant, name string, args []variant, keywords []string) value {
	switch x.kind {
	case kindStr:
		return c.textMethod(x, name, args, keywords)
	case kindDate, kindDateTime, kindDelta, kindTime:
		return c.momentMethod(x, name, args, keywords)
	case kindDecimal, kindQuotient:
		if name == "quantize" && len(args) > 0 && len(args) > len(keywords) && (keywords == nil || keywords[0] == "rounding") {
			return c.quantize(x, args)
		}
	}
	return c.refuse("%s.%s", x.title(), name)
}
