// Package schema describes the rows on a link: an ordered list of named fields,
// each of one of the 23 ODBC types.
//
// Building a schema never fails. A wrong type, a doubled name or an option
// that a type lacks is kept, with the line that made it, until
// [Schema.Validate] reports them all; a flow does that before it runs.
//
// A field is not nullable unless it says so, and a value that does not fit its
// field is rejected rather than cut, wrapped or rounded.
package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/mistake"
)

// Schema is an ordered list of fields. The zero value is an empty schema.
type Schema struct {
	Fields []*Field

	mistakes mistake.List
}

// New returns a schema of the fields.
func New(fields ...*Field) *Schema {
	s := &Schema{Fields: fields}
	if slices.Contains(fields, nil) { // as from a Field call with a wrong name
		s.Fields = slices.DeleteFunc(slices.Clone(fields), func(f *Field) bool { return f == nil })
		s.mistakes.Addf(mistake.Caller(), "a field of the schema is nil")
	}
	return s
}

// Of returns a schema of fields in the short form of [ParseField].
func Of(fields ...string) *Schema { return New().AddFields(fields...) }

// AddField appends a field and returns it for further editing.
func (s *Schema) AddField(t Type, name string, options ...Option) *Field {
	f := NewField(t, name, options...)
	s.Fields = append(s.Fields, f)
	return f
}

// AddFields appends fields in the short form of [ParseField].
func (s *Schema) AddFields(fields ...string) *Schema {
	for _, text := range fields {
		f := NewField("", "")
		if err := f.UnmarshalText([]byte(text)); err != nil {
			s.mistakes.Addf(f.At, "%s", err)
			continue
		}
		s.Fields = append(s.Fields, f)
	}
	return s
}

// Append adds copies of the fields of other, and keeps its mistakes.
func (s *Schema) Append(other *Schema) *Schema {
	if other == nil {
		s.mistakes.Addf(mistake.Caller(), "cannot append a nil schema")
		return s
	}
	clone := other.Clone()
	s.Fields = append(s.Fields, clone.Fields...)
	s.mistakes = append(s.mistakes, clone.mistakes...)
	return s
}

// RemoveField removes the named field. An unknown name is a mistake.
func (s *Schema) RemoveField(name string) *Schema {
	if i, err := s.Find(name); err != nil {
		s.mistakes.Addf(mistake.Caller(), "cannot remove: %s", err)
	} else {
		s.Fields = slices.Delete(s.Fields, i, i+1)
	}
	return s
}

// SelectFields returns a new schema with copies of the named fields, in this
// schema's order. An unknown name is a mistake of the new schema.
func (s *Schema) SelectFields(names ...string) *Schema {
	selected := &Schema{mistakes: slices.Clone(s.mistakes)}
	wanted := make([]bool, len(s.Fields))
	for _, name := range names {
		if i, err := s.Find(name); err != nil {
			selected.mistakes.Addf(mistake.Caller(), "cannot select: %s", err)
		} else {
			wanted[i] = true
		}
	}
	for i, f := range s.Fields {
		if wanted[i] {
			selected.Fields = append(selected.Fields, f.Clone())
		}
	}
	return selected
}

// Clone returns a copy that shares nothing with the schema.
func (s *Schema) Clone() *Schema { return s.mapped((*Field).Clone) }

// Downstream returns the schema as later links inherit it; see [Field.Downstream].
func (s *Schema) Downstream() *Schema { return s.mapped((*Field).Downstream) }

func (s *Schema) mapped(each func(*Field) *Field) *Schema {
	result := &Schema{Fields: make([]*Field, len(s.Fields)), mistakes: slices.Clone(s.mistakes)}
	for i, f := range s.Fields {
		result.Fields[i] = each(f)
	}
	return result
}

// Index returns the position of the named field, or -1. An exact match comes
// first; failing that, the only field whose name differs in letter case alone.
func (s *Schema) Index(name string) int {
	if i := slices.IndexFunc(s.Fields, func(f *Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	caseless := func(f *Field) bool { return strings.EqualFold(f.Name, name) }
	i := slices.IndexFunc(s.Fields, caseless)
	if i >= 0 && slices.ContainsFunc(s.Fields[i+1:], caseless) {
		return -1
	}
	return i
}

// Find is like [Schema.Index], with an error that offers the nearest name.
func (s *Schema) Find(name string) (int, error) {
	if i := s.Index(name); i >= 0 {
		return i, nil
	}
	if alike := slices.DeleteFunc(s.Names(), func(other string) bool { return !strings.EqualFold(other, name) }); len(alike) > 1 {
		return -1, mistake.Ambiguous(fmt.Sprintf("column %q could be %q or %q; spell it as one of them", name, alike[0], alike[1]))
	}
	if first, _, several := strings.Cut(name, ","); several && s.Index(first) >= 0 {
		return -1, fmt.Errorf("unknown column %q; write a list in brackets, as [%s]", name, name)
	}
	return -1, errors.New(mistake.Unknown("column", name, s.Names()))
}

// Field returns the field that [Schema.Index] finds, or nil.
func (s *Schema) Field(name string) *Field {
	if i := s.Index(name); i >= 0 {
		return s.Fields[i]
	}
	return nil
}

// Names returns the names of the fields in order.
func (s *Schema) Names() []string {
	names := make([]string, len(s.Fields))
	for i, f := range s.Fields {
		names[i] = f.Name
	}
	return names
}

// Equal reports whether both schemas have equal fields in the same order.
func (s *Schema) Equal(other *Schema) bool {
	return slices.EqualFunc(s.Fields, other.Fields, (*Field).Equal)
}

// String lists the fields in their short form.
func (s *Schema) String() string {
	fields := make([]string, len(s.Fields))
	for i, f := range s.Fields {
		fields[i] = f.String()
	}
	return "(" + strings.Join(fields, ", ") + ")"
}
