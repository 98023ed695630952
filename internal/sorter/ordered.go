package sorter

import (
	"bytes"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Ordered holds the batches of an input, as columns, for as long as they come in key order.
type Ordered struct {
	// spool has each batch with one more column, which marks the rows whose key is not that of the row before.
	spool   *spill.Spool
	batches []heldBatch
	rows    int
	ended   atomic.Bool
	giveUp  func(rows *batch.Batch) error
}

type heldBatch struct {
	lastKey  []byte
	firstRow int
	// continued says that its first key is the last of the batch before.
	continued bool
}

// NewOrdered returns an empty holder. A batch that turns out to be out of order
// only when its turn has come is then passed to giveUp.
func NewOrdered(env stage.Env, giveUp func(rows *batch.Batch) error) *Ordered {
	return &Ordered{spool: spill.NewSpool(env), giveUp: giveUp}
}

// Holder is one worker's way to add batches.
type Holder struct {
	ordered *Ordered
	unique  bool
	changes batch.Column
	marked  batch.Batch
	buffer  spill.Buffer
}

// NewHolder returns a holder. If keys must be unique, one that repeats ends the order.
func (o *Ordered) NewHolder(unique bool) *Holder { return &Holder{ordered: o, unique: unique} }

// Hold takes rows, unless it sees at once that they or earlier ones are out of order.
func (h *Holder) Hold(t stage.Task, keys *batch.Column, rows *batch.Batch) (held bool, err error) {
	const longestKey = 1 << 10 // since one of each batch is kept outside the budget
	o := h.ordered
	if o.ended.Load() {
		return false, nil
	}
	h.changes.Reset(schema.KindBool, rows.Len)
	changes, last := batch.Values[bool](&h.changes), keys.Bytes(rows.Len-1)
	if len(last) > longestKey || !ascends(keys, changes) || h.unique && slices.Contains(changes, false) {
		return false, t.InOrder(func() error { o.End(); return nil })
	}
	h.marked.Len, h.marked.Columns = rows.Len, append(append(h.marked.Columns[:0], rows.Columns...), &h.changes)
	copied, err := o.spool.Copy(&h.marked, &h.buffer)
	if err != nil {
		return false, err
	}
	first, last, count := slices.Clone(keys.Bytes(0)), slices.Clone(last), rows.Len
	return true, t.InOrder(func() error {
		order := 1
		if n := len(o.batches); n > 0 {
			order = bytes.Compare(first, o.batches[n-1].lastKey)
		}
		if o.ended.Load() || order < 0 || order == 0 && h.unique {
			return o.refuse(copied)
		}
		o.spool.Queue(copied)
		o.batches, o.rows = append(o.batches, heldBatch{last, o.rows, order == 0}), o.rows+count
		return nil
	})
}

// End refuses all batches whose turn is yet to come.
func (o *Ordered) End() { o.ended.Store(true) }

func (o *Ordered) refuse(copied spill.Copy) error {
	o.End()
	marked, err := copied.Read(&spill.Buffer{})
	if err != nil {
		return err
	}
	rows, _ := unmark(marked)
	return o.giveUp(rows)
}

func unmark(marked *batch.Batch) (rows *batch.Batch, changes []bool) {
	last := len(marked.Columns) - 1
	return &batch.Batch{Len: marked.Len, Columns: marked.Columns[:last:last]}, batch.Values[bool](marked.Columns[last])
}

// ascends reports whether no key is less than the one before, and marks the first and those that are greater.
func ascends(keys *batch.Column, changes []bool) bool {
	before := key.Word(keys.Bytes(0))
	changes[0] = true
	for row := 1; row < len(changes); row++ {
		k := keys.Bytes(row)
		word := key.Word(k)
		if word < before {
			return false
		}
		if changes[row] = word != before; len(k) > 8 && word == before {
			order := bytes.Compare(k, keys.Bytes(row-1))
			if changes[row] = order > 0; order < 0 {
				return false
			}
		}
		before = word
	}
	return true
}

// Len returns the number of batches.
func (o *Ordered) Len() int { return len(o.batches) }

// Rows returns the number of rows.
func (o *Ordered) Rows() int { return o.rows }

// Find returns the first batch that has a key or a greater one, or else Len.
func (o *Ordered) Find(k []byte) int {
	return sort.Search(len(o.batches), func(i int) bool { return bytes.Compare(o.batches[i].lastKey, k) >= 0 })
}

// Batch returns a batch, borrowed until the buffer's next use, and the number of rows before it.
func (o *Ordered) Batch(i int, into *spill.Buffer) (rows *batch.Batch, firstRow int, err error) {
	marked, err := o.spool.Batch(i, into)
	if err != nil {
		return nil, 0, err
	}
	rows, _ = unmark(marked)
	return rows, o.batches[i].firstRow, nil
}

// Close frees the memory and the disk space.
func (o *Ordered) Close() error {
	o.batches, o.rows = nil, 0
	return o.spool.Close()
}
