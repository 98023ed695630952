// Package expr checks an expression against the names in scope, and gives the
// typed tree that computes it.
//
// The language is built in layers: package syntax reads and writes text, typed
// evaluates a column at a time, and operator and function hold the type rules
// and kernels. To run an expression:
//
//	node, err := (&expr.Scope{Columns: input}).Compile("price * quantity")
//	column, failures := typed.NewEvaluator(node).Eval(ctx, rows)
package expr

import (
	"context"
	"fmt"
	"regexp"
	"sync"

	"github.com/penstock-etl/penstock/internal/byname"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Scope is the names that an expression may use. The zero value has only the
// built-in and registered functions.
type Scope struct {
	// Columns is the schema of the evaluated batches, and Link the name that may qualify them.
	Columns *schema.Schema
	Link    string
	// Names, if set, indexes Columns, for an owner that compiles an expression for each of them.
	Names *byname.Fields
	// Slots, if set, gives each column's position in the batches, in place of its own.
	Slots []int
	// Variables are read at each evaluation, so their owner may refill their columns in between.
	Variables stage.Variables
	// Functions come before all others.
	Functions []function.Function
	// Override, if set, sees each part of the tree before the checker does. It
	// returns the part's node, or nil to leave the part to the checker.
	Override func(c *Checker, part syntax.Node) (*typed.Node, error)
}

// ScopeOf returns the scope of a stage's expressions over one of its inputs.
func ScopeOf(p *stage.Planning, input int) *Scope {
	return &Scope{Columns: p.Inputs[input].Schema, Link: p.Inputs[input].Link, Variables: p.Variables}
}

// Compile parses and checks an expression. A mistake is a [*syntax.Error].
func (s *Scope) Compile(source string) (*typed.Node, error) {
	return s.CompileAs(source, func(n *typed.Node) (*typed.Node, error) { return n, nil })
}

// Condition compiles an expression to a BIT that is never NULL.
func (s *Scope) Condition(source string) (*typed.Node, error) {
	return s.CompileAs(source, operator.ToCondition)
}

// CompileFor compiles an expression to the value of a declared field.
func (s *Scope) CompileFor(source string, f *schema.Field) (*typed.Node, error) {
	return s.CompileAs(source, func(n *typed.Node) (*typed.Node, error) { return operator.Assign(n, f) })
}

// CompileForLink is like CompileFor, but leaves it to the link to write a value
// as text, so that a date looks as it does in any other column.
func (s *Scope) CompileForLink(source string, f *schema.Field) (*typed.Node, error) {
	return s.CompileAs(source, func(n *typed.Node) (*typed.Node, error) {
		if f.Kind() == schema.KindText && !n.Loose {
			return n, nil
		}
		return operator.Assign(n, f)
	})
}

// CompileAs compiles an expression and converts its result.
func (s *Scope) CompileAs(source string, convert func(*typed.Node) (*typed.Node, error)) (*typed.Node, error) {
	tree, err := syntax.Parse(source)
	if err != nil {
		return nil, err
	}
	if s.Columns != nil && unquotedText().MatchString(source) {
		return nil, syntax.Errorf(source, 0, "this would be computed as a number%s", quotingHint(source))
	}
	n, err := s.Check(source, tree)
	if err != nil {
		return nil, err
	}
	if n, err = convert(n); err != nil {
		return nil, syntax.Errorf(source, tree.Position(), "%s", err)
	}
	return n, nil
}

// unquotedText matches a code or a date that has lost its quotes, as 007 and 2024-01-31 do in YAML.
var unquotedText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(0\d+|\d{4}([-/]\d\d){2}|\d\d?([-/]\d\d?[-/])\d{4})$`)
})

func quotingHint(text string) string {
	return fmt.Sprintf(` (YAML takes off one pair of quotes, so in a file the text is written "'%s'")`, text)
}

// Check checks a tree, or a part of one, that was parsed from source. A mistake is a [*syntax.Error].
func (s *Scope) Check(source string, tree syntax.Node) (*typed.Node, error) {
	return (&Checker{scope: s, source: source}).Check(tree)
}

// Print computes a node that reads no column, and returns the text that print shows. NULL gives "NULL".
func Print(ctx context.Context, n *typed.Node) (string, error) {
	n, err := operator.ToText(n)
	if err != nil {
		return "", err
	}
	value, err := typed.NewEvaluator(n).Scalar(ctx)
	switch {
	case err != nil:
		return "", err
	case value.IsNull(0):
		return "NULL", nil
	}
	return value.Text(0), nil
}
