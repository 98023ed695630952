// Package sorter is the stable external sort of records by their keys.
//
// Records gather in memory, and once they are many in piles by ranges of keys.
// When the budget is used up they are sorted, on all cores, and written out as a
// run. In the end the piles, or the merged runs, are sorted a window of keys at a
// time, just ahead of the readers. Records with equal keys keep their order
// throughout, so the result does not depend on how much memory there was.
//
// Add every record, call [Sorter.Finish], and read with [Sorter.NewCursor].
//
// An [Operator] does that for the rows of a stage. Those that come first and in
// key order, as a whole input often does, never become records: they wait in an
// [Ordered], and the others are merged into them as they are read.
package sorter

import (
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/narrow"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/stage"
)

// mostRows keeps the counts of a radix pass within 32 bits.
const mostRows = 1 << 30

// Sorter sorts records.
type Sorter struct {
	env       stage.Env
	blockSize int
	file      *spill.File

	mu        sync.Mutex
	allowance *spill.Allowance
	runs      [][]spill.Block
	piles     atomic.Pointer[piles] // of the records in memory, if they are dealt
	sampled   bool

	// walk has the records that are being added and then, if there are runs or piles, each window of them.
	walk
	continued bool // the next key is that of the last record claimed
}

// New returns a sorter that holds up to a fraction of the memory budget.
func New(env stage.Env, share float64) *Sorter {
	return &Sorter{
		env: env, blockSize: spill.BlockSize(env), file: spill.NewFile(env), allowance: spill.NewAllowance(env, share),
		walk: walk{window: &window{radix: radix{store: record.NewStore(env.Memory().Limit()), workers: env.Workers()}}},
	}
}

// NewMerger returns a sorter that is given only runs, which it writes to a file in blocks of a size. It closes the file.
func NewMerger(env stage.Env, file *spill.File, blockSize int) *Sorter {
	s := New(env, 0)
	s.file, s.blockSize = file, blockSize
	return s
}

// Add copies records. Calls may overlap, if the order of equal keys is no concern.
func (s *Sorter) Add(records *batch.Column) error {
	if records.Len == 0 {
		return nil
	}
	longest := narrow.Longest(records)
	var chosen []uint8
	if p := s.piles.Load(); p != nil {
		chosen = p.choose(records)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := s.store.Len() + records.Len
	if rows > mostRows || !s.allowance.Covers(s.store.SizeWith(records)+2*entrySize*rows) {
		if err := s.writeRun(); err != nil {
			return err
		}
	}
	s.longest = max(s.longest, longest)
	if p := s.piles.Load(); p != nil {
		if chosen == nil { // the piles are new
			chosen = p.choose(records)
		}
		s.store.Deal(records, &p.piles, chosen)
		return nil
	}
	if s.store.Add(records); !s.sampled && s.store.Bytes() >= sampleBytes {
		s.startDealing()
	}
	return nil
}

// rowsInBlock returns how many of the records in memory make a block, on average.
func (s *Sorter) rowsInBlock() int {
	return max(1, s.blockSize*s.store.Len()/max(1, s.store.Bytes()))
}

// writeRun moves the records in memory to disk.
func (s *Sorter) writeRun() error {
	if s.store.Len() == 0 {
		return nil
	}
	s.stretches = s.store.Stretches()
	if p := s.piles.Load(); p != nil {
		s.stretches = p.takeAll()
	}
	s.sort()
	entries, step := s.entries, s.rowsInBlock()
	parts := make([]*Run, min(s.workers, 1+len(entries)/worthSharing))
	var writers errgroup.Group
	for i := range parts {
		parts[i] = s.NewRun()
		writers.Go(func() error {
			var refs []record.Ref
			var records batch.Column
			for rest := entries[i*len(entries)/len(parts) : (i+1)*len(entries)/len(parts)]; len(rest) > 0; {
				refs = appendRefs(refs[:0], rest[:min(step, len(rest))])
				s.store.Gather(refs, 2*s.blockSize, &records)
				if err := parts[i].write(&records); err != nil {
					return err
				}
				rest = rest[records.Len:]
			}
			return nil
		})
	}
	if err := writers.Wait(); err != nil {
		return err
	}
	var run []spill.Block
	for _, part := range parts {
		run = append(run, part.blocks...)
	}
	s.runs = append(s.runs, run)
	s.store.Clear()
	return nil
}

func appendRefs(refs []record.Ref, entries []entry) []record.Ref {
	for _, e := range entries {
		refs = append(refs, e.ref())
	}
	return refs
}

// Finish ends the input.
func (s *Sorter) Finish() error {
	if len(s.runs) == 0 && s.piles.Load() != nil {
		s.later = s.pileWindows()
		return nil
	}
	if len(s.runs) == 0 {
		s.stretches = s.store.Stretches()
		s.sort()
		s.spare = nil
		return nil
	}
	if err := s.writeRun(); err != nil {
		return err
	}
	s.free()
	const fewestMerged, mergeShare = 4, 8
	for width := max(fewestMerged, int(s.env.Memory().Limit())/mergeShare/spill.BlockSize(s.env)); len(s.runs) > width; {
		if err := s.mergePass(width); err != nil {
			return err
		}
	}
	s.later = mergeRuns(s.env, s.file, s.runs)
	return nil
}

// mergePass merges neighbouring runs into a new file.
func (s *Sorter) mergePass(width int) (err error) {
	old, runs := s.file, s.runs
	defer func() { err = errors.Join(err, old.Close()) }()
	s.file, s.runs = spill.NewFile(s.env), nil
	for ; len(runs) > 0; runs = runs[min(width, len(runs)):] {
		some := walk{window: &window{}, later: mergeRuns(s.env, old, runs[:min(width, len(runs))])}
		run := s.NewRun()
		next, err := some.Peek()
		for next != nil && err == nil {
			if err = run.Add(record.Key(next), record.Payload(next)); err == nil {
				some.Skip()
				next, err = some.Peek()
			}
		}
		if some.later.stop(); err != nil {
			return err
		}
		if err := s.AddRun(run); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sorter) free() {
	s.window = &window{radix: radix{store: record.NewStore(0)}}
	s.piles.Store(nil)
	s.allowance.Release()
}

// Close frees the memory and the disk space.
func (s *Sorter) Close() error {
	s.later.stop()
	s.free()
	s.later, s.runs = nil, nil
	return s.file.Close()
}
