package dataset

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/arrowin"
	"github.com/penstock-etl/penstock/internal/columnar"
	"github.com/penstock-etl/penstock/stage"
)

// scanner hands out the stored batches of all files.
type scanner struct {
	*columnar.Scan
	nextFile, nextBlock int
	file                *file
	before              int64

	mu   sync.Mutex
	open []*file
}

// NewScanner returns the producer of a scan's rows.
func NewScanner(scan *columnar.Scan) stage.Operator { return &scanner{Scan: scan} }

func (s *scanner) NewReader() (stage.Reader, error) {
	return &reader{scanner: s, emitter: s.NewEmitter()}, nil
}

// use counts the users of a file, and closes it after the last.
func (s *scanner) use(f *file, change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.users += change; f.users == 0 {
		f.Close()
		s.open = slices.DeleteFunc(s.open, func(other *file) bool { return other == f })
	}
}

func (s *scanner) advance() error {
	if s.file != nil {
		s.use(s.file, -1)
	}
	f, err := open(s.Files[s.nextFile])
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.open = append(s.open, f)
	s.mu.Unlock()
	s.file, s.nextFile, s.nextBlock, s.before = f, s.nextFile+1, 0, 0
	if f.bound, err = s.Bind(f.columns); err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	return nil
}

func (s *scanner) Close() error {
	var err error
	for _, f := range s.open {
		err = errors.Join(err, f.Close())
	}
	return err
}

type reader struct {
	scanner *scanner
	emitter *columnar.Emitter
	file    *file
	block   int
	before  int64
}

func (r *reader) Claim() (bool, error) {
	s := r.scanner
	for s.file == nil || s.nextBlock == len(s.file.blocks) {
		if s.nextFile == len(s.Files) {
			return false, nil
		}
		if err := s.advance(); err != nil {
			return false, err
		}
	}
	rows, err := s.file.blocks[s.nextBlock].countRows(s.file)
	if err != nil {
		return false, fmt.Errorf("%s: %w", s.file.name, err)
	}
	s.use(s.file, 1)
	r.file, r.block, r.before = s.file, s.nextBlock, s.before
	s.nextBlock, s.before = s.nextBlock+1, s.before+rows
	return true, nil
}

func (r *reader) Read(t stage.Task) error {
	record, err := r.file.record(r.block)
	r.scanner.use(r.file, -1)
	if err != nil {
		return fmt.Errorf("%s: %w", r.file.name, err)
	}
	defer record.Release()
	var slice arrow.Array
	release := func() {
		if slice != nil {
			slice.Release()
		}
	}
	defer release()
	total, step := int(record.NumRows()), r.scanner.Env.BatchRows()
	for start := 0; start < total && err == nil; start += step {
		values := func(field, from, to int) (arrow.Array, []batch.Fault) {
			column := r.file.bound[field]
			if column < 0 {
				return nil, nil
			}
			release()
			slice = array.NewSlice(record.Column(column), int64(start+from), int64(start+to))
			return slice, nil
		}
		size := func(from, to int) (bytes int) {
			for _, column := range r.file.bound {
				if column >= 0 {
					bytes += arrowin.Size(record.Column(column), start+from, start+to)
				}
			}
			return bytes
		}
		err = r.emitter.Emit(t, columnar.Rows{File: r.file.name, Before: r.before + int64(start), Len: min(step, total-start), Values: values, Size: size})
	}
	return err
}
