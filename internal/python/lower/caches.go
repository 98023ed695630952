package lower

import "github.com/penstock-etl/penstock/internal/python/object"

// Slotted is an object whose attributes, also reached as keys, lie in numbered slots. A site looks
// the number up once for each layout.
type Slotted interface {
	// Layout returns the slots' names, at an address that stands for the numbering.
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
		var method object.Callable
		return func(in *object.Interp, v []value) value {
			if t := object.TypeOf(v[0]); t != class || !t.Fixed() {
				class, method = t, nil
				if member := t.Lookup(name); object.IsMethod(member) && !hasOwn(v[0], t, name) {
					method = member.(object.Callable)
				}
			}
			if method != nil {
				return method.Call(in, v, keywords)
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
