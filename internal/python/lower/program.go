// Package lower compiles a Python syntax tree to a Starlark program that gives Python's answers.
//
// Starlark supplies variables, closures, control flow and step counting. Operations on values are
// the work of sites: objects that the program indexes once for each operand that is no constant, so
// a * 2 + b runs as site[a][b], of which the first multiplies and the second adds. That costs no
// allocation and no call frame, and hands the work to package object.
//
// What Starlark has no statement for is made from closures: comprehensions, class bodies and the
// blocks of try and with. A Starlark closure cannot assign an outer variable, so a variable that one
// assigns lives in a [Cell].
//
// A program has two sources. Setup runs once and its names last. The script is the body of a
// function that is run many times: its own names are new each time, and "global" refers to them.
package lower

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/penstock-etl/penstock/internal/python/ast"
	"github.com/penstock-etl/penstock/internal/python/object"
)

// The sources of a program, as numbered in an [object.Position].
const (
	SetupSource = iota
	ScriptSource
)

// Unit is what is compiled.
type Unit struct {
	Setup, Script []ast.Stmt
	// Given names the variables that the host sets. Assigning one in the script only hides it.
	Given []string
	// Shared names the variables that the host sets and reads back.
	Shared []string
	// Builtins holds the names that need no import.
	Builtins map[string]object.Value
	// CPythonOnly names what the host provides on the other engine alone.
	CPythonOnly []string
	// Import returns a module, or nil.
	Import func(name string) *object.Module
	// Splice, if set, gives the value of each string literal. Where the literal is itself a format,
	// special holds the characters that any inserted text must double.
	Splice func(literal, special string) string
}

// Mistake is something in a source that keeps it from being compiled.
type Mistake struct {
	At    object.Position
	Cause error
}

// Program is a compiled unit. It is safe for concurrent use.
type Program struct {
	code    *starlark.Program
	globals []func(*Instance) object.Value
}

// Compile returns a program, or all the mistakes in the unit.
func Compile(unit Unit) (*Program, []Mistake) {
	if unit.Splice == nil {
		unit.Splice = func(literal, _ string) string { return literal }
	}
	l := &lowerer{unit: unit}
	statements := l.module()
	if l.mistakes != nil {
		return nil, l.mistakes
	}
	names := make([]syntax.Expr, len(l.globals))
	for i := range names {
		names[i] = l.ident(globalName(i))
	}
	file := &syntax.File{
		Path:    "script",
		Stmts:   append([]syntax.Stmt{l.assign(&syntax.TupleExpr{Lparen: l.pos(), List: names}, l.ident("$globals"))}, statements...),
		Options: &syntax.FileOptions{While: true, Recursion: true},
	}
	code, err := starlark.FileProgram(file, func(name string) bool { return name == "$globals" })
	if err != nil {
		return nil, []Mistake{{At: l.at, Cause: object.Unsupported("this script (%v)", err)}}
	}
	return &Program{code: code, globals: l.globals}, nil
}

// Instance is a program loaded into one interpreter.
type Instance struct {
	in            *object.Interp
	cells         map[string]*Cell
	setup, script object.Value
}

// Load prepares the program to run in an interpreter.
func (p *Program) Load(in *object.Interp) (*Instance, error) {
	instance := &Instance{in: in, cells: map[string]*Cell{}}
	globals := make(starlark.Tuple, len(p.globals))
	for i, create := range p.globals {
		globals[i] = create(instance)
	}
	defined, err := p.code.Init(in.Thread(), starlark.StringDict{"$globals": globals})
	if err != nil {
		return nil, fmt.Errorf("loading the script: %w", err)
	}
	instance.setup, instance.script = defined["$setup"], defined["$script"]
	return instance, nil
}

// Variable returns the cell of a variable that the host sets, or that setup does.
func (i *Instance) Variable(name string) *Cell {
	if i.cells[name] == nil {
		i.cells[name] = &Cell{}
	}
	return i.cells[name]
}

// Setup runs the setup. Call it within [object.Interp.Run].
func (i *Instance) Setup() { i.in.Enter("<module>", i.setup, nil) }

// Script runs the script and returns what that returns. Call it within [object.Interp.Run].
func (i *Instance) Script() object.Value { return i.in.Enter("<module>", i.script, nil) }

// Cell holds a variable, which is unbound while Value is nil. Lowered code reaches it as a field
// that bears the variable's name.
type Cell struct {
	object.Base
	Value object.Value
}

// unbound is assigned to a cell to empty it.
var unbound object.Value = &Cell{}

// Attr reads the variable. Its error is worded as Starlark's own for a plain variable.
func (c *Cell) Attr(name string) (object.Value, error) {
	if c.Value == nil {
		return nil, errors.New("local variable " + name + " referenced before assignment")
	}
	return c.Value, nil
}

// AttrNames is part of starlark.HasAttrs.
func (*Cell) AttrNames() []string { return nil }

// SetField assigns the variable.
func (c *Cell) SetField(_ string, v object.Value) error {
	if c.Value = v; v == unbound {
		c.Value = nil
	}
	return nil
}
