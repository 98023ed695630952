package compile

import (
	"slices"

	"github.com/penstock-etl/penstock/internal/python/ast"
	"github.com/penstock-etl/penstock/internal/python/host"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib"
)

// block compiles statements, and leaves in c.on the rows that get past them.
func (c *compiler) block(body []ast.Stmt) {
	for _, s := range body {
		if c.on != noRows {
			c.statement(s)
		}
	}
}

func (c *compiler) statement(s ast.Stmt) {
	if c.visit(s); c.frame.has(anyName) {
		c.refuse("global, nonlocal, yield or import *")
	}
	switch s := s.(type) {
	case *ast.Annotation:
	case *ast.Branch:
		if s.Keyword != "pass" {
			c.refuse("%s", s.Keyword)
		}
	case *ast.ExprStmt:
		c.expr(s.Value)
	case *ast.Assign:
		v := c.expr(s.Value)
		for _, target := range s.Targets {
			c.assign(target, v)
		}
	case *ast.AugAssign:
		c.assign(s.Target, c.binary(s.Op, c.expr(s.Target), c.expr(s.Value)))
	case *ast.If:
		c.ifStatement(s)
	case *ast.For:
		c.forStatement(s)
	case *ast.Return:
		c.returnStatement(s)
	case *ast.Import:
		c.importStatement(s)
	case *ast.Try: // a row that raises is given up, so no compiled row reaches a handler
		c.tryStatement(s)
	case *ast.Assert:
		c.giveUp(c.except(c.on, c.test(s.Test)))
	case *ast.Raise:
		c.giveUp(c.on)
		c.on = noRows
	case *ast.While:
		c.refuse("a while loop")
	default:
		c.refuse("this statement")
	}
}

func (c *compiler) ifStatement(s *ast.If) {
	before, holds := c.on, c.test(s.Test)
	fails := c.except(before, holds)
	afterThen, afterElse := c.branch(holds, before, s.Body), c.branch(fails, before, s.Else)
	if c.on = before; afterThen != holds || afterElse != fails {
		c.on = c.either(afterThen, afterElse)
	}
}

// branch compiles a block for some rows, and returns those that get past it. If it is beyond the
// subset, they alone are given up.
func (c *compiler) branch(rows, before rowSet, body []ast.Stmt) rowSet {
	if c.on = rows; rows == before || rows == noRows {
		c.block(body)
		return c.on
	}
	refused := c.attempt(func() { c.block(body) })
	if refused == "" {
		return c.on
	}
	c.giveUp(rows)
	c.instructions[len(c.instructions)-1].place = refused
	return noRows
}

func (c *compiler) tryStatement(s *ast.Try) {
	if len(s.Finally) > 0 {
		c.refuse("finally")
	}
	c.block(s.Body)
	c.block(s.Else)
}

// forStatement unrolls a loop over a display.
func (c *compiler) forStatement(s *ast.For) {
	over := c.expr(s.Iter)
	if len(over) != 1 || over[0].kind != kindTuple && over[0].kind != kindList {
		c.refuse("a for loop")
	}
	for _, item := range over[0].items {
		c.assign(s.Target, item)
		c.block(s.Body)
	}
	c.block(s.Else)
}

func (c *compiler) returnStatement(s *ast.Return) {
	v := c.constant(py.None)
	if s.Value != nil {
		v = c.expr(s.Value)
	}
	if c.frame.isCall {
		c.frame.result = append(c.frame.result, c.restrict(v, c.on)...)
	} else {
		c.each1(v, c.returnRows)
	}
	c.on = noRows
}

func (c *compiler) importStatement(s *ast.Import) {
	module := c.one(variant{form: form{kind: kindNamed}, name: s.Module, object: stdlib.Import(s.Module)})
	if s.Member != "" {
		module = c.attribute(module[0], s.Member)
	}
	c.bind(s.Target.ID, module)
}

func (c *compiler) assign(target ast.Expr, v value) {
	switch t := target.(type) {
	case *ast.Name:
		if t.ID == "output" && !c.frame.isCall && c.frame != c.setup {
			c.each1(v, c.replaceOutput)
		} else {
			c.bind(t.ID, v)
		}
	case *ast.Attribute:
		c.mustBeOutput(t.Value)
		c.setOutput(c.attributeName(t.Name), v)
	case *ast.Subscript:
		c.mustBeOutput(t.Value)
		c.each1(c.expr(t.Index), func(key variant) value { return c.setOutput(c.text(key, "a column's name"), v) })
	case *ast.Collection:
		parts := make([]value, len(t.Items))
		for i := range parts {
			parts[i] = c.each1(v, func(x variant) value { return c.unpack(x, i, len(parts)) })
		}
		for i, item := range t.Items {
			c.assign(item, parts[i])
		}
	default:
		c.refuse("this assignment")
	}
}

func (c *compiler) mustBeOutput(e ast.Expr) {
	if v := c.expr(e); len(v) != 1 || v[0].name != "output" {
		c.refuse("an assignment to a part of anything but output")
	}
	c.mustBeItem()
}

// unpack returns one item of a sequence that must have count of them.
func (c *compiler) unpack(x variant, i, count int) value {
	if x.kind != kindTuple && x.kind != kindList && x.kind != kindSplit {
		c.refuse("unpacking a %s", x.kind)
	}
	if i == 0 {
		c.giveUp(c.truth(c.compare("!=", c.length(x), c.constant(py.Int(count)))))
	}
	return c.item(x, c.constant(py.Int(i))[0])
}

// definition is a def or a lambda, which is compiled anew at each call.
type definition struct {
	*ast.Function
	source   host.Source
	outer    *frame
	defaults map[string]value
}

func (c *compiler) define(f *ast.Function) value {
	defined := &definition{Function: f, source: c.source, outer: c.frame, defaults: map[string]value{}}
	for _, p := range f.Params {
		if p.Kind != ast.Ordinary {
			c.refuse("this kind of parameter")
		}
		if p.Default != nil {
			defined.defaults[p.Name] = c.expr(p.Default)
		}
	}
	return c.one(variant{form: form{kind: kindFunction}, function: defined})
}

// inline compiles a call. The keywords name the last of the arguments.
func (c *compiler) inline(f *definition, args []value, keywords []string) value {
	const deepest = 8
	if c.depth == deepest {
		c.refuse("recursion")
	}
	if c.frame == c.setup { // it could leave behind a closure that keeps state
		c.refuse("a call of %s", f.Name)
	}
	callee, positional, used := newFrame(f.Body, f.outer), len(args)-len(keywords), 0
	for i, p := range f.Params {
		v, given := f.defaults[p.Name]
		if named := slices.Index(keywords, p.Name); i < positional {
			v, used = args[i], used+1
		} else if named >= 0 {
			v, used = args[positional+named], used+1
		} else if !given {
			c.refuse("a call of %s without %s", f.Name, p.Name)
		}
		callee.names[p.Name] = v
	}
	if used != len(args) {
		c.refuse("a call of %s with arguments that it does not take", f.Name)
	}
	on, caller, source, line := c.on, c.frame, c.source, c.line
	callee.isCall, c.frame, c.source = true, callee, f.source
	c.depth++
	c.block(f.Body)
	result := slices.Concat(callee.result, c.under(c.on, func() value { return c.constant(py.None) }))
	c.depth--
	c.on, c.frame, c.source, c.line = on, caller, source, line
	return c.compact(result)
}
