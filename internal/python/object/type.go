package object

import (
	"cmp"
	"slices"
	"strings"
)

// Type is a class, built in or defined by a script. Inheritance is single.
type Type struct {
	Base
	Name, Module string
	Parent       *Type
	// Members holds methods, properties and class attributes.
	Members map[string]Value
	// New makes an instance, and is nil for a type that scripts cannot call.
	New Callable
	// Lacks lists, between spaces, the attributes that CPython has and we do not.
	Lacks string
	// Fields names the annotated attributes of a script's class, in order.
	Fields []string
	// Derive, if set, lets scripts subclass a built-in type. It gets each new subclass and the names of
	// its members in order, and returns the class to use.
	Derive func(class *Type, names []string) *Type
	// Meta, if set, is the class's own type.
	Meta *Type
	also *Type   // a second base class, which adds no members
	in   *Interp // set for a script's class
}

// NewType returns a built-in type with no members. The name may start with its module's.
func NewType(name string, parent *Type) *Type {
	t := &Type{Name: name, Parent: parent, Members: map[string]Value{}}
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		t.Module, t.Name = name[:dot], name[dot+1:]
	}
	return t
}

// AlsoA makes t count as a subclass of another type too, and returns t.
func (t *Type) AlsoA(other *Type) *Type {
	t.also = other
	return t
}

// Class returns type, or the metaclass.
func (t *Type) Class() *Type { return cmp.Or(t.Meta, TypeType) }

// Lookup finds a member of t or its ancestors, or returns nil.
func (t *Type) Lookup(name string) Value {
	for ; t != nil; t = t.Parent {
		if v, ok := t.Members[name]; ok {
			return v
		}
	}
	return nil
}

// Extends reports whether t is other or descends from it.
func (t *Type) Extends(other *Type) bool {
	for ; t != nil; t = t.Parent {
		if t == other || t.also != nil && t.also.Extends(other) {
			return true
		}
	}
	return false
}

// Fixed reports whether t is built in, so that its members never change.
func (t *Type) Fixed() bool { return t.in == nil }

// Call makes an instance.
func (t *Type) Call(in *Interp, args []Value, names []string) Value {
	if t.New != nil {
		return t.New.Call(in, args, names)
	}
	return t.instantiate(in, args, names)
}

// Constructor sets what calling t does. The signature is as for [NewFunc], without a name.
func (t *Type) Constructor(params string, fn func(Args) Value) { t.New = NewFunc(t.Name+params, fn) }

// Static adds a function that takes no instance.
func (t *Type) Static(signature string, fn func(Args) Value) {
	f := NewFunc(signature, fn)
	t.Members[f.Name] = f
}

// Refuse gives t methods, named between spaces, that refuse to run. It is for the operators and
// overrides that CPython has and we do not, whose mere absence would give another answer.
func (t *Type) Refuse(names string) {
	for name := range strings.FieldsSeq(names) {
		t.Static(name+"(*args, **kwargs)", func(Args) Value { panic(Unsupported("%s.%s", t.Name, name)) })
	}
}

// Methods returns a function that adds methods to t, whose instances are of Go type T.
// Signatures are as for [NewFunc] and leave out self.
func Methods[T Value](t *Type) func(signature string, fn func(T, Args) Value) {
	return func(signature string, fn func(T, Args) Value) {
		f := NewFunc(strings.Replace(signature, "(", "(self, /, ", 1), func(a Args) Value {
			return fn(a.V[0].(T), Args{In: a.In, V: a.V[1:]})
		})
		f.owner = t
		t.Members[f.Name] = f
	}
}

// Getters returns a function that adds read-only attributes to t.
func Getters[T Value](t *Type) func(name string, get func(T) Value) {
	return func(name string, get func(T) Value) {
		t.Members[name] = &getter{get: func(v Value) Value { return get(v.(T)) }}
	}
}

type getter struct {
	Base
	get func(Value) Value
}

// Dynamic is an object whose attributes are not all members of its type.
type Dynamic interface {
	// GetAttr returns nil for an attribute that is not there.
	GetAttr(name string) Value
	// SetAttr deletes the attribute if v is nil.
	SetAttr(name string, v Value)
}

// GetAttr is v.name.
func GetAttr(v Value, name string) Value {
	if found := findAttr(v, name); found != nil {
		return found
	}
	if t, ok := v.(*Type); ok {
		panic(AttributeError.Errorf("type object '%s' has no attribute '%s'", t.Name, name))
	}
	panic(AttributeError.Errorf("'%s' object has no attribute '%s'", TypeName(v), name))
}

// findAttr is v.name, or nil if CPython would have no such attribute either.
func findAttr(v Value, name string) Value {
	t := TypeOf(v)
	member := t.Lookup(name)
	switch m := member.(type) {
	case *getter:
		return m.get(v)
	case *property:
		return m.read(v)
	}
	if dynamic, ok := v.(Dynamic); ok && (member == nil || !t.Fixed()) {
		if own := dynamic.GetAttr(name); own != nil {
			return own
		}
	}
	if member != nil {
		return bind(member, v, t)
	}
	if fallback := Special(v, "__getattr__", Str(name)); fallback != nil {
		return fallback
	}
	t.refuseIfLacking(name)
	return nil
}

func (t *Type) refuseIfLacking(name string) {
	scalar := t == NoneType || t == FloatType || t.Extends(IntType)
	if (scalar || !t.Fixed()) && slices.Contains(containerMethods, name) {
		return
	}
	for c := t; c != nil; c = c.Parent {
		if strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__") || slices.Contains(strings.Fields(c.Lacks), name) {
			panic(Unsupported("%s.%s", t.Name, name))
		}
	}
}

// bind turns a member of t into an attribute of self, or of t itself if self is nil.
func bind(member, self Value, t *Type) Value {
	switch m := member.(type) {
	case *staticMethod:
		return m.fn
	case *classMethod:
		return &boundMethod{fn: m.fn, self: t}
	}
	if self != nil && IsMethod(member) {
		return &boundMethod{fn: member, self: self}
	}
	return member
}

// IsMethod reports whether a member of a type takes the instance as its first argument.
func IsMethod(member Value) bool {
	switch m := member.(type) {
	case *Function:
		return true
	case *Builtin:
		return m.owner != nil
	}
	return false
}

// IsDescriptor reports whether a member of a class is a function or property of any kind.
func IsDescriptor(member Value) bool {
	switch member.(type) {
	case *property, *staticMethod, *classMethod:
		return true
	}
	return IsMethod(member)
}

// SetAttr is v.name = value, or del v.name if value is nil.
func SetAttr(v Value, name string, value Value) {
	t := TypeOf(v)
	dynamic, ok := v.(Dynamic)
	if !t.Fixed() {
		if p, isProperty := t.Lookup(name).(*property); isProperty {
			if p.set == nil || value == nil {
				panic(AttributeError.Errorf("property '%s' of '%s' object has no setter", name, t.Name))
			}
			t.in.Call(p.set, v, value)
			return
		}
		if value != nil && Special(v, "__setattr__", Str(name), value) != nil {
			return
		}
	}
	switch {
	case ok:
		dynamic.SetAttr(name, value)
	case t.Lookup(name) != nil:
		panic(AttributeError.Errorf("attribute '%s' of '%s' objects is not writable", name, TypeName(v)))
	default:
		t.refuseIfLacking(name)
		panic(AttributeError.Errorf("'%s' object has no attribute '%s'", TypeName(v), name))
	}
}

// GetAttr returns a class attribute.
func (t *Type) GetAttr(name string) Value {
	member := t.Lookup(name)
	if member == nil {
		t.refuseIfLacking(name)
	}
	return bind(member, nil, t)
}

// SetAttr changes an attribute of a script's class.
func (t *Type) SetAttr(name string, v Value) {
	switch {
	case t.Fixed():
		panic(TypeError.Errorf("cannot set '%s' attribute of immutable type '%s'", name, t.Name))
	case v == nil:
		delete(t.Members, name)
	default:
		t.Members[name] = v
	}
}

// Special calls one of v's special methods, and returns nil if it has none by that name.
// The special methods of built-in types get no interpreter in their [Args].
func Special(v Value, name string, args ...Value) Value {
	t := TypeOf(v)
	switch m := t.Lookup(name).(type) {
	case *Function:
		return m.in.Call(m, append([]Value{v}, args...)...)
	case *Builtin:
		if t.in != nil { // a dataclass's method, which recurses if an instance holds itself
			caller := t.in.pushFrame(name)
			result := t.in.Call(m, append([]Value{v}, args...)...)
			t.in.popFrame(caller)
			return result
		}
		return m.Call(nil, append([]Value{v}, args...), nil)
	}
	return nil
}

// Module is an imported module.
type Module struct {
	Base
	Name    string
	Members map[string]Value
}

var moduleType = NewType("module", ObjectType)

// Class returns the type of modules.
func (*Module) Class() *Type { return moduleType }

// Func adds a function to the module. See [NewFunc].
func (m *Module) Func(signature string, fn func(Args) Value) {
	f := NewFunc(signature, fn)
	m.Members[f.Name] = f
}

// Types adds types to the module.
func (m *Module) Types(types ...*Type) {
	for _, t := range types {
		m.Members[t.Name] = t
	}
}

// GetAttr returns a member. Whether a missing one is a slip or a gap of ours is unknown, so it is refused.
func (m *Module) GetAttr(name string) Value {
	v := m.Members[name]
	if v == nil {
		panic(Unsupported("%s.%s", m.Name, name))
	}
	return v
}

// SetAttr refuses, since modules are shared.
func (m *Module) SetAttr(name string, _ Value) { panic(Unsupported("changing %s.%s", m.Name, name)) }

func init() {
	Getters[Value](ObjectType)("__class__", func(v Value) Value { return TypeOf(v) })
	Getters[*Type](TypeType)("__name__", func(t *Type) Value { return Str(t.Name) })
	TypeType.Lacks = "mro"
	TypeType.Constructor("(object, *rest)", func(a Args) Value {
		if len(a.Rest(1)) > 0 {
			panic(Unsupported("type() with three arguments"))
		}
		return TypeOf(a.V[0])
	})
}
