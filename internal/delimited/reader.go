package delimited

import (
	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/header"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// reader turns what one worker claims into batches.
type reader struct {
	worker
	source  *Source
	out     *batch.Batch
	faults  []batch.Fault
	columns []column
	bound   *input // the file that the columns are set up for
	places  []place
}

// column converts the cells of one field.
type column struct {
	parser   *text.Parser
	spelling text.Spelling
	open     bool
	nulls    nulls
}

// place fills a field with the file's name or the line's number.
type place struct {
	output int
	isLine bool
	parser *text.Parser

	lines, texts batch.Column
	formatter    *text.Formatter
}

func newReader(s *Source) (*reader, error) {
	r := &reader{worker: worker{feed: &s.feed}, source: s, out: batch.New(s.schema), columns: make([]column, len(s.fields))}
	for i, f := range s.schema.Fields {
		if !s.options.isPlace(f) {
			continue
		}
		p := place{output: i, isLine: f.Name == s.options.LineColumn}
		var err error
		if p.parser, err = text.NewParser(f, text.Spelling{}); err != nil {
			return nil, err
		}
		if p.formatter, err = text.NewFormatter(&schema.Field{Type: schema.BigInt}, text.Spelling{}); err != nil {
			return nil, err
		}
		r.places = append(r.places, p)
	}
	return r, nil
}

func (r *reader) Claim() (bool, error) { return r.take(), nil }

func (r *reader) Read(task stage.Task) error {
	return r.read(task.Context(), func(in *input, t *table) error {
		if err := r.convert(in, t); err != nil {
			return err
		}
		task.Locate(t)
		task.Emit(0, r.out, nil)
		// A record that is not a row has faults in its cells too, but its own comes first.
		task.Reject(t.faults...)
		task.Reject(r.faults...)
		return task.Flush()
	})
}

func (r *reader) convert(in *input, t *table) error {
	r.out.Len, r.faults = t.rows, r.faults[:0]
	for i, f := range r.source.fields {
		c, dst := &r.columns[i], r.out.Columns[r.source.outputs[i]]
		if r.bound != in {
			if err := c.bind(in, i); err != nil {
				return err
			}
		}
		if in.columns[i] == header.Missing {
			dst.Repeat(c.parser.Default(), 0, t.rows)
			continue
		}
		cells := t.cells(in.columns[i], f.Name, c.nulls)
		if c.open && in.settler.Matters(i, cells) {
			if err := in.settle(i); err != nil {
				return err
			}
			if err := c.bind(in, i); err != nil {
				return err
			}
		}
		before := len(r.faults)
		r.faults = c.parser.Parse(dst, cells, r.faults)
		for j := before; j < len(r.faults); j++ {
			if hint := spelling.Hint(f, c.spelling, cells.At(r.faults[j].Row)); hint != "" {
				r.faults[j].Reason += hint
			}
		}
	}
	r.bound = in
	for i := range r.places {
		r.faults = r.places[i].fill(r.out.Columns[r.places[i].output], t, r.faults)
	}
	return nil
}

// bind sets the column up for a file.
func (c *column) bind(in *input, i int) (err error) {
	var settled text.Spelling
	if settled, c.open = in.spellingOf(i); c.parser != nil && settled == c.spelling {
		return nil
	}
	f := in.source.fields[i]
	if c.parser, err = text.NewParser(f, settled); err != nil {
		return err
	}
	c.spelling, c.nulls = settled, in.nullsOf(f, c.parser)
	return nil
}

func (d *Dialect) nullsOf(f *schema.Field, parser *text.Parser) nulls {
	switch f.Kind() {
	case schema.KindText:
		return nulls{empty: d.Null == nil && (f.Nullable || f.Default != nil)}
	case schema.KindBytes:
		return nulls{empty: true}
	default:
		return nulls{empty: true, quotedEmpty: true, quotedMarker: d.Null != nil && !parser.Accepts([]byte(*d.Null))}
	}
}

func (p *place) fill(dst *batch.Column, t *table, faults []batch.Fault) []batch.Fault {
	if !p.isLine {
		p.lines.Reset(schema.KindText, 0)
		p.lines.AppendText(t.file)
		p.texts.Repeat(&p.lines, 0, t.rows)
		return p.parser.Parse(dst, text.CellsOf(&p.texts), faults)
	}
	lines := &p.lines
	if dst.Kind == schema.KindInt64 {
		lines = dst
	}
	lines.Reset(schema.KindInt64, t.rows)
	values := batch.Values[int64](lines)
	for row := range values {
		values[row] = t.lineOf(row)
	}
	if lines == dst {
		return faults
	}
	p.formatter.Format(&p.texts, lines)
	return p.parser.Parse(dst, text.CellsOf(&p.texts), faults)
}
