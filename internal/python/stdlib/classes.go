package stdlib

import (
	"fmt"
	"maps"
	"strings"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// hint is a name of the typing module. Annotations are never evaluated, so it need only be there.
type hint struct{ py.Base }

var hintType = py.NewType("typing._SpecialForm", py.ObjectType)

func (*hint) Class() *py.Type { return hintType }

func defineTyping(m *py.Module) {
	py.Methods[*hint](hintType)("__getitem__(parameters)", func(h *hint, _ py.Args) py.Value { return h })
	for name := range strings.FieldsSeq("Any Callable Dict Generator Iterable Iterator List Literal Mapping Optional Sequence Set Tuple Type Union") {
		m.Members[name] = &hint{}
	}
	namedTuple := py.NewType("typing.NamedTuple", py.ObjectType)
	namedTuple.Derive = func(class *py.Type, _ []string) *py.Type {
		var defaults []py.Value
		for _, field := range class.Fields {
			if v := class.Members[field]; v != nil {
				defaults = append(defaults, v)
				delete(class.Members, field)
			} else if defaults != nil {
				panic(py.TypeError.Errorf("Non-default namedtuple field %s cannot follow default field", field))
			}
		}
		t := py.NewRecordType(class.Name, class.Fields, defaults)
		maps.Copy(t.Members, class.Members)
		return t
	}
	m.Types(namedTuple)
}

var (
	enumType     = py.NewType("enum.Enum", py.ObjectType)
	enumMetaType = py.NewType("enum.EnumType", py.TypeType)
	// automatic is what auto() returns.
	automatic py.Value = &hint{}
)

// membersOf returns an enumeration's members by name, aliases included.
func membersOf(t *py.Type) *py.Dict { return t.Members["__members__"].(*py.Dict) }

func memberWithValue(t *py.Type, value py.Value) py.Value {
	for _, member := range membersOf(t).All() {
		if py.Is(member, value) || py.Equal(py.GetAttr(member, "value"), value) {
			return member
		}
	}
	return nil
}

func deriveEnum(t *py.Type, names []string) *py.Type {
	for _, hook := range []string{"__init__", "_missing_", "_generate_next_value_"} {
		if t.Members[hook] != nil {
			panic(py.Unsupported("an Enum with %s", hook))
		}
	}
	t.Meta, t.Members["__members__"] = enumMetaType, &py.Dict{}
	var last py.Value = py.Int(0)
	for _, name := range names {
		value := t.Members[name]
		if strings.HasPrefix(name, "__") || py.IsDescriptor(value) {
			continue
		}
		if value == automatic {
			value = py.Binary(py.Add, last, py.Int(1))
		}
		member := memberWithValue(t, value)
		if last = value; member == nil {
			fresh := py.NewInstance(t)
			fresh.SetAttr("name", py.Str(name))
			fresh.SetAttr("value", value)
			member = fresh
		}
		t.Members[name] = member
		membersOf(t).Set(py.Str(name), member)
	}
	t.Constructor("(value)", func(a py.Args) py.Value {
		member := memberWithValue(t, a.V[0])
		if member == nil {
			panic(py.ValueError.Errorf("%s is not a valid %s", py.Repr(a.V[0]), t.Name))
		}
		return member
	})
	return t
}

func defineEnum(m *py.Module) {
	m.Types(enumType)
	m.Func("auto()", func(py.Args) py.Value { return automatic })
	enumType.Derive, enumType.Lacks = deriveEnum, "_name_ _value_ _member_map_ _member_names_ _value2member_map_"
	qualified := func(member py.Value) string {
		return py.TypeOf(member).Name + "." + py.AsStr(py.GetAttr(member, "name"))
	}
	method := py.Methods[py.Value](enumType)
	method("__str__()", func(member py.Value, _ py.Args) py.Value { return py.Str(qualified(member)) })
	method("__format__(spec)", func(member py.Value, a py.Args) py.Value {
		return py.Str(py.Format(py.Str(py.ToStr(member)), a.Str(0)))
	})
	method("__repr__()", func(member py.Value, _ py.Args) py.Value {
		return py.Str(fmt.Sprintf("<%s: %s>", qualified(member), py.Repr(py.GetAttr(member, "value"))))
	})
	canonical := func(t *py.Type) (members []py.Value) {
		for name, member := range membersOf(t).All() {
			if py.Equal(py.GetAttr(member, "name"), name) {
				members = append(members, member)
			}
		}
		return members
	}
	classMethod := py.Methods[*py.Type](enumMetaType)
	classMethod("__iter__()", func(t *py.Type, _ py.Args) py.Value { return py.Over(canonical(t)) })
	classMethod("__len__()", func(t *py.Type, _ py.Args) py.Value { return py.Int(len(canonical(t))) })
	classMethod("__getitem__(name)", func(t *py.Type, a py.Args) py.Value { return membersOf(t).GetItem(a.V[0]) })
	classMethod("__contains__(member)", func(t *py.Type, a py.Args) py.Value {
		if !py.TypeOf(a.V[0]).Extends(enumType) {
			panic(py.TypeError.Errorf("unsupported operand type(s) for 'in': '%s' and 'EnumType'", py.TypeOf(a.V[0]).Name))
		}
		return py.Bool(py.TypeOf(a.V[0]) == t)
	})
}
