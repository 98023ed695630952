package script

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// action is a compiled statement.
type action func(ctx context.Context) error

// errReturn carries a RETURN out of the statements around it.
var errReturn = errors.New("return")

// runError is a failure with the line at which it came about.
type runError struct {
	place string
	cause error
}

func (e *runError) Error() string { return e.place + e.cause.Error() }
func (e *runError) Unwrap() error { return e.cause }

// machine is what all the code of one run shares.
type machine struct {
	*Host
	library *Library
	local   []function.Function

	facts  Facts
	called []*definition

	// idle has the compiled bodies of functions that no call is using.
	idle  map[*definition][]*activation
	depth int
}

func (l *Library) newMachine(host *Host) *machine {
	m := &machine{Host: host, library: l, idle: map[*definition][]*activation{}}
	m.local = m.functions()
	for _, d := range l.functions {
		m.local = append(m.local, function.Function{Signature: d.name + "()"}) // only for hints; see override
	}
	return m
}

// compiler compiles a script, or the body of a function. It goes on after a mistake, to find them all.
type compiler struct {
	*machine
	source   *Source
	scope    expr.Scope
	within   *activation // nil outside a function
	mistakes []error
	// named has the variables that expressions have read so far.
	named []string
}

func (m *machine) newCompiler(source *Source, within *activation) *compiler {
	c := &compiler{machine: m, source: source, within: within}
	c.scope = expr.Scope{Variables: m.Variables, Functions: m.local, Override: c.override}
	if within != nil {
		c.scope.Variables = slices.Concat(within.variables, m.Variables)
	}
	return c
}

func (c *compiler) fail(at syntax.Node, err error) {
	if _, placed := errors.AsType[*syntax.Error](err); !placed {
		err = syntax.Errorf(c.source.Text, at.Position(), "%s", err)
	}
	c.mistakes = append(c.mistakes, c.source.worded(err))
}

// override builds the parts of an expression that need more than the values of their operands.
func (c *compiler) override(checker *expr.Checker, part syntax.Node) (*typed.Node, error) {
	switch n := part.(type) {
	case *syntax.Variable:
		_, err := c.variable(n.Name)
		c.named = append(c.named, n.Name)
		return nil, err
	case *syntax.Call:
		if d := c.library.find(n.Name); d != nil {
			return c.callDefined(checker, d, n)
		}
		switch strings.ToLower(n.Name) {
		case "sql":
			return c.callSQL(checker, n)
		case "lookup":
			return c.callLookup(checker, n)
		case "total_rows":
			return c.callTotalRows(n)
		case "exec":
			return c.callExec(checker, n)
		}
	}
	return nil, nil
}

func (c *compiler) variable(name string) (stage.Variable, error) {
	v, err := c.scope.Variables.Find(name)
	if err != nil {
		var known []string
		for _, each := range c.scope.Variables {
			known = append(known, "$"+each.Field.Name)
		}
		if err = errors.New(mistake.Unknown("variable", "$"+name, known)); known == nil {
			err = fmt.Errorf("%w; declare it among the job's variables", err)
		}
	}
	return v, err
}

// target returns a variable that is about to be assigned.
func (c *compiler) target(name string) (stage.Variable, error) {
	v, err := c.variable(name)
	if err == nil && slices.Contains(c.Variables, v) {
		c.facts.Assigns = append(c.facts.Assigns, v.Field.Name)
	}
	return v, err
}

// store copies a value into a variable.
func (m *machine) store(v stage.Variable, value *batch.Column) {
	if value != v.Value {
		v.Value.Take(value, []int32{0})
	}
	m.Assigned[v.Value] = true
}

// evaluation computes one value, which is borrowed until the next call.
type evaluation func(ctx context.Context) (*batch.Column, error)

// evaluate compiles an expression, and converts its result. Failures get the expression's line.
func (c *compiler) evaluate(tree syntax.Node, convert func(*typed.Node) (*typed.Node, error)) evaluation {
	n, err := c.scope.Check(c.source.Text, tree)
	if err == nil && convert != nil {
		n, err = convert(n)
	}
	if err != nil {
		c.fail(tree, err)
		return nil
	}
	evaluator := typed.NewEvaluator(n)
	return func(ctx context.Context) (*batch.Column, error) {
		value, err := evaluator.Scalar(ctx)
		return value, c.placed(tree, err)
	}
}

func (c *compiler) placed(at syntax.Node, err error) error {
	if _, has := errors.AsType[*runError](err); err == nil || has {
		return err
	}
	place := ""
	if strings.Contains(strings.TrimSpace(c.source.Text), "\n") {
		place = fmt.Sprintf("line %d: ", syntax.Errorf(c.source.Text, at.Position(), "").Line())
	}
	if c.within != nil {
		place = "function " + c.within.name + ": " + place
	}
	return &runError{place, err}
}

func (c *compiler) condition(tree syntax.Node) func(context.Context) (bool, error) {
	test := c.evaluate(tree, operator.ToCondition)
	return func(ctx context.Context) (bool, error) {
		value, err := test(ctx)
		return err == nil && batch.Values[bool](value)[0], err
	}
}

func (c *compiler) statement(s statement) action {
	switch s := s.(type) {
	case *assignment:
		v, err := c.target(s.name)
		if err != nil {
			c.fail(s, err)
			return nil
		}
		return c.assign(v, "$"+v.Field.Name, s.value)
	case *call:
		compute := c.evaluate(s.Node, nil)
		return func(ctx context.Context) error {
			_, err := compute(ctx)
			return err
		}
	case *block:
		return c.block(s.body)
	case *conditional:
		test, then, otherwise := c.condition(s.condition), c.statement(s.then), c.statement(s.otherwise)
		return func(ctx context.Context) error {
			if holds, err := test(ctx); err != nil {
				return err
			} else if holds {
				return then(ctx)
			}
			return otherwise(ctx)
		}
	case *loop:
		return c.loop(s)
	case *attempt:
		return c.attempt(s)
	case *exit:
		return c.exit(s)
	}
	return c.block(nil)
}

func (c *compiler) block(statements []statement) action {
	actions := make([]action, len(statements))
	for i, s := range statements {
		actions[i] = c.statement(s)
	}
	return func(ctx context.Context) error {
		for _, do := range actions {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			if err := do(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

// assignable converts a value for a variable, which failures call by a name.
func assignable(n *typed.Node, to *schema.Field, name string) (*typed.Node, error) {
	const useNull = "%s is %s, so it cannot take an empty string; use NULL"
	if n.Kind() == schema.KindText && to.Kind() != schema.KindText {
		if value := n.Constant(); value != nil && !value.IsNull(0) && strings.TrimSpace(value.Text(0)) == "" {
			return nil, fmt.Errorf(useNull, name, to.TypeName())
		}
		n = typed.Apply(typed.Spec{Type: n.Type, Kernel: func(c *typed.Call) {
			c.EachText(func(out []byte, row int) []byte {
				if len(operator.TrimBlanks(c.Text(0, row))) == 0 {
					c.Failf(row, useNull, name, to.TypeName())
				}
				if to.Kind().IsDecimal() {
					return appendWithoutNoise(out, c.Text(0, row), to.Scale)
				}
				return append(out, c.Text(0, row)...)
			})
		}}, n)
	}
	n, err := operator.Assign(n, to)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return n, nil
}

// assign computes a value and then converts it, so that a value which does not fit names the variable.
func (c *compiler) assign(v stage.Variable, name string, tree syntax.Node) action {
	computed := &batch.Column{}
	var fit *typed.Evaluator
	compute := c.evaluate(tree, func(n *typed.Node) (*typed.Node, error) {
		if whole, err := assignable(n, v.Field, name); err != nil || n.Untyped() || whole.Constant() != nil {
			return whole, err
		}
		held := typed.Variable(&n.Type, computed)
		held.Type, held.Loose = n.Type, n.Loose
		field := *v.Field
		if field.Rounding == "" && n.Field("").Computed && n.Kind().IsNumber() {
			field.Rounding = schema.HalfAwayFromZero
		}
		converted, err := assignable(held, &field, name)
		if err == nil {
			fit = typed.NewEvaluator(converted)
		}
		return n, err
	})
	return func(ctx context.Context) error {
		value, err := compute(ctx)
		if err == nil && fit != nil {
			*computed = *value
			if value, err = fit.Scalar(ctx); err != nil && !strings.HasPrefix(err.Error(), name) {
				err = fmt.Errorf("%s: %w", name, err)
			}
		}
		if err == nil {
			c.store(v, value)
		}
		return c.placed(tree, err)
	}
}

func (c *compiler) loop(s *loop) action {
	test, body := c.condition(s.condition), c.block([]statement{s.body})
	return func(ctx context.Context) error {
		for {
			if holds, err := test(ctx); err != nil || !holds {
				return err
			}
			if err := body(ctx); err != nil {
				return err
			}
		}
	}
}

func (c *compiler) attempt(s *attempt) action {
	body := c.statement(s.body)
	handlers := make([]action, len(s.catches))
	for i, each := range s.catches {
		handlers[i] = c.statement(each.body)
	}
	return func(ctx context.Context) error {
		err := body(ctx)
		if err == nil || errors.Is(err, errReturn) || ctx.Err() != nil {
			return err
		}
		exception := Classify(err)
		i := slices.IndexFunc(s.catches, func(each catch) bool { return each.groups == nil || slices.Contains(each.groups, exception.Group) })
		if i < 0 {
			return err
		}
		exception.Context, exception.Message = c.Step, c.Secrets.Hide(exception.Message)
		c.History.Errors.Add(c.Step + ": " + exception.Message)
		defer func(outer *Exception) { c.Caught = outer }(c.Caught)
		c.Caught = exception
		return handlers[i](ctx)
	}
}

func (c *compiler) exit(s *exit) action {
	give := c.block(nil)
	switch {
	case s.value == nil:
	case c.within == nil || c.within.result == nil:
		c.fail(s, errors.New("only a function that RETURNS a type can return a value"))
	default:
		give = c.assign(c.within.returned, "the result of "+c.within.name, s.value)
	}
	return func(ctx context.Context) error {
		if err := give(ctx); err != nil {
			return err
		}
		return errReturn
	}
}
