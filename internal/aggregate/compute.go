package aggregate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Program is a list of expressions such as round(sum(a * b) / count(*), 2), cut
// into the part for each row, the calls, and the part for each group.
type Program struct {
	// Output has the keys and then a column for each expression.
	Output *schema.Schema

	scope *expr.Scope
	keys  []key.Part
	calls []Call
	// arguments follow the input's columns in the rows that are grouped.
	arguments []named
	results   []named
}

type named struct {
	name string
	node *typed.Node
}

// Compile checks the expressions against the scope of the input.
func Compile(scope *expr.Scope, keys []key.Part, compute []stage.Pair) (*Program, error) {
	p := &Program{Output: schema.New(), scope: scope, keys: keys}
	for _, part := range keys {
		p.Output.Fields = append(p.Output.Fields, part.Field.Downstream())
	}
	var mistakes []error
	for _, column := range compute {
		grouped := *scope
		grouped.Override = func(_ *expr.Checker, part syntax.Node) (*typed.Node, error) { return p.check(column, part) }
		node, err := grouped.Compile(column.Value)
		if err == nil && slices.Contains(p.Output.Names(), column.Name) {
			err = errors.New("the output has that column already; choose another name")
		}
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("compute %s: %w", column.Name, err))
			continue
		}
		p.results, p.Output.Fields = append(p.results, named{column.Name, node}), append(p.Output.Fields, node.Field(column.Name))
	}
	return p, errors.Join(mistakes...)
}

// Vet finds the mistakes that show without the input's schema.
func Vet(compute []stage.Pair) error {
	var mistakes mistake.List
	for _, column := range compute {
		mistakes.Absorb("", "compute "+column.Name+": ", expr.Vet(column.Value, func(name string) (bool, error) {
			if functionNamed(name) != 0 || strings.EqualFold(name, countDistinct) {
				return true, nil
			}
			return false, unknownFunction(name)
		}))
	}
	return mistakes.Err()
}

// countDistinct is another way to write count(distinct x).
const countDistinct = "count_distinct"

// Ignored returns the input columns that the program never reads. There are none
// if an argument is computed, since a row on which it fails is shown whole.
func (p *Program) Ignored() []int {
	read := map[int]bool{}
	for _, part := range p.keys {
		read[part.Column] = true
	}
	for _, argument := range p.arguments {
		if argument.node.ColumnIndex() < 0 {
			return nil
		}
		read[argument.node.ColumnIndex()] = true
	}
	var ignored []int
	for column := range p.scope.Columns.Fields {
		if !read[column] {
			ignored = append(ignored, column)
		}
	}
	return ignored
}

// check turns keys and aggregate calls into columns of a grouping's rows.
func (p *Program) check(column stage.Pair, part syntax.Node) (*typed.Node, error) {
	var node *typed.Node
	var err error
	switch part := part.(type) {
	case *syntax.Column:
		if node, err = p.scope.Check(column.Value, part); err != nil || node.ColumnIndex() < 0 {
			return node, err
		}
		if i := slices.IndexFunc(p.keys, func(k key.Part) bool { return k.Column == node.ColumnIndex() }); i >= 0 {
			return typed.Column(p.keys[i].Field, i), nil
		}
		err = fmt.Errorf("column %q is no key, so it must be inside a function such as sum, max or first", part.Name)
	case *syntax.Call:
		node, err = p.checkCall(column, part)
	}
	if _, placed := errors.AsType[*syntax.Error](err); err != nil && !placed {
		err = syntax.Errorf(column.Value, part.Position(), "%s", err)
	}
	return node, err
}

func (p *Program) checkCall(column stage.Pair, part *syntax.Call) (*typed.Node, error) {
	call := Call{Name: column.Name, Function: functionNamed(part.Name), Distinct: part.Distinct, Separator: ","}
	if strings.EqualFold(part.Name, countDistinct) {
		call.Function, call.Distinct = Count, true
	}
	switch arguments := len(part.Args); {
	case call.Function == 0:
		return nil, unknownFunction(part.Name)
	case call.Function == Count && arguments == 0 && !call.Distinct:
	case call.Function == Concat && arguments == 2:
		separator, err := p.scope.Check(column.Value, part.Args[1])
		if err != nil {
			return nil, err
		}
		varies := false
		if separator.VisitColumns(func(int) { varies = true }); varies {
			return nil, errors.New("the separator must be the same for all rows")
		}
		if call.Separator, err = expr.Print(context.Background(), separator); err != nil {
			return nil, err
		}
	case arguments != 1:
		return nil, fmt.Errorf("%s: got %d arguments, want 1", part.Name, arguments)
	case call.Distinct && (call.Function == First || call.Function == Last):
		return nil, fmt.Errorf("%s takes no distinct", part.Name)
	}
	if len(part.Args) > 0 {
		if err := p.addArgument(&call, column.Value, part.Args[0]); err != nil {
			return nil, err
		}
	}
	result, err := call.resultField(len(p.keys) > 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", part.Name, err)
	}
	p.calls = append(p.calls, call)
	return typed.Column(result, len(p.keys)+len(p.calls)-1), nil
}

// unknownFunction leaves a name to the checker, unless it is a slip for an aggregate.
func unknownFunction(name string) error {
	if _, err := function.Find(name, nil); err != nil && mistake.Nearest(name, functionNames()) != "" {
		return errors.New(mistake.Unknown("function", name, functionNames()))
	}
	return nil
}

func (p *Program) addArgument(call *Call, source string, part syntax.Node) error {
	node, err := p.scope.Check(source, part)
	if err != nil {
		return err
	}
	switch wanted := call.Function.wants(node.Kind()); {
	case wanted == schema.VarChar || node.Untyped():
		node, err = operator.ToText(node)
	case wanted != "":
		node, err = operator.Convert(node, operator.Type(wanted))
	}
	if err != nil {
		return err
	}
	call.Column, call.Field = len(p.scope.Columns.Fields)+len(p.arguments), node.Field(call.Name)
	p.arguments = append(p.arguments, named{call.Name, node})
	return nil
}
