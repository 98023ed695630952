// Package lower compiles a Python syntax tree to Go closures.
//
// It first lowers the tree to a small part of Starlark's: variables, functions, branches and loops, in
// which every call stands for an operation of package object. Each instance then builds closures
// from that, which saves the dispatch and the allocated frames of Starlark's virtual machine.
//
// What the lowered tree has no statement for is made from functions: comprehensions, class bodies and
// the blocks of try and with. A function cannot assign an outer variable, so a variable that one
// assigns lives in a [Cell].
//
// A program has two sources. Setup runs once and its names last. The script is the body of a
// function that is run many times: its own names are new each time, and "global" refers to them.
package lower

import (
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
	setup, script *syntax.DefStmt
	globals       map[string]func(*Instance) value
	applications  map[*syntax.CallExpr]application
}

// Compile returns a program, or all the mistakes in the unit.
func Compile(unit Unit) (*Program, []Mistake) {
	if unit.Splice == nil {
		unit.Splice = func(literal, _ string) string { return literal }
	}
	p := &Program{globals: map[string]func(*Instance) value{}, applications: map[*syntax.CallExpr]application{}}
	l := &lowerer{unit: unit, Program: p, constants: map[syntax.Expr]value{}}
	if l.module(); l.mistakes != nil {
		return nil, l.mistakes
	}
	return p, nil
}

// Instance is a program loaded into one interpreter.
type Instance struct {
	program       *Program
	in            *object.Interp
	globals       map[string]value
	cells         map[string]*Cell
	setup, script object.Value
}

// Load prepares the program to run in an interpreter.
func (p *Program) Load(in *object.Interp) *Instance {
	instance := &Instance{program: p, in: in, globals: map[string]value{}, cells: map[string]*Cell{}}
	for name, create := range p.globals {
		instance.globals[name] = create(instance)
	}
	instance.setup, instance.script = &code{routine: instance.newRoutine(p.setup, nil)}, &code{routine: instance.newRoutine(p.script, nil)}
	return instance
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
