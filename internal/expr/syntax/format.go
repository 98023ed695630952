package syntax

import (
	"slices"
	"strings"
)

// Format writes a tree as text that [Parse] reads back to the same meaning,
// with only the parentheses, quotes and escapes that it needs.
func Format(n Node) string {
	var p printer
	p.node(n, rankOr)
	return p.String()
}

// QuoteName returns a column's name as an expression must spell it.
func QuoteName(name string) string {
	odd := func(r rune) bool { return !isNamePart(r) }
	keyword := func(word string) bool { return strings.EqualFold(word, name) }
	if strings.IndexFunc(name, isNameStart) == 0 && !strings.ContainsFunc(name, odd) &&
		!slices.ContainsFunc(reserved, keyword) && !keyword("DISTINCT") {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

type printer struct {
	strings.Builder
	inPattern bool
}

func (p *printer) write(texts ...string) {
	for _, text := range texts {
		p.WriteString(text)
	}
}

func nodeRank(n Node) int {
	switch n := n.(type) {
	case *Binary:
		return rankOf(n.Op)
	case *Unary:
		if n.Op == "NOT" {
			return rankNot
		}
		return rankSign
	case *IsNull, *Like, *In, *Between:
		return rankComparison
	}
	return rankOperand
}

func negation(not bool) string {
	if not {
		return " NOT"
	}
	return ""
}

// node writes n, in parentheses if it binds more loosely than least.
func (p *printer) node(n Node, least int) {
	rank := nodeRank(n)
	if rank < least {
		p.write("(")
		defer p.write(")")
	}
	switch n := n.(type) {
	case *Unary:
		p.write(n.Op)
		if n.Op == "NOT" {
			p.write(" ")
		}
		p.node(n.X, rank)
	case *Binary:
		if rank == rankComparison {
			p.node(n.X, rankConcat)
		} else {
			p.node(n.X, rank)
		}
		p.write(" ", n.Op, " ")
		p.node(n.Y, rank+1)
	case *IsNull:
		p.node(n.X, rankConcat)
		p.write(" IS", negation(n.Not), " NULL")
	case *Like:
		p.node(n.X, rankConcat)
		p.write(negation(n.Not), " LIKE ")
		p.argument(n.Pattern, rankConcat, true)
		if n.Escape != nil {
			p.write(" ESCAPE ")
			p.argument(n.Escape, rankConcat, true)
		}
	case *In:
		p.node(n.X, rankConcat)
		p.write(negation(n.Not), " IN (")
		p.list("", n.List)
	case *Between:
		p.node(n.X, rankConcat)
		p.write(negation(n.Not), " BETWEEN ")
		p.node(n.Low, rankConcat)
		p.write(" AND ")
		p.node(n.High, rankConcat)
	default:
		p.operand(n)
	}
}

func (p *printer) operand(n Node) {
	switch n := n.(type) {
	case *Null:
		p.write("NULL")
	case *Bool:
		p.write(map[bool]string{true: "TRUE", false: "FALSE"}[n.Value])
	case *Number:
		p.write(n.Digits)
	case *Text:
		p.write("'", p.escape(n.Value), "'")
	case *Template:
		p.template(n)
	case *Variable:
		p.write("$", n.Name)
	case *Column:
		if n.Link != "" {
			p.write(QuoteName(n.Link), ".")
		}
		p.write(QuoteName(n.Name))
	case *Call:
		p.write(QuoteName(n.Name), "(")
		if n.Star {
			p.write("*")
		} else if n.Distinct {
			p.write("distinct ")
		}
		p.list(n.Name, n.Args)
	}
}

func (p *printer) argument(n Node, least int, pattern bool) {
	defer func(outer bool) { p.inPattern = outer }(p.inPattern)
	p.inPattern = p.inPattern || pattern
	p.node(n, least)
}

func (p *printer) list(function string, list []Node) {
	for i, n := range list {
		if i > 0 {
			p.write(", ")
		}
		p.argument(n, rankOr, isPattern(function, i))
	}
	p.write(")")
}

func (p *printer) template(n *Template) {
	p.write("'")
	for _, part := range n.Parts {
		switch {
		case part.Expr == nil:
			p.write(p.escape(part.Text))
		case part.Quoted:
			p.write("{", escape(Format(part.Expr), `\'`), "}")
		default:
			p.write("[", escape(Format(part.Expr), `\'`), "]")
		}
	}
	p.write("'")
}

func (p *printer) escape(text string) string {
	if p.inPattern {
		return escape(text, `\'`)
	}
	return escape(text, `\'[{`)
}

func escape(text, special string) string {
	var out strings.Builder
	for _, r := range text {
		if strings.ContainsRune(special, r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}
