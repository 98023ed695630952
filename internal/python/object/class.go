package object

import "slices"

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
func (o *Instance) SetAttr(name string, v Value) { setOwnAttr(o, &o.Attrs, name, v) }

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

// NewClass returns a script's class. Its parent is nil if it names none.
func (in *Interp) NewClass(name string, parent Value, members map[string]Value, fields []string) *Type {
	base := ObjectType
	if parent != nil {
		t, ok := parent.(*Type)
		if !ok || t.New != nil || t.Fixed() && t != ObjectType && !t.Extends(BaseException) {
			panic(Unsupported("classes derived from %s", Repr(parent)))
		}
		base = t
	}
	if members["__eq__"] != nil && members["__hash__"] == nil {
		members["__hash__"] = None
	}
	return &Type{Name: name, Module: "__main__", Parent: base, Members: members, Fields: fields, in: in}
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

func (s *super) GetAttr(name string) Value {
	member := s.class.Parent.Lookup(name)
	if p, ok := member.(*property); ok {
		return s.class.in.Call(p.get, s.self)
	}
	if t, ok := s.self.(*Type); ok {
		return bind(member, nil, t)
	}
	return bind(member, s.self, TypeOf(s.self))
}

func (*super) SetAttr(name string, _ Value) {
	panic(AttributeError.Errorf("'super' object has no attribute '%s'", name))
}

// IsInstance is isinstance(v, classes).
func IsInstance(v, classes Value) bool { return isSubclass(TypeOf(v), classes) }

func isSubclass(t *Type, classes Value) bool {
	switch c := classes.(type) {
	case *Type:
		return t.Extends(c)
	case Tuple:
		return slices.ContainsFunc(c, func(class Value) bool { return isSubclass(t, class) })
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
	propertyType.Constructor("(fget, fset=)", func(a Args) Value { return &property{get: a.V[0], set: a.V[1]} })
	Methods[*property](propertyType)("setter(fset)", func(p *property, a Args) Value { return &property{get: p.get, set: a.V[0]} })
}
