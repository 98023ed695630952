package aggregate

import (
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hashtable"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
)

// Table is the groups that one worker has met since it last ran out of memory.
type Table struct {
	grouping  *Grouping
	allowance *spill.Allowance
	distinct  map[int]*Table // by call
	sets      sets

	encoder  *key.Encoder
	keys     *hashtable.Table
	probe    hashtable.Probe
	recent   *hashtable.Recent
	firsts   batch.Batch
	noBlanks batch.Column
	arrivals []arrival
	// morsel is the last one added, and batches counts those of it before the last.
	morsel    int64
	batches   uint32
	states    *states
	arguments []argument
	// reserved is the number of groups for which memory was last set aside.
	reserved int
	// most is the number of groups at which the table was first refused memory.
	most int
	// crowded says that it has filled up with few rows in a group.
	crowded bool
	dealer  dealer

	// A table whose keys seldom repeat only costs time. Once it has patience groups
	// and hardly more rows, it stays small enough for the cache for some rows.
	rows, patience, smallFor int
	// While even those hardly repeat, it takes each row of some batches as a group.
	blindFor int
}

// arrival is the batch that had the first rows of the groups before end, back to the arrival before.
type arrival struct {
	end   int32
	place batch.Int128 // the morsel, above 32 bits that count its batches
}

func (g *Grouping) newTable(workers int) *Table {
	t := &Table{
		grouping: g, allowance: spill.NewAllowance(g.env, g.share*tablesShare/float64(workers)), distinct: map[int]*Table{},
		encoder: key.NewEncoder(g.keys), recent: hashtable.NewRecent(g.keys), patience: firstPatience,
	}
	t.renew()
	g.tables = append(g.tables, t)
	return t
}

const firstPatience, smallTable = 1 << 19, 1 << 13

// mostBytes keeps the offsets in a table's columns within 32 bits.
const mostBytes = 1 << 30

// renew gives an empty table the least memory.
func (t *Table) renew() {
	t.keys, t.states, t.firsts, t.arrivals, t.most = hashtable.New(), t.grouping.newStates(), batch.Batch{}, nil, 0
	for _, kind := range t.grouping.firstKinds {
		t.firsts.Columns = append(t.firsts.Columns, batch.NewColumn(kind))
	}
	t.reserved = 0
	t.allowance.Release()
}

// Turn is the place of some rows in the input, as a [stage.Task] has it.
type Turn interface {
	Morsel() int64
	AwaitTurn() error
}

// Add takes rows from a morsel that is not before the last one added.
func (t *Table) Add(turn Turn, rows *batch.Batch) error {
	for call := range t.distinct {
		if err := t.addInner(call, turn, rows); err != nil {
			return err
		}
	}
	if overflow := t.grouping.overflow; overflow.takes(turn.Morsel()) {
		return overflow.add(turn, rows, t.encoder.Encode(rows), &t.dealer)
	}
	err := t.add(turn.Morsel(), rows)
	if t.crowded && len(t.grouping.keys) > 0 {
		t.grouping.overflow.start()
	}
	return err
}

func (t *Table) add(morsel int64, rows *batch.Batch) error {
	if t.batches++; morsel != t.morsel {
		t.morsel, t.batches = morsel, 0
	}
	ids := t.group(rows, batch.Int128{Hi: morsel >> 32, Lo: uint64(morsel)<<32 | uint64(t.batches)})
	t.noteBlanks(rows)
	for i, column := range t.grouping.firsts {
		t.addFirsts(i, rows.Columns[column])
	}
	t.arguments = t.arguments[:0]
	for i, call := range t.grouping.calls {
		switch {
		case call.Distinct:
		case call.Field == nil:
			t.arguments = append(t.arguments, argument{call: i})
		default:
			t.arguments = append(t.arguments, argument{i, rows.Columns[call.Column]})
		}
	}
	t.states.update(ids, t.arguments...)
	return t.fit(rows.Len)
}

// addEmptyGroup makes sure that a grouping without keys has its one group.
func (t *Table) addEmptyGroup() {
	t.group(&batch.Batch{Len: 1}, nowhere)
	for _, first := range t.firsts.Columns {
		if first.Len == 0 {
			first.AppendNull()
		}
	}
}

// group returns each row's group, and makes room for the new ones.
func (t *Table) group(rows *batch.Batch, place batch.Int128) []int32 {
	ids := t.find(rows)
	t.states.grow(t.keys.Len())
	t.rows += rows.Len
	if t.grouping.placed && len(t.probe.Added) > 0 {
		t.arrivals = append(t.arrivals, arrival{int32(t.keys.Len()), place})
	}
	return ids
}

// noteBlanks looks for a new group whose key other rows may spell with more or fewer blanks.
func (t *Table) noteBlanks(rows *batch.Batch) {
	for _, part := range t.grouping.keys {
		if c := rows.Columns[part.Column]; c.Kind == schema.KindText && !part.Field.Padded() && !t.grouping.varied.Load() {
			if slices.ContainsFunc(t.probe.Added, func(row int32) bool { return endsInBlank(c.Bytes(int(row))) }) {
				t.grouping.varied.Store(true)
			}
		}
	}
}

func endsInBlank(text []byte) bool { return len(text) > 0 && text[len(text)-1] == ' ' }

// find returns each row's group, and lists in probe.Added the rows that start one.
func (t *Table) find(rows *batch.Batch) []int32 {
	if t.blindFor > 0 {
		return t.keys.List(t.encoder.Encode(rows), &t.probe)
	}
	ids, missed := t.recent.Find(t.keys, rows, func(some *batch.Batch) []int32 { return t.keys.Insert(t.encoder.Encode(some), &t.probe) })
	t.states.hot = t.recent.KnewMost()
	for i := 0; missed != nil && i < len(t.probe.Added); i++ {
		t.probe.Added[i] = missed[t.probe.Added[i]]
	}
	return ids
}

// fit empties the table if it may not grow, or is not worth growing.
func (t *Table) fit(batchRows int) error {
	groups, full := t.keys.Len(), t.full(batchRows)
	t.crowded = t.crowded || full && t.rows < 4*groups
	switch {
	case t.blindFor > 0:
		t.blindFor, t.smallFor, full = t.blindFor-1, t.smallFor-batchRows, true
	case t.smallFor > 0:
		const blindBatches = 15
		t.smallFor -= batchRows
		if full = full || groups > pageRows; groups > pageRows && 16*groups > 15*t.rows {
			t.blindFor = blindBatches
		}
	case (full || groups > t.patience && !t.grouping.anyOrder) && groups > smallTable && 5*groups > 4*t.rows:
		t.smallFor, t.patience = 8*max(groups, t.patience), 4*t.patience
		defer t.renew()
		full = true
	}
	if full {
		return t.flush()
	}
	t.reserve(batchRows)
	return nil
}

// reserve grows a table of middle size in long strides while memory is ample,
// since doubling spends much of its time on moving what it has.
func (t *Table) reserve(batchRows int) {
	const longestStride, largest = 16, 32 << 20
	groups := t.keys.Len()
	if groups <= smallTable || groups+batchRows <= t.reserved || t.most > 0 || t.smallFor > 0 {
		return
	}
	// Repeats so far tell how many groups there are, if keys come evenly and at random.
	stride := min(2+t.rows*5/(8*(t.rows-groups)+1), longestStride)
	if !t.grouping.anyOrder && groups < t.patience {
		stride = min(stride, 1+t.patience/groups)
	}
	if size := t.size(); stride <= 2 || size > largest || !t.allowance.Covers(2*stride*size) {
		return
	}
	t.reserved = stride * groups
	t.keys.Reserve(stride)
	t.states.reserve(stride)
	for _, first := range t.firsts.Columns {
		first.Data = hugepage.Reserve(first.Data, stride*len(first.Data))
		first.Offsets = hugepage.Reserve(first.Offsets, stride*len(first.Offsets))
	}
}

func (t *Table) size() int {
	size := t.keys.Size() + int(unsafe.Sizeof(arrival{}))*cap(t.arrivals) + t.states.size()
	for _, first := range t.firsts.Columns {
		size += max(2*first.Size(), cap(first.Data)+4*cap(first.Offsets))
	}
	return size
}

// full reports whether the table may not take another batch. Its buffers grow
// by doubling, so it asks for that much in advance; once refused, it fills what it has.
func (t *Table) full(batchRows int) bool {
	size := t.size()
	if t.most == 0 && !t.allowance.Covers(2*size) {
		t.most = max(1, min(t.keys.Room(), t.states.room()))
	}
	return t.most > 0 && t.keys.Len()+batchRows > t.most || !t.allowance.Covers(size) || t.keys.Full() ||
		t.firsts.Size() > mostBytes || t.states.blobsSize() > mostBytes
}

// flush moves the groups to the sorter.
func (t *Table) flush() error {
	t.grouping.sorting.Store(true)
	err := t.drain(1, nil, (*drain).sort)
	t.keys.Clear()
	t.recent.Forget()
	t.firsts.Clear()
	t.arrivals = t.arrivals[:0]
	t.states.clear()
	t.rows = 0
	return err
}

// free lets go of the memory, though a worker's processor may still point here.
func (t *Table) free() {
	t.allowance.Release()
	*t = Table{allowance: t.allowance}
}
