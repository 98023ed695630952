package aggregate

import (
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hashtable"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/schema"
)

// A page of groups is copied several times outside the budget, so large groups make short pages.
const pageRows, pageBytes = 1024, 1 << 20

// drain passes the table's groups to take, a page at a time on some goroutines. Those
// that an heir has too are merged into it instead, which is far cheaper than sorting them twice.
func (t *Table) drain(workers int, heirs []*Table, take func(*drain) error) error {
	t.states.settle()
	groups := t.keys.Len()
	workers = min(workers, 1+groups/smallTable)
	var drains errgroup.Group
	for i := range workers {
		drains.Go(func() error { return newDrain(t, i).run(i*groups/workers, (i+1)*groups/workers, heirs, take) })
	}
	return drains.Wait()
}

func (t *Table) pageGroups() int {
	groupBytes := 1 + t.size()/max(1, t.keys.Len())
	return min(max(pageBytes/groupBytes, 1), pageRows)
}

// drain is one goroutine's share of emptying a table. No two shares have a key
// in common, so they never touch the same group of an heir.
type drain struct {
	table  *Table
	worker int
	page   int // the most groups in one
	codec  *record.Codec
	probe  hashtable.Probe

	groups        []int32 // the page in hand
	given, taken  []int32 // those that are merged, in the table and in the heir
	bequest       bequest
	keys, records batch.Column
	partial       batch.Batch
}

func newDrain(t *Table, worker int) *drain {
	kinds := t.grouping.sortedKinds(t.states)
	d := &drain{table: t, worker: worker, page: t.pageGroups(), codec: record.NewCodec(kinds)}
	for range kinds {
		d.partial.Columns = append(d.partial.Columns, &batch.Column{})
	}
	return d
}

func (d *drain) run(from, to int, heirs []*Table, take func(*drain) error) error {
	for ; from < to; from += d.page {
		d.groups = batch.Sequence(d.groups[:0], from, min(from+d.page, to))
		for _, heir := range heirs {
			d.bequeath(heir)
		}
		if len(d.groups) == 0 {
			continue
		}
		if err := take(d); err != nil {
			return err
		}
	}
	return nil
}

// takeKeys copies those of the page, whose groups ascend.
func (d *drain) takeKeys() {
	keys, n := d.table.keys.Keys(), len(d.groups)
	if d.keys.Reset(schema.KindBytes, 0); n > 0 && int(d.groups[n-1]-d.groups[0]) == n-1 {
		d.keys.AppendRange(keys, int(d.groups[0]), int(d.groups[0])+n)
	} else {
		d.keys.AppendRows(keys, d.groups)
	}
}

// bequeath merges into an heir what it can of the page, and leaves the rest.
func (d *drain) bequeath(heir *Table) {
	d.takeKeys()
	found := heir.keys.Find(&d.keys, &d.probe)
	left := d.groups[:0]
	d.given, d.taken = d.given[:0], d.taken[:0]
	for row, theirs := range found {
		if ours := d.groups[row]; theirs == hashtable.None {
			left = append(left, ours)
		} else {
			d.given, d.taken = append(d.given, ours), append(d.taken, theirs)
		}
	}
	d.groups = left
	heir.states.inherit(d.taken, d.table.states, d.given, &d.bequest)
}

// sort passes the page to the sorter as partial rows.
func (d *drain) sort() error {
	t, partial := d.table, &d.partial
	for i, first := range t.firsts.Columns {
		partial.Columns[i].Take(first, d.groups)
	}
	if t.grouping.placed {
		column := partial.Columns[len(t.firsts.Columns)]
		column.Reset(schema.KindDecimal128, len(d.groups))
		places := batch.Values[batch.Int128](column)
		at := sort.Search(len(t.arrivals), func(i int) bool { return t.arrivals[i].end > d.groups[0] })
		for row, id := range d.groups {
			for t.arrivals[at].end <= id {
				at++
			}
			places[row] = t.arrivals[at].place
		}
	}
	t.states.save(d.groups, partial)
	return d.pack()
}

// pack passes the columns of partial to the sorter, behind the page's keys.
func (d *drain) pack() error {
	d.partial.Len = len(d.groups)
	d.takeKeys()
	d.codec.Pack(&d.keys, &d.partial, &d.records)
	return d.table.grouping.sorter.Add(&d.records)
}
