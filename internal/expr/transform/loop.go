package transform

import (
	"context"
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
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
	b.tested, b.testing = map[string]*cell{}, &plan
	condition := b.Condition("loop", loop.While)
	b.testing = nil
	if plan.condition, plan.forecast = condition, b.forecast(plan, loop.While); plan.forecast == nil {
		plan.condition = b.hoist(plan, condition)
		for _, c := range slices.Concat(plan.tested, plan.cells) {
			c.value = b.hoist(plan, c.value)
		}
	}
	for _, n := range plan.nodes() {
		b.use(n)
	}
	b.steps = append(b.steps, plan)
}

// share spares the steps after a loop from computing again a text that its condition has tested,
// as in "while word(s, $iteration) IS NOT NULL".
func (b *Builder) share(checker *expr.Checker, call *syntax.Call) (*typed.Node, error) {
	b.checking = call
	n, err := checker.Check(call)
	if err != nil || n.Kind() != schema.KindText || n.ColumnIndex() >= 0 || n.Effect() != typed.Pure || n.CanFail() {
		return n, err
	}
	spelling, slots := syntax.Format(call), []int{}
	n.VisitColumns(func(slot int) { slots = append(slots, slot) })
	spelling += fmt.Sprint(slots) // a name may have come to mean another column
	c := b.tested[spelling]
	if loop := b.testing; c == nil && loop != nil && n.Reads(loop.varies) && !n.Reads(loop.isVariable) {
		c = &cell{field: &n.Type, slot: b.newSlot(), value: n}
		b.tested[spelling], loop.tested = c, append(loop.tested, c)
	}
	if c == nil {
		return n, nil
	}
	return typed.Column(c.field, c.slot), nil
}

// hoist computes before the loop those parts of an expression that are the same on each turn and cannot fail.
func (b *Builder) hoist(loop loopPlan, n *typed.Node) *typed.Node {
	if n == nil {
		return nil
	}
	return n.Rewrite(func(part *typed.Node) *typed.Node {
		if !part.IsInvariant(loop.varies) || part.CanFail() || part.ColumnIndex() >= 0 {
			return nil
		}
		return typed.Column(&part.Type, b.compute("", part))
	})
}

type loopPlan struct {
	condition *typed.Node
	counter   *cell
	cells     []*cell
	// tested has the parts of the condition that are computed before it on each turn.
	tested   []*cell
	limit    int
	forecast *forecast // nil unless the turns can be counted ahead
}

func (p loopPlan) isVariable(slot int) bool {
	return slices.ContainsFunc(p.cells, func(c *cell) bool { return c.slot == slot })
}

func (p loopPlan) varies(slot int) bool {
	return slot == p.counter.slot || p.isVariable(slot) || slices.ContainsFunc(p.tested, func(c *cell) bool { return c.slot == slot })
}

// nodes returns the expressions that the loop evaluates.
func (p loopPlan) nodes() []*typed.Node {
	nodes := []*typed.Node{p.condition}
	for _, c := range p.cells {
		if nodes = append(nodes, c.initial); c.value != nil {
			nodes = append(nodes, c.value)
		}
	}
	for _, c := range p.tested {
		nodes = append(nodes, c.value)
	}
	return nodes
}

// A window of several rows is tried again as a smaller one once it has made this much.
const (
	mostTurns = 1 << 16
	mostBytes = 16 << 20
)

// looper is a loop on one worker. The rows of a window take each turn together,
// so that expressions are computed a column at a time.
type looper struct {
	loopPlan
	lap       *lap
	next      step
	batchRows int
	outputs   int
	canReject bool
	// window is how many rows go round together. It never passes widest, which is 1 if the order of evaluation shows.
	window, widest int

	// The turns that are not yet passed on, as they were taken: the row in hand of
	// each, and those of the loop's values that later steps read.
	list     []int32
	slots    []int
	recorded batch.Batch

	failed              []bool // by row in hand
	ends, order, picked []int32
	loads               []int
	ordered             batch.Batch
	expanded            *subset
}

func (p loopPlan) start(b *Builder, index int, next step) (step, error) {
	l := &looper{
		loopPlan: p, lap: p.newLap(b), next: next, batchRows: b.planning.Env.BatchRows(), canReject: len(b.planning.Rejects) > 0,
		widest: mostTurns / 4, expanded: b.newSubset(index), outputs: len(b.routes),
	}
	if slices.ContainsFunc(p.nodes(), func(n *typed.Node) bool { return n.Effect() != typed.Pure }) {
		l.widest = 1
	}
	l.window = l.widest
	for _, c := range slices.Concat([]*cell{p.counter}, p.cells, p.tested) {
		if b.lastRead[c.slot] > index {
			l.slots, l.recorded.Columns = append(l.slots, c.slot), append(l.recorded.Columns, batch.NewColumn(c.field.Kind()))
		}
	}
	if p.forecast != nil {
		return l.newForecaster().run, nil
	}
	return l.run, nil
}

func (l *looper) run(t stage.Task, in *rows) error {
	l.truncate(0)
	l.failed = slices.Grow(l.failed[:0], in.Len)[:in.Len]
	clear(l.failed)
	for first, from := 0, 0; from < in.Len; {
		if err := t.Context().Err(); err != nil {
			return err
		}
		to := min(from+l.window, in.Len)
		before := len(l.list)
		l.lap.begin(t.Context(), in, from, to)
		switch ended := l.record(t.Context(), to-from); {
		case !ended && to-from > 1:
			l.truncate(before)
			l.window = max((to-from)/4, 1)
			continue
		case !ended:
			if err := l.stream(t, in, first, from, before); err != nil {
				return err
			}
			first = to
		default:
			l.rejectFailed(t, in)
		}
		if len(l.lap.faults) > 0 && !l.canReject {
			return l.passOn(t, in, first, to) // the run fails on that row, and an endless loop would be slow on each of the rest
		}
		if from = to; len(l.list) >= l.batchRows || l.recorded.Size() > mostBytes || to == in.Len {
			if err := l.passOn(t, in, first, to); err != nil {
				return err
			}
			first = to
		}
	}
	return nil
}

// record takes and notes the turns of the lap's rows, and stops early if they are too many at once.
func (l *looper) record(ctx context.Context, rows int) (ended bool) {
	before, size := len(l.list), l.recorded.Size()
	for l.lap.turn(ctx) {
		l.list = append(l.list, l.lap.now.from...)
		for i, slot := range l.slots {
			l.recorded.Columns[i].AppendRange(l.lap.now.Columns[slot], 0, l.lap.now.Len)
		}
		if rows > 1 && len(l.list)-before > mostTurns || l.recorded.Size()-size > mostBytes {
			return false
		}
	}
	if len(l.list)-before < mostTurns/4 && l.recorded.Size()-size < mostBytes/4 {
		l.window = min(2*l.window, l.widest)
	}
	return true
}

func (l *looper) rejectFailed(t stage.Task, in *rows) {
	for _, fault := range l.lap.faults {
		l.failed[fault.Row], fault.Row = true, in.inputRow(fault.Row)
		t.Reject(fault)
	}
}

// truncate takes back all but the first n turns.
func (l *looper) truncate(n int) {
	l.list = l.list[:n]
	for _, c := range l.recorded.Columns {
		c.Len, c.Valid = n, c.Valid[:min(len(c.Valid), (n+7)/8)]
		if c.Kind.IsVariable() {
			c.Data, c.Offsets = c.Data[:c.Offsets[n]], c.Offsets[:n+1]
		} else {
			c.Data = c.Data[:n*c.Kind.Width()]
		}
	}
}
