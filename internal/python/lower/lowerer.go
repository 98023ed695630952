package lower

import (
	"fmt"
	"strconv"

	"go.starlark.net/syntax"

	"github.com/penstock-etl/penstock/internal/python/ast"
	"github.com/penstock-etl/penstock/internal/python/object"
)

type lowerer struct {
	unit      Unit
	globals   []func(*Instance) value
	constants map[syntax.Expr]value
	formulas  map[syntax.Expr]*formula
	mistakes  []Mistake
	serial    int

	at      object.Position // of the node being lowered
	lasting *scope          // the variables of setup and of the host
	top     *scope          // where "global" leads
	scope   *scope
	closure *closure
	out     []syntax.Stmt // the block being filled
	guarded int           // the number of enclosing try bodies
}

// closure is the Starlark function being filled.
type closure struct {
	loops []*loop
	// block is set if the function is a block of its enclosing one, to which it reports jumps.
	block bool
	jumps map[*outcome]bool
}

type loop struct {
	// completed names the flag that break clears, in a loop with an else.
	completed string
}

var filename = "script"

// pos keeps the source's number in the column, from where errors get it back.
func (l *lowerer) pos() syntax.Position {
	return syntax.MakePosition(&filename, max(l.at.Line, 1), l.at.Source+1)
}

// enter moves to a node's line, and returns the function that moves back.
func (l *lowerer) enter(n ast.Node) func() {
	before := l.at
	l.at.Line = int32(n.Line())
	return func() { l.at = before }
}

func (l *lowerer) report(cause error) {
	l.mistakes = append(l.mistakes, Mistake{At: l.at, Cause: cause})
}

func (l *lowerer) invalid(format string, args ...any) {
	l.report(fmt.Errorf("SyntaxError: "+format, args...))
}

func (l *lowerer) ident(name string) *syntax.Ident {
	return &syntax.Ident{NamePos: l.pos(), Name: name}
}

func (l *lowerer) unique(prefix string) string {
	l.serial++
	return prefix + strconv.Itoa(l.serial)
}

func (l *lowerer) emit(statements ...syntax.Stmt) { l.out = append(l.out, statements...) }

func (l *lowerer) assign(target, v syntax.Expr) syntax.Stmt {
	return &syntax.AssignStmt{OpPos: l.pos(), Op: syntax.EQ, LHS: target, RHS: v}
}

// do emits an operation that is run for its effect.
func (l *lowerer) do(run operation, operands ...syntax.Expr) {
	l.emit(&syntax.ExprStmt{X: l.apply(run, operands...)})
}

// temp evaluates an expression now, and returns a function that gives references to the result.
func (l *lowerer) temp(v syntax.Expr) func() syntax.Expr {
	name := l.unique("$t")
	l.emit(l.assign(l.ident(name), v))
	return func() syntax.Expr { return l.ident(name) }
}

func (l *lowerer) emitReturn(v syntax.Expr) { l.emit(&syntax.ReturnStmt{Return: l.pos(), Result: v}) }

// emitIf emits a branch; otherwise may be nil.
func (l *lowerer) emitIf(test syntax.Expr, then, otherwise func()) {
	s := &syntax.IfStmt{If: l.pos(), Cond: test, True: l.collect(then)}
	if otherwise != nil {
		s.False = l.collect(otherwise)
	}
	l.emit(s)
}

// collect returns what fill emits, as a block.
func (l *lowerer) collect(fill func()) []syntax.Stmt {
	outer := l.out
	l.out = nil
	if fill(); l.out == nil {
		l.emit(&syntax.BranchStmt{Token: syntax.PASS, TokenPos: l.pos()})
	}
	block := l.out
	l.out = outer
	return block
}

// define emits a Starlark function, and returns an expression for it. Defining has no effect that
// Python could see, so it may come before the statement whose expression is being lowered.
func (l *lowerer) define(c *closure, params []string, fill func()) *syntax.Ident {
	outer := l.closure
	l.closure = c
	def := &syntax.DefStmt{Def: l.pos(), Name: l.ident(l.unique("$f")), Body: l.collect(fill)}
	for _, name := range params {
		def.Params = append(def.Params, l.ident(name))
	}
	l.closure = outer
	l.emit(def)
	return l.ident(def.Name.Name)
}

// module returns the top level of the Starlark file.
func (l *lowerer) module() []syntax.Stmt {
	l.constants, l.formulas = map[syntax.Expr]value{}, map[syntax.Expr]*formula{}
	l.lasting = &scope{kind: topScope, vars: map[string]*variable{}}
	l.top, l.scope = l.lasting, l.lasting
	l.declareLasting()
	setup := l.define(&closure{}, nil, func() { l.block(l.unit.Setup) })
	l.emit(l.assign(l.ident("$setup"), setup))

	l.at.Source = ScriptSource
	l.top = l.newScope(topScope, "")
	script := l.defineScope(l.top, nil, func() {
		l.declareScript()
		l.block(l.unit.Script)
	})
	l.emit(l.assign(l.ident("$script"), script))
	for _, f := range l.formulas {
		if f.terms != nil {
			l.placeSites(f)
		}
	}
	return l.out
}
