package parquet

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/internal/columnar"
	"github.com/penstock-etl/penstock/stage"
)

// The pages of a window are decoded together.
const (
	windowRows  = 128 << 10
	windowBytes = 16 << 20
	morselBytes = 384 << 10
	// columnBytes adds to a morsel for each column, so that a wide one has enough rows to be worth converting.
	columnBytes = 2048
)

// scanner decodes windows ahead of the workers, and hands them out in morsels.
type scanner struct {
	*columnar.Scan
	opener   *Opener
	decoders chan struct{} // bounds the columns being decoded
	decoding sync.WaitGroup
	closed   chan struct{}
	spares   []spares // one for each field

	// The place of the next window.
	nextFile  int
	file      *file
	bound     []int
	boundTo   *layout
	nextGroup int
	cursors   []*cursor
	groupRows int64
	groupLeft int64
	rowBytes  int64
	mayExpand bool // far beyond the size in the footer
	before    int64

	ahead   []*window
	claimed int // rows of ahead[0]
	ended   bool
}

// NewScanner returns the producer of a scan's rows.
func (o *Opener) NewScanner(scan *columnar.Scan) stage.Operator {
	s := &scanner{Scan: scan, opener: o, decoders: make(chan struct{}, scan.Env.Workers()), spares: make([]spares, len(scan.Schema.Fields))}
	s.closed = make(chan struct{})
	unpacked := new(pool[[]byte])
	for i := range s.spares {
		s.spares[i].unpacked = unpacked
	}
	return s
}

func (s *scanner) NewReader() (stage.Reader, error) {
	return &reader{scanner: s, emitter: s.NewEmitter()}, nil
}

// claim returns the next rows, or a nil window after the last.
func (s *scanner) claim() (w *window, from, to int) {
	if len(s.ahead) > 0 && s.claimed == s.ahead[0].rows {
		s.ahead[0], s.ahead, s.claimed = nil, s.ahead[1:], 0
	}
	for !s.ended && len(s.ahead) < s.mostAhead() {
		w, err := s.nextWindow()
		if err != nil {
			w = failedWindow(err)
		}
		if s.ended = w == nil || err != nil; w != nil {
			s.ahead = append(s.ahead, w)
		}
	}
	if len(s.ahead) == 0 {
		return nil, 0, 0
	}
	if w, from = s.ahead[0], s.claimed; from == 0 {
		if rest, err := w.await(); err != nil {
			w = failedWindow(err)
			s.ahead, s.ended = []*window{w}, true
		} else if rest != nil {
			s.ahead = slices.Insert(s.ahead, 1, rest)
		}
	}
	s.claimed = min(from+w.morselRows, w.rows)
	return w, from, s.claimed
}

func (s *scanner) mostAhead() int {
	most := min(1+(s.Env.Workers()+1)/2, int(max(s.Env.Memory().Limit()/8/windowBytes, 1)))
	if s.groupRows*s.rowBytes < morselBytes && !s.mayExpand {
		return 4 * most // or else the workers would wait for each small row group
	}
	return most
}

func (s *scanner) nextWindow() (*window, error) {
	for s.groupLeft == 0 {
		if s.file != nil && s.nextGroup < len(s.file.meta.RowGroups) {
			group := &s.file.meta.RowGroups[s.nextGroup]
			if !s.Includes(s.nextFile-1, s.nextGroup, len(s.file.meta.RowGroups)) {
				s.before += group.NumRows
			} else if err := s.startGroup(group); err != nil {
				return nil, fmt.Errorf("%s: %w", s.file.name, err)
			}
			s.nextGroup++
		} else if s.closeFile(); s.nextFile == len(s.Files) {
			return nil, nil
		} else if err := s.openFile(); err != nil {
			return nil, err
		}
	}
	budget := min(windowBytes, s.Env.Memory().Limit()/8)
	w := &window{
		file: s.file.name, before: s.before, columns: make([]*windowColumn, len(s.cursors)),
		rows:       int(min(s.groupLeft, windowRows, max(budget, morselBytes)/s.rowBytes+1)),
		morselRows: min(s.Env.BatchRows(), int((morselBytes+columnBytes*int64(len(s.cursors)))/s.rowBytes)&^7+8),
	}
	s.groupLeft, s.before = s.groupLeft-int64(w.rows), s.before+int64(w.rows)
	s.decode(w, budget/int64(max(len(s.cursors), 1)))
	return w, nil
}

func (s *scanner) openFile() (err error) {
	if s.file, err = s.opener.open(s.Files[s.nextFile]); err != nil {
		return err
	}
	s.nextFile, s.nextGroup, s.before = s.nextFile+1, 0, 0
	if s.boundTo == s.file.layout {
		return nil
	}
	s.boundTo = s.file.layout
	if s.bound, err = s.Bind(s.file.columns); err != nil {
		return fmt.Errorf("%s: %w", s.file.name, err)
	}
	return nil
}

func (s *scanner) closeFile() {
	if f := s.file; f != nil {
		s.file = nil
		s.decoding.Go(func() {
			f.readers.Wait()
			f.Close()
		})
	}
}

func (s *scanner) startGroup(group *format.RowGroup) error {
	if group.NumRows == 0 {
		return nil
	}
	s.cursors, s.mayExpand = make([]*cursor, len(s.bound)), false
	var size int64
	for i, column := range s.bound {
		if column < 0 {
			continue
		}
		n := s.file.nodes[column]
		c := &cursor{name: n.Name, leaf: n}
		var err error
		if n.isNested() {
			c.leaf = jsonLeaf
			c.source, err = newAssembler(s.file, group, n, &s.spares[i])
		} else {
			c.source, err = newChunkReader(s.file, group, n, &s.spares[i])
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", n.Name, err)
		}
		for _, leaf := range n.leaves() {
			chunk := &group.Columns[leaf.leaf].MetaData
			c.rowBytes += min(max(chunk.TotalUncompressedSize/group.NumRows, 8), windowBytes)
			s.mayExpand = s.mayExpand || n.isNested() || slices.Contains(chunk.Encoding, format.DeltaByteArray)
		}
		s.cursors[i], size = c, size+c.rowBytes
	}
	s.groupRows, s.groupLeft, s.rowBytes = group.NumRows, group.NumRows, cmp.Or(size, 1)
	return nil
}

// Close waits for the decoding that was started ahead.
func (s *scanner) Close() error {
	close(s.closed)
	s.closeFile()
	s.decoding.Wait()
	return nil
}
