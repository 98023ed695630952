package record

import (
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/prefetch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Ref locates a record in a [Store], in the low 48 bits. Later records have greater ones.
type Ref uint64

// Stretch is records that lie end to end, so that the Ref of each is that of the one before plus its length.
type Stretch struct {
	First Ref
	Count int
}

// Store holds records in slabs that never move. Reads may overlap each other.
type Store struct {
	slabs [][]byte
	// inUse has the records that Add put in each slab that is in use.
	inUse    []Stretch
	rows     int
	bytes    int // of the records
	size     int // of the slabs in use
	slabSize int
	// coming gives the next slab, if one is being made.
	coming chan []byte
	padded []byte
}

// NewStore returns an empty store whose slabs suit a memory limit.
func NewStore(limit int64) *Store {
	const largestSlab = 16 << 20
	return &Store{slabSize: int(min(limit/128, largestSlab))}
}

// Len returns the number of records.
func (s *Store) Len() int { return s.rows }

// Bytes returns the size of the records.
func (s *Store) Bytes() int { return s.bytes }

// SizeWith returns the bytes of the slabs in use once the records are added.
func (s *Store) SizeWith(records *batch.Column) int {
	if s.fits(len(records.Data)) {
		return s.size
	}
	return s.size + s.nextSlabSize(len(records.Data))
}

func (s *Store) fits(size int) bool {
	last := len(s.inUse) - 1
	return last >= 0 && len(s.slabs[last])+size <= cap(s.slabs[last])
}

// nextSlabSize doubles the store at first, so that a small one stays small.
func (s *Store) nextSlabSize(size int) int { return max(size, min(s.size, s.slabSize)) }

// Add copies records. Each one's Ref is the one returned plus its offset in the column.
func (s *Store) Add(records *batch.Column) Ref {
	first, room := s.claim(len(records.Data))
	copy(room, records.Data)
	s.inUse[len(s.inUse)-1].Count += records.Len
	s.rows, s.bytes = s.rows+records.Len, s.bytes+len(records.Data)
	return first
}

// claim returns the next bytes of a slab.
func (s *Store) claim(size int) (Ref, []byte) {
	if !s.fits(size) {
		next := len(s.inUse)
		if next == len(s.slabs) {
			s.slabs = append(s.slabs, nil)
		}
		if cap(s.slabs[next]) < size {
			s.slabs[next] = s.newSlab(s.nextSlabSize(size))
		}
		s.slabs[next], s.inUse = s.slabs[next][:0], append(s.inUse, Stretch{First: Ref(next) << 32})
		s.size += cap(s.slabs[next])
	}
	last := len(s.inUse) - 1
	at := len(s.slabs[last])
	s.slabs[last] = s.slabs[last][:at+size]
	return s.inUse[last].First + Ref(at), s.slabs[last][at:]
}

// newSlab also starts on the slab after it, once the store is large. Records are
// added by one worker at a time, and the others would wait for each page fault.
func (s *Store) newSlab(size int) (slab []byte) {
	const fewestBytes = 64 << 20
	if s.coming != nil {
		slab, s.coming = <-s.coming, nil
	}
	if len(slab) < size {
		slab = hugepage.Make[byte](size)
	}
	if s.size >= fewestBytes {
		coming, size := make(chan []byte, 1), s.slabSize
		s.coming = coming
		go func() {
			next := hugepage.Make[byte](size)
			hugepage.Touch(next)
			coming <- next
		}()
	}
	return slab
}

// Clear removes the records and keeps the slabs.
func (s *Store) Clear() { s.inUse, s.rows, s.bytes, s.size = s.inUse[:0], 0, 0, 0 }

func (s *Store) from(ref Ref) []byte { return s.slabs[uint16(ref>>32)][uint32(ref):] }

// Key returns a record's key.
func (s *Store) Key(ref Ref) []byte { return Key(s.from(ref)) }

// Record returns a record.
func (s *Store) Record(ref Ref) []byte {
	record := s.from(ref)
	return record[:size(record)]
}

// Stretches returns all records that [Store.Add] was given, in order.
func (s *Store) Stretches() []Stretch { return s.inUse }

// Gather replaces records with copies of the listed ones. It stops once they
// pass a size in bytes, but always takes the first.
func (s *Store) Gather(refs []Ref, most int, records *batch.Column) {
	records.Reset(schema.KindBytes, 0)
	s.GatherMore(refs, most, records)
}

// GatherMore is like Gather, but keeps the records that are there.
func (s *Store) GatherMore(refs []Ref, most int, records *batch.Column) {
	had := records.Len
	records.Offsets = slices.Grow(records.Offsets, len(refs))
	data, ends, usual := records.Data, records.Offsets[had+1:][:len(refs)], s.bytes/max(1, s.rows)
	for _, ref := range refs[:min(len(refs), prefetch.Ahead)] {
		s.Prefetch(ref, usual)
	}
	for i, ref := range refs {
		if i+prefetch.Ahead < len(refs) {
			s.Prefetch(refs[i+prefetch.Ahead], usual)
		}
		data = append(data, s.Record(ref)...)
		if ends[i] = int32(len(data)); len(data) > most {
			ends = ends[:i+1]
			break
		}
	}
	records.Len = had + len(ends)
	records.Data, records.Offsets = slices.Grow(data, text.Slack), records.Offsets[:records.Len+1]
}

// Each passes copies of the listed records to take, in columns of about a size.
func (s *Store) Each(refs []Ref, most int, take func(records *batch.Column) error) error {
	const mostRows = 1 << 14
	for records := new(batch.Column); len(refs) > 0; refs = refs[records.Len:] {
		s.Gather(refs[:min(len(refs), mostRows)], most, records)
		if err := take(records); err != nil {
			return err
		}
	}
	return nil
}

// Prefetch asks for the first bytes of a record.
func (s *Store) Prefetch(ref Ref, size int) {
	prefetch.Span(unsafe.Pointer(&s.slabs[uint16(ref>>32)][uint32(ref)]), size)
}

// Drain passes the records of [Store.Add] to take in order, in columns of about a size, and
// lets go of each slab once it has been passed. The store is of no use afterwards.
func (s *Store) Drain(most int, take func(records *batch.Column) error) error {
	records := batch.NewColumn(schema.KindBytes)
	for i := range s.inUse {
		for rest := s.slabs[i]; len(rest) > 0; {
			records.AppendBytes(rest[:size(rest)])
			if rest = rest[size(rest):]; len(rest) > 0 && len(records.Data) < most {
				continue
			}
			if err := take(records); err != nil {
				return err
			}
			records.Reset(schema.KindBytes, 0)
		}
		s.slabs[i] = nil
	}
	return nil
}
