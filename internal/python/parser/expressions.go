package parser

import (
	"slices"

	"github.com/penstock-etl/penstock/internal/python/ast"
)

// binaryLevels lists the left-associative operators, loosest first.
var binaryLevels = [][]string{{"or"}, {"and"}, {"|"}, {"^"}, {"&"}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "//", "%", "@"}}

// bitwiseLevel is the first level below the comparisons.
const bitwiseLevel = 2

func (p *parser) startsExpression() bool {
	kind := p.peek().kind
	return kind == nameToken || kind == numberToken || kind == stringToken ||
		p.is("(", "[", "{", "-", "+", "~", "*", "...", "not", "lambda", "await", "None", "True", "False")
}

// tuple reads one item, or several with commas and no parentheses.
func (p *parser) tuple(item func() ast.Expr) ast.Expr {
	at, first := p.at(), item()
	if !p.is(",") {
		return first
	}
	items := []ast.Expr{first}
	for p.accept(",") && (p.startsExpression() || p.is(":")) {
		items = append(items, item())
	}
	return &ast.Collection{At: at, Kind: ast.TupleKind, Items: items}
}

// values reads the right-hand side of an assignment.
func (p *parser) values() ast.Expr {
	at := p.at()
	if !p.accept("yield") {
		return p.tuple(p.starred)
	}
	yield := &ast.Yield{At: at, From: p.accept("from")}
	if yield.From || p.startsExpression() {
		yield.Value = p.tuple(p.starred)
	}
	return yield
}

func (p *parser) starred() ast.Expr {
	if at := p.at(); p.accept("*") {
		return &ast.Starred{At: at, Value: p.binary(bitwiseLevel)}
	}
	return p.named()
}

// named reads an expression that may be an assignment with :=.
func (p *parser) named() ast.Expr {
	if !p.isAt(1, ":=") {
		return p.expression()
	}
	target := p.name()
	p.next()
	return &ast.Walrus{At: target.At, Target: target, Value: p.expression()}
}

func (p *parser) expression() ast.Expr {
	defer p.ascend(p.descend())
	at := p.at()
	if p.accept("lambda") {
		params := p.params(":")
		return &ast.Function{At: at, Name: "<lambda>", Params: params, Body: []ast.Stmt{&ast.Return{At: at, Value: p.expression()}}}
	}
	value := p.binary(0)
	if !p.accept("if") {
		return value
	}
	test := p.binary(0)
	p.expect("else")
	return &ast.Conditional{At: at, Test: test, Then: value, Else: p.expression()}
}

func (p *parser) binary(level int) ast.Expr {
	defer p.ascend(p.depth)
	operand := func() ast.Expr {
		switch level + 1 {
		case bitwiseLevel:
			return p.comparison()
		case len(binaryLevels):
			return p.unary()
		}
		return p.binary(level + 1)
	}
	left := operand()
	for p.is(binaryLevels[level]...) {
		p.descend()
		op := p.next()
		left = &ast.Binary{At: op.at, Op: op.text, Left: left, Right: operand()}
	}
	return left
}

func (p *parser) comparison() ast.Expr {
	defer p.ascend(p.descend())
	at := p.at()
	if p.accept("not") {
		return &ast.Unary{At: at, Op: "not", Value: p.comparison()}
	}
	chain := &ast.Compare{At: at, Operands: []ast.Expr{p.binary(bitwiseLevel)}}
	for p.is("<", ">", "<=", ">=", "==", "!=", "in", "is") || p.is("not") && p.isAt(1, "in") {
		p.descend()
		op := p.next().text
		if op == "not" || op == "is" && p.is("not") {
			op += " " + p.next().text
		}
		chain.Ops = append(chain.Ops, op)
		chain.Operands = append(chain.Operands, p.binary(bitwiseLevel))
	}
	if len(chain.Ops) == 0 {
		return chain.Operands[0]
	}
	return chain
}

func (p *parser) unary() ast.Expr {
	defer p.ascend(p.descend())
	at := p.at()
	if p.is("-", "+", "~") {
		return &ast.Unary{At: at, Op: p.next().text, Value: p.unary()}
	}
	value := p.primary()
	if p.accept("**") {
		return &ast.Binary{At: at, Op: "**", Left: value, Right: p.unary()}
	}
	return value
}

func (p *parser) primary() ast.Expr {
	defer p.ascend(p.depth)
	value := p.atom()
	for ; ; p.descend() {
		switch at := p.at(); {
		case p.accept("."):
			value = &ast.Attribute{At: at, Value: value, Name: p.name().ID}
		case p.accept("("):
			value = p.call(at, value)
		case p.accept("["):
			value = &ast.Subscript{At: at, Value: value, Index: p.tuple(p.slice)}
			p.expect("]")
		default:
			return value
		}
	}
}

func (p *parser) optional() ast.Expr {
	if p.startsExpression() {
		return p.named()
	}
	return nil
}

func (p *parser) slice() ast.Expr {
	s := &ast.Slice{At: p.at()}
	if !p.is(":") {
		s.Low = p.named()
	}
	if !p.accept(":") {
		return s.Low
	}
	if s.High = p.optional(); p.accept(":") {
		s.Step = p.optional()
	}
	return s
}

func (p *parser) call(at ast.At, callee ast.Expr) *ast.Call {
	call := &ast.Call{At: at, Func: callee}
	p.list(")", func() {
		switch at := p.at(); {
		case p.accept("**"):
			call.Keywords = append(call.Keywords, ast.Keyword{Value: p.expression()})
		case p.accept("*"):
			call.Args = append(call.Args, &ast.Starred{At: at, Value: p.expression()})
		case p.isAt(1, "="):
			name := p.name().ID
			if slices.ContainsFunc(call.Keywords, func(k ast.Keyword) bool { return k.Name == name }) {
				fail(at, "keyword argument repeated: %s", name)
			}
			p.next()
			call.Keywords = append(call.Keywords, ast.Keyword{Name: name, Value: p.expression()})
		case len(call.Keywords) > 0:
			fail(at, "positional argument follows keyword argument")
		default:
			arg := p.named()
			if p.is("for", "async") {
				arg = p.comprehension(ast.GeneratorKind, nil, arg)
				if len(call.Args) > 0 || !p.is(")") {
					fail(at, "generator expression must be parenthesized")
				}
			}
			call.Args = append(call.Args, arg)
		}
	})
	return call
}

func (p *parser) atom() ast.Expr {
	switch t := p.peek(); {
	case t.kind == nameToken:
		return p.name()
	case t.kind == numberToken:
		return p.next().value
	case t.kind == stringToken:
		return p.strings()
	case p.accept("None"):
		return &ast.Const{At: t.at}
	case p.accept("True"), p.accept("False"):
		return &ast.Const{At: t.at, Value: t.text == "True"}
	case p.accept("..."):
		return &ast.Name{At: t.at, ID: "Ellipsis"}
	case p.accept("("):
		return p.display(t.at, ast.TupleKind, ")")
	case p.accept("["):
		return p.display(t.at, ast.ListKind, "]")
	case p.accept("{"):
		return p.display(t.at, ast.SetKind, "}")
	case p.is("await"):
		refuse(t.at, "await")
	}
	p.unexpected("an expression")
	return nil
}

// display reads what follows an opening bracket.
func (p *parser) display(at ast.At, kind ast.Kind, closing string) ast.Expr {
	if kind == ast.SetKind && p.is("}", "**") {
		return p.entries(&ast.Dict{At: at})
	}
	collection := &ast.Collection{At: at, Kind: kind}
	if p.accept(closing) {
		return collection
	}
	var first ast.Expr
	if kind == ast.TupleKind && p.is("yield") {
		first = p.values()
	} else {
		first = p.starred()
	}
	switch {
	case kind == ast.SetKind && p.accept(":"):
		return p.dict(at, first)
	case p.is("for", "async"):
		if kind == ast.TupleKind {
			kind = ast.GeneratorKind
		}
		first = p.comprehension(kind, nil, first)
		p.expect(closing)
		return first
	case kind == ast.TupleKind && p.accept(")"):
		return first
	case !p.is(closing):
		p.expect(",")
	}
	collection.Items = []ast.Expr{first}
	p.list(closing, func() { collection.Items = append(collection.Items, p.starred()) })
	return collection
}

// dict reads a dict display or comprehension after its first key and colon.
func (p *parser) dict(at ast.At, key ast.Expr) ast.Expr {
	value := p.expression()
	if p.is("for", "async") {
		value = p.comprehension(ast.DictKind, key, value)
		p.expect("}")
		return value
	}
	if !p.is("}") {
		p.expect(",")
	}
	return p.entries(&ast.Dict{At: at, Keys: []ast.Expr{key}, Values: []ast.Expr{value}})
}

func (p *parser) entries(dict *ast.Dict) ast.Expr {
	p.list("}", func() {
		var key ast.Expr
		if !p.accept("**") {
			key = p.expression()
			p.expect(":")
		}
		dict.Keys, dict.Values = append(dict.Keys, key), append(dict.Values, p.expression())
	})
	return dict
}

func (p *parser) comprehension(kind ast.Kind, key, value ast.Expr) ast.Expr {
	defer p.ascend(p.depth)
	c := &ast.Comprehension{At: ast.At(value.Line()), Kind: kind, Key: key, Value: value}
	for p.accept("for") {
		p.descend()
		clause := ast.Clause{Target: p.loopTarget(), Iter: p.binary(0)}
		for p.accept("if") {
			p.descend()
			clause.Ifs = append(clause.Ifs, p.binary(0))
		}
		c.Clauses = append(c.Clauses, clause)
	}
	if p.is("async") {
		refuse(p.at(), "async")
	}
	return c
}

// loopTarget reads the targets of a for, and the "in" after them.
func (p *parser) loopTarget() ast.Expr {
	target := p.tuple(p.target)
	p.expect("in")
	return checkTarget(target)
}

func (p *parser) target() ast.Expr {
	if p.is("*") {
		return p.starred()
	}
	return p.primary()
}

func checkTarget(target ast.Expr) ast.Expr {
	switch t := target.(type) {
	case *ast.Name, *ast.Attribute, *ast.Subscript:
		return target
	case *ast.Collection:
		stars := 0
		for _, item := range t.Items {
			if starred, ok := item.(*ast.Starred); ok {
				stars++
				item = starred.Value
			}
			checkTarget(item)
		}
		if stars <= 1 && t.Kind != ast.SetKind {
			return target
		}
	}
	fail(target, "cannot assign to this expression")
	return nil
}

// params reads a parameter list through its closing symbol. A lambda's has no annotations.
func (p *parser) params(closing string) (params []ast.Param) {
	kind, defaults := ast.Ordinary, false
	p.list(closing, func() {
		at, param := p.at(), ast.Param{Kind: kind}
		switch {
		case kind == ast.VarKeywords:
			fail(at, "arguments cannot follow var-keyword argument")
		case kind == ast.Ordinary && p.accept("/"):
			for i := range params {
				params[i].Kind = ast.PositionalOnly
			}
			return
		case p.accept("**"):
			param.Kind, kind = ast.VarKeywords, ast.VarKeywords
		case kind == ast.Ordinary && p.accept("*"):
			if param.Kind, kind = ast.VarArgs, ast.KeywordOnly; p.is(",") {
				return
			}
		}
		param.Name = p.name().ID
		if slices.ContainsFunc(params, func(other ast.Param) bool { return other.Name == param.Name }) {
			fail(at, "duplicate argument '%s' in function definition", param.Name)
		}
		if closing == ")" && p.accept(":") {
			p.expression()
		}
		if param.Kind == kind && kind != ast.VarKeywords && p.accept("=") {
			param.Default, defaults = p.expression(), true
		} else if defaults && param.Kind == ast.Ordinary {
			fail(at, "non-default argument follows default argument")
		}
		params = append(params, param)
	})
	return params
}
