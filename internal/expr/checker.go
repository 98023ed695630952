package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
)

// Checker turns the parts of one source into typed nodes.
type Checker struct {
	scope  *Scope
	source string
}

// Check returns the node of a part. A mistake is a [*syntax.Error].
func (c *Checker) Check(part syntax.Node) (n *typed.Node, err error) {
	if c.scope.Override != nil {
		n, err = c.scope.Override(c, part)
	}
	if n == nil && err == nil {
		n, err = c.check(part)
	}
	if err != nil {
		return nil, c.place(part, err)
	}
	return n, nil
}

// place puts a mistake at a part, unless it has a place.
func (c *Checker) place(part syntax.Node, err error) *syntax.Error {
	if placed, ok := errors.AsType[*syntax.Error](err); ok {
		return placed
	}
	return syntax.Errorf(c.source, part.Position(), "%s", err)
}

// apply checks the operands and builds a node from them.
func (c *Checker) apply(build func([]*typed.Node) (*typed.Node, error), operands ...syntax.Node) (*typed.Node, error) {
	args := make([]*typed.Node, len(operands))
	for i, operand := range operands {
		var err error
		if args[i], err = c.Check(operand); err != nil {
			return nil, err
		}
	}
	n, err := build(args)
	if wrong, ok := errors.AsType[*typed.ArgumentError](err); ok && wrong.Index < len(operands) {
		return nil, c.place(operands[wrong.Index], err)
	}
	return n, err
}

func (c *Checker) check(part syntax.Node) (*typed.Node, error) {
	type args = []*typed.Node
	switch n := part.(type) {
	case *syntax.Null:
		return typed.Null(schema.Field{}), nil
	case *syntax.Bool:
		return operator.Bool(n.Value), nil
	case *syntax.Number:
		return operator.Number(n.Digits)
	case *syntax.Text:
		return typed.Text(n.Value), nil
	case *syntax.Template:
		return c.template(n)
	case *syntax.Column:
		return c.column(n)
	case *syntax.Variable:
		v, err := c.scope.Variables.Find(n.Name)
		if err != nil {
			return nil, err
		}
		return typed.Variable(v.Field, v.Value), nil
	case *syntax.Unary:
		return c.apply(func(a args) (*typed.Node, error) { return unary(n.Op, a[0]) }, n.X)
	case *syntax.Binary:
		return c.apply(func(a args) (*typed.Node, error) { return binary(n.Op, a) }, operandsOf(n)...)
	case *syntax.IsNull:
		return c.apply(func(a args) (*typed.Node, error) { return operator.IsNull(a[0], n.Not), nil }, n.X)
	case *syntax.Like:
		operands := []syntax.Node{n.X, n.Pattern}
		if n.Escape != nil {
			operands = append(operands, n.Escape)
		}
		return c.apply(func(a args) (*typed.Node, error) { return operator.Like(a, n.Not) }, operands...)
	case *syntax.In:
		operands := append([]syntax.Node{n.X}, n.List...)
		return c.apply(func(a args) (*typed.Node, error) { return operator.In(a[0], a[1:], n.Not) }, operands...)
	case *syntax.Between:
		return c.apply(func(a args) (*typed.Node, error) { return operator.Between(a[0], a[1], a[2], n.Not) }, n.X, n.Low, n.High)
	case *syntax.Call:
		return c.call(n)
	}
	return nil, fmt.Errorf("%T is not an expression", part)
}

func unary(op string, x *typed.Node) (*typed.Node, error) {
	switch op {
	case "NOT":
		return operator.Not(x)
	case "-":
		return operator.Negate(x)
	}
	return operator.ToNumber(x)
}

// operandsOf returns the two operands, or all those of a chain of ||, which is copied once.
func operandsOf(n *syntax.Binary) []syntax.Node {
	if left, ok := n.X.(*syntax.Binary); ok && left.Op == "||" && n.Op == "||" {
		return append(operandsOf(left), n.Y)
	}
	return []syntax.Node{n.X, n.Y}
}

func binary(op string, args []*typed.Node) (*typed.Node, error) {
	switch op {
	case "||":
		return operator.Concat(args...)
	case "AND", "OR":
		return operator.Logic(op, args[0], args[1])
	case "+", "-", "*", "/", "%":
		return operator.Arithmetic(op, args[0], args[1])
	}
	return operator.Compare(op, args[0], args[1])
}

func (c *Checker) template(n *syntax.Template) (*typed.Node, error) {
	var pieces []*typed.Node
	for _, part := range n.Parts {
		piece := typed.Text(part.Text)
		if part.Expr != nil {
			var err error
			if piece, err = c.Check(part.Expr); err != nil {
				placed := c.place(n, err)
				placed.Message += syntax.BracketHint(part.Quoted)
				return nil, placed
			}
		}
		if part.Quoted {
			var err error
			if piece, err = operator.Quote(piece); err != nil {
				return nil, err
			}
		}
		pieces = append(pieces, piece)
	}
	if len(pieces) > 0 && !slices.ContainsFunc(pieces, func(p *typed.Node) bool { return !p.Type.Nullable }) {
		pieces = append(pieces, typed.Text("")) // a string is never NULL
	}
	return operator.Concat(pieces...)
}

func (c *Checker) column(n *syntax.Column) (*typed.Node, error) {
	columns, name := c.scope.Columns, n.Name
	if columns == nil {
		columns = schema.New()
	}
	if dotted := n.Link + "." + n.Name; n.Link != "" && !strings.EqualFold(n.Link, c.scope.Link) {
		if name = dotted; columns.Index(dotted) < 0 && c.scope.Link != "" {
			return nil, errors.New(mistake.Unknown("link", n.Link, []string{c.scope.Link}))
		}
	}
	find := columns.Find
	if c.scope.Names != nil {
		find = c.scope.Names.Find
	}
	index, err := find(name)
	if err == nil {
		slot := index
		if c.scope.Slots != nil {
			slot = c.scope.Slots[index]
		}
		return typed.Column(columns.Fields[index], slot), nil
	}
	if strings.EqualFold(name, "sysdate") {
		return c.call(&syntax.Call{Pos: n.Pos, Name: name})
	}
	if _, missing := c.scope.Variables.Find(name); missing == nil {
		return nil, fmt.Errorf("unknown column %q; did you mean $%s?", name, name)
	}
	if c.source == name && c.scope.Columns != nil {
		return nil, fmt.Errorf("%w%s", err, quotingHint(name))
	}
	if c.source != "" && c.source[n.Pos] == '"' && mistake.Nearest(name, columns.Names()) == "" {
		return nil, fmt.Errorf("%w (double quotes hold a name; a string takes single quotes)", err)
	}
	return nil, err
}

func (c *Checker) call(n *syntax.Call) (*typed.Node, error) {
	f, err := function.Find(n.Name, c.scope.Functions)
	if err != nil {
		return nil, err
	}
	if n.Star || n.Distinct {
		return nil, errors.New("only an Aggregator's functions take * or DISTINCT")
	}
	return c.apply(f.Call, n.Args...)
}
