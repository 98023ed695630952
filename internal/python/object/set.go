package object

import "slices"

// The two types of set.
var (
	setType       = NewType("set", ObjectType)
	frozenSetType = NewType("frozenset", ObjectType)
)

// Class returns set or frozenset.
func (s *Set) Class() *Type {
	if s.frozen {
		return frozenSetType
	}
	return setType
}

// sought lets a set be looked for among frozensets.
func sought(item Value) setSlot {
	if inner, ok := item.(*Set); ok {
		frozen := *inner
		frozen.frozen = true
		return slotFor(&frozen)
	}
	return slotFor(item)
}

func (s *Set) values() []Value {
	values := make([]Value, s.used)
	for i, item := range s.items() {
		values[i] = item.key
	}
	return values
}

func asSet(v Value) *Set {
	if s, ok := v.(*Set); ok {
		return s
	}
	return NewSet(v)
}

func isSetLike(v Value) bool {
	t := TypeOf(v)
	return t == setType || t == frozenSetType || t == keysType || t == itemsType
}

func within(part, whole Value) bool {
	return Len(part) <= Len(whole) && !slices.ContainsFunc(Items(part), func(item Value) bool { return !Contains(whole, item) })
}

var setOperations = map[Op]string{Or: "union", And: "intersection", Sub: "difference", Xor: "symmetric_difference"}

// defineSetOperators serves sets, and the views of a dict, which also accept any iterable.
func defineSetOperators(t *Type) {
	method := Methods[Value](t)
	for op := range setOperations {
		method(opMethods[op].plain+"(other)", func(v Value, a Args) Value {
			if _, isSet := v.(*Set); isSet && !isSetLike(a.V[0]) {
				return NotImplemented
			}
			return asSet(v).combine(op, a.V[0])
		})
		if t == keysType || t == itemsType {
			method(opMethods[op].reflected+"(other)", func(v Value, a Args) Value { return asSet(a.V[0]).combine(op, v) })
		}
	}
	for name, holds := range map[string]func(a, b Value) bool{
		"__eq__": func(a, b Value) bool { return Len(a) == Len(b) && within(a, b) },
		"__le__": within,
		"__ge__": func(a, b Value) bool { return within(b, a) },
		"__lt__": func(a, b Value) bool { return Len(a) < Len(b) && within(a, b) },
		"__gt__": func(a, b Value) bool { return Len(b) < Len(a) && within(b, a) },
	} {
		method(name+"(other)", func(v Value, a Args) Value {
			if !isSetLike(a.V[0]) {
				return NotImplemented
			}
			return Bool(holds(v, a.V[0]))
		})
	}
	method("isdisjoint(other)", func(v Value, a Args) Value { return Bool(asSet(v).combine(And, a.V[0]).used == 0) })
}

func defineSetQueries(t *Type) {
	defineSetOperators(t)
	t.Constructor("(iterable=)", func(a Args) Value {
		s := NewSet(a.Or(0, Tuple{}))
		s.frozen = t == frozenSetType
		return s
	})
	method := Methods[*Set](t)
	method("__len__()", func(s *Set, _ Args) Value { return Int(s.used) })
	method("__iter__()", func(s *Set, _ Args) Value {
		items, size := Over(s.values()), s.used
		return NewIterator(nil, func() Value {
			if s.used != size {
				panic(RuntimeError.Errorf("Set changed size during iteration"))
			}
			return items.Step()
		})
	})
	method("copy()", func(s *Set, _ Args) Value { return s.copy() })
	method("issubset(other)", func(s *Set, a Args) Value { return Bool(within(s, asSet(a.V[0]))) })
	method("issuperset(other)", func(s *Set, a Args) Value { return Bool(within(asSet(a.V[0]), s)) })
	for op, name := range setOperations {
		method(name+"(*others)", func(s *Set, a Args) Value {
			if len(a.Rest(0)) == 0 {
				return s.copy()
			}
			for _, other := range a.Rest(0) {
				s = s.combine(op, other)
			}
			return s
		})
	}
}

func init() {
	defineSetQueries(setType)
	defineSetQueries(frozenSetType)
	Methods[*Set](frozenSetType)("__hash__()", func(s *Set, _ Args) Value {
		var h int64
		for _, e := range s.slots {
			h += e.hash * 89869747
		}
		return Int(h)
	})
	setType.Members["__hash__"] = None
	method := Methods[*Set](setType)
	method("add(item)", func(s *Set, a Args) Value { s.Add(a.V[0]); return nil })
	method("discard(item)", func(s *Set, a Args) Value { s.remove(sought(a.V[0])); return nil })
	method("clear()", func(s *Set, _ Args) Value { *s = Set{}; return nil })
	method("remove(item)", func(s *Set, a Args) Value {
		if !s.remove(sought(a.V[0])) {
			panic(KeyError.With(a.V[0]))
		}
		return nil
	})
	method("pop()", func(s *Set, _ Args) Value { return s.pop() })
	for op, name := range setOperations {
		if name += "_update"; op == Or {
			name = "update"
		}
		method(name+"(*others)", func(s *Set, a Args) Value {
			for _, other := range a.Rest(0) {
				s.absorb(op, other)
			}
			return nil
		})
		method(opMethods[op].inPlace+"(other)", func(s *Set, a Args) Value {
			if !isSetLike(a.V[0]) {
				return NotImplemented
			}
			s.absorb(op, a.V[0])
			return s
		})
	}
}
