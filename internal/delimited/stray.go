package delimited

import (
	"bytes"
	"io"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/stray"
	"github.com/penstock-etl/penstock/internal/text"
)

// strayRows returns the faults of a file's first row, if that belongs to the header, and of its last, if that has totals.
func (in *input) strayRows(t *table) (faults []batch.Fault) {
	o := &in.source.options
	if o.AllData {
		return nil
	}
	if o.Header && o.SkipAfterHeader == 0 && t.opensChunk && t.chunk.line == in.line {
		if err := t.checkFirst(in.form.names); err != nil {
			faults = append(faults, batch.Fault{Row: 0, Reason: err.Error()})
		}
	}
	if last := t.rows - 1; o.Footer == 0 && t.chunk.last && t.next >= len(t.chunk.bounds)-1 {
		if totals := stray.NewTotals(t.texts(last)); totals != nil && in.endsWith(totals, t.lineOf(last)) {
			faults = append(faults, batch.Fault{Row: last, Reason: stray.ErrTotals.Error()})
		}
	}
	return faults
}

func (t *table) checkFirst(header []string) error {
	first := t.texts(0)
	if !stray.MayBeHeading(first) {
		return nil
	}
	var below []stray.Row
	for row := 1; row < min(t.rows, 1+stray.SampleRows); row++ {
		below = append(below, t.texts(row))
	}
	return stray.CheckFirst(header, first, below)
}

// endsWith reads the file again, to see if the row on a line is its last and sums the others.
func (in *input) endsWith(totals *stray.Totals, line int64) bool {
	var records io.Reader
	var err error
	switch {
	case in.stored.Size >= 0 || in.random != nil:
		in.mu.Lock()
		records, err = in.reopen()
		in.mu.Unlock()
	case in.rest == nil:
		records = bytes.NewReader(in.head)
	default:
		return totals.Labelled() // the rows of a long stream are gone
	}
	var p pass
	p.start(&in.shape, records, in.line, in.source.blockSize(in.width))
	for err == nil && in.source.env.Context().Err() == nil {
		var more bool
		if more, err = p.next(); !more {
			return err == nil && totals.AddUp() // a fault is reported in its turn
		}
		for row := range p.table.rows {
			if at := p.table.lineOf(row); at < line {
				totals.Add(p.table.texts(row))
			} else if at > line {
				return false
			}
		}
	}
	return false
}

// texts returns the cells of one row.
func (t *table) texts(row int) stray.Row {
	texts := make(stray.Row, t.width)
	for column := range texts {
		raw := t.raw(column)
		cell := text.TrimSpace(bytes.TrimSuffix(raw.At(row), []byte("\r")))
		if t.Null != nil && string(cell) == *t.Null {
			continue
		}
		if len(cell) > 0 && cell[0] == t.Quote {
			cell, _ = t.unquote(nil, cell)
		}
		texts[column] = string(text.TrimSpace(cell))
	}
	return texts
}
