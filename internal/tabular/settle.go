package tabular

import (
	"errors"
	"fmt"
	"sync"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/text"
)

// sampleRows is about how many rows at a file's start settle its spellings.
const sampleRows = 1000

// input is one file, and what is known of how its text spells dates and numbers.
type input struct {
	files.File
	scan  *scan
	index int

	mu       sync.Mutex
	settler  *spelling.Settler
	observed int // the rows that it has been shown
	// block and row are where the last of them ends.
	block, row int
	ended      bool
}

// spellingOf returns how to read some text cells of a field. It looks ahead in
// the file as far as it must.
func (in *input) spellingOf(i int, texts text.Cells) (text.Spelling, error) {
	s := in.scan
	if s.inferred != nil {
		return s.inferred[i], nil
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.settler == nil {
		in.sample()
	}
	if in.settler.Open(i) && in.settler.Matters(i, texts) {
		if err := in.observe(func() bool { return in.settler.Open(i) }); err != nil {
			return text.Spelling{}, err
		}
		if doubt := in.settler.End(i, s.peers); doubt != nil {
			return text.Spelling{}, At(in.Name, doubt.Line, doubt)
		}
	}
	settled := in.settler.Spelling(i)
	if how := spelling.Describe(settled); how != "" && s.Spelling == (spelling.Given{}) {
		s.feed.request.Note(in.Name, fmt.Sprintf("column %s: %s", s.fields[i].Name, how))
	}
	return settled, nil
}

func (in *input) sample() {
	in.settler = spelling.NewSettler(in.scan.fields, in.scan.Spelling)
	_ = in.observe(func() bool { return in.observed < sampleRows }) // a fault is reported in its turn, as the rows are read
	in.settler.EndSample()
}

var errEnough = errors.New("no more rows are wanted")

// observe shows the settler rows that it has not seen, for as long as they are wanted.
func (in *input) observe(wanted func() bool) error {
	if in.ended {
		return nil
	}
	feed := in.scan.newFeed([]*input{in}, true)
	if in.scan.stream != nil {
		feed.open, feed.borrowed, feed.current, feed.waiting = in.scan.stream, true, in, nil
		feed.request.claims = in.block
	}
	defer feed.close()
	var v view
	for w := feed.newWorker(); w.claim(); {
		passed := 0
		err := w.read(func() error {
			if passed += w.Rows(); w.block < in.block || w.block == in.block && passed <= in.row {
				return nil
			}
			for i, c := range w.Columns {
				if in.settler.Watching(i) {
					texts, _ := v.cells(w.Table, c, Text)
					in.settler.Observe(i, texts, func(row int) int64 { return w.Lines[row] })
				}
			}
			if in.observed, in.block, in.row = in.observed+w.Rows(), w.block, passed; !wanted() {
				return errEnough
			}
			return in.scan.env.Context().Err()
		})
		if errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
	in.ended = true
	return nil
}

// samplePeers returns what the start of each file says of its spellings.
func (s *scan) samplePeers() (settlers []*spelling.Settler) {
	for _, in := range s.inputs {
		if len(s.inputs) > 1 && s.env.Context().Err() == nil {
			peer := &input{File: in.File, scan: s}
			peer.sample()
			settlers = append(settlers, peer.settler)
		}
	}
	return settlers
}
