package change

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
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
//
// For as long as both images come about in key order, the old one stays in its
// batches, and the new rows keep step with it. Only otherwise is it indexed.
type sieve struct {
	env      stage.Env
	sorter   *sorter.Operator
	kinds    []schema.Kind
	compared []int
	// sorts tells, by their fate, which old rows the sorter needs.
	sorts     [contested + 1]bool
	allowance *spill.Allowance
	fates     []fate // by the number of a key

	ordered *sorter.Ordered // of what [oldRows.batch] makes
	// indexSize is the bytes that those would take in the index, and indexKeys those of their keys.
	indexSize, indexKeys int
	indexed              atomic.Bool
	// precedes says that they are the whole old image, which the sorter then takes as it is.
	precedes bool

	store  *record.Store // nil if everything goes through
	table  *hashtable.Table
	probe  hashtable.Probe
	always []record.Ref // of the rows that cannot be confirmed
	refs   []record.Ref // by the number of a key
	// changed has the records of new rows, which must reach the sorter after the old ones.
	changed *spill.Spool
}

// newSieve takes the fates, besides contested, of the old rows that must be sorted.
func newSieve(env stage.Env, to *sorter.Operator, kinds []schema.Kind, compared []int, sorted ...fate) *sieve {
	s := &sieve{
		env: env, sorter: to, kinds: kinds, compared: compared, allowance: spill.NewAllowance(env, sieveShare),
		store: record.NewStore(env.Memory().Limit()), table: hashtable.NewLean(), changed: spill.NewSpool(env),
	}
	for _, f := range append(sorted, contested) {
		s.sorts[f] = true
	}
	s.ordered = sorter.NewOrdered(env, func(held *batch.Batch) error {
		var records batch.Column
		old := oldRowsOf(held)
		record.NewCodec(kinds).Pack(old.keys, old.rows, &records)
		return s.hold(&records, old.confirmable())
	})
	return s
}

// sifter is a sieve on one worker.
type sifter struct {
	*sieve
	codec  *record.Codec
	holder *sorter.Holder
	past   batch.Column
	step   step

	probe         hashtable.Probe
	matches       matches
	foundRefs     []record.Ref
	old           batch.Column
	same          []bool // by row
	guessed, kept []int32
	someKeys      batch.Column
	some          batch.Batch
	records       batch.Column
}

func (s *sieve) newSifter() *sifter {
	return &sifter{
		sieve: s, codec: record.NewCodec(s.kinds), holder: s.ordered.NewHolder(true),
		step: step{oldRows: oldRows{keys: &batch.Column{}}, loaded: -1},
	}
}

// oldRows is some rows of the old image. Those that are past must be sorted whatever comes.
type oldRows struct {
	rows       *batch.Batch
	keys, past *batch.Column
}

func (o oldRows) batch() *batch.Batch {
	return &batch.Batch{Len: o.rows.Len, Columns: append(slices.Clip(o.rows.Columns), o.keys, o.past)}
}

func oldRowsOf(b *batch.Batch) oldRows {
	width := len(b.Columns) - 2
	return oldRows{&batch.Batch{Len: b.Len, Columns: b.Columns[:width]}, b.Columns[width], b.Columns[width+1]}
}

// confirmable returns a copy of the keys, in which those of past rows are empty.
func (o oldRows) confirmable() *batch.Column {
	keys, past := &batch.Column{}, batch.Values[bool](o.past)
	if keys.Reset(schema.KindBytes, 0); !slices.Contains(past, true) {
		keys.AppendRange(o.keys, 0, o.keys.Len)
		return keys
	}
	listed := make([]int32, len(past))
	for row := range listed {
		listed[row] = int32(row | -bit.Of(past[row]))
	}
	keys.AppendRows(o.keys, listed)
	keys.Valid = nil
	return keys
}

// takeOld takes rows of the old image, of which markPast tells those that are past.
func (s *sifter) takeOld(t stage.Task, keys *batch.Column, rows *batch.Batch, markPast func([]bool)) error {
	s.past.Reset(schema.KindBool, rows.Len)
	markPast(batch.Values[bool](&s.past))
	old := oldRows{rows, keys, &s.past}
	held, err := s.holder.Hold(t, keys, old.batch())
	if err != nil {
		return err
	}
	if held {
		size, keyBytes := rows.Size()+2*keys.Size()+indexBytesPerRow*rows.Len, len(keys.Data)
		return t.InOrder(func() error { return s.reserveIndex(size, keyBytes) })
	}
	confirmable := old.confirmable()
	return s.codec.PackInOrder(t, keys, rows, func(records *batch.Column) error { return s.hold(records, confirmable) })
}

func (s *sieve) hasRoomFor(records, keys *batch.Column) bool {
	const bytesPerRow, mostRows = 26, 1 << 30 // in lists that double
	rows := s.store.Len() + records.Len
	return rows < mostRows && !s.table.Full() &&
		s.allowance.Covers(s.store.SizeWith(records)+s.table.SizeWith(keys.Len, len(keys.Data))+bytesPerRow*rows)
}

func (s *sieve) hold(records, keys *batch.Column) error {
	if err := s.index(); err != nil {
		return err
	}
	if s.store != nil && !s.hasRoomFor(records, keys) {
		held := s.release()
		s.fates = nil
		if err := held.Drain(spill.BlockSize(s.env), s.sorter.Add); err != nil {
			return err
		}
	}
	if s.store == nil {
		return s.sorter.Add(records)
	}
	s.insert(records, keys)
	return nil
}

func (s *sieve) insert(records, keys *batch.Column) {
	first, ids, known := s.store.Add(records), s.table.Insert(keys, &s.probe), int32(len(s.refs))
	s.refs, s.fates = hugepage.Extend(s.refs, s.table.Len()), hugepage.Extend(s.fates, max(len(s.fates), s.table.Len()))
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
}

// endOld comes between the two images.
func (s *sieve) endOld() error {
	if s.indexed.Load() {
		return s.ordered.Close()
	}
	s.fates, s.precedes = hugepage.Make[fate](s.ordered.Rows()), true
	s.sorter.Precede(s.ordered, s.newPicker)
	return nil
}

// release gives up the index, and returns the old rows.
func (s *sieve) release() *record.Store {
	held := s.store
	s.store, s.table, s.always, s.refs = nil, nil, nil, nil
	s.allowance.Release()
	s.ordered.End()
	s.indexed.Store(true)
	return held
}

// takeNew takes rows of the new image. Before its turn, it packs those that pass unless a key comes twice.
func (s *sifter) takeNew(t stage.Task, keys *batch.Column, rows *batch.Batch) error {
	if s.store == nil {
		return s.codec.PackInOrder(t, keys, rows, s.sorter.Add)
	}
	ids, err := s.compare(t, keys, rows)
	if err != nil {
		return err
	}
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
	if s.precedes {
		return s.sorter.Add(&s.records)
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

// compare returns the number of each row's key, and finds the rows that are the same as their old ones.
func (s *sifter) compare(t stage.Task, keys *batch.Column, rows *batch.Batch) ([]int32, error) {
	s.same = append(s.same[:0], make([]bool, rows.Len)...)
	if !s.indexed.Load() {
		if ids, err := s.compareInStep(keys, rows); !errors.Is(err, errOutOfStep) {
			return ids, err
		}
		if err := t.AwaitTurn(); err != nil {
			return nil, err
		}
		if err := s.index(); err != nil {
			return nil, err
		}
	}
	ids, m := s.table.Find(keys, &s.probe), &s.matches
	s.foundRefs = s.foundRefs[:0]
	for row, id := range ids {
		if id != hashtable.None {
			m.add(len(s.foundRefs), row)
			s.foundRefs = append(s.foundRefs, s.refs[id])
		}
	}
	// The old rows may be far longer than the new. Those past the bound count as changed.
	s.store.Gather(s.foundRefs, min(4*(rows.Size()+spill.BlockSize(s.env)), math.MaxInt32/4), &s.old)
	m.old, m.fresh = m.old[:s.old.Len], m.fresh[:s.old.Len]
	m.settle(s.codec.Unpack(&s.old), rows, s.compared, s.same)
	return ids, nil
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
	if s.store == nil || s.precedes {
		s.release()
		return nil
	}
	err := s.sortIndexed()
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

func (s *sieve) sortIndexed() error {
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
	return s.store.Each(append(sorted, always...), spill.BlockSize(s.env), s.sorter.Add)
}

func (s *sieve) close() error {
	s.release()
	s.fates = nil
	return errors.Join(s.ordered.Close(), s.changed.Close())
}
