package lower

import (
	"strconv"

	"go.starlark.net/syntax"

	"github.com/penstock-etl/penstock/internal/python/object"
)

type value = object.Value

// operation is the work of a site. It must not keep its operands' slice.
type operation func(in *object.Interp, operands []value) value

// site takes one operand of an operation. All but the last stack theirs and answer with the next
// site; the last runs the operation. Constant operands are stacked by the sites themselves.
type site struct {
	object.Base
	in            *object.Interp
	before, after []value
	next          value
	// Set for the last site only.
	run   operation
	arity int
	at    object.Position
}

// Get makes a site a starlark.Mapping.
func (s *site) Get(operand value) (value, bool, error) {
	in := s.in
	if s.before != nil {
		in.Stack = append(in.Stack, s.before...)
	}
	in.Stack = append(in.Stack, operand)
	if s.run == nil {
		return s.next, true, nil
	}
	if s.after != nil {
		in.Stack = append(in.Stack, s.after...)
	}
	base := len(in.Stack) - s.arity
	in.At = s.at
	result := s.run(in, in.Stack[base:])
	in.Stack = in.Stack[:base]
	return result, true, nil
}

func globalName(index int) string { return "$" + strconv.Itoa(index) }

// global returns the name of a new Starlark global, which each instance fills by calling create.
func (l *lowerer) global(create func(*Instance) value) string {
	l.globals = append(l.globals, create)
	return globalName(len(l.globals) - 1)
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
	if len(operands) == 0 {
		operands = []syntax.Expr{l.constant(object.None)}
	}
	var (
		passed  []syntax.Expr
		before  [][]value
		pending []value
	)
	for i, operand := range operands {
		if v, ok := l.constants[operand]; ok && (passed != nil || i < len(operands)-1) {
			pending = append(pending, v)
			continue
		}
		passed, before, pending = append(passed, operand), append(before, pending), nil
	}
	at, arity := l.at, len(operands)
	var result syntax.Expr = l.ident(l.global(func(instance *Instance) value {
		sites := make([]site, len(before))
		for i := range sites {
			sites[i] = site{in: instance.in, before: before[i]}
			if i > 0 {
				sites[i-1].next = &sites[i]
			}
		}
		last := &sites[len(sites)-1]
		last.after, last.run, last.arity, last.at = pending, create(), arity, at
		return &sites[0]
	}))
	for _, operand := range passed {
		result = &syntax.IndexExpr{X: result, Lbrack: l.pos(), Y: operand, Rbrack: l.pos()}
	}
	return result
}

// Slotted is an object whose attributes, also reached as keys, lie in numbered slots. A site looks
// the number up once for each layout.
type Slotted interface {
	// Layout returns a comparable value that stands for the numbering.
	Layout() any
	// Slot returns the number for a name, or -1 to have the access take the general path.
	Slot(name string) int
	GetSlot(slot int) object.Value
	SetSlot(slot int, v object.Value)
}

type slotCache struct {
	name   string
	layout any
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
