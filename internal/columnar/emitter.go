package columnar

import (
	"encoding/csv"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/arrowin"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Rows is a batch's worth of one file, or several if its values are long.
type Rows struct {
	File string
	// Before is the number of the file's rows that come before these.
	Before int64
	Len    int
	// Values returns rows from to to-1 for a field of the schema, or nil if the file
	// lacks it. The array is borrowed until the next call. Faults count from from.
	Values func(field, from, to int) (arrow.Array, []batch.Fault)
	// Size returns about how many bytes of text and binary rows from to to-1 have, once they are written out.
	Size func(from, to int) int
}

// batchBytes bounds the size of a batch of several rows.
const batchBytes = 4 << 20

// Emitter turns arrays into the batches of a schema, on one worker.
type Emitter struct {
	schema  *schema.Schema
	columns []*arrowin.Column
	asText  []*arrowin.Column
	out     batch.Batch
	faults  []batch.Fault
	rows    Rows
	first   int // the row that the batch starts with
}

// NewEmitter returns an emitter for the scan's schema.
func (s *Scan) NewEmitter() *Emitter {
	e := &Emitter{schema: s.Schema, out: batch.Batch{Columns: make([]*batch.Column, len(s.Schema.Fields))}}
	anyText := &schema.Field{Name: "_", Type: schema.VarChar, Nullable: true}
	for _, f := range s.Schema.Fields {
		e.columns, e.asText = append(e.columns, arrowin.NewColumn(f)), append(e.asText, arrowin.NewColumn(anyText))
	}
	return e
}

// Emit sends the rows on output 0, rejects the bad ones, and flushes.
func (e *Emitter) Emit(t stage.Task, rows Rows) error {
	e.rows = rows
	return e.emit(t, 0, rows.Len)
}

func (e *Emitter) emit(t stage.Task, from, to int) error {
	if half := (from + to) / 2; half > from && e.rows.Size(from, to) > batchBytes {
		if err := e.emit(t, from, half); err != nil {
			return err
		}
		return e.emit(t, half, to)
	}
	e.first, e.out.Len, e.faults = from, to-from, e.faults[:0]
	for i, column := range e.columns {
		values, faults := e.rows.Values(i, from, to)
		if values == nil {
			values = array.NewNull(e.out.Len)
		}
		var err error
		if e.out.Columns[i], e.faults, err = column.Import(values, append(e.faults, faults...)); err != nil {
			return fmt.Errorf("%s: %w", e.rows.File, err)
		}
	}
	t.Locate(e)
	t.Emit(0, &e.out, nil)
	t.Reject(e.faults...)
	return t.Flush()
}

// Place gives a row's number in its file, from 1, as its line.
func (e *Emitter) Place(row int) (string, int64) {
	return e.rows.File, e.rows.Before + int64(e.first+row) + 1
}

// Record returns the stored values of a row's fields, as a line of CSV.
func (e *Emitter) Record(row int) string {
	cells := make([]string, len(e.asText))
	for i, column := range e.asText {
		values, faults := e.rows.Values(i, e.first+row, e.first+row+1)
		if values == nil {
			continue
		}
		switch text, more, err := column.Import(values, faults); {
		case err != nil:
		case len(more) > 0: // no type holds it, and only its fault can show it
			cells[i], _, _ = strings.Cut(strings.TrimPrefix(more[0].Reason, "got "), ", want ")
		case !text.IsNull(0):
			cells[i] = text.Text(0)
		}
	}
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{cells}) // a Builder cannot fail
	return strings.TrimSuffix(line.String(), "\n")
}
