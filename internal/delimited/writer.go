package delimited

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/header"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Target writes rows of one schema as delimited files.
type Target struct {
	options WriteOptions
	fields  []*schema.Field
	// order lists the fields as the file has them.
	order []int
	// appending says that the file has begun, and unended that its last line has no line end.
	appending, unended bool
}

// NewTarget returns a target. It fails if a field's format is wrong.
func NewTarget(s *schema.Schema, options WriteOptions) (*Target, error) {
	t := &Target{options: options, fields: s.Fields}
	for i := range s.Fields {
		t.order = append(t.order, i)
	}
	_, err := t.newEncoder()
	return t, err
}

// Continue makes the target write as a file does that it appends to: with that
// delimiter, line end and order of columns, and no second header.
func (t *Target) Continue(old files.File) error {
	o := &t.options
	c, err := openContent(old, &ReadOptions{Options: o.Options}, new([]byte))
	if err != nil {
		return err
	}
	defer c.Close()
	if c.utf16 != nil {
		o.Encoding = c.utf16
	}
	t.appending, o.CRLF = true, o.CRLF || strings.HasSuffix(string(c.head[:lineSize(c.head)]), "\r\n")
	if t.unended, err = lacksLineEnd(old, o.Encoding); err != nil {
		return err
	}
	var s sniffer
	if at := s.begin(c.head, &o.Options); !o.Header {
		o.Delimiter = s.headless(len(t.fields), len(t.fields)).Delimiter
	} else if err = t.follow(&s, at); err != nil {
		return fmt.Errorf("cannot append to %s: %w", old.Name, err)
	}
	return nil
}

func (t *Target) follow(s *sniffer, at int) error {
	matcher := header.NewMatcher(schema.New(t.fields...).Downstream().Fields)
	f, err := s.byNames(at, matcher, len(t.fields))
	if err != nil {
		return err
	}
	columns, undeclared, err := matcher.Match(f.names)
	if err != nil {
		return err
	}
	if len(f.names) != len(t.fields) {
		return fmt.Errorf("it has %d columns and the rows have %d: they lack %s", len(f.names), len(t.fields), header.List(undeclared))
	}
	for field, column := range columns {
		t.order[column] = field
	}
	t.options.Delimiter = f.Delimiter
	return nil
}

func lacksLineEnd(file files.File, e encoding.Encoding) (bool, error) {
	r, err := file.OpenAt()
	if err != nil {
		return false, err
	}
	defer r.Close()
	for _, end := range []string{"\n", "\r"} {
		want, _ := encode(e, []byte(end)) // every encoding has these
		got := make([]byte, len(want))
		if _, err := r.ReadAt(got, max(r.Size()-int64(len(want)), 0)); err != nil && r.Size() >= int64(len(want)) {
			return false, err
		}
		if slices.Equal(got, want) {
			return false, nil
		}
	}
	return r.Size() > 0, nil
}

// preamble returns what an encoding puts before all text: a byte-order mark, or nothing.
func preamble(e encoding.Encoding) []byte {
	if e == nil {
		return nil
	}
	one, _ := e.NewEncoder().Bytes([]byte("a"))
	two, _ := e.NewEncoder().Bytes([]byte("aa"))
	return one[:2*len(one)-len(two)]
}

// encode converts text, without a preamble.
func encode(e encoding.Encoding, utf8 []byte) ([]byte, error) {
	if e == nil || len(utf8) == 0 {
		return utf8, nil
	}
	encoded, err := e.NewEncoder().Bytes(utf8)
	if err != nil {
		return nil, err
	}
	return encoded[len(preamble(e)):], nil
}

// Start begins one file. It is a [files.Format].
func (t *Target) Start(out io.Writer) (files.Writer, error) {
	e, err := t.newEncoder()
	if err != nil {
		return nil, err
	}
	var start []byte
	switch {
	case t.unended:
		start = []byte(e.lineEnd)
	case t.options.Header && !t.appending:
		if start, err = e.header(); err != nil {
			return nil, err
		}
	}
	if start, err = encode(t.options.Encoding, start); err != nil {
		return nil, fmt.Errorf("the header cannot be written in %s: %w", t.options.Encoding, err)
	}
	if !t.appending {
		start = append(preamble(t.options.Encoding), start...)
	}
	if len(start) > 0 {
		_, err = out.Write(start)
	}
	return &fileWriter{target: t, out: out}, err
}

// Section begins some of a file's rows. It is a [files.Format].
func (t *Target) Section(out io.Writer) (files.Writer, error) {
	return &fileWriter{target: t, out: out}, nil
}

type fileWriter struct {
	target *Target
	out    io.Writer
	pieces files.Pieces
}

func (w *fileWriter) NewProcessor() (stage.Processor, error) {
	e, err := w.target.newEncoder()
	return stage.ProcessorFunc(func(task stage.Task, in *batch.Batch) error {
		lines := e.appendLines(w.pieces.Buffer(), in)
		task.Reject(e.faults...)
		encoded, err := encode(w.target.options.Encoding, lines)
		if err != nil {
			return err
		}
		return w.pieces.Write(task, lines, func([]byte) (int, error) { return w.out.Write(encoded) })
	}), err
}

func (*fileWriter) Finish() error { return nil }
