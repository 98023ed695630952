// Package distinct keeps the first or the last row of each key, in input order.
//
// A hash table has the keys seen so far, and the first row of a new key goes on
// at once. Rows whose fate is open wait in a spool: all of them if the last is
// kept, and otherwise those that come once the table has outgrown memory. A
// full table moves to a sorter, which in the end names the rows to keep. Until
// then, the spool is thinned whenever most of its rows have been superseded.
package distinct

import (
	"context"
	"errors"
	"math/bits"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hashtable"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

const tableShare, sortShare = 0.4, 0.25

// Operator removes duplicates.
type Operator struct {
	env   stage.Env
	parts []key.Part
	last  bool

	allowance *spill.Allowance
	table     *hashtable.Table
	probe     hashtable.Probe
	// winners has, for each key in the table, the number of its row among those
	// that wait, counted from 1. It is 0 for a row that has gone on.
	winners []int64
	sorter  *sorter.Sorter
	spilled bool

	waiting *spill.Spool
	starts  []int64 // the number of each waiting batch's first row
	rows    int64   // that wait
	kept    []uint64
}

// New returns an operator that keeps each key's first row, or its last.
func New(env stage.Env, parts []key.Part, last bool) *Operator {
	return &Operator{
		env: env, parts: parts, last: last, allowance: spill.NewAllowance(env, tableShare), table: hashtable.New(),
		sorter: sorter.New(env, sortShare), waiting: spill.NewSpool(env),
	}
}

// NewProcessor returns one worker's processor.
func (o *Operator) NewProcessor(int) (stage.Processor, error) {
	encoder := key.NewEncoder(o.parts)
	if o.last {
		return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error { return o.takeAll(t, encoder.Encode(in), in) }), nil
	}
	var firsts batch.Batch
	var from []int32
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		keys := encoder.Encode(in)
		if err := t.AwaitTurn(); err != nil {
			return err
		}
		if _, err := o.insert(keys); err != nil {
			return err
		}
		from = append(from[:0], o.probe.Added...)
		if firsts.Take(in, from); !o.spilled {
			t.Emit(0, &firsts, from)
			return nil
		}
		for row := range from {
			o.winners = append(o.winners, o.rows+1+int64(row))
		}
		return o.wait(&firsts)
	}), nil
}

// insert returns the numbers of the keys.
func (o *Operator) insert(keys *batch.Column) ([]int32, error) {
	if o.table.Full() || !o.allowance.Covers(2*o.table.Size()+8*cap(o.winners)) {
		if err := o.spillTable(); err != nil {
			return nil, err
		}
	}
	return o.table.Insert(keys, &o.probe), nil
}

var spareKeys = sync.Pool{New: func() any { return batch.NewColumn(schema.KindBytes) }}

// takeAll makes all rows wait, as any may be the last of its key. If they fit in memory, the worker need not wait for their turn.
func (o *Operator) takeAll(t stage.Task, keys *batch.Column, in *batch.Batch) error {
	if held, ok := o.waiting.Hold(in); ok {
		copied := spareKeys.Get().(*batch.Column)
		copied.Reset(schema.KindBytes, 0)
		copied.AppendRange(keys, 0, keys.Len)
		return t.InOrder(func() error {
			defer spareKeys.Put(copied)
			o.waiting.Queue(held)
			return o.supersede(copied)
		})
	}
	if err := t.AwaitTurn(); err != nil {
		return err
	}
	if err := o.waiting.Add(in); err != nil {
		return err
	}
	return o.supersede(keys)
}

// supersede makes the rows that were queued last the winners of their keys.
func (o *Operator) supersede(keys *batch.Column) error {
	ids, err := o.insert(keys)
	if err != nil {
		return err
	}
	o.winners = hugepage.Extend(o.winners, o.table.Len())
	winners, first := o.winners, o.rows+1
	for row, id := range ids {
		winners[id] = first + int64(row)
	}
	o.count(keys.Len)
	return o.thin()
}

func (o *Operator) count(rows int) {
	if rows > 0 {
		o.starts = append(o.starts, o.rows+1)
		o.rows += int64(rows)
	}
}

func (o *Operator) wait(rows *batch.Batch) error {
	o.count(rows.Len)
	return o.waiting.Add(rows)
}

// thin drops the waiting rows that cannot be kept, if they are enough to pay for copying the rest.
func (o *Operator) thin() error {
	const leastBatches, leastForEachKey = 64, 4
	if o.spilled || o.rows < int64(max(leastBatches*o.env.BatchRows(), leastForEachKey*len(o.winners))) {
		return nil
	}
	o.keepWinners()
	before := make([]int64, len(o.kept)) // how many are kept before each word
	for i, word := range o.kept[:len(o.kept)-1] {
		before[i+1] = before[i] + int64(bits.OnesCount64(word))
	}
	for id, number := range o.winners {
		o.winners[id] = before[number/64] + int64(bits.OnesCount64(o.kept[number/64]<<(63-number%64)))
	}
	// The survivors go round to the end of the spool, into the space of those before them.
	starts := o.starts
	o.starts, o.rows = nil, 0
	var buffer spill.Buffer
	var survivors gatherer
	for i, first := range starts {
		in, err := o.waiting.Batch(0, &buffer)
		if err != nil {
			return err
		}
		survivors.gather(in, first, o.kept)
		if err = o.waiting.DropFirst(); err != nil {
			return err
		}
		if out := &survivors.out; i == len(starts)-1 || out.Len >= o.env.BatchRows() || out.Size() >= spill.BlockSize(o.env) {
			if err := o.wait(out); err != nil {
				return err
			}
			out.Clear()
		}
	}
	return nil
}

func (o *Operator) keep(number int64) { o.kept[number/64] |= 1 << (number % 64) }

// keepWinners marks the rows that the table names, and no others.
func (o *Operator) keepWinners() {
	o.kept = make([]uint64, o.rows/64+1)
	for _, number := range o.winners {
		o.keep(number)
	}
}

func newWinnerCodec() *record.Codec { return record.NewCodec([]schema.Kind{schema.KindInt64}) }

func (o *Operator) spillTable() error {
	codec, winners := newWinnerCodec(), &batch.Column{}
	var records batch.Column
	err := o.table.EachPage(func(keys *batch.Column, first int) error {
		winners.Reset(schema.KindInt64, keys.Len)
		clear(winners.Data)
		copy(batch.Values[int64](winners), o.winners[min(first, len(o.winners)):])
		codec.Pack(keys, record.AsBatch(winners), &records)
		return o.sorter.Add(&records)
	})
	o.table, o.winners, o.spilled = hashtable.New(), o.winners[:0], true
	return err
}

// Finish decides which of the waiting rows are kept.
func (o *Operator) Finish(context.Context, int) error {
	defer func() {
		o.table, o.winners = nil, nil
		o.allowance.Release()
	}()
	if !o.spilled {
		o.keepWinners()
		return nil
	}
	if err := o.spillTable(); err != nil {
		return err
	}
	o.kept = make([]uint64, o.rows/64+1)
	var winner int64
	codec := newWinnerCodec()
	err := o.sorter.Each(func(records *batch.Column, starts []int32) error {
		for row := range records.Len {
			first := len(starts) > 0 && int(starts[0]) == row
			if first {
				o.keep(winner)
				starts = starts[1:]
			}
			if first || o.last {
				winner = codec.Number(records.Bytes(row))
			}
		}
		return nil
	})
	o.keep(winner)
	return errors.Join(err, o.sorter.Close())
}

// NewReader returns one worker's reader of the rows that waited.
func (o *Operator) NewReader() (stage.Reader, error) {
	return &reader{Cursor: o.waiting.NewCursor(), operator: o}, nil
}

type reader struct {
	*spill.Cursor
	gatherer
	operator *Operator
}

func (r *reader) Read(t stage.Task) error {
	in, err := r.Rows()
	if err != nil {
		return err
	}
	r.out.Clear()
	r.gather(in, r.operator.starts[r.Index()], r.operator.kept)
	t.Emit(0, &r.out, nil)
	return nil
}

// gatherer collects the rows that are kept.
type gatherer struct {
	rows []int32
	out  batch.Batch
}

// gather takes a waiting batch and the number of its first row.
func (g *gatherer) gather(in *batch.Batch, first int64, kept []uint64) {
	g.rows = g.rows[:0]
	for at, end := first&^63, first+int64(in.Len); at < end; at += 64 {
		for word := kept[at/64]; word != 0; word &= word - 1 {
			if number := at + int64(bits.TrailingZeros64(word)); number >= first && number < end {
				g.rows = append(g.rows, int32(number-first))
			}
		}
	}
	g.out.AppendRows(in, g.rows)
}

// Close frees the memory and the disk space.
func (o *Operator) Close() error {
	o.allowance.Release()
	return errors.Join(o.sorter.Close(), o.waiting.Close())
}
