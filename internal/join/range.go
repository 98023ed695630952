package join

import (
	"errors"
	"fmt"

	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/schema"
)

var errRangeForm = errors.New("want comparisons of a primary column with a reference column, " +
	"such as day between first and last, or day >= first and day < last")

// ParseRange reads a lower bound, an upper bound or both, each of which
// compares a left column with a right one.
func ParseRange(source string, left, right *schema.Schema) (*Range, error) {
	tree, err := syntax.Parse(source)
	if err != nil {
		return nil, err
	}
	p := rangeParser{left: left, right: right}
	return &p.Range, p.condition(tree)
}

type rangeParser struct {
	Range
	left, right *schema.Schema
}

func (p *rangeParser) condition(tree syntax.Node) error {
	switch n := tree.(type) {
	case *syntax.Between:
		if !n.Not {
			return errors.Join(p.ascending(n.Low, n.X, false), p.ascending(n.X, n.High, false))
		}
	case *syntax.Binary:
		switch n.Op {
		case "AND":
			return errors.Join(p.condition(n.X), p.condition(n.Y))
		case "<", "<=":
			return p.ascending(n.X, n.Y, n.Op == "<")
		case ">", ">=":
			return p.ascending(n.Y, n.X, n.Op == ">")
		}
	}
	return errRangeForm
}

// ascending takes the condition that one column is less than another, or equal unless it is open.
func (p *rangeParser) ascending(lesser, greater syntax.Node, open bool) error {
	a, aIsColumn := lesser.(*syntax.Column)
	b, bIsColumn := greater.(*syntax.Column)
	if !aIsColumn || !bIsColumn {
		return errRangeForm
	}
	low := p.right.Index(a.Name) >= 0 && p.left.Index(b.Name) >= 0
	high := p.left.Index(a.Name) >= 0 && p.right.Index(b.Name) >= 0
	switch {
	case low && high:
		return fmt.Errorf("both links have %q and %q; rename one of them in a link's schema", a.Name, b.Name)
	case low:
		p.OpenLow = open
		return p.bound(&p.Left.Low, &p.Right.Low, b.Name, a.Name)
	case high:
		p.OpenHigh = open
		return p.bound(&p.Left.High, &p.Right.High, a.Name, b.Name)
	}
	both := schema.New().Append(p.left).Append(p.right)
	for _, name := range []string{a.Name, b.Name} {
		if _, err := both.Find(name); err != nil {
			return err
		}
	}
	return errRangeForm
}

func (p *rangeParser) bound(left, right *key.Part, leftName, rightName string) error {
	if left.Field != nil {
		return errors.New("got two bounds on the same side, want one lower and one upper")
	}
	*left, *right = key.Of(p.left, p.left.Index(leftName))[0], key.Of(p.right, p.right.Index(rightName))[0]
	return key.Match(left, right)
}
