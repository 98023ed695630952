package object

import (
	"cmp"
	"slices"
	"strings"
)

// Instance is an instance of a script's class, or a plain object.
type Instance struct {
	Base
	class *Type
	Attrs Dict
}

// NewInstance returns an instance with no attributes.
func NewInstance(class *Type) *Instance { return &Instance{class: class} }

// Class returns the instance's class.
func (o *Instance) Class() *Type { return o.class }

// GetAttr returns an attribute of the instance itself.
func (o *Instance) GetAttr(name string) Value {
	if name == "__dict__" {
		return &o.Attrs
	}
	return o.Attrs.Get(Str(name))
}

// SetAttr sets an attribute of the instance itself.
func (o *Instance) SetAttr(name string, v Value) {
	for t := o.class; t.Members["__slots__"] != nil && !Contains(t.Members["__slots__"], Str(name)); t = t.Parent {
		if t.Parent == ObjectType {
			panic(AttributeError.Errorf("'%s' object has no attribute '%s'", TypeName(o), name))
		}
	}
	setOwnAttr(o, &o.Attrs, name, v)
}

func setOwnAttr(owner Value, attrs *Dict, name string, v Value) {
	if v != nil {
		attrs.Set(Str(name), v)
	} else if attrs.Delete(Str(name)) == nil {
		panic(AttributeError.Errorf("'%s' object has no attribute '%s'", TypeName(owner), name))
	}
}

// Truth asks __bool__ or __len__.
func (o *Instance) Truth() Bool { return specialTruth(o) }

// Truth asks __bool__ or __len__.
func (e *Exception) Truth() Bool { return specialTruth(e) }

func specialTruth(v Value) Bool {
	for _, name := range []string{"__bool__", "__len__"} {
		if answer := Special(v, name); answer != nil {
			return answer.Truth()
		}
	}
	return true
}

// UnsupportedSpecials are the special names that a class may not define, because nothing here would heed them.
var UnsupportedSpecials = []string{
	"__new__", "__del__", "__getattribute__", "__delattr__", "__get__", "__set__", "__delete__", "__set_name__",
	"__init_subclass__", "__class_getitem__", "__instancecheck__", "__subclasscheck__", "__index__", "__bytes__",
}

// NewClass returns a script's class. Members has a value for each of names, which is nil if the body never assigned it.
func (in *Interp) NewClass(name string, parent Value, names []string, members []Value, fields []string) *Type {
	base, ok := parent.(*Type)
	if !ok || base.New != nil || base.Fixed() && base != ObjectType && !base.Extends(BaseException) && base.Derive == nil {
		panic(Unsupported("classes derived from %s", cmp.Or(base, TypeOf(parent)).Name))
	}
	t := &Type{Name: name, Module: "__main__", Parent: base, Members: map[string]Value{}, Fields: fields, in: in}
	var assigned []string
	for i, member := range members {
		if member != nil {
			t.Members[names[i]], assigned = member, append(assigned, names[i])
		}
	}
	if t.Members["__eq__"] != nil && t.Members["__hash__"] == nil {
		t.Members["__hash__"] = None
	}
	if base.Derive != nil {
		return base.Derive(t, assigned)
	}
	return t
}

func (t *Type) instantiate(in *Interp, args []Value, names []string) Value {
	var self Value
	switch {
	case t.Extends(BaseException):
		self = t.With(args[:len(args)-len(names)]...)
	case t.Fixed() && t != ObjectType:
		panic(Unsupported("calling %s", t.Name))
	default:
		self = NewInstance(t)
	}
	initializer := t.Lookup("__init__")
	if initializer == ObjectType.Members["__init__"] && len(args) > 0 {
		panic(TypeError.Errorf("%s() takes no arguments", t.Name))
	}
	in.CallNamed(initializer, slices.Concat([]Value{self}, args), names)
	return self
}

type (
	property struct {
		Base
		in       *Interp
		get, set Value
	}
	staticMethod struct {
		Base
		fn Value
	}
	classMethod struct {
		Base
		fn Value
	}
	super struct {
		Base
		class *Type
		self  Value
	}
)

var (
	propertyType = NewType("property", ObjectType)
	superType    = NewType("super", ObjectType)
)

func (*property) Class() *Type { return propertyType }
func (*super) Class() *Type    { return superType }

func (p *property) read(owner Value) Value {
	if TypeOf(owner).Lookup("__getattr__") != nil {
		panic(Unsupported("properties in a class with __getattr__"))
	}
	return p.in.Call(p.get, owner)
}

func (s *super) GetAttr(name string) Value {
	member := s.class.Parent.Lookup(name)
	if p, ok := member.(*property); ok {
		return p.read(s.self)
	}
	if t, ok := s.self.(*Type); ok {
		return bind(member, nil, t)
	}
	return bind(member, s.self, TypeOf(s.self))
}

func (*super) SetAttr(name string, _ Value) {
	panic(AttributeError.Errorf("'super' object has no attribute '%s'", name))
}

// union is int | str.
type union struct {
	Base
	types Tuple
}

// unite returns the union of types, unions and None, or nil for other operands.
func unite(a, b Value) Value {
	u := &union{types: Tuple{a, b}}
	for i, operand := range u.types {
		switch operand.(type) {
		case *Type, *union:
		default:
			if !IsNone(operand) || IsNone(a) && IsNone(b) {
				return nil
			}
			u.types[i] = NoneType
		}
	}
	return u
}

// isInstance is isinstance(v, classes).
func isInstance(v, classes Value) bool { return isSubclass(TypeOf(v), classes) }

func isSubclass(t *Type, classes Value) bool {
	switch c := classes.(type) {
	case *Type:
		return t.Extends(c)
	case Tuple:
		return slices.ContainsFunc(c, func(class Value) bool { return isSubclass(t, class) })
	case *union:
		return isSubclass(t, c.types)
	}
	if strings.HasPrefix(TypeName(classes), "typing.") {
		panic(Unsupported("isinstance with the names of typing"))
	}
	panic(TypeError.Errorf("isinstance() arg 2 must be a type, a tuple of types, or a union"))
}

func init() {
	Methods[Value](ObjectType)("__init__()", func(Value, Args) Value { return nil })
	superType.Parent = nil // so that object's members do not hide those of the class
	superType.Constructor("(type, object)", func(a Args) Value {
		class, ok := a.V[0].(*Type)
		if !ok {
			panic(TypeError.Errorf("super() argument 1 must be a type, not %s", TypeName(a.V[0])))
		}
		return &super{class: class, self: a.V[1]}
	})
	propertyType.Lacks = "getter deleter fget fset fdel"
	propertyType.Constructor("(fget, fset=)", func(a Args) Value { return &property{in: a.In, get: a.V[0], set: a.V[1]} })
	Methods[*property](propertyType)("setter(fset)", func(p *property, a Args) Value { return &property{in: a.In, get: p.get, set: a.V[0]} })
}
