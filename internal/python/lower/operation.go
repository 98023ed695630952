package lower

import (
	"go.starlark.net/syntax"

	"github.com/penstock-etl/penstock/internal/python/object"
)

type value = object.Value

// operation is some work on values. It must not keep its operands' slice.
type operation func(in *object.Interp, operands []value) value

// application is the operation behind a call in the lowered tree.
type application struct {
	create func() operation
	onPair func(a, b value) value // in its place
	at     object.Position
}

// global returns a new name for a value that each instance gets by calling create.
func (l *lowerer) global(create func(*Instance) value) string {
	name := l.unique("$")
	l.globals[name] = create
	return name
}

// constant returns an expression for a value that never changes.
func (l *lowerer) constant(v value) syntax.Expr {
	name := l.ident(l.global(func(*Instance) value { return v }))
	l.constants[name] = v
	return name
}

// apply returns an expression that runs an operation on operands.
func (l *lowerer) apply(run operation, operands ...syntax.Expr) syntax.Expr {
	return l.applyEach(func() operation { return run }, operands...)
}

// applyEach is apply for an operation with a cache, of which each instance needs its own.
func (l *lowerer) applyEach(create func() operation, operands ...syntax.Expr) syntax.Expr {
	call := &syntax.CallExpr{Args: operands}
	l.applications[call] = application{create: create, at: l.at}
	return call
}

// applyToPair is a quicker apply, for two operands.
func (l *lowerer) applyToPair(run func(a, b value) value, a, b syntax.Expr) syntax.Expr {
	call := &syntax.CallExpr{Args: []syntax.Expr{a, b}}
	l.applications[call] = application{onPair: run, at: l.at}
	return call
}

// Slotted is an object whose attributes, also reached as keys, lie in numbered slots. An operation looks
// the number up once for each layout.
type Slotted interface {
	// Layout returns the slots' names, whose address stands for the numbering.
	Layout() *[]string
	// Slot returns the number for a name, or -1 to have the access take the general path.
	Slot(name string) int
	GetSlot(slot int) object.Value
	SetSlot(slot int, v object.Value)
}

type slotCache struct {
	name   string
	layout *[]string
	slot   int
}

func (c *slotCache) find(v value) (Slotted, bool) {
	s, ok := v.(Slotted)
	if !ok {
		return nil, false
	}
	if layout := s.Layout(); layout != c.layout {
		c.layout, c.slot = layout, s.Slot(c.name)
	}
	return s, c.slot >= 0
}

// getNamed reads a slot by name, and leaves other objects to general.
func getNamed(name string, general func(owner value) value) func() operation {
	return func() operation {
		cache := &slotCache{name: name}
		return func(_ *object.Interp, v []value) value {
			if s, ok := cache.find(v[0]); ok {
				return s.GetSlot(cache.slot)
			}
			return general(v[0])
		}
	}
}

// setNamed is getNamed for assignment. Its operands are the value and its owner.
func setNamed(name string, general func(owner, v value)) func() operation {
	return func() operation {
		cache := &slotCache{name: name}
		return func(_ *object.Interp, v []value) value {
			if s, ok := cache.find(v[1]); ok && v[0] != unbound {
				s.SetSlot(cache.slot, v[0])
			} else {
				general(v[1], orDeleted(v[0]))
			}
			return object.None
		}
	}
}

// orDeleted gives nil, by which package object means deletion, for unbound.
func orDeleted(v value) value {
	if v == unbound {
		return nil
	}
	return v
}

// callMethod calls a method of its first operand without binding it first.
func callMethod(name string, keywords []string) func() operation {
	return func() operation {
		var class *object.Type
		var method value
		return func(in *object.Interp, v []value) value {
			if t := object.TypeOf(v[0]); t != class || !t.Fixed() {
				if class, method = t, t.Lookup(name); !object.IsMethod(method) || hasOwn(v[0], t, name) {
					method = nil
				}
			}
			if method != nil {
				return in.CallNamed(method, v, keywords)
			}
			return in.CallNamed(object.GetAttr(v[0], name), v[1:], keywords)
		}
	}
}

// hasOwn reports whether an instance of a script's class hides a method with an attribute.
func hasOwn(v value, class *object.Type, name string) bool {
	dynamic, ok := v.(object.Dynamic)
	return ok && !class.Fixed() && dynamic.GetAttr(name) != nil
}
