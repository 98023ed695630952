package join

import (
	"slices"
	"sync/atomic"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hashtable"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
)

// index is right records in memory, found by key.
type index struct {
	step  *step
	store *record.Store
	table *hashtable.Table
	probe hashtable.Probe
	keys  batch.Column
	// refs and ids have each record and the number of its key, in input order.
	// ids is empty for as long as each record has a key of its own.
	refs      []record.Ref
	ids       []int32
	intervals *intervals

	// The records of key i are byKey[starts[i]:starts[i+1]] or, if starts is nil, byKey[i].
	byKey   []record.Ref
	starts  []int32
	matched []atomic.Bool // by key, if unmatched rows are wanted
	nulls   record.Ref    // the record that stands in for no match
	// columns, if set, has the record of each key again: those of its Columns that are read.
	columns []batch.Column
}

// bytesPerRow covers the lists of an index, and bytesPerRepeat those that only one with a repeated key has.
const bytesPerRow, bytesPerRepeat = 8, 24

func newIndex(s *step) *index {
	x := &index{step: s, store: record.NewStore(s.env.Memory().Limit()), table: hashtable.NewLean()}
	if s.Range != nil {
		x.intervals = newIntervals(s)
	}
	return x
}

// cleared returns an empty index that has this one's memory.
func (x *index) cleared() *index {
	x.store.Clear()
	x.table.Clear()
	empty := newIndex(x.step)
	empty.store, empty.table, empty.refs, empty.ids = x.store, x.table, x.refs[:0], x.ids[:0]
	return empty
}

func (x *index) full() bool {
	const most = 1 << 30
	return x.table.Full() || len(x.refs) > most || x.intervals.size() > most
}

// sizeWith counts a list twice when it is about to be copied to a longer one.
func (x *index) sizeWith(records *batch.Column) int {
	rows := len(x.refs) + records.Len
	size := x.store.SizeWith(records) + x.table.SizeWith(records.Len, len(records.Data)) + bytesPerRow*rows + 2*x.intervals.size()
	if rows > cap(x.refs) {
		size += bytesPerRow * rows
	}
	if x.table.Len() < len(x.refs) {
		size += bytesPerRepeat * rows
	}
	return size
}

func (x *index) add(records *batch.Column) {
	first, had := x.store.Add(records), len(x.refs)
	x.refs = hugepage.Extend(x.refs, had+records.Len)
	for row, offset := range records.Offsets[:records.Len] {
		x.refs[had+row] = first + record.Ref(offset)
	}
	record.Keys(records, &x.keys)
	if ids := x.table.Insert(&x.keys, &x.probe); x.table.Len() < len(x.refs) || x.intervals != nil {
		x.ids = hugepage.Extend(batch.Sequence(x.ids, len(x.ids), had), len(x.refs))
		copy(x.ids[had:], ids)
	}
	if x.intervals != nil {
		x.intervals.add(records)
	}
}

// seal readies the index for finding. If a key may have only one record, it
// returns the first that is a second.
func (x *index) seal() (duplicate []byte) {
	nulls := batch.NewColumn(schema.KindBytes)
	nulls.AppendBytes(record.Nulls(x.step.kinds))
	x.nulls = x.store.Add(nulls)
	if x.step.wantsUnmatched() {
		x.matched = make([]atomic.Bool, x.table.Len())
	}
	switch {
	case x.intervals == nil && x.table.Len() == len(x.refs):
		x.byKey = x.refs
	case x.intervals == nil && x.step.Pick != All:
		return x.pickOnePerKey()
	default:
		x.groupByKey()
	}
	return nil
}

func (x *index) pickOnePerKey() (duplicate []byte) {
	for row, id := range x.ids {
		switch {
		case id == hashtable.None:
		case int(id) == len(x.byKey):
			x.byKey = append(x.byKey, x.refs[row])
		case x.step.Pick == Last:
			x.byKey[id] = x.refs[row]
		case x.step.Pick == Only:
			return x.store.Record(x.refs[row])
		}
	}
	return nil
}

func (x *index) groupByKey() {
	// Counting two places ahead lets the same list serve as the cursors.
	starts := hugepage.Make[int32](x.table.Len() + 2)
	for _, id := range x.ids {
		if id != hashtable.None {
			starts[id+2]++
		}
	}
	for i := range starts[1:] {
		starts[i+1] += starts[i]
	}
	rows := hugepage.Make[int32](int(starts[len(starts)-1]))
	for row, id := range x.ids {
		if id != hashtable.None {
			rows[starts[id+1]] = int32(row)
			starts[id+1]++
		}
	}
	x.starts = starts[:len(starts)-1]
	if x.intervals != nil {
		x.intervals.build(rows, x.starts)
	}
	x.byKey = hugepage.Make[record.Ref](len(rows))
	for i, row := range rows {
		x.byKey[i] = x.refs[row]
	}
}

// unpack gives a small index with one record for each key its columns. While those fit
// the cache, taking rows from them costs less than fetching and unpacking records.
func (x *index) unpack() {
	const mostBytes, mostFixed = 8 << 20, 32
	s := x.step
	plain := 2*x.store.Bytes() + mostFixed*len(s.kinds)*len(x.byKey)
	if x.repeats() || len(x.byKey) == 0 || x.store.Bytes() > mostBytes || s.pageRows(0) < mostPageRows || !s.allowance.Covers(x.sizeWith(&batch.Column{})+plain) {
		return
	}
	codec := record.NewCodec(s.kinds)
	x.columns = make([]batch.Column, len(s.Columns))
	for i, kind := range s.Columns {
		x.columns[i].Reset(kind, 0)
	}
	if !slices.Contains(s.unread, false) {
		return
	}
	_ = x.store.Each(x.byKey, spill.BlockSize(s.env), func(records *batch.Column) error { // nothing here fails
		for i, values := range codec.Unpack(records).Columns[1:] {
			if !s.unread[i] {
				x.columns[i].AppendRange(values, 0, values.Len)
			}
		}
		return nil
	})
}

func (x *index) repeats() bool { return x.starts != nil }

// eachUnmatched passes on the records that nothing matched, if they are wanted.
func (x *index) eachUnmatched(take func(records *batch.Column) error) error {
	if !x.step.wantsUnmatched() {
		return nil
	}
	var refs []record.Ref
	for row, ref := range x.refs {
		id := int32(row)
		if len(x.ids) > 0 {
			id = x.ids[row]
		}
		if id == hashtable.None || !x.matched[id].Load() {
			refs = append(refs, ref)
		}
	}
	return x.store.Each(refs, spill.BlockSize(x.step.env), take)
}

// finder finds the matches of a batch of left rows, for one worker.
type finder struct {
	index  *index
	probe  hashtable.Probe
	bounds []*batch.Column
	// single has each row's one record, where no key has more.
	single []record.Ref
	found  []record.Ref
}

// start takes the number of each row's key, and comes before matches.
func (f *finder) start(x *index, ids []int32, bounds []*batch.Column) {
	f.index, f.bounds = x, bounds
	if x.matched != nil {
		for _, id := range ids {
			if id != hashtable.None && !x.matched[id].Load() {
				x.matched[id].Store(true)
			}
		}
	}
	if !x.repeats() && len(x.byKey) > 0 && x.columns == nil {
		// In a loop of their own, the cache misses overlap.
		f.single = slices.Grow(f.single[:0], len(ids))[:len(ids)]
		for row, id := range ids {
			f.single[row] = x.byKey[max(id, 0)]
		}
	}
}

// matches returns what the step picks of a row's matches, borrowed until the next call.
func (f *finder) matches(row int, id int32) []record.Ref {
	if id == hashtable.None {
		return nil
	}
	if f.index.starts == nil {
		return f.single[row : row+1]
	}
	return f.several(row, id)
}

func (f *finder) several(row int, id int32) []record.Ref {
	x := f.index
	from, to := x.starts[id], x.starts[id+1]
	if x.intervals == nil {
		return x.byKey[from:to]
	}
	f.found = f.found[:0]
	x.intervals.search(from, to, f.bounds[0].Bytes(row), f.bounds[1].Bytes(row), func(at int32) {
		f.found = append(f.found, x.byKey[at])
	})
	slices.Sort(f.found)
	switch n := len(f.found); x.step.Pick {
	case First:
		return f.found[:min(n, 1)]
	case Last:
		return f.found[max(n-1, 0):]
	case Only:
		return f.found[:min(n, 2)]
	}
	return f.found
}
