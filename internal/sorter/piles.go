package sorter

import (
	"math"
	"math/bits"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/schema"
)

const (
	// sampleBytes of records tell how to deal the rest.
	sampleBytes = 2 << 20
	pileBits    = 8
	mostPiles   = 1 << pileBits
	// fewestPiles are worth the dealing.
	fewestPiles = mostPiles / 2
	// pileWindowRows make a window, unless one pile has more.
	pileWindowRows = 1 << 13
)

// piles holds records by ranges of their keys. Each pile is then sorted and read
// while it is in the cache, and all share a few lists of entries.
type piles struct {
	ranking key.Ranking
	// tree has the least rank of each pile but the first, as a search tree whose node i has 2i and 2i+1 under it.
	tree  [mostPiles]uint64
	piles [mostPiles]record.Pile
	taken int
}

// newPiles cuts the keys where some records show them to lie. It returns nil if
// those are too few or too alike, or if they ascend, as later ones then will.
func newPiles(sample *record.Store) *piles {
	const wanted = 8 * mostPiles
	keys, step, seen := batch.NewColumn(schema.KindBytes), sample.Len()/wanted, 0
	if step == 0 {
		return nil
	}
	for _, stretch := range sample.Stretches() {
		for ref, end := stretch.First, seen+stretch.Count; seen < end; seen++ {
			found := sample.Record(ref)
			if ref += record.Ref(len(found)); seen%step == 0 {
				keys.AppendBytes(record.Key(found))
			}
		}
	}
	p := &piles{ranking: key.RankingOf(keys)}
	ranks := make([]uint64, keys.Len)
	for row := range ranks {
		ranks[row] = p.ranking.Of(keys.Bytes(row))
	}
	if slices.IsSorted(ranks) {
		return nil
	}
	slices.Sort(ranks)
	for node := 1; node < mostPiles; node++ {
		below := pileBits - bits.Len(uint(node))
		p.tree[node] = ranks[((2*node+1)<<below-mostPiles)*len(ranks)/mostPiles]
	}
	if len(slices.Compact(slices.Sorted(slices.Values(p.tree[:])))) < fewestPiles {
		return nil
	}
	return p
}

// choose returns the pile of each record. Calls may overlap any other.
func (p *piles) choose(records *batch.Column) []uint8 {
	chosen := make([]uint8, records.Len)
	var ranks [64]uint64
	for first := 0; first < len(chosen); first += len(ranks) {
		part := chosen[first:min(first+len(ranks), len(chosen))]
		for i, at := range records.Offsets[first:][:len(part)] {
			ranks[i], part[i] = p.ranking.Of(record.Key(records.Data[at:])), 1
		}
		// The searches go side by side, with no branch. The last step drops the root's bit.
		down := func(node uint8, rank uint64) uint8 { return 2*node + uint8(bit.Of(rank >= p.tree[node])) }
		for range pileBits / 2 {
			for i, rank := range ranks[:len(part)] {
				part[i] = down(down(part[i], rank), rank)
			}
		}
	}
	return chosen
}

// take empties the first piles that have records, until those make some rows, and appends their stretches.
func (p *piles) take(stretches []record.Stretch, rows int) []record.Stretch {
	for ; p.taken < len(p.piles) && rows > 0; p.taken++ {
		for _, stretch := range p.piles[p.taken].Stretches() {
			stretches, rows = append(stretches, stretch), rows-stretch.Count
		}
		p.piles[p.taken] = record.Pile{}
	}
	return stretches
}

// takeAll leaves the piles ready for more records.
func (p *piles) takeAll() []record.Stretch {
	defer func() { p.taken = 0 }()
	return p.take(nil, math.MaxInt)
}

// startDealing moves the records so far to piles, if those promise to help.
func (s *Sorter) startDealing() {
	s.sampled = true
	if p := newPiles(s.store); p != nil {
		sample := s.store
		s.store = record.NewStore(s.env.Memory().Limit())
		_ = sample.Drain(s.blockSize, func(records *batch.Column) error { // nothing here fails
			s.store.Deal(records, &p.piles, p.choose(records))
			return nil
		})
		s.piles.Store(p)
	}
}

// pileWindows returns the piles as windows.
func (s *Sorter) pileWindows() *windows {
	piles, store, longest, workers := s.piles.Load(), s.store, s.longest, s.env.Workers()
	return newWindows(workers, func(w *window) error {
		w.store, w.longest, w.stretches = store, longest, piles.take(w.stretches[:0], pileWindowRows)
		if w.rows() > max(fewestSplit, store.Len()/16) {
			w.workers = workers
		}
		return nil
	})
}
