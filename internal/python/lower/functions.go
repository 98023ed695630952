package lower

import (
	"slices"

	"go.starlark.net/syntax"

	"github.com/penstock-etl/penstock/internal/python/ast"
	"github.com/penstock-etl/penstock/internal/python/object"
)

// classVariable holds, for super(), the class whose body a function is in.
const classVariable = "__class__"

func (l *lowerer) call(e *ast.Call) syntax.Expr {
	if slices.ContainsFunc(e.Args, isStarred) || slices.ContainsFunc(e.Keywords, func(k ast.Keyword) bool { return k.Name == "" }) {
		return l.spreadCall(e)
	}
	args, keywords := slices.Clone(e.Args), []string(nil)
	for _, k := range e.Keywords {
		args, keywords = append(args, k.Value), append(keywords, k.Name)
	}
	var callee syntax.Expr
	if method, ok := e.Func.(*ast.Attribute); !ok {
		callee = l.expr(e.Func)
	} else if member := l.moduleMember(method); member != nil {
		callee = l.constant(member)
	} else {
		special := ""
		if method.Name == "format" {
			special = "{}"
		}
		return l.applyEach(callMethod(l.private(method.Name), keywords), append([]syntax.Expr{l.format(method.Value, special)}, l.exprs(args)...)...)
	}
	if name, ok := e.Func.(*ast.Name); ok && name.ID == "super" && len(args) == 0 {
		if self := l.enclosing().self; self != "" && l.find(classVariable) != nil {
			args = []ast.Expr{&ast.Name{At: e.At, ID: classVariable}, &ast.Name{At: e.At, ID: self}}
		}
	}
	if known, ok := l.constants[callee].(object.Callable); ok {
		return l.apply(func(in *object.Interp, v []value) value { return known.Call(in, v, keywords) }, l.exprs(args)...)
	}
	return l.apply(func(in *object.Interp, v []value) value {
		return in.CallNamed(v[0], v[1:], keywords)
	}, append([]syntax.Expr{callee}, l.exprs(args)...)...)
}

// spreadCall lowers a call with *args or **kwargs.
func (l *lowerer) spreadCall(e *ast.Call) syntax.Expr {
	operands := []syntax.Expr{l.expr(e.Func), l.display(ast.TupleKind, e.Args)}
	for _, k := range e.Keywords {
		if k.Name != "" {
			k.Value = &ast.Dict{At: e.At, Keys: []ast.Expr{&ast.Const{At: e.At, Value: k.Name}}, Values: []ast.Expr{k.Value}}
		}
		operands = append(operands, l.expr(k.Value))
	}
	return l.apply(func(in *object.Interp, v []value) value {
		keywords := &object.Dict{}
		for _, more := range v[2:] {
			want := keywords.Len() + object.Len(mapping(more))
			if keywords.Update(more); keywords.Len() != want {
				panic(object.TypeError.Errorf("got multiple values for a keyword argument"))
			}
		}
		return in.CallWith(v[0], v[1].(object.Tuple), keywords)
	}, operands...)
}

func signatureOf(name string, params []ast.Param) *object.Signature {
	s := &object.Signature{Name: name}
	for _, p := range params {
		s.Params, s.Optional = append(s.Params, p.Name), append(s.Optional, p.Default != nil)
		switch p.Kind {
		case ast.PositionalOnly:
			s.PositionalOnly++
			s.Positional++
		case ast.Ordinary:
			s.Positional++
		case ast.VarArgs:
			s.VarArgs = true
		case ast.VarKeywords:
			s.VarKeywords = true
		case ast.KeywordOnly:
		}
	}
	return s
}

func (l *lowerer) function(e *ast.Function) syntax.Expr {
	s := l.newScope(functionScope, e.Name)
	var params []string
	var defaults []syntax.Expr
	for i, p := range e.Params {
		v := s.declare(p.Name)
		v.initial, params = l.ident(v.holder), append(params, v.holder)
		if p.Default != nil {
			defaults = append(defaults, l.expr(p.Default))
		}
		if i == 0 {
			s.self = p.Name
		}
	}
	code := l.defineScope(s, params, func() {
		l.declareBody(e.Body)
		l.block(e.Body)
	})
	signature := signatureOf(s.name, e.Params)
	return l.apply(func(in *object.Interp, v []value) value {
		return in.NewFunction(signature, v[0], v[1:], s.generator)
	}, append([]syntax.Expr{code}, defaults...)...)
}

func (l *lowerer) yield(e *ast.Yield) syntax.Expr {
	switch {
	case l.scope.kind == topScope && l.scope != l.lasting:
		l.report(object.Unsupported("yield outside a def"))
	case l.scope.kind != functionScope:
		l.invalid("'yield' outside function")
	}
	l.scope.generator = true
	return l.apply(func(in *object.Interp, v []value) value {
		if e.From {
			return in.YieldFrom(v[0])
		}
		in.Yield(v[0])
		return object.None
	}, l.exprOrNone(e.Value))
}

func (l *lowerer) class(e *ast.Class) syntax.Expr {
	parent := l.constant(object.ObjectType)
	if len(e.Bases) > 1 {
		l.report(object.Unsupported("multiple inheritance"))
	} else if len(e.Bases) == 1 {
		parent = l.expr(e.Bases[0])
	}
	var fields []string
	for _, statement := range e.Body {
		if a, ok := statement.(*ast.Annotation); ok {
			fields = append(fields, a.Name)
		}
	}
	s, param := l.newScope(classScope, e.Name), l.unique("$t")
	body := l.defineScope(s, []string{param}, func() {
		l.declareBody(e.Body)
		var names []string
		operands := []syntax.Expr{l.ident(param)}
		for _, v := range s.own {
			if slices.Contains(object.UnsupportedSpecials, v.name) {
				l.report(object.Unsupported("classes that define %s", v.name))
			}
			names, operands = append(names, l.private(v.name)), append(operands, l.cell(v))
		}
		class := s.declare(classVariable)
		l.block(e.Body)
		l.emit(l.assign(l.target(class), l.apply(func(in *object.Interp, v []value) value {
			members := make([]value, len(names))
			for i := range members {
				members[i] = v[i+1].(*Cell).Value
			}
			return in.NewClass(e.Name, v[0], names, members, fields)
		}, operands...)))
		l.emitReturn(l.use(class))
	})
	return l.apply(func(in *object.Interp, v []value) value { return in.Enter(e.Name, v[0], v[1:]) }, body, parent)
}

// comprehension runs as a closure, so that its variables are its own. Its argument is the first
// iterator, which is evaluated outside.
func (l *lowerer) comprehension(e *ast.Comprehension) syntax.Expr {
	first, param := l.iterator(e.Clauses[0].Iter), l.unique("$t")
	s := l.newScope(comprehensionScope, "")
	s.name = l.scope.name
	for _, clause := range e.Clauses {
		ast.NamesIn(clause.Target, func(name string) { s.declare(name) })
	}
	body := l.defineScope(s, []string{param}, func() {
		if e.Kind == ast.GeneratorKind {
			l.generator(e, param)
		} else {
			l.gather(e, param)
		}
	})
	return l.apply(func(in *object.Interp, v []value) value { return in.Exec(v[0], v[1:]) }, body, first)
}

// clause emits the loop of one clause, which runs body for each item that passes its conditions.
func (l *lowerer) clause(c ast.Clause, iterator syntax.Expr, body func()) {
	for _, test := range slices.Backward(c.Ifs) {
		inner := body
		body = func() { l.emitIf(l.expr(test), inner, nil) }
	}
	l.forEach(c.Target, iterator, body)
}

func (l *lowerer) gather(e *ast.Comprehension, first string) {
	result := l.temp(l.apply(func(*object.Interp, []value) value {
		switch e.Kind {
		case ast.ListKind:
			return &object.List{}
		case ast.SetKind:
			return &object.Set{}
		default:
			return &object.Dict{}
		}
	}))
	var nest func(depth int, iterator syntax.Expr)
	nest = func(depth int, iterator syntax.Expr) {
		l.clause(e.Clauses[depth], iterator, func() {
			if depth+1 < len(e.Clauses) {
				nest(depth+1, l.iterator(e.Clauses[depth+1].Iter))
			} else {
				l.do(addToResult, result(), l.exprOrNone(e.Key), l.expr(e.Value))
			}
		})
	}
	nest(0, l.ident(first))
	l.emitReturn(result())
}

func addToResult(_ *object.Interp, v []value) value {
	switch result := v[0].(type) {
	case *object.List:
		result.Append(v[2])
	case *object.Set:
		result.Add(v[2])
	case *object.Dict:
		result.Set(v[1], v[2])
	}
	return object.None
}

// generator needs no coroutine. Its step function takes up each clause's iterator where it was left,
// innermost first, and returns an item, "continued" once it has started an inner loop, or "broke" at the end.
func (l *lowerer) generator(e *ast.Comprehension, first string) {
	iterators := make([]*variable, len(e.Clauses))
	for i := 1; i < len(iterators); i++ {
		iterators[i] = l.scope.declare(l.unique("$i"))
		iterators[i].initial = l.constant(object.Tuple{})
	}
	step := l.define(&closure{}, nil, func() {
		for depth, c := range slices.Backward(e.Clauses) {
			var iterator syntax.Expr = l.ident(first)
			if depth > 0 {
				iterator = l.use(iterators[depth])
			}
			l.clause(c, iterator, func() {
				if depth+1 == len(e.Clauses) {
					l.emitReturn(l.expr(e.Value))
					return
				}
				l.emit(l.assign(l.target(iterators[depth+1]), l.iterator(e.Clauses[depth+1].Iter)))
				l.emitReturn(l.constant(continued))
			})
		}
		l.emitReturn(l.constant(broke))
	})
	l.emitReturn(l.apply(func(in *object.Interp, v []value) value {
		code := v[0]
		step := func() value { return in.Enter("<genexpr>", code, nil) }
		return object.NewIterator(object.GeneratorType, func() value {
			for {
				if item := in.WithinGenerator(step); item == broke {
					return nil
				} else if item != continued {
					return item
				}
			}
		})
	}, step))
}
