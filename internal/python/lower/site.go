package lower

import (
	"slices"
	"strconv"

	"go.starlark.net/syntax"

	"github.com/penstock-etl/penstock/internal/python/object"
)

type value = object.Value

// operation is the work of an expression. It must not keep its operands' slice.
type operation func(in *object.Interp, operands []value) value

// step replaces the top of the interpreter's stack by an operation's result or, without one, adds a cell's value.
type step struct {
	run   operation
	arity int
	at    object.Position
	cell  *Cell
	name  string // of the variable that the cell holds
}

// site takes an operand from the virtual machine, and runs the steps that need no further one.
// It answers with the next site or, if it is the last, with the expression's value.
type site struct {
	object.Base
	in     *object.Interp
	before []value // the constants that come before the operand
	steps  []step
	next   value
}

// Get makes a site a starlark.Mapping.
func (s *site) Get(operand value) (value, bool, error) {
	for _, constant := range s.before { //nolint:staticcheck // there is seldom one, and a copy of none is still a call
		s.in.Stack = append(s.in.Stack, constant)
	}
	s.in.Stack = append(s.in.Stack, operand)
	result, err := s.Attr("")
	return result, true, err
}

// Attr runs a site that takes no operand.
func (s *site) Attr(string) (value, error) {
	in := s.in
	var result value
	for i := range s.steps {
		step := &s.steps[i]
		if result != nil {
			in.Stack = append(in.Stack, result)
		}
		if step.run != nil {
			base := len(in.Stack) - step.arity
			in.At = step.at
			result = step.run(in, in.Stack[base:])
			in.Stack = in.Stack[:base]
		} else if result = step.cell.Value; result == nil {
			in.At = step.at
			panic(object.Unbound(step.name, true))
		}
	}
	if s.next == nil {
		return result, nil
	}
	if result != nil {
		in.Stack = append(in.Stack, result)
	}
	return s.next, nil
}

// AttrNames is part of starlark.HasAttrs.
func (*site) AttrNames() []string { return nil }

// term is a part of an expression: an operand that the virtual machine evaluates, or else a step.
type term struct {
	operand syntax.Expr
	step    step
	create  func() operation // gives each instance the step's operation
}

// formula is nested operations, with their terms in the order of evaluation.
type formula struct {
	// place gets the sites, unless the formula becomes part of another and so has no terms left.
	place *syntax.ParenExpr
	terms []term
}

func globalName(index int) string { return "$" + strconv.Itoa(index) }

// global returns the name of a new Starlark global, which each instance fills by calling create.
func (l *lowerer) global(create func(*Instance) value) string {
	l.globals = append(l.globals, create)
	return globalName(len(l.globals) - 1)
}

// constant returns an expression for a value that never changes.
func (l *lowerer) constant(v value) syntax.Expr {
	name := l.ident(l.global(func(*Instance) value { return v }))
	l.constants[name] = v
	return name
}

// apply returns an expression that runs an operation on operands.
func (l *lowerer) apply(run operation, operands ...syntax.Expr) syntax.Expr {
	return l.applyEach(func() operation { return run }, operands...)
}

// applyEach is apply for an operation of which each instance needs its own.
func (l *lowerer) applyEach(create func() operation, operands ...syntax.Expr) syntax.Expr {
	var terms []term
	for _, operand := range operands {
		if inner := l.formulas[operand]; inner != nil {
			terms, inner.terms = append(terms, inner.terms...), nil
		} else if constant := l.constants[operand]; constant != nil {
			terms = append(terms, term{step: step{cell: &Cell{Value: constant}}})
		} else {
			terms = append(terms, term{operand: operand})
		}
	}
	return l.formula(append(terms, term{step: step{arity: len(operands), at: l.at}, create: create})...)
}

// readLasting returns an expression for a variable whose cell each instance keeps.
func (l *lowerer) readLasting(name string) syntax.Expr {
	return l.formula(term{step: step{name: name, at: l.at}})
}

func (l *lowerer) formula(terms ...term) syntax.Expr {
	place := &syntax.ParenExpr{Lparen: l.pos(), Rparen: l.pos()}
	l.formulas[place] = &formula{place, terms}
	return place
}

// placeSites writes a formula as a chain of sites, with one for each operand.
func (l *lowerer) placeSites(f *formula) {
	at, terms := f.place.Lparen, f.terms
	var before []value
	first := slices.IndexFunc(terms, func(t term) bool { return t.step.cell == nil })
	if terms[first].operand != nil {
		for _, t := range terms[:first] {
			before = append(before, t.step.cell.Value)
		}
		terms = terms[first:]
	}
	var chain syntax.Expr = &syntax.Ident{NamePos: at, Name: l.global(func(instance *Instance) value { return instance.newSites(before, terms) })}
	if terms[0].operand == nil {
		chain = &syntax.DotExpr{X: chain, Dot: at, NamePos: at, Name: &syntax.Ident{NamePos: at, Name: "run"}}
	}
	for _, t := range terms {
		if t.operand != nil {
			chain = &syntax.IndexExpr{X: chain, Lbrack: at, Y: t.operand, Rbrack: at}
		}
	}
	f.place.X = chain
}

// newSites returns the first site of a chain.
func (i *Instance) newSites(before []value, terms []term) *site {
	first := &site{in: i.in, before: before}
	last := first
	for at, t := range terms {
		if t.create != nil {
			t.step.run = t.create()
		} else if t.step.name != "" {
			t.step.cell = i.Variable(t.step.name)
		}
		if t.operand == nil {
			last.steps = append(last.steps, t.step)
		} else if at > 0 {
			next := &site{in: i.in}
			last.next, last = next, next
		}
	}
	return first
}
