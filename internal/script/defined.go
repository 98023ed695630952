package script

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// maxCalls bounds the calls that are under way at once.
const maxCalls = 1000

// activation is a function's body, compiled over variables of its own. A
// function that calls itself needs one for each call that is under way.
type activation struct {
	*definition
	// variables are the parameters and then the locals.
	variables stage.Variables
	returned  stage.Variable
	run       action
}

func newVariable(f *schema.Field) stage.Variable {
	return stage.Variable{Field: f, Value: batch.Nulls(f.Kind(), 1)}
}

func (d *definition) resultType() *schema.Field {
	if d.result == nil {
		return new(operator.Nullable(schema.VarChar))
	}
	return d.result
}

func (m *machine) activate(d *definition) (*activation, error) {
	if idle := m.idle[d]; len(idle) > 0 {
		m.idle[d] = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	a := &activation{definition: d, returned: newVariable(d.resultType())}
	for _, each := range slices.Concat(d.parameters, d.locals) {
		if _, unknown := a.variables.Find(each.field.Name); unknown == nil {
			return nil, d.source.worded(syntax.Errorf(d.source.Text, each.Position(), "$%s is declared twice", each.field.Name))
		}
		a.variables = append(a.variables, newVariable(each.field))
	}
	c := m.newCompiler(d.source, a)
	a.run = c.statement(d.body)
	return a, errors.Join(c.mistakes...)
}

// output is a caller's variable that an OUT parameter is copied to.
type output struct {
	parameter int
	variable  stage.Variable
	// from holds the parameter's value for convert to read.
	from    *batch.Column
	convert *typed.Evaluator
}

func (c *compiler) callDefined(checker *expr.Checker, d *definition, call *syntax.Call) (*typed.Node, error) {
	if len(call.Args) != len(d.parameters) {
		return nil, fmt.Errorf("wrong number of arguments for %s: got %d, want %d", d.name, len(call.Args), len(d.parameters))
	}
	if !slices.Contains(c.called, d) {
		c.called = append(c.called, d)
	}
	args := make([]*typed.Node, len(call.Args))
	var outputs []output
	for i, p := range d.parameters {
		arg, err := checker.Check(call.Args[i])
		if err == nil {
			args[i], err = assignable(arg, p.field, "$"+p.field.Name+" of "+d.name)
		}
		if err == nil && p.out {
			var out output
			out, err = c.outputTo(call.Args[i], p)
			out.parameter = i
			outputs = append(outputs, out)
		}
		if err != nil {
			return nil, err
		}
	}
	return effect(*d.resultType(), args, func(call *typed.Call) error {
		return c.invoke(call.Context(), d, call.Args, outputs, call.Out)
	}), nil
}

func (c *compiler) outputTo(arg syntax.Node, p declaration) (output, error) {
	named, ok := arg.(*syntax.Variable)
	if !ok {
		return output{}, fmt.Errorf("$%s is an OUT parameter, so it needs a variable", p.field.Name)
	}
	v, err := c.target(named.Name)
	if err != nil {
		return output{}, err
	}
	from := newVariable(p.field).Value
	n, err := assignable(typed.Variable(p.field, from), v.Field, "$"+v.Field.Name)
	if err != nil {
		return output{}, err
	}
	return output{variable: v, from: from, convert: typed.NewEvaluator(n)}, nil
}

func (m *machine) invoke(ctx context.Context, d *definition, args []*batch.Column, outputs []output, result *batch.Column) error {
	if m.depth == maxCalls {
		return fmt.Errorf("calls are nested over %d deep", maxCalls)
	}
	a, err := m.activate(d)
	if err != nil {
		return err
	}
	m.depth++
	defer func() { m.depth, m.idle[d] = m.depth-1, append(m.idle[d], a) }()
	first, null := []int32{0}, []int32{-1}
	for i, v := range append(slices.Clip(a.variables), a.returned) {
		if i < len(args) {
			v.Value.Take(args[i], first)
		} else {
			v.Value.Take(batch.NewColumn(v.Field.Kind()), null)
		}
	}
	if err := a.run(ctx); err != nil && !errors.Is(err, errReturn) {
		return err
	}
	for _, out := range outputs {
		out.from.Take(a.variables[out.parameter].Value, first)
		value, err := out.convert.Scalar(ctx)
		if err != nil {
			return err
		}
		m.store(out.variable, value)
	}
	result.Take(a.returned.Value, first)
	return nil
}
