package tabular

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/penstock-etl/penstock/stage"
)

const (
	// DefaultMaxRecord is the longest record, unless an option says otherwise.
	DefaultMaxRecord = 64 << 20
	// BlockSize is about how much a worker takes at once.
	BlockSize = 256 << 10
)

// ErrTooLong is the cause when a record is longer than its limit.
var ErrTooLong = errors.New("raise max_record_size to read it")

// Unmark takes a byte-order mark off a stream. If there was one, the text that it returns is UTF-8.
func Unmark(stored io.Reader) (_ io.Reader, marked bool, err error) {
	r := bufio.NewReaderSize(stored, 16)
	head, err := r.Peek(3)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, false, err
	case bytes.HasPrefix(head, []byte("\xff\xfe")), bytes.HasPrefix(head, []byte("\xfe\xff")):
		return Decode(r, unicode.UTF16(unicode.BigEndian, unicode.UseBOM)), true, nil
	case string(head) == "\ufeff":
		_, err = r.Discard(len(head))
		return r, true, err
	}
	return r, false, nil
}

// Decode returns a stream as UTF-8. A nil encoding is UTF-8.
func Decode(r io.Reader, e encoding.Encoding) io.Reader {
	if e == nil {
		return r
	}
	return e.NewDecoder().Reader(r)
}

// Blocks cuts a stream into runs of whole records.
type Blocks struct {
	From      io.Reader
	MaxRecord int
	// Rest is what has been read and not yet handed out.
	Rest  []byte
	Ended bool
}

// Peek reads the start of the stream into Rest.
func (b *Blocks) Peek() error {
	head, err := b.Next(nil, func(data []byte, _ bool) int { return len(data) })
	b.Rest = head
	return err
}

// Next fills a buffer with the next block, which is empty at the end. Cut returns
// how many bytes at the start of data to hand out; if none, it is asked again
// with more, until the stream has ended.
func (b *Blocks) Next(buffer []byte, cut func(data []byte, ended bool) int) ([]byte, error) {
	buffer = append(buffer[:0], b.Rest...)
	for {
		if !b.Ended {
			had := len(buffer)
			size := max(min(had, b.MaxRecord-had+1), BlockSize)
			buffer = slices.Grow(buffer, size)
			n, err := io.ReadFull(b.From, buffer[had:had+size])
			buffer, b.Ended = buffer[:had+n], errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
			if err != nil && !b.Ended {
				return nil, err
			}
		}
		if n := cut(buffer, b.Ended); n > 0 || b.Ended {
			b.Rest = append(b.Rest[:0], buffer[n:]...)
			return buffer[:n], nil
		}
		if len(buffer) > b.MaxRecord {
			return nil, TooLong(b.MaxRecord)
		}
	}
}

// TooLong returns the error for a record that is longer than a limit.
func TooLong(limit int) error {
	return fmt.Errorf("the record is longer than %s; %w", stage.Size(limit), ErrTooLong)
}
