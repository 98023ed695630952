package function

import (
	"bytes"
	"errors"
	"slices"

	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

func conditionFunctions() []Function {
	return []Function{
		{
			"ifthenelse(condition condition, then any, else any)",
			"`then` if the condition holds, and otherwise `else`. Only the chosen one is evaluated.",
			"ifthenelse(2 > 1, 'yes', 1 / 0)", "yes", bindDecode,
		},
		{
			"decode(condition condition, value any, more any...)",
			"Takes pairs of a condition and a value, and last a default. Gives the value of the first condition that holds.",
			"decode(5 < 0, 'negative', 5 < 10, 'small', 'large')", "small", bindDecode,
		},
		{
			"nvl(x any, fallback any)", "`x`, or `fallback` if it is NULL. Empty text is not NULL.",
			"nvl(NULL, 'none')", "none", bindCoalesce,
		},
		{
			"coalesce(values any...)", "The first value that is not NULL.",
			"coalesce(NULL, NULL, 3)", "3", bindCoalesce,
		},
		{
			"nullif(x any, y any)", "NULL if `x` equals `y`, and otherwise `x`.",
			"nullif('n/a', 'n/a')", "NULL", bindNullIf,
		},
		{
			"greatest(values any...)", "The greatest of the values that are not NULL.",
			"greatest(3, NULL, 7.5)", "7.5", bindExtreme(">"),
		},
		{
			"least(values any...)", "The least of the values that are not NULL.",
			"least('pear', 'apple')", "apple", bindExtreme("<"),
		},
		{
			"raise_exception(message text)", "Fails with the message. In a stage that rejects the row, or fails the run.",
			"ifthenelse(1 < 0, raise_exception('negative'), 1)", "1", bindRaise,
		},
		{
			"raise_exception_ext(message text, code integer)",
			"Like `raise_exception`, with an exit code from 1 to 255 that the command ends with if nothing catches it.",
			"ifthenelse(1 < 0, raise_exception_ext('negative', 7), 1)", "1", bindRaise,
		},
	}
}

func bindDecode(args []*typed.Node) (*typed.Node, error) {
	if len(args)%2 == 0 {
		return nil, errors.New("want pairs of a condition and a value, and then a default")
	}
	var conditions, values []*typed.Node
	for i := 0; i+1 < len(args); i += 2 {
		condition, err := operator.ToCondition(args[i])
		if err != nil {
			return nil, &typed.ArgumentError{Index: i, Err: err}
		}
		conditions, values = append(conditions, condition), append(values, args[i+1])
	}
	return operator.Choose(conditions, append(values, args[len(args)-1]))
}

func bindCoalesce(args []*typed.Node) (*typed.Node, error) {
	if !slices.ContainsFunc(args, func(n *typed.Node) bool { return !n.Untyped() }) {
		return typed.Coalesce(schema.Field{}, args), nil
	}
	values, err := operator.Alternatives(args...)
	if err != nil {
		return nil, err
	}
	if value := args[0].Constant(); value != nil && !value.IsNull(0) {
		return args[0], nil
	}
	first := typed.Coalesce(operator.TypeOfAll(values), values)
	first.Loose = operator.AnyLoose(args) && first.Kind().IsDecimal()
	return first, nil
}

func bindNullIf(args []*typed.Node) (*typed.Node, error) {
	values, err := operator.Alternatives(args...)
	if err != nil {
		return nil, err
	}
	t := operator.TypeOfAll(values)
	t.Nullable = true
	return typed.Apply(typed.Spec{Type: t, SeesNulls: true, Safe: true, Kernel: func(c *typed.Call) {
		x, y := c.Args[0], c.Args[1]
		c.Out.Reset(x.Kind, 0)
		c.Out.AppendRange(x, 0, c.Len)
		for row := range c.Len {
			if !y.IsNull(row) && bytes.Equal(operator.Key(x, row), operator.Key(y, row)) {
				c.Out.SetNull(row)
			}
		}
	}}, values...), nil
}

// bindExtreme keeps, of each two values, the one for which op holds against the other.
func bindExtreme(op string) Binder {
	return func(args []*typed.Node) (*typed.Node, error) {
		values, err := operator.Comparable(args...)
		if err != nil {
			return nil, err
		}
		t := operator.TypeOfAll(values)
		x, y := typed.Column(new(nullable(t)), 0), typed.Column(new(nullable(t)), 1)
		beats, err := operator.Compare(op, y, x)
		if err != nil {
			return nil, err
		}
		better := typed.Choose(t, []*typed.Node{typed.Or(beats, operator.IsNull(x, false))}, []*typed.Node{y, x})
		best := values[0]
		for _, next := range values[1:] {
			t.Nullable = best.Type.Nullable && next.Type.Nullable
			best = typed.Apply(typed.Spec{Type: t, SeesNulls: true, Safe: true, NewKernel: typed.KernelOf(better)}, best, next)
		}
		return best, nil
	}
}

func nullable(t schema.Field) schema.Field {
	t.Nullable = true
	return t
}

// Raised is the failure that raise_exception and raise_exception_ext cause.
type Raised struct {
	Message string
	// Code is from 1 to 255, or 0 if none was given.
	Code int
}

func (r *Raised) Error() string { return r.Message }

// ExitCode returns the status that the command ends with.
func (r *Raised) ExitCode() int { return max(r.Code, 1) }

func bindRaise(args []*typed.Node) (*typed.Node, error) {
	return typed.Apply(typed.Spec{SeesNulls: true, Effect: typed.Volatile, Kernel: func(c *typed.Call) {
		c.EachText(func(out []byte, row int) []byte {
			raised := &Raised{Message: "an exception was raised"}
			if !c.Args[0].IsNull(row) {
				raised.Message = c.Args[0].Text(row)
			}
			if len(c.Args) > 1 && !c.Args[1].IsNull(row) {
				raised.Code = int(min(max(typed.Arg[int64](c, 1)[row], 1), 255))
			}
			c.Fail(row, raised)
			return out
		})
	}}, args...), nil
}
