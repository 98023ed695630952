package aggregate

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/spill"
)

// overflow takes the rest of the input once the tables fill up before their keys
// repeat much, since every row would then go through the sorter. It deals the rows,
// in order and by their keys, into piles on disk, each with a share of the groups.
type overflow struct {
	grouping *Grouping
	// columns lists the columns of a row that the keys and the calls read.
	columns []int

	mu sync.Mutex
	// latest is the last morsel that went to a table. Once open is set, later ones come here.
	latest int64
	open   bool

	file      *spill.File
	allowance *spill.Allowance
	buffer    spill.Buffer
	blockSize int
	piles     []pile
}

type pile struct {
	pending batch.Batch
	blocks  []spill.Block
}

func newOverflow(g *Grouping) *overflow {
	const fewestPiles, mostPiles, leastBlock = 4, 128, 16 << 10
	o := &overflow{grouping: g, latest: math.MinInt64, file: spill.NewFile(g.env), allowance: spill.NewAllowance(g.env, g.share*pilesShare)}
	o.columns = columnsOf(g.keys, slices.DeleteFunc(slices.Clone(g.calls), func(c Call) bool { return c.Distinct }))
	// Half the share, since buffers grow by doubling.
	room := int(float64(g.env.Memory().Limit()) * g.share * pilesShare / 2)
	o.piles = make([]pile, min(max(room/leastBlock, fewestPiles), mostPiles))
	o.blockSize = min(room/len(o.piles), spill.BlockSize(g.env))
	return o
}

func (o *overflow) start() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.open {
		o.open = true
		o.allowance.Covers(2 * o.blockSize * len(o.piles)) // only so that other stages know
	}
}

// takes reports whether a morsel's rows come here. If not, they must go to a table.
func (o *overflow) takes(morsel int64) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.open {
		o.latest = max(o.latest, morsel)
	}
	return morsel > o.latest
}

// dealer is one table's scratch space for sending rows to the piles.
type dealer struct {
	hands [][]int32
	rows  batch.Batch
}

func (o *overflow) add(turn Turn, rows *batch.Batch, keys *batch.Column, d *dealer) error {
	d.hands = slices.Grow(d.hands[:0], len(o.piles))[:len(o.piles)]
	for i := range d.hands {
		d.hands[i] = d.hands[i][:0]
	}
	for row := range keys.Len {
		i, _ := bits.Mul64(xxh3.Hash(keys.Bytes(row)), uint64(len(o.piles)))
		d.hands[i] = append(d.hands[i], int32(row))
	}
	d.rows.Len, d.rows.Columns = rows.Len, d.rows.Columns[:0]
	for _, column := range o.columns {
		d.rows.Columns = append(d.rows.Columns, rows.Columns[column])
	}
	if err := turn.AwaitTurn(); err != nil {
		return err
	}
	for i, hand := range d.hands {
		p := &o.piles[i]
		if p.pending.AppendRows(&d.rows, hand); p.pending.Size() > o.blockSize {
			if err := o.write(p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *overflow) write(p *pile) error {
	if p.pending.Len == 0 {
		return nil
	}
	block, err := o.file.Write(&p.pending, &o.buffer)
	p.blocks = append(p.blocks, block)
	p.pending.Clear()
	return err
}

// replay groups the piles, each in one table, and leaves the tables empty.
func (o *overflow) replay(ctx context.Context) error {
	if !o.open {
		return nil
	}
	for i := range o.piles {
		if err := o.write(&o.piles[i]); err != nil {
			return err
		}
		o.piles[i].pending = batch.Batch{}
	}
	o.allowance.Release()
	var claimed atomic.Int64
	workers, ctx := errgroup.WithContext(ctx)
	for range o.grouping.env.Workers() {
		t := o.grouping.newTable(o.grouping.env.Workers())
		workers.Go(func() (err error) {
			var buffer spill.Buffer
			for i := claimed.Add(1); err == nil && int(i) <= len(o.piles); i = claimed.Add(1) {
				err = o.replayPile(ctx, t, o.piles[i-1].blocks, &buffer)
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	return o.close()
}

func (o *overflow) replayPile(ctx context.Context, t *Table, blocks []spill.Block, buffer *spill.Buffer) error {
	rows := batch.Batch{Columns: make([]*batch.Column, slices.Max(o.columns)+1)}
	for _, block := range blocks {
		kept, err := o.file.Read(block, buffer)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for i, column := range o.columns {
			rows.Columns[column] = kept.Columns[i]
		}
		rows.Len = kept.Len
		if err := t.add(o.latest+1, &rows); err != nil {
			return err
		}
	}
	return t.flush()
}

func (o *overflow) close() error {
	o.allowance.Release()
	return o.file.Close()
}
