// Package files is Python's open and its io and csv modules.
//
// The open function reaches only the folder that the host has given the interpreter, if any.
package files

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

var (
	streamType           = py.NewType("_io._IOBase", py.ObjectType)
	textFileType         = py.NewType("_io.TextIOWrapper", streamType)
	binaryFileType       = py.NewType("_io.BufferedIOBase", streamType)
	stringIOType         = py.NewType("_io.StringIO", streamType)
	bytesIOType          = py.NewType("_io.BytesIO", streamType)
	unsupportedOperation = py.NewType("io.UnsupportedOperation", py.OSError).AlsoA(py.ValueError)
)

// stream is an open file or an in-memory one. What can be read lies in text, as UTF-8 unless the
// stream is binary; a file adds to it a line at a time.
type stream struct {
	py.Base
	class          *py.Type
	binary, closed bool
	text           []byte
	pos            int
	// newline is open's parameter: None, or the str that ends lines.
	newline py.Value

	name, encoding, errors string
	mark                   string // the byte order mark that the encoding has
	file                   *os.File
	reader                 *bufio.Reader
	writer                 *bufio.Writer
}

func (s *stream) Class() *py.Type { return s.class }

func (s *stream) wrap(data []byte) py.Value {
	if s.binary {
		return py.Bytes(data)
	}
	return py.Str(data)
}

func osError(err error, name string) *py.Exception {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return py.FileNotFoundError.With(py.Int(2), py.Str("No such file or directory"), py.Str(name))
	case errors.Is(err, fs.ErrExist):
		return py.FileExistsError.With(py.Int(17), py.Str("File exists"), py.Str(name))
	}
	return py.OSError.Errorf("%v", err)
}

func (s *stream) check(err error) {
	if err != nil && !errors.Is(err, io.EOF) {
		panic(osError(err, s.name))
	}
}

func (s *stream) mustBeOpen() {
	if s.closed {
		panic(py.ValueError.Errorf("I/O operation on closed file."))
	}
}

var universalNewlines = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer("\r\n", "\n", "\r", "\n") })

// fill reads one more line of a file, and reports whether there was one.
func (s *stream) fill() bool {
	if s.mustBeOpen(); s.writer != nil {
		panic(unsupportedOperation.Errorf("not readable"))
	}
	if s.reader == nil {
		return false
	}
	line, err := s.reader.ReadString('\n')
	s.check(err)
	if !s.binary {
		line = py.Decode(line, s.encoding, s.errors)
		if py.IsNone(s.newline) && strings.Contains(line, "\r") {
			line = universalNewlines().Replace(line)
		}
	}
	if s.pos == len(s.text) {
		s.text, s.pos = s.text[:0], 0
	}
	py.CheckBytes(len(s.text))
	s.text = append(s.text, line...)
	return line != ""
}

// advance returns the offset n characters after from, or the end.
func (s *stream) advance(from, n int) int {
	if s.binary {
		return from + min(n, len(s.text)-from)
	}
	for ; n > 0 && from < len(s.text); n-- {
		_, size := utf8.DecodeRune(s.text[from:])
		from += size
	}
	return from
}

func (s *stream) take(end int) py.Value {
	start := s.pos
	s.pos = end
	return s.wrap(s.text[start:end])
}

func (s *stream) read(size int) py.Value {
	for s.mustBeOpen(); size < 0 || (len(s.text)-s.pos)/utf8.UTFMax < size; {
		if !s.fill() {
			break
		}
	}
	if size < 0 {
		return s.take(len(s.text))
	}
	return s.take(s.advance(s.pos, size))
}

func (s *stream) readLine() py.Value {
	if s.mustBeOpen(); s.pos == len(s.text) {
		s.fill()
	}
	for end := s.pos; end < len(s.text); end++ {
		loneReturn := s.text[end] == '\r' && s.newline == py.Str("") && (end+1 == len(s.text) || s.text[end+1] != '\n')
		if s.text[end] == '\n' || loneReturn {
			return s.take(end + 1)
		}
	}
	return s.take(len(s.text))
}

func (s *stream) lines() *py.Iterator {
	return py.NewIterator(nil, func() py.Value {
		if line := s.readLine(); line.Truth() {
			return line
		}
		return nil
	})
}

func (s *stream) write(v py.Value) {
	if s.mustBeOpen(); s.reader != nil {
		panic(unsupportedOperation.Errorf("not writable"))
	}
	text, isText := v.(py.Str)
	data := string(text)
	switch {
	case s.binary:
		data = py.AsBytes(v)
	case !isText:
		panic(py.TypeError.Errorf("write() argument must be str, not %s", py.TypeName(v)))
	case s.newline == py.Str("\r\n"):
		data = strings.ReplaceAll(data, "\n", "\r\n")
	case py.IsNone(s.newline) && s.file == nil:
		data = universalNewlines().Replace(data)
	}
	if s.writer != nil {
		if !s.binary {
			data = py.Encode(data, s.encoding, s.errors)
		}
		_, err := s.writer.WriteString(data)
		s.check(err)
		return
	}
	tail := string(s.text[s.advance(s.pos, py.Len(s.wrap([]byte(data)))):])
	py.CheckBytes(s.pos + len(data))
	s.text = append(append(s.text[:s.pos], data...), tail...)
	s.pos += len(data)
}

func (s *stream) seek(offset, whence int) {
	switch s.mustBeOpen(); {
	case s.reader != nil && offset == 0 && whence == io.SeekStart:
		_, err := s.file.Seek(0, io.SeekStart)
		s.check(err)
		s.reader.Reset(s.file)
		s.text, s.pos = nil, 0
		s.skipMark()
	case s.file == nil && whence == io.SeekEnd && offset == 0:
		s.pos = len(s.text)
	case s.file == nil && whence == io.SeekStart && offset >= 0 && offset <= py.Len(s.wrap(s.text)):
		s.pos = s.advance(0, offset)
	default:
		panic(py.Unsupported("this use of seek"))
	}
}

func (s *stream) tell() py.Value {
	if s.file != nil && (s.pos > 0 || s.writer != nil) {
		panic(py.Unsupported("tell on a file"))
	}
	return py.Int(py.Len(s.wrap(s.text[:s.pos])))
}

func (s *stream) flush() error {
	if s.writer == nil || s.closed {
		return nil
	}
	return s.writer.Flush()
}

func (s *stream) close() (err error) {
	if s.file != nil && !s.closed {
		err = errors.Join(s.flush(), s.file.Close())
	}
	s.closed = true
	return err
}

func init() {
	streamType.Lacks = "buffer detach encoding errors fileno isatty mode newlines readable readinto reconfigure seekable writable getbuffer"
	get, method := py.Getters[*stream](streamType), py.Methods[*stream](streamType)
	get("closed", func(s *stream) py.Value { return py.Bool(s.closed) })
	get("name", func(s *stream) py.Value { return py.Str(s.name) })
	method("read(size=)", func(s *stream, a py.Args) py.Value {
		if a.Has(0) {
			return s.read(a.Int(0))
		}
		return s.read(-1)
	})
	method("readline()", func(s *stream, _ py.Args) py.Value { return s.readLine() })
	method("readlines()", func(s *stream, _ py.Args) py.Value { return py.NewList(py.Items(s.lines())) })
	method("__iter__()", func(s *stream, _ py.Args) py.Value { return s.lines() })
	method("__next__()", func(s *stream, _ py.Args) py.Value { return nextOf(s.lines()) })
	method("write(data)", func(s *stream, a py.Args) py.Value { s.write(a.V[0]); return py.Int(py.Len(a.V[0])) })
	method("writelines(lines)", func(s *stream, a py.Args) py.Value {
		for line := range py.Each(a.V[0]) {
			s.write(line)
		}
		return nil
	})
	method("seek(offset, whence=)", func(s *stream, a py.Args) py.Value { s.seek(a.Int(0), a.IntOr(1, 0)); return s.tell() })
	method("tell()", func(s *stream, _ py.Args) py.Value { return s.tell() })
	method("flush()", func(s *stream, _ py.Args) py.Value { s.check(s.flush()); return nil })
	method("close()", func(s *stream, _ py.Args) py.Value { s.check(s.close()); return nil })
	method("__enter__()", func(s *stream, _ py.Args) py.Value { return s })
	method("__exit__(*raised)", func(s *stream, _ py.Args) py.Value { s.check(s.close()); return nil })
	method("truncate(size=)", func(s *stream, a py.Args) py.Value {
		if s.file != nil || a.Has(0) && a.Int(0) != 0 {
			panic(py.Unsupported("this use of truncate"))
		}
		if a.Has(0) {
			s.pos = 0
		}
		s.text = s.text[:s.pos]
		return s.tell()
	})
	for _, t := range []*py.Type{stringIOType, bytesIOType} {
		py.Methods[*stream](t)("getvalue()", func(s *stream, _ py.Args) py.Value { s.mustBeOpen(); return s.wrap(s.text) })
	}
}

func nextOf(it *py.Iterator) py.Value {
	v := it.Step()
	if v == nil {
		panic(py.StopIteration.With())
	}
	return v
}
