package design

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/schema"
)

// Column is a column as DataStage declares it.
type Column struct {
	Name, Description string
	// Type is an ODBC name. Its meaning is DataStage's: see [Column.Field].
	Type          schema.Type
	Length, Scale int
	Nullable, Key bool
	Unsigned      bool
	// Microseconds and Timezone extend a time or timestamp.
	Microseconds, Timezone bool
	// Nested marks a vector, or a member of a subrecord.
	Nested bool

	// Derivation is Link.Column, an expression, or a stage's own word such as RecCount().
	Derivation string
	// KeyExpression is what a Lookup compares this column of its reference link with.
	KeyExpression string
	// Properties are those of a schema file: the column's layout, and how to generate it.
	Properties Settings

	Annotation *ColumnAnnotation
}

// sqlTypes maps the type codes of classic exports to their names.
var sqlTypes = map[int]schema.Type{
	-10: schema.LongNVarChar, -9: schema.NVarChar, -8: schema.NChar, -7: schema.Bit, -6: schema.TinyInt,
	-5: schema.BigInt, -4: schema.LongVarBinary, -3: schema.VarBinary, -2: schema.Binary, -1: schema.LongVarChar,
	0: schema.Unknown, 1: schema.Char, 2: schema.Numeric, 3: schema.Decimal, 4: schema.Integer, 5: schema.SmallInt,
	6: schema.Float, 7: schema.Real, 8: schema.Double, 9: schema.Date, 10: schema.Time, 11: schema.Timestamp, 12: schema.VarChar,
}

// TypeOf reads an ODBC type from its name, its name in flow JSON, or its code.
func TypeOf(written string) schema.Type {
	if code, err := strconv.Atoi(written); err == nil {
		return cmp.Or(sqlTypes[code], schema.Type(written))
	}
	switch name := strings.ToUpper(strings.TrimSpace(written)); name {
	case "WCHAR":
		return schema.NChar
	case "WVARCHAR":
		return schema.NVarChar
	case "WLONGVARCHAR":
		return schema.LongNVarChar
	default:
		return schema.Type(name)
	}
}

// Varying maps the fixed-length types to what they are without a length.
var Varying = map[schema.Type]schema.Type{schema.Char: schema.VarChar, schema.NChar: schema.NVarChar, schema.Binary: schema.VarBinary}

// Field returns the field that holds the same values, with no option beyond its
// type. In DataStage FLOAT has 32 bits, and a CHAR of length 0 has no bound. A
// decimal wider than any of ours keeps its scale and gets the widest precision.
// The field is usable even when there is an error.
func (c *Column) Field() (*schema.Field, error) {
	f := &schema.Field{Name: c.Name, Type: c.Type, Nullable: c.Nullable, Key: c.Key}
	if description := strings.TrimSpace(c.Description); description != "<none>" {
		f.Description = description
	}
	if variable, fixed := Varying[c.Type]; fixed && (c.Length <= 0 || c.Length > schema.MaxFixedLength) {
		f.Type = variable
	} else if c.Type == schema.Float {
		f.Type = schema.Real
	}
	switch kind := f.Kind(); {
	case kind == schema.KindInvalid:
		f.Type = schema.Unknown
		return f, fmt.Errorf("column %s has the type %q, which is no ODBC type", c.Name, c.Type)
	case kind.IsVariable():
		f.Length = max(c.Length, 0)
	case kind.IsDecimal():
		f.Length = min(max(c.Length, 0), schema.MaxPrecision)
		f.Scale = min(max(c.Scale, 0), f.Size())
	case kind.IsInteger():
		f.Unsigned = c.Unsigned
	case kind == schema.KindTime || kind == schema.KindTimestamp:
		f.Timezone = c.Timezone
	}
	if c.Nested {
		return f, fmt.Errorf("column %s is a vector or part of a subrecord, and Penstock's rows are flat", c.Name)
	}
	return f, nil
}

// ColumnOf returns the column that holds a field's values in DataStage.
func ColumnOf(f *schema.Field) *Column {
	c := &Column{
		Name: f.Name, Description: f.Description, Type: f.Downstream().Type, Length: f.Size(), Scale: f.Scale,
		Nullable: f.Nullable, Key: f.Key, Unsigned: f.Unsigned, Timezone: f.Timezone,
	}
	switch f.Kind() {
	case schema.KindFloat64:
		c.Type = schema.Double
	case schema.KindTime, schema.KindTimestamp:
		c.Microseconds, c.Scale = true, 6
	default:
	}
	c.Properties = propertiesOf(f)
	return c
}
