package syntax

import (
	"slices"
	"strings"
)

// The limits of one expression.
const (
	MaxDepth    = 200
	maxOperands = 50_000
)

// The ranks of the operators, loosest first.
const (
	rankOr = iota + 1
	rankAnd
	rankNot
	rankComparison
	rankConcat
	rankSum
	rankProduct
	rankSign
	rankOperand
)

func rankOf(op string) int {
	switch op {
	case "OR":
		return rankOr
	case "AND":
		return rankAnd
	case "=", "<>", "<", "<=", ">", ">=", "IS", "LIKE", "IN", "BETWEEN", "NOT":
		return rankComparison
	case "||":
		return rankConcat
	case "+", "-":
		return rankSum
	case "*", "/", "%":
		return rankProduct
	}
	return 0
}

// reserved words cannot be bare column names.
var reserved = []string{"AND", "OR", "NOT", "IS", "IN", "LIKE", "BETWEEN", "NULL", "TRUE", "FALSE"}

// Parser reads tokens and expressions from a source.
type Parser struct {
	source string
	tokens []Token // those not yet taken; the last is End
	// err is the first mistake. After it the parser sees only End, so that
	// every rule returns without checking.
	err          *Error
	depth, nodes int
	inPattern    bool
}

// Parse reads a source that is one expression. A mistake is an [*Error].
func Parse(source string) (Node, error) {
	p, err := NewParser(source)
	if err != nil {
		return nil, err
	}
	return p.result(p.whole())
}

// NewParser splits a source into tokens. A mistake is an [*Error].
func NewParser(source string) (*Parser, error) {
	tokens, err := tokenize(source)
	if err != nil {
		return nil, err
	}
	return &Parser{source: source, tokens: tokens}, nil
}

// Peek returns the next token without taking it.
func (p *Parser) Peek() Token { return p.PeekAt(0) }

// PeekAt returns the token that comes n after the next.
func (p *Parser) PeekAt(n int) Token { return p.tokens[min(n, len(p.tokens)-1)] }

// Next takes a token. At the end it keeps returning one of kind End.
func (p *Parser) Next() Token {
	t := p.tokens[0]
	if len(p.tokens) > 1 {
		p.tokens = p.tokens[1:]
	}
	return t
}

// Accept takes the next token if it is the given symbol or keyword.
func (p *Parser) Accept(text string) bool {
	found := p.Peek().Is(text)
	if found {
		p.Next()
	}
	return found
}

// Expect takes the given symbol or keyword, or returns a mistake.
func (p *Parser) Expect(text string) error {
	p.expect(text)
	_, err := p.result(nil)
	return err
}

// Expression reads one expression, and stops before the first token that cannot continue it.
func (p *Parser) Expression() (Node, error) {
	p.nodes = 0
	return p.result(p.binary(rankOr))
}

func (p *Parser) result(n Node) (Node, error) {
	if p.err != nil {
		return nil, p.err
	}
	return n, nil
}

func (p *Parser) fail(at Pos, format string, args ...any) {
	if p.err == nil {
		p.err = Errorf(p.source, int(at), format, args...)
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
}

func (p *Parser) expect(text string) {
	if !p.Accept(text) {
		p.fail(p.Peek().Pos, "got %s, want %q", p.Peek(), text)
	}
}

func (p *Parser) whole() Node {
	n := p.binary(rankOr)
	p.Accept(";")
	if t := p.Peek(); t.Kind == Word {
		p.fail(t.Pos, "got %s, want an operator; a name with blanks needs double quotes", t)
	} else if t.Kind != End {
		p.fail(t.Pos, "got %s, want an operator or the end", t)
	}
	return n
}

// operator returns the next token as an operator in its one spelling.
func (p *Parser) operator() string {
	switch t := p.Peek(); {
	case t.Is("!="):
		return "<>"
	case t.Is("=="):
		return "="
	case t.Kind == Word || t.Kind == Symbol:
		return strings.ToUpper(t.Text)
	}
	return ""
}

// binary reads operands joined by operators of at least the given rank.
func (p *Parser) binary(least int) Node {
	defer func() { p.depth-- }()
	if p.depth++; p.depth > MaxDepth {
		p.fail(p.Peek().Pos, "the expression is nested more than %d deep", MaxDepth)
	}
	x := p.prefixed()
	for compared := false; ; {
		op := p.operator()
		rank := rankOf(op)
		if rank < least {
			return x
		}
		at := p.Next().Pos
		if rank != rankComparison {
			x, compared = &Binary{at, op, x, p.binary(rank + 1)}, false
			continue
		}
		if compared {
			p.fail(at, "comparisons do not chain; join them with AND")
		}
		x, compared = p.comparison(at, op, x), true
	}
}

func (p *Parser) comparison(at Pos, op string, x Node) Node {
	not := op == "NOT"
	if not {
		if op = p.operator(); op != "LIKE" && op != "IN" && op != "BETWEEN" {
			p.fail(p.Peek().Pos, "got %s, want LIKE, IN or BETWEEN after NOT", p.Peek())
		}
		p.Next()
	}
	switch op {
	case "IS":
		n := &IsNull{at, x, p.Accept("NOT")}
		p.expect("NULL")
		return n
	case "LIKE":
		n := &Like{Pos: at, X: x, Pattern: p.argument(rankConcat, true), Not: not}
		if p.Accept("ESCAPE") {
			n.Escape = p.argument(rankConcat, true)
		}
		return n
	case "IN":
		p.expect("(")
		return &In{at, x, p.list(""), not}
	case "BETWEEN":
		low := p.binary(rankConcat)
		p.expect("AND")
		return &Between{at, x, low, p.binary(rankConcat), not}
	}
	return &Binary{at, op, x, p.binary(rankConcat)}
}

func (p *Parser) argument(least int, pattern bool) Node {
	defer func(outer bool) { p.inPattern = outer }(p.inPattern)
	p.inPattern = p.inPattern || pattern
	return p.binary(least)
}

// list reads one or more expressions, and the closing parenthesis.
func (p *Parser) list(function string) []Node {
	var list []Node
	for {
		list = append(list, p.argument(rankOr, isPattern(function, len(list))))
		if t := p.Peek(); t.Is("AS") && strings.EqualFold(function, "cast") {
			p.fail(t.Pos, "got %s, want a comma and the type in quotes, as in cast(x, 'decimal(12,2)')", t)
		}
		if !p.Accept(",") {
			p.expect(")")
			return list
		}
	}
}

func (p *Parser) prefixed() Node {
	t := p.Next()
	if p.nodes++; p.nodes > maxOperands {
		p.fail(t.Pos, "the expression has more than %d operands", maxOperands)
	}
	switch {
	case t.Is("NOT"):
		return &Unary{t.Pos, "NOT", p.binary(rankNot)}
	case t.Is("-") || t.Is("+"):
		return &Unary{t.Pos, t.Text, p.binary(rankSign)}
	case t.Is("("):
		inner := p.binary(rankOr)
		p.expect(")")
		return inner
	case t.Is("NULL"):
		return &Null{t.Pos}
	case t.Is("TRUE") || t.Is("FALSE"):
		return &Bool{t.Pos, t.Is("TRUE")}
	case t.Is("CASE") && p.Peek().Is("WHEN"):
		return p.cases(t.Pos)
	case t.Is("CASE") && p.PeekAt(1).Is("WHEN"):
		p.fail(p.Peek().Pos, "want WHEN and a whole condition, as in CASE WHEN x = 1 THEN 'one' END")
		return nil
	case t.Kind == Numeral:
		return &Number{t.Pos, t.Text}
	case t.Kind == String:
		return p.text(t)
	case t.Kind == VariableName:
		return &Variable{t.Pos, t.Text}
	case t.Kind == QuotedName || t.Kind == Word && !slices.ContainsFunc(reserved, t.Is):
		return p.named(t)
	}
	p.fail(t.Pos, "got %s, want a value", t)
	return nil
}

// cases reads CASE WHEN ... THEN ... ELSE ... END as the call of decode that it means.
func (p *Parser) cases(at Pos) Node {
	call := &Call{Pos: at, Name: "decode"}
	for p.Accept("WHEN") {
		call.Args = append(call.Args, p.binary(rankOr))
		p.expect("THEN")
		call.Args = append(call.Args, p.binary(rankOr))
	}
	var otherwise Node = &Null{at}
	if p.Accept("ELSE") {
		otherwise = p.binary(rankOr)
	}
	p.expect("END")
	call.Args = append(call.Args, otherwise)
	return call
}

// named reads a column or a call.
func (p *Parser) named(first Token) Node {
	if p.Accept("(") {
		return p.call(first)
	}
	column := &Column{Pos: first.Pos, Name: first.Text}
	for p.Accept(".") {
		t := p.Next()
		if t.Kind != Word && t.Kind != QuotedName {
			p.fail(t.Pos, "got %s, want a column's name", t)
		}
		column.Link, column.Name = strings.TrimPrefix(column.Link+"."+column.Name, "."), t.Text
	}
	return column
}

func (p *Parser) call(name Token) Node {
	call := &Call{Pos: name.Pos, Name: name.Text}
	if call.Star = p.Accept("*"); call.Star || p.Peek().Is(")") {
		p.expect(")")
		return call
	}
	call.Distinct = p.Accept("DISTINCT")
	call.Args = p.list(call.Name)
	return call
}
