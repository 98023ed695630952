package aggregate

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
)

// Visitor is one goroutine's taker of groups.
type Visitor struct {
	// Visit borrows some groups.
	Visit func(groups *batch.Batch) error
	// Least, if set, is for a grouping whose first call is a count. Groups under it may be left out.
	Least *int64
}

// InAnyOrder says, before the first row, that [Grouping.Visit] need not give the
// groups in key order. They are then not sorted, if they all fit the tables.
func (g *Grouping) InAnyOrder() *Grouping {
	g.anyOrder = true
	return g
}

// Visit ends the input, and passes each group to one of the visitors, which run side by side.
func (g *Grouping) Visit(ctx context.Context, visitors []Visitor) error {
	if g.anyOrder && len(g.keys) > 0 && len(g.distinct) == 0 && !g.sorting.Load() && !g.varied.Load() {
		return g.visitTables(ctx, visitors)
	}
	if err := g.Finish(ctx); err != nil {
		return err
	}
	var claiming sync.Mutex
	workers, ctx := errgroup.WithContext(ctx)
	for _, visitor := range visitors {
		groups := g.newCursor()
		workers.Go(func() error {
			for ctx.Err() == nil {
				claiming.Lock()
				more, err := groups.Claim()
				claiming.Unlock()
				if !more {
					return err
				}
				rows, err := groups.Rows()
				if err == nil {
					err = visitor.Visit(rows)
				}
				if err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return workers.Wait()
}

// visitTables goes from the last table to the first. A group that no earlier table has is complete.
func (g *Grouping) visitTables(ctx context.Context, visitors []Visitor) error {
	cursors := make([]*cursor, len(visitors))
	for i := range cursors {
		cursors[i] = g.newCursor()
	}
	for last := len(g.tables) - 1; last >= 0; last-- {
		t := g.tables[last]
		err := t.drain(len(visitors), g.tables[:last], func(d *drain) error {
			visitor := visitors[d.worker]
			if visitor.Least != nil {
				d.keepCounts(*visitor.Least)
			}
			if len(d.groups) == 0 {
				return ctx.Err()
			}
			rows, err := cursors[d.worker].rowsOf(t, d.groups, func(i int) []byte { return t.keys.Keys().Bytes(int(d.groups[i])) })
			if err != nil {
				return err
			}
			return cmp.Or(visitor.Visit(rows), ctx.Err())
		})
		if err != nil {
			return err
		}
		t.free()
		g.tables = g.tables[:last]
	}
	return nil
}

// keepCounts leaves in the page the groups whose first call has counted at least some rows.
func (d *drain) keepCounts(least int64) {
	s, kept := d.table.states, 0
	counts := s.lane(s.calls[0], s.words)
	for _, id := range d.groups {
		d.groups[kept] = id
		kept += bit.Of(*cell[int64](counts, id) >= least)
	}
	d.groups = d.groups[:kept]
}
