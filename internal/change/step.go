package change

import (
	"bytes"
	"errors"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hashtable"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/spill"
)

// step is the place that one worker has reached in an old image that is in key
// order. The number of a key is that of its row.
type step struct {
	oldRows
	buffer        spill.Buffer
	loaded, first int // the batch, and the number of its first row
	next          int // the row that is likely to be wanted
	// excess counts the batches that were loaded, less a few for each new one.
	excess int
	ids    []int32
}

var errOutOfStep = errors.New("the new rows are too far from key order")

// compareInStep is [sifter.compare] without an index.
func (s *sifter) compareInStep(keys *batch.Column, rows *batch.Batch) ([]int32, error) {
	const loadsForEach = 4
	p := &s.step
	p.ids, p.excess = slices.Grow(p.ids[:0], keys.Len)[:keys.Len], p.excess-loadsForEach
	for row := range p.ids {
		k := keys.Bytes(row)
		found, sure := p.look(k)
		if !sure {
			var err error
			if found, err = s.seek(k, rows); err != nil {
				return nil, err
			}
		}
		if p.ids[row] = hashtable.None; found {
			if p.ids[row] = int32(p.first + p.next); p.past.Data[p.next] == 0 {
				s.matches.add(p.next, row)
			}
			p.next++
		}
	}
	s.matches.settle(p.rows, rows, s.compared, s.same)
	return p.ids, nil
}

// look moves to a key if it is among the next few. It is also sure of one that lies between two of those.
func (p *step) look(k []byte) (found, sure bool) {
	const few = 8
	if p.keys == nil {
		return false, false
	}
	for at, end := p.next, min(p.next+few, p.keys.Len); at < end; at++ {
		if order := bytes.Compare(p.keys.Bytes(at), k); order >= 0 {
			p.next = at
			return order == 0, order == 0 || at > 0 && bytes.Compare(p.keys.Bytes(at-1), k) < 0
		}
	}
	return false, false
}

// seek moves to a key wherever it is.
func (s *sifter) seek(k []byte, rows *batch.Batch) (found bool, err error) {
	p, i := &s.step, s.ordered.Find(k)
	if i == s.ordered.Len() {
		return false, nil
	}
	if p.keys == nil || i != p.loaded {
		s.matches.settle(p.rows, rows, s.compared, s.same)
		if p.excess++; p.excess > s.ordered.Len() {
			return false, errOutOfStep
		}
		held, first, err := s.ordered.Batch(i, &p.buffer)
		if err != nil {
			return false, err
		}
		p.oldRows, p.loaded, p.first = oldRowsOf(held), i, first
	}
	p.next, found = sort.Find(p.keys.Len, func(row int) int { return bytes.Compare(k, p.keys.Bytes(row)) })
	return found, nil
}

// indexBytesPerRow is about what a row takes in the index, beyond its values.
const indexBytesPerRow = 64

// reserveIndex sets memory aside for indexing one more ordered batch. Once
// new rows have been dropped, it would be too late to let everything through.
func (s *sieve) reserveIndex(size, keyBytes int) error {
	s.indexSize, s.indexKeys = s.indexSize+size, s.indexKeys+keyBytes
	if s.indexed.Load() || s.indexKeys < hashtable.MostBytes && s.allowance.Covers(s.indexSize) {
		return nil
	}
	return s.index()
}

// index moves the ordered rows, if it has not yet, to the store and the table. Their keys keep their numbers.
func (s *sieve) index() error {
	if s.indexed.Load() {
		return nil
	}
	s.ordered.End()
	codec := record.NewCodec(s.kinds)
	var buffer spill.Buffer
	var records batch.Column
	for i := range s.ordered.Len() {
		held, first, err := s.ordered.Batch(i, &buffer)
		if err != nil {
			return err
		}
		old := oldRowsOf(held)
		codec.Pack(old.keys, old.rows, &records)
		s.insert(&records, old.keys)
		for row, past := range batch.Values[bool](old.past) {
			if past {
				s.fates[first+row] = contested
			}
		}
	}
	s.indexed.Store(true)
	return nil
}

// sortOrdered passes on the old rows that the sorter needs. No two have one key, so their order is of no concern.
func (s *sieve) sortOrdered() error {
	var workers errgroup.Group
	batches, parts := s.ordered.Len(), s.env.Workers()
	for part := range parts {
		workers.Go(func() (err error) {
			sifter := s.newSifter()
			for i := part * batches / parts; i < (part+1)*batches/parts && err == nil; i++ {
				err = sifter.sortBatch(i)
			}
			return err
		})
	}
	return workers.Wait()
}

func (s *sifter) sortBatch(i int) error {
	held, first, err := s.ordered.Batch(i, &s.step.buffer)
	if err != nil {
		return err
	}
	old := oldRowsOf(held)
	s.kept = s.kept[:0]
	for row, past := range batch.Values[bool](old.past) {
		if past || s.sorts[s.fates[first+row]] {
			s.kept = append(s.kept, int32(row))
		}
	}
	s.pack(old.keys, old.rows, s.kept)
	return s.sorter.Add(&s.records)
}
