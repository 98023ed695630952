package aggregate

import (
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/sorter"
)

// cursor is one worker's reader of a finished grouping.
type cursor struct {
	grouping  *Grouping
	sorted    *sorter.Cursor
	codec     *record.Codec
	states    *states
	ids       []int32
	firstRows []int32
	out       batch.Batch
	seen      batch.Column // of a saved blob, which a result does not need
}

// newCursor returns one of the cursors that, between them, read every group in key order.
func (g *Grouping) newCursor() *cursor {
	c := &cursor{grouping: g, sorted: g.sorter.NewCursor(sorter.WholeGroups), states: g.newStates()}
	c.codec = record.NewCodec(g.sortedKinds(c.states))
	for range len(g.keys) + len(g.calls) {
		c.out.Columns = append(c.out.Columns, &batch.Column{})
	}
	return c
}

// Claim takes the next groups, while no other cursor does.
func (c *cursor) Claim() (bool, error) { return c.sorted.Claim() }

// Rows returns the claimed groups, borrowed until the next Claim. With an
// error it returns those before the first that fails.
func (c *cursor) Rows() (*batch.Batch, error) {
	records := c.sorted.Read()
	g, partial := c.grouping, c.codec.Unpack(records)
	if g.home != nil {
		return c.rowsOf(g.home, batch.Values[int32](partial.Columns[0]), func(i int) []byte { return record.Key(records.Bytes(i)) })
	}
	c.findGroups(partial)
	c.takeFirsts(partial.Columns, c.firstRows, func(i int) []byte { return record.Key(records.Data[records.Offsets[c.firstRows[i]]:]) })
	c.states.load(c.ids, partial)
	return c.upTo(c.finish())
}

// rowsOf is like Rows for complete groups of a table. Encoded returns the key of the i-th of them.
func (c *cursor) rowsOf(t *Table, groups []int32, encoded func(i int) []byte) (*batch.Batch, error) {
	c.takeFirsts(t.firsts.Columns, groups, encoded)
	c.states.groups, c.states.words = len(groups), t.states.appendWords(c.states.words[:0], groups)
	sound, err := c.finish()
	for i, call := range t.states.calls {
		if call.blobs != nil {
			call.blobs.save(groups, []*batch.Column{c.out.Columns[len(c.grouping.keys)+i], &c.seen})
		}
	}
	return c.upTo(sound, err)
}

// upTo returns the rows, without those from a failed group on.
func (c *cursor) upTo(sound int, err error) (*batch.Batch, error) {
	if err == nil {
		return &c.out, nil
	}
	rows := &batch.Batch{}
	rows.AppendRange(&c.out, 0, sound)
	return rows, err
}

// takeFirsts starts the rows, with the keys and the results of First.
func (c *cursor) takeFirsts(firsts []*batch.Column, rows []int32, encoded func(i int) []byte) {
	c.out.Len = len(rows)
	c.takeKeys(firsts, rows, encoded)
	keys := len(c.grouping.keys)
	firsts = firsts[keys:]
	for i, call := range c.grouping.calls {
		if call.Function == First {
			c.out.Columns[keys+i].Take(firsts[0], rows)
			firsts = firsts[1:]
		}
	}
}

// finish adds the results of the states in hand, and counts the groups before the first
// that fails. That one is reported, so that the error is the same wherever a morsel ends.
func (c *cursor) finish() (sound int, failure error) {
	g, sound := c.grouping, c.out.Len
	for call, out := range c.out.Columns[len(g.keys):] {
		if g.calls[call].Function == First {
			continue
		}
		out.Reset(g.results[call].Kind(), 0)
		if err := c.states.result(call, out); err != nil && out.Len < sound {
			sound, failure = out.Len, fmt.Errorf("column %s: %w%s", g.calls[call].Name, err, c.describe(out.Len))
		}
	}
	return sound, failure
}

// describe ends a message with the key of a claimed group, if groups have keys.
func (c *cursor) describe(group int) string {
	parts := slices.Clone(c.grouping.keys)
	if len(parts) == 0 {
		return ""
	}
	for i := range parts {
		parts[i].Column = i
	}
	return "; the group has " + key.Describe(parts, &c.out, group)
}

// findGroups gives each partial row its group, and each group the partial row
// that has its first row.
func (c *cursor) findGroups(partial *batch.Batch) {
	c.firstRows, c.ids = append(c.firstRows[:0], c.sorted.Starts()...), c.ids[:0]
	id := -1
	for row := range int32(partial.Len) {
		if id+1 < len(c.firstRows) && c.firstRows[id+1] == row {
			id++
		}
		c.ids = append(c.ids, int32(id))
	}
	if !c.grouping.placed {
		return
	}
	places := batch.Values[batch.Int128](partial.Columns[len(c.grouping.firsts)])
	for row, id := range c.ids {
		if decimal.Less(places[row], places[c.firstRows[id]]) {
			c.firstRows[id] = int32(row)
		}
	}
}
