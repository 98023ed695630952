package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/penstock-etl/penstock/internal/files"
)

const byteOrderMark = "\ufeff"

// Encoding returns the encoding of that name, or nil for UTF-8.
func Encoding(name string) (encoding.Encoding, error) {
	found, err := ianaindex.IANA.Encoding(name)
	if err != nil || found == nil {
		found, err = htmlindex.Get(strings.Replace(strings.ToLower(name), "latin-", "latin", 1))
	}
	switch {
	case name == "" || found == unicode.UTF8:
		return nil, nil
	case err != nil || found == encoding.Replacement:
		return nil, fmt.Errorf("got %q, want an encoding such as utf-8, windows-1252, iso-8859-15, utf-16le, shift_jis or ibm037", name)
	}
	return found, nil
}

// content is a file's text as UTF-8, without the lines that options leave out.
type content struct {
	io.Closer
	// head is the next sampleSize bytes, and rest what follows them, or nil for nothing.
	head []byte
	rest io.Reader
	line int64
	// offset is how many bytes came before head. If verbatim, it is a place in the unpacked file.
	offset   int64
	verbatim bool
	// strict says that U+FFFD stands for bytes that the encoding lacks.
	strict bool
	utf16  encoding.Encoding // as a byte-order mark told
}

// openContent reads the head into buffer, which it may grow.
func openContent(file files.File, o *ReadOptions, buffer *[]byte) (*content, error) {
	stored, err := file.Open()
	if err != nil {
		return nil, err
	}
	*buffer = slices.Grow((*buffer)[:0], sampleSize+1+slack)
	c := &content{Closer: stored, head: *buffer, rest: stored, line: 1, verbatim: true}
	if err = c.fill(); err == nil {
		err = c.decode(o.Encoding)
	}
	if err == nil && o.Footer > 0 {
		err = c.filter(func(r io.Reader) io.Reader { return &withoutFooter{from: r, lines: o.Footer, limit: o.MaxRecord} })
	}
	if err == nil {
		err = c.skipLines(o.Skip)
	}
	if err != nil {
		stored.Close()
		return nil, err
	}
	if c.rest == nil && len(c.head) > 0 && c.head[len(c.head)-1] != '\n' {
		c.head = append(c.head, '\n')
	}
	return c, nil
}

func (c *content) fill() error {
	if c.rest == nil {
		return nil
	}
	n, err := io.ReadFull(c.rest, c.head[len(c.head):sampleSize])
	if c.head = c.head[:len(c.head)+n]; errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		c.rest, err = nil, nil
	}
	return err
}

// drop removes bytes from the start, and fills the head up again.
func (c *content) drop(n int) error {
	c.head, c.offset = c.head[:copy(c.head, c.head[n:])], c.offset+int64(n)
	return c.fill()
}

// from returns a reader of head, which is the content's or the end of it, and of the rest.
func (c *content) from(head []byte) io.Reader {
	if c.rest == nil {
		return bytes.NewReader(head)
	}
	return io.MultiReader(bytes.NewReader(head), c.rest)
}

func (c *content) filter(through func(io.Reader) io.Reader) error {
	c.rest, c.head, c.verbatim = through(c.from(bytes.Clone(c.head))), c.head[:0], false
	return c.fill()
}

// decode goes by a byte-order mark if there is one, and else by the option.
func (c *content) decode(with encoding.Encoding) error {
	switch {
	case bytes.HasPrefix(c.head, []byte(byteOrderMark)):
		return c.drop(len(byteOrderMark))
	case bytes.HasPrefix(c.head, []byte("\xff\xfe")):
		c.utf16 = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
		with = c.utf16
	case bytes.HasPrefix(c.head, []byte("\xfe\xff")):
		c.utf16 = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
		with = c.utf16
	case with == nil:
		return nil
	default:
		_, err := with.NewEncoder().String("\ufffd")
		c.strict = err != nil
	}
	return c.filter(func(r io.Reader) io.Reader { return transform.NewReader(r, with.NewDecoder()) })
}

func (c *content) skipLines(n int) error {
	for n > 0 && len(c.head) > 0 {
		at := 0
		for n > 0 && at < len(c.head) {
			size := lineSize(c.head[at:])
			if at+size == len(c.head) && c.rest != nil { // the line may go on
				if at == 0 {
					at = size - 1
				}
				break
			}
			at, n, c.line = at+size, n-1, c.line+1
		}
		if err := c.drop(at); err != nil {
			return err
		}
	}
	return nil
}

// lineSize returns the size of the first line with its line end.
func lineSize(data []byte) int {
	end := (&specials{'\n', '\r', '\n', '\n', '\n'}).find(data)
	if bytes.HasPrefix(data[end:], []byte("\r\n")) {
		end++
	}
	return min(end+1, len(data))
}

// withoutFooter leaves out the last lines of a stream, and any blank ones after them.
type withoutFooter struct {
	from         io.Reader
	lines, limit int

	buffer []byte
	ready  []byte // the part of buffer that is not yet read, and not of the footer
	held   int    // where the footer would start if the stream ended here
	err    error
}

func (r *withoutFooter) Read(p []byte) (int, error) {
	for len(r.ready) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.buffer = r.buffer[:copy(r.buffer, r.buffer[r.held:])]
		if len(r.buffer) > r.limit+sampleSize {
			return 0, errors.New("the last lines are longer than max_record_size")
		}
		r.buffer = slices.Grow(r.buffer, max(len(r.buffer), 256<<10))
		var n int
		n, r.err = io.ReadFull(r.from, r.buffer[len(r.buffer):cap(r.buffer)])
		if errors.Is(r.err, io.ErrUnexpectedEOF) {
			r.err = io.EOF
		}
		r.buffer = r.buffer[:len(r.buffer)+n]
		r.held = footerStart(r.buffer, r.lines)
		r.ready = r.buffer[:r.held]
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

func footerStart(data []byte, lines int) int {
	data = bytes.TrimRight(data, "\r\n")
	for ; len(data) > 0; lines-- {
		if data = data[:bytes.LastIndexAny(data, "\r\n")+1]; lines == 1 {
			break
		}
		data = bytes.TrimSuffix(bytes.TrimSuffix(data, []byte("\n")), []byte("\r"))
	}
	return len(data)
}
