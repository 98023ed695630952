package aggregate

import (
	"math"
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/prefetch"
	"github.com/penstock-etl/penstock/schema"
)

// states is what the calls know of some groups, which are numbered from 0. The
// fixed states of a group lie side by side, so that a row costs one cache miss.
type states struct {
	calls   []callState
	words   []uint64
	repeats []int32      // the groups of the partial rows in hand that are not their first
	targets []int32      // where each partial row is loaded
	block   batch.Column // the values in hand
	stride  int
	groups  int
	// hot says that a few groups take most rows, and so are in the cache however many there are.
	hot bool
	// partial has the kinds of a partial row: the firsts, their place if it is
	// kept, and the columns of each call.
	partial []schema.Kind
	fields  []field
	// inheriting guards the blobs, whose groups share their memory.
	inheriting sync.Mutex
}

const (
	lineWords   = 8
	cachedWords = 1 << 15
	// blockRows is small because a processor drops most of a long burst of prefetches.
	blockRows = 16
)

// field is a word of the fixed states, or two that are one number, as a column of partial rows.
type field struct{ word, column int }

type callState struct {
	fixed fixed
	blobs blobs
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
			c.at = s.stride
			for _, kind := range c.fixed.kinds() {
				s.fields = append(s.fields, field{s.stride, len(s.partial)})
				s.stride, s.partial = s.stride+kind.Width()/8, append(s.partial, kind)
			}
		} else if c.blobs != nil {
			c.at, s.partial = len(s.partial), append(s.partial, c.blobs.kinds()...)
		}
	}
	if s.stride > 0 && s.stride < lineWords {
		s.stride = 1 << bits.Len(uint(s.stride-1)) // so that no group lies in two cache lines
	}
	return s
}

func (s *states) blobs(yield func(at int, b blobs) bool) {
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

// reserve makes room for some times as many groups.
func (s *states) reserve(times int) {
	s.words = hugepage.Reserve(s.words, times*len(s.words))
	for _, b := range s.blobs {
		b.reserve(times)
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

func (s *states) size() int { return 8*cap(s.words) + s.blobsSize() }

func (s *states) blobsSize() (size int) {
	for _, b := range s.blobs {
		size += b.size()
	}
	return size
}

// inBlocks visits ranges of the ids. If the fixed states are too many for the
// cache, the ranges are short, and the states of the next are fetched meanwhile.
func (s *states) inBlocks(ids []int32, visit func(from, to int)) {
	if len(s.words) <= cachedWords || s.hot {
		visit(0, len(ids))
		return
	}
	for from, fetched := 0, 0; from < len(ids); from += blockRows {
		ahead := min(from+3*blockRows, len(ids))
		for word := 0; word < s.stride; word += lineWords {
			prefetch.Each(unsafe.Pointer(&s.words[word]), 8*s.stride, ids[fetched:ahead])
		}
		fetched = ahead
		visit(from, min(from+blockRows, len(ids)))
	}
}

func (s *states) lane(c callState, words []uint64) lane {
	return lane{words[min(c.at, len(words)):], s.stride}
}

// argument is the values that a call takes, which are nil for a count of rows.
type argument struct {
	call   int
	values *batch.Column
}

// update gives some calls their values.
func (s *states) update(ids []int32, arguments ...argument) {
	s.inBlocks(ids, func(from, to int) {
		for _, a := range arguments {
			if c := s.calls[a.call]; c.fixed != nil {
				c.fixed.update(s.lane(c, s.words), ids[from:to], s.view(a.values, from, to))
			}
		}
	})
	for _, a := range arguments {
		if b := s.calls[a.call].blobs; b != nil {
			b.update(ids, a.values)
		}
	}
}

// view returns the NULLs and any fixed values of some rows, from a multiple of 8 on.
func (s *states) view(values *batch.Column, from, to int) *batch.Column {
	if values == nil {
		return nil
	}
	width, block := values.Kind.Width(), &s.block
	block.Kind, block.Len = values.Kind, to-from
	block.Data, block.Valid = values.Data[from*width:to*width], values.Valid[min(from/8, len(values.Valid)):]
	return block
}

// settle ends the updates. Saves may then overlap each other.
func (s *states) settle() {
	s.hot = false
	for _, b := range s.blobs {
		b.settle()
	}
}

// save fills the states' columns of some groups' partial rows.
func (s *states) save(ids []int32, partial *batch.Batch) {
	for at, b := range s.blobs {
		b.save(ids, partial.Columns[at:])
	}
	for _, f := range s.fields {
		column, words := partial.Columns[f.column], lane{s.words[f.word:], s.stride}
		if column.Reset(s.partial[f.column], len(ids)); column.Kind == schema.KindInt64 {
			saveField(batch.Values[int64](column), words, ids)
		} else {
			saveField(batch.Values[batch.Int128](column), words, ids)
		}
	}
}

func saveField[T any](values []T, words lane, ids []int32) {
	for row, id := range ids[:len(values)] {
		values[row] = *cell[T](words, id)
	}
}

func loadField[T any](values []T, words lane, ids []int32) {
	for row, id := range ids[:len(values)] {
		*cell[T](words, id) = values[row]
	}
}

// load replaces the groups with those that ids name, which ascend from 0 by
// steps of 0 or 1, and merges their partial rows.
func (s *states) load(ids []int32, partial *batch.Batch) {
	groups := ids[len(ids)-1] + 1
	s.words = s.words[:0] // every word that counts is loaded
	s.clear()
	s.grow(int(groups))
	// A row that is not its group's first is loaded past the groups, and merged from there.
	s.repeats, s.targets = s.repeats[:0], append(s.targets[:0], ids...)
	for row := 1; row < len(ids); row++ {
		if ids[row] == ids[row-1] {
			s.targets[row] = groups + int32(len(s.repeats))
			s.repeats = append(s.repeats, ids[row])
		}
	}
	s.words = hugepage.Extend(s.words, len(ids)*s.stride)
	for _, f := range s.fields {
		if column, words := partial.Columns[f.column], (lane{s.words[f.word:], s.stride}); column.Kind == schema.KindInt64 {
			loadField(batch.Values[int64](column), words, s.targets)
		} else {
			loadField(batch.Values[batch.Int128](column), words, s.targets)
		}
	}
	s.mergeWords(s.repeats, s.words[int(groups)*s.stride:])
	for at, b := range s.blobs {
		b.merge(ids, partial.Columns[at:])
	}
	s.settle()
}

// appendWords appends the fixed states of some groups.
func (s *states) appendWords(words []uint64, ids []int32) []uint64 {
	words = slices.Grow(words, len(ids)*s.stride)
	s.inBlocks(ids, func(from, to int) {
		for _, id := range ids[from:to] {
			words = append(words, s.words[int(id)*s.stride:][:s.stride]...)
		}
	})
	return words
}

// mergeWords takes fixed states for the groups that ids name. Calls for different groups may overlap.
func (s *states) mergeWords(ids []int32, words []uint64) {
	s.inBlocks(ids, func(from, to int) {
		for _, c := range s.calls {
			if c.fixed != nil {
				c.fixed.merge(s.lane(c, s.words), ids[from:to], s.lane(c, words[from*s.stride:]))
			}
		}
	})
}

// bequest is scratch space for the states that go from one table to another.
type bequest struct {
	words []uint64
	saved [2]batch.Column
}

// inherit merges some groups of other into those that ids name. Calls for different groups may overlap.
func (s *states) inherit(ids []int32, other *states, theirs []int32, b *bequest) {
	b.words = other.appendWords(b.words[:0], theirs)
	s.mergeWords(ids, b.words)
	for i, c := range other.calls {
		if saved := []*batch.Column{&b.saved[0], &b.saved[1]}; c.blobs != nil {
			c.blobs.save(theirs, saved)
			s.inheriting.Lock()
			s.calls[i].blobs.merge(ids, saved)
			s.inheriting.Unlock()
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
