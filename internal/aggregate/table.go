package aggregate

import (
	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hashtable"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
)

// Table is the groups that one worker has met since it last ran out of memory.
type Table struct {
	grouping  *Grouping
	allowance *spill.Allowance
	distinct  map[int]*Table // by call

	encoder *key.Encoder
	keys    *hashtable.Table
	probe   hashtable.Probe
	firsts  batch.Batch
	places  []batch.Int128 // of the first rows: the morsel, and the rows added before
	added   uint64
	states  states
	// most is the number of groups at which the table was first refused memory.
	most int
}

func (g *Grouping) newTable(workers int) *Table {
	t := &Table{
		grouping: g, allowance: spill.NewAllowance(g.env, g.share*tablesShare/float64(workers)), distinct: map[int]*Table{},
		encoder: key.NewEncoder(g.keys), keys: hashtable.New(), states: g.newStates(),
	}
	for _, kind := range g.firstKinds {
		t.firsts.Columns = append(t.firsts.Columns, batch.NewColumn(kind))
	}
	g.tables = append(g.tables, t)
	return t
}

// Add takes rows from a morsel that is not before the last one added.
func (t *Table) Add(morsel int64, rows *batch.Batch) error {
	ids := t.group(rows, batch.Int128{Hi: morsel, Lo: t.added})
	t.added += uint64(rows.Len)
	for i, column := range t.grouping.firsts {
		t.firsts.Columns[i].AppendRows(rows.Columns[column], t.probe.Added)
	}
	for i, each := range t.states.all {
		switch call := t.grouping.calls[i]; {
		case call.Distinct:
			if err := t.distinct[i].Add(morsel, rows); err != nil {
				return err
			}
		case call.Field == nil:
			each.update(ids, nil)
		default:
			each.update(ids, rows.Columns[call.Column])
		}
	}
	return t.fit(rows.Len)
}

// addDistinct takes rows that have the keys and then a value for one call.
func (t *Table) addDistinct(call int, rows *batch.Batch) error {
	keys := t.grouping.keys
	spread := &batch.Batch{Len: rows.Len}
	for i, part := range keys {
		spread.Columns = hugepage.Extend(spread.Columns, max(len(spread.Columns), part.Column+1))
		spread.Columns[part.Column] = rows.Columns[i]
	}
	ids := t.group(spread, nowhere)
	for i, first := range t.firsts.Columns {
		if i < len(keys) {
			first.AppendRows(rows.Columns[i], t.probe.Added)
		}
		for first.Len < t.keys.Len() {
			first.AppendNull()
		}
	}
	t.states.each[call].update(ids, rows.Columns[len(keys)])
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
	ids := t.keys.Insert(t.encoder.Encode(rows), &t.probe)
	for _, each := range t.states.all {
		each.grow(t.keys.Len())
	}
	if had := len(t.places); t.grouping.placed {
		t.places = hugepage.Extend(t.places, t.keys.Len())
		for i := had; i < len(t.places); i++ {
			t.places[i] = place
		}
	}
	return ids
}

// fit empties the table if it may not grow. Its buffers grow by doubling, so it
// asks for that much in advance; once refused, it fills what it has.
func (t *Table) fit(batchRows int) error {
	const mostBytes = 1 << 30 // in a column
	size, firsts := t.keys.Size()+16*cap(t.places), t.firsts.Size()
	for _, each := range t.states.all {
		size += each.size()
	}
	size += 2 * firsts
	if t.most == 0 && !t.allowance.Covers(2*size) {
		t.most = max(1, t.keys.Room())
	}
	if t.most > 0 && t.keys.Len()+batchRows > t.most || !t.allowance.Covers(size) || t.keys.Full() || firsts > mostBytes {
		return t.flush()
	}
	return nil
}

// flush moves the groups to the sorter.
func (t *Table) flush() error {
	codec, partial := record.NewCodec(t.states.partial), &batch.Batch{}
	for range t.states.partial {
		partial.Columns = append(partial.Columns, &batch.Column{})
	}
	var records batch.Column
	err := t.keys.EachPage(func(keys *batch.Column, from int) error {
		partial.Len = keys.Len
		to := from + keys.Len
		for i, first := range t.firsts.Columns {
			partial.Columns[i].Reset(first.Kind, 0)
			partial.Columns[i].AppendRange(first, from, to)
		}
		if t.grouping.placed {
			places := partial.Columns[len(t.firsts.Columns)]
			places.Reset(schema.KindDecimal128, keys.Len)
			copy(batch.Values[batch.Int128](places), t.places[from:to])
		}
		for call, each := range t.states.all {
			each.save(from, to, t.states.columnsOf(call, partial))
		}
		codec.Pack(keys, partial, &records)
		return t.grouping.sorter.Add(&records)
	})
	t.keys.Clear()
	t.firsts.Clear()
	t.places = t.places[:0]
	for _, each := range t.states.all {
		each.clear()
	}
	return err
}

// free lets go of the memory, though a worker's processor may still point here.
func (t *Table) free() {
	t.allowance.Release()
	*t = Table{allowance: t.allowance}
}
