package transform

import (
	"iter"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/stage"
)

// rows are those in hand. A slot that nothing reads, or that is not filled yet, may be nil.
type rows struct {
	batch.Batch
	// from has the input row that each stems from. It is nil while they are the input's own.
	from []int32
	// spare is where dropFailed copies them.
	spare *subset
}

func (r *rows) inputRow(row int) int {
	if r.from == nil {
		return row
	}
	return int(r.from[row])
}

// inputRows replaces out with the input row of each listed row.
func (r *rows) inputRows(out, list []int32) []int32 {
	if r.from == nil {
		return append(out[:0], list...)
	}
	return gather(out, r.from, list)
}

// step works on at least one row, and passes the result to the step after it.
type step func(t stage.Task, in *rows) error

// stepPlan is a step as the builder knows it.
type stepPlan interface {
	// start returns the step with buffers and state of its own.
	start(b *Builder, index int, next step) (step, error)
}

// start chains the steps once for each worker or, if they have state, once for all.
func (b *Builder) start() (stage.Operator, error) {
	if !b.stateful {
		return running{func(int) (stage.Processor, error) { return b.newProcessor() }, b}, nil
	}
	shared, err := b.newProcessor()
	return running{func(int) (stage.Processor, error) {
		own := &copyingTask{batches: make([]rows, len(b.routes))}
		return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
			own.Task = t
			return shared.Process(own, in)
		}), nil
	}, b}, err
}

// copyingTask emits copies, because the next worker may refill the shared
// steps' buffers while this one's rows are still on their way.
type copyingTask struct {
	stage.Task
	batches []rows
}

func (t *copyingTask) Emit(output int, out *batch.Batch, from []int32) {
	own := &t.batches[output]
	own.Clear()
	own.AppendRange(out, 0, out.Len)
	if from != nil {
		own.from = append(own.from[:0], from...)
		from = own.from
	}
	t.Task.Emit(output, &own.Batch, from)
}

func (b *Builder) newProcessor() (stage.Processor, error) {
	first := b.newRouter().route
	for index, plan := range slices.Backward(b.steps) {
		var err error
		if first, err = plan.start(b, index, first); err != nil {
			return nil, err
		}
	}
	wide := rows{Batch: batch.Batch{Columns: make([]*batch.Column, len(b.lastRead))}}
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		clear(wide.Columns)
		copy(wide.Columns, in.Columns)
		wide.Len = in.Len
		return first(t, &wide)
	}), nil
}

// subset holds copies of some rows.
type subset struct {
	rows
	used    func(slot int) bool
	columns []batch.Column
}

// newSubset returns a subset for the steps after one.
func (b *Builder) newSubset(step int) *subset {
	return b.subsetOf(b.readAfter(step))
}

func (b *Builder) readAfter(step int) func(slot int) bool {
	return func(slot int) bool { return b.lastRead[slot] > step }
}

func (b *Builder) subsetOf(used func(slot int) bool) *subset {
	s := &subset{used: used, columns: make([]batch.Column, len(b.lastRead))}
	s.Columns = make([]*batch.Column, len(b.lastRead))
	return s
}

// dropFailed copies the listed rows for the steps after one that computes. All such steps take
// turns with two subsets, since one for each would need the square of the columns.
func (b *Builder) dropFailed(step int, in *rows, list []int32) *rows {
	if in.spare == nil {
		first, second := b.subsetOf(nil), b.subsetOf(nil)
		in.spare, first.spare, second.spare = first, second, first
	}
	in.spare.used = b.readAfter(step)
	return in.spare.take(in, list)
}

// take copies the listed rows, in the slots that something reads.
func (s *subset) take(in *rows, list []int32) *rows {
	s.Len, s.from = len(list), in.inputRows(s.from, list)
	for slot, column := range in.Columns {
		if s.Columns[slot] = nil; column != nil && s.used(slot) {
			s.columns[slot].Take(column, list)
			s.Columns[slot] = &s.columns[slot]
		}
	}
	return &s.rows
}

// texts yields the columns of varying size that take would copy.
func (s *subset) texts(in *rows) iter.Seq[*batch.Column] {
	return func(yield func(*batch.Column) bool) {
		for slot, column := range in.Columns {
			if column != nil && column.Kind.IsVariable() && s.used(slot) && !yield(column) {
				return
			}
		}
	}
}

// keep returns the listed rows, which ascend, and copies them only if they are not all.
func (s *subset) keep(in *rows, list []int32) *rows {
	if len(list) == in.Len {
		return in
	}
	return s.take(in, list)
}

// gather replaces out with the listed values.
func gather(out, values, list []int32) []int32 {
	out = slices.Grow(out[:0], len(list))[:len(list)]
	for i, at := range list {
		out[i] = values[at]
	}
	return out
}

// reject lays an evaluator's failures to a column of the input rows that they stem from.
func reject(t stage.Task, in *rows, e *typed.Evaluator, column string, failures []typed.Failure) {
	if len(failures) == 0 {
		return
	}
	faults := e.Faults(column, failures)
	for i := range faults {
		faults[i].Row = in.inputRow(faults[i].Row)
	}
	t.Reject(faults...)
}

// without removes the rows that failed from an ascending list.
func without(list []int32, failures []typed.Failure) []int32 {
	if len(failures) == 0 {
		return list
	}
	slices.SortFunc(failures, func(a, b typed.Failure) int { return a.Row - b.Row })
	return slices.DeleteFunc(list, func(row int32) bool {
		for len(failures) > 0 && failures[0].Row < int(row) {
			failures = failures[1:]
		}
		return len(failures) > 0 && failures[0].Row == int(row)
	})
}

type filterPlan struct{ condition *typed.Node }

func (p filterPlan) start(b *Builder, index int, next step) (step, error) {
	condition, kept := typed.NewEvaluator(p.condition), b.newSubset(index)
	var list []int32
	return func(t stage.Task, in *rows) error {
		holds, failures := condition.Eval(t.Context(), &in.Batch)
		reject(t, in, condition, "", failures)
		if list = without(typed.Select(list, holds, true), failures); len(list) == 0 {
			return nil
		}
		return next(t, kept.keep(in, list))
	}, nil
}

type computePlan struct {
	name  string
	slot  int
	value *typed.Node
}

func (p computePlan) start(b *Builder, index int, next step) (step, error) {
	value := typed.NewEvaluator(p.value)
	var list []int32
	return func(t stage.Task, in *rows) error {
		column, failures := value.Eval(t.Context(), &in.Batch)
		if in.Columns[p.slot] = column; len(failures) == 0 {
			return next(t, in)
		}
		reject(t, in, value, p.name, failures)
		if list = without(batch.Sequence(list[:0], 0, in.Len), failures); len(list) == 0 {
			return nil
		}
		return next(t, b.dropFailed(index, in, list))
	}, nil
}
