package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// loader returns the fastest way to add rows to a table.
func (tx *Tx) loader(table string, columns []Column) Loader {
	if bulk := tx.Store.bulk(tx.conn); bulk != nil {
		return bulk.Loader(table, columns)
	}
	in := &inserter{tx: tx, table: table, columns: columns, prepared: map[int]*sql.Stmt{}, most: 1}
	if tx.Store.Dialect != Standard {
		const mostRows, mostValues = 512, 30_000
		in.most = max(1, min(mostRows, mostValues/len(columns)))
	}
	return func() Load { return &insertLoad{arguments: newArguments(tx.Store.Dialect, columns), inserter: in} }
}

// inserter adds rows with INSERT statements of many rows each. Their sizes are
// powers of two, so that few need preparing.
type inserter struct {
	tx       *Tx
	table    string
	columns  []Column
	most     int
	prepared map[int]*sql.Stmt
}

func (in *inserter) statement(ctx context.Context, rows int) (stmt *sql.Stmt, err error) {
	if stmt = in.prepared[rows]; stmt != nil {
		return stmt, nil
	}
	store := in.tx.Store
	tuples := make([]string, rows)
	marks := make([]string, len(in.columns))
	for row := range tuples {
		for i := range marks {
			marks[i] = store.placeholder(row*len(marks) + i + 1)
		}
		tuples[row] = "(" + strings.Join(marks, ", ") + ")"
	}
	names := store.Dialect.quoteAll(schemaOf(in.columns).Names(), ", ")
	stmt, err = in.tx.tx.PrepareContext(ctx, "INSERT INTO "+in.table+" ("+names+") VALUES "+strings.Join(tuples, ", "))
	in.prepared[rows] = stmt
	return stmt, err
}

// isAtomic reports whether that many rows are one statement that, if it fails, is undone by itself.
func (in *inserter) isAtomic(rows int) bool {
	return in.tx.Store.Dialect == MySQL && rows <= in.most && rows&(rows-1) == 0
}

type insertLoad struct {
	*arguments
	*inserter
	sent []any
}

func (l *insertLoad) Send(ctx context.Context, rows []int32) error {
	for len(rows) > 0 {
		size := 1 << (bits.Len(uint(min(len(rows), l.most))) - 1)
		stmt, err := l.statement(ctx, size)
		if err != nil {
			return err
		}
		l.sent = l.sent[:0]
		for _, row := range rows[:size] {
			l.sent = append(l.sent, l.row(row)...)
		}
		if _, err := stmt.ExecContext(ctx, l.sent...); err != nil {
			return err
		}
		rows = rows[size:]
	}
	return nil
}

// arguments holds a batch as values for database/sql, row after row.
type arguments struct {
	dialect  Dialect
	targets  []Column
	converts []func(c *batch.Column, row int) any
	values   []any
}

func newArguments(d Dialect, columns []Column) *arguments {
	a := &arguments{dialect: d, targets: columns}
	for _, c := range columns {
		a.converts = append(a.converts, d.argumentsOf(c.Field))
	}
	return a
}

func (a *arguments) row(row int32) []any { return a.values[int(row)*len(a.targets):][:len(a.targets)] }

func (a *arguments) Encode(b *batch.Batch, faults []batch.Fault) []batch.Fault {
	width := len(a.targets)
	a.values = slices.Grow(a.values[:0], b.Len*width)[:b.Len*width]
	for i, c := range b.Columns {
		check := a.checkOf(a.targets[i])
		for row := range b.Len {
			var value any
			if !c.IsNull(row) {
				value = a.converts[i](c, row)
			}
			if value != nil && check != nil {
				var why string
				if value, why = check(value); why != "" {
					faults = append(faults, batch.Fault{Row: row, Column: a.targets[i].Field.Name, Reason: why})
				}
			}
			a.values[row*width+i] = value
		}
	}
	return faults
}

// checkOf returns what finds the values that the database would alter, or nil if it keeps all.
func (a *arguments) checkOf(c Column) func(value any) (any, string) {
	switch kind := c.Field.Kind(); {
	case kind.IsFloat() && (a.dialect == SQLite || a.dialect == MySQL):
		return func(value any) (any, string) {
			if v := value.(float64); math.IsNaN(v) || math.IsInf(v, 0) && a.dialect == MySQL {
				return nil, fmt.Sprintf("got %v, which the database cannot hold", v)
			}
			return value, ""
		}
	case c.Floating && (kind.IsDecimal() || kind == schema.KindUint64 || kind == schema.KindText):
		return func(value any) (any, string) {
			written, ok := value.(string)
			if !ok || kind == schema.KindText && !looksNumeric(written) {
				return value, ""
			}
			if number, exact := sqliteNumber(written); exact {
				return number, ""
			}
			return nil, fmt.Sprintf("got %s, which SQLite would alter in a column of numeric type; declare the column as TEXT", written)
		}
	}
	return nil
}

// rowLoad merges or deletes a row at a time, in SQL that every database knows.
type rowLoad struct {
	*insertLoad
	w *Writer
}

func (w *Writer) rowByRow() Load {
	return rowLoad{w.tx.loader(w.table.quoted, w.columns)().(*insertLoad), w}
}

func (l rowLoad) Send(ctx context.Context, rows []int32) error {
	for _, row := range rows {
		var args []any
		terms := func(columns []int, between string) string {
			terms := l.w.names(columns)
			for i, column := range columns {
				args = append(args, l.row(row)[column])
				terms[i] = Standard.Quote(terms[i]) + " = " + l.tx.Store.placeholder(len(args))
			}
			return strings.Join(terms, between)
		}
		statement := "DELETE FROM " + l.table
		if changed := l.w.others(); l.w.mode.changesByKey() {
			if changed == nil || l.w.mode == InsertNew {
				changed = l.w.keys
			}
			statement = "UPDATE " + l.table + " SET " + terms(changed, ", ")
		}
		statement += " WHERE " + terms(l.w.keys, " AND ")
		result, err := l.tx.tx.ExecContext(ctx, statement, args...)
		if err != nil {
			return err
		}
		found, err := result.RowsAffected()
		if err == nil && found == 0 && (l.w.mode == Merge || l.w.mode == InsertNew) {
			err = l.insertLoad.Send(ctx, []int32{row})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
