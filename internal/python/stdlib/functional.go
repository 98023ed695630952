package stdlib

import (
	"slices"
	"strings"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// cached remembers results. When it is full it forgets the one used least recently.
func cached(function py.Value, size py.Value) py.Value {
	results := &py.Dict{}
	return py.NewFunc("cached(*args, **kwargs)", func(a py.Args) py.Value {
		key := py.Tuple{a.Rest(0), py.Tuple(pairsOf(a.Keywords()))}
		result := results.Delete(key)
		if result == nil {
			result = a.In.CallWith(function, a.Rest(0), a.Keywords())
		}
		if results.Set(key, result); !py.IsNone(size) && results.Len() > py.AsIndex(size) {
			results.PopItem(false)
		}
		return result
	}).Binding()
}

type comparisonKey struct {
	py.Base
	item    py.Value
	compare func(a, b py.Value) py.Value
}

func (k *comparisonKey) Cmp(other py.Value) (int, bool) {
	o, ok := other.(*comparisonKey)
	if !ok {
		return 0, false
	}
	switch difference := k.compare(k.item, o.item); {
	case py.Compare(py.Less, difference, py.Int(0)):
		return -1, true
	case bool(difference.Truth()):
		return 1, true
	}
	return 0, true
}

func defineFunctools(m *py.Module) {
	m.Func("reduce(function, iterable, initial=)", func(a py.Args) py.Value {
		total := a.V[2]
		for item := range py.Each(a.V[1]) {
			if total != nil {
				item = a.In.Call(a.V[0], total, item)
			}
			total = item
		}
		if total == nil {
			panic(py.TypeError.Errorf("reduce() of empty iterable with no initial value"))
		}
		return total
	})
	m.Func("partial(func, /, *args, **keywords)", func(a py.Args) py.Value {
		function, args, keywords := a.V[0], a.Rest(1), a.Keywords()
		return py.NewFunc("partial(*args, **keywords)", func(a py.Args) py.Value {
			merged := keywords.Copy()
			merged.Update(a.Keywords())
			return a.In.CallWith(function, slices.Concat(args, a.Rest(0)), merged)
		})
	})
	m.Func("wraps(wrapped)", func(a py.Args) py.Value {
		name := py.GetAttr(a.V[0], "__name__")
		return py.NewFunc("wraps(wrapper)", func(a py.Args) py.Value { py.SetAttr(a.V[0], "__name__", name); return a.V[0] })
	})
	m.Func("cache(function)", func(a py.Args) py.Value { return cached(a.V[0], py.None) })
	m.Func("lru_cache(maxsize=)", func(a py.Args) py.Value {
		size := a.Or(0, py.Int(128))
		if _, isFunction := size.(py.Callable); isFunction {
			return cached(size, py.Int(128))
		}
		return py.NewFunc("lru_cache(function)", func(a py.Args) py.Value { return cached(a.V[0], size) })
	})
	m.Func("cmp_to_key(cmp)", func(a py.Args) py.Value {
		in, function := a.In, a.V[0]
		compare := func(x, y py.Value) py.Value { return in.Call(function, x, y) }
		return py.NewFunc("key(item)", func(a py.Args) py.Value { return &comparisonKey{item: a.V[0], compare: compare} })
	})
}

// picker returns a function that gets one thing from its argument, or a tuple of several.
func picker(keys py.Tuple, get func(from, key py.Value) py.Value) py.Value {
	return py.NewFunc("getter(object)", func(a py.Args) py.Value {
		if len(keys) == 1 {
			return get(a.V[0], keys[0])
		}
		picked := make(py.Tuple, len(keys))
		for i, key := range keys {
			picked[i] = get(a.V[0], key)
		}
		return picked
	})
}

func defineOperator(m *py.Module) {
	m.Func("itemgetter(*items)", func(a py.Args) py.Value { return picker(a.Rest(0), py.GetItem) })
	m.Func("attrgetter(*names)", func(a py.Args) py.Value {
		return picker(a.Rest(0), func(v, path py.Value) py.Value {
			for name := range strings.SplitSeq(py.AsStr(path), ".") {
				v = py.GetAttr(v, name)
			}
			return v
		})
	})
	for op, name := range strings.Fields("add sub mul truediv floordiv mod pow lshift rshift and_ or_ xor") {
		m.Func(name+"(a, b)", func(a py.Args) py.Value { return py.Binary(py.Op(op), a.V[0], a.V[1]) })
	}
	for order, name := range strings.Fields("lt gt le ge") {
		m.Func(name+"(a, b)", func(a py.Args) py.Value { return py.Bool(py.Compare(py.Order(order), a.V[0], a.V[1])) })
	}
	m.Func("eq(a, b)", func(a py.Args) py.Value { return py.Bool(py.Equal(a.V[0], a.V[1])) })
	m.Func("ne(a, b)", func(a py.Args) py.Value { return py.Bool(py.NotEqual(a.V[0], a.V[1])) })
	m.Func("neg(a)", func(a py.Args) py.Value { return py.Negate(a.V[0]) })
	m.Func("getitem(a, b)", func(a py.Args) py.Value { return py.GetItem(a.V[0], a.V[1]) })
}

// copier copies a value, and through inner what it holds.
type copier struct {
	copies map[py.Value]py.Value
	inner  func(py.Value) py.Value
}

func (c *copier) each(items []py.Value) []py.Value {
	copies := make([]py.Value, len(items))
	for i, item := range items {
		copies[i] = c.inner(item)
	}
	return copies
}

func (c *copier) fill(target, source *py.Dict) {
	for key, v := range source.All() {
		target.Set(key, c.inner(v))
	}
}

func (c *copier) copy(v py.Value) py.Value {
	if items, ok := v.(py.Tuple); ok {
		return py.Tuple(c.each(items))
	}
	if known := c.copies[v]; known != nil {
		return known
	}
	switch x := v.(type) {
	case *py.List:
		list := &py.List{}
		c.copies[v] = list
		list.Items = c.each(x.Items)
	case *py.Dict:
		c.copies[v] = x.Copy()
		c.fill(c.copies[v].(*py.Dict), x)
	case *py.Instance:
		if x.Class().Extends(enumType) {
			return v
		}
		if x.Class().Lookup("__copy__") != nil || x.Class().Lookup("__deepcopy__") != nil {
			panic(py.Unsupported("copying a %s, whose class says how", py.TypeName(v)))
		}
		twin := py.NewInstance(x.Class())
		c.copies[v] = twin
		c.fill(&twin.Attrs, &x.Attrs)
	case *py.Record:
		return &py.Record{Of: x.Of, Items: c.each(x.Items)}
	case *py.Set:
		return py.Special(v, "copy")
	default:
		if py.TypeOf(v).Lookup("__hash__") == py.None {
			panic(py.Unsupported("copying a %s", py.TypeName(v)))
		}
		return v
	}
	return c.copies[v]
}

func defineCopy(m *py.Module) {
	m.Func("copy(x)", func(a py.Args) py.Value {
		return (&copier{copies: map[py.Value]py.Value{}, inner: func(v py.Value) py.Value { return v }}).copy(a.V[0])
	})
	m.Func("deepcopy(x)", func(a py.Args) py.Value {
		c := &copier{copies: map[py.Value]py.Value{}}
		c.inner = c.copy
		return c.copy(a.V[0])
	})
}
