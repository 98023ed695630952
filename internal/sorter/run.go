package sorter

import (
	"github.com/penstock-etl/penstock/batch"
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
