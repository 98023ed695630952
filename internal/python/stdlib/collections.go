package stdlib

import (
	"slices"
	"strings"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

var (
	defaultDictType = py.NewType("collections.defaultdict", py.DictType)
	orderedDictType = py.NewType("collections.OrderedDict", py.DictType)
	counterType     = py.NewType("collections.Counter", py.DictType)
	dequeType       = py.NewType("collections.deque", py.ObjectType)
)

func defineCollections(m *py.Module) {
	m.Types(defaultDictType, orderedDictType, counterType, dequeType)
	defaultDictType.Constructor("(factory=, source=, /, **kwargs)", func(a py.Args) py.Value {
		d, in := &py.Dict{Of: defaultDictType, Factory: a.Or(0, py.None)}, a.In
		if a.Has(0) {
			d.Missing = func(d *py.Dict, key py.Value) py.Value {
				v := in.Call(d.Factory)
				d.Set(key, v)
				return v
			}
		}
		return d.Fill(a, 1)
	})
	m.Func("namedtuple(typename, field_names, *, defaults=)", func(a py.Args) py.Value {
		names := a.V[1]
		if text, ok := names.(py.Str); ok {
			names = py.StrList(strings.Fields(strings.ReplaceAll(string(text), ",", " ")))
		}
		var fields []string
		for name := range py.Each(names) {
			field := py.ToStr(name)
			if !py.IsIdentifier(field) || field[0] == '_' || slices.Contains(fields, field) {
				panic(py.ValueError.Errorf("Type names and field names must be valid identifiers: %s", py.Repr(name)))
			}
			fields = append(fields, field)
		}
		var defaults []py.Value
		if a.Has(2) {
			defaults = py.Collect(a.V[2])
		}
		return py.NewRecordType(a.Str(0), fields, defaults)
	})
}

// Other modules make counters too, so the types cannot wait for an import to be filled in.
func init() {
	defaultDictType.Lacks = "default_factory"
	defaultDictType.Refuse("fromkeys")
	counterType.Refuse("fromkeys __neg__ __pos__ __lt__ __le__ __gt__ __ge__")
	dequeType.Refuse("__add__ __mul__ __rmul__ __lt__ __le__ __gt__ __ge__")
	defineOrderedDict()
	defineCounter()
	defineDeque()
}

func pairsOf(d *py.Dict) []py.Value { return py.Items(py.Special(d, "items")) }

func defineOrderedDict() {
	orderedDictType.Constructor("(source=, /, **kwargs)", func(a py.Args) py.Value { return (&py.Dict{Of: orderedDictType}).Fill(a, 0) })
	orderedDictType.Static("fromkeys(iterable, value=)", func(a py.Args) py.Value {
		return a.In.Call(orderedDictType, a.In.Call(py.DictType.Members["fromkeys"], a.V[0], a.Or(1, py.None)))
	})
	method := py.Methods[*py.Dict](orderedDictType)
	method("popitem(last=)", func(d *py.Dict, a py.Args) py.Value { return d.PopItem(a.V[0] == nil || a.Flag(0)) })
	method("move_to_end(key, last=)", func(d *py.Dict, a py.Args) py.Value {
		v := d.GetItem(a.V[0])
		d.Delete(a.V[0])
		var others py.Tuple
		if a.V[1] != nil && !a.Flag(1) {
			others = pairsOf(d)
			py.Special(d, "clear")
		}
		d.Set(a.V[0], v)
		d.Update(others)
		return nil
	})
	method("__eq__(other)", func(d *py.Dict, a py.Args) py.Value {
		if py.TypeOf(a.V[0]) != orderedDictType {
			return py.NotImplemented
		}
		return py.Bool(py.Equal(py.Tuple(pairsOf(d)), py.Tuple(pairsOf(a.V[0].(*py.Dict)))))
	})
	method("__repr__()", func(d *py.Dict, _ py.Args) py.Value {
		if d.Len() == 0 {
			return py.Str("OrderedDict()")
		}
		return py.Str("OrderedDict(" + py.Repr(py.NewList(pairsOf(d))) + ")")
	})
}

func newCounter() *py.Dict {
	return &py.Dict{Of: counterType, Missing: func(*py.Dict, py.Value) py.Value { return py.Int(0) }}
}

// count adds to, or subtracts from, a counter the items of an iterable or the counts of a dict.
func count(counter *py.Dict, source py.Value, op py.Op) {
	if counts, ok := source.(*py.Dict); ok {
		for key, n := range counts.All() {
			counter.Set(key, py.Binary(op, counter.GetItem(key), n))
		}
	} else if !py.IsNone(source) {
		for key := range py.Each(source) {
			counter.Set(key, py.Binary(op, counter.GetItem(key), py.Int(1)))
		}
	}
}

func mostCommon(counter *py.Dict) []py.Value {
	pairs := pairsOf(counter)
	py.Sort(pairs, func(pair py.Value) py.Value { return pair.(py.Tuple)[1] }, true)
	return pairs
}

// combineCounters keeps the positive results of combining each key's two counts.
func combineCounters(x *py.Dict, other py.Value, combine func(a, b py.Value) py.Value) py.Value {
	if py.TypeOf(other) != counterType {
		return py.NotImplemented
	}
	result, y := newCounter(), other.(*py.Dict)
	for _, key := range slices.Concat(py.Items(x), py.Items(y)) {
		if n := combine(x.GetItem(key), y.GetItem(key)); py.Compare(py.Greater, n, py.Int(0)) {
			result.Set(key, n)
		}
	}
	return result
}

func defineCounter() {
	method := py.Methods[*py.Dict](counterType)
	updater := func(op py.Op) func(*py.Dict, py.Args) py.Value {
		return func(counter *py.Dict, a py.Args) py.Value {
			count(counter, a.V[0], op)
			count(counter, a.Keywords(), op)
			return nil
		}
	}
	counterType.Constructor("(source=, /, **counts)", func(a py.Args) py.Value {
		counter := newCounter()
		updater(py.Add)(counter, a)
		return counter
	})
	method("update(source=, /, **counts)", updater(py.Add))
	method("subtract(source=, /, **counts)", updater(py.Sub))
	method("most_common(n=)", func(counter *py.Dict, a py.Args) py.Value {
		pairs := mostCommon(counter)
		if a.Has(0) {
			pairs = pairs[:min(max(a.Int(0), 0), len(pairs))]
		}
		return py.NewList(pairs)
	})
	method("__eq__(other)", func(counter *py.Dict, a py.Args) py.Value {
		if py.TypeOf(a.V[0]) != counterType {
			return py.NotImplemented
		}
		return py.Bool(!slices.ContainsFunc(slices.Concat(py.Items(counter), py.Items(a.V[0])), func(key py.Value) bool {
			return !py.Equal(counter.GetItem(key), py.GetItem(a.V[0], key))
		}))
	})
	method("total()", func(counter *py.Dict, a py.Args) py.Value {
		return a.In.Call(py.Builtins().Members["sum"], py.Special(counter, "values"))
	})
	method("elements()", func(counter *py.Dict, _ py.Args) py.Value {
		elements := &py.List{}
		for key, n := range counter.All() {
			elements.Append(py.Items(py.Binary(py.Mul, py.Tuple{key}, n))...)
		}
		return py.Iter(elements)
	})
	method("__repr__()", func(counter *py.Dict, _ py.Args) py.Value {
		if counter.Len() == 0 {
			return py.Str("Counter()")
		}
		ranked := &py.Dict{}
		ranked.Update(py.Tuple(mostCommon(counter)))
		return py.Str("Counter(" + py.Repr(ranked) + ")")
	})
	pick := func(order py.Order) func(a, b py.Value) py.Value {
		return func(a, b py.Value) py.Value {
			if py.Compare(order, a, b) {
				return a
			}
			return b
		}
	}
	for name, combine := range map[string]func(a, b py.Value) py.Value{
		"add": func(a, b py.Value) py.Value { return py.Binary(py.Add, a, b) }, "or": pick(py.Greater),
		"sub": func(a, b py.Value) py.Value { return py.Binary(py.Sub, a, b) }, "and": pick(py.Less),
	} {
		method("__"+name+"__(other)", func(counter *py.Dict, a py.Args) py.Value { return combineCounters(counter, a.V[0], combine) })
		method("__i"+name+"__(other)", func(counter *py.Dict, a py.Args) py.Value {
			other := newCounter()
			count(other, a.V[0], py.Add)
			*counter = *combineCounters(counter, other, combine).(*py.Dict)
			return counter
		})
	}
}

type deque struct {
	py.Base
	list   py.List
	maxLen py.Value
	// buffer has room before the items, for as long as they lie in it.
	buffer []py.Value
}

func (*deque) Class() *py.Type  { return dequeType }
func (d *deque) Truth() py.Bool { return d.list.Truth() }

func (d *deque) add(item py.Value, left bool) {
	if left {
		d.prepend(item)
	} else {
		d.list.Append(item)
	}
	if !py.IsNone(d.maxLen) && len(d.list.Items) > py.AsIndex(d.maxLen) {
		d.pop(!left)
	}
}

func (d *deque) prepend(item py.Value) {
	items := d.list.Items
	py.CheckItems(len(items) + 1)
	at := len(d.buffer) - cap(items)
	if at <= 0 || at == len(d.buffer) || &d.buffer[at] != &items[:1][0] {
		at = len(items)/2 + 4
		d.buffer = make([]py.Value, at+len(items)+at)
		copy(d.buffer[at:], items)
	}
	d.buffer[at-1] = item
	d.list.Items = d.buffer[at-1 : at+len(items)]
}

func (d *deque) pop(left bool) (item py.Value) {
	switch items := d.list.Items; {
	case len(items) == 0:
		panic(py.IndexError.Errorf("pop from an empty deque"))
	case left:
		item, d.list.Items = items[0], items[1:]
	default:
		item, d.list.Items = items[len(items)-1], items[:len(items)-1]
	}
	return item
}

func defineDeque() {
	dequeType.Lacks, dequeType.Members["__hash__"] = "insert remove reverse", py.None
	dequeType.Constructor("(iterable=, maxlen=)", func(a py.Args) py.Value {
		d := &deque{maxLen: a.Or(1, py.None)}
		py.Special(d, "extend", a.Or(0, py.Tuple{}))
		return d
	})
	py.SearchMethods(dequeType)
	py.Getters[*deque](dequeType)("maxlen", func(d *deque) py.Value { return d.maxLen })
	method := py.Methods[*deque](dequeType)
	for side, left := range map[string]bool{"": false, "left": true} {
		method("append"+side+"(item)", func(d *deque, a py.Args) py.Value { d.add(a.V[0], left); return nil })
		method("pop"+side+"()", func(d *deque, _ py.Args) py.Value { return d.pop(left) })
		method("extend"+side+"(iterable)", func(d *deque, a py.Args) py.Value {
			for _, item := range py.Collect(a.V[0]) {
				d.add(item, left)
			}
			return nil
		})
	}
	method("rotate(n=)", func(d *deque, a py.Args) py.Value {
		if items := d.list.Items; len(items) > 0 {
			cut := (len(items) - a.IntOr(0, 1)%len(items)) % len(items)
			d.list.Items = slices.Concat(items[cut:], items[:cut])
		}
		return nil
	})
	method("__iadd__(iterable)", func(d *deque, a py.Args) py.Value { py.Special(d, "extend", a.V[0]); return d })
	method("__delitem__(index)", func(d *deque, a py.Args) py.Value { py.SetItem(&d.list, py.Int(a.Int(0)), nil); return nil })
	method("clear()", func(d *deque, _ py.Args) py.Value { d.list.Items, d.buffer = nil, nil; return nil })
	method("copy()", func(d *deque, a py.Args) py.Value { return a.In.Call(dequeType, d, d.maxLen) })
	method("__len__()", func(d *deque, _ py.Args) py.Value { return py.Int(len(d.list.Items)) })
	method("__iter__()", func(d *deque, _ py.Args) py.Value { return py.Iter(&d.list) })
	method("__getitem__(index)", func(d *deque, a py.Args) py.Value { return py.GetItem(&d.list, py.Int(a.Int(0))) })
	method("__setitem__(index, item)", func(d *deque, a py.Args) py.Value { py.SetItem(&d.list, py.Int(a.Int(0)), a.V[1]); return nil })
	method("__eq__(other)", func(d *deque, a py.Args) py.Value {
		other, ok := a.V[0].(*deque)
		return py.Bool(ok && py.Equal(&d.list, &other.list))
	})
	method("__repr__()", func(d *deque, _ py.Args) py.Value {
		if py.IsNone(d.maxLen) {
			return py.Str("deque(" + py.Repr(&d.list) + ")")
		}
		return py.Str("deque(" + py.Repr(&d.list) + ", maxlen=" + py.Repr(d.maxLen) + ")")
	})
}
