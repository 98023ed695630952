package parquet

import (
	"fmt"
	"iter"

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
	for _, c := range w.columns {
		if c == nil {
			continue
		}
		if <-c.ready; c.err != nil {
			return fmt.Errorf("%s: %w", w.file, c.err)
		}
	}
	from, to, step := r.from, r.to, r.batchRows()
	var err error
	for ; r.from < to && err == nil; r.from += step {
		err = r.emitter.Emit(t, columnar.Rows{File: w.file, Before: w.before + int64(r.from), Len: min(step, to-r.from), Values: r.values})
	}
	for _, c := range w.columns {
		for s := range c.within(from, to) {
			s.page.consume(s.to - s.from)
		}
	}
	return err
}

// batchRows cuts a morsel whose rows may repeat long dictionary entries, since
// the file's sizes do not show that.
func (r *reader) batchRows() int {
	rowBytes := 1
	for _, c := range r.window.columns {
		longest := 0
		for s := range c.within(r.from, r.to) {
			if s.page.dictionary != nil {
				longest = max(longest, s.page.longest)
			}
		}
		rowBytes += longest
	}
	return max(windowBytes/rowBytes, 1)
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

// within yields the parts of pages that hold rows from to to-1 of the window.
func (c *windowColumn) within(from, to int) iter.Seq[span] {
	return func(yield func(span) bool) {
		if c == nil {
			return
		}
		for _, s := range c.spans {
			n := s.to - s.from
			if from < n && !yield(span{s.page, s.from + max(from, 0), s.from + min(to, n)}) {
				return
			}
			if from, to = from-n, to-n; to <= 0 {
				return
			}
		}
	}
}
