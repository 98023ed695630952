package fixedwidth

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/ascii"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Target writes files of one layout.
type Target struct {
	*Layout
	// order lists the fields as the record has them.
	order   []int
	lineEnd []byte
	// unended says that the file which is appended to lacks its last line end.
	unended bool
}

// NewTarget returns a target. It fails if fields overlap.
func NewTarget(l *Layout, crlf bool) (*Target, error) {
	if l.charset.wide {
		return nil, fmt.Errorf("encoding: fixed-width records cannot be written in %s", l.Encoding)
	}
	t := &Target{Layout: l}
	for i := range l.slots {
		t.order = append(t.order, i)
	}
	slices.SortStableFunc(t.order, func(a, b int) int { return l.slots[a].start - l.slots[b].start })
	for i := 1; i < len(t.order); i++ {
		if before, s := l.slots[t.order[i-1]], l.slots[t.order[i]]; s.start < before.end {
			return nil, fmt.Errorf("the fields %s and %s both take position %d", before.Name, s.Name, s.start+1)
		}
	}
	if crlf {
		t.lineEnd = []byte{l.charset.carriageReturn, l.charset.lineFeed}
	} else if l.RecordLength == 0 {
		t.lineEnd = []byte{l.charset.lineFeed}
	}
	_, err := t.newEncoder()
	return t, err
}

// Continue readies the target to append to a file, whose line ends it then follows.
func (t *Target) Continue(old files.File) error {
	r, err := old.OpenAt()
	if err != nil {
		return err
	}
	defer r.Close()
	if t.RecordLength > 0 {
		if r.Size()%int64(t.RecordLength) != 0 {
			return fmt.Errorf("cannot append to %s: its %d bytes are not whole records of %d", old.Name, r.Size(), t.RecordLength)
		}
		return nil
	}
	size := min(r.Size(), int64(utf8.UTFMax*t.size+2))
	tail, err := io.ReadAll(io.NewSectionReader(r, r.Size()-size, size))
	if len(tail) == 0 || err != nil {
		return err
	}
	end := t.charset.lineEndIn(tail)
	if crlf := []byte{t.charset.carriageReturn, end}; bytes.Contains(tail, crlf) {
		t.lineEnd = crlf
	} else if bytes.IndexByte(tail, end) >= 0 {
		t.lineEnd = []byte{end}
	}
	t.unended = tail[len(tail)-1] != end
	return nil
}

// Start begins one file. It is a [files.Format].
func (t *Target) Start(out io.Writer) (_ files.Writer, err error) {
	if t.unended {
		_, err = out.Write(t.lineEnd)
	}
	return &writer{target: t, out: out}, err
}

// Section begins some of a file's rows. It is a [files.Format].
func (t *Target) Section(out io.Writer) (files.Writer, error) {
	return &writer{target: t, out: out}, nil
}

type writer struct {
	target *Target
	out    io.Writer
	pieces files.Pieces
}

func (w *writer) NewProcessor() (stage.Processor, error) {
	e, err := w.target.newEncoder()
	return stage.ProcessorFunc(func(task stage.Task, in *batch.Batch) error {
		piece := e.appendRecords(w.pieces.Buffer(), in)
		task.Reject(e.faults...)
		return w.pieces.Write(task, piece, w.out.Write)
	}), err
}

func (*writer) Finish() error { return nil }

// encoder turns batches into records, on one worker.
type encoder struct {
	*Target
	formatters []*text.Formatter
	formatted  []batch.Column
	values     []*batch.Column // of the batch in hand, as text or as raw bytes
	blanks     []byte

	faults           []batch.Fault
	number           number
	scratch, encoded []byte
}

func (t *Target) newEncoder() (*encoder, error) {
	e := &encoder{Target: t, formatted: make([]batch.Column, len(t.slots)), values: make([]*batch.Column, len(t.slots))}
	e.blanks = fill(nil, t.charset.space, max(t.size, t.RecordLength))
	for _, s := range t.slots {
		var spelling text.Spelling
		if s.isText() {
			spelling = t.Spelling.ForWriting(s.Field)
		}
		formatter, err := text.NewFormatter(s.Field, spelling)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", s.Name, err)
		}
		e.formatters = append(e.formatters, formatter)
	}
	return e, nil
}

// appendRecords writes the rows, but for those that it lists in faults.
func (e *encoder) appendRecords(dst []byte, in *batch.Batch) []byte {
	e.faults = e.faults[:0]
	for i, c := range in.Columns {
		if e.values[i] = c; c.Kind != schema.KindText && (c.Kind != schema.KindBytes || e.slots[i].isText()) {
			e.formatters[i].Format(&e.formatted[i], c)
			e.values[i] = &e.formatted[i]
		}
	}
	for row := range in.Len {
		dst = e.appendRecord(dst, row)
	}
	return dst
}

func (e *encoder) appendRecord(dst []byte, row int) []byte {
	record, at := dst, 0
	for _, i := range e.order {
		s, c := &e.slots[i], e.values[i]
		if at < s.start {
			record = append(record, e.blanks[at:s.start]...)
		}
		var err error
		if at = s.end; c.IsNull(row) {
			record, err = e.appendNull(record, s)
		} else if record, err = e.appendValue(record, s, c.Bytes(row)); err != nil {
			err = fmt.Errorf("got %s, %w", text.Quote(c.Bytes(row)), err)
		}
		if err != nil {
			e.faults = append(e.faults, batch.Fault{Row: row, Column: s.Name, Reason: err.Error()})
			return dst
		}
	}
	return append(append(record, e.blanks[at:]...), e.lineEnd...)
}

func (e *encoder) appendNull(dst []byte, s *slot) (_ []byte, err error) {
	switch {
	case s.storage == schema.StoreBinary:
		return dst, errors.New("got NULL, which a binary field cannot hold; give the field a default")
	case e.Null == nil || !s.isText():
		return append(dst, e.blanks[s.start:s.end]...), nil
	}
	if dst, err = e.appendText(dst, s, []byte(*e.Null), false); err != nil {
		err = fmt.Errorf("got NULL, written as %q, %w", *e.Null, err)
	}
	return dst, err
}

func (e *encoder) appendValue(dst []byte, s *slot, value []byte) (_ []byte, err error) {
	var fits bool
	width := s.end - s.start
	switch {
	case s.isText() && e.Null != nil && string(bytes.TrimRight(value, " ")) == *e.Null:
		return dst, errors.New("which would be read as NULL; choose another null_value")
	case s.isText():
		return e.appendText(dst, s, value, s.ZeroFill)
	case s.kind == schema.KindBytes:
		dst, fits = fill(append(dst, value...), 0, width-len(value)), len(value) <= width
	case value[0] == '-' && s.sign == schema.SignNone:
		return dst, errors.New("and the field has no sign")
	default:
		switch e.number.readText(value); s.storage {
		case schema.StorePacked:
			dst, fits = e.number.appendPacked(dst, width, s.sign)
		case schema.StoreBinary:
			dst, fits = e.number.appendBinary(dst, width, s.sign)
		default:
			e.scratch, fits = e.number.appendZoned(e.scratch[:0], width, s.sign)
			dst, _ = e.charset.encode(dst, e.scratch) // every encoding has these characters
		}
	}
	if !fits {
		err = tooWide(width)
	}
	return dst, err
}

func tooWide(width int) error { return fmt.Errorf("which does not fit a width of %d", width) }

func (e *encoder) appendText(dst []byte, s *slot, value []byte, zeros bool) ([]byte, error) {
	width := s.end - s.start
	for len(value) > 0 && value[len(value)-1] == ' ' && (len(value) > width || s.padded) {
		value = value[:len(value)-1]
	}
	if s.kind == schema.KindText && e.RecordLength == 0 && e.breaksLine(value) {
		return dst, errors.New("which has a line end in it")
	}
	if zeros && len(value) < width && value[len(value)-1] <= '9' {
		digits := bytes.TrimPrefix(value, []byte("-"))
		e.scratch = append(fill(append(e.scratch[:0], value[:len(value)-len(digits)]...), '0', width-len(value)), digits...)
		value = e.scratch
	}
	size := len(value)
	if e.charset.encoding != nil {
		var ok bool
		if e.encoded, ok = e.charset.encode(e.encoded[:0], value); !ok {
			return dst, fmt.Errorf("which %s cannot hold", e.Encoding)
		}
		value, size = e.encoded, len(e.encoded)
	} else if e.RecordLength == 0 && e.Unit != "bytes" && !ascii.Only(value) {
		size = utf8.RuneCount(value)
	}
	switch {
	case size > width:
		return dst, tooWide(width)
	case s.right:
		return append(append(dst, e.blanks[size:width]...), value...), nil
	}
	return append(append(dst, value...), e.blanks[size:width]...), nil
}

func (e *encoder) breaksLine(value []byte) bool {
	return bytes.IndexByte(value, '\n') >= 0 || bytes.IndexByte(value, '\r') >= 0 || e.charset.ebcdic && bytes.ContainsRune(value, nextLine)
}
