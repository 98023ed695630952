package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Source is the rows of a table or a query. Its query
// starts when it is made, so it sees nothing that the same run writes.
type Source struct {
	env   stage.Env
	store *Store
	// place is what errors say that a row came from.
	place   string
	columns []Column

	conn   *sql.Conn
	rows   Rows
	cancel context.CancelFunc

	// ahead holds the cells that were read before they were asked for.
	ahead     *spill.Spool
	nextAhead int
	extents   []extent
	claimed   int64
}

// Declared is the fields that a source's links ask for. They stand in for what
// the database does not know of a column.
type Declared struct {
	Fields []*schema.Field
	// Complete says that no link asks for more.
	Complete bool
}

// of returns the declared fields that take their values from a column.
func (d Declared) of(all *schema.Schema, column int) (fields []*schema.Field) {
	for _, f := range d.Fields {
		if all.Index(cmp.Or(f.Source, f.Name)) == column {
			fields = append(fields, f)
		}
	}
	return fields
}

// ReadTable starts reading a table. It leaves out the columns that nothing asks for.
func (s *Session) ReadTable(env stage.Env, store *Store, name string, declared Declared) (*Source, error) {
	table, err := s.Table(env.Context(), store, name)
	if err != nil {
		return nil, err
	}
	all := table.Schema()
	narrow := declared.Complete && !slices.ContainsFunc(declared.Fields, func(f *schema.Field) bool { return all.Index(cmp.Or(f.Source, f.Name)) < 0 })
	var columns []Column
	var selected []string
	for i, c := range table.Columns {
		wanted := declared.of(all, i)
		if narrow && wanted == nil {
			continue
		}
		term := store.Dialect.Quote(c.Field.Name)
		// These keep the drivers from reading a date by rules of their own.
		switch temporal := c.Field.Kind().IsTemporal(); {
		case temporal && store.Dialect == MySQL && store.borrowed:
			term = "CAST(" + term + " AS CHAR)"
		case temporal && store.Dialect == SQLite && wantsText(c, wanted):
			term = "+" + term
		}
		columns, selected = append(columns, c), append(selected, term)
	}
	source := &Source{env: env, store: store, place: "table " + name, columns: columns}
	return source, s.start(source, "SELECT "+strings.Join(selected, ", ")+" FROM "+table.quoted, nil, declared)
}

// ReadQuery starts a query.
func (s *Session) ReadQuery(env stage.Env, store *Store, statement Statement, declared Declared) (*Source, error) {
	query, args, err := store.bind(statement)
	if err == nil {
		err = store.missingFile()
	}
	if err != nil {
		return nil, err
	}
	if returnsChanges(query) {
		return nil, errors.New("a source's query cannot change rows, since a failed run would not undo it; use a target, or its after")
	}
	source := &Source{env: env, store: store, place: "query"}
	return source, s.start(source, query, args, declared)
}

func returnsChanges(query string) bool {
	if firstWord(query) == "WITH" {
		return !onlyReads(query) && slices.Contains(wordsOf(query), "RETURNING")
	}
	return slices.Contains([]string{"INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE"}, firstWord(query))
}

func (s *Session) start(source *Source, query string, args []any, declared Declared) (err error) {
	s.sources = append(s.sources, source)
	var ctx context.Context
	ctx, source.cancel = context.WithCancel(source.env.Context())
	if source.conn, err = source.store.connect(ctx); err != nil {
		return err
	}
	if err := source.open(ctx, query, args); err != nil {
		return err
	}
	if err := source.settleTypes(declared); err != nil || !source.store.fewConnections() {
		return err
	}
	return source.readAhead()
}

func (s *Source) open(ctx context.Context, query string, args []any) (err error) {
	if bulk := s.store.bulk(s.conn); bulk != nil {
		s.rows, err = bulk.Query(ctx, query, args)
	} else if rows, failure := s.store.query(ctx, s.conn, query, args); failure == nil {
		s.rows = rows
	} else {
		err = failure
	}
	if err != nil {
		return err
	}
	found := s.rows.Columns()
	if len(found) == 0 {
		return ErrNoColumns
	}
	if s.columns == nil {
		s.columns = found
	}
	names := map[string]bool{}
	for i := range s.columns {
		c := &s.columns[i]
		c.Field, c.Decode = c.Field.Clone(), found[i].Decode
		if names[c.Field.Name] {
			return fmt.Errorf("the query has two columns named %q; rename one with AS", c.Field.Name)
		}
		names[c.Field.Name] = true
		if s.store.Dialect == SQLite && c.Field.Kind().IsVariable() {
			c.Field.Length = 0 // SQLite holds its columns to no length
		}
	}
	return nil
}

// Schema returns the fields of the rows.
func (s *Source) Schema() *schema.Schema { return schemaOf(s.columns) }

// readAhead reads the remaining rows into a spool, and gives the connection back.
func (s *Source) readAhead() error {
	if s.rows == nil {
		return nil
	}
	s.ahead = spill.NewSpool(s.env)
	for cells := newCells(len(s.columns)); ; {
		if err := s.fetch(cells); err != nil || cells.Len == 0 {
			return err
		}
		for i := range s.extents {
			s.extents[i].measure(cells.Columns[i])
		}
		if err := s.ahead.Add(cells); err != nil {
			return err
		}
	}
}

// fetch replaces the cells with the next ones from the database.
func (s *Source) fetch(cells *batch.Batch) error {
	cells.Clear()
	if s.rows == nil {
		return nil
	}
	if err := s.rows.Fetch(cells, s.env.BatchRows()); err != nil {
		return In(s.store.Name, fmt.Errorf("%s: %w", s.place, err))
	}
	if cells.Len == 0 {
		s.disconnect(true)
	}
	return nil
}

func (s *Source) disconnect(ended bool) {
	if !ended {
		s.cancel() // or MySQL's driver would read on to the last row
	}
	if s.rows != nil {
		s.rows.Close()
	}
	if s.conn != nil {
		s.store.release(s.conn)
	}
	s.cancel()
	s.rows, s.conn = nil, nil
}

// Close stops the query and frees what was read ahead.
func (s *Source) Close() error {
	s.disconnect(false)
	if s.ahead == nil {
		return nil
	}
	ahead := s.ahead
	s.ahead = nil
	return ahead.Close()
}
