// Package expression evaluates the language of Transformer, Filter and job
// scripts from Go, and adds Go functions to it.
//
// A registered function serves every flow and job of the program:
//
//	expression.Register1("initial", func(name string) (string, error) { ... })
//	f.Add("work", stages.Transformer{Where: "initial(name) = 'A'"})
package expression

import (
	"context"
	"fmt"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/stage"
)

// Mistake is a fault in an expression itself. It prints with a caret under its place.
type Mistake = syntax.Error

// Variable gives an expression a $name.
type Variable struct {
	variable stage.Variable
	err      error
}

// With returns a variable that has a Go value.
func With[T Value](name string, value T) Variable {
	c := codecOf[T]()
	column := batch.NewColumn(c.field.Kind())
	c.append(column, value)
	c.field.Name, c.field.Nullable = name, true
	return Variable{stage.Variable{Field: &c.field, Value: column}, check(&value)}
}

// Result is the value of an expression.
type Result struct {
	// Text is the value as print shows it, and "NULL" if it is Null.
	Text string
	Null bool
	// Type is the value's type, such as DECIMAL(3,2).
	Type string
}

func (r Result) String() string { return r.Text }

// Eval computes an expression that reads no column. The error is a [*Mistake]
// if the expression is wrong, and any other if computing it fails.
func Eval(ctx context.Context, source string, variables ...Variable) (Result, error) {
	scope := &expr.Scope{}
	for _, v := range variables {
		if v.err != nil {
			return Result{}, fmt.Errorf("variable %s: %w", v.variable.Field.Name, v.err)
		}
		scope.Variables = append(scope.Variables, v.variable)
	}
	var result Result
	n, err := scope.CompileAs(source, func(n *typed.Node) (*typed.Node, error) {
		result.Type = n.Field("").TypeName()
		return operator.ToText(n)
	})
	if err != nil {
		return Result{}, err
	}
	value, err := typed.NewEvaluator(n).Scalar(ctx)
	if err != nil {
		return Result{}, err
	}
	if result.Text, result.Null = "NULL", value.IsNull(0); !result.Null {
		result.Text = value.Text(0)
	}
	return result, nil
}
