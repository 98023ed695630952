package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// Rows is the result of a query, as cells that are not yet converted: the
// database's text for each value, or what the column's Decode takes.
type Rows interface {
	Columns() []Column
	// Fetch adds rows until the batch has the most, or about [MostBytes]. At the end it adds none.
	Fetch(cells *batch.Batch, most int) error
	Close() error
}

// MostBytes bounds a batch of wide rows.
const MostBytes = 1 << 20

// ErrNoColumns is the error of a statement that is read from but returns nothing.
var ErrNoColumns = errors.New("the statement returns no columns; want a query")

// class is a set of the kinds of value that a driver has returned for a column.
type class uint8

const (
	classInteger class = 1 << iota
	classLarge         // an integer that a float64 cannot hold
	classFloat
	classText
	classBytes
)

// sqlRows reads any driver's rows through database/sql.
type sqlRows struct {
	dialect  Dialect
	rows     *sql.Rows
	prepared *sql.Stmt
	columns  []Column
	scanners []any // of *cellScanner
}

func (s *Store) query(ctx context.Context, q querier, query string, args []any) (_ *sqlRows, err error) {
	r := &sqlRows{dialect: s.Dialect}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	// Only a prepared statement gets all of a FLOAT's digits from MySQL.
	if s.Dialect != MySQL || !onlyReads(query) {
		r.rows, err = q.QueryContext(ctx, query, args...)
	} else if r.prepared, err = q.PrepareContext(ctx, query); err == nil {
		r.rows, err = r.prepared.QueryContext(ctx, args...)
	}
	if err != nil {
		return nil, err
	}
	types, err := r.rows.ColumnTypes()
	for _, t := range types {
		c := s.Dialect.describeResult(t)
		r.columns = append(r.columns, c)
		r.scanners = append(r.scanners, &cellScanner{dialect: s.Dialect, field: *c.Field, bits: t.DatabaseTypeName() == "BIT"})
	}
	return r, err
}

func (d Dialect) describeResult(t *sql.ColumnType) Column {
	written := t.DatabaseTypeName()
	if precision, scale, ok := t.DecimalSize(); ok && (written == "DECIMAL" || written == "NUMERIC" || written == "NUMBER") {
		if d == MySQL {
			precision++ // the driver takes off a digit for a sign that an unsigned column lacks
		}
		written += fmt.Sprintf("(%d,%d)", precision, scale)
	}
	c := d.Describe(t.Name(), written)
	c.WholeSeconds = false
	return c
}

func (r *sqlRows) Columns() []Column { return r.columns }

func (r *sqlRows) scanner(column int) *cellScanner { return r.scanners[column].(*cellScanner) }

func (r *sqlRows) Fetch(cells *batch.Batch, most int) error {
	for i := range r.scanners {
		r.scanner(i).out = cells.Columns[i]
	}
	for cells.Len < most && cells.Size() < MostBytes {
		if !r.rows.Next() {
			return r.rows.Err()
		}
		if err := r.rows.Scan(r.scanners...); err != nil {
			return err
		}
		cells.Len++
	}
	return nil
}

func (r *sqlRows) Close() (err error) {
	if r.rows != nil {
		err = r.rows.Close()
	}
	if r.prepared != nil {
		r.prepared.Close()
	}
	return err
}

// cellScanner writes whatever a driver returns as text, so that one parser judges it.
type cellScanner struct {
	dialect Dialect
	field   schema.Field
	bits    bool
	out     *batch.Column
	seen    class
}

// Scan adds a value to the column.
func (s *cellScanner) Scan(value any) error {
	data := s.out.Data
	switch v := value.(type) {
	case nil:
		s.out.AppendNull()
		return nil
	case int64:
		data, s.seen = strconv.AppendInt(data, v, 10), s.seen|classInteger
		if v > 1<<53 || v < -1<<53 {
			s.seen |= classLarge
		}
	case float64:
		data, s.seen = s.appendFloat(data, v), s.seen|classFloat
	case string:
		data, s.seen = append(data, v...), s.seen|classText
	case []byte:
		data, s.seen = s.appendBytes(data, v), s.seen|classBytes
	case time.Time:
		data, s.seen = s.appendTime(data, v), s.seen|classText
	default:
		data, s.seen = fmt.Append(data, v), s.seen|classText
	}
	s.out.Data = data
	s.out.EndValue()
	return nil
}

func (s *cellScanner) appendFloat(data []byte, v float64) []byte {
	if s.dialect == Postgres && s.field.Kind() == schema.KindFloat32 { // which its driver has widened
		return strconv.AppendFloat(data, v, 'f', -1, 32)
	}
	if s.field.Kind().IsDecimal() && s.field.Size() <= floatDigits {
		// SQLite holds such a decimal as a float, whose later digits are noise: 0.1 + 0.2 is 0.3.
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', floatDigits, 64), 64)
	}
	return strconv.AppendFloat(data, v, 'f', -1, 64)
}

func (s *cellScanner) appendBytes(data, v []byte) []byte {
	if !s.bits || s.dialect != MySQL {
		return append(data, v...)
	}
	var number uint64
	for _, b := range v {
		number = number<<8 | uint64(b)
	}
	return strconv.AppendUint(data, number, 10)
}

func (s *cellScanner) appendTime(data []byte, v time.Time) []byte {
	if s.dialect == MySQL && v.IsZero() {
		return append(data, "0000-00-00"...) // a handle with parseTime gives year 1 for it
	}
	_, offset := v.Zone()
	layout := time.DateTime + ".999999999"
	switch kind := s.field.Kind(); {
	case s.field.Timezone:
		v, layout = v.UTC(), layout+"-07:00"
	case offset != 0 && s.dialect == SQLite: // it was stored so, and must not be dropped
		layout += "-07:00"
	case kind == schema.KindDate && v.Hour()|v.Minute()|v.Second()|v.Nanosecond() == 0:
		layout = time.DateOnly
	}
	if s.field.Kind() == schema.KindTime {
		_, layout, _ = strings.Cut(layout, " ")
	}
	return v.AppendFormat(data, layout)
}
