package sorter

import (
	"bytes"
	"cmp"
	"sort"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/narrow"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/stage"
)

// windowBlocks make a window, which so stays in cache while it is sorted and read.
const windowBlocks = 8

// merge fills windows from runs. That looks at few records, since each window is then sorted by itself.
type merge struct {
	env     stage.Env
	file    *spill.File
	sources []*source // those that have records left, in the order of their runs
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

func mergeRuns(env stage.Env, file *spill.File, runs [][]spill.Block) *windows {
	m := &merge{env: env, file: file}
	for _, run := range runs {
		m.sources = append(m.sources, &source{blocks: run, records: &batch.Column{}})
	}
	return newWindows(env.Workers(), m.fill)
}

func (m *merge) fill(w *window) (err error) {
	if w.store == nil {
		w.store = record.NewStore(m.env.Memory().Limit())
	}
	w.store.Clear()
	for size := windowBlocks * spill.BlockSize(m.env); w.store.Bytes() < size; m.takeLeast(w) {
		if err = cmp.Or(m.load(), m.env.Context().Err()); err != nil || len(m.sources) == 0 {
			m.sources = nil
			break
		}
	}
	w.stretches = w.store.Stretches()
	return err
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
