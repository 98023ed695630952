package expr

import (
	"slices"

	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
)

// Vet finds the mistakes that show without a schema: bad syntax and unknown functions.
// An empty source has none. If own is set, it judges each function's name first.
func Vet(source string, own func(name string) (known bool, err error)) error {
	if source == "" {
		return nil
	}
	tree, err := syntax.Parse(source)
	if err != nil {
		return err
	}
	for parts := []syntax.Node{tree}; len(parts) > 0; parts = append(parts[1:], children(parts[0])...) {
		call, isCall := parts[0].(*syntax.Call)
		if !isCall {
			continue
		}
		known := false
		if own != nil {
			known, err = own(call.Name)
		}
		if !known && err == nil {
			_, err = function.Find(call.Name, nil)
		}
		if err != nil {
			return syntax.Errorf(source, call.Position(), "%s", err)
		}
	}
	return nil
}

// children returns the operands of a part. One that is left out is nil.
func children(part syntax.Node) (operands []syntax.Node) {
	switch n := part.(type) {
	case *syntax.Template:
		for _, piece := range n.Parts {
			operands = append(operands, piece.Expr)
		}
	case *syntax.Unary:
		return []syntax.Node{n.X}
	case *syntax.Binary:
		return []syntax.Node{n.X, n.Y}
	case *syntax.IsNull:
		return []syntax.Node{n.X}
	case *syntax.Like:
		return []syntax.Node{n.X, n.Pattern, n.Escape}
	case *syntax.In:
		return slices.Concat([]syntax.Node{n.X}, n.List)
	case *syntax.Between:
		return []syntax.Node{n.X, n.Low, n.High}
	case *syntax.Call:
		return n.Args
	}
	return operands
}
