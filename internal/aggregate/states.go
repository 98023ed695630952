package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/prefetch"
	"github.com/penstock-etl/penstock/schema"
)

// states is what the calls know of some groups, which are numbered from 0. The
// fixed states of a group lie side by side, so that a row costs one cache miss.
type states struct {
	calls  []callState
	words  []uint64
	loaded []uint64 // the words of the partial rows in hand
	stride int
	groups int
	// partial has the kinds of a partial row: the firsts, their place if it is
	// kept, the columns of each blob, and last the fixed states as bytes.
	partial []schema.Kind
}

const lineWords = 8

type callState struct {
	fixed fixed
	blobs *blobs
	// at is the first word of a fixed state, or a blob's first column in a partial row.
	at int
}

func (g *Grouping) newStates() *states {
	s := &states{calls: make([]callState, len(g.calls)), partial: slices.Clone(g.firstKinds)}
	if g.placed {
		s.partial = append(s.partial, schema.KindDecimal128)
	}
	for i, call := range g.calls {
		c := &s.calls[i]
		if c.fixed, c.blobs = call.newState(g.results[i]); c.fixed != nil {
			c.at, s.stride = s.stride, s.stride+c.fixed.words()
		} else if c.blobs != nil {
			c.at, s.partial = len(s.partial), append(s.partial, c.blobs.kinds()...)
		}
	}
	if s.stride > 0 && s.stride < lineWords {
		s.stride = 1 << bits.Len(uint(s.stride-1)) // so that no group lies in two cache lines
	}
	s.partial = append(s.partial, schema.KindBytes)
	return s
}

func (s *states) blobs(yield func(at int, b *blobs) bool) {
	for _, c := range s.calls {
		if c.blobs != nil && !yield(c.at, c.blobs) {
			return
		}
	}
}

// grow adds empty groups until there are n.
func (s *states) grow(n int) {
	s.words, s.groups = hugepage.Extend(s.words, n*s.stride), n
	for _, b := range s.blobs {
		b.grow(n)
	}
}

// room returns how many groups fit before the fixed states must move.
func (s *states) room() int {
	if s.stride == 0 {
		return math.MaxInt
	}
	return cap(s.words) / s.stride
}

func (s *states) clear() {
	clear(s.words)
	s.words, s.groups = s.words[:0], 0
	for _, b := range s.blobs {
		b.clear()
	}
}

func (s *states) size() int {
	size := 8 * cap(s.words)
	for _, b := range s.blobs {
		size += b.size()
	}
	return size
}

func (s *states) prefetch(ids []int32) {
	const cachedWords = 1 << 15
	if len(s.words) <= cachedWords {
		return
	}
	for _, id := range ids {
		for word := 0; word < s.stride; word += lineWords {
			prefetch.Line(unsafe.Pointer(&s.words[int(id)*s.stride+word]))
		}
	}
}

func (s *states) lane(c callState, words []uint64) lane {
	return lane{words[min(c.at, len(words)):], s.stride}
}

func (s *states) update(call int, ids []int32, values *batch.Column) {
	if c := s.calls[call]; c.fixed != nil {
		c.fixed.update(s.lane(c, s.words), ids, values)
	} else if c.blobs != nil {
		c.blobs.update(ids, values)
	}
}

// save fills the states' columns of some groups' partial rows.
func (s *states) save(from, to int, partial *batch.Batch) {
	for at, b := range s.blobs {
		b.save(from, to, partial.Columns[at:])
	}
	saved := partial.Columns[len(s.partial)-1]
	saved.Reset(schema.KindBytes, to-from)
	data := saved.Data
	for row := range to - from {
		for _, word := range s.words[(from+row)*s.stride:][:s.stride] {
			data = binary.AppendVarint(data, int64(word)) // most are small, and a spill is mostly these
		}
		saved.Offsets[row+1] = int32(len(data))
	}
	saved.Data = data
}

// merge takes partial rows for the groups that ids name.
func (s *states) merge(ids []int32, partial *batch.Batch) {
	saved := partial.Columns[len(s.partial)-1].Data
	s.loaded = slices.Grow(s.loaded[:0], len(ids)*s.stride)[:len(ids)*s.stride]
	words := s.loaded
	for i := range words {
		folded, size := binary.Uvarint(saved)
		words[i], saved = folded>>1^-(folded&1), saved[size:]
	}
	for _, c := range s.calls {
		if c.fixed != nil {
			c.fixed.merge(s.lane(c, s.words), ids, s.lane(c, words))
		} else if c.blobs != nil {
			c.blobs.merge(ids, partial.Columns[c.at:])
		}
	}
}

// result appends a call's value for every group.
func (s *states) result(call int, out *batch.Column) error {
	c := s.calls[call]
	if c.fixed != nil {
		return c.fixed.result(s.lane(c, s.words), s.groups, out)
	}
	c.blobs.result(out)
	return nil
}
