package object

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// Slice is a slice object; absent bounds are None.
type Slice struct {
	Base
	Start, Stop, Step Value
}

var sliceType = NewType("slice", ObjectType)

// Class returns slice.
func (*Slice) Class() *Type { return sliceType }

// bounds resolves the slice against a sequence's length.
func (s *Slice) bounds(length int) (start, stop, step int) {
	bound := func(v Value, fallback int) int {
		if IsNone(v) {
			return fallback
		}
		if !IsInt(v) {
			panic(TypeError.Errorf("slice indices must be integers or None or have an __index__ method"))
		}
		return max(AsIndex(v), -math.MaxInt)
	}
	switch step = bound(s.Step, 1); {
	case step == 0:
		panic(ValueError.Errorf("slice step cannot be zero"))
	case step > 0:
		return clamp(bound(s.Start, 0), length, 0), clamp(bound(s.Stop, length), length, 0), step
	}
	return clamp(bound(s.Start, length), length, -1), clamp(bound(s.Stop, -length-1), length, -1), step
}

// clamp counts a negative index from the end, and keeps the result from low to length+low.
func clamp(index, length, low int) int {
	if index < 0 {
		index += length
	}
	return min(max(index, low), length+low)
}

// sliceOf returns the chosen items, sharing memory with items if they are adjacent.
func sliceOf[T any](items []T, s *Slice) []T {
	start, stop, step := s.bounds(len(items))
	if step == 1 {
		return items[start:max(start, stop)]
	}
	chosen := make([]T, stepsBetween(start, stop, step))
	for i := range chosen {
		chosen[i] = items[start+i*step]
	}
	return chosen
}

func sliceBytes(text string, s *Slice) string {
	if start, stop, step := s.bounds(len(text)); step == 1 {
		return text[start:max(start, stop)]
	}
	return string(sliceOf([]byte(text), s))
}

// GetSlice is v[start:stop:step].
func GetSlice(v Value, s Slice) Value {
	switch x := v.(type) {
	case Str:
		if isASCII(string(x)) {
			return Str(sliceBytes(string(x), &s))
		}
		if start, stop, step := s.bounds(CharCount(string(x))); step == 1 {
			return x[ByteOffset(string(x), start):ByteOffset(string(x), max(start, stop))]
		}
		return Str(sliceOf([]rune(x), &s))
	case Bytes:
		return Bytes(sliceBytes(string(x), &s))
	case *byteArray:
		return &byteArray{data: slices.Clone(sliceOf(x.data, &s))}
	case *List:
		return NewList(slices.Clone(sliceOf(x.Items, &s)))
	}
	if items, ok := asTuple(v); ok {
		return Tuple(sliceOf(items, &s))
	}
	return getSpecialItem(v, new(s))
}

// position checks an index into a sequence. The kind and purpose go into messages.
func position(index Value, length int, kind, purpose string) int {
	i, ok := index.(Int)
	if !ok {
		switch {
		case IsInt(index):
			i = Int(AsIndex(index))
		case kind == "string":
			panic(TypeError.Errorf("string indices must be integers, not '%s'", TypeName(index)))
		default:
			panic(TypeError.Errorf("%s indices must be integers or slices, not %s", kind, TypeName(index)))
		}
	}
	if i < 0 {
		i += Int(length)
	}
	if i < 0 || int(i) >= length {
		panic(IndexError.Errorf("%s", strings.TrimPrefix(kind+" "+purpose+"index out of range", "byte ")))
	}
	return int(i)
}

// Keyed is an object with a fast path for subscripts.
type Keyed interface {
	GetItem(key Value) Value
	// SetItem deletes the item if v is nil.
	SetItem(key, v Value)
}

// GetItem is v[key].
func GetItem(v, key Value) Value {
	if s, ok := key.(*Slice); ok {
		return GetSlice(v, *s)
	}
	switch x := v.(type) {
	case *Dict:
		return x.GetItem(key)
	case *List:
		return x.Items[position(key, len(x.Items), "list", "")]
	case Tuple:
		return x[position(key, len(x), "tuple", "")]
	case Str:
		return charAt(string(x), key)
	case *Record:
		return GetItem(x.Items, key)
	case Bytes:
		return Int(x[position(key, len(x), "byte", "")])
	case *byteArray:
		return Int(x.data[position(key, len(x.data), "bytearray", "")])
	case Keyed:
		return x.GetItem(key)
	}
	return getSpecialItem(v, key)
}

func getSpecialItem(v, key Value) Value {
	if item := Special(v, "__getitem__", key); item != nil {
		return item
	}
	if t, ok := v.(*Type); ok {
		panic(Unsupported("%s[...] outside an annotation", t.Name))
	}
	panic(TypeError.Errorf("'%s' object is not subscriptable", TypeName(v)))
}

func charAt(s string, index Value) Value {
	if i, ok := index.(Int); ok && i >= 0 && int(i) < len(s) && isASCII(s) {
		return charOf(rune(s[i]))
	}
	r, _ := utf8.DecodeRuneInString(s[ByteOffset(s, position(index, CharCount(s), "string", "")):])
	return charOf(r)
}

// SetItem is v[key] = item, or del v[key] if item is nil.
func SetItem(v, key, item Value) {
	switch x := v.(type) {
	case *List:
		x.setItem(key, item)
	case Keyed:
		x.SetItem(key, item)
	case *byteArray:
		panic(Unsupported("changing the items of a bytearray"))
	default:
		if item == nil && Special(v, "__delitem__", key) == nil {
			panic(TypeError.Errorf("'%s' object doesn't support item deletion", TypeName(v)))
		}
		if item != nil && Special(v, "__setitem__", key, item) == nil {
			panic(TypeError.Errorf("'%s' object does not support item assignment", TypeName(v)))
		}
	}
}

// Len is len(v).
func Len(v Value) int {
	switch x := v.(type) {
	case Str:
		return CharCount(string(x))
	case *List:
		return len(x.Items)
	case *Dict:
		return x.Len()
	case Tuple:
		return len(x)
	case *Record:
		return len(x.Items)
	case Bytes:
		return len(x)
	}
	if n := Special(v, "__len__"); n != nil {
		return AsIndex(n)
	}
	panic(TypeError.Errorf("object of type '%s' has no len()", TypeName(v)))
}

// Contains is "item in container".
func Contains(container, item Value) bool {
	switch x := container.(type) {
	case Str:
		part, ok := item.(Str)
		if !ok {
			panic(TypeError.Errorf("'in <string>' requires string as left operand, not %s", TypeName(item)))
		}
		return strings.Contains(string(x), string(part))
	case *Dict:
		return x.Get(item) != nil
	case *Set:
		return x.holds(sought(item))
	case *List, Tuple, *Record:
		return indexOf(Items(container), item) >= 0
	case Bytes, *byteArray:
		if IsInt(item) {
			item = Bytes(toBytes(Tuple{item}))
		}
		return strings.Contains(AsBytes(container), AsBytes(item))
	}
	if found := Special(container, "__contains__", item); found != nil {
		return bool(found.Truth())
	}
	it := tryIter(container)
	if it == nil {
		panic(TypeError.Errorf("argument of type '%s' is not iterable", TypeName(container)))
	}
	for candidate := range Each(it) {
		if Same(candidate, item) {
			return true
		}
	}
	return false
}

// containerMethods are what scripts test for with hasattr to tell containers from scalars.
var containerMethods = []string{"__len__", "__iter__", "__getitem__", "__contains__"}

func init() {
	for _, t := range []*Type{StrType, bytesType, ListType, tupleType, DictType} {
		method := Methods[Value](t)
		method("__len__()", func(v Value, _ Args) Value { return Int(Len(v)) })
		method("__iter__()", func(v Value, _ Args) Value { return Iter(v) })
		method("__getitem__(key)", func(v Value, a Args) Value {
			if _, isSlice := a.V[0].(*Slice); isSlice && t == DictType {
				panic(TypeError.Errorf("unhashable type: 'slice'"))
			}
			return GetItem(v, a.V[0])
		})
		method("__contains__(item)", func(v Value, a Args) Value { return Bool(Contains(v, a.V[0])) })
	}
	sliceType.Lacks = "indices"
	sliceType.Members["__hash__"] = None
	sliceType.Constructor("(start, stop=, step=)", func(a Args) Value {
		if a.V[1] == nil {
			return &Slice{Start: None, Stop: a.V[0], Step: None}
		}
		return &Slice{Start: a.V[0], Stop: a.V[1], Step: a.Or(2, None)}
	})
	get := Getters[*Slice](sliceType)
	get("start", func(s *Slice) Value { return s.Start })
	get("stop", func(s *Slice) Value { return s.Stop })
	get("step", func(s *Slice) Value { return s.Step })
}
