package transform

import (
	"context"
	"fmt"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Loop makes a Transformer emit any number of rows for each that enters.
type Loop struct {
	While     string     `option:"while,required,verbatim" help:"The condition that is tested before each turn. $iteration counts the turns from 1."`
	Variables []Variable `option:"variables" help:"Variables that start anew for each row, and are set in order on each turn."`
	Limit     int        `option:"limit" default:"100000" help:"The most turns for one row. A row that needs more is rejected."`
}

// Loop repeats the steps after it for each row while a condition holds.
func (b *Builder) Loop(loop Loop) {
	if loop.Limit < 1 {
		b.Mistake("loop", fmt.Errorf("got the limit %d, want 1 or more", loop.Limit))
	}
	counter := b.declare([]Variable{{Name: "iteration", Type: string(schema.BigInt)}})[0]
	counter.field.Nullable, counter.slot = false, b.newSlot()
	b.defineAs(counter.name, typed.Column(counter.field, counter.slot))

	plan := loopPlan{counter: counter, cells: b.declare(loop.Variables), limit: loop.Limit}
	b.planCells(plan.cells, loop.Variables, new(*b.scope))
	plan.condition = b.use(b.Condition("loop", loop.While))
	b.steps = append(b.steps, plan)
}

type loopPlan struct {
	condition *typed.Node
	counter   *cell
	cells     []*cell
	limit     int
}

// looper is a loop on one worker.
type looper struct {
	loopPlan
	variables *registers
	test      *typed.Evaluator
	next      step
	batchRows int
	canReject bool

	iteration, iterations batch.Column
	// list has the row in hand for each turn that is not yet passed on.
	list     []int32
	expanded *subset
}

func (p loopPlan) start(b *Builder, next step) (step, error) {
	l := &looper{loopPlan: p, variables: b.newRegisters(p.cells, p.counter.slot), next: next, batchRows: b.planning.Env.BatchRows(), expanded: b.newSubset()}
	l.canReject = len(b.planning.Rejects) > 0
	l.test = l.variables.evaluator(p.condition)
	l.iteration.Reset(schema.KindInt64, 1)
	l.variables.row.Columns[p.counter.slot] = &l.iteration
	return l.run, nil
}

// run passes rows on only between one input row and the next, so that a row is rejected whole.
func (l *looper) run(t stage.Task, in *rows) error {
	l.forget()
	l.variables.begin(t.Context(), in)
	for row := range in.Len {
		before := len(l.list)
		if fault := l.turns(t.Context(), row); fault != nil {
			fault.Row = int(in.from[row])
			t.Reject(*fault)
			l.truncate(before)
			if err := t.Context().Err(); err != nil {
				return err
			}
			if !l.canReject {
				break // the run fails on this row, and an endless loop would be slow on each of the rest
			}
		}
		if len(l.list) >= l.batchRows && row < in.Len-1 {
			if err := l.passOn(t, in); err != nil {
				return err
			}
			if err := t.Flush(); err != nil {
				return err
			}
			l.forget()
		}
	}
	return l.passOn(t, in)
}

func (l *looper) turns(ctx context.Context, row int) *batch.Fault {
	iteration := &batch.Values[int64](&l.iteration)[0]
	*iteration = 1
	l.variables.moveTo(row)
	for fault := l.variables.set(ctx, true); ; *iteration++ {
		if fault != nil {
			return fault
		}
		switch holds, failures := l.test.Eval(ctx, &l.variables.row); {
		case len(failures) > 0:
			return new(failures[0].Fault(""))
		case holds.Data[0] == 0:
			return nil
		case *iteration > int64(l.limit):
			return &batch.Fault{Reason: fmt.Sprintf("the loop has not ended after its limit of %d turns", l.limit)}
		}
		fault = l.variables.set(ctx, false)
		l.variables.record()
		batch.Append(&l.iterations, *iteration)
		l.list = append(l.list, int32(row))
	}
}

func (l *looper) forget() {
	l.variables.forget()
	l.iterations.Reset(schema.KindInt64, 0)
	l.list = l.list[:0]
}

// truncate takes back all but the first n turns.
func (l *looper) truncate(n int) {
	l.list = l.list[:n]
	truncate(&l.iterations, n)
	for _, each := range l.variables.list {
		truncate(&each.all, n)
	}
}

func truncate(c *batch.Column, n int) {
	c.Len, c.Valid = n, c.Valid[:min(len(c.Valid), (n+7)/8)]
	if c.Kind.IsVariable() {
		c.Data, c.Offsets = c.Data[:c.Offsets[n]], c.Offsets[:n+1]
	} else {
		c.Data = c.Data[:n*c.Kind.Width()]
	}
}

func (l *looper) passOn(t stage.Task, in *rows) error {
	if len(l.list) == 0 {
		return nil
	}
	out := l.variables.fill(l.expanded.take(in, l.list))
	out.Columns[l.counter.slot] = &l.iterations
	return l.next(t, out)
}
