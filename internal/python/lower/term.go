package lower

import (
	"strings"

	"go.starlark.net/syntax"

	"github.com/penstock-etl/penstock/internal/python/object"
)

// term computes an expression of the lowered tree.
type term func(f *frame) value

func unwrapped(e syntax.Expr) syntax.Expr {
	if use, ok := e.(*syntax.ParenExpr); ok {
		return use.X
	}
	return e
}

func (r *routine) term(e syntax.Expr) term {
	r.steps += 2
	switch e := unwrapped(e).(type) {
	case *syntax.CallExpr:
		return r.application(e)
	case *syntax.DotExpr:
		holder := r.term(e.X)
		return func(f *frame) value { return r.bound(holder(f).(*Cell).Value, e.Name) }
	case *syntax.UnaryExpr:
		x := r.term(e.X)
		return func(f *frame) value { return !x(f).Truth() }
	case *syntax.BinaryExpr:
		x, y, decisive := r.term(e.X), r.term(e.Y), object.Bool(e.Op == syntax.OR)
		return func(f *frame) value {
			if v := x(f); v.Truth() == decisive {
				return v
			}
			return y(f)
		}
	case *syntax.CondExpr:
		test, then, otherwise := r.term(e.Cond), r.term(e.True), r.term(e.False)
		return func(f *frame) value {
			if test(f).Truth() {
				return then(f)
			}
			return otherwise(f)
		}
	default:
		return r.variable(e.(*syntax.Ident))
	}
}

func (r *routine) variable(name *syntax.Ident) term {
	if v, ok := r.globals[name.Name]; ok {
		return func(*frame) value { return v }
	}
	if slot, ok := r.slots[name.Name]; ok {
		return func(f *frame) value { return r.bound(f.slots[slot], name) }
	}
	for depth, owner := 1, r.outer; owner != nil; depth, owner = depth+1, owner.outer {
		if slot, ok := owner.slots[name.Name]; ok {
			return func(f *frame) value {
				for range depth {
					f = f.outer
				}
				return r.bound(f.slots[slot], name)
			}
		}
	}
	return func(*frame) value { return r.bound(nil, name) }
}

// bound returns a variable's value, or raises if it has none.
func (r *routine) bound(v value, name *syntax.Ident) value {
	if v == nil {
		r.raiseUnbound(name)
	}
	return v
}

// raiseUnbound relies on lowered names having the form "name#scope".
func (r *routine) raiseUnbound(lowered *syntax.Ident) {
	r.in.At = object.Position{Source: lowered.NamePos.Col - 1, Line: lowered.NamePos.Line}
	name, scope, _ := strings.Cut(lowered.Name, "#")
	panic(object.Unbound(name, scope == ""))
}

func (r *routine) application(call *syntax.CallExpr) term {
	applied, operands := r.program.applications[call], make([]term, len(call.Args))
	for i, arg := range call.Args {
		operands[i] = r.term(arg)
	}
	in, at := r.in, applied.at
	if run := applied.onPair; run != nil {
		x, y := operands[0], operands[1]
		return func(f *frame) value {
			a, b := x(f), y(f)
			in.At = at
			return run(a, b)
		}
	}
	run := applied.create()
	return func(f *frame) value {
		base := len(in.Stack)
		for _, operand := range operands {
			v := operand(f)
			in.Stack = append(in.Stack, v)
		}
		in.At = at
		result := run(in, in.Stack[base:])
		in.Stack = in.Stack[:base]
		return result
	}
}
