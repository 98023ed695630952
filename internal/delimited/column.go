package delimited

import (
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Splitter reads each value of a text column as one record, on one worker.
type Splitter struct {
	dialect Dialect
	fields  []*schema.Field
	parsers []*text.Parser
	nulls   []nulls

	index  index
	record []byte
	cells  []batch.Column
	out    *batch.Batch
	faults []batch.Fault
}

// NewSplitter returns a splitter into the fields of a schema. The options must have a delimiter.
func NewSplitter(s *schema.Schema, options Options) (*Splitter, error) {
	p := &Splitter{dialect: options.Dialect, fields: s.Fields, cells: make([]batch.Column, len(s.Fields)), out: batch.New(s)}
	for _, f := range s.Fields {
		parser, err := text.NewParser(f, options.Spelling.ForWriting(f))
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		p.parsers, p.nulls = append(p.parsers, parser), append(p.nulls, p.dialect.nullsOf(f, parser))
	}
	return p, nil
}

// Split returns the fields of the records and the faults in them, both borrowed
// until the next call. Every field of a NULL record is NULL. Faults in a record's
// form are blamed on the named column.
func (p *Splitter) Split(name string, records *batch.Column) (*batch.Batch, []batch.Fault) {
	p.faults, p.out.Len = p.faults[:0], records.Len
	if p.scanPlain(records) {
		for i, parser := range p.parsers {
			p.faults = parser.Parse(p.out.Columns[i], p.plainCells(i, records), p.faults)
		}
		return p.out, p.faults
	}
	for i := range p.cells {
		p.cells[i].Reset(schema.KindText, 0)
	}
	for row := range records.Len {
		if !records.IsNull(row) {
			if flaw := p.split(records.Bytes(row)); flaw != "" {
				p.faults = append(p.faults, batch.Fault{Row: row, Column: name, Reason: "got " + text.Quote(records.Bytes(row)) + flaw})
			}
		}
		for i := range p.cells {
			if p.cells[i].Len == row {
				p.cells[i].AppendNull()
			}
		}
	}
	for i, parser := range p.parsers {
		p.faults = parser.Parse(p.out.Columns[i], text.CellsOf(&p.cells[i]), p.faults)
	}
	return p.out, p.faults
}

// scanPlain indexes all the records at once, and reports whether that tells their cells:
// each has the right number, and none has a quote, an escape or a line end.
func (p *Splitter) scanPlain(records *batch.Column) bool {
	d, width := &p.dialect, len(p.fields)
	marks := specials{'\n', '\r', d.Quote, d.Quote, d.Quote}
	if !d.simple() || d.Null != nil || marks.find(records.Data) < len(records.Data) {
		return false
	}
	p.record = p.record[:0]
	for row := range records.Len {
		if !records.IsNull(row) {
			p.record = append(append(p.record, records.Bytes(row)...), '\n')
			continue
		}
		for range width - 1 {
			p.record = append(p.record, d.Delimiter...)
		}
		p.record = append(p.record, '\n')
	}
	p.record = slices.Grow(p.record, slack)
	if p.index.scan(d, p.record, 0); len(p.index.bounds) != 1+width*records.Len {
		return false
	}
	for last := width; last < len(p.index.bounds); last += width {
		if p.record[p.index.bounds[last]] != '\n' {
			return false
		}
	}
	return true
}

// plainCells returns a field's cells in what scanPlain has indexed.
func (p *Splitter) plainCells(field int, records *batch.Column) text.Cells {
	cells := text.Cells{Data: p.record, Bounds: p.index.bounds[field:], Len: records.Len, Stride: len(p.fields), Gap: 1}
	nulls := &p.cells[field]
	nulls.Len = records.Len
	nulls.CopyNulls(records)
	if rule := p.nulls[field]; rule.empty || rule.quotedEmpty {
		for row, at := 0, 0; row < cells.Len; row, at = row+1, at+cells.Stride {
			if cells.Bounds[at]+1 == cells.Bounds[at+1] {
				nulls.SetNull(row)
			}
		}
	}
	cells.Valid = nulls.Valid
	return cells
}

// split adds a record's cells to their columns, and says what is wrong with it.
func (p *Splitter) split(record []byte) (flaw string) {
	p.record = slices.Grow(append(append(p.record[:0], record...), '\n'), slack)
	p.index.scan(&p.dialect, p.record, 0)
	switch bounds := p.index.bounds; {
	case p.index.end() != len(p.record):
		return ", which has a quote that is not closed"
	case p.index.records != 1:
		return ", which has a line end outside quotes"
	case len(bounds)-1 != len(p.fields):
		return fmt.Sprintf(", which has %d cells; want %d", len(bounds)-1, len(p.fields))
	}
	start := 0
	for i, end := range p.index.bounds[1:] {
		if !p.addCell(&p.cells[i], p.record[start:end], p.nulls[i]) {
			flaw = ", which has text after a closing quote"
		}
		start = int(end) + len(p.dialect.Delimiter)
	}
	return flaw
}

func (p *Splitter) addCell(to *batch.Column, cell []byte, rule nulls) (ok bool) {
	isMarker := func(value []byte) bool { return p.dialect.Null != nil && string(value) == *p.dialect.Null }
	start := len(to.Data)
	to.Data, ok = p.dialect.unquote(to.Data, cell)
	value := to.Data[start:]
	to.EndValue()
	if len(cell) == 0 && rule.empty || len(value) == 0 && rule.quotedEmpty || isMarker(cell) || rule.quotedMarker && isMarker(value) {
		to.SetNull(to.Len - 1)
	}
	return ok
}

// Joiner writes each row as one record in a text column, on one worker.
type Joiner struct {
	*encoder
	out batch.Column
}

// NewJoiner returns a joiner of rows of a schema.
func NewJoiner(s *schema.Schema, options WriteOptions) (*Joiner, error) {
	target, err := NewTarget(s, options)
	if err != nil {
		return nil, err
	}
	e, err := target.newEncoder()
	return &Joiner{encoder: e}, err
}

// Join returns the records and the faults of rows that the dialect cannot
// write, both borrowed until the next call.
func (j *Joiner) Join(in *batch.Batch) (*batch.Column, []batch.Fault) {
	j.faults, j.rejected = j.faults[:0], j.rejected[:0]
	for i := range j.columns {
		c := &j.columns[i]
		if c.values = in.Columns[c.input]; c.values.Kind != schema.KindText {
			c.formatter.Format(&c.formatted, c.values)
			c.values = &c.formatted
		}
	}
	j.out.Reset(schema.KindText, 0)
	for row := range in.Len {
		for i := range j.columns {
			if i > 0 {
				j.out.Data = append(j.out.Data, j.Delimiter...)
			}
			j.appendValue(&j.columns[i], row)
		}
		j.out.EndValue()
	}
	return &j.out, j.faults
}

func (j *Joiner) appendValue(c *output, row int) {
	if c.values.IsNull(row) {
		j.out.Data = append(j.out.Data, j.null...)
		return
	}
	value := c.values.Bytes(row)
	likeNull := string(value) == j.null && (len(value) > 0 || j.Quote != 0)
	var ok bool
	if j.out.Data, ok = j.appendCell(j.out.Data, value, j.specials.find(value) < len(value), j.QuoteAll || likeNull); !ok {
		j.reject(c, row, ", which needs quotes, and quote is none")
	}
}
