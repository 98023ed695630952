package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/stage"
)

// header starts a frame; see [Cluster]. A frame's bytes are a batch in the spill
// format, or none. A stored file is frames too.
type header struct {
	Channel, Task  int32
	Sequence, Size int64
}

const headerSize = 24

// frameWriter writes the frames of one channel, numbered in order.
type frameWriter struct {
	out   io.Writer
	next  header
	block []byte
}

// write sends a batch or, if it is nil, an empty frame.
func (w *frameWriter) write(task int, rows *batch.Batch) error {
	if w.block = w.block[:0]; rows != nil {
		w.block = spill.Encode(w.block, rows)
	}
	w.next.Task, w.next.Size = int32(task), int64(len(w.block))
	if err := binary.Write(w.out, binary.LittleEndian, w.next); err != nil {
		return &transportError{err}
	}
	w.next.Sequence++
	if _, err := w.out.Write(w.block); err != nil {
		return &transportError{err}
	}
	return nil
}

// transportError is a fault in moving rows, which another attempt may not have.
type transportError struct{ error }

func (e *transportError) Unwrap() error { return e.error }

// frame locates the batch of a frame in a file.
type frame struct {
	header
	file   *os.File
	offset int64
}

// indexFrames lists the frames of a file that have rows.
func indexFrames(file *os.File) (frames []frame, err error) {
	for offset := int64(0); ; {
		var h header
		switch err := binary.Read(io.NewSectionReader(file, offset, headerSize), binary.LittleEndian, &h); {
		case errors.Is(err, io.EOF):
			return frames, nil
		case err != nil:
			return nil, fmt.Errorf("cannot read %s: %w", file.Name(), err)
		case h.Size > 0:
			frames = append(frames, frame{h, file, offset + headerSize})
		}
		offset += headerSize + h.Size
	}
}

// frameSource emits frames in order. It is a [stage.Producer].
type frameSource struct {
	frames []frame
	files  []*os.File
}

// openStored returns the frames of the files.
func openStored(paths []string) (*frameSource, error) {
	s := &frameSource{}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, errors.Join(&transportError{err}, s.Close())
		}
		s.files = append(s.files, file)
		frames, err := indexFrames(file)
		if err != nil {
			return nil, errors.Join(&transportError{err}, s.Close())
		}
		s.frames = append(s.frames, frames...)
	}
	return s, nil
}

func (s *frameSource) NewReader() (stage.Reader, error) { return &frameReader{source: s}, nil }

func (s *frameSource) Close() (err error) {
	for _, file := range s.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

type frameReader struct {
	source  *frameSource
	claimed frame
	buffer  spill.Buffer
}

func (r *frameReader) Claim() (bool, error) {
	if len(r.source.frames) == 0 {
		return false, nil
	}
	r.claimed, r.source.frames = r.source.frames[0], r.source.frames[1:]
	return true, nil
}

func (r *frameReader) Read(t stage.Task) error {
	rows, err := r.buffer.Read(r.claimed.file, r.claimed.offset, int(r.claimed.Size))
	if err != nil {
		return &transportError{err}
	}
	t.Emit(0, rows, nil)
	return nil
}
