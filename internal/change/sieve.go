package change

import (
	"math"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hashtable"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

const sieveShare = 0.5

// fate is what the new rows have made of an old one.
type fate uint8

const (
	untouched fate = iota
	confirmed      // its key's one new row has the same values
	contested      // all rows of its key must be sorted
)

// sieve keeps unchanged rows, which are most, away from a sorter. It holds the
// old image by key, and drops each new row that only confirms an old one. If the
// old image does not fit in memory, it lets everything through.
type sieve struct {
	env      stage.Env
	sorter   *sorter.Sorter
	kinds    []schema.Kind
	compared []int
	// sorts tells, by their fate, which old rows the sorter needs.
	sorts [contested + 1]bool

	allowance *spill.Allowance
	store     *record.Store // nil if everything goes through
	table     *hashtable.Table
	probe     hashtable.Probe
	always    []record.Ref // of the rows that cannot be confirmed
	refs      []record.Ref // by key, as are the fates
	fates     []fate
	// changed has the records of new rows, which must reach the sorter after the old ones.
	changed *spill.Spool
}

// newSieve takes the fates, besides contested, of the old rows that must be sorted.
func newSieve(env stage.Env, to *sorter.Sorter, kinds []schema.Kind, compared []int, sorted ...fate) *sieve {
	s := &sieve{
		env: env, sorter: to, kinds: kinds, compared: compared, allowance: spill.NewAllowance(env, sieveShare),
		store: record.NewStore(env.Memory().Limit()), table: hashtable.NewLean(), changed: spill.NewSpool(env),
	}
	for _, f := range append(sorted, contested) {
		s.sorts[f] = true
	}
	return s
}

// sifter is a sieve on one worker.
type sifter struct {
	*sieve
	codec *record.Codec

	probe         hashtable.Probe
	found         []int32 // the rows that have an old one
	foundRefs     []record.Ref
	old           batch.Column
	differs       []bool // by found row
	same          []bool // by row
	guessed, kept []int32
	someKeys      batch.Column
	some          batch.Batch
	records       batch.Column
}

func (s *sieve) newSifter() *sifter { return &sifter{sieve: s, codec: record.NewCodec(s.kinds)} }

// takeOld takes rows of the old image. It keeps confirmable, which has the keys
// again, but an empty one for each row that must be sorted whatever comes.
func (s *sifter) takeOld(t stage.Task, keys, confirmable *batch.Column, rows *batch.Batch) error {
	return s.codec.PackInOrder(t, keys, rows, func(records *batch.Column) error { return s.hold(records, confirmable) })
}

func (s *sieve) hasRoomFor(records, keys *batch.Column) bool {
	const bytesPerRow, mostRows = 26, 1 << 30 // in lists that double
	rows := s.store.Len() + records.Len
	return rows < mostRows && !s.table.Full() &&
		s.allowance.Covers(s.store.SizeWith(records)+s.table.SizeWith(keys.Len, len(keys.Data))+bytesPerRow*rows)
}

func (s *sieve) hold(records, keys *batch.Column) error {
	if s.store != nil && !s.hasRoomFor(records, keys) {
		held := s.release()
		if err := held.Drain(spill.BlockSize(s.env), s.sorter.Add); err != nil {
			return err
		}
	}
	if s.store == nil {
		return s.sorter.Add(records)
	}
	first, ids, known := s.store.Add(records), s.table.Insert(keys, &s.probe), int32(len(s.refs))
	s.refs, s.fates = hugepage.Extend(s.refs, s.table.Len()), hugepage.Extend(s.fates, s.table.Len())
	for row, id := range ids {
		ref := first + record.Ref(records.Offsets[row])
		if id == known {
			s.refs[id], known = ref, known+1
			continue
		}
		if s.always = append(s.always, ref); id != hashtable.None {
			s.fates[id] = contested
		}
	}
	return nil
}

// release gives up the memory, and returns the old rows.
func (s *sieve) release() *record.Store {
	held := s.store
	s.store, s.table, s.always, s.refs, s.fates = nil, nil, nil, nil, nil
	s.allowance.Release()
	return held
}

// takeNew takes rows of the new image. Before its turn, it packs those that pass unless a key comes twice.
func (s *sifter) takeNew(t stage.Task, keys *batch.Column, rows *batch.Batch) error {
	if s.store == nil {
		return s.codec.PackInOrder(t, keys, rows, s.sorter.Add)
	}
	ids := s.table.Find(keys, &s.probe)
	s.compare(ids, rows)
	s.guessed = s.guessed[:0]
	for row, same := range s.same {
		if !same {
			s.guessed = append(s.guessed, int32(row))
		}
	}
	s.pack(keys, rows, s.guessed)
	if err := t.AwaitTurn(); err != nil {
		return err
	}
	if s.decide(ids); !slices.Equal(s.kept, s.guessed) {
		s.pack(keys, rows, s.kept)
	}
	return s.changed.Add(record.AsBatch(&s.records))
}

func (s *sifter) pack(keys *batch.Column, rows *batch.Batch, listed []int32) {
	if len(listed) == 0 {
		s.records.Reset(schema.KindBytes, 0)
		return
	}
	s.someKeys.Take(keys, listed)
	s.some.Take(rows, listed)
	s.codec.Pack(&s.someKeys, &s.some, &s.records)
}

// compare finds the rows that are the same as their old ones.
func (s *sifter) compare(ids []int32, rows *batch.Batch) {
	s.found, s.foundRefs = s.found[:0], s.foundRefs[:0]
	for row, id := range ids {
		if id != hashtable.None {
			s.found, s.foundRefs = append(s.found, int32(row)), append(s.foundRefs, s.refs[id])
		}
	}
	// The old rows may be far longer than the new. Those past the bound count as changed.
	s.store.Gather(s.foundRefs, min(4*(rows.Size()+spill.BlockSize(s.env)), math.MaxInt32/4), &s.old)
	old, found := s.codec.Unpack(&s.old), s.found[:s.old.Len]
	s.differs, s.same = append(s.differs[:0], make([]bool, len(found))...), append(s.same[:0], make([]bool, rows.Len)...)
	for _, column := range s.compared {
		markDifferent(s.differs, old.Columns[column], rows.Columns[column], found)
	}
	for i, row := range found {
		s.same[row] = !s.differs[i]
	}
}

// decide lists the rows that pass. After a dropped one, its key's next passes
// twice: that shows a duplicate where one is an error, and elsewhere changes nothing.
func (s *sifter) decide(ids []int32) {
	s.kept = s.kept[:0]
	for row, id := range ids {
		if id != hashtable.None {
			switch was := s.fates[id]; {
			case was == untouched && s.same[row]:
				s.fates[id] = confirmed
				continue
			case was == confirmed:
				s.kept = append(s.kept, int32(row))
			}
			s.fates[id] = contested
		}
		s.kept = append(s.kept, int32(row))
	}
}

// finish passes on what is left of both images.
func (s *sieve) finish() error {
	if s.store == nil {
		return nil
	}
	var sorted []record.Ref
	always := s.always
	for id, ref := range s.refs {
		if s.sorts[s.fates[id]] {
			for ; len(always) > 0 && always[0] < ref; always = always[1:] {
				sorted = append(sorted, always[0])
			}
			sorted = append(sorted, ref)
		}
	}
	err := s.store.Each(append(sorted, always...), spill.BlockSize(s.env), s.sorter.Add)
	s.release()
	var buffer spill.Buffer
	for i := 0; i < s.changed.Len() && err == nil; i++ {
		var b *batch.Batch
		if b, err = s.changed.Batch(i, &buffer); err == nil {
			err = s.sorter.Add(b.Columns[0])
		}
	}
	if err != nil {
		return err
	}
	return s.close()
}

func (s *sieve) close() error {
	s.release()
	return s.changed.Close()
}

func clone(keys *batch.Column) *batch.Column { return record.AsBatch(keys).Clone().Columns[0] }
