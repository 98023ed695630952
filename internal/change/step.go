package change

import (
	"bytes"
	"errors"
	"slices"
	"sort"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/hashtable"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/sorter"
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
		if len(k) <= 8 && p.next < p.keys.Len && key.Word(p.keys.Bytes(p.next)) == key.Word(k) {
			s.match(row)
			continue
		}
		found, sure := p.look(k)
		if !sure {
			var err error
			if found, err = s.seek(k, rows); err != nil {
				return nil, err
			}
		}
		if p.ids[row] = hashtable.None; found {
			s.match(row)
		}
	}
	s.matches.settle(p.rows, rows, s.compared, s.same)
	return p.ids, nil
}

// match pairs a new row with the next old one.
func (s *sifter) match(row int) {
	p := &s.step
	if p.ids[row] = int32(p.first + p.next); p.past.Data[p.next] == 0 {
		s.matches.add(p.next, row)
	}
	p.next++
}

// look moves to a key if it is among the next few. It is also sure of one that lies between two of those.
func (p *step) look(k []byte) (found, sure bool) {
	const few = 8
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
	if i != p.loaded {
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

// newPicker keeps the ordered rows that the sorter needs, once the fates are known.
func (s *sieve) newPicker() sorter.Picker {
	var kept []int32
	var picked batch.Batch
	return func(held *batch.Batch, first int) *batch.Batch {
		old, count := oldRowsOf(held), 0
		kept = slices.Grow(kept[:0], held.Len)[:held.Len]
		for row, past := range batch.Values[bool](old.past) {
			kept[count] = int32(row)
			count += bit.Of(past) | bit.Of(s.sorts[s.fates[first+row]])
		}
		picked.Take(old.rows, kept[:count])
		return &picked
	}
}
