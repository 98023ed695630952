package sqldb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// onlyReads reports whether SQL is surely a query.
func onlyReads(sql string) bool {
	if firstWord(sql) == "WITH" {
		return !slices.ContainsFunc(wordsOf(sql), func(word string) bool {
			return word == "INSERT" || word == "UPDATE" || word == "DELETE" || word == "MERGE" || word == "INTO"
		})
	}
	return slices.Contains([]string{"SELECT", "VALUES", "SHOW", "EXPLAIN"}, firstWord(sql))
}

func wordsOf(sql string) []string { return strings.FieldsFunc(strings.ToUpper(sql), isNotWordPart) }

// CopiesRows reports whether SQL fills a table from others, unlike the note of a status.
func CopiesRows(sql string) bool {
	words := wordsOf(sql)
	into := slices.Index(words, "INTO")
	if into < 1 || slices.Contains(words, "VALUES") && slices.Index(words, "VALUES") < slices.Index(words, "SELECT") {
		return false
	}
	return words[into-1] == "MERGE" || slices.Contains(words, "SELECT") && slices.Contains(words, "FROM")
}

// changesRows reports whether SQL belongs in a transaction, as upkeep and the making of tables need not.
func (s *Store) changesRows(sql string) bool {
	word := firstWord(sql)
	upkeep := slices.Contains([]string{"CREATE", "ALTER", "DROP", "RENAME", "GRANT", "VACUUM", "ANALYZE", "OPTIMIZE", "PRAGMA"}, word)
	return !onlyReads(sql) && !upkeep && (word != "TRUNCATE" || s.Dialect != MySQL)
}

// Run runs a statement and returns the first column of its first row as text,
// or nil. It commits at once, unless the session has a transaction on the store
// or together asks that a statement which changes rows begin one.
func (s *Session) Run(ctx context.Context, store *Store, statement Statement, together bool) (first *string, err error) {
	query, args, err := store.bind(statement)
	if err != nil {
		return nil, err
	}
	s.Wrote = s.Wrote || !onlyReads(query)
	switch tx := s.Transaction(store); {
	case tx != nil && store.Dialect == MySQL && !onlyReads(query) && !store.changesRows(query):
		// It commits the transaction, savepoint and all, so another has to begin.
		_, err := tx.tx.ExecContext(ctx, query, args...)
		return nil, errors.Join(err, tx.exec(ctx, "START TRANSACTION"))
	case together && store.changesRows(query):
		if _, err = s.Begin(ctx, store); err != nil {
			return nil, err
		}
	}
	err = s.with(ctx, store, func(q querier) error {
		if store.Dialect == Postgres && len(args) == 0 && !onlyReads(query) && strings.Contains(query, ";") {
			_, err := q.ExecContext(ctx, query) // the one way to send it several statements
			return err
		}
		rows, err := store.query(ctx, q, query, args)
		if err != nil {
			return err
		}
		cells := newCells(len(rows.columns))
		if err := errors.Join(rows.Fetch(cells, 1), rows.Close()); err != nil {
			return err
		}
		if cells.Len > 0 && len(cells.Columns) > 0 && !cells.Columns[0].IsNull(0) {
			first = new(cells.Columns[0].Text(0))
		}
		return nil
	})
	return first, err
}

func newCells(columns int) *batch.Batch {
	cells := &batch.Batch{}
	for range columns {
		cells.Columns = append(cells.Columns, batch.NewColumn(schema.KindText))
	}
	return cells
}

// RunWithin runs a statement in the transaction of the session's writers, while they wait.
func (s *Session) RunWithin(ctx context.Context, store *Store, statement Statement) error {
	query, _, err := store.bind(statement)
	if err != nil {
		return err
	}
	if store.Dialect == MySQL && !onlyReads(query) && !store.changesRows(query) {
		return fmt.Errorf("in MySQL, %s would commit before the flow has succeeded; make it a step of a job", firstWord(query))
	}
	tx, err := s.Begin(ctx, store)
	if err != nil {
		return err
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	_, err = s.Run(ctx, store, statement, true)
	return err
}
