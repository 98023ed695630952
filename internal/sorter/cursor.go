package sorter

import (
	"bytes"
	"math"
	"slices"
	"sort"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/schema"
)

// Cursor is one worker's share of the sorted records. Like a [stage.Reader], it
// claims a morsel while no other does, and then reads it beside the others.
type Cursor struct {
	sorter   *Sorter
	together int
	pieces   []piece // more than one only where a key goes on in the next window
	refs     []record.Ref
	records  batch.Column
	// continued says that the morsel's first key is the last of the morsel before.
	continued bool
	// ties has the records that may have the key of the one before.
	ties, starts []int32
}

// piece is some entries of a window.
type piece struct {
	*window
	from, to int
}

// WholeGroups makes a cursor never part records of one key.
const WholeGroups = math.MaxInt

// NewCursor returns a cursor whose morsels take up to together more records
// rather than part those of one key.
func (s *Sorter) NewCursor(together int) *Cursor { return &Cursor{sorter: s, together: together} }

// Claim takes the next morsel, or reports that none is left.
func (c *Cursor) Claim() (bool, error) { return c.claimWithin(func([]byte) bool { return true }) }

// claimWithin is Claim among the records before the first whose key is not within some bound.
func (c *Cursor) claimWithin(within func(key []byte) bool) (bool, error) {
	s := c.sorter
	if more, err := s.more(); !more || !within(s.key(s.next)) {
		return false, err
	}
	rows := s.morselRows()
	if !within(s.key(s.next + rows - 1)) {
		rows = sort.Search(rows, func(i int) bool { return !within(s.key(s.next + i)) })
	}
	c.pieces, c.continued = c.pieces[:0], s.continued
	c.records.Reset(schema.KindBytes, 0)
	c.take(rows)
	for extra := 0; ; extra++ {
		last := s.key(s.next - 1)
		more, err := s.more()
		if s.continued = more && bytes.Equal(last, s.key(s.next)); !s.continued || extra == c.together {
			return err == nil, err
		}
		c.take(1)
	}
}

func (c *Cursor) take(rows int) {
	s := c.sorter
	if n := len(c.pieces); n == 0 || c.pieces[n-1].window != s.window {
		s.users.Add(1)
		c.pieces = append(c.pieces, piece{window: s.window, from: s.next})
	}
	s.next += rows
	c.pieces[len(c.pieces)-1].to = s.next
}

// lastKey returns that of a morsel that is claimed and not yet read.
func (c *Cursor) lastKey() []byte {
	p := c.pieces[len(c.pieces)-1]
	return p.store.Key(p.entries[p.to-1].ref())
}

// longRecords of the longest make a block. With longer ones, the average size
// says too little about a morsel's.
const longRecords = 64

// morselRows returns how many of the next records make about a block.
func (s *Sorter) morselRows() int {
	rest := s.entries[s.next:]
	rest = rest[:min(len(rest), s.rowsInBlock(), s.env.BatchRows())]
	if s.longest > s.blockSize/longRecords {
		size := 0
		for i, e := range rest {
			if size += len(s.store.Record(e.ref())); size > s.blockSize {
				return i + 1
			}
		}
	}
	return len(rest)
}

// Read returns the records of the morsel, borrowed until the next Claim.
func (c *Cursor) Read() *batch.Column {
	c.ties = c.ties[:0]
	for _, p := range c.pieces {
		c.ties = appendTies(c.ties, p.entries[p.from:p.to], c.records.Len)
		c.refs = appendRefs(c.refs[:0], p.entries[p.from:p.to])
		p.store.GatherMore(c.refs, math.MaxInt, &c.records)
		c.sorter.later.leave(p.window)
	}
	c.pieces = c.pieces[:0]
	return &c.records
}

// appendTies lists the first of some entries, and those that the sort left with the word of the one before.
func appendTies(ties []int32, entries []entry, first int) []int32 {
	count, before := len(ties), entries[0].word
	ties = slices.Grow(ties, len(entries))[:count+len(entries)]
	for i, e := range entries {
		ties[count] = int32(first + i)
		count, before = count+bit.Of(e.word == before), e.word
	}
	return ties[:count]
}

// Starts lists the records that Read returned which are the first of their key.
func (c *Cursor) Starts() []int32 {
	c.starts = c.starts[:0]
	from := 0
	for _, tie := range c.ties {
		row := int(tie)
		if row == 0 && c.continued || row > 0 && bytes.Equal(record.Key(c.records.Bytes(row)), record.Key(c.records.Bytes(row-1))) {
			c.starts, from = batch.Sequence(c.starts, from, row), row+1
		}
	}
	c.starts = batch.Sequence(c.starts, from, c.records.Len)
	return c.starts
}

// Each finishes the sorter and visits its morsels in order, on this goroutine.
// It passes what [Cursor.Read] and [Cursor.Starts] return.
func (s *Sorter) Each(visit func(records *batch.Column, starts []int32) error) error {
	if err := s.Finish(); err != nil {
		return err
	}
	for c := s.NewCursor(0); ; {
		if more, err := c.Claim(); !more {
			return err
		}
		if err := s.env.Context().Err(); err != nil {
			return err
		}
		if err := visit(c.Read(), c.Starts()); err != nil {
			return err
		}
	}
}
