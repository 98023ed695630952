package spill

import (
	"errors"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/stage"
)

// spoolShare is small because a spool loses little by spilling: it writes and
// reads each byte once, in order.
const spoolShare = 0.25

// Spool is a queue of batches of any size. Add them all, and then read them.
type Spool struct {
	lease *Lease
	// file takes the batches that spill. older has earlier ones, while they are being dropped.
	file, older *File
	// spare is the buffers of a dropped batch.
	spare   *batch.Batch
	scratch Buffer
	entries []spooled
	next    int
}

// spooled is a batch in memory or, if that is nil, on disk.
type spooled struct {
	held   *batch.Batch
	leased int
	file   *File
	block  Block
}

// NewSpool returns an empty spool.
func NewSpool(env stage.Env) *Spool {
	return &Spool{lease: NewLease(env, spoolShare), file: NewFile(env), older: NewFile(env)}
}

// Add copies a batch to the end of the queue. Calls must not overlap.
func (s *Spool) Add(b *batch.Batch) error {
	if b.Len == 0 {
		return nil
	}
	if size := Footprint(b); s.lease.Grow(size) {
		s.entries = append(s.entries, spooled{held: s.clone(b), leased: size})
		return nil
	}
	block, err := s.file.Write(b, &s.scratch)
	if err != nil {
		return err
	}
	s.entries = append(s.entries, spooled{file: s.file, block: block})
	return nil
}

// clone reuses the spare buffers, unless they are much larger than the lease allows for.
func (s *Spool) clone(b *batch.Batch) *batch.Batch {
	clone, room := s.spare, 0
	if s.spare = nil; clone == nil {
		return b.Clone()
	}
	for _, c := range clone.Columns {
		room += cap(c.Data)
	}
	if 2*room > 3*Footprint(b) {
		return b.Clone()
	}
	clone.Len = 0
	clone.AppendRange(b, 0, b.Len)
	return clone
}

// DropFirst removes the first batch, before any is read. Its space serves those that are added later.
func (s *Spool) DropFirst() error {
	first := s.entries[0]
	s.entries[0], s.entries = spooled{}, s.entries[1:]
	switch {
	case first.held != nil:
		s.lease.Shrink(first.leased)
		s.spare = first.held
	case first.file == s.file:
		s.file, s.older = s.older, s.file
		return s.file.Close()
	}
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
	return s.entries[i].file.Read(s.entries[i].block, into)
}

// NewReader returns one of the readers that, between them, emit every batch
// once and in order on output 0.
func (s *Spool) NewReader() (stage.Reader, error) { return s.NewCursor(), nil }

// NewCursor is like NewReader, for a caller that wants the batches in hand.
func (s *Spool) NewCursor() *Cursor { return &Cursor{spool: s} }

// Close frees the memory and the disk space.
func (s *Spool) Close() error {
	s.entries, s.spare = nil, nil
	s.lease.Release()
	return errors.Join(s.file.Close(), s.older.Close())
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
