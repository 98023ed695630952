package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/dsn"
	"github.com/penstock-etl/penstock/internal/mistake"
)

// Dialect is a kind of database.
type Dialect string

// The dialects. Standard stands for any other database behind a handle, of
// which nothing but plain SQL is asked.
const (
	SQLite   Dialect = dsn.SQLite
	Postgres Dialect = dsn.Postgres
	MySQL    Dialect = dsn.MySQL
	Standard Dialect = "standard"
)

// ParseDialect returns the dialect of that name.
func ParseDialect(name string) (Dialect, error) {
	switch name = strings.ToLower(name); name {
	case "sqlite", "postgres", "mysql", "standard":
		return Dialect(name), nil
	case "postgresql":
		return Postgres, nil
	case "mariadb":
		return MySQL, nil
	}
	return "", errors.New(mistake.Unknown("dialect", name, []string{"sqlite", "postgres", "mysql", "standard"}))
}

// detect asks a handle what it is, since its driver may be wrapped in any other.
func detect(ctx context.Context, db *sql.DB) (Dialect, error) {
	if err := db.PingContext(ctx); err != nil {
		return "", err
	}
	for _, probe := range []struct {
		dialect Dialect
		query   string
	}{
		{SQLite, "SELECT sqlite_version()"},
		{Postgres, "SELECT pg_catalog.pg_backend_pid()"},
		{MySQL, "SELECT @@version_comment"},
	} {
		if db.QueryRowContext(ctx, probe.query).Scan(new(string)) == nil {
			return probe.dialect, nil
		}
	}
	return Standard, ctx.Err()
}

// Quote writes one name as an identifier.
func (d Dialect) Quote(name string) string {
	mark := `"`
	if d == MySQL || d == SQLite { // SQLite takes an unknown name in double quotes for text
		mark = "`"
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// quoteAll quotes names and joins them.
func (d Dialect) quoteAll(names []string, between string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = d.Quote(name)
	}
	return strings.Join(quoted, between)
}

// placeholder returns the mark of the nth bound value, counted from 1.
func (s *Store) placeholder(n int) string {
	if s.numbered == "" {
		return "?"
	}
	return s.numbered + strconv.Itoa(n)
}

// numberedMark returns what stands before the number of a bound value, or ""
// where the mark is a bare question mark.
func numberedMark(d Dialect, db *sql.DB) string {
	switch driver := strings.ToLower(fmt.Sprintf("%T", db.Driver())); {
	case d == Postgres:
		return "$"
	case strings.Contains(driver, "mssql"):
		return "@p"
	case strings.Contains(driver, "oracle"), strings.Contains(driver, "godror"):
		return ":"
	}
	return ""
}

// splitName cuts schema.table at its dots. A part may be in double quotes or backticks.
func splitName(name string) []string {
	var parts []string
	var part strings.Builder
	var quote byte
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case quote == 0 && part.Len() == 0 && (c == '"' || c == '`'):
			quote = c
		case quote != 0 && c == quote && i+1 < len(name) && name[i+1] == quote:
			part.WriteByte(c)
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && c == '.':
			parts = append(parts, part.String())
			part.Reset()
		default:
			part.WriteByte(c)
		}
	}
	return append(parts, part.String())
}
