package parser

import (
	"strings"

	"github.com/penstock-etl/penstock/internal/python/ast"
)

func (p *parser) statement() []ast.Stmt {
	defer p.ascend(p.descend())
	switch at := p.at(); {
	case p.accept("if"):
		return []ast.Stmt{p.ifStatement(at)}
	case p.accept("while"):
		return []ast.Stmt{&ast.While{At: at, Test: p.named(), Body: p.block(), Else: p.clause("else")}}
	case p.accept("for"):
		return []ast.Stmt{&ast.For{At: at, Target: p.loopTarget(), Iter: p.tuple(p.starred), Body: p.block(), Else: p.clause("else")}}
	case p.accept("try"):
		return []ast.Stmt{p.try(at)}
	case p.accept("with"):
		return p.with(at)
	case p.is("def", "class", "@"):
		name, value := p.definition()
		return []ast.Stmt{&ast.Assign{At: at, Targets: []ast.Expr{name}, Value: value}}
	case p.is("async"):
		refuse(at, "async")
	case p.atMatch():
		return p.match()
	}
	return p.simpleLine()
}

func (p *parser) block() (body []ast.Stmt) {
	p.expect(":")
	if p.peek().kind != newlineToken {
		return p.simpleLine()
	}
	if p.next(); p.peek().kind != indentToken {
		fail(p.at(), "expected an indented block")
	}
	for p.next(); p.peek().kind != dedentToken; {
		body = append(body, p.statement()...)
	}
	p.next()
	return body
}

func (p *parser) clause(keyword string) []ast.Stmt {
	if p.accept(keyword) {
		return p.block()
	}
	return nil
}

func (p *parser) ifStatement(at ast.At) ast.Stmt {
	p.descend()
	s := &ast.If{At: at, Test: p.named(), Body: p.block()}
	if at := p.at(); p.accept("elif") {
		s.Else = []ast.Stmt{p.ifStatement(at)}
	} else {
		s.Else = p.clause("else")
	}
	return s
}

func (p *parser) try(at ast.At) ast.Stmt {
	s := &ast.Try{At: at, Body: p.block()}
	for p.accept("except") {
		p.descend()
		if p.is("*") {
			refuse(p.at(), "except*")
		}
		if n := len(s.Handlers); n > 0 && s.Handlers[n-1].Type == nil {
			fail(p.at(), "default 'except:' must be last")
		}
		h := ast.Handler{Type: p.optional()}
		if h.Type != nil && p.accept("as") {
			h.Name = p.name()
		}
		h.Body = p.block()
		s.Handlers = append(s.Handlers, h)
	}
	if len(s.Handlers) > 0 {
		s.Else = p.clause("else")
	}
	if s.Finally = p.clause("finally"); s.Finally == nil && s.Handlers == nil {
		p.unexpected("'except' or 'finally'")
	}
	return s
}

func (p *parser) with(at ast.At) []ast.Stmt {
	var items []*ast.With
	item := func() {
		p.descend()
		w := &ast.With{At: at, Manager: p.expression()}
		if p.accept("as") {
			w.Target = checkTarget(p.target())
		}
		items = append(items, w)
	}
	// Parentheses enclose either the list of managers or the start of the first one.
	start := p.pos
	if !p.accept("(") || catch(func() { p.list(")", item) }) != nil || !p.is(":") {
		p.pos, items = start, nil
		for item(); p.accept(","); {
			item()
		}
	}
	body := p.block()
	for i := len(items) - 1; i >= 0; i-- {
		items[i].Body, body = body, []ast.Stmt{items[i]}
	}
	return body
}

func (p *parser) definition() (*ast.Name, ast.Expr) {
	p.descend()
	at := p.at()
	switch {
	case p.accept("@"):
		decorator := p.named()
		p.endLine()
		name, value := p.definition()
		return name, &ast.Call{At: at, Func: decorator, Args: []ast.Expr{value}}
	case p.accept("class"):
		name := p.name()
		header := &ast.Call{}
		if p.accept("(") {
			header = p.call(at, nil)
		}
		if len(header.Keywords) > 0 {
			refuse(at, "class keywords such as metaclass")
		}
		return name, &ast.Class{At: at, Name: name.ID, Bases: header.Args, Body: p.block()}
	case p.is("async"):
		refuse(at, "async")
	}
	p.expect("def")
	name := p.name()
	p.expect("(")
	params := p.params(")")
	if p.accept("->") {
		p.expression()
	}
	return name, &ast.Function{At: at, Name: name.ID, Params: params, Body: p.block()}
}

func (p *parser) endLine() {
	if p.peek().kind != newlineToken {
		p.unexpected("the end of the line")
	}
	p.next()
}

func (p *parser) simpleLine() []ast.Stmt {
	body := p.simple()
	for p.accept(";") && p.peek().kind != newlineToken {
		body = append(body, p.simple()...)
	}
	p.endLine()
	return body
}

func (p *parser) simple() []ast.Stmt {
	var s ast.Stmt
	switch at := p.at(); {
	case p.is("pass", "break", "continue"):
		s = &ast.Branch{At: at, Keyword: p.next().text}
	case p.accept("return"):
		r := &ast.Return{At: at}
		if p.startsExpression() {
			r.Value = p.tuple(p.starred)
		}
		s = r
	case p.accept("raise"):
		s = &ast.Raise{At: at, Value: p.optional(), Cause: p.after("from")}
	case p.accept("assert"):
		s = &ast.Assert{At: at, Test: p.expression(), Message: p.after(",")}
	case p.accept("del"):
		s = &ast.Delete{At: at, Targets: []ast.Expr{checkTarget(p.tuple(p.primary))}}
	case p.is("global", "nonlocal"):
		d := &ast.Declare{At: at, Global: p.next().text == "global"}
		for more := true; more; more = p.accept(",") {
			d.Names = append(d.Names, p.name().ID)
		}
		s = d
	case p.accept("import"):
		return p.imports(at)
	case p.accept("from"):
		return p.importFrom(at)
	default:
		return p.assignment(at)
	}
	return []ast.Stmt{s}
}

// after reads the expression after an optional symbol.
func (p *parser) after(symbol string) ast.Expr {
	if p.accept(symbol) {
		return p.expression()
	}
	return nil
}

func (p *parser) assignment(at ast.At) (body []ast.Stmt) {
	value := p.values()
	if p.is("+=", "-=", "*=", "/=", "//=", "%=", "**=", "&=", "|=", "^=", "<<=", ">>=", "@=") {
		if _, several := value.(*ast.Collection); several {
			fail(at, "illegal expression for augmented assignment")
		}
		op := strings.TrimSuffix(p.next().text, "=")
		return []ast.Stmt{&ast.AugAssign{At: at, Op: op, Target: checkTarget(value), Value: p.values()}}
	}
	if p.after(":") != nil {
		body = []ast.Stmt{&ast.Branch{At: at, Keyword: "pass"}}
		if name, ok := checkTarget(value).(*ast.Name); ok {
			body[0] = &ast.Annotation{At: at, Name: name.ID}
		}
		if !p.is("=") {
			return body
		}
	}
	var targets []ast.Expr
	for p.accept("=") {
		targets, value = append(targets, checkTarget(value)), p.values()
	}
	if targets == nil {
		return []ast.Stmt{&ast.ExprStmt{At: at, Value: value}}
	}
	return append(body, &ast.Assign{At: at, Targets: targets, Value: value})
}

func (p *parser) dottedName() string {
	parts := []string{p.name().ID}
	for p.accept(".") {
		parts = append(parts, p.name().ID)
	}
	return strings.Join(parts, ".")
}

func (p *parser) imports(at ast.At) (body []ast.Stmt) {
	for more := true; more; more = p.accept(",") {
		module := p.dottedName()
		top, _, _ := strings.Cut(module, ".")
		s := &ast.Import{At: at, Module: module, Target: &ast.Name{At: at, ID: top}}
		if p.accept("as") {
			s.Target = p.name()
		} else if top != module { // "import a.b" loads a.b and binds a
			body = append(body, &ast.Import{At: at, Module: module, Target: &ast.Name{At: at, ID: module}})
			s.Module = top
		}
		body = append(body, s)
	}
	return body
}

func (p *parser) importFrom(at ast.At) (body []ast.Stmt) {
	if p.is(".", "...") {
		refuse(at, "relative imports")
	}
	module := p.dottedName()
	p.expect("import")
	member := func() {
		name := p.name()
		s := &ast.Import{At: at, Module: module, Member: name.ID, Target: name}
		if p.accept("as") {
			s.Target = p.name()
		}
		body = append(body, s)
	}
	switch {
	case p.accept("*"):
		return []ast.Stmt{&ast.Import{At: at, Module: module, Member: "*"}}
	case p.accept("("):
		member()
		if !p.is(")") {
			p.expect(",")
		}
		p.list(")", member)
	default:
		for member(); p.accept(","); {
			member()
		}
	}
	return body
}
