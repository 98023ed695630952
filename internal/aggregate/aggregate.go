// Package aggregate groups rows by key and computes functions of each group.
//
// Each worker has a hash table of the groups it has met, with a state for every
// call. States can be saved as columns and merged. When a table outgrows its
// memory, and at the end, its groups go to one sorter as such partial rows;
// reading merges the neighbours that share a key. So the groups come out in key
// order, and spilling is no separate path. As a shortcut, at the end the first
// table takes over from the others the groups that it has too, if it cannot
// matter which of them saw a group first. If that leaves few, it takes those as
// well, and only its keys are sorted.
//
// If a table fills up with hardly more rows than groups, the rest of the input
// waits on disk, split by key, so that each part's groups fit a table.
//
// A call on distinct values has a grouping of its own, by the key and the
// value, whose groups it takes as its input once all rows are in.
package aggregate

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// The shares of the budget for all tables, all sorters and all piles of a grouping.
const tablesShare, sortersShare, pilesShare = 0.5, 0.4, 0.1

// Grouping is the work of one aggregation. Its rows have the keys, as the
// group's first row spells them, and then the results of the calls.
type Grouping struct {
	env     stage.Env
	keys    []key.Part
	calls   []Call
	results []*schema.Field
	// firsts are the columns that are taken from a group's first row: the keys,
	// and then the arguments of First.
	firsts     []int
	firstKinds []schema.Kind
	// placed says that rows with one key can differ in those columns, so that a
	// partial row must tell where in the input its first row was.
	placed bool
	// varied says that they may really do so. Text does only if it has trailing blanks.
	varied   atomic.Bool
	ordered  bool
	oneText  bool
	anyOrder bool
	// sorting says that some groups have left the tables.
	sorting  atomic.Bool
	share    float64
	distinct map[int]*Grouping // by call

	tables []*Table
	// home is the table in which all groups stay after the input, if they do.
	home     *Table
	sorter   *sorter.Sorter
	overflow *overflow
}

// New returns an empty grouping with a share of the memory budget. The calls must have a [Call.resultField].
func New(env stage.Env, keys []key.Part, calls []Call, share float64) *Grouping {
	groupings := 1
	for _, c := range calls {
		if c.Distinct {
			groupings++
		}
	}
	return newGrouping(env, keys, calls, share/float64(groupings))
}

func newGrouping(env stage.Env, keys []key.Part, calls []Call, share float64) *Grouping {
	g := &Grouping{
		env: env, keys: keys, calls: calls, share: share, ordered: slices.ContainsFunc(calls, Call.needsOrder),
		oneText: isOneText(keys), distinct: map[int]*Grouping{}, sorter: sorter.New(env, share*sortersShare),
	}
	for _, part := range keys {
		kind := part.Field.Kind()
		g.firsts, g.firstKinds = append(g.firsts, part.Column), append(g.firstKinds, kind)
		g.placed = g.placed || kind == schema.KindText || kind.IsFloat()
		if part.Caseless || kind.IsFloat() {
			g.varied.Store(true)
		}
	}
	for i, c := range calls {
		result, _ := c.resultField(len(keys) > 0)
		g.results = append(g.results, result)
		if c.Function == First {
			g.firsts, g.firstKinds, g.placed = append(g.firsts, c.Column), append(g.firstKinds, c.Field.Kind()), true
			g.varied.Store(true)
		} else if c.Distinct {
			g.distinct[i] = g.newInner(c)
		}
	}
	g.overflow = newOverflow(g)
	return g
}

// columnsOf lists the columns that some keys and calls read.
func columnsOf(keys []key.Part, calls []Call) []int {
	columns := key.Columns(keys)
	for _, call := range calls {
		if call.Field != nil {
			columns = append(columns, call.Column)
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// NewTable returns a table for one worker. If a call [Call.needsOrder], all
// workers get the same one, and must add their rows in input order.
func (g *Grouping) NewTable() *Table {
	if g.ordered && len(g.tables) > 0 {
		return g.tables[0]
	}
	workers := g.env.Workers()
	if g.ordered {
		workers = 1
	}
	t := g.newTable(workers)
	for call, inner := range g.distinct {
		t.distinct[call] = inner.NewTable()
	}
	return t
}

// Finish ends the input.
func (g *Grouping) Finish(ctx context.Context) error {
	if g.mayStay() {
		return g.stay()
	}
	return g.sortPartialRows(ctx)
}

func (g *Grouping) sortPartialRows(ctx context.Context) error {
	if len(g.keys) == 0 {
		g.NewTable().addEmptyGroup()
	}
	if err := g.flushTables(); err != nil {
		return err
	}
	if err := g.overflow.replay(ctx); err != nil {
		return err
	}
	if err := g.flushTables(); err != nil {
		return err
	}
	for call, inner := range g.distinct {
		if err := g.takeDistinct(ctx, call, inner); err != nil {
			return err
		}
	}
	return g.sorter.Finish()
}

// flushTables empties the tables, with the first as the heir of the others.
func (g *Grouping) flushTables() error {
	for len(g.tables) > 0 {
		last := len(g.tables) - 1
		t, heirs := g.tables[last], g.tables[:min(last, 1)]
		if g.varied.Load() {
			heirs = nil
		}
		if err := t.drain(g.env.Workers(), heirs, (*drain).sort); err != nil {
			return err
		}
		t.free()
		g.tables = g.tables[:last]
	}
	return nil
}

// nowhere is the place of a group's first row if it has none in this table.
var nowhere = batch.Int128{Hi: math.MaxInt64}

// Close frees the memory and the disk space.
func (g *Grouping) Close() error {
	for _, t := range g.tables {
		t.free()
	}
	err := errors.Join(g.sorter.Close(), g.overflow.close())
	for _, inner := range g.distinct {
		err = errors.Join(err, inner.Close())
	}
	return err
}
