package jsonfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/tabular"
)

// stretches hands out a plain file of lines for workers to read side by side.
// All that passes from one to the next is the number of a line.
type stretches struct {
	file    files.Random
	offset  int64
	line    chan int64 // from the stretch claimed last
	holders atomic.Int32
}

// stretch is the lines that follow the line ends within some bytes of a file; the first also has the file's first.
type stretch struct {
	*stretches
	from, to      int64
	before, after chan int64
}

func newStretches(file files.Random, line int64) *stretches {
	s := &stretches{file: file, line: make(chan int64, 1)}
	s.line <- line
	s.holders.Store(1)
	return s
}

// LineEnd implements [tabular.Divisible].
func (in *input) LineEnd() (byte, bool) { return '\n', in.stretches != nil }

// Narrow implements [tabular.Divisible].
func (in *input) Narrow(lines files.Random, line int64) {
	in.Close()
	in.stretches = newStretches(lines, line)
	in.Closer = in.stretches
}

// Close closes the file once the stretches that were claimed have been read too.
func (s *stretches) Close() error {
	if s.holders.Add(-1) == 0 {
		return s.file.Close()
	}
	return nil
}

// claim returns nil after the last stretch.
func (s *stretches) claim() *stretch {
	if s.offset == s.file.Size() {
		return nil
	}
	next := &stretch{s, s.offset, min(s.offset+tabular.BlockSize, s.file.Size()), s.line, make(chan int64, 1)}
	s.offset, s.line = next.to, next.after
	s.holders.Add(1)
	return next
}

// read fills a buffer, in which the lines are those from start on, and returns the number of the first.
// An error comes after those lines.
func (s *stretch) read(ctx context.Context, in *input, buffer []byte) (block []byte, start int, line int64, err error) {
	defer s.Close()
	block, start, err = s.lines(buffer, in.blocks.MaxRecord)
	count := int64(bytes.Count(block[start:], newline))
	select {
	case line = <-s.before:
		s.after <- line + count
	case <-ctx.Done():
		return nil, 0, 0, context.Cause(ctx)
	}
	if errors.Is(err, tabular.ErrTooLong) {
		err = tabular.At(in.name, line+count, err)
	} else if err != nil {
		err = fmt.Errorf("cannot read %s: %w", in.name, err)
	}
	return block, start, line, err
}

// lines returns those before a line that is too long, with the error.
func (s *stretch) lines(buffer []byte, limit int) (_ []byte, start int, err error) {
	const usualOverhang = 4 << 10
	size := int(s.to - s.from)
	if buffer, err = s.extend(buffer[:0], size+usualOverhang); err != nil {
		return nil, 0, err
	}
	if s.from > 0 {
		if start = bytes.IndexByte(buffer[:size], '\n') + 1; start == 0 {
			return buffer[:0], 0, nil
		}
	}
	for searched := size; ; {
		if end := bytes.IndexByte(buffer[searched:], '\n'); end >= 0 {
			return buffer[:searched+end+1], start, nil
		}
		if searched = len(buffer); s.from+int64(searched) == s.file.Size() {
			return buffer, start, nil
		}
		if searched-size > limit {
			return buffer[:max(bytes.LastIndexByte(buffer, '\n')+1, start)], start, tabular.TooLong(limit)
		}
		if buffer, err = s.extend(buffer, min(searched, limit+size+1-searched)); err != nil {
			return nil, 0, err
		}
	}
}

// extend reads up to n more bytes.
func (s *stretch) extend(buffer []byte, n int) ([]byte, error) {
	had := len(buffer)
	n = int(min(int64(n), s.file.Size()-s.from-int64(had)))
	buffer = slices.Grow(buffer, n)[:had+n]
	got, err := s.file.ReadAt(buffer[had:], s.from+int64(had))
	switch {
	case got == n:
		return buffer, nil
	case errors.Is(err, io.EOF):
		return nil, errors.New("it shrank while it was being read")
	}
	return nil, err
}
