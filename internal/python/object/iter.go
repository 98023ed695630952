package object

import (
	"iter"
	"slices"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

// Iterator is a Python iterator. It is also the one kind of value that a lowered for loop runs over.
type Iterator struct {
	Base
	class  *Type
	next   func() Value
	result *Value // what a generator function returned
}

var plainIterator = iteratorType("iterator")

// iteratorType returns a new type for values made by [NewIterator].
func iteratorType(name string) *Type { return NewType(name, ObjectType) }

// NewIterator returns an iterator over what next returns, up to its first nil. The class may be nil.
func NewIterator(class *Type, next func() Value) *Iterator {
	if class == nil {
		class = plainIterator
	}
	return &Iterator{class: class, next: next}
}

// Class returns the iterator's type.
func (it *Iterator) Class() *Type { return it.class }

// Step returns the next item, or nil at the end.
func (it *Iterator) Step() Value {
	if it.next == nil {
		return nil
	}
	v := it.next()
	if v == nil {
		it.next = nil
	}
	return v
}

// Iterate is part of starlark.Iterable.
func (it *Iterator) Iterate() starlark.Iterator { return it }

// Next is part of starlark.Iterator.
func (it *Iterator) Next(v *Value) bool {
	*v = it.Step()
	return *v != nil
}

// Done is part of starlark.Iterator.
func (*Iterator) Done() {}

// Over returns an iterator over items.
func Over(items []Value) *Iterator { return (&List{Items: items}).iterator() }

// Iter is iter(v).
func Iter(v Value) *Iterator {
	it := tryIter(v)
	if it == nil {
		panic(TypeError.Errorf("'%s' object is not iterable", TypeName(v)))
	}
	return it
}

func tryIter(v Value) *Iterator {
	switch x := v.(type) {
	case *Iterator:
		return x
	case *List:
		return x.iterator()
	case Tuple:
		return Over(x)
	case *Record:
		return Over(x.Items)
	case *Dict:
		return x.iterator(func(e *entry) Value { return e.key })
	case Str:
		return NewIterator(nil, func() Value {
			if x == "" {
				return nil
			}
			r, size := utf8.DecodeRuneInString(string(x))
			x = x[size:]
			return charOf(r)
		})
	case Bytes, *byteArray:
		return indexIterator(v, 0, Len(v), 1)
	}
	t := TypeOf(v)
	switch source := Special(v, "__iter__").(type) {
	case nil:
		if t.in != nil && t.Lookup("__getitem__") != nil {
			index := Int(-1)
			return t.in.until(IndexError, func() Value { index++; return GetItem(v, index) })
		}
		return nil
	case *Iterator:
		return source
	default:
		if TypeOf(source).Lookup("__next__") == nil {
			panic(TypeError.Errorf("iter() returned non-iterator of type '%s'", TypeName(source)))
		}
		return t.in.until(StopIteration, func() Value { return Special(source, "__next__") })
	}
}

// until iterates over what next returns until it raises the given class.
func (in *Interp) until(end *Type, next func() Value) *Iterator {
	return NewIterator(nil, func() (v Value) {
		in.Catch(end, func() { v = next() })
		return v
	})
}

func indexIterator(sequence Value, start, count, step int) *Iterator {
	return NewIterator(nil, func() Value {
		if count--; count < 0 {
			return nil
		}
		start += step
		return GetItem(sequence, Int(start-step))
	})
}

// Each ranges over an iterable.
func Each(v Value) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		it := Iter(v)
		for item := it.Step(); item != nil && yield(item); {
			item = it.Step()
		}
	}
}

// Items returns the items of an iterable in a slice that the caller must neither change nor keep.
func Items(v Value) (items []Value) {
	switch x := v.(type) {
	case *List:
		return x.Items
	case Tuple:
		return x
	case *intRange:
		CheckItems(x.length)
	}
	for item := range Each(v) {
		CheckItems(len(items) + 1)
		items = append(items, item)
	}
	return items
}

// Collect returns the items of an iterable in a new slice.
func Collect(v Value) []Value {
	switch v.(type) {
	case *List, Tuple:
		return slices.Clone(Items(v))
	}
	return Items(v)
}

// Unpack returns the values for count targets, of which the one at star, unless that is negative, is starred.
func Unpack(v Value, count, star int) Value {
	if t, ok := v.(Tuple); ok && star < 0 && len(t) == count {
		return v
	}
	it := tryIter(v)
	if it == nil {
		panic(TypeError.Errorf("cannot unpack non-iterable %s object", TypeName(v)))
	}
	if star >= 0 {
		items := Items(it)
		if len(items) < count-1 {
			panic(ValueError.Errorf("not enough values to unpack (expected at least %d, got %d)", count-1, len(items)))
		}
		end := star + len(items) - (count - 1)
		return slices.Concat[Tuple](items[:star], Tuple{NewList(items[star:end:end])}, items[end:])
	}
	items := make(Tuple, count)
	for i := range items {
		if items[i] = it.Step(); items[i] == nil {
			panic(ValueError.Errorf("not enough values to unpack (expected %d, got %d)", count, i))
		}
	}
	if it.Step() != nil {
		panic(ValueError.Errorf("too many values to unpack (expected %d)", count))
	}
	return items
}

// intRange is range.
type intRange struct {
	Base
	in                        *Interp
	start, stop, step, length int
}

var rangeType = NewType("range", ObjectType)

// Class returns range.
func (*intRange) Class() *Type { return rangeType }

// Truth reports whether the range has items.
func (r *intRange) Truth() Bool { return r.length > 0 }

// stepsBetween counts the values from start up to, or down to, stop.
func stepsBetween(start, stop, step int) int {
	if step < 0 {
		start, stop, step = -start, -stop, -step
	}
	if start >= stop {
		return 0
	}
	return (stop-start-1)/step + 1
}

func (in *Interp) newRange(start, stop, step int) *intRange {
	return &intRange{in: in, start: start, stop: stop, step: step, length: stepsBetween(start, stop, step)}
}

func init() {
	rangeType.Lacks = "count index start stop step"
	rangeType.Constructor("(start, stop=, step=)", func(a Args) Value {
		start, stop, step := a.Int(0), a.IntOr(1, 0), a.IntOr(2, 1)
		if a.V[1] == nil {
			start, stop = 0, start
		}
		if step == 0 {
			panic(ValueError.Errorf("range() arg 3 must not be zero"))
		}
		if max(magnitude(Int(start)), magnitude(Int(stop)), magnitude(Int(step))) >= 1<<62 {
			panic(Unsupported("a range beyond 62 bits"))
		}
		return a.In.newRange(start, stop, step)
	})
	method := Methods[*intRange](rangeType)
	method("__len__()", func(r *intRange, _ Args) Value { return Int(r.length) })
	method("__iter__()", func(r *intRange, _ Args) Value {
		i := -1
		return NewIterator(nil, func() Value {
			if i++; i >= r.length {
				return nil
			}
			r.in.Tick()
			return Int(r.start + i*r.step)
		})
	})
	method("__getitem__(index)", func(r *intRange, a Args) Value {
		if s, ok := a.V[0].(*Slice); ok {
			start, stop, step := s.bounds(r.length)
			return r.in.newRange(r.start+start*r.step, r.start+stop*r.step, r.step*step)
		}
		return Int(r.start + position(a.V[0], r.length, "range object", "")*r.step)
	})
	method("__contains__(item)", func(r *intRange, a Args) Value {
		if !IsInt(a.V[0]) {
			return Bool(Contains(Iter(r), a.V[0]))
		}
		offset := a.Int(0) - r.start
		return Bool(offset%r.step == 0 && offset/r.step >= 0 && offset/r.step < r.length)
	})
	method("__eq__(other)", func(r *intRange, a Args) Value {
		o, ok := a.V[0].(*intRange)
		return Bool(ok && r.length == o.length && (r.length == 0 || r.start == o.start && (r.length == 1 || r.step == o.step)))
	})
	method("__hash__()", func(r *intRange, _ Args) Value { return Int(r.length) })
	method("__repr__()", func(r *intRange, _ Args) Value {
		parts := Tuple{Int(r.start), Int(r.stop), Int(r.step)}
		if r.step == 1 {
			parts = parts[:2]
		}
		return Str("range" + Repr(parts))
	})
}
