// Package dialect translates DataStage's three small languages into ours:
// Transformer expressions, Filter clauses and Modify specifications.
//
// Each is parsed straight onto the tree of package syntax. Every part is checked
// as it is built, so the translation knows its type and whether it may be NULL,
// and spells out DataStage's meaning only where ours would differ.
package dialect

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

// Scope gives names their meaning.
type Scope struct {
	// Resolve returns what a column, variable, parameter or macro is in our
	// language. A name has at most one qualifier, as in Link.Column.
	Resolve func(name string) (syntax.Node, *schema.Field, error)
	// Formats may hold a job's date_format, time_format and timestamp_format.
	Formats design.Settings
	// Note, if set, is told each way in which a translation behaves differently.
	Note func(difference string)
}

// Value is a translated expression.
type Value struct {
	Tree syntax.Node
	// Type has no name. Its kind is invalid for a NULL that has no type.
	Type schema.Field
	// CanFail reports whether a row may fail to give a value.
	CanFail bool
}

func (v Value) String() string { return syntax.Format(v.Tree) }

// Expression translates a Transformer's derivation of a field. If the field
// must round as DataStage would, it sets the field's rounding.
func (s Scope) Expression(source string, target *schema.Field) (Value, error) {
	return s.translate(source, func(t *translator) syntax.Node { return t.assign(t.expression(), target) })
}

// Variable is like [Scope.Expression] for a stage variable, which has no
// rounding of its own, so that the expression must do it.
func (s Scope) Variable(source string, variable *schema.Field) (Value, error) {
	return s.translate(source, func(t *translator) syntax.Node {
		target := *variable
		x, scale := t.assign(t.expression(), &target), number(strconv.Itoa(target.Scale))
		switch target.Rounding {
		case "":
			return x
		case schema.HalfAwayFromZero:
			return call("round", x, scale)
		case schema.TowardZero:
			return call("trunc", x, scale)
		}
		unit := number("1" + strings.Repeat("0", target.Scale))
		return binary(call(string(target.Rounding), binary(x, "*", unit)), "/", unit)
	})
}

// Constraint translates a Transformer's condition.
func (s Scope) Constraint(source string) (Value, error) {
	return s.translate(source, func(t *translator) syntax.Node { return t.condition(t.expression()) })
}

// translator reads one source. After its first mistake it sees no more tokens, so every rule ends.
type translator struct {
	Scope
	lexer
	checked map[syntax.Node]*typed.Node
	// rounding is a mode that a conversion asked for, which the target field carries out.
	rounding schema.Rounding
	// nullsLast is for Filter clauses.
	nullsLast bool
}

func (s Scope) translate(source string, rule func(*translator) syntax.Node) (Value, error) {
	t := &translator{Scope: s, lexer: newLexer(source), checked: map[syntax.Node]*typed.Node{}}
	tree := rule(t)
	if t.token.kind != end {
		t.fail("got %s, want the end of the expression", t.token)
	}
	n := t.check(tree)
	if t.err != nil {
		return Value{}, t.err
	}
	return Value{Tree: tree, Type: n.Type, CanFail: n.CanFail()}, nil
}

// check returns the typed form of a part, which is a NULL after a mistake.
func (t *translator) check(part syntax.Node) *typed.Node {
	if t.err != nil {
		return typed.Null(schema.Field{})
	}
	scope := expr.Scope{Override: func(_ *expr.Checker, part syntax.Node) (*typed.Node, error) { return t.checked[part], nil }}
	n, err := scope.Check("", part)
	if err != nil {
		t.fail("%s", err)
		return t.check(part)
	}
	t.checked[part] = n
	return n
}

func (t *translator) kind(part syntax.Node) schema.Kind { return t.check(part).Kind() }
func (t *translator) nullable(part syntax.Node) bool    { return t.check(part).Type.Nullable }

func (t *translator) note(format string, args ...any) {
	if t.Note != nil {
		t.Note(fmt.Sprintf(format, args...))
	}
}

// name returns what a name stands for.
func (t *translator) name(name string) syntax.Node {
	node, field, err := t.Resolve(name)
	if err != nil {
		t.fail("%s", err)
		return &syntax.Null{}
	}
	if field != nil {
		t.checked[node] = typed.Column(field, 0)
	}
	return node
}

func call(name string, args ...syntax.Node) syntax.Node { return &syntax.Call{Name: name, Args: args} }
func binary(x syntax.Node, op string, y syntax.Node) syntax.Node {
	return &syntax.Binary{Op: op, X: x, Y: y}
}
func text(value string) syntax.Node    { return &syntax.Text{Value: value} }
func number(digits string) syntax.Node { return &syntax.Number{Digits: digits} }
