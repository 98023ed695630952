package delimited

import (
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/header"
	"github.com/penstock-etl/penstock/internal/place"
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
	places  *place.Filler
}

// column converts the cells of one field.
type column struct {
	parser   *text.Parser
	spelling text.Spelling
	open     bool
	nulls    nulls

	// omitted says that nothing reads the column. Skipped are its cells if they were
	// not converted, and spans and valid the table's buffers in which they may lie.
	omitted bool
	skipped text.Cells
	spans   []int32
	valid   []byte
}

func newReader(s *Source) (*reader, error) {
	places, err := s.options.Places().NewFiller(s.schema)
	return &reader{worker: worker{feed: &s.feed}, source: s, out: batch.New(s.schema), columns: make([]column, len(s.fields)), places: places}, err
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
	r.out.Len, r.faults = t.rows, append(r.faults[:0], in.strayRows(t)...)
	for i, f := range r.source.fields {
		c, dst := &r.columns[i], r.out.Columns[r.source.outputs[i]]
		c.skipped = text.Cells{}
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
		if c.omitted && c.parser.AcceptsAny(cells) {
			c.skipped, c.spans, c.valid, t.spans, t.valid = cells, t.spans, t.valid, c.spans, c.valid
			dst.Reset(schema.KindText, t.rows)
			clear(dst.Offsets)
			continue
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
	if r.faults = r.places.Fill(r.out, t, r.faults); len(r.faults)+len(t.faults) > 0 {
		r.fillSkipped()
	}
	return nil
}

// fillSkipped converts the omitted columns after all, since a bad row is shown whole.
func (r *reader) fillSkipped() {
	for i := range r.columns {
		if c := &r.columns[i]; c.skipped.Len > 0 {
			c.parser.Parse(r.out.Columns[r.source.outputs[i]], c.skipped, nil)
		}
	}
}

// bind sets the column up for a file.
func (c *column) bind(in *input, i int) (err error) {
	var settled text.Spelling
	if settled, c.open = in.spellingOf(i); c.parser != nil && settled == c.spelling {
		return nil
	}
	f := in.source.fields[i]
	c.omitted = slices.Contains(in.source.omitted, in.source.outputs[i])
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
