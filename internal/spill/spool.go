package spill

import (
	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/stage"
)

// spoolShare is small because a spool loses little by spilling: it writes and
// reads each byte once, in order.
const spoolShare = 0.25

// Spool is a queue of batches of any size. Add them all, and then read them.
type Spool struct {
	lease   *Lease
	file    *File
	scratch Buffer
	entries []spooled
	next    int
}

// spooled is a batch in memory or, if that is nil, on disk.
type spooled struct {
	held  *batch.Batch
	block Block
}

// NewSpool returns an empty spool.
func NewSpool(env stage.Env) *Spool {
	return &Spool{lease: NewLease(env, spoolShare), file: NewFile(env)}
}

// Add copies a batch to the end of the queue. Calls must not overlap.
func (s *Spool) Add(b *batch.Batch) error {
	if b.Len == 0 {
		return nil
	}
	if s.lease.Grow(Footprint(b)) {
		s.entries = append(s.entries, spooled{held: b.Clone()})
		return nil
	}
	block, err := s.file.Write(b, &s.scratch)
	if err != nil {
		return err
	}
	s.entries = append(s.entries, spooled{block: block})
	return nil
}

// Len returns the number of batches.
func (s *Spool) Len() int { return len(s.entries) }

// Batch returns one of the batches, which is borrowed until the buffer's next
// use. Calls may overlap each other.
func (s *Spool) Batch(i int, into *Buffer) (*batch.Batch, error) {
	if held := s.entries[i].held; held != nil {
		return held, nil
	}
	return s.file.Read(s.entries[i].block, into)
}

// NewReader returns one of the readers that, between them, emit every batch
// once and in order on output 0.
func (s *Spool) NewReader() (stage.Reader, error) { return s.NewCursor(), nil }

// NewCursor is like NewReader, for a caller that wants the batches in hand.
func (s *Spool) NewCursor() *Cursor { return &Cursor{spool: s} }

// Close frees the memory and the disk space.
func (s *Spool) Close() error {
	s.entries = nil
	s.lease.Release()
	return s.file.Close()
}

// Cursor is one worker's reader of a spool.
type Cursor struct {
	spool   *Spool
	claimed int
	buffer  Buffer
}

// Claim takes the next batch, or reports that none is left.
func (c *Cursor) Claim() (bool, error) {
	if c.spool.next >= c.spool.Len() {
		return false, nil
	}
	c.claimed = c.spool.next
	c.spool.next++
	return true, nil
}

// Index returns the claimed batch's place in the spool.
func (c *Cursor) Index() int { return c.claimed }

// Rows returns the claimed batch, borrowed until the next Claim.
func (c *Cursor) Rows() (*batch.Batch, error) { return c.spool.Batch(c.claimed, &c.buffer) }

// Read emits the claimed batch on output 0.
func (c *Cursor) Read(t stage.Task) error {
	b, err := c.Rows()
	if err == nil {
		t.Emit(0, b, nil)
	}
	return err
}
