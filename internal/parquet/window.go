package parquet

import (
	"fmt"
	"iter"
	"slices"
)

// window is some rows of a row group. Their number comes from the sizes in the footer, which are
// averages and of encoded values, so a column that turns out far larger cuts the window short.
type window struct {
	file       string
	before     int64
	rows       int
	morselRows int
	// columns has an entry for each field, which is nil if the file lacks it.
	columns []*windowColumn
	err     error
}

// failedWindow has one row, so that the error is claimed in its turn.
func failedWindow(err error) *window { return &window{err: err, rows: 1, morselRows: 1} }

// windowColumn may be read once ready is closed.
type windowColumn struct {
	leaf  *node
	ready chan struct{}
	spans []span
	rows  int
	err   error
	// next gets the window's other rows, if these are not all, once its wanted is closed.
	next   *windowColumn
	wanted chan struct{}
}

// await waits for the columns, and ends the window with the shortest. It returns the rest, if there is any.
func (w *window) await() (*window, error) {
	rows := w.rows
	for _, c := range w.columns {
		if c == nil {
			continue
		}
		if <-c.ready; c.err != nil {
			return nil, fmt.Errorf("%s: %w", w.file, c.err)
		}
		rows = min(rows, c.rows)
	}
	if rows == w.rows {
		return nil, nil
	}
	rest := &window{file: w.file, before: w.before + int64(rows), rows: w.rows - rows, morselRows: w.morselRows}
	for _, c := range w.columns {
		rest.columns = append(rest.columns, c.after(rows))
	}
	w.rows = rows
	return rest, nil
}

// after returns the column without its first rows.
func (c *windowColumn) after(rows int) *windowColumn {
	switch {
	case c == nil:
		return nil
	case c.rows == rows:
		close(c.next.wanted)
		return c.next
	}
	rest := *c
	rest.spans, rest.rows = slices.Collect(c.within(rows, c.rows)), c.rows-rows
	return &rest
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

// span is rows from to to-1 of a page.
type span struct {
	page     *page
	from, to int
}
