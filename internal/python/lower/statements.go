package lower

import (
	"maps"
	"slices"

	"go.starlark.net/syntax"

	"github.com/penstock-etl/penstock/internal/python/ast"
	"github.com/penstock-etl/penstock/internal/python/object"
)

func (l *lowerer) block(statements []ast.Stmt) {
	for _, s := range statements {
		l.statement(s)
	}
}

// later returns a function that lowers a block, or nil for an empty one.
func (l *lowerer) later(statements []ast.Stmt) func() {
	if statements == nil {
		return nil
	}
	return func() { l.block(statements) }
}

func (l *lowerer) statement(node ast.Stmt) {
	defer l.enter(node)()
	switch s := node.(type) {
	case *ast.ExprStmt:
		l.emit(&syntax.ExprStmt{X: l.expr(s.Value)})
	case *ast.Assign:
		l.assignment(s)
	case *ast.AugAssign:
		l.augmented(s)
	case *ast.Delete:
		l.delete(s.Targets)
	case *ast.Import:
		l.importStatement(s)
	case *ast.If:
		l.emitIf(l.expr(s.Test), l.later(s.Body), l.later(s.Else))
	case *ast.While:
		l.loop(s.Else, func() {
			l.emit(&syntax.WhileStmt{While: l.pos(), Cond: l.expr(s.Test), Body: l.collect(l.later(s.Body))})
		})
	case *ast.For:
		l.loop(s.Else, func() { l.forEach(s.Target, l.iterator(s.Iter), l.later(s.Body)) })
	case *ast.Branch:
		if s.Keyword != "pass" {
			l.jump(map[string]*outcome{"break": broke, "continue": continued}[s.Keyword])
		}
	case *ast.Return:
		if l.scope.kind == classScope || l.scope == l.lasting {
			l.invalid("'return' outside function")
		}
		l.leave(l.exprOrNone(s.Value))
	case *ast.Raise:
		l.raise(s)
	case *ast.Assert:
		l.assert(s)
	case *ast.Try:
		l.try(s)
	case *ast.With:
		l.with(s)
	}
}

func (l *lowerer) assignment(s *ast.Assign) {
	if len(s.Targets) == 1 {
		l.store(s.Targets[0], l.expr(s.Value))
		return
	}
	v := l.temp(l.expr(s.Value))
	for _, target := range s.Targets {
		l.store(target, v())
	}
}

// store emits an assignment. The value is evaluated before the parts of the target.
func (l *lowerer) store(target ast.Expr, v syntax.Expr) {
	switch t := target.(type) {
	case *ast.Name:
		l.emit(l.assign(l.target(l.find(t.ID)), v))
	case *ast.Attribute:
		l.setAttribute(l.expr(t.Value), t.Name, v)
	case *ast.Subscript:
		l.setItem(l.expr(t.Value), l.expr(t.Index), v)
	case *ast.Starred:
		l.store(t.Value, v)
	case *ast.Collection:
		count, star := len(t.Items), slices.IndexFunc(t.Items, isStarred)
		parts := &syntax.TupleExpr{Lparen: l.pos()}
		l.emit(l.assign(parts, l.apply(func(_ *object.Interp, v []value) value { return object.Unpack(v[0], count, star) }, v)))
		for _, item := range t.Items {
			part := l.unique("$t")
			parts.List = append(parts.List, l.ident(part))
			l.store(item, l.ident(part))
		}
	}
}

func isStarred(e ast.Expr) bool {
	_, ok := e.(*ast.Starred)
	return ok
}

func (l *lowerer) setAttribute(owner syntax.Expr, name string, v syntax.Expr) {
	name = l.private(name)
	l.emit(&syntax.ExprStmt{X: l.applyEach(setNamed(name, func(owner, v value) { object.SetAttr(owner, name, v) }), v, owner)})
}

func (l *lowerer) setItem(owner, index, v syntax.Expr) {
	if key := l.constants[index]; object.TypeOf(key) == object.StrType {
		l.emit(&syntax.ExprStmt{X: l.applyEach(setNamed(object.AsStr(key), func(owner, v value) { object.SetItem(owner, key, v) }), v, owner)})
		return
	}
	l.do(func(_ *object.Interp, v []value) value {
		object.SetItem(v[1], v[2], orDeleted(v[0]))
		return object.None
	}, v, owner, index)
}

func (l *lowerer) augmented(s *ast.AugAssign) {
	op := object.OpOf(s.Op)
	updated := func(old syntax.Expr) syntax.Expr {
		return l.apply(func(in *object.Interp, v []value) value { return in.InPlace(op, v[0], v[1]) }, old, l.expr(s.Value))
	}
	switch t := s.Target.(type) {
	case *ast.Attribute:
		owner := l.temp(l.expr(t.Value))
		l.setAttribute(owner(), t.Name, updated(l.getAttribute(owner(), t.Name)))
	case *ast.Subscript:
		owner := l.temp(l.expr(t.Value))
		index := l.temp(l.expr(t.Index))
		l.setItem(owner(), index(), updated(l.getItem(owner(), index())))
	default:
		l.store(t, updated(l.expr(t)))
	}
}

func (l *lowerer) delete(targets []ast.Expr) {
	for _, target := range targets {
		switch t := target.(type) {
		case *ast.Collection:
			l.delete(t.Items)
			continue
		case *ast.Name:
			l.find(t.ID).boxed = true
			l.temp(l.expr(t)) // raises if it is unbound already
		}
		l.store(target, l.constant(unbound))
	}
}

// imported returns the names that an import binds. Their values are nil if they cannot be had.
func (l *lowerer) imported(s *ast.Import) map[string]value {
	module := l.unit.Import(s.Module)
	switch {
	case s.Member == "*" && module == nil:
		return nil
	case s.Member == "*":
		return module.Members
	case module == nil:
		return map[string]value{s.Target.ID: nil}
	case s.Member == "":
		return map[string]value{s.Target.ID: module}
	}
	return map[string]value{s.Target.ID: module.Members[s.Member]}
}

func (l *lowerer) importStatement(s *ast.Import) {
	if l.unit.Import(s.Module) == nil {
		l.report(object.Unsupported("the module %s", s.Module))
		return
	}
	imported := l.imported(s)
	for _, name := range slices.Sorted(maps.Keys(imported)) {
		if imported[name] == nil {
			l.report(object.Unsupported("%s.%s", s.Module, s.Member))
			continue
		}
		v := l.find(name)
		if module, _ := imported[name].(*object.Module); module != nil && (v.module == nil || v.module == module) {
			v.module, v.imports = module, v.imports+1
		}
		l.emit(l.assign(l.target(v), l.constant(imported[name])))
	}
}

func (l *lowerer) loop(otherwise []ast.Stmt, emitLoop func()) {
	current, c := &loop{}, l.closure
	if otherwise != nil {
		current.completed = l.unique("$t")
		l.emit(l.assign(l.ident(current.completed), l.constant(object.True)))
	}
	c.loops = append(c.loops, current)
	emitLoop()
	c.loops = c.loops[:len(c.loops)-1]
	if otherwise != nil {
		l.emitIf(l.ident(current.completed), l.later(otherwise), nil)
	}
}

func (l *lowerer) iterator(iterable ast.Expr) syntax.Expr {
	return l.apply(func(_ *object.Interp, v []value) value { return object.Iter(v[0]) }, l.expr(iterable))
}

func (l *lowerer) forEach(target ast.Expr, iterator syntax.Expr, body func()) {
	s := &syntax.ForStmt{For: l.pos(), X: iterator}
	if name, ok := target.(*ast.Name); ok {
		s.Vars, s.Body = l.target(l.find(name.ID)), l.collect(body)
	} else {
		item := l.unique("$t")
		s.Vars, s.Body = l.ident(item), l.collect(func() {
			l.store(target, l.ident(item))
			body()
		})
	}
	l.emit(s)
}

func (l *lowerer) raise(s *ast.Raise) {
	if s.Value == nil {
		l.do(reraise)
		return
	}
	l.do(func(in *object.Interp, v []value) value { panic(in.Raised(v[0], v[1])) }, l.expr(s.Value), l.exprOrNone(s.Cause))
}

func reraise(in *object.Interp, _ []value) value {
	if in.Handling == nil {
		panic(object.RuntimeError.Errorf("No active exception to reraise"))
	}
	panic(in.Handling)
}

func (l *lowerer) assert(s *ast.Assert) {
	l.emitIf(l.expr(s.Test), func() {}, func() {
		if s.Message == nil {
			l.do(func(*object.Interp, []value) value { panic(object.AssertionError.With()) })
		} else {
			l.do(func(_ *object.Interp, v []value) value { panic(object.AssertionError.With(v[0])) }, l.expr(s.Message))
		}
	})
}
