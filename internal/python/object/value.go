// Package object is Python's data model for the embedded engine: values, operators, methods,
// classes, exceptions and the built-in functions.
//
// Every value is a starlark.Value, so that Starlark's virtual machine can hold it, but none of
// Starlark's operations is ever applied to one: they differ from Python's in ways that go unnoticed.
// The core types are handled by type switches. Library types and users' classes take part through
// Python's special methods, such as __add__, in their [Type].
//
// The rule is CPython's answer or a refusal. A Python exception is a panic with an [*Exception],
// which scripts may catch. What we have not built, or a limit reached, is a panic with an [*Abort],
// which they cannot: an "except Exception" must not turn a gap of ours into a different answer.
// Neither leaves [Interp.Run], through which all Python code is entered.
//
// Built-in types, functions and modules never change and are shared by all interpreters. Other
// values belong to one [Interp], and so to one goroutine.
package object

import (
	"unsafe"

	"go.starlark.net/starlark"
)

// The types whose representation and truth are the same in Starlark.
type (
	// Value is any Python value. A nil Value means "absent", never None.
	Value = starlark.Value
	// Bool is bool.
	Bool = starlark.Bool
	// Float is float.
	Float = starlark.Float
	// Str is str, and always holds valid UTF-8.
	Str = starlark.String
	// Bytes is bytes.
	Bytes = starlark.Bytes
	// Tuple is tuple.
	Tuple = starlark.Tuple
)

// Python's constants.
const (
	None  = starlark.None
	True  = starlark.True
	False = starlark.False
)

// Object is a value that is not of a core scalar type or a tuple.
type Object interface {
	Value
	Class() *Type
}

// Base supplies the methods that Starlark asks of a value. Only Truth is ever used.
type Base struct{}

func (Base) String() string { return "<python object>" }

// Type is part of starlark.Value; see [TypeOf] for the Python type.
func (Base) Type() string { return "python object" }

// Freeze is part of starlark.Value.
func (Base) Freeze() {}

// Truth is true unless a type says otherwise.
func (Base) Truth() Bool { return true }

// Hash is part of starlark.Value; see [Hash] for Python's.
func (Base) Hash() (uint32, error) { return 0, nil }

// singleton is a value that has only an identity.
type singleton struct {
	Base
	name  string
	class *Type
}

// Class returns the singleton's type.
func (s *singleton) Class() *Type { return s.class }

var (
	// NotImplemented is what an operator's method returns to let the other operand try.
	NotImplemented Value = &singleton{name: "NotImplemented", class: NewType("NotImplementedType", ObjectType)}
	// OpaqueTraceback stands for a traceback object, which scripts can only pass on.
	OpaqueTraceback Value = &singleton{name: "<traceback object>", class: &Type{Name: "traceback", Lacks: "tb_frame tb_lasti tb_lineno tb_next"}}
	ellipsis        Value = &singleton{name: "Ellipsis", class: NewType("ellipsis", ObjectType)}
)

// The core types.
var (
	ObjectType = NewType("object", nil)
	TypeType   = NewType("type", ObjectType)
	NoneType   = NewType("NoneType", ObjectType)
	IntType    = NewType("int", ObjectType)
	boolType   = NewType("bool", IntType)
	FloatType  = NewType("float", ObjectType)
	StrType    = NewType("str", ObjectType)
	bytesType  = NewType("bytes", ObjectType)
	tupleType  = NewType("tuple", ObjectType)
	ListType   = NewType("list", ObjectType)
	DictType   = NewType("dict", ObjectType)
)

// TypeOf is type(v).
func TypeOf(v Value) *Type {
	switch v := v.(type) {
	case Str:
		return StrType
	case Int, BigInt:
		return IntType
	case Float:
		return FloatType
	case starlark.NoneType:
		return NoneType
	case Bool:
		return boolType
	case Tuple:
		return tupleType
	case Bytes:
		return bytesType
	case Object:
		return v.Class()
	}
	return ObjectType
}

// TypeName is the name by which messages call v's type.
func TypeName(v Value) string {
	t := TypeOf(v)
	if t.in == nil && t.Module != "" {
		return t.Module + "." + t.Name
	}
	return t.Name
}

// IsNone reports whether v is None or absent.
func IsNone(v Value) bool {
	_, none := v.(starlark.NoneType)
	return none || v == nil
}

// Is is Python's "is". Equal numbers and strings count as one object, which the language permits.
func Is(a, b Value) bool {
	switch x := a.(type) {
	case Tuple:
		y, ok := b.(Tuple)
		return ok && len(x) == len(y) && (len(x) == 0 || &x[0] == &y[0])
	case Float: // a NaN is itself and no other NaN, which decides whether a container holds it
		_, isFloat := b.(Float) // 0.0 shares its address with None and False
		return a == b || isFloat && address(a) == address(b)
	}
	return a == b
}

// address returns the data word of an interface.
func address(v Value) uintptr { return (*[2]uintptr)(unsafe.Pointer(&v))[1] }

// newStr returns a str of a size, and its bytes for the caller to fill. They lie right behind its
// header, so one allocation serves both, and the collector need not look into it.
func newStr(size int) (Value, []byte) {
	if size == 0 {
		return Str(""), nil
	}
	const word, headerWords = int(unsafe.Sizeof(uintptr(0))), 2
	block := make([]uintptr, headerWords+(size+word-1)/word)
	header, text := (*Str)(unsafe.Pointer(&block[0])), (*byte)(unsafe.Pointer(&block[headerWords]))
	*header = Str(unsafe.String(text, size))
	return Box(header), unsafe.Slice(text, size)
}

// StrOf is Str(text) for a result that is wanted as a Value.
func StrOf(text []byte) Value {
	s, own := newStr(len(text))
	copy(own, text)
	return s
}

// Box returns the str at a place that never changes again. A conversion would allocate a copy of
// its header, so parts of one text are better put side by side and boxed where they are.
func Box(s *Str) Value {
	var v Value = Str("")
	(*[2]unsafe.Pointer)(unsafe.Pointer(&v))[1] = unsafe.Pointer(s)
	return v
}
