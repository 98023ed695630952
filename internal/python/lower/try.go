package lower

import (
	"go.starlark.net/syntax"

	"github.com/penstock-etl/penstock/internal/python/ast"
	"github.com/penstock-etl/penstock/internal/python/object"
)

// outcome is how a block that runs as a closure ended, unless it ran to its end and gave None.
type outcome struct {
	object.Base
	result value // of a return
}

var (
	broke     = &outcome{}
	continued = &outcome{}
	handled   = &outcome{} // an except clause ran to its end
	returned  = &outcome{} // stands, in closure.jumps, for all that carry a result
)

// jump emits a break or continue.
func (l *lowerer) jump(kind *outcome) {
	switch c := l.closure; {
	case len(c.loops) > 0 && kind == continued:
		l.emit(&syntax.BranchStmt{Token: syntax.CONTINUE, TokenPos: l.pos()})
	case len(c.loops) > 0:
		if flag := c.loops[len(c.loops)-1].completed; flag != "" {
			l.emit(l.assign(l.ident(flag), l.constant(object.False)))
		}
		l.emit(&syntax.BranchStmt{Token: syntax.BREAK, TokenPos: l.pos()})
	case c.block:
		c.jumps[kind] = true
		l.emitReturn(l.constant(kind))
	default:
		l.invalid("'break' or 'continue' outside loop")
	}
}

// leave emits a return.
func (l *lowerer) leave(result syntax.Expr) {
	if l.closure.block {
		l.closure.jumps[returned] = true
		result = l.apply(func(_ *object.Interp, v []value) value { return &outcome{result: v[0]} }, result)
	}
	l.emitReturn(result)
}

func newBlock() *closure { return &closure{block: true, jumps: map[*outcome]bool{}} }

// resume evaluates an operation that runs blocks, and emits the jumps that those asked for.
func (l *lowerer) resume(blocks *closure, run syntax.Expr) (ended func() syntax.Expr) {
	ended = l.temp(run)
	for _, kind := range []*outcome{broke, continued} {
		if blocks.jumps[kind] {
			l.emitIf(l.apply(func(_ *object.Interp, v []value) value { return object.Bool(v[0] == kind) }, ended()), func() { l.jump(kind) }, nil)
		}
	}
	if blocks.jumps[returned] {
		hasResult := l.apply(func(_ *object.Interp, v []value) value {
			o, ok := v[0].(*outcome)
			return object.Bool(ok && o.result != nil)
		}, ended())
		l.emitIf(hasResult, func() {
			l.leave(l.apply(func(_ *object.Interp, v []value) value { return v[0].(*outcome).result }, ended()))
		}, nil)
	}
	return ended
}

func (l *lowerer) try(s *ast.Try) {
	if s.Finally == nil {
		l.tryExcept(s)
		return
	}
	blocks, wasGenerator := newBlock(), l.scope.generator
	l.scope.generator = false
	body := l.define(blocks, nil, func() { l.tryExcept(s) })
	if l.scope.generator { // CPython would run the finally as soon as the generator is dropped
		l.report(object.Unsupported("yield within try ... finally"))
	}
	l.scope.generator = wasGenerator
	l.resume(blocks, l.apply(runFinally, body, l.define(blocks, nil, l.later(s.Finally))))
}

func (l *lowerer) tryExcept(s *ast.Try) {
	if s.Handlers == nil {
		l.block(s.Body)
		return
	}
	blocks := newBlock()
	l.guarded++
	body := l.define(blocks, nil, l.later(s.Body))
	l.guarded--
	handlers := l.define(blocks, nil, func() {
		for _, h := range s.Handlers {
			l.handler(h)
		}
		l.do(reraise)
	})
	if ended := l.resume(blocks, l.apply(runTry, body, handlers)); s.Else != nil {
		l.emitIf(ended(), func() {}, l.later(s.Else))
	}
}

func (l *lowerer) handler(h ast.Handler) {
	matches := l.constant(object.True)
	if h.Type != nil {
		matches = l.apply(func(in *object.Interp, v []value) value { return object.Bool(in.Handling.Matches(v[0])) }, l.expr(h.Type))
	}
	l.emitIf(matches, func() {
		if h.Name == nil {
			l.block(h.Body)
		} else {
			block := newBlock()
			l.resume(block, l.apply(runNamed, l.define(block, nil, l.later(h.Body)), l.cell(l.find(h.Name.ID))))
		}
		l.emitReturn(l.constant(handled))
	}, nil)
}

// runNamed runs the block of an "except ... as name", whose variable is unbound however that ends.
func runNamed(in *object.Interp, v []value) value {
	name := v[1].(*Cell)
	name.Value = in.Handling
	defer func() { name.Value = nil }()
	return in.Exec(v[0], nil)
}

func attempt(in *object.Interp, block value, args ...value) (ended value, raised *object.Exception) {
	raised = in.Try(func() { ended = in.Exec(block, args) })
	return ended, raised
}

// handling calls fn with an exception as the one being handled, so that what fn raises is traced to it.
func handling(in *object.Interp, e *object.Exception, fn func() value) (result value) {
	outer := in.Handling
	in.Handling = e
	raised := in.Try(func() { result = fn() })
	if in.Handling = outer; raised != nil {
		panic(raised)
	}
	return result
}

func runTry(in *object.Interp, blocks []value) value {
	ended, raised := attempt(in, blocks[0])
	if raised == nil {
		return ended
	}
	return handling(in, raised, func() value { return in.Exec(blocks[1], nil) })
}

func runFinally(in *object.Interp, blocks []value) value {
	ended, raised := attempt(in, blocks[0])
	current := in.Handling
	if raised != nil {
		current = raised
	}
	if jump := handling(in, current, func() value { return in.Exec(blocks[1], nil) }); jump.Truth() {
		return jump
	}
	if raised != nil {
		panic(raised)
	}
	return ended
}

func (l *lowerer) with(s *ast.With) {
	blocks, entered := newBlock(), l.unique("$t")
	body := l.define(blocks, []string{entered}, func() {
		l.store(s.Target, l.ident(entered))
		l.block(s.Body)
	})
	l.resume(blocks, l.apply(runWith, l.expr(s.Manager), body))
}

func runWith(in *object.Interp, v []value) value {
	manager, class := v[0], object.TypeOf(v[0])
	enter, exit := class.Lookup("__enter__"), class.Lookup("__exit__")
	if enter == nil || exit == nil {
		panic(object.TypeError.Errorf("'%s' object does not support the context manager protocol", object.TypeName(manager)))
	}
	ended, raised := attempt(in, v[1], in.Call(enter, manager))
	if raised == nil {
		in.Call(exit, manager, object.None, object.None, object.None)
		return ended
	}
	if !handling(in, raised, func() value { return in.Call(exit, manager, raised.Class(), raised, object.OpaqueTraceback) }).Truth() {
		panic(raised)
	}
	return object.None
}
