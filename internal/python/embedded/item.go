package embedded

import (
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/byname"
	"github.com/penstock-etl/penstock/internal/python/columns"
	"github.com/penstock-etl/penstock/internal/python/host"
	py "github.com/penstock-etl/penstock/internal/python/object"
)

// layout names the slots of an item.
type layout struct {
	names []string
	// owner is what messages call an item that can have no other names. It is empty if more may be added.
	owner string
	// known is what such messages suggest from.
	known    []string
	readOnly bool
	// exact and folded have the first slot of each name before indexed.
	exact, folded map[string]int
	indexed       int
}

// mostSearched is the number of names up to which a search beats a map.
const mostSearched = 32

// find prefers a name as written to one in another letter case.
func (l *layout) find(name string) int {
	if len(l.names) > mostSearched {
		return l.lookUp(name)
	}
	if slot := slices.Index(l.names, name); slot >= 0 {
		return slot
	}
	return slices.IndexFunc(l.names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (l *layout) lookUp(name string) int {
	if l.exact == nil {
		l.exact, l.folded = map[string]int{}, map[string]int{}
	}
	note := func(slots map[string]int, key string) {
		if _, taken := slots[key]; !taken {
			slots[key] = l.indexed
		}
	}
	for ; l.indexed < len(l.names); l.indexed++ {
		note(l.exact, l.names[l.indexed])
		note(l.folded, byname.Fold(l.names[l.indexed]))
	}
	if slot, ok := l.exact[name]; ok {
		return slot
	}
	if slot, ok := l.folded[byname.Fold(name)]; ok {
		return slot
	}
	return -1
}

// item is _input, output, or one of _ctx's. A slot that is not set is nil, and reads as None.
type item struct {
	py.Base
	*layout
	values []py.Value
}

var itemType = py.NewType("SyncScriptItem", py.ObjectType)

func newItem(l *layout) *item { return &item{layout: l, values: make([]py.Value, len(l.names))} }

func (*item) Class() *py.Type { return itemType }

func (it *item) Truth() py.Bool {
	return py.Bool(slices.ContainsFunc(it.values, func(v py.Value) bool { return v != nil }))
}

func (it *item) Layout() *[]string    { return &it.names }
func (it *item) Slot(name string) int { return it.find(name) }

func (it *item) GetSlot(slot int) py.Value {
	if v := it.values[slot]; v != nil {
		return v
	}
	return py.None
}

func (it *item) SetSlot(slot int, v py.Value) {
	it.mustBeWritable()
	it.values[slot] = v
}

func (it *item) mustBeWritable() {
	if it.readOnly {
		panic(py.TypeError.Errorf("this item is read-only"))
	}
}

// cutPosition splits "tags#2" or "tags#", which has position 0. It reports false for other names.
func cutPosition(name string) (base string, position int, ok bool) {
	base, digits, found := strings.Cut(name, "#")
	position, err := strconv.Atoi("0" + digits)
	return base, position, found && err == nil
}

// valuesOf returns an attribute as the list of its values.
func valuesOf(v py.Value) []py.Value {
	if items, ok := py.AsSequence(v); ok {
		return slices.Clone(items)
	}
	if py.IsNone(v) {
		return nil
	}
	return []py.Value{v}
}

// read raises the given class for a name that the item cannot have.
func (it *item) read(name string, missing *py.Type) py.Value {
	if slot := it.find(name); slot >= 0 {
		return it.GetSlot(slot)
	}
	if prefix, ok := strings.CutSuffix(name, "*"); ok {
		family := &py.Dict{}
		for slot, member := range it.names {
			if it.values[slot] != nil && len(member) >= len(prefix) && strings.EqualFold(member[:len(prefix)], prefix) {
				family.Set(py.Str(member[len(prefix):]), it.values[slot])
			}
		}
		return family
	}
	switch base, position, ok := cutPosition(name); {
	case ok && position == 0:
		return py.NewList(valuesOf(it.read(base, missing)))
	case ok:
		if values := valuesOf(it.read(base, missing)); position <= len(values) {
			return values[position-1]
		}
	case it.owner != "":
		panic(host.NoSuchField(missing, it.owner, name, it.known))
	}
	return py.None
}

// write sets an attribute, or unsets it if v is nil.
func (it *item) write(name string, v py.Value, missing *py.Type) {
	it.mustBeWritable()
	slot := it.find(name)
	switch base, position, positional := cutPosition(name); {
	case slot >= 0:
		it.values[slot] = v
	case positional && v != nil:
		values := valuesOf(it.read(base, missing))
		if position == 0 {
			position = len(values) + 1
		}
		py.CheckItems(position)
		for len(values) < position {
			values = append(values, py.None)
		}
		values[position-1] = v
		it.write(base, py.NewList(values), missing)
	case it.owner != "":
		panic(host.NoSuchField(missing, it.owner, name, it.known))
	default:
		it.names, it.values = append(it.names, name), append(it.values, v)
	}
}

func (it *item) GetAttr(name string) py.Value {
	if strings.HasPrefix(name, "__") {
		return nil
	}
	return it.read(name, py.AttributeError)
}

func (it *item) SetAttr(name string, v py.Value)  { it.write(name, v, py.AttributeError) }
func (it *item) GetItem(key py.Value) py.Value    { return it.read(py.AsStr(key), py.KeyError) }
func (it *item) SetItem(key py.Value, v py.Value) { it.write(py.AsStr(key), v, py.KeyError) }

func (it *item) has(name string) bool {
	slot := it.find(name)
	return slot >= 0 && it.values[slot] != nil
}

func (it *item) dict() *py.Dict {
	d := py.NewDict(len(it.values))
	for slot, v := range it.values {
		if v != nil {
			d.Set(py.Str(it.names[slot]), v)
		}
	}
	return d
}

func (it *item) update(attributes *py.Dict) {
	for name, v := range attributes.All() {
		it.SetItem(name, v)
	}
}

func init() {
	itemType.Members["__hash__"] = py.None
	method := py.Methods[*item](itemType)
	method("get(attr, default=)", func(it *item, a py.Args) py.Value {
		if a.V[1] != nil && !it.has(a.Str(0)) {
			return a.V[1]
		}
		return it.GetItem(a.V[0])
	})
	method("clear()", func(it *item, _ py.Args) py.Value { it.mustBeWritable(); clear(it.values); return nil })
	method("update(source=, /, **attributes)", func(it *item, a py.Args) py.Value { it.update(new(py.Dict).Fill(a, 0)); return nil })
	method("copy()", func(it *item, _ py.Args) py.Value { return it.dict() })
	method("__contains__(attr)", func(it *item, a py.Args) py.Value { return py.Bool(it.has(a.Str(0))) })
	method("__len__()", func(it *item, _ py.Args) py.Value { return py.Int(it.dict().Len()) })
	method("__iter__()", func(it *item, _ py.Args) py.Value { return py.Iter(it.dict()) })
	method("__repr__()", func(it *item, _ py.Args) py.Value { return py.Str(columns.JSON(it.dict())) })
	for _, view := range []string{"keys", "values", "items"} {
		method(view+"()", func(it *item, _ py.Args) py.Value { return py.Special(it.dict(), view) })
	}
}
