package stdlib

import (
	"slices"
	"strings"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// fieldFactory is field(default_factory=...).
type fieldFactory struct {
	py.Base
	create py.Value
}

var frozenInstanceError = py.NewType("dataclasses.FrozenInstanceError", py.AttributeError)

// fieldsMember is the class attribute that lists a dataclass's fields, inherited ones first.
const fieldsMember = "__match_args__"

func fieldValues(v py.Value) *py.Dict {
	names := py.TypeOf(v).Lookup(fieldsMember)
	if names == nil {
		panic(py.TypeError.Errorf("must be called on dataclass instances"))
	}
	values := &py.Dict{}
	for name := range py.Each(names) {
		values.Set(name, py.GetAttr(v, py.AsStr(name)))
	}
	return values
}

func fieldTuple(v py.Value) py.Tuple { return py.Items(py.Special(fieldValues(v), "values")) }

func makeDataclass(t *py.Type, frozen, ordered bool) {
	var names []py.Value
	if inherited := t.Lookup(fieldsMember); inherited != nil {
		names = py.Collect(inherited)
	}
	for _, name := range t.Fields {
		if !slices.Contains(names, py.Value(py.Str(name))) {
			names = append(names, py.Str(name))
		}
	}
	t.Members[fieldsMember] = py.Tuple(names)
	params := make([]string, len(names))
	for i, name := range names {
		if params[i] = py.AsStr(name); t.Lookup(params[i]) != nil {
			params[i] += "="
		}
	}
	method := func(signature string, fn func(*py.Instance, py.Args) py.Value) {
		if name, _, _ := strings.Cut(signature, "("); t.Members[name] == nil {
			py.Methods[*py.Instance](t)(signature, fn)
		}
	}
	method("__init__("+strings.Join(params, ", ")+")", func(self *py.Instance, a py.Args) py.Value {
		for i, name := range names {
			v := a.Or(i, t.Lookup(py.AsStr(name)))
			if factory, ok := v.(*fieldFactory); ok {
				v = a.In.Call(factory.create)
			}
			self.Attrs.Set(name, v)
		}
		py.Special(self, "__post_init__")
		return nil
	})
	method("__repr__()", func(self *py.Instance, _ py.Args) py.Value {
		return py.FieldsRepr(self.Class().Name, fieldValues(self))
	})
	comparison := func(name string, holds func(a, b py.Value) bool) {
		method(name+"(other)", func(self *py.Instance, a py.Args) py.Value {
			if py.TypeOf(a.V[0]) != self.Class() {
				return py.NotImplemented
			}
			return py.Bool(holds(fieldTuple(self), fieldTuple(a.V[0])))
		})
	}
	comparison("__eq__", py.Equal)
	for order := py.Less; ordered && order <= py.GreaterEqual; order++ {
		comparison(order.Method(), func(a, b py.Value) bool { return py.Compare(order, a, b) })
	}
	if frozen {
		method("__hash__()", func(self *py.Instance, _ py.Args) py.Value { return py.Int(py.Hash(fieldTuple(self))) })
		method("__setattr__(name, value)", func(_ *py.Instance, a py.Args) py.Value {
			panic(frozenInstanceError.Errorf("cannot assign to field '%s'", a.Str(0)))
		})
	} else if t.Members["__hash__"] == nil {
		t.Members["__hash__"] = py.None
	}
}

func defineDataclasses(m *py.Module) {
	m.Types(frozenInstanceError)
	m.Func("dataclass(cls=, /, *, frozen=, order=, slots=)", func(a py.Args) py.Value {
		frozen, ordered := a.Flag(1), a.Flag(2)
		decorate := py.NewFunc("dataclass(cls)", func(a py.Args) py.Value {
			t, ok := a.V[0].(*py.Type)
			if !ok || t.Fixed() || t.Extends(py.BaseException) {
				panic(py.Unsupported("a dataclass made from %s", py.Repr(a.V[0])))
			}
			makeDataclass(t, frozen, ordered)
			return t
		})
		if a.Has(0) {
			return a.In.Call(decorate, a.V[0])
		}
		return decorate
	})
	m.Func("field(*, default=, default_factory=)", func(a py.Args) py.Value {
		if a.V[1] != nil {
			return &fieldFactory{create: a.V[1]}
		}
		if a.V[0] == nil {
			panic(py.Unsupported("field() without a default"))
		}
		return a.V[0]
	})
	m.Func("replace(obj, /, **changes)", func(a py.Args) py.Value {
		values := fieldValues(a.V[0])
		values.Update(a.Keywords())
		return a.In.CallWith(py.TypeOf(a.V[0]), nil, values)
	})
	m.Func("asdict(obj)", func(a py.Args) py.Value {
		c := &copier{copies: map[py.Value]py.Value{}}
		c.inner = func(v py.Value) py.Value {
			if py.TypeOf(v).Lookup(fieldsMember) != nil {
				v = fieldValues(v)
			}
			return c.copy(v)
		}
		return c.copy(fieldValues(a.V[0]))
	})
}
