// Package arrowin copies Arrow records from outside into batches.
//
// It takes every type that [schema.FromArrow] does, and trusts none of the
// values: one that Penstock's types cannot hold as it is, such as invalid UTF-8
// or a timestamp with nanoseconds, becomes a fault of its row. Each array is
// first read as the plain field of its own Arrow type, and then cast to the
// wanted field.
package arrowin

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/schema"
)

// Importer turns records into batches of one schema, on one worker.
type Importer struct {
	columns []*Column
	out     batch.Batch
	faults  []batch.Fault
}

// New returns an importer for a schema, which often comes from [schema.FromArrow].
func New(s *schema.Schema) *Importer {
	im := &Importer{out: batch.Batch{Columns: make([]*batch.Column, len(s.Fields))}}
	for _, f := range s.Fields {
		im.columns = append(im.columns, NewColumn(f))
	}
	return im
}

// Import copies a record, whose columns match the schema's by position. The
// caller still releases the record, and may do so at once. The batch and the
// faults are valid until the next call. Slice a large record first.
func (im *Importer) Import(record arrow.Record) (*batch.Batch, []batch.Fault, error) {
	if got := int(record.NumCols()); got != len(im.columns) {
		return nil, nil, fmt.Errorf("got a record of %d columns, want %d", got, len(im.columns))
	}
	im.out.Len, im.faults = int(record.NumRows()), im.faults[:0]
	for i, column := range im.columns {
		values := record.Column(i)
		if values.Len() != im.out.Len {
			return nil, nil, fmt.Errorf("column %s: got %d values in a record of %d rows", column.field.Name, values.Len(), im.out.Len)
		}
		var err error
		if im.out.Columns[i], im.faults, err = column.Import(values, im.faults); err != nil {
			return nil, nil, err
		}
	}
	return &im.out, im.faults, nil
}

// Column turns arrays into columns of one field, on one worker.
type Column struct {
	field     *schema.Field
	arrowType arrow.DataType // of the last array, for which reader and cast were made
	reader    *reader
	cast      *cast.Cast
}

// NewColumn returns an importer for one field.
func NewColumn(f *schema.Field) *Column { return &Column{field: f} }

// Import copies an array, and appends a fault for each value that does not fit.
// It fails if the array's type cannot convert to the field's. The column is
// valid until the next call.
func (c *Column) Import(values arrow.Array, faults []batch.Fault) (*batch.Column, []batch.Fault, error) {
	if t := values.DataType(); t != c.arrowType && !arrow.TypeEqual(c.arrowType, t) {
		if err := c.prepare(t); err != nil {
			return nil, faults, err
		}
	}
	c.reader.read(values)
	column, faults := c.cast.Apply(&c.reader.out, append(faults, c.reader.faults...))
	return column, faults, nil
}

func (c *Column) prepare(t arrow.DataType) error {
	own, err := schema.FromArrow(arrow.NewSchema([]arrow.Field{{Name: c.field.Name, Type: t, Nullable: true}}, nil))
	if err != nil {
		return err
	}
	plain := own.Fields[0]
	converter, err := cast.New(plain, c.field)
	if err != nil {
		return fmt.Errorf("column %s: %w", c.field.Name, err)
	}
	c.arrowType, c.reader, c.cast = t, &reader{field: plain}, converter
	return nil
}
