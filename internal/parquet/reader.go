package parquet

import (
	"github.com/apache/arrow/go/v17/arrow"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/columnar"
	"github.com/penstock-etl/penstock/stage"
)

// reader gathers morsels from decoded pages, on one worker.
type reader struct {
	scanner  *scanner
	emitter  *columnar.Emitter
	window   *window
	from, to int

	physical, spare, joined batch.Column
	converter               converter
}

func (r *reader) Claim() (bool, error) {
	r.window, r.from, r.to = r.scanner.claim()
	return r.window != nil, nil
}

func (r *reader) Read(t stage.Task) error {
	w := r.window
	if w.err != nil {
		return w.err
	}
	err := r.emitter.Emit(t, columnar.Rows{File: w.file, Before: w.before + int64(r.from), Len: r.to - r.from, Values: r.values, Size: r.size})
	for _, c := range w.columns {
		for s := range c.within(r.from, r.to) {
			s.page.consume(s.to - s.from)
		}
	}
	return err
}

func (r *reader) size(from, to int) (bytes int) {
	for _, c := range r.window.columns {
		for s := range c.within(r.from+from, r.from+to) {
			bytes += s.page.size(s.from, s.to)
		}
	}
	return bytes
}

func (r *reader) values(field, from, to int) (arrow.Array, []batch.Fault) {
	c := r.window.columns[field]
	if c == nil {
		return nil, nil
	}
	first := true
	for s := range c.within(r.from+from, r.from+to) {
		if r.physical = s.page.rows(s.from, s.to, &r.spare); r.physical.Len == to-from {
			break
		}
		if first {
			r.joined.Reset(r.physical.Kind, 0)
		}
		r.joined.AppendRange(&r.physical, 0, r.physical.Len)
		r.physical, first = r.joined, false
	}
	return r.converter.convert(&r.physical, c.leaf, r.scanner.Schema.Fields[field])
}
