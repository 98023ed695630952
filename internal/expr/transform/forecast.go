package transform

import (
	"cmp"
	"context"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/narrow"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// forecast tells how many turns a row takes without taking them.
type forecast struct {
	// source is the last turn as a BIGINT or, with a splitter, the text that has a part for each turn.
	source      *typed.Node
	newSplitter func() typed.Splitter
}

// forecast knows the loops without variables that run while "$iteration <= n", or while a part
// such as "word(s, $iteration) IS NOT NULL". It returns nil for all others.
func (b *Builder) forecast(loop loopPlan, while string) *forecast {
	var f forecast
	check := func(part syntax.Node) *typed.Node {
		n, err := b.scope.Check(while, part)
		if err != nil { // the condition has reported it
			return typed.Null(schema.Field{})
		}
		return n
	}
	tree, _ := syntax.Parse(while)
	switch n := tree.(type) {
	case *syntax.Binary:
		if last := check(n.Y); n.Op == "<=" && check(n.X).ColumnIndex() == loop.counter.slot && last.Kind().IsInteger() && len(loop.tested) == 0 {
			f.source, _ = operator.ToInteger(last)
		}
	case *syntax.IsNull:
		if n.Not && len(loop.tested) == 1 && check(n.X).ColumnIndex() == loop.tested[0].slot {
			f.source, f.newSplitter = loop.tested[0].value.Splits(loop.counter.slot)
		}
	}
	if f.source == nil || len(loop.cells) > 0 || f.source.Effect() != typed.Pure || f.source.Reads(loop.varies) {
		return nil
	}
	return &f
}

// forecaster makes the turns of a loop in their final order at once. It leaves to the looper a batch in
// which a row fails or is long.
type forecaster struct {
	*looper
	source *typed.Evaluator
	split  typed.Splitter

	// turns has, for each row and then for the end, how many come before it.
	turns []int
	parts batch.Column
}

func (l *looper) newForecaster() *forecaster {
	f := &forecaster{looper: l, source: typed.NewEvaluator(l.forecast.source)}
	if l.forecast.newSplitter != nil {
		f.split = l.forecast.newSplitter()
	}
	return f
}

// count fills turns, and reports whether every row's are known, within the limit, and not too much to copy.
func (f *forecaster) count(ctx context.Context, in *rows) bool {
	source, failures := f.source.Eval(ctx, &in.Batch)
	if len(failures) > 0 {
		return false
	}
	f.turns = slices.Grow(f.turns[:0], in.Len+1)[:in.Len+1]
	turns := f.turns
	if f.split != nil {
		f.split(source, &f.parts, turns[1:])
	} else {
		for row, last := range batch.Values[int64](source) {
			if source.IsNull(row) {
				last = 0
			}
			turns[row+1] = turns[row] + int(min(max(last, 0), mostForecast+1))
		}
	}
	most := 0
	for row := range in.Len {
		most = max(most, turns[row+1]-turns[row])
	}
	longest := 0
	for column := range f.expanded.texts(in) {
		longest += narrow.Longest(column)
	}
	return most <= min(f.limit, mostForecast) && min(turns[in.Len], f.batchRows+most)*longest <= 2*mostBytes
}

// mostForecast keeps the sum of a batch's turns from overflowing, whatever the limit.
const mostForecast = 1 << 30

func (f *forecaster) run(t stage.Task, in *rows) error {
	if !f.count(t.Context(), in) {
		return f.looper.run(t, in)
	}
	for first, end := 0, 0; f.turns[first] < f.turns[in.Len]; first = end {
		if first > 0 {
			if err := t.Flush(); err != nil {
				return err
			}
		}
		end, _ = slices.BinarySearch(f.turns[:in.Len], f.turns[first]+f.batchRows)
		if err := cmp.Or(t.Context().Err(), f.next(t, f.expand(in, first, end))); err != nil {
			return err
		}
	}
	return nil
}

// expand returns the turns of some rows.
func (f *forecaster) expand(in *rows, first, end int) *rows {
	from, to := f.turns[first], f.turns[end]
	// The row of a turn is the count of rows that have ended by then, which needs no branch.
	list := slices.Grow(f.picked[:0], to-from+1)[:to-from+1]
	clear(list)
	for _, turn := range f.turns[first+1 : end+1] {
		list[turn-from]++
	}
	f.picked = list[:to-from]
	for i, row := 0, int32(first); i < to-from; i++ {
		row += list[i]
		list[i] = row
	}
	out := f.expanded.take(in, f.picked)
	for i, slot := range f.slots {
		column := f.recorded.Columns[i]
		if out.Columns[slot] = column; slot != f.counter.slot {
			column.Reset(schema.KindText, 0)
			column.AppendRange(&f.parts, from, to)
			continue
		}
		column.Reset(schema.KindInt64, out.Len)
		iterations := batch.Values[int64](column)
		for turn, row := range f.picked {
			iterations[turn] = int64(from + turn - f.turns[row] + 1)
		}
	}
	return out
}
