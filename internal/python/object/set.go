package object

import "slices"

// Set is set or frozenset.
type Set struct {
	Base
	table
	frozen bool
}

// The two types of set.
var (
	SetType       = NewType("set", ObjectType)
	frozenSetType = NewType("frozenset", ObjectType)
)

// NewSet returns a set of the items of an iterable.
func NewSet(iterable Value) *Set {
	if other, ok := iterable.(*Set); ok {
		return &Set{table: other.clone()}
	}
	s := &Set{}
	for item := range Each(iterable) {
		s.Add(item)
	}
	return s
}

// Class returns set or frozenset.
func (s *Set) Class() *Type {
	if s.frozen {
		return frozenSetType
	}
	return SetType
}

// Truth reports whether the set has items.
func (s *Set) Truth() Bool { return s.table.Truth() }

// Add adds an item.
func (s *Set) Add(item Value) { s.put(Hash(item), item, nil) }

func (s *Set) has(item Value) bool {
	if inner, ok := item.(*Set); ok {
		item = &Set{table: inner.table, frozen: true}
	}
	return s.find(Hash(item), item) != nil
}

func (s *Set) discard(item Value) bool {
	e := s.find(Hash(item), item)
	if e != nil {
		s.remove(e)
	}
	return e != nil
}

func hasStableHash(v Value) bool {
	if t, ok := v.(Tuple); ok {
		return !slices.ContainsFunc(t, func(item Value) bool { return !hasStableHash(item) })
	}
	return isReal(v)
}

// ordered returns the items. CPython's order is random for text, so there we keep that of
// insertion. For numbers it is fixed, and scripts come to rely on it, so we replay its table.
func (s *Set) ordered() []Value {
	entries := slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return e.key == nil })
	if !slices.ContainsFunc(entries, func(e entry) bool { return !hasStableHash(e.key) }) {
		slots := make([]entry, 8)
		for i, e := range entries {
			if place(slots, e); 5*(i+1) >= 3*(len(slots)-1) {
				slots = regrown(slots, i+1)
			}
		}
		entries = slots
	}
	items := make([]Value, 0, s.live)
	for _, e := range entries {
		if e.key != nil {
			items = append(items, e.key)
		}
	}
	return items
}

// place follows CPython's probe sequence: ten adjacent slots, then a jump.
func place(slots []entry, e entry) {
	mask, perturb := uint64(len(slots)-1), uint64(e.hash)
	for i := perturb & mask; ; i = (5*i + 1 + perturb) & mask {
		last := i
		if i+9 <= mask {
			last += 9
		}
		for j := i; j <= last; j++ {
			if slots[j].key == nil {
				slots[j] = e
				return
			}
		}
		perturb >>= 5
	}
}

func regrown(slots []entry, used int) []entry {
	size, least := 8, 4*used
	if used > 50000 {
		least = 2 * used
	}
	for size <= least {
		size *= 2
	}
	grown := make([]entry, size)
	for _, e := range slots {
		if e.key != nil {
			place(grown, e)
		}
	}
	return grown
}

func asSet(v Value) *Set {
	if s, ok := v.(*Set); ok {
		return s
	}
	return NewSet(v)
}

func isSetLike(v Value) bool {
	t := TypeOf(v)
	return t == SetType || t == frozenSetType || t == keysType || t == itemsType
}

// keep adds to s the items of from that are, or are not, in other.
func (s *Set) keep(from, other *Set, present bool) {
	for _, e := range from.entries {
		if e.key != nil && (other.find(e.hash, e.key) != nil) == present {
			s.put(e.hash, e.key, nil)
		}
	}
}

func (s *Set) combine(op Op, other *Set) *Set {
	result := &Set{frozen: s.frozen}
	switch op {
	case Or:
		result.table = s.clone()
		result.keep(other, s, false)
	case And:
		if other.live > s.live {
			s, other = other, s
		}
		result.keep(other, s, true)
	case Xor:
		result.keep(s, other, false)
		result.keep(other, s, false)
	default:
		result.keep(s, other, false)
	}
	return result
}

// absorb is combine in place.
func (s *Set) absorb(op Op, other *Set) {
	switch op {
	case Or:
		s.keep(other, s, false)
	case Sub:
		for _, item := range other.ordered() {
			s.discard(item)
		}
	default:
		s.table = s.combine(op, other).table
	}
}

func (s *Set) within(other *Set) bool { return s.live <= other.live && s.combine(Sub, other).live == 0 }

var setOperations = map[Op]string{Or: "union", And: "intersection", Sub: "difference", Xor: "symmetric_difference"}

// defineSetOperators serves sets, and the views of a dict, which also accept any iterable.
func defineSetOperators(t *Type) {
	method := Methods[Value](t)
	for op := range setOperations {
		method(opMethods[op].plain+"(other)", func(v Value, a Args) Value {
			if _, isSet := v.(*Set); isSet && !isSetLike(a.V[0]) {
				return NotImplemented
			}
			return asSet(v).combine(op, asSet(a.V[0]))
		})
		if t == keysType || t == itemsType {
			method(opMethods[op].reflected+"(other)", func(v Value, a Args) Value { return asSet(a.V[0]).combine(op, asSet(v)) })
		}
	}
	for name, holds := range map[string]func(a, b *Set) bool{
		"__eq__": func(a, b *Set) bool { return a.live == b.live && a.within(b) },
		"__le__": (*Set).within,
		"__ge__": func(a, b *Set) bool { return b.within(a) },
		"__lt__": func(a, b *Set) bool { return a.live < b.live && a.within(b) },
		"__gt__": func(a, b *Set) bool { return b.live < a.live && b.within(a) },
	} {
		method(name+"(other)", func(v Value, a Args) Value {
			if !isSetLike(a.V[0]) {
				return NotImplemented
			}
			return Bool(holds(asSet(v), asSet(a.V[0])))
		})
	}
	method("isdisjoint(other)", func(v Value, a Args) Value { return Bool(asSet(v).combine(And, asSet(a.V[0])).live == 0) })
}

func defineSetQueries(t *Type) {
	defineSetOperators(t)
	t.Constructor("(iterable=)", func(a Args) Value {
		s := NewSet(a.Or(0, Tuple{}))
		s.frozen = t == frozenSetType
		return s
	})
	method := Methods[*Set](t)
	method("__len__()", func(s *Set, _ Args) Value { return Int(s.live) })
	method("__iter__()", func(s *Set, _ Args) Value {
		items, size := Over(s.ordered()), s.live
		return NewIterator(nil, func() Value {
			if s.live != size {
				panic(RuntimeError.Errorf("Set changed size during iteration"))
			}
			return items.Step()
		})
	})
	method("copy()", func(s *Set, _ Args) Value { return s.combine(Or, &Set{}) })
	method("issubset(other)", func(s *Set, a Args) Value { return Bool(s.within(asSet(a.V[0]))) })
	method("issuperset(other)", func(s *Set, a Args) Value { return Bool(asSet(a.V[0]).within(s)) })
	for op, name := range setOperations {
		method(name+"(*others)", func(s *Set, a Args) Value {
			result := s.combine(Or, &Set{})
			for _, other := range a.Rest(0) {
				result.absorb(op, asSet(other))
			}
			return result
		})
	}
}

func init() {
	defineSetQueries(SetType)
	defineSetQueries(frozenSetType)
	Methods[*Set](frozenSetType)("__hash__()", func(s *Set, _ Args) Value {
		var h int64
		for _, e := range s.entries {
			h += e.hash * 89869747
		}
		return Int(h)
	})
	SetType.Members["__hash__"] = None
	method := Methods[*Set](SetType)
	method("add(item)", func(s *Set, a Args) Value { s.Add(a.V[0]); return nil })
	method("discard(item)", func(s *Set, a Args) Value { s.discard(a.V[0]); return nil })
	method("clear()", func(s *Set, _ Args) Value { s.table = table{}; return nil })
	method("remove(item)", func(s *Set, a Args) Value {
		if !s.discard(a.V[0]) {
			panic(KeyError.With(a.V[0]))
		}
		return nil
	})
	method("pop()", func(s *Set, _ Args) Value {
		if s.live == 0 {
			panic(KeyError.Errorf("pop from an empty set"))
		}
		item := s.entries[s.first].key
		if s.live <= 1000 { // beyond that, finding CPython's first item each time would be quadratic
			item = s.ordered()[0]
		}
		s.discard(item)
		return item
	})
	for op, name := range setOperations {
		if name += "_update"; op == Or {
			name = "update"
		}
		method(name+"(*others)", func(s *Set, a Args) Value {
			for _, other := range a.Rest(0) {
				s.absorb(op, asSet(other))
			}
			return nil
		})
		method(opMethods[op].inPlace+"(other)", func(s *Set, a Args) Value {
			if !isSetLike(a.V[0]) {
				return NotImplemented
			}
			s.absorb(op, asSet(a.V[0]))
			return s
		})
	}
}
