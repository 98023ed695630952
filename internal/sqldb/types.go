package sqldb

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// Column is a column of a table or of a query's result.
type Column struct {
	Field *schema.Field
	// Holds says how well Field describes the values.
	Holds Holding
	// WholeSeconds marks a time or timestamp that keeps no fraction.
	WholeSeconds bool
	// Automatic marks a column for which the database makes up a value in place of NULL.
	Automatic bool
	// Floating marks a column in which SQLite turns a number with a fraction into a float.
	Floating bool
	// Alters, if set, reports whether the database would round or cut a value that travels as text.
	Alters func(value []byte) bool
	// Decode converts a driver's binary cells. It is nil if the cells are text.
	Decode func(cells, out *batch.Column, faults []batch.Fault) []batch.Fault

	// declared is the type as the database names it.
	declared string
}

// Holding is what is known of a column's values.
type Holding uint8

// The holdings. The field of all but Typed is a VARCHAR.
const (
	// Typed values are those of the field.
	Typed Holding = iota
	// Foreign values are of a type that Penstock lacks, such as UUID, and travel as text.
	Foreign
	// AnyNumber is a NUMERIC with no precision, or with more than a decimal has.
	AnyNumber
	// Anything is a SQLite column with no type.
	Anything
)

// commonTypes has the type names that mean the same wherever they occur.
var commonTypes = map[string]schema.Type{
	"BOOL": schema.Bit, "BOOLEAN": schema.Bit, "TINYINT": schema.TinyInt,
	"SMALLINT": schema.SmallInt, "INT2": schema.SmallInt, "YEAR": schema.SmallInt,
	"INT": schema.Integer, "INTEGER": schema.Integer, "INT4": schema.Integer, "MEDIUMINT": schema.Integer,
	"BIGINT": schema.BigInt, "INT8": schema.BigInt,
	"REAL": schema.Real, "FLOAT4": schema.Real,
	"FLOAT": schema.Double, "DOUBLE": schema.Double, "DOUBLE PRECISION": schema.Double, "FLOAT8": schema.Double,
	"DECIMAL": schema.Decimal, "NUMERIC": schema.Numeric, "NUMBER": schema.Decimal, sqliteDecimal: schema.Decimal,
	"CHAR": schema.Char, "CHARACTER": schema.Char, "BPCHAR": schema.Char, "NCHAR": schema.NChar,
	"VARCHAR": schema.VarChar, "CHARACTER VARYING": schema.VarChar, "NVARCHAR": schema.NVarChar,
	"TEXT": schema.VarChar, "TINYTEXT": schema.VarChar, "MEDIUMTEXT": schema.VarChar, "LONGTEXT": schema.VarChar,
	"BINARY": schema.Binary, "VARBINARY": schema.VarBinary, "BYTEA": schema.VarBinary, "GEOMETRY": schema.VarBinary,
	"BLOB": schema.VarBinary, "TINYBLOB": schema.VarBinary, "MEDIUMBLOB": schema.VarBinary, "LONGBLOB": schema.VarBinary,
	"DATE": schema.Date, "TIME": schema.Time, "TIMETZ": schema.Time,
	"TIMESTAMP": schema.Timestamp, "TIMESTAMPTZ": schema.Timestamp, "DATETIME": schema.Timestamp,
}

// SQLite would store these numbers as floats, unless the type's name has TEXT in it.
const (
	sqliteDecimal  = "DECIMAL_TEXT"
	sqliteUnsigned = "UNSIGNED_TEXT"
	// floatDigits is the most digits that always survive a float64.
	floatDigits = 15
)

// typeName is a type as a database writes it, taken apart.
type typeName struct {
	base            string
	sizes           []int
	unsigned, zoned bool
}

func parseTypeName(text string) typeName {
	var t typeName
	text = strings.ToUpper(text)
	if open, end := strings.Index(text, "("), strings.LastIndex(text, ")"); 0 <= open && open < end {
		for size := range strings.SplitSeq(text[open+1:end], ",") {
			if n, err := strconv.Atoi(strings.TrimSpace(size)); err == nil {
				t.sizes = append(t.sizes, n)
			}
		}
		text = text[:open] + " " + text[end+1:]
	}
	words := strings.Fields(text)
	t.unsigned = slices.Contains(words, "UNSIGNED")
	words = slices.DeleteFunc(words, func(word string) bool { return word == "UNSIGNED" || word == "ZEROFILL" })
	t.base, t.zoned = strings.CutSuffix(strings.TrimSuffix(strings.Join(words, " "), " WITHOUT TIME ZONE"), " WITH TIME ZONE")
	t.zoned = t.zoned || strings.HasSuffix(t.base, "TZ")
	return t
}

// size returns the ith number in the type's parentheses, or 0.
func (t typeName) size(i int) int {
	if i < len(t.sizes) {
		return t.sizes[i]
	}
	return 0
}

// Describe returns the nullable column that has the type which the database names.
func (d Dialect) Describe(name, written string) Column {
	t := parseTypeName(written)
	f := &schema.Field{Name: name, Type: commonTypes[t.base], Nullable: true}
	c := Column{Field: f, declared: written}
	switch d {
	case SQLite:
		describeSQLite(&c, &t)
	case Postgres:
		describePostgres(&c, &t)
	case MySQL:
		describeMySQL(&c, &t)
	}
	switch kind := f.Kind(); {
	case kind == schema.KindInvalid:
		f.Type, c.Holds = schema.VarChar, max(c.Holds, Foreign)
	case kind.IsInteger():
		f.Unsigned = t.unsigned
	case kind.IsDecimal():
		if precision, scale := t.size(0), t.size(1); 0 < precision && precision <= schema.MaxPrecision && 0 <= scale && scale <= precision {
			f.Length, f.Scale = precision, scale
		} else {
			f.Type, c.Holds = schema.VarChar, AnyNumber
		}
	case kind.IsVariable():
		f.Length = t.size(0)
		if f.Padded() && (f.Length == 0 || f.Length > schema.MaxFixedLength) {
			f.Type = unpadded(f)
		}
	case kind == schema.KindTime || kind == schema.KindTimestamp:
		f.Timezone, f.Scale = t.zoned, min(t.size(0), 6)%6
		c.WholeSeconds = t.size(0) == 0 && (len(t.sizes) > 0 || d == MySQL)
	}
	return c
}

func unpadded(f *schema.Field) schema.Type {
	if f.Kind() == schema.KindBytes {
		return schema.VarBinary
	}
	return schema.VarChar
}

// describeSQLite follows SQLite's rules of affinity: every integer has 64 bits,
// every float is a double, and nothing is padded.
func describeSQLite(c *Column, t *typeName) {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(t.base, part) })
	}
	f := c.Field
	c.Floating = t.base != "" && !has("CHAR", "CLOB", "TEXT", "BLOB")
	switch kind := f.Kind(); {
	case t.base == sqliteUnsigned:
		f.Type, t.unsigned = schema.BigInt, true
	case t.base == "BIT":
		f.Type = schema.Bit
	case kind.IsInteger():
		f.Type = schema.BigInt
	case kind.IsFloat():
		f.Type = schema.Double
	case kind.IsVariable():
		f.Type = unpadded(f)
	case kind != schema.KindInvalid:
	case has("CHAR", "CLOB", "TEXT"):
		f.Type = schema.VarChar
	default:
		c.Holds = Anything
	}
}

// describePostgres knows the types that change a value to make it fit.
func describePostgres(c *Column, t *typeName) {
	switch precision, scale := t.size(0), t.size(1); {
	case t.base == "MONEY":
		c.Holds, c.Alters = AnyNumber, finerThan(2)
	case t.base == "NUMERIC" && (scale < 0 || scale > precision || precision > schema.MaxPrecision):
		c.Alters = finerThan(scale)
	case t.base == "NAME":
		c.Alters = func(value []byte) bool { return len(value) > 63 }
	case t.base == `"CHAR"`:
		c.Alters = func(value []byte) bool { return len(value) > 1 }
	}
}

// finerThan returns what finds the numbers with a digit past a scale, which may be negative.
func finerThan(scale int) func(value []byte) bool {
	return func(value []byte) bool {
		whole, fraction, _ := bytes.Cut(value, []byte("."))
		past := fraction[min(max(scale, 0), len(fraction)):]
		return bytes.ContainsAny(past, "123456789") || scale < 0 && bytes.ContainsAny(whole[max(len(whole)+scale, 0):], "123456789")
	}
}

func describeMySQL(c *Column, t *typeName) {
	switch f := c.Field; t.base {
	case "FLOAT":
		f.Type = schema.Real
	case "TIMESTAMP":
		t.zoned = true // sessions run in UTC
	case "BIT":
		f.Type, t.unsigned = schema.BigInt, true
		if t.size(0) == 1 {
			f.Type = schema.Bit
		}
	}
}
