package sorter

import (
	"bytes"
	"math"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/prefetch"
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
	starts    []int32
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
func (c *Cursor) Claim() (bool, error) {
	s := c.sorter
	if more, err := s.more(); !more {
		return false, err
	}
	c.pieces, c.continued = c.pieces[:0], s.continued
	c.records.Reset(schema.KindBytes, 0)
	c.take(s.morselRows())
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
	for _, p := range c.pieces {
		c.refs = appendRefs(c.refs[:0], p.entries[p.from:p.to])
		p.store.GatherMore(c.refs, math.MaxInt, &c.records)
		c.sorter.merge.leave(p.window)
	}
	c.pieces = c.pieces[:0]
	return &c.records
}

// Starts lists the records that Read returned which are the first of their key.
func (c *Cursor) Starts() []int32 {
	c.starts = c.starts[:0]
	if !c.continued {
		c.starts = append(c.starts, 0)
	}
	last := record.Key(c.records.Bytes(0))
	for row := 1; row < c.records.Len; row++ {
		if k := record.Key(c.records.Bytes(row)); !bytes.Equal(k, last) {
			c.starts, last = append(c.starts, int32(row)), k
		}
	}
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

// Peek returns the next record of a finished sorter, borrowed until [Sorter.Skip],
// or nil at the end. They are for one reader, in place of cursors.
func (s *Sorter) Peek() ([]byte, error) {
	if more, err := s.more(); !more {
		return nil, err
	}
	if ahead := s.next + prefetch.Ahead; ahead < len(s.entries) {
		s.store.Prefetch(s.entries[ahead].ref(), 64)
	}
	return s.store.Record(s.entries[s.next].ref()), nil
}

// Skip moves past the record that [Sorter.Peek] returned.
func (s *Sorter) Skip() { s.next++ }
