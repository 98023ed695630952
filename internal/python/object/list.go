package object

import (
	"math"
	"slices"
)

// List is list.
type List struct {
	Base
	Items []Value
}

// NewList returns a list that takes items over.
func NewList(items []Value) *List { return &List{Items: items} }

// Class returns list.
func (*List) Class() *Type { return ListType }

// Truth reports whether the list has items.
func (l *List) Truth() Bool { return len(l.Items) > 0 }

// Append adds items at the end.
func (l *List) Append(items ...Value) {
	CheckItems(len(l.Items) + len(items))
	l.Items = append(l.Items, items...)
}

func (l *List) iterator() *Iterator {
	i := -1
	return NewIterator(nil, func() Value {
		if i++; i < len(l.Items) {
			return l.Items[i]
		}
		return nil
	})
}

// setItem assigns to an index or slice, or deletes it if item is nil.
func (l *List) setItem(key, item Value) {
	s, isSlice := key.(*Slice)
	if !isSlice {
		if i := position(key, len(l.Items), "list", "assignment "); item == nil {
			l.Items = slices.Delete(l.Items, i, i+1)
		} else {
			l.Items[i] = item
		}
		return
	}
	var items []Value
	if item != nil {
		items = Collect(item)
	}
	start, stop, step := s.bounds(len(l.Items))
	if step == 1 {
		CheckItems(len(l.Items) + len(items))
		l.Items = slices.Replace(l.Items, start, max(start, stop), items...)
		return
	}
	count := stepsBetween(start, stop, step)
	if item == nil {
		items = make([]Value, count)
	} else if len(items) != count {
		panic(ValueError.Errorf("attempt to assign sequence of size %d to extended slice of size %d", len(items), count))
	}
	for i, v := range items {
		l.Items[start+i*step] = v
	}
	l.Items = slices.DeleteFunc(l.Items, func(v Value) bool { return v == nil })
}

func indexOf(items []Value, item Value) int {
	return slices.IndexFunc(items, func(v Value) bool { return Same(v, item) })
}

// Key returns a function that calls fn, or nil if that is None.
func (in *Interp) Key(fn Value) func(Value) Value {
	if IsNone(fn) {
		return nil
	}
	return func(item Value) Value { return in.Call(fn, item) }
}

// Sort sorts items stably, by what key returns for each unless it is nil.
func Sort(items []Value, key func(Value) Value, reverse bool) {
	type keyed struct{ key, item Value }
	pairs := make([]keyed, len(items))
	for i, item := range items {
		pairs[i] = keyed{item, item}
		if key != nil {
			pairs[i].key = key(item)
		}
		// Where NaN ends up depends on the very comparisons that CPython's algorithm makes.
		if f, ok := pairs[i].key.(Float); ok && math.IsNaN(float64(f)) && len(items) > 1 {
			panic(Unsupported("sorting NaN"))
		}
	}
	if reverse {
		slices.Reverse(pairs)
	}
	mergeSort(pairs, make([]keyed, len(pairs)/2), func(a, b keyed) bool { return Compare(Less, a.key, b.key) })
	if reverse {
		slices.Reverse(pairs)
	}
	for i, pair := range pairs {
		items[i] = pair.item
	}
}

// mergeSort makes far fewer comparisons than the library's stable sort, and ours are costly.
// The spare slice is half as long as items.
func mergeSort[T any](items, spare []T, less func(a, b T) bool) {
	if len(items) < 2 {
		return
	}
	middle := len(items) / 2
	mergeSort(items[:middle], spare, less)
	mergeSort(items[middle:], spare, less)
	left, right := spare[:copy(spare, items[:middle])], items[middle:]
	for out := 0; len(left) > 0; out++ {
		if len(right) > 0 && less(right[0], left[0]) {
			items[out], right = right[0], right[1:]
		} else {
			items[out], left = left[0], left[1:]
		}
	}
}

func asTuple(v Value) (Tuple, bool) {
	if r, ok := v.(*Record); ok {
		return r.Items, true
	}
	t, ok := v.(Tuple)
	return t, ok
}

// AsSequence returns the items of a list or tuple, which the caller must not change.
func AsSequence(v Value) ([]Value, bool) {
	if l, ok := v.(*List); ok {
		return l.Items, true
	}
	return asTuple(v)
}

// SearchMethods gives a sequence type count and index.
func SearchMethods(t *Type) {
	method := Methods[Value](t)
	method("count(value)", func(v Value, a Args) Value {
		var count Int
		for _, item := range Items(v) {
			if Same(item, a.V[0]) {
				count++
			}
		}
		return count
	})
	method("index(value, start=, stop=)", func(v Value, a Args) Value {
		items := Items(v)
		start, stop := clamp(a.IntOr(1, 0), len(items), 0), clamp(a.IntOr(2, len(items)), len(items), 0)
		if i := indexOf(items[start:max(start, stop)], a.V[0]); i >= 0 {
			return Int(start + i)
		}
		if t == tupleType {
			panic(ValueError.Errorf("tuple.index(x): x not in tuple"))
		}
		panic(ValueError.Errorf("%s is not in %s", Repr(a.V[0]), t.Name))
	})
}

func listPop(l *List, a Args) Value {
	if len(l.Items) == 0 {
		panic(IndexError.Errorf("pop from empty list"))
	}
	i := position(Int(a.IntOr(0, -1)), len(l.Items), "pop", "")
	item := l.Items[i]
	if i == 0 {
		l.Items[0], l.Items = nil, l.Items[1:]
	} else {
		l.Items = slices.Delete(l.Items, i, i+1)
	}
	return item
}

func init() {
	tupleType.Constructor("(iterable=)", func(a Args) Value { return Tuple(Collect(a.Or(0, Tuple{}))) })
	ListType.Constructor("(iterable=)", func(a Args) Value { return NewList(Collect(a.Or(0, Tuple{}))) })
	ListType.Members["__hash__"] = None
	SearchMethods(tupleType)
	SearchMethods(ListType)
	method := Methods[*List](ListType)
	method("append(object)", func(l *List, a Args) Value { l.Append(a.V[0]); return nil })
	method("extend(iterable)", func(l *List, a Args) Value {
		if lazy, ok := a.V[0].(*Iterator); ok { // it may look at the list as that grows
			for item := range Each(lazy) {
				l.Append(item)
			}
		} else {
			l.Append(Items(a.V[0])...)
		}
		return nil
	})
	method("__iadd__(other)", func(l *List, a Args) Value { l.Append(Items(a.V[0])...); return l })
	method("__imul__(count)", func(l *List, a Args) Value { l.Items = Items(Binary(Mul, l, a.V[0])); return l })
	method("insert(index, object)", func(l *List, a Args) Value {
		CheckItems(len(l.Items) + 1)
		l.Items = slices.Insert(l.Items, clamp(a.Int(0), len(l.Items), 0), a.V[1])
		return nil
	})
	method("pop(index=)", listPop)
	method("remove(value)", func(l *List, a Args) Value {
		i := indexOf(l.Items, a.V[0])
		if i < 0 {
			panic(ValueError.Errorf("list.remove(x): x not in list"))
		}
		l.Items = slices.Delete(l.Items, i, i+1)
		return nil
	})
	method("clear()", func(l *List, _ Args) Value { l.Items = nil; return nil })
	method("copy()", func(l *List, _ Args) Value { return NewList(slices.Clone(l.Items)) })
	method("reverse()", func(l *List, _ Args) Value { slices.Reverse(l.Items); return nil })
	method("sort(*, key=, reverse=)", func(l *List, a Args) Value { Sort(l.Items, a.In.Key(a.V[0]), a.Flag(1)); return nil })
}
