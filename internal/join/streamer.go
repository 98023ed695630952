package join

import (
	"math"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/hashtable"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/schema"
)

// streamer joins left rows with the index as they come.
type streamer struct {
	joiner
	keyer  *keyer
	recent *hashtable.Recent
	finder finder
	pace   pace
	next   pusher
	refs   []record.Ref
	from   []int32
	rights []int32 // the key of each of lefts
	right  batch.Batch
}

func (s *step) newStreamer(p pace, next pusher) pusher {
	recent := &hashtable.Recent{}
	if s.Range == nil && len(s.Requires) == 0 { // or else more than its key decides what a row finds
		recent = hashtable.NewRecent(s.Left)
	}
	return (&streamer{joiner: s.newJoiner(), keyer: s.newKeyer(true), recent: recent, pace: p, next: next}).push
}

func (s *streamer) push(left *batch.Batch, from []int32) error {
	var bounds []*batch.Column
	ids, _ := s.recent.Find(s.index.table, left, func(some *batch.Batch) []int32 {
		var keys *batch.Column
		keys, bounds = s.keyer.encode(some)
		return s.index.table.Find(keys, &s.finder.probe)
	})
	s.finder.start(s.index, ids, bounds)
	if s.index.columns != nil {
		return s.pushTaken(left, from, ids)
	}
	longestLeft, noMatch := 0, []record.Ref{s.index.nulls}
	if s.Pick == All && s.index.repeats() {
		longestLeft = longestRow(left)
	}
	// Weighing each record costs a cache miss, but keeps one long row from shrinking every page.
	page, weighs, room := s.pageRows(longestLeft), false, s.pageBytes()
	if page < fewPageRows {
		page, weighs = mostPageRows, true
	}
	if !s.index.repeats() && !weighs && len(ids) <= page && len(s.index.byKey) > 0 {
		s.pickSingles(ids)
		return s.flush(left, from)
	}
	for row, id := range ids {
		matches := s.finder.matches(row, id)
		switch {
		case len(matches) == 0 && s.KeepLeft:
			matches = noMatch
		case s.DropMatched:
			continue
		case len(matches) > 1 && s.Pick == Only:
			if err := s.flush(left, from); err != nil {
				return err
			}
			return s.overlapError(left, row)
		}
		for i, ref := range matches {
			s.lefts, s.refs = append(s.lefts, int32(row)), append(s.refs, ref)
			if weighs {
				room -= len(s.index.store.Record(ref)) + min(i, 1)*longestLeft
			}
			if len(s.refs) < page && room > 0 {
				continue
			}
			room = s.pageBytes()
			if err := s.flush(left, from); err != nil {
				return err
			}
		}
	}
	return s.flush(left, from)
}

// pickRows lists the left rows that go on, and their keys, where no key has two records. It does not branch on what matches.
func (s *streamer) pickRows(ids []int32) {
	wanted := [2]int{bit.Of(!s.DropMatched), bit.Of(s.KeepLeft)} // by whether a row has no match
	lefts, rights, count := slices.Grow(s.lefts, len(ids))[:len(ids)], slices.Grow(s.rights[:0], len(ids))[:len(ids)], 0
	for row, id := range ids {
		lefts[count], rights[count] = int32(row), id
		count += wanted[uint32(id)>>31]
	}
	s.lefts, s.rights = lefts[:count], rights[:count]
}

// pickSingles also lists their records.
func (s *streamer) pickSingles(ids []int32) {
	s.pickRows(ids)
	s.refs = slices.Grow(s.refs, len(s.lefts))[:len(s.lefts)]
	single, nulls := s.finder.single, s.index.nulls
	for i, row := range s.lefts {
		missing := record.Ref(s.rights[i] >> 31)
		s.refs[i] = single[row]&^missing | nulls&missing
	}
}

// pushTaken joins rows with an index that has columns.
func (s *streamer) pushTaken(left *batch.Batch, from, ids []int32) error {
	if s.pickRows(ids); len(s.lefts) == 0 {
		return nil
	}
	if err := s.pace.reclaim(); err != nil {
		return err
	}
	for len(s.right.Columns) < len(s.kinds) {
		s.right.Columns = append(s.right.Columns, &batch.Column{})
	}
	marker := s.right.Columns[0]
	if marker.ResetToZeros(schema.KindInt64, len(s.rights)); s.KeepLeft {
		for row, id := range s.rights {
			if id == hashtable.None {
				marker.SetNull(row)
			}
		}
	}
	for i, out := range s.right.Columns[1:] {
		if s.unread[i] {
			out.ResetToZeros(s.Columns[i], len(s.rights))
		} else {
			out.Take(&s.index.columns[i], s.rights)
		}
	}
	return s.send(left, &s.right, from)
}

func (s *streamer) flush(left *batch.Batch, from []int32) error {
	if len(s.refs) == 0 {
		return nil
	}
	if err := s.pace.reclaim(); err != nil {
		return err
	}
	s.index.store.Gather(s.refs, math.MaxInt, &s.records)
	s.refs = s.refs[:0]
	return s.send(left, s.codec.Unpack(&s.records), from)
}

func (s *streamer) send(left, right *batch.Batch, from []int32) error {
	joined := s.join(left, right)
	if from != nil {
		s.from = s.from[:0]
		for _, row := range s.lefts {
			s.from = append(s.from, from[row])
		}
		from = s.from
	}
	s.lefts = s.lefts[:0]
	return s.next(joined, from)
}
