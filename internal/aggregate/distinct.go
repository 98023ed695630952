package aggregate

import (
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/schema"
)

// A call on distinct values has an inner grouping, by the key and the value. Whole numbers
// are grouped by all but their lowest six bits, and a group has a set of those as one word.
// So ids and dates, which lie close together, make up to 64 times fewer groups.

const setBits = 6

var setField = &schema.Field{Type: schema.BigInt, Nullable: true}

func (c Call) takesSets() bool {
	kind := c.Field.Kind()
	return (kind.IsInteger() || kind == schema.KindDate) && kind.Width() >= 4
}

// newInner returns the inner grouping of a call.
func (g *Grouping) newInner(c Call) *Grouping {
	var calls []Call
	value := key.Part{Column: c.Column, Field: c.Field}
	if c.takesSets() {
		value.Column = slices.Max(columnsOf(g.keys, g.calls)) + 1
		calls = []Call{{Function: union, Column: value.Column + 1, Field: setField}}
	}
	inner := newGrouping(g.env, append(slices.Clone(g.keys), value), calls, g.share)
	inner.anyOrder = !g.ordered
	return inner
}

func newUnion() fixed {
	return &cells[int64]{
		take: func(groups lane, ids []int32, values *batch.Column) {
			for row, set := range batch.Values[int64](values)[:len(ids)] {
				*cell[int64](groups, ids[row]) |= set
			}
		},
		combine: func(into, other *int64) { *into |= *other },
		finish:  func(word *int64, out *batch.Column, row int) error { return set(out, row, *word) },
	}
}

// sets is a table's scratch space for turning numbers into sets and back.
type sets struct {
	rows           batch.Batch
	numbers, words batch.Column
	ids            []int32
}

// addInner passes rows to the table of a call's inner grouping.
func (t *Table) addInner(call int, turn Turn, rows *batch.Batch) error {
	c, inner, s := t.grouping.calls[call], t.distinct[call], &t.sets
	if !c.takesSets() {
		return inner.Add(turn, rows)
	}
	values := rows.Columns[c.Column]
	s.numbers.Reset(values.Kind, rows.Len)
	s.numbers.CopyNulls(values)
	if s.words.Reset(schema.KindInt64, rows.Len); values.Kind.Width() == 4 {
		split[uint32](s, values)
	} else {
		split[uint64](s, values)
	}
	width := inner.grouping.calls[0].Column - 1
	s.rows.Len, s.rows.Columns = rows.Len, append(append(s.rows.Columns[:0], rows.Columns[:width]...), &s.numbers, &s.words)
	return inner.Add(turn, &s.rows)
}

// split gives a NULL the empty set.
func split[T uint32 | uint64](s *sets, values *batch.Column) {
	in := batch.Values[T](values)
	numbers, words := batch.Values[T](&s.numbers)[:len(in)], batch.Values[uint64](&s.words)[:len(in)]
	for row, value := range in {
		numbers[row], words[row] = value>>setBits, bit.Valid(values.Valid, row)<<(value%64)
	}
}

// members returns the numbers in some sets, each with the group of its set.
func (s *sets) members(ids []int32, numbers, words *batch.Column) ([]int32, *batch.Column) {
	count := 0
	for _, word := range batch.Values[uint64](words) {
		count += bits.OnesCount64(word)
	}
	s.ids = slices.Grow(s.ids[:0], count)[:count]
	if s.numbers.Reset(numbers.Kind, count); numbers.Kind.Width() == 4 {
		list[uint32](s, ids, numbers, words)
	} else {
		list[uint64](s, ids, numbers, words)
	}
	return s.ids, &s.numbers
}

func list[T uint32 | uint64](s *sets, ids []int32, numbers, words *batch.Column) {
	highs, out, at := batch.Values[T](numbers), batch.Values[T](&s.numbers), 0
	for row, word := range batch.Values[uint64](words) {
		for ; word != 0; word &= word - 1 {
			s.ids[at], out[at] = ids[row], highs[row]<<setBits|T(bits.TrailingZeros64(word))
			at++
		}
	}
}

// takeDistinct feeds a call the groups of its inner grouping.
func (g *Grouping) takeDistinct(ctx context.Context, call int, inner *Grouping) error {
	visitors := make([]Visitor, g.env.Workers())
	if g.ordered {
		visitors = visitors[:1]
	}
	for i := range visitors {
		table := g.newTable(len(visitors))
		visitors[i].Visit = func(groups *batch.Batch) error { return table.addDistinct(call, groups) }
	}
	if err := errors.Join(inner.Visit(ctx, visitors), inner.Close()); err != nil {
		return err
	}
	return g.flushTables()
}

// addDistinct takes groups of a call's inner grouping.
func (t *Table) addDistinct(call int, rows *batch.Batch) error {
	keys := t.grouping.keys
	spread := &batch.Batch{Len: rows.Len, Columns: make([]*batch.Column, slices.Max(append(key.Columns(keys), 0))+1)}
	for i, part := range keys {
		spread.Columns[part.Column] = rows.Columns[i]
	}
	ids := t.group(spread, nowhere)
	t.noteBlanks(spread)
	for i, first := range t.firsts.Columns {
		if i < len(keys) {
			t.addFirsts(i, rows.Columns[i])
		}
		for first.Len < t.keys.Len() {
			first.AppendNull()
		}
	}
	values := rows.Columns[len(keys)]
	if t.grouping.calls[call].takesSets() {
		ids, values = t.sets.members(ids, values, rows.Columns[len(keys)+1])
	}
	t.states.update(ids, argument{call, values})
	return t.fit(rows.Len)
}
