package parser

import "github.com/penstock-etl/penstock/internal/python/ast"

// atMatch tells a match statement from a use of the name "match": only the former's line ends in a colon.
func (p *parser) atMatch() bool {
	if p.peek().text != "match" {
		return false
	}
	n := 0
	for p.tokens[p.pos+n].kind != newlineToken {
		n++
	}
	return p.isAt(n-1, ":")
}

// subjectName holds the value being matched. No script can spell it, and it is read only before a
// case's body starts, so nested statements can share it.
const subjectName = "match subject"

// match reads a match statement as the if statement that it amounts to. Its patterns may be values,
// names, types without arguments, and alternatives of those.
func (p *parser) match() []ast.Stmt {
	at := p.next().at
	assignment := &ast.Assign{At: at, Targets: []ast.Expr{&ast.Name{At: at, ID: subjectName}}, Value: p.tuple(p.starred)}
	p.expect(":")
	if p.endLine(); p.next().kind != indentToken {
		fail(at, "expected an indented block")
	}
	return append([]ast.Stmt{assignment}, p.cases()...)
}

func (p *parser) cases() []ast.Stmt {
	if p.descend(); p.peek().kind == dedentToken {
		p.next()
		return nil
	}
	if p.peek().text != "case" {
		p.unexpected("'case'")
	}
	at := p.next().at
	test := p.pattern()
	for ; p.accept("|"); p.descend() {
		test = &ast.Binary{At: at, Op: "or", Left: test, Right: p.pattern()}
	}
	if p.accept("as") {
		test = &ast.Binary{At: at, Op: "and", Left: test, Right: capture(p.name())}
	}
	if p.accept("if") {
		test = &ast.Binary{At: at, Op: "and", Left: test, Right: p.named()}
	}
	if p.is(",") {
		refuse(at, "patterns of sequences")
	}
	return []ast.Stmt{&ast.If{At: at, Test: test, Body: p.block(), Else: p.cases()}}
}

// capture returns a test that binds the subject to a name, and is always true.
func capture(name *ast.Name) ast.Expr {
	if name.ID == "_" {
		return &ast.Const{At: name.At, Value: true}
	}
	bind := &ast.Walrus{At: name.At, Target: name, Value: &ast.Name{At: name.At, ID: subjectName}}
	return &ast.Collection{At: name.At, Kind: ast.TupleKind, Items: []ast.Expr{bind}}
}

// pattern returns the test for one alternative.
func (p *parser) pattern() ast.Expr {
	at, op := p.at(), "=="
	if p.is("(", "[", "{", "*") {
		refuse(at, "patterns of sequences and mappings")
	}
	if p.is("None", "True", "False") {
		op = "is"
	}
	subject := &ast.Name{At: at, ID: subjectName}
	switch value := p.unary().(type) {
	case *ast.Name:
		return capture(value)
	case *ast.Call:
		if len(value.Args)+len(value.Keywords) > 0 {
			refuse(at, "class patterns with arguments")
		}
		return &ast.Call{At: at, Func: &ast.Name{At: at, ID: "isinstance"}, Args: []ast.Expr{subject, value.Func}}
	default:
		return &ast.Compare{At: at, Ops: []string{op}, Operands: []ast.Expr{subject, value}}
	}
}
