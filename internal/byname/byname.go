// Package byname finds a schema's fields by name in constant time. The schema's
// own methods search, so calling them for each of its fields is quadratic.
package byname

import (
	"strings"
	"unicode"

	"github.com/penstock-etl/penstock/schema"
)

// Fields gives the answers of a schema whose names change only through Append.
type Fields struct {
	schema *schema.Schema
	// folded has -1 for a name that several fields share.
	exact, folded map[string]int
}

// Of indexes a schema. A nil one has no fields.
func Of(s *schema.Schema) *Fields {
	if s == nil {
		s = schema.New()
	}
	x := &Fields{schema: s, exact: make(map[string]int, len(s.Fields)), folded: make(map[string]int, len(s.Fields))}
	for i, f := range s.Fields {
		x.note(f.Name, i)
	}
	return x
}

// Append adds a field to the schema.
func (x *Fields) Append(f *schema.Field) {
	x.note(f.Name, len(x.schema.Fields))
	x.schema.Fields = append(x.schema.Fields, f)
}

func (x *Fields) note(name string, i int) {
	if _, taken := x.exact[name]; !taken {
		x.exact[name] = i
	}
	key := Fold(name)
	if _, taken := x.folded[key]; taken {
		i = -1
	}
	x.folded[key] = i
}

// Exact returns the position of the first field of that very name, or -1.
func (x *Fields) Exact(name string) int {
	if i, ok := x.exact[name]; ok {
		return i
	}
	return -1
}

// Index is [schema.Schema.Index].
func (x *Fields) Index(name string) int {
	if i := x.Exact(name); i >= 0 {
		return i
	}
	if i, ok := x.folded[Fold(name)]; ok {
		return i
	}
	return -1
}

// Lacks reports whether no field has a name, in any letter case. Index also fails for one that several have.
func (x *Fields) Lacks(name string) bool {
	_, found := x.folded[Fold(name)]
	return !found
}

// Find is [schema.Schema.Find].
func (x *Fields) Find(name string) (int, error) {
	if i := x.Index(name); i >= 0 {
		return i, nil
	}
	return x.schema.Find(name)
}

// Fold gives one text for all that [strings.EqualFold] takes as equal.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, name)
}
