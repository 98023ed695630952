package tabular

import (
	"bytes"
	"errors"
	"io"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/stage"
)

// Divisible is an open file that may be read in parts.
type Divisible interface {
	// LineEnd returns the byte that ends each record, or false if a part cannot start after just any such byte.
	LineEnd() (byte, bool)
	// Narrow replaces the content by some whole lines, the first of which has that number. It takes over closing them.
	Narrow(lines files.Random, line int64)
}

// cut finds the lines that start near the offsets. It counts those before, which a
// part must know for its errors. A fault is reported by the part that reads it.
func (s *scan) cut(file files.File, offsets []int64) (starts []stage.Position, _ error) {
	lineEnd, ok := s.lineEndOf(file)
	if !ok {
		return nil, nil
	}
	plain, err := file.OpenPlain()
	if plain == nil {
		return nil, err
	}
	defer plain.Close()
	buffer, line := make([]byte, BlockSize), int64(1)
	for at := int64(0); len(starts) < len(offsets) && s.env.Context().Err() == nil; at += BlockSize {
		if _, err := plain.ReadAt(buffer, at); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		line += int64(bytes.Count(buffer, []byte{lineEnd}))
		end := int64(bytes.LastIndexByte(buffer, lineEnd) + 1)
		for end > 0 && len(starts) < len(offsets) && at+end >= offsets[len(starts)] {
			starts = append(starts, stage.Position{Offset: at + end, Line: line})
		}
	}
	return starts, s.env.Context().Err()
}

func (s *scan) lineEndOf(file files.File) (byte, bool) {
	if !files.IsLocal(file.Name) {
		return 0, false
	}
	open, err := s.Format.Open(file, s.newFeed(nil, true).request)
	if err != nil {
		return 0, false
	}
	defer open.Close()
	if divisible, ok := open.(Divisible); ok {
		return divisible.LineEnd()
	}
	return 0, false
}

// narrow leaves an open file only the lines from one position to another.
func narrow(open io.Closer, file files.File, from, to stage.Position) error {
	if from.Offset == 0 && to.Offset == 0 {
		return nil
	}
	plain, err := file.OpenAt()
	if err != nil {
		return err
	}
	if to.Offset == 0 {
		to.Offset = plain.Size()
	}
	open.(Divisible).Narrow(section{io.NewSectionReader(plain, from.Offset, to.Offset-from.Offset), plain}, max(from.Line, 1))
	return nil
}

type section struct {
	*io.SectionReader
	io.Closer
}
