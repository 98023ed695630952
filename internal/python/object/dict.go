package object

import (
	"iter"
	"slices"
)

// Dict is dict, or one of its library subclasses. Its zero value is an empty dict.
type Dict struct {
	Base
	table
	// Of is the subclass, or nil.
	Of *Type
	// Factory makes a defaultdict's missing values.
	Factory Value
	// Missing, if set, answers for a key that is not there.
	Missing func(d *Dict, key Value) Value
}

// NewDict returns a dict with room for size items.
func NewDict(size int) *Dict { return &Dict{table: table{entries: make([]entry, 0, size)}} }

// Class returns dict or the subclass.
func (d *Dict) Class() *Type {
	if d.Of != nil {
		return d.Of
	}
	return DictType
}

// Truth reports whether the dict has items.
func (d *Dict) Truth() Bool { return d.table.Truth() }

// Get returns the value for key, or nil.
func (d *Dict) Get(key Value) Value {
	if e := d.find(Hash(key), key); e != nil {
		return e.value
	}
	return nil
}

// Set stores a value.
func (d *Dict) Set(key, value Value) { d.put(Hash(key), key, value) }

// Delete removes key and returns its value, or nil.
func (d *Dict) Delete(key Value) Value {
	e := d.find(Hash(key), key)
	if e == nil {
		return nil
	}
	value := e.value
	d.remove(e)
	return value
}

// GetItem is d[key].
func (d *Dict) GetItem(key Value) Value {
	if v := d.Get(key); v != nil {
		return v
	}
	if d.Missing != nil {
		return d.Missing(d, key)
	}
	panic(KeyError.With(key))
}

// SetItem is d[key] = v, or del d[key] if v is nil.
func (d *Dict) SetItem(key, v Value) {
	if v != nil {
		d.Set(key, v)
	} else if d.Delete(key) == nil && (d.Missing == nil || d.Factory != nil) { // a Counter forgives it
		panic(KeyError.With(key))
	}
}

// All ranges over the keys and values in order.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i := d.first; i < len(d.entries); i++ {
			if e := &d.entries[i]; e.key != nil && !yield(e.key, e.value) {
				return
			}
		}
	}
}

// Copy returns a shallow copy of the same class.
func (d *Dict) Copy() *Dict {
	c := *d
	c.table = d.clone()
	return &c
}

// WithValues returns a dict with the keys of d, from which none was ever deleted, and the given
// values. It hashes nothing, which makes it the fast way to build many rows.
func (d *Dict) WithValues(values []Value) *Dict {
	c := d.Copy()
	for i, v := range values {
		c.entries[i].value = v
	}
	return c
}

// IsMapping reports whether v is a dict or has keys() like one.
func IsMapping(v Value) bool { return TypeOf(v).Lookup("keys") != nil }

// Update adds the items of a mapping or of an iterable of pairs.
func (d *Dict) Update(source Value) {
	if other, ok := source.(*Dict); ok {
		if d.live == 0 {
			d.table = other.clone()
			return
		}
		for _, e := range other.entries {
			if e.key != nil {
				d.put(e.hash, e.key, e.value)
			}
		}
		return
	}
	if IsMapping(source) {
		for key := range Each(Special(source, "keys")) {
			d.Set(key, GetItem(source, key))
		}
		return
	}
	i := 0
	for item := range Each(source) {
		if _, isSequence := AsSequence(item); !isSequence && tryIter(item) == nil {
			panic(TypeError.Errorf("cannot convert dictionary update sequence element #%d to a sequence", i))
		}
		pair := Items(item)
		if len(pair) != 2 {
			panic(ValueError.Errorf("dictionary update sequence element #%d has length %d; 2 is required", i, len(pair)))
		}
		d.Set(pair[0], pair[1])
		i++
	}
}

// Fill updates d from the parameters (source=, /, **kwargs), of which source is at the given index.
func (d *Dict) Fill(a Args, source int) *Dict {
	if a.V[source] != nil {
		d.Update(a.V[source])
	}
	d.Update(a.Keywords())
	return d
}

// PopItem removes the last or the first item.
func (d *Dict) PopItem(last bool) Value {
	if d.live == 0 {
		panic(KeyError.Errorf("popitem(): dictionary is empty"))
	}
	e := &d.entries[d.first]
	if last {
		e = &d.entries[len(d.entries)-1]
	}
	item := pairOf(e)
	d.remove(e)
	return item
}

func pairOf(e *entry) Value { return Tuple{e.key, e.value} }

func (d *Dict) equal(other *Dict, depth int) bool {
	return d.live == other.live && !slices.ContainsFunc(d.entries, func(e entry) bool {
		if e.key == nil {
			return false
		}
		twin := other.find(e.hash, e.key)
		return twin == nil || !same(e.value, twin.value, depth)
	})
}

// view is what keys(), values() and items() return.
type view struct {
	Base
	class *Type
	dict  *Dict
	pick  func(*entry) Value
}

func (v *view) Class() *Type { return v.class }
func (v *view) Truth() Bool  { return v.dict.Truth() }

var (
	keysType   = NewType("dict_keys", ObjectType)
	valuesType = NewType("dict_values", ObjectType)
	itemsType  = NewType("dict_items", ObjectType)
)

func defineView(name string, class *Type, pick func(*entry) Value) {
	Methods[*Dict](DictType)(name+"()", func(d *Dict, _ Args) Value { return &view{class: class, dict: d, pick: pick} })
	method := Methods[*view](class)
	method("__len__()", func(v *view, _ Args) Value { return Int(v.dict.live) })
	method("__iter__()", func(v *view, _ Args) Value { return v.dict.iterator(pick) })
	method("__reversed__()", func(v *view, _ Args) Value { return reversed(NewList(Items(v))) })
	method("__repr__()", func(v *view, _ Args) Value {
		name := class.Name
		if v.dict.Class().Name == "OrderedDict" {
			name = "o" + name
		}
		return Str(name + "(" + Repr(NewList(Items(v))) + ")")
	})
	if class != valuesType {
		class.Members["__hash__"] = None
		defineSetOperators(class)
	}
}

func init() {
	defineView("keys", keysType, func(e *entry) Value { return e.key })
	defineView("values", valuesType, func(e *entry) Value { return e.value })
	defineView("items", itemsType, pairOf)
	Methods[*view](keysType)("__contains__(key)", func(v *view, a Args) Value { return Bool(v.dict.Get(a.V[0]) != nil) })
	Methods[*view](itemsType)("__contains__(item)", func(v *view, a Args) Value {
		pair, ok := asTuple(a.V[0])
		return Bool(ok && len(pair) == 2 && v.dict.Get(pair[0]) != nil && Same(v.dict.Get(pair[0]), pair[1]))
	})

	DictType.Members["__hash__"] = None
	DictType.Constructor("(source=, /, **kwargs)", func(a Args) Value { return new(Dict).Fill(a, 0) })
	DictType.Static("fromkeys(iterable, value=)", func(a Args) Value {
		d := &Dict{}
		for key := range Each(a.V[0]) {
			d.Set(key, a.Or(1, None))
		}
		return d
	})
	method := Methods[*Dict](DictType)
	method("get(key, default=)", func(d *Dict, a Args) Value {
		if v := d.Get(a.V[0]); v != nil {
			return v
		}
		return a.V[1]
	})
	method("setdefault(key, default=)", func(d *Dict, a Args) Value {
		v := d.Get(a.V[0])
		if v == nil {
			v = a.Or(1, None)
			d.Set(a.V[0], v)
		}
		return v
	})
	method("pop(key, default=)", func(d *Dict, a Args) Value {
		if v := d.Delete(a.V[0]); v != nil {
			return v
		}
		if a.V[1] == nil {
			panic(KeyError.With(a.V[0]))
		}
		return a.V[1]
	})
	method("popitem()", func(d *Dict, _ Args) Value { return d.PopItem(true) })
	method("update(source=, /, **kwargs)", func(d *Dict, a Args) Value { d.Fill(a, 0); return nil })
	method("clear()", func(d *Dict, _ Args) Value { d.table = table{}; return nil })
	method("copy()", func(d *Dict, _ Args) Value { return d.Copy() })
	method("__reversed__()", func(d *Dict, _ Args) Value { return reversed(NewList(Items(d))) })
	method("__ior__(other)", func(d *Dict, a Args) Value { d.Update(a.V[0]); return d })
	method("__or__(other)", func(d *Dict, a Args) Value {
		other, ok := a.V[0].(*Dict)
		if !ok {
			return NotImplemented
		}
		merged := d.Copy()
		if d.Of == nil && (other.Missing == nil || other.Factory != nil) { // any subclass but Counter has its way
			merged.Of, merged.Factory, merged.Missing = other.Of, other.Factory, other.Missing
		}
		merged.Update(a.V[0])
		return merged
	})
}
