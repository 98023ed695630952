package sqldb

import (
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// reader takes cells from its source in turn, and converts them beside other readers.
type reader struct {
	*Source
	outputs int
	parsers []*text.Parser

	fetched, cells *batch.Batch
	buffer         spill.Buffer
	first          int64
	values         []batch.Column
	out            batch.Batch
	faults         []batch.Fault
}

// NewReader returns one worker's reader, which emits every row on that many outputs.
func (s *Source) NewReader(outputs int) (stage.Reader, error) {
	r := &reader{Source: s, outputs: outputs, fetched: newCells(len(s.columns)), values: make([]batch.Column, len(s.columns))}
	for i, c := range s.columns {
		parser, err := text.NewParser(c.Field, text.Spelling{})
		if err != nil {
			return nil, err
		}
		r.parsers, r.out.Columns = append(r.parsers, parser), append(r.out.Columns, &r.values[i])
	}
	return r, nil
}

func (r *reader) Claim() (more bool, err error) {
	switch {
	case r.ahead == nil:
		r.cells, err = r.fetched, r.fetch(r.fetched)
	case r.nextAhead < r.ahead.Len():
		r.cells, err = r.ahead.Batch(r.nextAhead, &r.buffer)
		r.nextAhead++
	default:
		return false, nil
	}
	if err != nil {
		return false, err
	}
	r.first = r.claimed
	r.claimed += int64(r.cells.Len)
	return r.cells.Len > 0, nil
}

func (r *reader) Read(t stage.Task) error {
	r.out.Len, r.faults = r.cells.Len, r.faults[:0]
	for i, c := range r.columns {
		before := len(r.faults)
		r.convert(i, c, r.cells.Columns[i])
		for j := range r.faults[before:] {
			r.faults[before+j].Column = c.Field.Name
		}
	}
	t.Locate(r)
	for output := range r.outputs {
		t.Emit(output, &r.out, nil)
	}
	t.Reject(r.faults...)
	return nil
}

func (r *reader) convert(i int, c Column, cells *batch.Column) {
	out := &r.values[i]
	switch kind := c.Field.Kind(); {
	case c.Decode != nil:
		r.faults = c.Decode(cells, out, r.faults)
	case kind == schema.KindBytes:
		*out = *cells
		out.Kind = kind
	default:
		if r.store.Dialect != Postgres { // which checks its own text
			cells = r.validText(cells)
		}
		r.faults = r.parsers[i].Parse(out, text.CellsOf(cells), r.faults)
	}
}

// validText returns the cells, with a fault and a NULL for each that is not UTF-8.
func (r *reader) validText(cells *batch.Column) *batch.Column {
	valid := cells
	for _, row := range text.InvalidRows(cells) {
		if valid == cells {
			valid = batch.NewColumn(schema.KindText)
			valid.AppendRange(cells, 0, cells.Len)
		}
		r.faults = append(r.faults, batch.Fault{Row: row, Reason: "got " + text.Quote(cells.Bytes(row)) + ", which is not UTF-8 text"})
		clear(valid.Bytes(row))
		valid.SetNull(row)
	}
	return valid
}

// Place counts rows from 1, in the order that the database gave them.
func (r *reader) Place(row int) (string, int64) { return r.place, r.first + int64(row) + 1 }

// Record writes the row as a line of CSV, in which a NULL is empty.
func (r *reader) Record(row int) string {
	fields := make([]string, len(r.columns))
	for i, c := range r.columns {
		cells, values := r.cells.Columns[i], &r.values[i]
		switch {
		case cells.IsNull(row):
			continue
		case c.Decode == nil && c.Field.Kind() != schema.KindBytes:
			fields[i] = strings.ToValidUTF8(cells.Text(row), "\uFFFD")
		case values.IsNull(row):
			fields[i] = "?" // the reason says what it was
		default:
			fields[i] = string(text.AppendValue(nil, c.Field, values, row))
		}
		if fields[i] == "" || strings.ContainsAny(fields[i], ",\"\r\n") {
			fields[i] = Standard.Quote(fields[i])
		}
	}
	return strings.Join(fields, ",")
}
