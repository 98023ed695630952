package change

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/schema"
)

// Dimension describes a slowly changing dimension. Its rows are replayed sorted
// by business key, each key's rows of the table before its incoming ones. Both
// sorts of row have the table's columns first.
type Dimension struct {
	Link   string
	Schema *schema.Schema
	Keys   []key.Part
	// Overwritten (type 1) and Versioned (type 2) are the columns that are compared.
	Overwritten, Versioned []int
	Surrogate              int
	// Flag, Effective and Expiry are columns, or -1. An incoming row has in them
	// what a new current row gets.
	Flag, Effective, Expiry int
	// Current and Expired are the two values of Flag, and Open is the Expiry of a current row.
	Current, Expired, Open *batch.Column
	// OnlyTwoFlags refuses a Flag that is neither. Otherwise it marks an expired row.
	OnlyTwoFlags bool
	// AsOf is the column, after the table's, that has the Expiry of the row that
	// an incoming one replaces.
	AsOf int
	// Whole also gives the rows that do not change.
	Whole bool
}

// history replays the rows of a dimension, one at a time.
type history struct {
	Dimension

	overwritten, versioned comparer
	effective              comparer
	marks                  *marks
	narrow                 *cast.Cast
	lastKey                int64
	keys                   batch.Column
	// The pool has the next surrogate keys from nextKeyAt on, keysLeft of them, and then usedUp is the error.
	nextKeyAt, keysLeft int32
	usedUp              error

	rows *batch.Batch
	// A row of the table is a place in each column of pool, so no value moves until
	// all are taken at once. The pool starts with the loaded rows.
	pool, carried, out batch.Batch
	expiredAt, asOfAt  int32
	current            []int32 // empty if the key has no current row
	changed            bool
	emitted            [][]int32 // by column
}

// comparer tells whether some columns of a row differ from the current row's.
type comparer struct {
	encoder *key.Encoder
	values  *batch.Column
	// current lies in values until it is kept.
	current, kept []byte
}

func (c *comparer) differs(row int) bool  { return !bytes.Equal(c.values.Bytes(row), c.current) }
func (c *comparer) precedes(row int) bool { return bytes.Compare(c.values.Bytes(row), c.current) < 0 }
func (c *comparer) adopt(row int)         { c.current = c.values.Bytes(row) }

func (c *comparer) keep() {
	c.kept = append(c.kept[:0], c.current...)
	c.current = c.kept
}

// newHistory returns a history whose new surrogate keys follow lastKey.
func (d Dimension) newHistory(lastKey int64) (*history, error) {
	h := &history{Dimension: d, lastKey: lastKey, carried: *batch.New(d.Schema), out: *batch.New(d.Schema)}
	h.emitted = make([][]int32, len(d.Schema.Fields))
	h.overwritten.encoder, h.versioned.encoder = key.NewEncoder(key.Of(d.Schema, d.Overwritten...)), key.NewEncoder(key.Of(d.Schema, d.Versioned...))
	var dated []int
	if d.Effective >= 0 && d.Schema.Fields[d.Effective].Kind() != schema.KindText { // text need not sort as dates do
		dated = []int{d.Effective}
	}
	h.effective.encoder = key.NewEncoder(key.Of(d.Schema, dated...))
	h.marks = d.newMarks()
	var err error
	h.narrow, err = cast.New(&schema.Field{Type: schema.BigInt}, d.Schema.Fields[d.Surrogate])
	return h, err
}

// load gives the history its next rows. [history.unload] must come before they are reused.
func (h *history) load(rows *batch.Batch) {
	h.rows, h.effective.values = rows, h.effective.encoder.Encode(rows)
	h.overwritten.values, h.versioned.values = h.overwritten.encoder.Encode(rows), h.versioned.encoder.Encode(rows)
	h.marks.load(rows)

	h.pool.Len = 0
	h.pool.AppendRange(&batch.Batch{Columns: rows.Columns[:len(h.Schema.Fields)]}, 0, rows.Len)
	for column := range h.current {
		h.current[column] = h.add(column, h.carried.Columns[column])
	}
	if h.Flag >= 0 {
		h.expiredAt = h.add(h.Flag, h.Expired)
	}
	if h.Expiry >= 0 {
		h.asOfAt = h.add(h.Expiry, rows.Columns[h.AsOf])
	}
	h.addKeys(int(min(int64(rows.Len), math.MaxInt64-h.lastKey)))
}

var errUsedUp = errors.New("the surrogate keys are used up")

// addKeys puts the next surrogate keys in the pool.
func (h *history) addKeys(n int) {
	h.keys.Reset(schema.KindInt64, n)
	keys := batch.Values[int64](&h.keys)
	for i := range keys {
		keys[i] = h.lastKey + 1 + int64(i)
	}
	values, faults := h.narrow.Apply(&h.keys, nil)
	if h.nextKeyAt, h.keysLeft, h.usedUp = h.add(h.Surrogate, values), int32(n), errUsedUp; len(faults) > 0 {
		h.keysLeft, h.usedUp = int32(faults[0].Row), fmt.Errorf("%w: %s", errUsedUp, faults[0])
	}
}

// add puts values in the pool, and returns the place of the first.
func (h *history) add(column int, values *batch.Column) int32 {
	h.pool.Columns[column].AppendRange(values, 0, values.Len)
	return int32(h.pool.Columns[column].Len - values.Len)
}

// unload copies what the history still needs of its rows. It returns the table's
// new and changed rows since its last call, borrowed until the next.
func (h *history) unload() *batch.Batch {
	for column := range h.current {
		h.carried.Columns[column].Take(h.pool.Columns[column], h.current[column:column+1])
	}
	h.overwritten.keep()
	h.versioned.keep()
	h.effective.keep()

	h.out.Len = len(h.emitted[0])
	for column, values := range h.pool.Columns {
		h.out.Columns[column].Take(values, h.emitted[column])
		h.emitted[column] = h.emitted[column][:0]
	}
	return &h.out
}

func (h *history) hasCurrent() bool { return len(h.current) > 0 }

func (h *history) makeCurrent(row int) {
	for range h.emitted {
		h.current = append(h.current, int32(row))
	}
	h.effective.adopt(row)
}

func (h *history) emitCurrent() {
	for column, place := range h.current {
		h.emitted[column] = append(h.emitted[column], place)
	}
}

// endKey must come after the last row of each business key.
func (h *history) endKey() {
	if h.changed || h.Whole {
		h.emitCurrent()
	}
	h.current = h.current[:0]
}

// appendSurrogate adds the current row's surrogate key to a column.
func (h *history) appendSurrogate(to *batch.Column) {
	place := int(h.current[h.Surrogate])
	to.AppendRange(h.pool.Columns[h.Surrogate], place, place+1)
}

func (h *history) adopt(row int, changed bool) {
	h.overwritten.adopt(row)
	h.versioned.adopt(row)
	h.changed = changed
}

// existing replays a row of the table.
func (h *history) existing(row int) error {
	switch open := h.marks.isCurrent(row); {
	case open && h.hasCurrent():
		return fmt.Errorf("link %s has two current rows with %s", h.Link, key.Describe(h.Keys, h.rows, row))
	case open:
		h.makeCurrent(row)
		h.adopt(row, false)
	case h.OnlyTwoFlags && !h.marks.isExpired(row):
		return fmt.Errorf("link %s has a row with %s, which is neither current nor expired; set current_value and expired_value",
			h.Link, key.Describe(slices.Concat(h.Keys, key.Of(h.Schema, h.Flag)), h.rows, row))
	case h.Whole:
		for column := range h.emitted {
			h.emitted[column] = append(h.emitted[column], int32(row))
		}
	}
	return nil
}

// incoming replays an incoming row.
func (h *history) incoming(row int) (err error) {
	switch {
	case !h.hasCurrent():
		h.makeCurrent(row)
		err = h.number()
	case h.versioned.differs(row):
		if h.effective.precedes(row) && !h.rows.Columns[h.Effective].IsNull(row) {
			since := key.Of(h.Schema, h.Effective)
			return fmt.Errorf("a change with %s is older than the current row, with %s; sort the input by as_of, and leave out old changes",
				key.Describe(slices.Concat(h.Keys, since), h.rows, row), key.Describe(since, &h.pool, int(h.current[h.Effective])))
		}
		h.effective.adopt(row)
		if h.Flag >= 0 {
			h.current[h.Flag] = h.expiredAt
		}
		if h.Expiry >= 0 {
			h.current[h.Expiry] = h.asOfAt + int32(row)
		}
		h.emitCurrent()
		h.take(row, h.Versioned)
		h.take(row, h.Overwritten)
		h.take(row, []int{h.Flag, h.Effective, h.Expiry})
		err = h.number()
	case h.overwritten.differs(row):
		h.take(row, h.Overwritten)
	default:
		return nil
	}
	h.adopt(row, true)
	return err
}

func (h *history) take(row int, columns []int) {
	for _, column := range columns {
		if column >= 0 {
			h.current[column] = int32(row)
		}
	}
}

// number gives the current row the next surrogate key.
func (h *history) number() error {
	if h.keysLeft == 0 {
		return h.usedUp
	}
	h.current[h.Surrogate] = h.nextKeyAt
	h.lastKey, h.nextKeyAt, h.keysLeft = h.lastKey+1, h.nextKeyAt+1, h.keysLeft-1
	return nil
}
