package xlsx

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"strings"

	"github.com/penstock-etl/penstock/internal/header"
	"github.com/penstock-etl/penstock/internal/tabular"
	"github.com/penstock-etl/penstock/schema"
)

// decoder turns blocks into a table, on one worker.
type decoder struct {
	renderer
	*Format
	request *tabular.Request
	table   *tabular.Table

	in *input
	// takers has, for each of the sheet's columns, those of the table that take its cells.
	takers [][]taker
	block  block
	// first is the block's row that the table starts with, and next the one after its last.
	first, next int
}

type taker struct {
	*tabular.Column
	field *schema.Field // nil while inferring
}

// NewDecoder returns one worker's decoder.
func (f *Format) NewDecoder(t *tabular.Table, r *tabular.Request) tabular.Decoder {
	return &decoder{Format: f, request: r, table: t, renderer: renderer{spelled: f.SpelledDates}}
}

func (d *decoder) Claim(file io.Closer) (bool, error) {
	in := file.(*input)
	if in != d.in {
		d.bind(in)
	}
	isHead := in.head != nil
	empty, err := in.next(&d.block)
	d.request.Count("empty rows", empty)
	d.next = 0
	return isHead || len(d.block.rows) > 0, err
}

func (d *decoder) bind(in *input) {
	d.in, d.date1904, d.takers = in, in.book.date1904, nil
	for i, column := range in.columns {
		if column != header.Missing {
			d.take(column, taker{d.table.Columns[i], d.request.Fields[i]})
		}
	}
}

func (d *decoder) take(column int, t taker) {
	d.takers = append(d.takers, make([][]taker, max(column+1-len(d.takers), 0))...)
	d.takers[column] = append(d.takers[column], t)
}

// discover adds one of the sheet's columns to a table that is being inferred, unless it is there.
func (d *decoder) discover(column int) error {
	if column < len(d.takers) && d.takers[column] != nil {
		return nil
	}
	name := fmt.Sprintf(unnamed, column+1)
	if column < len(d.in.names) {
		name = d.in.names[column]
	}
	c := d.table.Discover(name)
	if c == nil {
		return fmt.Errorf("%s: the files have more than %d different columns", d.in.name, tabular.MaxColumns)
	}
	d.take(column, taker{Column: c})
	return nil
}

func (d *decoder) Next() error {
	t, b, inferring := d.table, &d.block, d.request.Fields == nil
	for i := 0; inferring && i < len(d.in.used); i++ {
		if err := d.discover(d.in.used[i]); err != nil {
			return err
		}
	}
	t.Data = t.Data[:0]
	for d.first = d.next; d.next < len(b.rows) && !t.Full(); d.next++ {
		r := b.rows[d.next]
		for _, each := range b.strays {
			if each.number == r.number && inferring { // it would spoil the types
				return tabular.At(d.in.name, r.number, each.why)
			} else if each.number == r.number {
				t.Fault("", each.why.Error())
			}
		}
		for _, c := range b.cellsOf(r) {
			if inferring && (c.content != holdsText || c.end > c.start) {
				if err := d.discover(c.column); err != nil || t.Crowded() {
					t.Erase()
					return err
				}
			}
			if c.column < len(d.takers) && (c.content != holdsError || !d.ErrorsAsNull) {
				d.store(r, c)
			}
		}
		t.Lines = append(t.Lines, r.number)
	}
	return nil
}

func (d *decoder) store(r row, c cell) {
	t := d.table
	for _, taker := range d.takers[c.column] {
		start := len(t.Data)
		data, kind, flaw := d.render(t.Data, c, d.block.bytes(c), taker.field)
		if flaw != "" {
			t.Fault(taker.Name, fmt.Sprintf("cell %s%d %s", columnName(c.column), r.number, flaw))
		} else {
			t.Data = data
			taker.Set(t.Rows(), kind, start, len(data))
		}
	}
}

// Record returns a row's values from column A on, as a line of CSV.
func (d *decoder) Record(row int) string {
	var cells []string
	for _, c := range d.block.cellsOf(d.block.rows[d.first+row]) {
		value, _, _ := d.render(nil, c, d.block.bytes(c), nil)
		cells = append(append(cells, make([]string, c.column-len(cells))...), string(value))
	}
	var line bytes.Buffer
	_ = csv.NewWriter(&line).WriteAll([][]string{cells}) // a Buffer cannot fail
	return strings.TrimSuffix(line.String(), "\n")
}
