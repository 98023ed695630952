package transform

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Variable is a value of a Transformer that expressions read as $name.
type Variable struct {
	Name    string `option:"name,required" help:"The name, which expressions write with a $ before it."`
	Type    string `option:"type" help:"A type such as BIGINT or DECIMAL(12,2). It is needed if the variable is read before it is set."`
	Initial string `option:"initial,verbatim" help:"The expression for its value before it is first set. Without one that is NULL."`
	Value   string `option:"value,verbatim" help:"The expression that sets it. Until then it has the value that it was last set to."`
}

// cell is a variable that may read its own earlier value.
type cell struct {
	name           string
	field          *schema.Field
	slot           int
	initial, value *typed.Node
}

func (b *Builder) define(name string, read func() (*typed.Node, error)) {
	b.variables[strings.ToLower(name)] = read
}

func (b *Builder) defineAs(name string, n *typed.Node) {
	b.define(name, func() (*typed.Node, error) { return n, nil })
}

var errReadAhead = errors.New("the variable is read before it is set, so it needs a type")

// declare makes the variables known, though not yet readable, and returns their cells.
func (b *Builder) declare(variables []Variable) []*cell {
	var cells []*cell
	var names stage.Variables
	for _, v := range variables {
		c := &cell{name: strings.TrimPrefix(v.Name, "$")}
		_, taken := b.variables[strings.ToLower(c.name)]
		if _, missing := b.planning.Variables.Find(c.name); taken || missing == nil {
			b.Mistake("variable "+c.name, errors.New("another variable or parameter has that name"))
		}
		if v.Type != "" {
			t, err := function.ParseType(v.Type)
			if b.Mistake("variable "+c.name, err); err == nil {
				t.Nullable, c.field = true, &t
			}
		}
		b.define(c.name, func() (*typed.Node, error) { return nil, errReadAhead })
		cells, names = append(cells, c), append(names, stage.Variable{Field: &schema.Field{Name: c.name}})
	}
	if len(names) > 0 { // the scope's list serves only to offer the name for a misspelt one
		b.scope.Variables = append(names, b.scope.Variables...)
	}
	return cells
}

// compile compiles an expression for a cell, whose type it settles if none was declared.
func (c *cell) compile(scope *expr.Scope, source string) (*typed.Node, error) {
	if c.field != nil {
		n, err := scope.CompileFor(source, c.field)
		c.field.Secret = c.field.Secret || err == nil && n.Field("").Secret
		return n, err
	}
	n, err := scope.Compile(source)
	if err == nil {
		c.field = n.Field("")
		c.field.Nullable = true
	}
	return n, err
}

// Variables adds the stage variables. Those at the front that read no earlier
// row are computed a column at a time, and only the rest row by row.
func (b *Builder) Variables(variables []Variable) {
	cells := b.declare(variables)
	for len(cells) > 0 && variables[0].Value != "" {
		n, err := cells[0].compile(b.scope, variables[0].Value)
		if err != nil {
			break
		}
		b.defineAs(cells[0].name, b.Compute("$"+cells[0].name, n))
		cells, variables = cells[1:], variables[1:]
	}
	if len(cells) > 0 {
		b.planCells(cells, variables, &expr.Scope{Variables: b.planning.Variables})
		b.steps, b.stateful = append(b.steps, variablesPlan{cells}), true
	}
}

// planCells compiles the cells' expressions, the initial ones in a scope of their own.
// Each reads the others from their slots.
func (b *Builder) planCells(cells []*cell, variables []Variable, initialScope *expr.Scope) {
	readable := func(c *cell) {
		if c.field != nil {
			b.defineAs(c.name, typed.Column(c.field, c.slot))
		}
	}
	initialScope.Override = hide(cells, initialScope.Override)
	for _, c := range cells {
		c.slot = b.newSlot()
		readable(c)
	}
	for i, c := range cells {
		var err error
		if variables[i].Value != "" {
			c.value, err = c.compile(b.scope, variables[i].Value)
			b.Mistake("variable "+c.name, err)
		}
		if err == nil {
			c.initial, err = c.compile(initialScope, cmp.Or(variables[i].Initial, "NULL"))
			b.Mistake("variable "+c.name+": initial", err)
		}
		if readable(c); c.field == nil {
			b.defineAs(c.name, typed.Null(schema.Field{}))
		}
		b.use(c.value)
		b.use(c.initial)
	}
}

type override = func(*expr.Checker, syntax.Node) (*typed.Node, error)

// hide keeps the cells from an initial expression, which is evaluated before they have values.
func hide(cells []*cell, outer override) override {
	hidden := map[string]bool{}
	for _, c := range cells {
		hidden[strings.ToLower(c.name)] = true
	}
	return func(checker *expr.Checker, part syntax.Node) (*typed.Node, error) {
		if v, ok := part.(*syntax.Variable); ok && hidden[strings.ToLower(v.Name)] {
			return nil, errors.New("the variable has no value yet")
		}
		if outer == nil {
			return nil, nil
		}
		return outer(checker, part)
	}
}

type variablesPlan struct{ cells []*cell }

func (p variablesPlan) start(b *Builder, index int, next step) (step, error) {
	variables, kept := b.newRegisters(p.cells), b.newSubset(index)
	if fault := variables.set(b.planning.Env.Context(), true); fault != nil {
		return nil, fmt.Errorf("variable %s: initial: %s", fault.Column, fault.Reason)
	}
	var list []int32
	return func(t stage.Task, in *rows) error {
		list = list[:0]
		variables.forget()
		variables.begin(t.Context(), in)
		for row := range in.Len {
			variables.moveTo(row)
			if fault := variables.set(t.Context(), false); fault != nil {
				fault.Row = in.inputRow(row)
				t.Reject(*fault)
				continue
			}
			variables.record()
			list = append(list, int32(row))
		}
		if len(list) == 0 {
			return nil
		}
		return next(t, variables.fill(kept.keep(in, list)))
	}, nil
}
