package xlsx

import (
	"fmt"

	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/stage"
)

// sharedStrings is the texts that cells refer to by number. Those that the
// run's memory has no room for are kept in a temporary file.
type sharedStrings struct {
	ends []int64
	// held has the texts after the first spilled bytes.
	held    []byte
	spilled int64
	file    *disk.File

	memory   stage.Memory
	reserved int64
}

// maxStrings bounds the index, which is always in memory.
const maxStrings = 1 << 26

func (s *sharedStrings) read(env stage.Env, part *scanner) error {
	const step = 1 << 20
	s.memory = env.Memory()
	for !part.ends("sst") {
		if err := part.next(nil); err != nil {
			return err
		}
		if !part.opens("si") {
			continue
		}
		if err := part.richText(&s.held, "si"); err != nil {
			return err
		}
		if s.ends = append(s.ends, s.spilled+int64(len(s.held))); len(s.ends) > maxStrings {
			return fmt.Errorf("it has more than %d texts", maxStrings)
		}
		if int64(len(s.held)) < s.reserved+step {
			continue
		}
		if s.memory.Reserve(step) {
			s.reserved += step
		} else if err := s.spill(env); err != nil {
			return err
		}
	}
	return nil
}

func (s *sharedStrings) spill(env stage.Env) (err error) {
	if s.file == nil {
		if s.file, err = disk.Wrap(env.TempFile()); err != nil {
			return err
		}
	}
	_, err = s.file.Write(s.held)
	s.spilled, s.held = s.spilled+int64(len(s.held)), s.held[:0]
	return err
}

func (s *sharedStrings) append(dst []byte, index int) ([]byte, error) {
	if index < 0 || index >= len(s.ends) {
		return dst, fmt.Errorf("a cell refers to a text that is not among the %d shared ones", len(s.ends))
	}
	var start int64
	if index > 0 {
		start = s.ends[index-1]
	}
	if start >= s.spilled {
		return append(dst, s.held[start-s.spilled:s.ends[index]-s.spilled]...), nil
	}
	had := len(dst)
	dst = append(dst, make([]byte, s.ends[index]-start)...)
	_, err := s.file.ReadAt(dst[had:], start)
	return dst, err
}

func (s *sharedStrings) close() {
	if s.reserved > 0 {
		s.memory.Release(s.reserved)
	}
	if s.file != nil {
		s.file.Close()
	}
}
