package lower

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/python/ast"
	"github.com/penstock-etl/penstock/internal/python/object"
)

type scopeKind int

const (
	topScope scopeKind = iota
	functionScope
	classScope
	comprehensionScope
)

type scope struct {
	kind      scopeKind
	parent    *scope
	name      string // qualified, as in Order.total
	suffix    string // makes the Starlark names of its variables unique
	closure   *closure
	vars      map[string]*variable // with those that global and nonlocal bring in
	own       []*variable
	self      string // a function's first parameter
	generator bool
}

type variable struct {
	name, lowered string
	scope         *scope
	// holder is the Starlark variable that has the value or, once boxed is set, its Cell.
	holder string
	boxed  bool
	// uses are patched when the scope ends, since only then is it known whether it is boxed.
	uses     []*syntax.ParenExpr
	initial  syntax.Expr // of a parameter, or of a top-level name that hides another
	bindings int
	// module is what an import bound it to, and imports counts those lowered so far that did so.
	module  *object.Module
	imports int
}

func (l *lowerer) newScope(kind scopeKind, name string) *scope {
	s := &scope{kind: kind, parent: l.scope, name: name, suffix: "#", vars: map[string]*variable{}}
	if kind != topScope {
		s.suffix = l.unique("#")
	}
	if outer := l.scope; outer.name != "" && outer.kind == classScope {
		s.name = outer.name + "." + name
	} else if outer.name != "" {
		s.name = outer.name + ".<locals>." + name
	}
	return s
}

func (s *scope) declare(name string) *variable {
	v := s.vars[name]
	if v == nil {
		v = &variable{name: name, lowered: name + s.suffix, holder: name + s.suffix, scope: s, boxed: s.kind == classScope}
		s.vars[name], s.own = v, append(s.own, v)
	}
	v.bindings++
	return v
}

// defineScope emits the Starlark function for a scope.
func (l *lowerer) defineScope(s *scope, params []string, fill func()) *syntax.Ident {
	s.closure = &closure{}
	return l.define(s.closure, params, func() {
		outer := l.scope
		l.scope = s
		body := l.collect(fill)
		for _, v := range s.own {
			l.settle(v)
		}
		l.emit(body...)
		l.scope = outer
	})
}

// settle emits a variable's initial value or cell.
func (l *lowerer) settle(v *variable) {
	if !v.boxed {
		if v.initial != nil && v.scope.kind == topScope {
			l.emit(l.assign(l.ident(v.holder), v.initial))
		}
		return
	}
	if v.initial == nil {
		v.initial = l.constant(unbound)
	}
	l.emit(l.assign(l.ident(v.holder), l.apply(func(_ *object.Interp, initial []value) value {
		return &Cell{Value: orDeleted(initial[0])}
	}, v.initial)))
	for _, use := range v.uses {
		use.X = throughCell(use.X.(*syntax.Ident), v)
	}
}

func throughCell(holder *syntax.Ident, v *variable) syntax.Expr {
	return &syntax.DotExpr{X: holder, Dot: holder.NamePos, NamePos: holder.NamePos, Name: &syntax.Ident{NamePos: holder.NamePos, Name: v.lowered}}
}

// use returns an expression that reads or assigns a variable.
func (l *lowerer) use(v *variable) syntax.Expr {
	if v.scope == l.lasting {
		return throughCell(l.ident(v.holder), v)
	}
	use := &syntax.ParenExpr{Lparen: l.pos(), X: l.ident(v.holder), Rparen: l.pos()}
	v.uses = append(v.uses, use)
	return use
}

// target is use for an assignment.
func (l *lowerer) target(v *variable) syntax.Expr {
	v.boxed = v.boxed || v.scope.closure != l.closure
	return l.use(v)
}

// cell returns an expression for a variable's Cell.
func (l *lowerer) cell(v *variable) syntax.Expr {
	v.boxed = true
	return l.ident(v.holder)
}

// find returns the variable that a name means in the current scope, or nil.
func (l *lowerer) find(name string) *variable {
	for s := l.scope; s != nil; s = s.parent {
		// The body of a class is hidden from the functions in it.
		if v := s.vars[name]; v != nil && (s == l.scope || s.kind != classScope || name == classVariable) {
			return v
		}
	}
	return nil
}

func (l *lowerer) load(name string) syntax.Expr {
	switch v := l.find(name); {
	case v == nil:
	case v.scope == l.lasting:
		return l.readLasting(name)
	case v.scope == l.scope && v.scope.kind == classScope:
		return l.loadInClass(v)
	default:
		return l.use(v)
	}
	if builtin := l.unit.Builtins[name]; builtin != nil {
		return l.constant(builtin)
	}
	switch {
	case slices.Contains(strings.Fields(object.MissingBuiltins), name) || slices.Contains(l.unit.CPythonOnly, name):
		l.report(object.Unsupported("%s", name))
	case strings.HasPrefix(name, "__") || strings.HasSuffix(name, "Error") || strings.HasSuffix(name, "Warning"):
		l.report(object.Unsupported("the name %s, or it is not defined", name))
	case l.guarded == 0:
		l.report(errors.New("NameError: " + mistake.Unknown("name", name, l.visibleNames())))
	}
	return l.apply(func(*object.Interp, []value) value { panic(object.Unbound(name, true)) })
}

// loadInClass reads a name of a class body, which until it is assigned means the global of that name.
func (l *lowerer) loadInClass(v *variable) syntax.Expr {
	isBound := l.apply(func(_ *object.Interp, v []value) value { return object.Bool(v[0].(*Cell).Value != nil) }, l.cell(v))
	own, class := l.use(v), l.scope
	l.scope, l.guarded = l.top, l.guarded+1
	global := l.load(v.name)
	l.scope, l.guarded = class, l.guarded-1
	return &syntax.CondExpr{If: l.pos(), Cond: isBound, True: own, ElsePos: l.pos(), False: global}
}

func (l *lowerer) visibleNames() []string {
	names := slices.Collect(maps.Keys(l.unit.Builtins))
	for s := l.scope; s != nil; s = s.parent {
		names = slices.AppendSeq(names, maps.Keys(s.vars))
	}
	slices.Sort(names)
	return names
}

// boundBy calls bind for each binding of a name in a block, leaving out nested scopes.
func (l *lowerer) boundBy(block []ast.Stmt, bind func(name string)) {
	var visit func(ast.Node) bool
	visit = func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Function:
			for _, p := range n.Params {
				ast.Walk(visit, p.Default)
			}
			return false
		case *ast.Class:
			return false
		case *ast.Import:
			for name := range l.imported(n) {
				bind(name)
			}
		case *ast.Try:
			for _, h := range n.Handlers {
				if h.Name != nil {
					bind(h.Name.ID)
				}
			}
		}
		for _, target := range ast.Targets(node) {
			ast.NamesIn(target, bind)
		}
		return true
	}
	ast.Walk(visit, block...)
}

// globalsOf calls bind for each name that a global statement anywhere in a source declares.
func globalsOf(source []ast.Stmt, bind func(name string)) {
	ast.Walk(func(node ast.Node) bool {
		if d, ok := node.(*ast.Declare); ok && d.Global {
			for _, name := range d.Names {
				bind(name)
			}
		}
		return true
	}, source...)
}

func (l *lowerer) declareLasting() {
	declare := func(name string) {
		if v := l.lasting.declare(name); v.bindings == 1 {
			builtin := l.unit.Builtins[name]
			v.holder = l.global(func(instance *Instance) value {
				cell := instance.Variable(name)
				cell.Value = builtin
				return cell
			})
		}
	}
	l.lasting.suffix = "#"
	for _, name := range slices.Concat(l.unit.Given, l.unit.Shared) {
		declare(name)
	}
	l.boundBy(l.unit.Setup, declare)
	globalsOf(l.unit.Setup, declare)
}

// declareScript declares the script's top-level names. As in a module, one that hides a built-in
// or given name has that value until it is assigned.
func (l *lowerer) declareScript() {
	declare := func(name string) *variable {
		outer := l.lasting.vars[name]
		if outer != nil && (outer.bindings > 1 || !slices.Contains(l.unit.Given, name)) {
			l.top.vars[name] = outer
		}
		v := l.top.declare(name)
		if builtin := l.unit.Builtins[name]; outer != nil && v != outer {
			v.initial = l.use(outer)
		} else if builtin != nil {
			v.initial = l.constant(builtin)
		}
		return v
	}
	l.boundBy(l.unit.Script, func(name string) { declare(name) })
	globalsOf(l.unit.Script, func(name string) { declare(name).boxed = true })
}

// declareBody declares the names that the body of a function or class binds.
func (l *lowerer) declareBody(body []ast.Stmt) {
	ast.Walk(func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Function, *ast.Class:
			return false
		case *ast.Declare:
			l.declareOuter(n)
		}
		return true
	}, body...)
	l.boundBy(body, func(name string) { l.scope.declare(name) })
}

func (l *lowerer) declareOuter(d *ast.Declare) {
	defer l.enter(d)()
	for _, name := range d.Names {
		v := l.find(name)
		if d.Global {
			v = l.top.vars[name]
		}
		if v == nil {
			l.invalid("no binding for nonlocal '%s' found", name)
			continue
		}
		l.scope.vars[name] = v
	}
}

// enclosing returns the nearest scope that is not a comprehension's.
func (l *lowerer) enclosing() *scope {
	s := l.scope
	for s.kind == comprehensionScope {
		s = s.parent
	}
	return s
}

// private gives an attribute such as __total the name it has within a class.
func (l *lowerer) private(name string) string {
	if strings.HasPrefix(name, "__") && !strings.HasSuffix(name, "__") {
		for s := l.scope; s != nil; s = s.parent {
			if s.kind == classScope {
				return "_" + strings.TrimLeft(s.name[strings.LastIndexByte(s.name, '.')+1:], "_") + name
			}
		}
	}
	return name
}
