package lower

import (
	"go.starlark.net/syntax"

	"github.com/penstock-etl/penstock/internal/python/object"
)

// frame holds the variables of one call. One that has no value is nil.
type frame struct {
	slots []value
	outer *frame // in which the function was defined
}

// action runs statements. It returns nil if they ran to their end, and else a jump or the function's result.
type action func(f *frame) value

// The jumps of an action.
var leaveLoop, nextTurn value = &Cell{}, &Cell{}

// routine is a function of the lowered tree, as closures that are bound to one instance.
type routine struct {
	*Instance
	outer *routine
	slots map[string]int // the parameters come first
	body  action
	// encloses is whether it defines a function, which may keep a frame. If not, its frames are reused.
	encloses bool
	idle     []*frame
	steps    int // of the block that is being built
}

// code is a routine with the frame in which it was defined.
type code struct {
	object.Base
	routine *routine
	outer   *frame
}

// Run implements [object.Code].
func (c *code) Run(args []value) value {
	r := c.routine
	var f *frame
	if last := len(r.idle) - 1; last >= 0 {
		f, r.idle = r.idle[last], r.idle[:last]
	} else {
		f = &frame{slots: make([]value, len(r.slots))}
	}
	f.outer = c.outer
	copy(f.slots, args)
	result := r.body(f)
	if !r.encloses {
		clear(f.slots)
		f.outer, r.idle = nil, append(r.idle, f)
	}
	if result == nil {
		return object.None
	}
	return result
}

func (i *Instance) newRoutine(def *syntax.DefStmt, outer *routine) *routine {
	r := &routine{Instance: i, outer: outer, slots: map[string]int{}}
	r.declare(def.Params...)
	r.declareIn(def.Body)
	r.body = r.block(def.Body)
	return r
}

func (r *routine) declare(targets ...syntax.Expr) {
	for _, target := range targets {
		switch t := target.(type) {
		case *syntax.Ident:
			if _, known := r.slots[t.Name]; !known {
				r.slots[t.Name] = len(r.slots)
			}
		case *syntax.ParenExpr:
			r.declare(t.X)
		case *syntax.TupleExpr:
			r.declare(t.List...)
		}
	}
}

// declareIn gives a slot to each name that some statements assign.
func (r *routine) declareIn(statements []syntax.Stmt) {
	for _, statement := range statements {
		switch s := statement.(type) {
		case *syntax.AssignStmt:
			r.declare(s.LHS)
		case *syntax.DefStmt:
			r.declare(s.Name)
		case *syntax.IfStmt:
			r.declareIn(s.True)
			r.declareIn(s.False)
		case *syntax.WhileStmt:
			r.declareIn(s.Body)
		case *syntax.ForStmt:
			r.declare(s.Vars)
			r.declareIn(s.Body)
		}
	}
}

// block counts the steps of its own statements as it starts.
func (r *routine) block(statements []syntax.Stmt) action {
	outer := r.steps
	r.steps = 1
	actions := make([]action, len(statements))
	for i, s := range statements {
		actions[i] = r.statement(s)
	}
	in, steps := r.in, r.steps
	r.steps = outer
	return func(f *frame) value {
		in.Charge(steps)
		for _, do := range actions {
			if ended := do(f); ended != nil {
				return ended
			}
		}
		return nil
	}
}

func (r *routine) statement(statement syntax.Stmt) action {
	r.steps++
	switch s := statement.(type) {
	case *syntax.ExprStmt:
		x := r.term(s.X)
		return func(f *frame) value {
			x(f)
			return nil
		}
	case *syntax.ReturnStmt:
		return action(r.term(s.Result))
	case *syntax.AssignStmt:
		return r.assignment(s.LHS, r.term(s.RHS))
	case *syntax.DefStmt:
		inner := r.newRoutine(s, r)
		r.encloses = true
		return r.assignment(s.Name, func(f *frame) value { return &code{routine: inner, outer: f} })
	case *syntax.IfStmt:
		return r.branch(s)
	case *syntax.WhileStmt:
		return r.while(s)
	case *syntax.ForStmt:
		return r.forEach(s)
	}
	jump := map[syntax.Token]value{syntax.BREAK: leaveLoop, syntax.CONTINUE: nextTurn}[statement.(*syntax.BranchStmt).Token]
	return func(*frame) value { return jump }
}

func (r *routine) assignment(target syntax.Expr, x term) action {
	if name, ok := unwrapped(target).(*syntax.Ident); ok {
		slot := r.slots[name.Name]
		return func(f *frame) value {
			f.slots[slot] = x(f)
			return nil
		}
	}
	store := r.store(target)
	return func(f *frame) value {
		store(f, x(f))
		return nil
	}
}

func (r *routine) store(target syntax.Expr) func(*frame, value) {
	switch t := unwrapped(target).(type) {
	case *syntax.DotExpr:
		cell := r.term(t.X)
		return func(f *frame, v value) { cell(f).(*Cell).Value = orDeleted(v) }
	case *syntax.TupleExpr:
		stores := make([]func(*frame, value), len(t.List))
		for i, part := range t.List {
			stores[i] = r.store(part)
		}
		return func(f *frame, v value) {
			for i, part := range v.(object.Tuple) {
				stores[i](f, part)
			}
		}
	default:
		slot := r.slots[t.(*syntax.Ident).Name]
		return func(f *frame, v value) { f.slots[slot] = v }
	}
}

func (r *routine) branch(s *syntax.IfStmt) action {
	test, then, otherwise := r.term(s.Cond), r.block(s.True), r.block(s.False)
	return func(f *frame) value {
		if test(f).Truth() {
			return then(f)
		} else if s.False == nil {
			return nil
		}
		return otherwise(f)
	}
}

// afterTurn tells whether a loop ends after its body gave something, and with what.
func afterTurn(ended value) (result value, over bool) {
	switch ended {
	case nil, nextTurn:
		return nil, false
	case leaveLoop:
		return nil, true
	}
	return ended, true
}

func (r *routine) while(s *syntax.WhileStmt) action {
	in, before := r.in, r.steps
	test := r.term(s.Cond)
	steps, body := r.steps-before, r.block(s.Body)
	return func(f *frame) value {
		for ; test(f).Truth(); in.Charge(steps) {
			if result, over := afterTurn(body(f)); over {
				return result
			}
		}
		return nil
	}
}

func (r *routine) forEach(s *syntax.ForStmt) action {
	source, store, body := r.term(s.X), r.store(s.Vars), r.block(s.Body)
	return func(f *frame) value {
		items := object.Iter(source(f))
		for item := items.Step(); item != nil; item = items.Step() {
			store(f, item)
			if result, over := afterTurn(body(f)); over {
				return result
			}
		}
		return nil
	}
}
