package xlsx

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/stage"
)

// maxToken is the longest tag or text. A cell's longest text, all in escapes, is a third of it.
const maxToken = 1 << 20

// scanner walks the tags of a large part. It takes the place of encoding/xml,
// which allocates for every token, and of the two only it can keep up with unpacking.
type scanner struct {
	io.Closer
	part string
	from *bufio.Reader

	// The tag in hand, valid until the next. Its name has no prefix.
	name, attributes []byte
	// closes is for </name>, and empty for <name/>.
	closes, empty bool
}

func newScanner(part string, content io.Reader, closer io.Closer, size uint64) *scanner {
	if size > maxToken {
		ahead := readAhead(content, closer)
		content, closer = ahead, ahead
	}
	return &scanner{Closer: closer, part: part, from: bufio.NewReaderSize(content, int(min(2*size+1, maxToken)))}
}

// aheadReader unpacks a part's next piece while the last is being scanned.
type aheadReader struct {
	*io.PipeReader
	part    io.Closer
	reading sync.WaitGroup
}

func readAhead(content io.Reader, part io.Closer) *aheadReader {
	from, to := io.Pipe()
	r := &aheadReader{PipeReader: from, part: part}
	r.reading.Go(func() {
		pieces := bufio.NewWriterSize(to, maxToken/4)
		_, err := pieces.ReadFrom(content)
		to.CloseWithError(cmp.Or(pieces.Flush(), err))
	})
	return r
}

func (r *aheadReader) Close() error {
	r.PipeReader.Close()
	r.reading.Wait()
	return r.part.Close()
}

// finish reads to the end, where the checksum is. If that is wrong, it is the cause of any other error.
func (s *scanner) finish(err error) error {
	if _, unpackErr := io.Copy(io.Discard, s.from); unpackErr != nil {
		err = unpackErr
	}
	if err != nil {
		return damaged(s.part, err)
	}
	return nil
}

var errLongToken = fmt.Errorf("it has a tag or a text of more than %s", stage.Size(maxToken))

func (s *scanner) upTo(delimiter byte) ([]byte, error) {
	data, err := s.from.ReadSlice(delimiter)
	switch {
	case err == nil:
		return data[:len(data)-1], nil
	case errors.Is(err, bufio.ErrBufferFull):
		return nil, errLongToken
	}
	return nil, err
}

// next moves to the next tag. If dst is not nil, the text before that is appended to it.
func (s *scanner) next(dst *[]byte) error {
	for {
		data, err := s.upTo('<')
		if err == nil && dst != nil {
			*dst, err = appendText(*dst, data)
		}
		if err == nil {
			data, err = s.upTo('>')
		}
		switch {
		case err != nil:
			return err
		case len(data) == 0:
			return errors.New("it has a tag without a name")
		case data[0] != '!' && data[0] != '?':
			s.take(data)
			return nil
		}
		if err := s.passMarkup(bytes.Clone(data), dst); err != nil {
			return err
		}
	}
}

func (s *scanner) take(tag []byte) {
	if s.empty = tag[len(tag)-1] == '/'; s.empty {
		tag = tag[:len(tag)-1]
	}
	start, end := 0, 0
	for ; end < len(tag) && tag[end] > ' '; end++ {
		if tag[end] == ':' || tag[end] == '/' {
			start = end + 1
		}
	}
	s.name, s.attributes, s.closes = tag[start:end], tag[end:], end > 0 && tag[0] == '/'
}

// passMarkup reads the rest of a comment or a CDATA section.
func (s *scanner) passMarkup(markup []byte, dst *[]byte) error {
	const cdata = "![CDATA["
	var ending string
	if bytes.HasPrefix(markup, []byte(cdata)) {
		ending = "]]"
	} else if bytes.HasPrefix(markup, []byte("!--")) {
		ending = "--"
	}
	for !bytes.HasSuffix(markup, []byte(ending)) {
		more, err := s.upTo('>')
		if err != nil {
			return err
		}
		if markup = append(append(markup, '>'), more...); len(markup) > maxToken {
			return errLongToken
		}
	}
	if ending == "]]" && dst != nil {
		*dst = append(*dst, markup[len(cdata):len(markup)-len(ending)]...)
	}
	return nil
}

func (s *scanner) opens(name string) bool { return !s.closes && string(s.name) == name }
func (s *scanner) ends(name string) bool  { return (s.closes || s.empty) && string(s.name) == name }

// attribute returns the tag's next attribute, or no name after the last.
func (s *scanner) attribute() (name, value []byte) {
	rest := s.attributes
	if len(rest) > 4 && rest[0] == ' ' && rest[1] > '=' && rest[2] == '=' && rest[3] == '"' { // as all of a cell's are
		if size := slices.Index(rest[4:], '"'); size >= 0 {
			s.attributes = rest[4+size+1:]
			return rest[1:2], rest[4 : 4+size]
		}
	}
	equals := bytes.IndexByte(rest, '=')
	start := equals + 1
	for start < len(rest) && rest[start] <= ' ' {
		start++
	}
	for end := start + 1; equals >= 0 && end < len(rest); end++ {
		if rest[end] == rest[start] {
			s.attributes = rest[end+1:]
			return bytes.TrimSpace(rest[:equals]), rest[start+1 : end]
		}
	}
	return nil, nil
}

// textBetween takes the next text if exactly these tags are around it, and all that has been unpacked.
// It leaves the tag in hand as it is.
func (s *scanner) textBetween(before, after string) (raw []byte, ok bool) {
	ahead, _ := s.from.Peek(s.from.Buffered()) // which cannot fail
	if len(ahead) < len(before) || string(ahead[:len(before)]) != before {
		return nil, false
	}
	raw = ahead[len(before):]
	size := bytes.IndexByte(raw, '<')
	if size < 0 || len(raw)-size < len(after) || string(raw[size:size+len(after)]) != after {
		return nil, false
	}
	_, _ = s.from.Discard(len(before) + size + len(after))
	return raw[:size], true
}

// richText appends the runs of the string element in hand, without their phonetic hints.
func (s *scanner) richText(dst *[]byte, element string) error {
	start := len(*dst)
	for phonetic := false; !s.ends(element); {
		into := dst
		if phonetic || !s.opens("t") || s.empty {
			into = nil
		}
		if err := s.next(into); err != nil {
			return err
		}
		if len(*dst)-start > maxToken {
			return errLongToken
		}
		if string(s.name) == "rPh" {
			phonetic = !s.ends("rPh")
		}
	}
	return nil
}

var entities = map[string]byte{"lt": '<', "gt": '>', "amp": '&', "quot": '"', "apos": '\''}

// appendText undoes XML's escapes, and Excel's own _x000D_.
func appendText(dst, s []byte) ([]byte, error) {
	for at := 0; at < len(s); at++ {
		r, size := rune(0), 0
		switch s[at] {
		case '\r':
			if r, size = '\n', 1; at+1 < len(s) && s[at+1] == '\n' {
				size++
			}
		case '&':
			name, _, _ := bytes.Cut(s[at+1:], []byte(";"))
			if r, size = entity(name), len(name)+2; r == 0 || at+size > len(s) {
				return dst, fmt.Errorf("it has the unknown escape %s", text.Quote(s[at:]))
			}
		case '_':
			if r, size = codeUnit(s[at:]); utf16.IsSurrogate(r) {
				low, _ := codeUnit(s[at+size:])
				if r, size = utf16.DecodeRune(r, low), 2*size; r == utf8.RuneError {
					size = 0 // no character, so it stays as it is
				}
			}
		}
		if size > 0 {
			dst, s, at = utf8.AppendRune(append(dst, s[:at]...), r), s[at+size:], -1
		}
	}
	return append(dst, s...), nil
}

// entity returns the character that &name; stands for, or 0.
func entity(name []byte) rune {
	digits, numeric := bytes.CutPrefix(name, []byte("#"))
	if !numeric {
		return rune(entities[string(name)])
	}
	base := 10
	if hex, ok := bytes.CutPrefix(digits, []byte("x")); ok {
		digits, base = hex, 16
	}
	if code, err := strconv.ParseInt(string(digits), base, 32); err == nil && utf8.ValidRune(rune(code)) {
		return rune(code)
	}
	return 0
}

// codeUnit reads an escape such as _x000D_ at the start of s. Its size is 0 if there is none.
func codeUnit(s []byte) (r rune, size int) {
	if size = len("_x000D_"); len(s) < size || s[0] != '_' || s[1] != 'x' || s[size-1] != '_' {
		return 0, 0
	}
	code, err := strconv.ParseUint(string(s[2:size-1]), 16, 16)
	if err != nil {
		return 0, 0
	}
	return rune(code), size
}
