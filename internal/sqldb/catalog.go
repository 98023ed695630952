package sqldb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
)

// Table is a table or a view.
type Table struct {
	// Name is the name as the user wrote it.
	Name    string
	Columns []Column

	quoted string
	// home is the schema, if the name has one.
	home string
	// unsafe names the MySQL engine of a table that has no transactions.
	unsafe string
	// anyLength marks a table whose text may be longer than its type says.
	anyLength bool
}

// Schema returns the fields of the columns.
func (t *Table) Schema() *schema.Schema { return schemaOf(t.Columns) }

// Quoted returns the name as SQL needs it.
func (t *Table) Quoted() string { return t.quoted }

func schemaOf(columns []Column) *schema.Schema {
	s := schema.New()
	for _, c := range columns {
		s.Fields = append(s.Fields, c.Field)
	}
	return s
}

// NoTableError says that a table does not exist.
type NoTableError struct{ message string }

func (e NoTableError) Error() string { return e.message }

// The catalog queries take a schema, which may be empty, and a table. They give
// each column's name, type, whether it is nullable, a key and automatic, its
// comment, and the table's engine if that has no transactions.
var columnQueries = map[Dialect]string{
	SQLite: `SELECT name, type, "notnull" = 0 AND NOT (pk > 0 AND upper(type) = 'INTEGER'), pk > 0,
			pk > 0 AND upper(type) = 'INTEGER', '', ''
		FROM pragma_table_xinfo(?2, nullif(?1, '')) WHERE hidden <> 1 ORDER BY cid`,
	Postgres: `SELECT a.attname,
			CASE WHEN t.typbasetype = 0 THEN format_type(a.atttypid, a.atttypmod) ELSE format_type(t.typbasetype, t.typtypmod) END,
			NOT a.attnotnull,
			EXISTS (SELECT FROM pg_index i WHERE i.indrelid = a.attrelid AND i.indisprimary AND a.attnum = ANY (i.indkey)),
			EXISTS (SELECT FROM pg_trigger g WHERE g.tgrelid = a.attrelid AND NOT g.tgisinternal),
			coalesce(col_description(a.attrelid, a.attnum), ''), ''
		FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
		WHERE a.attrelid = to_regclass(concat_ws('.', quote_ident(nullif($1::text, '')), quote_ident($2::text)))
			AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`,
	MySQL: `SELECT c.column_name, c.column_type, c.is_nullable = 'YES', c.column_key = 'PRI',
			c.extra LIKE '%auto_increment%', c.column_comment,
			coalesce((SELECT e.engine FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine
				WHERE t.table_schema = coalesce(nullif(?, ''), database()) AND t.table_name = ? AND e.transactions <> 'YES'), '')
		FROM information_schema.columns c
		WHERE c.table_schema = coalesce(nullif(?, ''), database()) AND c.table_name = ? ORDER BY c.ordinal_position`,
}

var tableQueries = map[Dialect]string{
	SQLite: `SELECT name FROM sqlite_master WHERE type IN ('table', 'view')`,
	Postgres: `SELECT relname FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND pg_table_is_visible(oid)
		AND relnamespace <> 'pg_catalog'::regnamespace`,
	MySQL: `SELECT table_name FROM information_schema.tables WHERE table_schema = database()`,
}

// Table describes a table. Its name is tried as schema.table, then in the
// letter case to which databases fold it, and then as one name with dots in it.
func (s *Session) Table(ctx context.Context, store *Store, name string) (table *Table, err error) {
	if err := store.missingFile(); err != nil {
		return nil, NoTableError{fmt.Sprintf("there is no table %s: %s", name, err)}
	}
	candidates := [][]string{splitName(name), splitName(strings.ToLower(name)), splitName(strings.ToUpper(name)), {name}}
	err = s.with(ctx, store, func(q querier) error {
		var cause error
		for _, parts := range candidates {
			if table, cause = store.describe(ctx, q, parts); table != nil {
				table.Name = name
				return nil
			}
			// These two tell of an unknown table or schema only by failing.
			if cause != nil && store.Dialect != Standard && (store.Dialect != SQLite || len(parts) == 1) {
				return cause
			}
		}
		return NoTableError{fmt.Sprintf("there is no table %s%s", name, store.tableHint(ctx, q, name, cause))}
	})
	return table, err
}

func (s *Store) tableHint(ctx context.Context, q querier, name string, cause error) string {
	if s.Dialect == Standard {
		return fmt.Sprintf(" (%v)", cause)
	}
	rows, err := q.QueryContext(ctx, tableQueries[s.Dialect])
	if err != nil {
		return ""
	}
	defer rows.Close()
	var known []string
	for each := ""; rows.Next() && rows.Scan(&each) == nil; {
		known = append(known, each)
	}
	slices.Sort(known)
	return mistake.Hint(name, known)
}

// describe returns nil if there is no such table.
func (s *Store) describe(ctx context.Context, q querier, parts []string) (*Table, error) {
	table := &Table{quoted: s.Dialect.quoteAll(parts, "."), anyLength: s.Dialect == SQLite}
	if s.Dialect == Standard {
		rows, err := s.query(ctx, q, "SELECT * FROM "+table.quoted+" WHERE 1 = 0", nil)
		if err != nil {
			return nil, err
		}
		table.Columns = rows.columns
		return table, rows.Close()
	}
	if len(parts) > 1 {
		table.home = parts[len(parts)-2]
	}
	args := []any{table.home, parts[len(parts)-1]}
	if s.Dialect == MySQL {
		args = append(args, args...)
	}
	rows, err := q.QueryContext(ctx, columnQueries[s.Dialect], args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var name, written, comment string
		var nullable, key, automatic bool
		if err := rows.Scan(&name, &written, &nullable, &key, &automatic, &comment, &table.unsafe); err != nil {
			return nil, err
		}
		c := s.Dialect.Describe(name, written)
		c.Field.Nullable, c.Field.Key, c.Field.Description, c.Automatic = nullable, key, comment, automatic
		table.Columns = append(table.Columns, c)
	}
	if rows.Err() != nil || len(table.Columns) == 0 {
		return nil, rows.Err()
	}
	return table, nil
}

// CreateTable creates a table, which lasts only if the session's transaction commits.
func (s *Session) CreateTable(ctx context.Context, store *Store, name string, fields []*schema.Field) (*Table, error) {
	tx, err := s.Begin(ctx, store)
	if err != nil {
		return nil, err
	}
	create := store.Dialect.CreateTable(name, fields)
	if store.Dialect != MySQL {
		err = tx.attempt(ctx, func() error { return tx.exec(ctx, create) })
	} else if err = store.createAside(ctx, create); err == nil {
		tx.undo = append(tx.undo, "DROP TABLE "+MySQL.quoteAll(splitName(name), "."))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot create table %s: %w", name, err)
	}
	return s.Table(ctx, store, name)
}

// createAside runs DDL on a second connection, since MySQL would commit the open transaction first.
func (s *Store) createAside(ctx context.Context, create string) error {
	if s.db.Stats().MaxOpenConnections == 1 {
		return errors.New("in MySQL that takes a second connection, and the handle allows only one")
	}
	_, err := s.db.ExecContext(ctx, create)
	return err
}
