package host

import (
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/python/columns"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// AddTable adds rows that stem from one input row. A column that fits its field is copied whole,
// and any other goes by way of Python's values, so the result is that of adding them one by one.
func (o *Output) AddTable(inputRow int, table *schema.Schema, rows *batch.Batch, decimals *decimal.State) {
	if rows.Len == 0 {
		return
	}
	if o.link.Schema == nil || o.sink.script.Attributes != nil {
		o.addEachRow(inputRow, table, rows, decimals)
		return
	}
	first := len(o.From)
	py.CheckItems(first + rows.Len - 1)
	targets := make([]*field, len(table.Fields))
	for i, f := range table.Fields {
		targets[i] = o.field(f.Name)
	}
	if o.From = batch.Sequence(roomFor(o.From, rows.Len), first, first+rows.Len); o.sink.script.PerRow {
		for row := range rows.Len {
			o.From[first+row] = int32(inputRow)
		}
	}
	for i, f := range targets {
		if slices.Contains(targets[i+1:], f) {
			continue // as in a dict, the last of a name counts
		}
		f.setIn = batch.Sequence(roomFor(f.setIn, rows.Len), first, first+rows.Len)
		values := rows.Columns[i]
		if f.Fits(table.Fields[i]) {
			f.Column.Data, f.Column.Offsets = roomFor(f.Column.Data, len(values.Data)), roomFor(f.Column.Offsets, len(values.Offsets))
			f.Column.AppendRange(values, 0, rows.Len)
			continue
		}
		read := columns.NewReader(table.Fields[i], values, decimals)
		for row := range rows.Len {
			o.write(f, read(row), int(o.From[first+row]))
		}
	}
}

// roomFor doubles a full slice, where append would copy a large one again for each further quarter.
func roomFor[T any](s []T, more int) []T {
	if cap(s)-len(s) >= more {
		return s
	}
	return append(make([]T, 0, 2*len(s)+more), s...)
}

func (o *Output) addEachRow(inputRow int, table *schema.Schema, rows *batch.Batch, decimals *decimal.State) {
	readers := make([]columns.Reader, len(table.Fields))
	for i, f := range table.Fields {
		readers[i] = columns.NewReader(f, rows.Columns[i], decimals)
	}
	for row := range rows.Len {
		o.Begin()
		for i, read := range readers {
			o.Set(table.Fields[i].Name, read(row))
		}
		o.End(inputRow)
	}
}
