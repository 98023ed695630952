package sorter

import (
	"bytes"
	"cmp"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/internal/narrow"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/stage"
)

// windowBlocks make a window, which so stays in cache while it is sorted and read.
const windowBlocks = 8

// window is a stretch of the sorted order, in memory.
type window struct {
	radix
	longest int // of its records
	// users counts the morsels that point into it, and the sorter while it is the current one.
	users atomic.Int32
	err   error
	// The first is closed once the window has its records, and the second once they are sorted.
	filled, ready chan struct{}
}

// merge turns runs into windows, a few ahead of their use. Filling a window
// looks at few records, and only that is serial: each is then sorted by itself.
type merge struct {
	env     stage.Env
	file    *spill.File
	sources []*source // those that have records left, in the order of their runs

	coming []*window
	free   chan *window
	busy   sync.WaitGroup
}

// source is the place that a merge has reached in one run.
type source struct {
	blocks  []spill.Block
	buffer  spill.Buffer
	records *batch.Column
	// The records from next to offered-1 are the ones that the source would give now.
	next, offered int
	longest       int
}

func (s *source) key(row int) []byte { return record.Key(s.records.Bytes(row)) }

// offer chooses records of about some bytes, but at least one, and returns the last one's key.
func (s *source) offer(size int) []byte {
	rows, starts := min(1+size*s.records.Len/len(s.records.Data), s.records.Len-s.next), s.records.Offsets[s.next:]
	for rows > 1 && int(starts[rows-1]-starts[0]) > 2*size {
		rows /= 2
	}
	s.offered = s.next + rows
	return s.key(s.offered - 1)
}

func newMerge(env stage.Env, file *spill.File, runs [][]spill.Block) *merge {
	const mostAhead = 6
	ahead := min(1+env.Workers(), mostAhead)
	m := &merge{env: env, file: file, free: make(chan *window, ahead)}
	for _, run := range runs {
		m.sources = append(m.sources, &source{blocks: run, records: &batch.Column{}})
	}
	for range ahead {
		m.prepare()
	}
	return m
}

// prepare starts on the window after those that are coming.
func (m *merge) prepare() {
	var w *window
	select {
	case w = <-m.free:
		w.store.Clear()
	default:
		w = &window{radix: radix{store: record.NewStore(m.env.Memory().Limit()), workers: 1}}
	}
	var turn chan struct{}
	if len(m.coming) > 0 {
		turn = m.coming[len(m.coming)-1].filled
	}
	w.filled, w.ready, w.longest = make(chan struct{}), make(chan struct{}), 0
	m.coming = append(m.coming, w)
	m.busy.Go(func() {
		defer close(w.ready)
		if turn != nil {
			<-turn
		}
		w.err = guard.Call(func() error { return m.fill(w) })
		close(w.filled)
		w.err = cmp.Or(w.err, guard.Call(func() error { w.sort(); return nil }))
	})
}

// next returns the next window, which is empty at the end.
func (m *merge) next() (*window, error) {
	w := m.coming[0]
	<-w.ready
	m.prepare()
	m.coming = m.coming[1:]
	w.users.Store(1)
	return w, w.err
}

// leave ends one use of a window. A nil merge has only one, which stays.
func (m *merge) leave(w *window) {
	if m != nil && w.users.Add(-1) == 0 {
		select {
		case m.free <- w:
		default:
		}
	}
}

// stop waits for the windows that are coming, so that the file may be closed.
func (m *merge) stop() {
	if m != nil {
		m.busy.Wait()
	}
}

func (m *merge) fill(w *window) error {
	for size := windowBlocks * spill.BlockSize(m.env); w.store.Bytes() < size; {
		if err := cmp.Or(m.load(), m.env.Context().Err()); err != nil || len(m.sources) == 0 {
			m.sources = nil
			return err
		}
		m.takeLeast(w)
	}
	return nil
}

// load gives each source a block with records left, or drops it.
func (m *merge) load() error {
	left := m.sources[:0]
	for _, s := range m.sources {
		if s.next == s.records.Len && len(s.blocks) > 0 {
			b, err := m.file.Read(s.blocks[0], &s.buffer)
			if err != nil {
				return err
			}
			s.blocks, s.records, s.next, s.longest = s.blocks[1:], b.Columns[0], 0, narrow.Longest(b.Columns[0])
			if len(s.blocks) > 0 {
				m.file.Expect(s.blocks[0])
			}
		}
		if s.next < s.records.Len {
			left = append(left, s)
		}
	}
	m.sources = left
	return nil
}

// takeLeast moves up to half a window. Each source offers its share, and all give
// what comes before the least last record of an offer. Of equal keys, those of the
// earlier run come first, so a key may be cut anywhere.
func (m *merge) takeLeast(w *window) {
	share := windowBlocks / 2 * spill.BlockSize(m.env) / len(m.sources)
	var bound []byte
	var least int
	for i, s := range m.sources {
		if last := s.offer(share); i == 0 || bytes.Compare(last, bound) < 0 {
			bound, least = last, i
		}
	}
	for i, s := range m.sources {
		later := func(row int) bool {
			order := bytes.Compare(s.key(s.next+row), bound)
			return order > 0 || order == 0 && i > least
		}
		end := s.offered
		if i != least {
			if later(0) {
				continue
			}
			end = s.next + sort.Search(end-s.next, later)
		}
		w.store.Add(&batch.Column{Len: end - s.next, Data: s.records.Data[s.records.Offsets[s.next]:s.records.Offsets[end]]})
		s.next, w.longest = end, max(w.longest, s.longest)
	}
}
