package parquet

import "fmt"

// pageSource gives the pages of a column in one row group.
type pageSource interface {
	next() (*page, error)
}

// cursor cuts a column's pages at the ends of windows.
type cursor struct {
	name     string
	leaf     *node
	source   pageSource
	rowBytes int64 // by the footer
	rest     span
	err      error
	done     chan struct{} // is closed once the rows that were last asked for are decoded
}

// take gives a column the next rows, or fewer if their pages come to more than limit bytes.
func (c *cursor) take(column *windowColumn, rows int, limit int64) error {
	for column.rows < rows {
		if c.rest.from == c.rest.to {
			if limit < 0 {
				break
			}
			p, err := c.source.next()
			if err != nil {
				return fmt.Errorf("column %s: %w", c.name, err)
			}
			if c.rest = (span{p, 0, p.len}); p.dictionary == nil {
				limit -= int64(len(p.own.Data))
			}
		}
		n := min(rows-column.rows, c.rest.to-c.rest.from)
		column.spans = append(column.spans, span{c.rest.page, c.rest.from, c.rest.from + n})
		c.rest.from, column.rows = c.rest.from+n, column.rows+n
	}
	return nil
}

// decoding is the work on one column of a window.
type decoding struct {
	*cursor
	part *windowColumn
	rows int // that are left
	// limit is about the most bytes in a part.
	limit         int64
	earlier, done chan struct{}
}

// decode starts on a window's columns, each once its earlier rows are done. One may take
// spare bytes more than the footer says. Short ones share a goroutine.
func (s *scanner) decode(w *window, spare int64) {
	var some []decoding
	var size int64
	for i, c := range s.cursors {
		if c != nil {
			w.columns[i] = &windowColumn{leaf: c.leaf, ready: make(chan struct{})}
			bytes, done := int64(w.rows)*c.rowBytes, make(chan struct{})
			some, size = append(some, decoding{c, w.columns[i], w.rows, bytes + spare, c.done, done}), size+bytes
			c.done = done
		}
		if size >= morselBytes || i == len(s.cursors)-1 {
			s.decodeEach(s.file, some)
			some, size = nil, 0
		}
	}
}

func (s *scanner) decodeEach(f *file, columns []decoding) {
	f.readers.Add(1)
	s.decoding.Go(func() {
		defer f.readers.Done()
		for _, d := range columns {
			if d.earlier != nil {
				select {
				case <-d.earlier:
				case <-s.closed:
					return
				}
			}
			if s.decodePart(&d); d.rows == 0 {
				close(d.done)
				continue
			}
			d.earlier = d.part.wanted
			s.decodeEach(f, []decoding{d})
		}
	})
}

// decodePart fills the part in hand, and moves on to the next if rows are left.
func (s *scanner) decodePart(d *decoding) {
	part := d.part
	defer close(part.ready)
	if d.err == nil {
		s.decoders <- struct{}{}
		d.err = d.take(part, d.rows, d.limit)
		<-s.decoders
	}
	if part.err, d.rows = d.err, d.rows-part.rows; part.err != nil {
		d.rows = 0
	} else if d.rows > 0 {
		part.next = &windowColumn{leaf: d.leaf, ready: make(chan struct{}), wanted: make(chan struct{})}
		d.part = part.next
	}
}
