package sqldb

import (
	"fmt"
	"strings"

	"github.com/penstock-etl/penstock/schema"
)

// CreateTable returns the statement that creates a table in which every value
// of the fields survives. The key fields become its primary key.
func (d Dialect) CreateTable(name string, fields []*schema.Field) string {
	return d.createTable(splitName(name), fields)
}

func (d Dialect) createTable(name []string, fields []*schema.Field) string {
	quoting := d
	if d == SQLite {
		quoting = Standard // here double quotes cannot be mistaken for text
	}
	var lines, keys []string
	for _, f := range fields {
		line := quoting.Quote(f.Name) + " " + d.columnType(f)
		if !f.Nullable || f.Key {
			line += " NOT NULL"
		}
		if f.Key {
			keys = append(keys, f.Name)
		}
		lines = append(lines, line)
	}
	if len(keys) > 0 {
		lines = append(lines, "PRIMARY KEY ("+quoting.quoteAll(keys, ", ")+")")
	}
	statement := "CREATE TABLE " + quoting.quoteAll(name, ".") + " (\n  " + strings.Join(lines, ",\n  ") + "\n)"
	if d == MySQL {
		// The default collation would take keys that differ in case or accents for the same.
		statement += " CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
	}
	return statement
}

// pick returns the dialect's own among the spellings of a type.
func (d Dialect) pick(standard, sqlite, postgres, mysql string) string {
	return map[Dialect]string{Standard: standard, SQLite: sqlite, Postgres: postgres, MySQL: mysql}[d]
}

func (d Dialect) columnType(f *schema.Field) string {
	switch kind := f.Kind(); {
	case kind == schema.KindBool:
		return d.pick("BOOLEAN", "BOOLEAN", "BOOLEAN", "BIT(1)")
	case kind.IsInteger():
		return d.integerType(f)
	case kind == schema.KindFloat32:
		return d.pick("REAL", "REAL", "REAL", "FLOAT")
	case kind == schema.KindFloat64:
		return d.pick("DOUBLE PRECISION", "DOUBLE", "DOUBLE PRECISION", "DOUBLE")
	case kind.IsDecimal():
		return d.decimalType(f)
	case kind == schema.KindDate:
		return "DATE"
	case kind.IsTemporal():
		return d.clockType(f)
	case kind == schema.KindBytes:
		return d.bytesType(f)
	}
	return d.textType(f)
}

func (d Dialect) integerType(f *schema.Field) string {
	width := f.Kind().Width()
	names := map[int]string{1: "TINYINT", 2: "SMALLINT", 4: "INTEGER", 8: "BIGINT"}
	switch {
	case d == MySQL && f.Unsigned:
		return names[width] + " UNSIGNED"
	case d == MySQL:
		return names[width]
	case f.Unsigned && width == 8:
		return d.pick("NUMERIC(20,0)", sqliteUnsigned, "NUMERIC(20,0)", "")
	case f.Unsigned || width == 1:
		return names[2*width]
	}
	return names[width]
}

func (d Dialect) decimalType(f *schema.Field) string {
	const mysqlDigits, mysqlScale, int64Digits = 65, 30, 18
	name := "DECIMAL"
	switch {
	case d == MySQL && (f.Size() > mysqlDigits || f.Scale > mysqlScale):
		return fmt.Sprintf("VARCHAR(%d)", f.Size()+len("-0."))
	case d == SQLite && f.Size() > floatDigits && (f.Scale > 0 || f.Size() > int64Digits):
		name = sqliteDecimal
	}
	return fmt.Sprintf("%s(%d,%d)", name, f.Size(), f.Scale)
}

func (d Dialect) clockType(f *schema.Field) string {
	name := "TIME"
	if f.Kind() == schema.KindTimestamp {
		name = d.pick("TIMESTAMP", "TIMESTAMP", "TIMESTAMP", "DATETIME") // MySQL's TIMESTAMP ends in 2038
	}
	digits := d.pick("", "", "", "(6)")
	if f.Scale > 0 {
		digits = fmt.Sprintf("(%d)", f.Scale)
	}
	if f.Timezone {
		return name + d.pick(digits+" WITH TIME ZONE", "TZ"+digits, digits+" WITH TIME ZONE", digits)
	}
	return name + digits
}

// MySQL bounds the bytes of a row and of an index, so a long column is a LONGTEXT
// or LONGBLOB, which cannot be a key.
const (
	mysqlLongest = 1024
	mysqlKey     = 255
)

func (d Dialect) bytesType(f *schema.Field) string {
	switch size := f.Size(); {
	case d != MySQL:
		return d.pick("BLOB", "BLOB", "BYTEA", "")
	case f.Padded() && size <= mysqlKey:
		return fmt.Sprintf("BINARY(%d)", size)
	case 0 < size && size <= mysqlLongest:
		return fmt.Sprintf("VARBINARY(%d)", size)
	case f.Key:
		return fmt.Sprintf("VARBINARY(%d)", mysqlKey)
	}
	return "LONGBLOB"
}

func (d Dialect) textType(f *schema.Field) string {
	const postgresLongest = 10 << 20
	switch size := f.Size(); {
	case f.Padded() && (d != MySQL || size <= mysqlKey):
		return fmt.Sprintf("CHAR(%d)", size)
	case 0 < size && size <= postgresLongest && (d != MySQL || size <= mysqlLongest):
		return fmt.Sprintf("VARCHAR(%d)", size)
	case d == MySQL && f.Key:
		return fmt.Sprintf("VARCHAR(%d)", mysqlKey)
	}
	return d.pick("CLOB", "TEXT", "TEXT", "LONGTEXT")
}
