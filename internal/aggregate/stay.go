package aggregate

import (
	"slices"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// Where memory is ample and the tables have most groups in common, the groups stay
// in the first table. The sorter then gets only each one's key and number.

// sortedKinds returns the kinds of what the sorter has beside a key.
func (g *Grouping) sortedKinds(s *states) []schema.Kind {
	if g.home != nil {
		return []schema.Kind{schema.KindInt32}
	}
	return s.partial
}

func (g *Grouping) mayStay() bool {
	const (
		fewestRows = 3       // in a group, or else the tables may share few
		groupBytes = 4 << 10 // in a group's blobs, since the sorter sizes a morsel by the keys alone
		mostShare  = 1.0 / 8 // of the budget
	)
	size, several := 0, len(g.tables) > 1
	for _, t := range g.tables {
		groups := t.keys.Len()
		if several && (t.rows < fewestRows*groups || g.varied.Load()) || t.states.blobsSize() > groupBytes*groups {
			return false
		}
		size += t.size()
	}
	return len(g.tables) > 0 && len(g.keys) > 0 && len(g.distinct) == 0 && !g.sorting.Load() &&
		size <= mostBytes && float64(size) <= mostShare*g.share*float64(g.env.Memory().Limit())
}

// stay ends the input of a grouping that [Grouping.mayStay].
func (g *Grouping) stay() error {
	g.home = g.tables[0]
	for _, t := range g.tables[1:] {
		var listing sync.Mutex
		var left []int32
		_ = t.drain(g.env.Workers(), g.tables[:1], func(d *drain) error { // nothing here fails
			listing.Lock()
			defer listing.Unlock()
			left = append(left, d.groups...)
			return nil
		})
		g.home.adopt(t, left)
		t.free()
	}
	g.tables = g.tables[:1]
	g.home.allowance.Release()
	g.home.allowance.Covers(g.home.size()) // only so that other stages know
	if err := g.home.drain(g.env.Workers(), nil, (*drain).sortNumbers); err != nil {
		return err
	}
	return g.sorter.Finish()
}

// adopt copies some groups of another table, which this one lacks.
func (t *Table) adopt(other *Table, groups []int32) {
	var keys batch.Column
	var scratch bequest
	for page := range slices.Chunk(groups, pageRows) {
		keys.Take(other.keys.Keys(), page)
		ids := t.keys.Insert(&keys, &t.probe)
		for i, first := range t.firsts.Columns {
			first.AppendRows(other.firsts.Columns[i], page)
		}
		t.states.grow(t.keys.Len())
		t.states.inherit(ids, other.states, page, &scratch)
	}
}

// sortNumbers passes the page to the sorter as keys and numbers.
func (d *drain) sortNumbers() error {
	numbers := d.partial.Columns[0]
	numbers.Reset(schema.KindInt32, len(d.groups))
	copy(batch.Values[int32](numbers), d.groups)
	return d.pack()
}
