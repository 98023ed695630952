package spill

import (
	"errors"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hugepage"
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
	scratch     Buffer
	entries     []Copy
	next        int

	// Batches in memory are blocks too, in slabs that are large enough for huge pages.
	mu       sync.Mutex
	filling  *slab
	spares   []*slab // that have no batches
	slabSize int
}

type slab struct {
	bytes   []byte
	batches int
}

// Copy is a batch that a spool has in memory or, if that is nil, on disk.
type Copy struct {
	held  []byte
	slab  *slab
	file  *File
	block Block
}

// NewSpool returns an empty spool.
func NewSpool(env stage.Env) *Spool {
	const largestSlab = 16 << 20
	return &Spool{
		lease: NewLease(env, spoolShare), file: NewFile(env), older: NewFile(env),
		filling: &slab{}, slabSize: int(min(env.Memory().Limit()/64, largestSlab)),
	}
}

// Add copies a batch to the end of the queue. Calls must not overlap.
func (s *Spool) Add(b *batch.Batch) error {
	if b.Len == 0 {
		return nil
	}
	copied, err := s.Copy(b, &s.scratch)
	if err == nil {
		s.Queue(copied)
	}
	return err
}

// Copy is the slow half of Add, which any number of goroutines may do at once.
func (s *Spool) Copy(b *batch.Batch, scratch *Buffer) (Copy, error) {
	scratch.bytes = Encode(scratch.bytes[:0], b)
	if room, in := s.claimRoom(len(scratch.bytes)); room != nil {
		return Copy{held: append(room, scratch.bytes...), slab: in}, nil
	}
	block, err := s.file.writeBlock(scratch.bytes)
	return Copy{file: s.file, block: block}, err
}

// Hold is Copy into memory alone, for a batch that is not kept long enough to be worth making narrow.
// It reports false if the budget does not allow that.
func (s *Spool) Hold(b *batch.Batch) (Copy, bool) {
	room, in := s.claimRoom(plainSize(b))
	if room == nil {
		return Copy{}, false
	}
	return Copy{held: encode(room, b, false), slab: in}, true
}

// Queue is the other half. Calls must not overlap.
func (s *Spool) Queue(c Copy) { s.entries = append(s.entries, c) }

// claimRoom returns an empty buffer of a capacity, or nil if the budget does not allow it.
func (s *Spool) claimRoom(size int) ([]byte, *slab) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cap(s.filling.bytes)-len(s.filling.bytes) < size {
		next := s.takeSpare(size)
		if next == nil {
			bytes := max(size, min(s.lease.Held()/2, s.slabSize))
			if !s.lease.Grow(bytes) {
				return nil, nil
			}
			next = &slab{bytes: hugepage.Make[byte](bytes)[:0]}
		}
		if s.filling.batches == 0 {
			s.spares = append(s.spares, s.filling)
		}
		s.filling = next
	}
	in, at := s.filling, len(s.filling.bytes)
	in.bytes, in.batches = in.bytes[:at+size], in.batches+1
	return in.bytes[at : at : at+size], in
}

// takeSpare returns an empty slab of at least a size, or nil. It gives up the smaller ones that it meets.
func (s *Spool) takeSpare(size int) *slab {
	for len(s.spares) > 0 {
		last := len(s.spares) - 1
		spare := s.spares[last]
		if s.spares[last], s.spares = nil, s.spares[:last]; cap(spare.bytes) >= size {
			spare.bytes = spare.bytes[:0]
			return spare
		}
		s.lease.Shrink(cap(spare.bytes))
	}
	return nil
}

// DropFirst removes the first batch, before there is a cursor. Its space serves those
// that are added later. It must not overlap any call but Hold.
func (s *Spool) DropFirst() error {
	const slabWhileDropping = 2 << 20 // a slab is reused only once all its batches have gone
	s.mu.Lock()
	defer s.mu.Unlock()
	s.slabSize = min(s.slabSize, slabWhileDropping)
	first := s.entries[0]
	s.entries[0], s.entries = Copy{}, s.entries[1:]
	switch {
	case first.slab != nil:
		if first.slab.batches--; first.slab.batches == 0 && first.slab != s.filling {
			s.spares = append(s.spares, first.slab)
		}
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
	const ahead = 8
	if later := s.entries[min(i+ahead, len(s.entries)-1)]; later.file != nil {
		later.file.Expect(later.block)
	}
	return s.entries[i].Read(into)
}

// Read returns the batch, which is borrowed until the buffer's next use.
func (c Copy) Read(into *Buffer) (*batch.Batch, error) {
	if c.held != nil {
		return into.decode(c.held), nil
	}
	return c.file.Read(c.block, into)
}

// NewReader returns one of the readers that, between them, emit every batch
// once and in order on output 0.
func (s *Spool) NewReader() (stage.Reader, error) { return s.NewCursor(), nil }

// NewCursor is like NewReader, for a caller that wants the batches in hand.
func (s *Spool) NewCursor() *Cursor { return &Cursor{spool: s} }

// Close frees the memory and the disk space.
func (s *Spool) Close() error {
	s.entries, s.filling, s.spares = nil, &slab{}, nil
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
