package object

import (
	"slices"
	"strings"
)

// Record is an instance of a named tuple type.
type Record struct {
	Base
	Of    *Type
	Items Tuple
}

// Class returns the named tuple type.
func (r *Record) Class() *Type { return r.Of }

// Truth reports whether the record has fields.
func (r *Record) Truth() Bool { return len(r.Items) > 0 }

// NewRecordType returns a named tuple type, whose last fields have the given defaults.
func NewRecordType(name string, fields []string, defaults []Value) *Type {
	t, required := NewType(name, tupleType), len(fields)-len(defaults)
	signature := Signature{Name: name + ".__new__", Params: fields, Optional: make([]bool, len(fields)), Positional: len(fields)}
	for i, field := range fields {
		signature.Optional[i] = i >= required
		Getters[*Record](t)(field, func(r *Record) Value { return r.Items[i] })
	}
	t.New = &Builtin{Signature: signature, fn: func(a Args) Value {
		r := &Record{Of: t, Items: slices.Clone(a.V)}
		for i, fallback := range defaults {
			r.Items[required+i] = a.Or(required+i, fallback)
		}
		return r
	}}
	t.Lacks, t.Members["_fields"] = "_field_defaults", Tuple(StrList(fields).Items)
	t.Static("_make(iterable)", func(a Args) Value { return a.In.Call(t, Items(a.V[0])...) })
	asDict := func(r *Record) *Dict {
		d := NewDict(len(fields))
		for i, field := range fields {
			d.Set(Str(field), r.Items[i])
		}
		return d
	}
	method := Methods[*Record](t)
	method("_asdict()", func(r *Record, _ Args) Value { return asDict(r) })
	method("_replace(**changes)", func(r *Record, a Args) Value {
		changed := asDict(r)
		changed.Update(a.Keywords())
		return a.In.CallWith(t, nil, changed)
	})
	method("__repr__()", func(r *Record, _ Args) Value { return FieldsRepr(name, asDict(r)) })
	return t
}

// FieldsRepr writes name(field=value, ...).
func FieldsRepr(name string, fields *Dict) Value {
	var parts []string
	for field, v := range fields.All() {
		parts = append(parts, AsStr(field)+"="+Repr(v))
	}
	return Str(name + "(" + strings.Join(parts, ", ") + ")")
}
