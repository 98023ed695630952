package object

import (
	"math"
	"math/big"
	"strings"
	"sync"
	"unicode/utf8"
)

// MissingBuiltins lists the built-in names of CPython that are not provided.
const MissingBuiltins = "__import__ aiter anext breakpoint compile complex dir eval exec exit globals help input locals memoryview quit"

// Builtins returns the module of built-in names.
func Builtins() *Module { return builtins() }

var builtins = sync.OnceValue(func() *Module {
	m := &Module{Name: "builtins", Members: map[string]Value{
		"NotImplemented": NotImplemented, "Ellipsis": ellipsis, "IOError": OSError, "__name__": Str("__main__"),
	}}
	m.Types(ObjectType, TypeType, IntType, boolType, FloatType, StrType, bytesType, byteArrayType, tupleType, ListType,
		DictType, setType, frozenSetType, rangeType, sliceType, propertyType, superType)
	m.Types(exceptionTypes...)
	for parent, names := range otherExceptionTypes {
		for _, name := range names {
			m.Types(NewType(name, parent))
		}
	}
	defineObjectBuiltins(m)
	defineNumberBuiltins(m)
	defineIterationBuiltins(m)
	return m
})

func chr(code int) Value {
	if code < 0 || code > utf8.MaxRune {
		panic(ValueError.Errorf("chr() arg not in range(0x110000)"))
	}
	if !utf8.ValidRune(rune(code)) {
		panic(Unsupported("surrogate code points"))
	}
	return charOf(rune(code))
}

func ord(v Value) Value {
	s, isStr := v.(Str)
	switch {
	case !isStr && !IsBytes(v):
		panic(TypeError.Errorf("ord() expected string of length 1, but %s found", TypeName(v)))
	case Len(v) != 1:
		panic(TypeError.Errorf("ord() expected a character, but string of length %d found", Len(v)))
	case !isStr:
		return GetItem(v, Int(0))
	}
	r, _ := utf8.DecodeRuneInString(string(s))
	return Int(r)
}

func printValues(a Args) Value {
	parts := make([]string, len(a.Rest(0)))
	for i, v := range a.Rest(0) {
		parts[i] = ToStr(v)
	}
	text := strings.Join(parts, a.StrOr(1, " ")) + a.StrOr(2, "\n")
	if a.Has(3) {
		a.In.Call(GetAttr(a.V[3], "write"), Str(text))
	} else {
		a.In.Print(text)
	}
	return nil
}

// attrOrNil is getattr, with nil for an AttributeError.
func attrOrNil(a Args) (v Value) {
	a.In.Catch(AttributeError, func() { v = findAttr(a.V[0], a.Str(1)) })
	return v
}

func defineObjectBuiltins(m *Module) {
	m.Func("print(*values, sep=, end=, file=, flush=)", printValues)
	m.Func("len(object)", func(a Args) Value { return Int(Len(a.V[0])) })
	m.Func("repr(object)", func(a Args) Value { return Convert(a.V[0], 'r') })
	m.Func("ascii(object)", func(a Args) Value { return Convert(a.V[0], 'a') })
	m.Func("format(value, spec=)", func(a Args) Value { return Str(Format(a.V[0], a.StrOr(1, ""))) })
	m.Func("chr(code)", func(a Args) Value { return chr(a.Int(0)) })
	m.Func("ord(character)", func(a Args) Value { return ord(a.V[0]) })
	m.Func("hash(object)", func(a Args) Value { return Int(Hash(a.V[0])) })
	m.Func("id(object)", func(a Args) Value { return Int(address(a.V[0])) })
	m.Func("isinstance(object, classes)", func(a Args) Value { return Bool(isInstance(a.V[0], a.V[1])) })
	m.Func("issubclass(class, classes)", func(a Args) Value {
		t, ok := a.V[0].(*Type)
		if !ok {
			panic(TypeError.Errorf("issubclass() arg 1 must be a class"))
		}
		return Bool(isSubclass(t, a.V[1]))
	})
	m.Func("callable(object)", func(a Args) Value {
		_, ok := a.V[0].(Callable)
		return Bool(ok || TypeOf(a.V[0]).Lookup("__call__") != nil)
	})
	m.Func("hasattr(object, name)", func(a Args) Value { return Bool(attrOrNil(a) != nil) })
	m.Func("getattr(object, name, default=)", func(a Args) Value {
		if a.V[2] == nil {
			return GetAttr(a.V[0], a.Str(1))
		}
		if v := attrOrNil(a); v != nil {
			return v
		}
		return a.V[2]
	})
	m.Func("setattr(object, name, value)", func(a Args) Value { SetAttr(a.V[0], a.Str(1), a.V[2]); return nil })
	m.Func("delattr(object, name)", func(a Args) Value { SetAttr(a.V[0], a.Str(1), nil); return nil })
	m.Func("vars(object=)", func(a Args) Value {
		if a.V[0] == nil {
			panic(Unsupported("vars() without an argument"))
		}
		return GetAttr(a.V[0], "__dict__")
	})
	m.Func("staticmethod(function)", func(a Args) Value { return &staticMethod{fn: a.V[0]} })
	m.Func("classmethod(function)", func(a Args) Value { return &classMethod{fn: a.V[0]} })
}

func round(a Args) Value {
	v := a.V[0]
	switch f, isFloat := v.(Float); {
	case isFloat && a.Has(1):
		return Float(roundFloat(float64(f), a.Int(1)))
	case isFloat:
		return FloatToInt(math.RoundToEven(float64(f)))
	case IsInt(v) && a.Has(1) && a.Int(1) < 0:
		return roundInt(AsBig(v), a.Int(1))
	case IsInt(v):
		return ToInt(v)
	}
	method := TypeOf(v).Lookup("__round__")
	if method == nil {
		panic(TypeError.Errorf("type %s doesn't define __round__ method", TypeName(v)))
	}
	if a.Has(1) {
		return a.In.Call(method, v, a.V[1])
	}
	return a.In.Call(method, v)
}

func power(a Args) Value {
	if !a.Has(2) {
		return Binary(Pow, a.V[0], a.V[1])
	}
	base, exponent, modulus := AsBig(a.V[0]), AsBig(a.V[1]), AsBig(a.V[2])
	if base == nil || exponent == nil || modulus == nil || modulus.Sign() <= 0 {
		panic(Unsupported("pow() with a modulus, other than on ints with a positive one"))
	}
	result := new(big.Int).Exp(new(big.Int).Mod(base, modulus), exponent, modulus)
	if result == nil {
		panic(ValueError.Errorf("base is not invertible for the given modulus"))
	}
	return FromBig(result)
}

func defineNumberBuiltins(m *Module) {
	m.Func("abs(x)", func(a Args) Value { return Abs(a.V[0]) })
	m.Func("round(number, ndigits=)", round)
	m.Func("pow(base, exp, mod=)", power)
	m.Func("divmod(x, y)", func(a Args) Value {
		if result := Special(a.V[0], "__divmod__", a.V[1]); result != nil {
			return result
		}
		if result := Special(a.V[1], "__rdivmod__", a.V[0]); result != nil {
			return result
		}
		return Tuple{Binary(FloorDiv, a.V[0], a.V[1]), Binary(Mod, a.V[0], a.V[1])}
	})
	for name, spec := range map[string]string{"bin": "#b", "oct": "#o", "hex": "#x"} {
		m.Func(name+"(x)", func(a Args) Value {
			a.Int(0) // raises unless it is an int
			return Str(Format(a.V[0], spec))
		})
	}
}

func extreme(name string, beats Order) func(Args) Value {
	return func(a Args) Value {
		candidates := []Value(a.Rest(0))
		switch len(candidates) {
		case 0:
			panic(TypeError.Errorf("%s expected at least 1 argument, got 0", name))
		case 1:
			candidates = Items(candidates[0])
		}
		best, bestKey := a.V[2], Value(nil)
		for _, item := range candidates {
			key := item
			if a.Has(1) {
				key = a.In.Call(a.V[1], item)
			}
			if bestKey == nil || Compare(beats, key, bestKey) {
				best, bestKey = item, key
			}
		}
		if best == nil {
			panic(ValueError.Errorf("%s() arg is an empty sequence", name))
		}
		return best
	}
}

// reversed is reversed(v).
func reversed(v Value) Value {
	if it := Special(v, "__reversed__"); it != nil {
		return it
	}
	if !IsBytes(v) && TypeOf(v).Lookup("__getitem__") == nil {
		panic(TypeError.Errorf("'%s' object is not reversible", TypeName(v)))
	}
	if _, ok := v.(Str); ok {
		return Iter(GetSlice(v, Slice{Step: Int(-1)}))
	}
	length := Len(v)
	return indexIterator(v, length-1, length, -1)
}

// Iterators returns an iterator for each iterable.
func Iterators(iterables []Value) []*Iterator {
	iterators := make([]*Iterator, len(iterables))
	for i, v := range iterables {
		iterators[i] = Iter(v)
	}
	return iterators
}

// zipped returns a function that takes one item from each iterable, and gives nil once any has run out.
func zipped(iterables []Value, strict bool) func() Value {
	iterators := Iterators(iterables)
	return func() Value {
		row := make(Tuple, len(iterators))
		for i, it := range iterators {
			if row[i] = it.Step(); row[i] != nil {
				continue
			}
			if strict && i > 0 {
				panic(ValueError.Errorf("zip() argument %d is shorter than argument 1", i+1))
			}
			for j := 1; strict && j < len(iterators); j++ {
				if iterators[j].Step() != nil {
					panic(ValueError.Errorf("zip() argument %d is longer than argument 1", j+1))
				}
			}
			return nil
		}
		if len(row) == 0 {
			return nil
		}
		return row
	}
}

// Lazy adds to m a type whose instances are iterators; start returns the function that feeds one.
func (m *Module) Lazy(signature string, start func(Args) func() Value) *Type {
	name, params, _ := strings.Cut(signature, "(")
	t := iteratorType(name)
	t.Constructor("("+params, func(a Args) Value { return NewIterator(t, start(a)) })
	m.Types(t)
	return t
}

// Filter returns a function that yields the items for which the predicate, or their own truth if that is None, is as wanted.
func (in *Interp) Filter(predicate, iterable Value, want Bool) func() Value {
	it := Iter(iterable)
	return func() Value {
		for item := it.Step(); item != nil; item = it.Step() {
			verdict := item
			if !IsNone(predicate) {
				verdict = in.Call(predicate, item)
			}
			if verdict.Truth() == want {
				return item
			}
		}
		return nil
	}
}

func next(a Args) Value {
	var v Value
	switch it, native := a.V[0].(*Iterator); {
	case native:
		v = it.Step()
	case TypeOf(a.V[0]).Lookup("__next__") == nil:
		panic(TypeError.Errorf("'%s' object is not an iterator", TypeName(a.V[0])))
	default:
		a.In.Catch(StopIteration, func() { v = Special(a.V[0], "__next__") })
	}
	if v == nil && a.V[1] == nil {
		panic(StopIteration.With())
	}
	if v == nil {
		return a.V[1]
	}
	return v
}

func defineIterationBuiltins(m *Module) {
	m.Func("min(*values, key=, default=)", extreme("min", Less))
	m.Func("max(*values, key=, default=)", extreme("max", Greater))
	m.Func("reversed(sequence)", func(a Args) Value { return reversed(a.V[0]) })
	m.Func("next(iterator, default=)", next)
	m.Func("iter(object, sentinel=)", func(a Args) Value {
		if a.V[1] == nil {
			return Iter(a.V[0])
		}
		in, source, sentinel := a.In, a.V[0], a.V[1]
		return NewIterator(nil, func() Value {
			in.Tick()
			if v := in.Call(source); !Same(v, sentinel) {
				return v
			}
			return nil
		})
	})
	m.Func("sorted(iterable, *, key=, reverse=)", func(a Args) Value {
		items := Collect(a.V[0])
		Sort(items, a.In.Key(a.V[1]), a.Flag(2))
		return NewList(items)
	})
	m.Func("sum(iterable, start=)", func(a Args) Value {
		total := a.Or(1, Int(0))
		if TypeOf(total) == StrType {
			panic(TypeError.Errorf("sum() can't sum strings [use ''.join(seq) instead]"))
		}
		for item := range Each(a.V[0]) {
			total = Binary(Add, total, item)
		}
		return total
	})
	m.Func("any(iterable)", func(a Args) Value { return Bool(a.In.Filter(None, a.V[0], true)() != nil) })
	m.Func("all(iterable)", func(a Args) Value { return Bool(a.In.Filter(None, a.V[0], false)() == nil) })
	m.Lazy("filter(function, iterable)", func(a Args) func() Value { return a.In.Filter(a.V[0], a.V[1], true) })
	m.Lazy("zip(*iterables, strict=)", func(a Args) func() Value { return zipped(a.Rest(0), a.Flag(1)) })
	m.Lazy("map(function, *iterables)", func(a Args) func() Value {
		in, function, rows := a.In, a.V[0], zipped(a.Rest(1), false)
		return in.until(StopIteration, func() Value {
			if row, ok := rows().(Tuple); ok {
				return in.Call(function, row...)
			}
			return nil
		}).Step
	})
	m.Lazy("enumerate(iterable, start=)", func(a Args) func() Value {
		it, index := Iter(a.V[0]), Int(a.IntOr(1, 0)-1)
		return func() Value {
			if item := it.Step(); item != nil {
				index++
				return Tuple{index, item}
			}
			return nil
		}
	})
}
