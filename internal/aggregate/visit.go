package aggregate

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/batch"
)

// Visitor borrows some groups.
type Visitor func(groups *batch.Batch) error

// InAnyOrder says, before the first row, that [Grouping.Visit] need not give the
// groups in key order. They are then not sorted, if they all fit the tables.
func (g *Grouping) InAnyOrder() *Grouping {
	g.anyOrder = true
	return g
}

// Visit ends the input, and passes each group to one of the visitors, which run side by side.
func (g *Grouping) Visit(ctx context.Context, visitors []Visitor) error {
	if g.anyOrder && len(g.keys) > 0 && len(g.distinct) == 0 && !g.sorting.Load() && !g.varied.Load() && g.newStates().allFixed() {
		return g.visitTables(ctx, visitors)
	}
	if err := g.Finish(ctx); err != nil {
		return err
	}
	var claiming sync.Mutex
	workers, ctx := errgroup.WithContext(ctx)
	for _, visit := range visitors {
		groups := g.NewCursor()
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
					err = visit(rows)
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
	cursors := make([]*Cursor, len(visitors))
	for i := range cursors {
		cursors[i] = g.NewCursor()
	}
	for last := len(g.tables) - 1; last >= 0; last-- {
		t := g.tables[last]
		err := t.drain(len(visitors), g.tables[:last], func(d *drain) error {
			rows, err := cursors[d.worker].rowsOf(t, d.groups)
			if err != nil {
				return err
			}
			return cmp.Or(visitors[d.worker](rows), ctx.Err())
		})
		if err != nil {
			return err
		}
		t.free()
		g.tables = g.tables[:last]
	}
	return nil
}
