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

// History replays the rows of a dimension, one at a time.
type History struct {
	Dimension
	// Out gathers the table's new and changed rows. The caller clears it.
	Out *batch.Batch

	overwritten, versioned comparer
	effective              comparer
	marks                  *marks
	narrow                 *cast.Cast
	lastKey                int64

	rows  *batch.Batch
	table batch.Batch // the table's columns of rows
	// The current row, if there is one, is current or else the pending one of rows. Most are never changed, so never copied.
	current batch.Batch
	pending int
	changed bool
	key     batch.Column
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

// NewHistory returns a history whose new surrogate keys follow lastKey.
func (d Dimension) NewHistory(lastKey int64) (*History, error) {
	h := &History{Dimension: d, Out: batch.New(d.Schema), lastKey: lastKey, pending: -1}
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

// Load gives the history its next rows. [History.Unload] must come before they are reused.
func (h *History) Load(rows *batch.Batch) {
	h.table = batch.Batch{Len: rows.Len, Columns: rows.Columns[:len(h.Schema.Fields)]}
	h.rows, h.effective.values = rows, h.effective.encoder.Encode(rows)
	h.marks.load(rows)
	h.overwritten.values, h.versioned.values = h.overwritten.encoder.Encode(rows), h.versioned.encoder.Encode(rows)
}

// Unload copies what the history still needs of its rows.
func (h *History) Unload() {
	h.copyPending()
	h.overwritten.keep()
	h.versioned.keep()
	h.effective.keep()
}

func (h *History) copyPending() {
	if h.pending >= 0 {
		h.current.AppendRange(&h.table, h.pending, h.pending+1)
		h.pending = -1
	}
}

func (h *History) hasCurrent() bool { return h.current.Len > 0 || h.pending >= 0 }

// EndKey must come after the last row of each business key.
func (h *History) EndKey() {
	if h.pending >= 0 && h.Whole {
		h.Out.AppendRange(&h.table, h.pending, h.pending+1)
	} else if h.current.Len > 0 && (h.changed || h.Whole) {
		h.Out.AppendRange(&h.current, 0, 1)
	}
	h.current.Len, h.pending = 0, -1
}

// AppendSurrogate adds the current row's surrogate key to a column.
func (h *History) AppendSurrogate(to *batch.Column) {
	if h.pending >= 0 {
		to.AppendRange(h.table.Columns[h.Surrogate], h.pending, h.pending+1)
	} else {
		to.AppendRange(h.current.Columns[h.Surrogate], 0, 1)
	}
}

func (h *History) adopt(row int, changed bool) {
	h.overwritten.adopt(row)
	h.versioned.adopt(row)
	h.changed = changed
}

// Existing replays a row of the table.
func (h *History) Existing(row int) error {
	switch open := h.marks.isCurrent(row); {
	case open && h.hasCurrent():
		return fmt.Errorf("link %s has two current rows with %s", h.Link, key.Describe(h.Keys, h.rows, row))
	case open:
		h.pending = row
		h.adopt(row, false)
		h.effective.adopt(row)
	case h.OnlyTwoFlags && !h.marks.isExpired(row):
		return fmt.Errorf("link %s has a row with %s, which is neither current nor expired; set current_value and expired_value",
			h.Link, key.Describe(slices.Concat(h.Keys, key.Of(h.Schema, h.Flag)), h.rows, row))
	case h.Whole:
		h.Out.AppendRange(&h.table, row, row+1)
	}
	return nil
}

// Incoming replays an incoming row.
func (h *History) Incoming(row int) (err error) {
	switch {
	case !h.hasCurrent():
		h.current.AppendRange(&h.table, row, row+1)
		h.effective.adopt(row)
		err = h.number()
	case h.versioned.differs(row):
		h.copyPending()
		if h.effective.precedes(row) && !h.rows.Columns[h.Effective].IsNull(row) {
			since := key.Of(h.Schema, h.Effective)
			return fmt.Errorf("a change with %s is older than the current row, with %s; sort the input by as_of, and leave out old changes",
				key.Describe(slices.Concat(h.Keys, since), h.rows, row), key.Describe(since, &h.current, 0))
		}
		h.effective.adopt(row)
		if h.Flag >= 0 {
			h.set(h.Flag, h.Expired, 0)
		}
		if h.Expiry >= 0 {
			h.set(h.Expiry, h.rows.Columns[h.AsOf], row)
		}
		h.Out.AppendRange(&h.current, 0, 1)
		h.take(row, h.Versioned)
		h.take(row, h.Overwritten)
		h.take(row, []int{h.Flag, h.Effective, h.Expiry})
		err = h.number()
	case h.overwritten.differs(row):
		h.copyPending()
		h.take(row, h.Overwritten)
	default:
		return nil
	}
	h.adopt(row, true)
	return err
}

func (h *History) take(row int, columns []int) {
	for _, column := range columns {
		if column >= 0 {
			h.set(column, h.rows.Columns[column], row)
		}
	}
}

func (h *History) set(column int, from *batch.Column, row int) {
	h.current.Columns[column].Reset(from.Kind, 0)
	h.current.Columns[column].AppendRange(from, row, row+1)
}

// number gives the current row the next surrogate key.
func (h *History) number() error {
	if h.lastKey == math.MaxInt64 {
		return errors.New("the surrogate keys are used up")
	}
	h.lastKey++
	h.key.Reset(schema.KindInt64, 0)
	batch.Append(&h.key, h.lastKey)
	value, faults := h.narrow.Apply(&h.key, nil)
	if len(faults) > 0 {
		return fmt.Errorf("the surrogate keys are used up: %s", faults[0])
	}
	h.set(h.Surrogate, value, 0)
	return nil
}
