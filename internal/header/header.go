// Package header matches the fields of a schema to the column names of a file.
//
// A field takes the column that its source, or else its name, spells exactly.
// Failing that it takes the one that differs only in letter case and outer
// spaces, and failing that, the one that differs in spaces, underscores and
// hyphens anywhere. Two columns that fit equally well are an error.
package header

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
)

// Missing stands for the column of a field that the file lacks.
const Missing = -1

// keys turn a name into what is compared, from the strictest to the loosest.
var keys = [...]func(string) string{
	func(name string) string { return name },
	fold,
	func(name string) string {
		return strings.Map(func(r rune) rune {
			if r == '_' || r == '-' || unicode.IsSpace(r) {
				return -1
			}
			return r
		}, fold(name))
	},
}

func fold(name string) string { return strings.ToLower(norm.NFC.String(trim(name))) }

func trim(name string) string {
	return strings.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' })
}

func loosest(name string) string { return cmp.Or(keys[len(keys)-1](name), name) }

// Matcher finds the columns of some fields. It is safe for concurrent use.
type Matcher struct {
	fields []*schema.Field
	wanted map[string]int // how many fields have each loosest key
}

// NewMatcher returns a matcher for the fields.
func NewMatcher(fields []*schema.Field) *Matcher {
	m := &Matcher{fields: fields, wanted: map[string]int{}}
	for _, f := range fields {
		m.wanted[loosest(columnOf(f))]++
	}
	return m
}

func columnOf(f *schema.Field) string { return cmp.Or(f.Source, f.Name) }

// Score returns how many fields a row names, which tells a header from a title.
func (m *Matcher) Score(names []string) int {
	score, seen := 0, map[string]bool{}
	for _, name := range names {
		if key := loosest(name); m.wanted[key] > 0 && !seen[key] {
			score, seen[key] = score+m.wanted[key], true
		}
	}
	return score
}

// Match returns the column of each field, and the names of the columns that no
// field takes. A field with a default may be [Missing]. A column with no name
// answers to the one that [Names] gives it.
func (m *Matcher) Match(names []string) (columns []int, undeclared []string, err error) {
	columns = make([]int, len(m.fields))
	for i := range columns {
		columns[i] = Missing
	}
	taken := make([]bool, len(names))
	for _, key := range keys {
		free := map[string][]int{}
		for column, name := range names {
			if !taken[column] {
				name = key(orPosition(name, column))
				free[name] = append(free[name], column)
			}
		}
		for i, f := range m.fields {
			if columns[i] != Missing {
				continue
			}
			switch found := free[key(columnOf(f))]; len(found) {
			case 0:
			case 1:
				columns[i], taken[found[0]] = found[0], true
			default:
				return nil, nil, DoubledError{columnOf(f), found[0], found[1]}
			}
		}
	}
	for column, name := range names {
		if !taken[column] && trim(name) != "" {
			undeclared = append(undeclared, trim(name))
		}
	}
	return columns, undeclared, m.lacking(columns, undeclared)
}

func (m *Matcher) lacking(columns []int, undeclared []string) error {
	var lacks []string
	for i, f := range m.fields {
		if columns[i] == Missing && f.Default == nil {
			lacks = append(lacks, columnOf(f))
		}
	}
	if len(lacks) == 0 {
		return nil
	}
	message := "the header has no column " + List(lacks)
	if nearest := mistake.Nearest(lacks[0], undeclared); nearest != "" {
		message += fmt.Sprintf("; did you mean %q?", nearest)
	} else if len(undeclared) > 0 {
		message += "; it has " + List(undeclared)
	}
	return errors.New(message)
}

// DoubledError says that two columns, counted from 0, fit one name equally well.
type DoubledError struct {
	Name          string
	First, Second int
}

func (e DoubledError) Error() string {
	return fmt.Sprintf("the header has %q twice, as columns %d and %d", e.Name, e.First+1, e.Second+1)
}

// List quotes the first few names, for a message.
func List(names []string) string {
	const most = 8
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}

// Names returns the field names for a file with no schema: its own without outer
// spaces, and column_3 for a third column that has none.
func Names(cells []string) ([]string, error) {
	names, seen := make([]string, len(cells)), make(map[string]int, len(cells))
	for column, cell := range cells {
		name := trim(orPosition(cell, column))
		if first, ok := seen[name]; ok {
			return nil, DoubledError{name, first, column}
		}
		names[column], seen[name] = name, column
	}
	return names, nil
}

func orPosition(name string, column int) string {
	if trim(name) == "" {
		return "column_" + strconv.Itoa(column+1)
	}
	return name
}
