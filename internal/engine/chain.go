package engine

import (
	"context"
	"slices"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/guard"
)

// Deriver is an operator that may do nothing but compute columns, row for row and with no effect.
// A long run of such stages is taken as one step, in a few buffers that stay in cache.
type Deriver interface {
	// Derives reports whether it does nothing else.
	Derives() bool
	// NewDerivation returns one worker's function from an input batch to the output, or to nil if
	// a row fails. Each column of the result is the input's, or one that it got from spare.
	NewDerivation(spare func() *batch.Column) func(ctx context.Context, in *batch.Batch) *batch.Batch
}

const (
	// shortestChain is the fewest stages whose buffers are worth sharing.
	shortestChain = 8
	// batchesPerCount is how often a chain adds to the figures that all workers share.
	batchesPerCount = 32
)

// chain is a run of [Deriver] stages on one worker. A batch in which a row fails is left to their stations.
type chain struct {
	links []chainLink
	exit  *wire
	// Each column of the chain's own is either free or in use.
	free, used    []*batch.Column
	rows, batches int64 // since the last count
}

type chainLink struct {
	station *station
	derive  func(context.Context, *batch.Batch) *batch.Batch
	time    time.Duration
}

func (s *station) derives() bool {
	deriver, ok := s.node.operator.(Deriver)
	return ok && deriver.Derives() && s.input == 0 && len(s.wires) == 1 && s.wires[0].edge.Sources == nil
}

// findChains gives a chain to the first station of each long run, from this one on.
func (s *station) findChains() {
	var run []*station
	for ; s.derives(); s = s.wires[0].next {
		run = append(run, s)
	}
	if len(run) >= shortestChain {
		c := &chain{exit: run[len(run)-1].wires[0]}
		for _, each := range run {
			c.links = append(c.links, chainLink{station: each, derive: each.node.operator.(Deriver).NewDerivation(c.spare)})
		}
		run[0].chain, s.chains = c, append(s.chains, c)
	}
	for _, w := range s.wires {
		if w != nil {
			w.next.findChains()
		}
	}
}

func (c *chain) spare() *batch.Column {
	if len(c.free) == 0 {
		c.free = append(c.free, &batch.Column{})
	}
	last := len(c.free) - 1
	c.used, c.free = append(c.used, c.free[last]), c.free[:last]
	return c.used[len(c.used)-1]
}

// keepOnly frees all other columns.
func (c *chain) keepOnly(columns []*batch.Column) {
	kept := c.used[:0]
	for _, column := range c.used {
		if slices.Contains(columns, column) {
			kept = append(kept, column)
		} else {
			c.free = append(c.free, column)
		}
	}
	c.used = kept
}

// run returns what the last stage makes of a batch, or nil if a row fails.
func (c *chain) run(ctx context.Context, rows *batch.Batch) *batch.Batch {
	c.keepOnly(nil)
	start, before := time.Now(), time.Duration(0)
	panicked := guard.Call(func() error {
		for i := range c.links {
			link := &c.links[i]
			if rows = link.derive(ctx, rows); rows == nil {
				break
			}
			if len(c.free) == 0 {
				c.keepOnly(rows.Columns)
			}
			now := time.Since(start)
			link.time, before = link.time+now-before, now
		}
		return nil
	})
	if rows == nil || panicked != nil {
		return nil
	}
	if c.rows, c.batches = c.rows+int64(rows.Len), c.batches+1; c.batches == batchesPerCount {
		c.count()
	}
	return rows
}

// count adds to the figures of the stages, and of the links between them.
func (c *chain) count() {
	for i := range c.links {
		link := &c.links[i]
		n, w := link.station.node, link.station.wires[0]
		n.Received.Add(c.rows)
		n.Sent.Add(c.rows)
		n.Time.Add(int64(link.time))
		if link.time = 0; w != c.exit {
			w.stats.Rows.Add(c.rows)
		}
	}
	c.rows, c.batches = 0, 0
}
