// Package structs moves rows between batches and Go structs.
//
// Reflection looks at a struct once, for the offset and the Go type of each
// member. A [Decoder] or an [Encoder] then reads and writes members through
// pointers. A member is only ever paired with a column of its own kind; every
// other conversion is left to package cast.
package structs

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/penstock-etl/penstock/schema"
)

// holder is how a member holds its value, and so how it says NULL.
type holder uint8

const (
	plain   holder = iota
	pointer        // nil is NULL
	flagged        // as in sql.NullString: the value, and then Valid
	slice          // a []byte, of which nil is NULL
)

// member is a struct field that stands for a column.
type member struct {
	name   string // of the column
	label  string // for messages, as in Order.Price
	offset uintptr
	holder holder
	valid  uintptr      // the offset of a flagged member's Valid
	goType reflect.Type // of the value inside the holder
	own    schema.Field // the type that holds every value of goType
	tagged *schema.Field
}

func (m *member) isTime() bool    { return m.own.Type == schema.Timestamp }
func (m *member) isDecimal() bool { return m.own.Type == schema.Decimal }

// members lists the exported fields of a struct, with those of embedded structs.
func members(t reflect.Type) ([]*member, error) {
	if _, isValue := ownField(t); isValue || t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("got rows of type %s, want a struct with a field for each column", t)
	}
	found, errs := collect(t, 0)
	if len(found) == 0 && len(errs) == 0 {
		errs = append(errs, fmt.Errorf("%s has no exported field", t))
	}
	return found, errors.Join(errs...)
}

func collect(t reflect.Type, base uintptr) (found []*member, errs []error) {
	for f := range t.Fields() {
		tag := f.Tag.Get("penstock")
		name, declared, _ := strings.Cut(tag, ",")
		m := &member{name: cmp.Or(name, f.Name), label: cmp.Or(t.Name(), "struct") + "." + f.Name, offset: base + f.Offset}
		switch isValue := m.classify(f.Type); {
		case tag == "-" || !f.IsExported() && !f.Anonymous:
		case f.Anonymous && (!isValue || m.holder == flagged) && f.Type.Kind() == reflect.Struct:
			inner, innerErrs := collect(f.Type, m.offset)
			found, errs = append(found, inner...), append(errs, innerErrs...)
		case !isValue:
			errs = append(errs, fmt.Errorf("%s: no column holds a %s; tag the field `penstock:\"-\"` to leave it out", m.label, f.Type))
		default:
			if err := m.declare(declared); err != nil {
				errs = append(errs, fmt.Errorf("%s: tag: %w", m.label, err))
			}
			found = append(found, m)
		}
	}
	return found, errs
}

// classify reports whether a column can hold the type.
func (m *member) classify(t reflect.Type) (ok bool) {
	switch {
	case t.Kind() == reflect.Pointer:
		m.holder, t = pointer, t.Elem()
	case t.Kind() == reflect.Slice:
		m.holder = slice
	case t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Name == "Valid" && t.Field(1).Type.Kind() == reflect.Bool:
		m.holder, m.valid, t = flagged, t.Field(1).Offset, t.Field(0).Type
	}
	m.own, ok = ownField(t)
	m.goType, m.own.Name, m.own.Nullable = t, m.name, m.holder != plain
	return ok
}

// declare reads the type that a tag gives after the name.
func (m *member) declare(declared string) (err error) {
	if declared == "" {
		return nil
	}
	if m.tagged, err = schema.ParseField(schema.Field{Name: m.name}.String() + declared); err == nil {
		m.tagged.Nullable = m.tagged.Nullable || m.own.Nullable && !strings.Contains(strings.ToUpper(declared), "NOT")
	}
	return err
}

var integerTypes = map[uintptr]schema.Type{1: schema.TinyInt, 2: schema.SmallInt, 4: schema.Integer, 8: schema.BigInt}

func ownField(t reflect.Type) (schema.Field, bool) {
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return schema.Field{Type: schema.Bit}, true
	case reflect.Int <= kind && kind <= reflect.Uint64:
		return schema.Field{Type: integerTypes[t.Size()], Unsigned: kind >= reflect.Uint}, true
	case kind == reflect.Float32:
		return schema.Field{Type: schema.Real}, true
	case kind == reflect.Float64:
		return schema.Field{Type: schema.Double}, true
	case kind == reflect.String:
		return schema.Field{Type: schema.VarChar}, true
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return schema.Field{Type: schema.VarBinary}, true
	case kind == reflect.Array && t.Elem().Kind() == reflect.Uint8 && t.Len() > 0:
		return schema.Field{Type: schema.Binary, Length: t.Len()}, true
	case kind == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]()):
		return schema.Field{Type: schema.Timestamp, Timezone: true}, true
	case kind == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[apd.Decimal]()):
		return schema.Field{Type: schema.Decimal}, true
	}
	return schema.Field{}, false
}

var separators = strings.NewReplacer("_", "", " ", "", "-", "")

// match returns the position of a name or, failing that, of the only one that
// differs in case and separators alone, as CustomerID does from customer_id.
func match(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	alike := func(other string) bool { return strings.EqualFold(separators.Replace(other), separators.Replace(name)) }
	i := slices.IndexFunc(names, alike)
	if i >= 0 && slices.ContainsFunc(names[i+1:], alike) {
		return -1
	}
	return i
}
