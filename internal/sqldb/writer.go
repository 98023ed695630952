package sqldb

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// Mode says what a writer does with its rows.
type Mode string

// The modes.
const (
	Insert  Mode = "insert"
	Replace Mode = "replace"
	Merge   Mode = "merge"
	Delete  Mode = "delete"
	// Update and InsertNew are the two halves of Merge.
	Update    Mode = "update"
	InsertNew Mode = "insert_new"
)

// Keyed reports whether the mode matches rows by their keys.
func (m Mode) Keyed() bool { return m == Delete || m.changesByKey() }

func (m Mode) changesByKey() bool { return m == Merge || m == Update || m == InsertNew }

// Loader makes the loads of one table, one for each worker.
type Loader func() Load

// Load sends one batch at a time.
type Load interface {
	// Encode readies a batch whose columns have the types of the loader's. It may
	// run beside other loads. It adds a fault for each value that cannot be sent.
	Encode(b *batch.Batch, faults []batch.Fault) []batch.Fault
	// Send sends the listed rows of that batch. Its error may be a [RowError].
	Send(ctx context.Context, rows []int32) error
}

// WrappingLoad is a [Load] that can send statements along with its rows, which saves waiting for each.
type WrappingLoad interface {
	// SendBetween is like Send, after one statement and before some others. It stops at the first failure.
	SendBetween(ctx context.Context, before string, rows []int32, after []string) error
}

// RowError is a failure that the database blames on one of the rows that were sent.
type RowError struct {
	// Index counts among those rows.
	Index int
	Err   error
}

func (e RowError) Error() string { return e.Err.Error() }
func (e RowError) Unwrap() error { return e.Err }

// Writer applies batches to a table, within a transaction.
type Writer struct {
	tx    *Tx
	table *Table
	mode  Mode
	input *schema.Schema
	// columns are those written, each from the input column that from gives. keys count among them.
	columns []Column
	from    []int
	keys    []int

	// loader adds rows to loaded, which is the table or a scratch table.
	loader Loader
	loaded string
	// apply moves the loaded rows from a scratch table to the table.
	apply []string
	// window is how many rows to try at once. It shrinks while rows are being refused.
	window int
}

// NewWriter returns a writer of rows with the input's schema, which match the
// table's columns by name. Without keys it uses the table's, or else the input's.
// In the mode Replace it empties the table at once.
func (s *Session) NewWriter(ctx context.Context, store *Store, table *Table, input *schema.Schema, mode Mode, keys []string) (*Writer, error) {
	if table.unsafe != "" {
		return nil, fmt.Errorf("its engine %s has no transactions, so a failed load could not be undone; convert it to InnoDB", table.unsafe)
	}
	w := &Writer{table: table, mode: mode, input: input, window: widestWindow}
	if err := w.matchColumns(keys); err != nil {
		return nil, err
	}
	_, err := w.casts()
	if err != nil {
		return nil, err
	}
	if w.tx, err = s.Begin(ctx, store); err != nil {
		return nil, err
	}
	direct := !mode.Keyed()
	if direct && store.Dialect == Postgres {
		// COPY takes neither a view nor a table with row security.
		const takesCopy = "SELECT relkind <> 'v' AND NOT row_security_active(oid) FROM pg_class WHERE oid = to_regclass($1::text)"
		err = w.tx.tx.QueryRowContext(ctx, takesCopy, table.quoted).Scan(&direct)
	}
	if err == nil && mode == Replace {
		// TRUNCATE would commit in MySQL, and in PostgreSQL wait for this very run's readers.
		err = w.tx.exec(ctx, "DELETE FROM "+table.quoted)
	}
	switch {
	case err != nil:
	case direct:
		w.loader, w.loaded = w.tx.loader(table.quoted, w.columns), table.quoted
	case store.Dialect == Standard:
		w.loader = w.rowByRow
	default:
		err = w.useScratchTable(ctx)
	}
	return w, err
}

func keyNames(s *schema.Schema) (names []string) {
	for _, f := range s.Fields {
		if f.Key {
			names = append(names, f.Name)
		}
	}
	return names
}

func (w *Writer) matchColumns(keys []string) error {
	all := w.table.Schema()
	var keyInputs []int
	if w.mode.Keyed() {
		for _, fallback := range []*schema.Schema{all, w.input} {
			if len(keys) == 0 {
				keys = keyNames(fallback)
			}
		}
		if len(keys) == 0 {
			return fmt.Errorf("it has no primary key, so mode %s needs keys", w.mode)
		}
		for _, key := range keys {
			i, err := w.input.Find(key)
			if err != nil {
				return fmt.Errorf("the input lacks a key: %w", err)
			}
			keyInputs = append(keyInputs, i)
		}
	}
	var mistakes []error
	taken := map[int]string{}
	for i, f := range w.input.Fields {
		isKey := slices.Contains(keyInputs, i)
		if w.mode == Delete && !isKey {
			continue
		}
		at, err := all.Find(f.Name)
		if other, twice := taken[at]; err == nil && twice {
			err = fmt.Errorf("the input's %s and %s are both its column %s", other, f.Name, all.Fields[at].Name)
		}
		if err != nil {
			mistakes = append(mistakes, err)
			continue
		}
		if taken[at] = f.Name; isKey {
			w.keys = append(w.keys, len(w.columns))
		}
		w.columns, w.from = append(w.columns, w.written(w.table.Columns[at], f)), append(w.from, i)
	}
	return errors.Join(mistakes...)
}

// written returns a column with the field that values of an input field are converted to.
func (w *Writer) written(c Column, from *schema.Field) Column {
	f := c.Field.Clone()
	switch kind := from.Kind(); {
	case c.Alters != nil: // it judges the text
	case c.Holds == Anything, c.Holds == AnyNumber && kind.IsDecimal():
		f = from.Downstream()
	case c.Holds == AnyNumber && kind.IsInteger():
		f.Type = schema.Numeric
	case f.Kind().IsVariable() && w.table.anyLength:
		f.Length = 0
	}
	f.Name, f.Nullable = c.Field.Name, c.Field.Nullable || c.Automatic || w.mode == Delete
	c.Field = f
	return c
}

func (w *Writer) names(columns []int) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = w.columns[column].Field.Name
	}
	return names
}
