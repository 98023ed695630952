// Package osh reads and writes the schema files of DataStage's engine:
//
//	record {delim=','} (id: int32; name: nullable string[max=20];)
//
// Exports use the same notation for the properties of a file or a column.
package osh

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/schema"
)

// MaxSize is the longest schema that is read.
const MaxSize = 16 << 20

// Parse reads a schema.
func Parse(source string) (*design.Table, error) {
	if len(source) > MaxSize {
		return nil, fmt.Errorf("it is over %d MiB, too large for a schema", MaxSize>>20)
	}
	s := &scanner{source: source, rest: source}
	if !s.keyword("record") {
		s.fail("the word record")
	}
	table := &design.Table{}
	nullable := s.nullability(false)
	// Some generators put the columns in braces too, so only the first name tells.
	ahead := *s
	if ahead.accept("{") && ahead.word() != "" && !ahead.accept(":") || strings.HasPrefix(ahead.rest, "}") {
		table.Format = s.braced()
	}
	closing := ")"
	if s.accept("{") {
		closing = "}"
	} else {
		s.expect("(")
	}
	for s.err == nil && !s.accept(closing) {
		table.Columns = append(table.Columns, s.column(nullable))
		if !s.accept(";") && !strings.HasPrefix(s.rest, closing) {
			s.fail("; or " + closing)
		}
	}
	if s.accept(";"); s.more() {
		s.fail("the end of the schema")
	}
	return table, s.err
}

// Properties reads a list such as "delim=',', quote=double", with or without
// its braces. What cannot be read becomes a [design.Unreadable] setting.
func Properties(source string) design.Settings {
	s := &scanner{source: source, rest: source}
	list := append(s.braced(), s.properties(0)...)
	if s.more() {
		s.fail("a property")
	}
	if s.err != nil {
		list.Add(design.Unreadable, s.err.Error())
	}
	return list
}

// Unquote reads one value such as ',' or '\n'. Text that is not in quotes stays as it is.
func Unquote(value string) string {
	s := &scanner{source: value, rest: value}
	if text := s.value(); s.err == nil && s.rest == "" && strings.ContainsAny(value, `'"`) {
		return text
	}
	return value
}

func (s *scanner) nullability(otherwise bool) bool {
	switch {
	case s.keyword("nullable"):
		return true
	case s.keyword("not_nullable"), s.keyword("not") && s.keyword("nullable"):
		return false
	}
	return otherwise
}

// engineTypes maps the engine's types to ODBC's, for those with no length or with a fixed one.
var engineTypes = map[string]schema.Type{
	"int8": schema.TinyInt, "int16": schema.SmallInt, "int32": schema.Integer, "int64": schema.BigInt,
	"uint8": schema.TinyInt, "uint16": schema.SmallInt, "uint32": schema.Integer, "uint64": schema.BigInt,
	"sfloat": schema.Real, "dfloat": schema.Double, "decimal": schema.Decimal,
	"date": schema.Date, "time": schema.Time, "timestamp": schema.Timestamp,
	"string": schema.Char, "ustring": schema.NChar, "raw": schema.Binary,
}

func (s *scanner) column(nullable bool) *design.Column {
	c := &design.Column{Name: s.value()}
	if c.Name == "" {
		s.fail("a column's name")
	}
	if s.accept("[") {
		s.word()
		s.expect("]")
		c.Nested = true
	}
	s.expect(":")
	s.columnType(c, nullable)
	c.Properties = s.braced()
	return c
}

// Type reads a type alone, such as "nullable decimal[10,2]".
func Type(source string) (*design.Column, error) {
	s, c := &scanner{source: source, rest: source}, &design.Column{}
	if s.columnType(c, false); s.more() {
		s.fail("the end of the type")
	}
	return c, s.err
}

func (s *scanner) columnType(c *design.Column, nullable bool) {
	c.Nullable = s.nullability(nullable)
	before := s.rest
	name := strings.ToLower(s.word())
	if c.Type = engineTypes[name]; c.Type == "" {
		s.rest = strings.TrimSpace(before)
		s.fail("a type such as int32, decimal[10,2] or string[max=20]; Penstock's rows have no subrecords")
	}
	c.Unsigned = strings.HasPrefix(name, "uint")
	if !s.accept("[") {
		return
	}
	for position := 0; s.err == nil && !s.accept("]"); position++ {
		switch word := strings.ToLower(s.word()); {
		case word == "microseconds":
			c.Microseconds = true
		case word == "timezone":
			c.Timezone = true
		case (word == "max" || word == "variable_max") && design.Varying[c.Type] != "":
			s.expect("=")
			c.Type, c.Length = design.Varying[c.Type], s.number(s.word())
		case word == "padchar" && s.accept("="):
			s.value()
		case position == 0:
			c.Length = s.number(word)
		default:
			c.Scale = s.number(word)
		}
		s.accept(",")
	}
}

func (s *scanner) number(word string) int {
	n, err := strconv.ParseUint(word, 10, 31)
	if err != nil {
		s.rest = s.source[len(s.source)-len(s.rest)-min(len(word), len(s.source)-len(s.rest)):]
		s.fail("a length")
	}
	return int(n)
}
