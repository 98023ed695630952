package dialect

import (
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
)

// Where returns a Filter's clause, and reports whether that language can say it.
func (w *Writer) Where(source string) (string, bool) {
	tree, err := syntax.Parse(source)
	if err != nil {
		return "", false
	}
	w.errs = nil
	written := w.clause(tree)
	return written, len(w.errs) == 0
}

func (w *Writer) clause(n syntax.Node) string {
	var guards string
	term := func(n syntax.Node) string {
		switch n := n.(type) {
		case *syntax.Column, *syntax.Variable:
			name, nullable := w.Name(n)
			if strings.ContainsAny(name, " .-") {
				break
			} else if nullable { // which would compare as the lowest value
				guards += name + " is not null and "
			}
			return name
		case *syntax.Number:
			return n.Digits
		case *syntax.Text:
			if !strings.ContainsAny(n.Value, "'#") {
				return Quote(n.Value)
			}
		}
		return w.lacks(n)
	}
	switch n := n.(type) {
	case *syntax.Bool:
		return strconv.FormatBool(n.Value)
	case *syntax.IsNull:
		return term(n.X) + design.Either(n.Not, " is not null", " is null")
	case *syntax.Unary:
		if n.Op == "NOT" {
			return "not (" + w.clause(n.X) + ")"
		}
	case *syntax.Binary:
		if n.Op == "AND" || n.Op == "OR" {
			return "(" + w.clause(n.X) + ") " + strings.ToLower(n.Op) + " (" + w.clause(n.Y) + ")"
		}
		if op := comparisons[n.Op]; op != "" {
			comparison := term(n.X) + " " + op + " " + term(n.Y)
			return guards + comparison
		}
	}
	return w.lacks(n)
}
