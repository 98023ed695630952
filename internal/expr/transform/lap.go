package transform

import (
	"context"
	"fmt"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

// lap takes some rows round a loop together. Each leaves once the condition no longer holds for it.
type lap struct {
	loopPlan
	test                    *typed.Evaluator
	initials, values, tests []*typed.Evaluator

	// now has the rows that are still in the loop; its from names them among the rows in hand.
	// When some leave, the rest are copied to spare, and the two change places.
	now, spare *subset
	iteration  int64
	result     batch.Column
	list       []int32
	// faults are those since begin, by row in hand.
	faults []batch.Fault
}

func (p loopPlan) newLap(b *Builder) *lap {
	l := &lap{loopPlan: p, test: typed.NewEvaluator(p.condition)}
	used := make([]bool, len(b.lastRead))
	for _, n := range p.nodes() {
		n.VisitColumns(func(slot int) { used[slot] = true })
	}
	used[p.counter.slot] = true
	for _, c := range p.cells {
		var value *typed.Evaluator
		if used[c.slot] = true; c.value != nil {
			value = typed.NewEvaluator(c.value)
		}
		l.initials, l.values = append(l.initials, typed.NewEvaluator(c.initial)), append(l.values, value)
	}
	for _, c := range p.tested {
		used[c.slot], l.tests = true, append(l.tests, typed.NewEvaluator(c.value))
	}
	isUsed := func(slot int) bool { return used[slot] }
	l.now, l.spare = b.subsetOf(isUsed), b.subsetOf(isUsed)
	return l
}

// begin lets rows from to to-1 enter.
func (l *lap) begin(ctx context.Context, in *rows, from, to int) {
	l.faults, l.list = l.faults[:0], batch.Sequence(l.list[:0], from, to)
	l.now.take(&rows{Batch: in.Batch}, l.list)
	l.count(1)
	l.set(ctx, l.initials)
	l.iteration = 0
}

// turn takes the next turn, and reports whether any row has.
func (l *lap) turn(ctx context.Context) bool {
	if l.now.Len == 0 {
		return false
	}
	l.iteration++
	l.count(l.iteration)
	for i, c := range l.tested {
		l.now.Columns[c.slot], _ = l.tests[i].Eval(ctx, &l.now.Batch)
	}
	holds, failures := l.test.Eval(ctx, &l.now.Batch)
	l.keep(typed.Select(l.list, holds, true), "", failures)
	if l.iteration > int64(l.limit) {
		for _, row := range l.now.from {
			l.faults = append(l.faults, batch.Fault{Row: int(row), Reason: fmt.Sprintf("the loop has not ended after its limit of %d turns", l.limit)})
		}
		return false
	}
	l.set(ctx, l.values)
	return l.now.Len > 0
}

func (l *lap) count(iteration int64) {
	counter := &l.now.columns[l.counter.slot]
	counter.Reset(schema.KindInt64, l.now.Len)
	values := batch.Values[int64](counter)
	for i := range values {
		values[i] = iteration
	}
	l.now.Columns[l.counter.slot] = counter
}

// set evaluates one expression of each variable in order.
func (l *lap) set(ctx context.Context, evaluators []*typed.Evaluator) {
	for i, c := range l.cells {
		if evaluators[i] == nil || l.now.Len == 0 {
			continue
		}
		value, failures := evaluators[i].Eval(ctx, &l.now.Batch)
		l.result.Reset(value.Kind, 0)
		l.result.AppendRange(value, 0, value.Len) // it may be the variable itself, or a buffer that the next turn fills
		own := &l.now.columns[c.slot]
		*own, l.result = l.result, *own
		if l.now.Columns[c.slot] = own; len(failures) > 0 {
			l.keep(batch.Sequence(l.list[:0], 0, l.now.Len), "$"+c.name, failures)
		}
	}
}

// keep lets only the listed rows go on, without those that failed.
func (l *lap) keep(list []int32, column string, failures []typed.Failure) {
	for _, f := range failures {
		f.Row = l.now.inputRow(f.Row)
		l.faults = append(l.faults, f.Fault(column))
	}
	if l.list = without(list, failures); len(l.list) < l.now.Len {
		l.spare.take(&l.now.rows, l.list)
		l.now, l.spare = l.spare, l.now
	}
}
