package sorter

import (
	"bytes"
	"math"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/schema"
)

// Cursor is one worker's share of the sorted records. Like a [stage.Reader], it
// claims a morsel while no other does, and then reads it beside the others.
type Cursor struct {
	sorter   *Sorter
	together int
	refs     []record.Ref
	records  batch.Column
	// continued says that the morsel's first key is the last of the morsel before.
	continued bool
	starts    []int32
}

// WholeGroups makes a cursor never part records of one key.
const WholeGroups = math.MaxInt

// NewCursor returns a cursor whose morsels take up to together more records
// rather than part those of one key.
func (s *Sorter) NewCursor(together int) *Cursor { return &Cursor{sorter: s, together: together} }

// Claim takes the next morsel, or reports that none is left.
func (c *Cursor) Claim() (bool, error) {
	if c.sorter.merge != nil {
		return c.claimMerged()
	}
	s := c.sorter
	entries, store := s.radix.entries, s.radix.store
	if s.next >= len(entries) {
		return false, nil
	}
	tied := func(i int) bool {
		return i > 0 && i < len(entries) && bytes.Equal(store.Key(entries[i-1].ref()), store.Key(entries[i].ref()))
	}
	end := min(len(entries), s.next+min(s.rowsInBlock(), s.env.BatchRows()))
	if s.longest > s.blockSize/longRecords {
		end = s.endWithin(end)
	}
	for extra := 0; extra < c.together && tied(end); extra++ {
		end++
	}
	c.refs, c.continued = appendRefs(c.refs[:0], entries[s.next:end]), tied(s.next)
	s.next = end
	return true, nil
}

// longRecords of the longest make a block. With longer ones, the average size
// says too little about a morsel's.
const longRecords = 64

// endWithin shortens the next morsel to about a block.
func (s *Sorter) endWithin(end int) int {
	size := 0
	for i := s.next; i < end; i++ {
		if size += len(s.radix.store.Record(s.radix.entries[i].ref())); size > s.blockSize {
			return i + 1
		}
	}
	return end
}

func (c *Cursor) claimMerged() (bool, error) {
	s, m, records := c.sorter, c.sorter.merge, &c.records
	records.Reset(schema.KindBytes, 0)
	c.continued = s.continued
	for most := s.env.BatchRows(); m.more() && records.Len < most && len(records.Data) < s.blockSize; {
		records.AppendBytes(m.Record())
		if err := m.Advance(); err != nil {
			return false, err
		}
	}
	tied := func() bool { return m.more() && bytes.Equal(m.key(), record.Key(records.Bytes(records.Len-1))) }
	for extra := 0; extra < c.together && tied(); extra++ {
		records.AppendBytes(m.Record())
		if err := m.Advance(); err != nil {
			return false, err
		}
	}
	s.continued = tied()
	return records.Len > 0, nil
}

// Read returns the records of the morsel, borrowed until the next Claim.
func (c *Cursor) Read() *batch.Column {
	if c.sorter.merge == nil {
		c.sorter.radix.store.Gather(c.refs, math.MaxInt, &c.records)
	}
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
