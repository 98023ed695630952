package sorter

import (
	"math/bits"
	"sync"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/prefetch"
	"github.com/penstock-etl/penstock/internal/record"
)

// entry stands for a record while it is sorted.
type entry struct {
	// word is the eight bytes of the key that are being compared.
	word uint64
	// place is the record's Ref, under the key's length or longKey.
	place uint64
}

const (
	entrySize    = 16
	lengthShift  = 48
	longKey      = 0xffff
	fewEntries   = 32
	leafEntries  = 128
	widestDigit  = 11
	worthSharing = 1 << 13
	fewestSplit  = 1 << 16
	listAhead    = 2 << 10 // bytes
)

func (e entry) ref() record.Ref { return record.Ref(e.place & (1<<lengthShift - 1)) }

// radix is a stable radix sort from the most significant bit. It goes back to
// the records only for entries whose words tie.
type radix struct {
	store          *record.Store
	stretches      []record.Stretch // the records to sort
	entries, spare []entry
	workers        int
	helpers        *errgroup.Group
}

func (r *radix) rows() (n int) {
	for _, stretch := range r.stretches {
		n += stretch.Count
	}
	return n
}

// sort lists the records as entries, and orders those.
func (r *radix) sort() {
	n := r.rows()
	if cap(r.entries) < n {
		room := n + max(n/32, min(n, 1<<16))
		r.entries, r.spare = nil, nil // free them before their successors are made
		r.entries, r.spare = hugepage.Make[entry](room), hugepage.Make[entry](room)
	}
	r.entries, r.spare = r.entries[:n], r.spare[:n]
	r.helpers = &errgroup.Group{}
	r.helpers.SetLimit(r.workers)
	for rest, stretches := r.entries, r.stretches; len(stretches) > 0; {
		count, rows := 0, 0
		for ; count < len(stretches) && rows < fewestSplit; count++ {
			rows += stretches[count].Count
		}
		some, part := stretches[:count], rest[:rows]
		stretches, rest = stretches[count:], rest[rows:]
		r.helpers.Go(func() error {
			for _, stretch := range some {
				r.list(stretch.First, part[:stretch.Count])
				part = part[stretch.Count:]
			}
			return nil
		})
	}
	_ = r.helpers.Wait() // nothing here fails
	r.helpers.Go(func() error { r.sortRange(r.entries, r.spare, 0, false); return nil })
	_ = r.helpers.Wait()
}

func (r *radix) list(ref record.Ref, entries []entry) {
	for i := range entries {
		found := r.store.Record(ref)
		prefetch.Span(unsafe.Pointer(&found[:cap(found)][min(cap(found)-1, listAhead)]), len(found))
		k := record.Key(found)
		entries[i] = entry{key.Word(k), uint64(ref) | uint64(min(len(k), longKey))<<lengthShift}
		ref += record.Ref(len(found))
	}
}

// sortRange sorts entries whose keys agree before the byte at depth. Each pass
// moves them to other, a buffer of the same length; swapped says that other is
// where they belong in the end.
func (r *radix) sortRange(entries, other []entry, depth int, swapped bool) {
	if len(entries) <= fewEntries {
		r.sortLeaves(entries, other, depth, swapped)
		return
	}
	differing, ascending := survey(entries)
	for differing == 0 && r.goesOn(entries[0], depth) {
		depth += 8
		r.advance(entries, depth)
		differing, ascending = survey(entries)
	}
	switch {
	case differing == 0 && swapped:
		copy(other, entries)
	case differing == 0:
	case ascending:
		if swapped {
			copy(other, entries)
			entries, other = other, entries
		}
		eachTie(entries, func(from, to int) { r.share(entries[from:to], other[from:to], depth, false) })
	default:
		r.distribute(entries, other, differing, depth, swapped)
	}
}

func survey(entries []entry) (differing uint64, ascending bool) {
	var descents uint64
	last := entries[0].word
	for _, e := range entries {
		_, borrow := bits.Sub64(e.word, last, 0)
		differing, descents, last = differing|(e.word^last), descents|borrow, e.word
	}
	return differing, descents == 0
}

// distribute splits entries by the highest bits in which they differ.
func (r *radix) distribute(entries, other []entry, differing uint64, depth int, swapped bool) {
	width := min(widestDigit, bits.Len(uint(len(entries)))-2)
	shift, mask := uint(max(0, bits.Len64(differing)-width))&63, uint64(1)<<width-1
	var ends counts
	if len(entries) >= fewestSplit && len(entries) > len(r.entries)/2 {
		ends = r.scatterTogether(entries, other, shift, mask)
	} else {
		ends.count(entries, shift, mask)
		total := uint32(0)
		for digit, count := range ends[:mask+1] {
			ends[digit], total = total, total+count
		}
		ends.scatter(entries, other, shift, mask)
	}
	leaves, from := uint32(0), uint32(0) // the small ranges between the two are yet to be sorted
	for _, to := range ends[:mask+1] {
		if large := to-from > fewEntries; large || from-leaves >= leafEntries {
			r.sortLeaves(other[leaves:from], entries[leaves:from], depth, !swapped)
			if leaves = from; large {
				r.share(other[from:to], entries[from:to], depth, !swapped)
				leaves = to
			}
		}
		from = to
	}
	r.sortLeaves(other[leaves:from], entries[leaves:from], depth, !swapped)
}

// counts has a number for each digit.
type counts [1 << widestDigit]uint32

func (c *counts) count(entries []entry, shift uint, mask uint64) {
	for _, e := range entries {
		c[e.word>>(shift&63)&mask&(1<<widestDigit-1)]++
	}
}

// scatter puts each entry at the place that its digit has reached.
func (c *counts) scatter(entries, other []entry, shift uint, mask uint64) {
	for _, e := range entries {
		place := &c[e.word>>(shift&63)&mask&(1<<widestDigit-1)]
		other[*place] = e
		*place++
	}
}

// scatterTogether moves a range that has most of the entries on all cores, which
// have little else to do. It returns where each digit ends.
func (r *radix) scatterTogether(entries, other []entry, shift uint, mask uint64) counts {
	places := make([]counts, r.workers)
	inParts := func(do func(places *counts, part []entry)) {
		var parts sync.WaitGroup
		for i := range places {
			parts.Go(func() { do(&places[i], entries[i*len(entries)/len(places):(i+1)*len(entries)/len(places)]) })
		}
		parts.Wait()
	}
	inParts(func(c *counts, part []entry) { c.count(part, shift, mask) })
	total := uint32(0)
	for digit := range mask + 1 {
		for i := range places {
			places[i][digit], total = total, total+places[i][digit]
		}
	}
	inParts(func(c *counts, part []entry) { c.scatter(part, other, shift, mask) })
	return places[len(places)-1]
}

// share sorts a range on an idle core, if there is one.
func (r *radix) share(entries, other []entry, depth int, swapped bool) {
	if len(entries) < worthSharing ||
		!r.helpers.TryGo(func() error { r.sortRange(entries, other, depth, swapped); return nil }) {
		r.sortRange(entries, other, depth, swapped)
	}
}

// sortLeaves is sortRange for entries that are each near their place. It asks for
// the records of all that tie before it reads one, so that those cache misses overlap.
func (r *radix) sortLeaves(entries, other []entry, depth int, swapped bool) {
	if swapped {
		copy(other, entries)
		entries = other
	}
	insertionSort(entries)
	tied := false
	eachTie(entries, func(from, to int) {
		if r.goesOn(entries[from], depth) {
			tied = true
			for _, e := range entries[from:to] {
				r.store.Prefetch(e.ref(), depth+16)
			}
		}
	})
	if tied {
		r.breakTies(entries, depth)
	}
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, at := entries[i], i
		for ; at > 0 && entries[at-1].word > e.word; at-- {
			entries[at] = entries[at-1]
		}
		entries[at] = e
	}
}

// breakTies sorts the few entries that have each word, whose records are in the cache.
// It calls itself only where some part from the rest, so long keys need no deep stack.
func (r *radix) breakTies(entries []entry, depth int) {
	eachTie(entries, func(from, to int) {
		for tie, depth := entries[from:to], depth; r.goesOn(tie[0], depth); depth += 8 {
			for i, e := range tie {
				tie[i].word = r.wordAt(e, depth+8)
			}
			if insertionSort(tie); tie[0].word != tie[len(tie)-1].word {
				r.breakTies(tie, depth+8)
				return
			}
		}
	})
}

// eachTie visits the ranges of two or more neighbours that have the same word.
func eachTie(entries []entry, visit func(from, to int)) {
	for from, to := 0, 1; from < len(entries); from, to = to, to+1 {
		for to < len(entries) && entries[to].word == entries[from].word {
			to++
		}
		if to-from > 1 {
			visit(from, to)
		}
	}
}

// goesOn reports whether a key has bytes after its word at depth. If not,
// all that tie with it are equal, since no key begins another.
func (r *radix) goesOn(e entry, depth int) bool {
	length := int(e.place >> lengthShift)
	return length > depth+8 || length == longKey && len(r.store.Key(e.ref())) > depth+8
}

func (r *radix) wordAt(e entry, depth int) uint64 { return key.Word(r.store.Key(e.ref())[depth:]) }

// advance loads the words at a depth.
func (r *radix) advance(entries []entry, depth int) {
	for _, e := range entries[:min(len(entries), prefetch.Ahead)] {
		r.store.Prefetch(e.ref(), depth+16)
	}
	for i := range entries {
		if i+prefetch.Ahead < len(entries) {
			r.store.Prefetch(entries[i+prefetch.Ahead].ref(), depth+16)
		}
		entries[i].word = r.wordAt(entries[i], depth)
	}
}
