package tabular

import (
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/place"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// reader turns what one worker claims into batches.
type reader struct {
	worker
	view
	scan    *scan
	out     *batch.Batch
	faults  []batch.Fault
	parsers []parsers
	places  *place.Filler

	both, typed batch.Column
	picks       []int32
}

// parsers convert the cells of one field.
type parsers struct {
	typed, text *text.Parser
	spelling    text.Spelling // of text
}

func newReader(s *scan) (r *reader, err error) {
	r = &reader{worker: s.feed.newWorker(), scan: s, out: batch.New(s.schema), parsers: make([]parsers, len(s.fields))}
	for i, f := range s.fields {
		p := &r.parsers[i]
		if p.text, err = text.NewParser(f, text.Spelling{}); err != nil {
			return nil, err
		}
		if p.typed = p.text; f.Format == "" {
			continue
		}
		canonical := f.Clone()
		if canonical.Format = ""; f.Default != nil {
			canonical.Default = new(string(text.AppendValue(nil, f, p.text.Default(), 0)))
		}
		if p.typed, err = text.NewParser(canonical, text.Spelling{}); err != nil {
			return nil, err
		}
	}
	r.places, err = s.Places.NewFiller(s.schema)
	return r, err
}

func (r *reader) Claim() (bool, error) {
	claimed := r.claim()
	if claimed {
		r.scan.unread.Add(1)
	}
	return claimed, nil
}

func (r *reader) Read(task stage.Task) error {
	err := r.read(func() error {
		r.out.Len, r.faults = r.Rows(), r.faults[:0]
		for i, output := range r.scan.outputs {
			if err := r.convert(i, r.out.Columns[output]); err != nil {
				return err
			}
		}
		r.faults = r.places.Fill(r.out, r.Table, r.faults)
		task.Locate(r.Table)
		task.Emit(0, r.out, nil)
		task.Reject(r.Faults...)
		task.Reject(r.faults...)
		return task.Flush()
	})
	if err != nil {
		return err
	}
	if r.scan.unread.Add(-1); r.scan.backlog != nil {
		r.scan.backlog.drop(r.block)
	}
	return nil
}

func isSpelled(k schema.Kind) bool {
	return k.IsNumber() || k == schema.KindDate || k == schema.KindTimestamp
}

func (r *reader) convert(i int, dst *batch.Column) error {
	f, c, p := r.scan.fields[i], r.Columns[i], &r.parsers[i]
	kind := f.Kind()
	var found Kind
	if kind.IsNumber() || kind.IsTemporal() {
		var texts text.Cells
		if texts, found = r.cells(r.Table, c, Text); found&Text != 0 && isSpelled(kind) {
			if err := r.respell(i, texts); err != nil {
				return err
			}
		}
	}
	cells, _ := r.cells(r.Table, c, Typed|Text)
	cells.EmptyIsNull = !kind.IsVariable()
	if r.scan.NoNulls && kind == schema.KindText && !f.Nullable && f.Default == nil {
		cells.Valid = nil
	}
	switch {
	case found&Text == 0:
		r.faults = p.typed.Parse(dst, cells, r.faults)
	case found&Typed == 0 || p.typed == p.text:
		r.parseTexts(i, dst, cells)
	default:
		r.parseMixed(i, dst, cells)
	}
	return nil
}

// respell sets a field's parser of text to the file's spelling.
func (r *reader) respell(i int, texts text.Cells) error {
	p := &r.parsers[i]
	settled, err := r.input.spellingOf(i, texts)
	if settled.Decimal == '.' && settled.Thousands == 0 {
		settled.Decimal = 0
	}
	if err == nil && settled != p.spelling {
		p.spelling = settled
		p.text, err = text.NewParser(r.scan.fields[i], settled)
	}
	return err
}

func (r *reader) parseTexts(i int, dst *batch.Column, cells text.Cells) {
	p, before := &r.parsers[i], len(r.faults)
	r.faults = p.text.Parse(dst, cells, r.faults)
	for j := before; j < len(r.faults); j++ {
		r.faults[j].Reason += spelling.Hint(r.scan.fields[i], p.spelling, cells.At(r.faults[j].Row))
	}
}

// parseMixed reads the column in both spellings, and takes each row from the one of its kind.
func (r *reader) parseMixed(i int, dst *batch.Column, cells text.Cells) {
	kinds := r.Columns[i].Kinds[:cells.Len]
	keepFaults := func(from int, typed bool) {
		kept := slices.DeleteFunc(r.faults[from:], func(f batch.Fault) bool { return (kinds[f.Row] == Typed) != typed })
		r.faults = r.faults[:from+len(kept)]
	}
	before := len(r.faults)
	r.parseTexts(i, &r.both, cells)
	keepFaults(before, false)
	before = len(r.faults)
	r.faults = r.parsers[i].typed.Parse(&r.typed, cells, r.faults)
	keepFaults(before, true)

	r.both.AppendRange(&r.typed, 0, cells.Len)
	r.picks = batch.Sequence(r.picks[:0], 0, cells.Len)
	for row, kind := range kinds {
		if kind == Typed {
			r.picks[row] += int32(cells.Len)
		}
	}
	dst.Take(&r.both, r.picks)
}
