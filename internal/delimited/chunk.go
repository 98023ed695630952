package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/stage"
)

// placedError is a fault in a file that no reject link can take.
type placedError struct {
	file  string
	line  int64
	cause error
}

func (e *placedError) Error() string { return fmt.Sprintf("%s:%d: %s", e.file, e.line, e.cause) }
func (e *placedError) Unwrap() error { return e.cause }

var (
	errUnclosed = errors.New("a quote opens in this record and never closes; if quotes are plain data here, set quote to none")
	errNotUTF8  = errors.New("the text is not UTF-8; set encoding, such as windows-1252")
	errTooWide  = fmt.Errorf("the record has more than %d columns", MaxColumns)
)

func tooLong(limit int, inQuote bool) error {
	if inQuote {
		return fmt.Errorf("a quote opens in this record and does not close within %s; close it, or raise max_record_size", stage.Size(limit))
	}
	return fmt.Errorf("the record is longer than %s; raise max_record_size to read it", stage.Size(limit))
}

// carry is what one block hands to the next.
type carry struct {
	// text is the unfinished record. The receiver owns it.
	text []byte
	line int64
	// scanned is how much of text is known to hold no whole record.
	scanned int
	// broken says that an earlier block ended the reading.
	broken bool
}

// chunk is one worker's block, and then the whole records that end in it.
type chunk struct {
	index
	data []byte
	line int64 // of the first record
	// fatal is a fault just after the last record, on line+lines.
	fatal error

	buffer  []byte // room for a carry, and then the block
	room    int
	last    bool
	guessed int // where the guessed records start, or 0
	ahead   scanner
	head    index
	spare   []byte
}

// block returns the space for the next block.
func (c *chunk) block(size int) []byte {
	c.room = min(size, 64<<10)
	if cap(c.buffer) < 2*(c.room+size)+slack { // the second half is for the texts of awkward cells
		c.buffer = make([]byte, 0, 2*(c.room+size)+slack)
	}
	return c.buffer[c.room : c.room+size]
}

// fill reads the next block from a stream.
func (c *chunk) fill(r io.Reader, size int) error {
	n, err := io.ReadFull(r, c.block(size))
	c.filled(n, err != nil)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

func (c *chunk) filled(n int, last bool) {
	c.buffer, c.last, c.guessed = c.buffer[:c.room+n], last, 0
}

// guess scans what follows the block's first line end, before the carry is known.
func (c *chunk) guess(d *Dialect) {
	block := c.buffer[c.room:]
	first := bytes.IndexByte(block, '\n')
	if first >= 0 && !c.last {
		c.guessed = c.room + first + 1
		c.ahead = c.scan(d, c.buffer, c.guessed)
	}
}

// join puts the carry before the block, indexes the whole records and returns the next carry.
func (c *chunk) join(want *shape, in carry) carry {
	d, maxRecord := &want.Dialect, want.maxRecord
	c.line, c.fatal, c.data = in.line, nil, c.buffer
	from := c.room - len(in.text)
	if from >= 0 {
		copy(c.data[from:], in.text)
		c.spare = in.text[:0]
	} else {
		from, c.guessed = 0, 0
		c.data = slices.Grow(append(in.text, c.buffer[c.room:]...), 1+slack)
		// Waiting for a long record to double keeps the work linear.
		if len(c.data) < 2*in.scanned && len(c.data) <= maxRecord && !c.last {
			in.text, c.data = c.data, c.buffer[:0]
			c.scan(d, c.data, 0)
			return in
		}
	}
	if c.last && len(c.data) > from && c.data[len(c.data)-1] != '\n' {
		c.data = append(c.data, '\n')
	}
	s := c.ahead
	if c.guessed > 0 {
		c.head.scan(d, c.data[:c.guessed], from)
	}
	if c.guessed > 0 && c.head.end() == c.guessed {
		c.prepend(&c.head)
	} else {
		s = c.scan(d, c.data, from)
	}
	tail := c.data[c.end():]
	switch {
	case len(tail) > maxRecord+1:
		c.fatal = tooLong(maxRecord, s.inQuote)
	case s.tailCells > MaxColumns:
		c.fatal = errTooWide
	case c.last && s.inQuote:
		c.fatal = errUnclosed
	case c.last && len(tail) > 0:
		c.fatal = errors.New("the file ends with an escape character")
	}
	out := carry{line: c.line + int64(c.lines), scanned: len(tail), broken: c.fatal != nil}
	if !out.broken {
		out.text, c.spare = c.spare, nil
		out.text = append(out.text, tail...)
	}
	c.data = c.data[:c.end()]
	return out
}

// check ends the chunk before the first record that is too long or not UTF-8.
func (c *chunk) check(want *shape) {
	from, maxRecord := int(c.bounds[0])+1, want.maxRecord
	if len(c.data)-from <= maxRecord && (!c.hasHigh || want.misread(c.data[from:]) == nil) {
		return
	}
	start := from
	for _, bound := range c.bounds[1:] {
		if !isLineEnd(c.data[bound]) {
			continue
		}
		var fatal error
		if record := bytes.TrimSuffix(c.data[start:bound], []byte("\r")); len(record) > maxRecord {
			fatal = tooLong(maxRecord, false)
		} else {
			fatal = want.misread(record)
		}
		if fatal != nil {
			c.cut(&want.Dialect, start, fatal)
			return
		}
		start = int(bound) + 1
	}
}

// cut ends the chunk before the record at a position.
func (c *chunk) cut(d *Dialect, at int, fatal error) {
	c.data, c.fatal = c.data[:at], fatal
	if from := int(c.bounds[0]) + 1; at > from && c.data[at-1] == '\r' {
		c.data[at-1] = '\n'
	}
	c.scan(d, c.data, int(c.bounds[0])+1)
}

// misread says why some records are not text, or returns nil.
func (s *shape) misread(data []byte) error {
	switch {
	case s.strict && bytes.Contains(data, []byte("\ufffd")):
		return errors.New("the record has bytes that its encoding lacks; set encoding to the right one")
	case !text.Valid(data):
		return errNotUTF8
	}
	return nil
}
