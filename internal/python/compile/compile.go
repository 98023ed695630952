// Package compile runs a row script a column at a time, where that gives the interpreter's very answer.
//
// The compiler goes through the script once, as if for all rows together, and writes a straight
// list of instructions. A branch does not jump: it narrows the set of rows for which the
// instructions within it count. As a name may be None in one row, an int in another and a Decimal
// in a third, a value is a list of variants, each of one type and for a set of rows, and an
// operation is compiled for each combination. The kernels are those of package typed.
//
// No compiled code raises. A row that would, or whose number outgrows 64 bits, or that enters a
// branch beyond the subset, is given up, and the interpreter runs the script for it from the start.
// That is safe because the subset has no effects. For the same reason a kernel may give up on any
// row that it is unsure of. Rarer methods call the interpreter's own code for each value.
package compile

import (
	"context"
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/internal/byname"
	"github.com/penstock-etl/penstock/internal/python/ast"
	"github.com/penstock-etl/penstock/internal/python/host"
	py "github.com/penstock-etl/penstock/internal/python/object"
)

// The most instructions in a program, and nodes visited to make it, which inlining multiplies.
const (
	mostInstructions = 20_000
	mostVisits       = 200_000
)

// program is a compiled script. It never changes, so workers share it.
type program struct {
	instructions  []instruction
	sets, columns int
	// emitted is the rows that come out, and fields has what they set of the first link's fields.
	emitted rowSet
	fields  []outputField
}

// instruction is one step, which is skipped if no row is left in on.
type instruction struct {
	on rowSet
	// place is what the report says of the rows that it gives up.
	place string
	// start returns the step for one machine. It is given the rows that are left.
	start func() func(m *machine, rows bitmap)
}

// refusal says what keeps a statement from being compiled. The compiler panics with it.
type refusal struct{ place string }

type compiler struct {
	program
	script *host.Script
	in     *py.Interp // computes constants

	inputNames, outputNames *byname.Fields

	source host.Source
	line   int
	visits int
	// on is the rows that reach the code being compiled, and parents has a superset of each set.
	on      rowSet
	parents []rowSet

	frame, setup *frame
	depth        int
	inputs       map[int]value
	output       output
}

// compile returns the program of a row script, or else the place and the cause that prevent one.
func compile(script *host.Script) (_ *program, refused string) {
	if script.MaxSteps != 0 {
		return nil, "max_steps is set"
	}
	if len(script.Outputs) == 0 {
		return nil, "there is no output link"
	}
	c := &compiler{
		script: script, in: py.NewInterp(context.Background()), inputs: map[int]value{},
		inputNames: byname.Of(script.Input), outputNames: byname.Of(script.Outputs[0].Schema),
		on: allRows, parents: []rowSet{noRows, allRows},
		output: output{fields: make([]value, len(script.Outputs[0].Schema.Fields))},
	}
	refused = c.attempt(func() {
		c.compileSetup()
		c.checkStateless()
		c.source, c.frame = script.Body, newFrame(script.Body.Tree, c.setup)
		c.block(script.Body.Tree)
		c.on = allRows
		c.finishOutput()
	})
	if c.sets = len(c.parents); refused != "" {
		return nil, refused
	}
	return &c.program, ""
}

// compileSetup binds the setup's names. It must hold nothing but constants, imports and functions.
func (c *compiler) compileSetup() {
	c.source, c.setup = c.script.Setup, newFrame(c.script.Setup.Tree, nil)
	c.frame = c.setup
	for _, s := range c.script.Setup.Tree {
		if c.statement(s); len(c.instructions) > 0 {
			c.refuse("a value that is not constant")
		}
	}
}

// attempt calls compile, and returns what refused it, if anything.
func (c *compiler) attempt(compile func()) (refused string) {
	on, frame, source, depth := c.on, c.frame, c.source, c.depth
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			c.on, c.frame, c.source, c.depth, refused = on, frame, source, depth, r.place
		default:
			panic(r)
		}
	}()
	compile()
	return ""
}

func (c *compiler) place() string { return c.source.At(c.line) }

// refuse does not return. It has a result so that a caller can end with it.
func (c *compiler) refuse(format string, args ...any) value {
	panic(refusal{c.place() + ": " + fmt.Sprintf(format, args...)})
}

func (c *compiler) visit(n ast.Node) {
	c.line = n.Line()
	if c.visits++; c.visits > mostVisits {
		c.refuse("too long a script")
	}
}

func (c *compiler) emit(on rowSet, start func() func(*machine, bitmap)) {
	if len(c.instructions) > mostInstructions {
		c.refuse("too long a script")
	}
	c.instructions = append(c.instructions, instruction{on, c.place(), start})
}

// frame is the names of the setup, the script or one call of a function.
type frame struct {
	// names has every name that the code binds, with no variant until it does.
	names map[string]value
	outer *frame
	// result is what a function has returned so far.
	result value
	isCall bool
}

func newFrame(body []ast.Stmt, outer *frame) *frame {
	f := &frame{names: map[string]value{}, outer: outer}
	bind := func(name string) { f.names[name] = nil }
	ast.Walk(func(n ast.Node) bool {
		for _, target := range ast.Targets(n) {
			ast.NamesIn(target, bind)
		}
		switch n := n.(type) {
		case *ast.Import:
			if n.Target != nil {
				bind(n.Target.ID)
			} else {
				bind(anyName)
			}
		case *ast.Declare, *ast.Yield:
			bind(anyName)
		case *ast.Annotation:
			bind(n.Name)
		case *ast.Try:
			for _, h := range n.Handlers {
				if h.Name != nil {
					bind(h.Name.ID)
				}
			}
		case *ast.Function:
			return false
		}
		return true
	}, body...)
	return f
}

// anyName marks a frame whose names cannot be told from its assignments alone.
const anyName = "*"

func (f *frame) has(name string) bool {
	_, has := f.names[name]
	return has
}

func (c *compiler) bind(name string, v value) {
	if slices.Contains(host.Names, name) {
		c.refuse("an assignment to %s", name)
	}
	c.frame.names[name] = c.overwrite(c.frame.names[name], v)
}

// overwrite returns a value that is v for the current rows, and old for the others.
func (c *compiler) overwrite(old, v value) value {
	var result value
	for _, x := range old {
		if x.when = c.except(x.when, c.on); x.when != noRows {
			result = append(result, x)
		}
	}
	return append(result, c.restrict(v, c.on)...)
}
