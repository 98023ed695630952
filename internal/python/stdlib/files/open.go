package files

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// Open is the built-in open.
var Open = py.NewFunc("open(file, mode=, buffering=, encoding=, errors=, newline=)", open)

// openFiles are those that an interpreter has not closed yet.
type openFiles struct{ streams []*stream }

// admit flushes the other files first: CPython closes a file when its last reference goes, so a
// script may read what it wrote without having closed it.
func (o *openFiles) admit(in *py.Interp, s *stream) {
	if o.streams == nil {
		in.OnClose(func() (err error) {
			for _, s := range o.streams {
				err = errors.Join(err, s.close())
			}
			return err
		})
	}
	o.streams = append(slices.DeleteFunc(o.streams, func(s *stream) bool { return s.closed }), s)
	for _, other := range o.streams {
		other.check(other.flush())
	}
}

var modes = map[string]int{
	"r": os.O_RDONLY, "w": os.O_WRONLY | os.O_CREATE | os.O_TRUNC,
	"a": os.O_WRONLY | os.O_CREATE | os.O_APPEND, "x": os.O_WRONLY | os.O_CREATE | os.O_EXCL,
}

func newlineArg(v py.Value) py.Value {
	if !py.IsNone(v) && v != py.Str("") && v != py.Str("\n") && v != py.Str("\r\n") {
		panic(py.Unsupported("newline=%s", py.Repr(v)))
	}
	return v
}

func open(a py.Args) py.Value {
	mode := a.StrOr(1, "r")
	s := &stream{
		class: textFileType, name: a.Str(0), binary: strings.Contains(mode, "b"),
		encoding: a.StrOr(3, "utf-8"), errors: a.StrOr(4, "strict"), newline: newlineArg(a.V[5]),
	}
	flags, known := modes[strings.NewReplacer("b", "", "t", "").Replace(mode)]
	switch {
	case a.In.Files == nil:
		panic(py.Unsupported("open, except on the mapped files of a job step"))
	case !filepath.IsLocal(s.name):
		panic(py.Unsupported("opening %q, which is outside the step's folder", s.name))
	case !known:
		panic(py.Unsupported("the file mode %q", mode))
	case s.binary:
		s.class = binaryFileType
	}
	py.Local[openFiles](a.In).admit(a.In, s)
	var err error
	s.file, err = a.In.Files.OpenFile(s.name, flags, 0o666)
	s.check(err)
	// A byte order mark belongs to the file, not to each line or write.
	if s.mark = py.Encode("", s.encoding, "strict"); s.mark != "" {
		s.encoding = "utf-8"
	}
	if flags == os.O_RDONLY {
		s.reader = bufio.NewReader(s.file)
		s.skipMark()
		return s
	}
	s.writer = bufio.NewWriter(s.file)
	info, err := s.file.Stat()
	if s.check(err); info.Size() == 0 {
		s.write(s.wrap([]byte(s.mark)))
	}
	return s
}

func (s *stream) skipMark() {
	if start, _ := s.reader.Peek(len(s.mark)); string(start) == s.mark {
		_, _ = s.reader.Discard(len(s.mark)) // it was just seen
	}
}

// DefineIO fills the io module.
func DefineIO(m *py.Module) {
	m.Types(stringIOType, bytesIOType, unsupportedOperation)
	m.Members["open"], m.Members["SEEK_SET"], m.Members["SEEK_END"] = Open, py.Int(0), py.Int(2)
	inMemory := func(s *stream, a py.Args) py.Value {
		if a.Has(0) {
			s.write(a.V[0])
		}
		s.pos = 0
		return s
	}
	stringIOType.Constructor("(initial_value=, newline=)", func(a py.Args) py.Value {
		return inMemory(&stream{class: stringIOType, newline: newlineArg(a.Or(1, py.Str("\n")))}, a)
	})
	bytesIOType.Constructor("(initial_bytes=)", func(a py.Args) py.Value { return inMemory(&stream{class: bytesIOType, binary: true}, a) })
}
