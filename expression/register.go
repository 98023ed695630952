package expression

import (
	"errors"
	"fmt"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
)

// ErrNull is what a registered function returns to give NULL.
var ErrNull = errors.New("the result is NULL")

// Register0 adds a function of no arguments; see [Register1].
func Register0[R Value](name string, f func() (R, error)) error {
	return register(name, func(*typed.Call, int) (R, error) { return f() })
}

// Register1 adds a function of one argument to the language, in place of any
// that was registered under the name. A built-in function's name is refused.
//
// Arguments are converted as those of the built-in functions are. A NULL
// argument gives NULL without a call, and an error fails the row. The function
// is called once for each row that reaches it, from several goroutines at once.
func Register1[A, R Value](name string, f func(A) (R, error)) error {
	a := codecOf[A]()
	return register(name, func(c *typed.Call, row int) (R, error) { return f(a.get(c.Args[0], row)) }, a.class)
}

// Register2 adds a function of two arguments; see [Register1].
func Register2[A, B, R Value](name string, f func(A, B) (R, error)) error {
	a, b := codecOf[A](), codecOf[B]()
	return register(name, func(c *typed.Call, row int) (R, error) {
		return f(a.get(c.Args[0], row), b.get(c.Args[1], row))
	}, a.class, b.class)
}

// Register3 adds a function of three arguments; see [Register1].
func Register3[A, B, C, R Value](name string, f func(A, B, C) (R, error)) error {
	a, b, third := codecOf[A](), codecOf[B](), codecOf[C]()
	return register(name, func(c *typed.Call, row int) (R, error) {
		return f(a.get(c.Args[0], row), b.get(c.Args[1], row), third.get(c.Args[2], row))
	}, a.class, b.class, third.class)
}

func register[R Value](name string, call func(c *typed.Call, row int) (R, error), classes ...string) error {
	if syntax.QuoteName(name) != name {
		return fmt.Errorf("got the name %q, want letters, digits and _", name)
	}
	for i, class := range classes {
		classes[i] = string(rune('a'+i)) + " " + class
	}
	result := codecOf[R]()
	result.field.Nullable = true
	return function.Register(function.Function{
		Signature: name + "(" + strings.Join(classes, ", ") + ")",
		Bind: function.Of(typed.Spec{Type: result.field, Effect: typed.Volatile, NewKernel: func() typed.Kernel {
			return kernel(name, call, result)
		}}),
	})
}

func kernel[R Value](name string, call func(c *typed.Call, row int) (R, error), result codec[R]) typed.Kernel {
	var values batch.Column
	var value R
	return func(c *typed.Call) {
		values.Reset(c.Out.Kind, 0)
		for row := range c.Len {
			err := ErrNull
			if !c.Out.IsNull(row) {
				if value, err = call(c, row); err == nil {
					err = check(&value)
				}
			}
			if err == nil {
				result.append(&values, value)
				continue
			}
			if values.AppendNull(); !errors.Is(err, ErrNull) {
				c.Fail(row, fmt.Errorf("%s: %w", name, err))
			}
		}
		c.Out = &values
	}
}
