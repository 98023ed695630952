package delimited

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/header"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/text"
)

// input is an open file whose form is known.
type input struct {
	shape
	source *Source
	stored files.File
	*content
	form form
	// columns has the column of each of the source's fields.
	columns []int

	// Blocks come from random, at offset, if it is set, and otherwise from stream.
	random  files.Random
	stream  io.Reader
	holders atomic.Int32

	mu      sync.Mutex
	settler *spelling.Settler // nil if the spellings were inferred
	ahead   *pass             // the reading on for columns that are open
	closers []io.Closer
}

// opener is one worker's buffers for opening files.
type opener struct {
	buffer  []byte
	sniffer sniffer
	pass    pass
	// Files of one kind mostly have one header, which need not be matched again.
	lastHeader  []byte
	lastForm    form
	lastColumns []int
}

// open finds a file's form. The input borrows the opener's buffer.
func (s *Source) open(file files.File, o *opener) (*input, error) {
	c, err := openContent(file, &s.options, &o.buffer)
	if err != nil {
		return nil, err
	}
	in := &input{source: s, stored: file, content: c, closers: []io.Closer{c}}
	in.holders.Store(1)
	if err = in.findForm(o); err != nil {
		in.release()
		return nil, &placedError{file.Name, c.line + int64(countLines(c.head[:in.form.headerAt])), err}
	}
	f := &in.form
	in.shape = shape{
		Dialect: f.Dialect, file: file.Name, width: f.width, spareCell: f.spareCell,
		keepEmpty: s.allNullable || s.inferring && f.width == 1,
		maxRecord: s.options.MaxRecord, maxRows: s.maxRows(f.width), strict: c.strict,
	}
	c.line += int64(countLines(c.head[:f.dataAt]))
	c.head, c.offset = c.head[f.dataAt:], c.offset+int64(f.dataAt)
	if s.spellings == nil && !s.inferring {
		in.sample(&o.pass)
	}
	return in, nil
}

func (in *input) findForm(o *opener) (err error) {
	s, f := in.source, &in.form
	at := o.sniffer.begin(in.head, &s.options.Options)
	if !s.options.Header {
		*f = o.sniffer.headless(len(s.fields), s.required)
		for i := range s.fields {
			if in.columns = append(in.columns, i); i >= f.width {
				in.columns[i] = header.Missing
			}
		}
	} else {
		if len(o.lastHeader) > 0 && bytes.HasPrefix(in.head, o.lastHeader) {
			*f, in.columns = o.lastForm, o.lastColumns
		} else if err = in.findHeader(o, at); err != nil {
			return err
		}
		for i := 0; i < s.options.SkipAfterHeader && f.dataAt < len(in.head); i++ {
			f.dataAt += lineSize(in.head[f.dataAt:])
		}
		if f.dataAt == len(in.head) && in.rest != nil && s.options.SkipAfterHeader > 0 {
			return errors.New("skip_after_header reaches past the first MiB")
		}
		o.sniffer.compareRows(f)
	}
	if f.width > MaxColumns {
		return errTooWide
	}
	return nil
}

func (in *input) findHeader(o *opener, at int) (err error) {
	s, f := in.source, &in.form
	if s.matcher == nil {
		*f, err = o.sniffer.byLooks(at)
	} else {
		*f, err = o.sniffer.byNames(at, s.matcher, len(s.fields))
	}
	if f.width > MaxColumns {
		err = errTooWide
	}
	if err = cmp.Or(misencoded(in.head[f.headerAt:f.dataAt]), err); err != nil || s.matcher == nil {
		return err
	}
	var undeclared []string
	if in.columns, undeclared, err = s.matcher.Match(f.names); err != nil {
		return err
	}
	if len(undeclared) > 0 && s.inferred {
		return fmt.Errorf("the header has %s, which the first file lacks; declare a schema", header.List(undeclared))
	} else if len(undeclared) > 0 {
		s.warn(in.stored.Name, "the schema leaves out the column "+header.List(undeclared))
	}
	if o.lastHeader = o.lastHeader[:0]; in.head[f.dataAt-1] == '\n' {
		o.lastHeader, o.lastForm, o.lastColumns = append(o.lastHeader, in.head[:f.dataAt]...), *f, in.columns
	}
	return nil
}

// report logs what was found out about the file, unless an earlier file was alike.
func (in *input) report(titleLines int) {
	s, f := in.source, &in.form
	if f.Delimiter != cmp.Or(s.options.Delimiter, ",") {
		s.note(in.file, fmt.Sprintf("the delimiter is %q", f.Delimiter))
	}
	if f.spaced {
		s.note(in.file, "a space follows each delimiter")
	}
	if titleLines > 0 {
		s.env.Count("title lines", int64(titleLines))
		say := s.note
		if s.inferred {
			say = s.warn
		}
		say(in.file, fmt.Sprintf("the header is on line %d; the lines above it are left out", s.options.Skip+titleLines+1))
	}
	if len(f.unnamed) > 0 && !s.inferred && len(in.columns) < len(f.names) {
		s.warn(in.file, "the header gives no name to "+header.List(f.unnamed))
	}
	for i := range s.fields {
		if settled, open := in.spellingOf(i); !open {
			s.noteSpelling(in.file, i, settled)
		}
	}
}

// sample settles what the head can.
func (in *input) sample(p *pass) {
	given := in.source.options.Spelling
	given.CommaLikely = in.Delimiter == ";"
	in.settler = spelling.NewSettler(in.source.fields, given)
	p.start(&in.shape, bytes.NewReader(in.head), in.line, in.source.blockSize(in.width))
	p.partial = in.rest != nil
	for more := true; more; {
		more, _ = in.observe(p) // a fault is reported in its turn, as the rows are read
	}
	in.settler.EndSample()
}

// observe shows the settler the next rows. It reports false if there are none, or none are wanted.
func (in *input) observe(p *pass) (more bool, err error) {
	read := false
	for i, column := range in.columns {
		if column == header.Missing || !in.settler.Watching(i) {
			continue
		}
		if !read {
			if read, err = p.next(); !read {
				return false, err
			}
		}
		in.settler.Observe(i, p.table.cells(column, "", nulls{empty: true, quotedEmpty: true, quotedMarker: true}), p.table.lineOf)
	}
	return read, nil
}

// spellingOf returns how a field is spelled, and whether later rows may yet change that.
func (in *input) spellingOf(i int) (_ text.Spelling, open bool) {
	if in.settler == nil {
		return in.source.spellings[i], false
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.settler.Spelling(i), in.settler.Open(i)
}

// settle reads on until a field's spelling is known.
func (in *input) settle(i int) (err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.ahead == nil && in.rest != nil && in.settler.Open(i) {
		again, err := in.reopen()
		if err != nil {
			return err
		}
		in.ahead = &pass{}
		in.ahead.start(&in.shape, again, in.line, in.source.blockSize(in.width))
	}
	for more := in.ahead != nil; more && in.settler.Open(i); {
		if more, err = in.observe(in.ahead); err != nil {
			return err
		}
		if err = in.source.env.Context().Err(); err != nil {
			return err
		}
	}
	if doubt := in.settler.End(i, in.source.peers); doubt != nil {
		return &placedError{in.file, doubt.Line, doubt}
	}
	in.source.noteSpelling(in.file, i, in.settler.Spelling(i))
	return nil
}

// reopen returns the records from the first again.
func (in *input) reopen() (io.Reader, error) {
	if in.random != nil {
		return io.NewSectionReader(in.random, in.offset, in.random.Size()-in.offset), nil
	}
	c, err := openContent(in.stored, &in.source.options, new([]byte))
	if err != nil {
		return nil, err
	}
	in.closers = append(in.closers, c)
	return c.from(c.head[min(in.form.dataAt, len(c.head)):]), nil
}

// prepare chooses where blocks come from. Workers read a plain local file side by side.
func (in *input) prepare() (err error) {
	in.stream = in.from(in.head)
	switch {
	case in.rest == nil && in.stored.Size < 0:
		in.head = bytes.Clone(in.head) // to be read again when the opener has moved on
	case in.rest == nil:
	case in.stored.Size < 0 && in.hasOpenColumns():
		in.random, err = files.Spool(in.source.env, in.stream)
		in.offset = 0
	case in.verbatim && files.IsLocal(in.stored.Name):
		in.random, err = in.stored.OpenPlain()
	}
	if in.random != nil {
		in.closers = append(in.closers, in.random)
	}
	return err
}

func (in *input) hasOpenColumns() bool {
	for i, column := range in.columns {
		if in.settler != nil && column != header.Missing && in.settler.Open(i) {
			return true
		}
	}
	return false
}

// release closes the file once its last holder has let go.
func (in *input) release() {
	if in.holders.Add(-1) == 0 {
		for _, closer := range in.closers {
			closer.Close()
		}
	}
}

// pass reads the records of a stream on one goroutine.
type pass struct {
	table table
	chunk chunk
	from  io.Reader
	size  int
	carry carry
	// partial says that the stream may end within a record.
	partial bool
	begun   bool
	ended   bool
	err     error
}

func (p *pass) start(s *shape, from io.Reader, line int64, blockSize int) {
	p.table.shape, p.from, p.size, p.carry = s, from, blockSize, carry{text: p.carry.text[:0], line: line}
	p.partial, p.begun, p.ended, p.err = false, false, false, nil
	p.table.blankLines, p.table.emptyRows = 0, 0
}

// next moves the table on to more rows.
func (p *pass) next() (bool, error) {
	for p.err == nil {
		if p.begun && p.table.advance() {
			return true, nil
		}
		if p.begun {
			if p.err = p.table.fatal(); p.err != nil || p.ended {
				break
			}
		}
		if p.err = p.chunk.fill(p.from, p.size); p.err == nil {
			p.begun, p.ended, p.chunk.last = true, p.chunk.last, p.chunk.last && !p.partial
			p.carry = p.chunk.join(p.table.shape, p.carry)
			p.table.reset(p.table.shape, &p.chunk)
		}
	}
	return false, p.err
}

// skipsEmpty reports whether an error only says that one file of several is empty.
func (s *Source) skipsEmpty(file files.File, err error) bool {
	if len(s.files) == 1 || !errors.Is(err, errEmpty) {
		return false
	}
	if !s.inferring {
		s.warn(file.Name, "the file is empty")
	}
	return true
}
