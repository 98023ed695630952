package sorter

import (
	"bytes"
	"math"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
)

// Run is records on disk that are in order already. It is for one goroutine.
type Run struct {
	sorter  *Sorter
	blocks  []spill.Block
	pending *batch.Column
	buffer  spill.Buffer
}

// NewRun returns an empty run, to fill and pass to [Sorter.AddRun].
func (s *Sorter) NewRun() *Run { return &Run{sorter: s, pending: batch.NewColumn(schema.KindBytes)} }

// Add appends a record, whose key is not less than the last one's.
func (r *Run) Add(key, payload []byte) error {
	if record.Append(r.pending, key, payload); len(r.pending.Data) < r.sorter.blockSize {
		return nil
	}
	return r.flush()
}

func (r *Run) flush() error {
	if r.pending.Len == 0 {
		return nil
	}
	defer r.pending.Reset(schema.KindBytes, 0)
	return r.write(r.pending)
}

// End writes what is pending and frees the run's buffers.
func (r *Run) End() error {
	err := r.flush()
	r.pending, r.buffer = batch.NewColumn(schema.KindBytes), spill.Buffer{}
	return err
}

func (r *Run) write(records *batch.Column) error {
	if err := r.sorter.env.Context().Err(); err != nil {
		return err
	}
	block, err := r.sorter.file.Write(record.AsBatch(records), &r.buffer)
	r.blocks = append(r.blocks, block)
	return err
}

// AddRun adds the records of a run, as if they came before all that are in memory.
func (s *Sorter) AddRun(r *Run) error {
	if err := r.End(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(r.blocks) > 0 {
		s.runs = append(s.runs, r.blocks)
	}
	return nil
}

// source is the place that a merge has reached in one run.
type source struct {
	blocks  []spill.Block
	buffer  spill.Buffer
	records *batch.Column
	next    int
	record  []byte // nil when the run has ended
}

// contender is a source with the first word of its key.
type contender struct {
	word   uint64
	source int
}

// Merge is a tournament between runs: each inner node of the tree holds the
// loser of its match, and node 0 the winner.
type Merge struct {
	file    *spill.File
	sources []source
	tree    []contender
}

func newMerge(file *spill.File, runs [][]spill.Block) (*Merge, error) {
	m := &Merge{file: file, sources: make([]source, len(runs)), tree: make([]contender, len(runs))}
	winners := make([]contender, 2*len(runs))
	for i, run := range runs {
		m.sources[i] = source{blocks: run, records: &batch.Column{}}
		var err error
		if winners[len(runs)+i], err = m.pull(i); err != nil {
			return nil, err
		}
	}
	for node := len(runs) - 1; node > 0; node-- {
		a, b := winners[2*node], winners[2*node+1]
		if b.word < a.word || b.word == a.word && m.winsTie(b.source, a.source) {
			a, b = b, a
		}
		winners[node], m.tree[node] = a, b
	}
	m.tree[0] = winners[1]
	return m, nil
}

// pull moves a source to its next record.
func (m *Merge) pull(i int) (contender, error) {
	s := &m.sources[i]
	if s.next == s.records.Len {
		if len(s.blocks) == 0 {
			s.record = nil
			return contender{math.MaxUint64, i}, nil
		}
		b, err := m.file.Read(s.blocks[0], &s.buffer)
		if err != nil {
			return contender{}, err
		}
		s.blocks, s.records, s.next = s.blocks[1:], b.Columns[0], 0
	}
	s.record = s.records.Bytes(s.next)
	s.next++
	return contender{key.Word(record.Key(s.record)), i}, nil
}

func (m *Merge) winsTie(a, b int) bool {
	first, second := m.sources[a].record, m.sources[b].record
	if first == nil || second == nil {
		return second == nil
	}
	if first, second = record.Key(first), record.Key(second); len(first) > 8 {
		if order := bytes.Compare(first, second); order != 0 {
			return order < 0
		}
	}
	return a < b
}

// Record returns the least record, borrowed until Advance, or nil at the end.
// A nil Merge has no records.
func (m *Merge) Record() []byte {
	if m == nil {
		return nil
	}
	return m.sources[m.tree[0].source].record
}

func (m *Merge) key() []byte { return record.Key(m.Record()) }
func (m *Merge) more() bool  { return m.Record() != nil }

// Advance moves to the next record.
func (m *Merge) Advance() error {
	winner, err := m.pull(m.tree[0].source)
	if err != nil {
		return err
	}
	for node := (len(m.tree) + winner.source) / 2; node > 0; node /= 2 {
		other := m.tree[node]
		if other.word < winner.word || other.word == winner.word && m.winsTie(other.source, winner.source) {
			m.tree[node], winner = winner, other
		}
	}
	m.tree[0] = winner
	return nil
}
