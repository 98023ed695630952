package delimited

import (
	"io"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/infer"
	"github.com/penstock-etl/penstock/stage"
)

// Parts returns how processes share the reading, or nil if they cannot.
func (s *Source) Parts() *stage.Parts {
	if s.streamed {
		return nil
	}
	parts := files.Parts(s.files, s.cut, func(part files.Part) (stage.Operator, error) {
		s.part = part
		return s.Start()
	})
	if s.inferred {
		parts.Findings = infer.Pack(s.schema, s.spellings)
	}
	return parts
}

// cut finds records that start near the offsets. Only a scan from the start can
// tell which line breaks are quoted, but it converts no value. A fault ends the
// cutting, and is reported by the part that reads it.
func (s *Source) cut(file files.File, offsets []int64) (starts []stage.Position, _ error) {
	in, err := s.open(file, &opener{})
	if err != nil {
		return nil, nil
	}
	defer in.release()
	if err := in.prepare(); err != nil || in.random == nil {
		return nil, nil
	}
	var c chunk
	size, at, rest := s.blockSize(in.width), in.offset, carry{line: in.line}
	records := io.NewSectionReader(in.random, at, in.random.Size()-at)
	for len(starts) < len(offsets) && s.env.Context().Err() == nil {
		if err := c.fill(records, size); err != nil {
			return nil, err
		}
		if rest = c.join(&in.shape, rest); c.last || rest.broken {
			break
		}
		at += int64(size)
		start := stage.Position{Offset: at - int64(len(rest.text)), Line: rest.line}
		for len(starts) < len(offsets) && start.Offset >= offsets[len(starts)] && start.Offset > in.offset {
			starts = append(starts, start)
		}
	}
	return starts, s.env.Context().Err()
}
