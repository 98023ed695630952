package transform

import (
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/stage"
)

// route is the plan of one output. With no condition it takes every row, unless it is the otherwise.
type route struct {
	condition *typed.Node
	otherwise bool
	names     []string
	// Each column is either passed on from a slot, or has a node.
	slots   []int
	columns []*typed.Node
}

// outlet is a route on one worker.
type outlet struct {
	*route
	test   *typed.Evaluator
	values []*typed.Evaluator
	taken  []batch.Column // of the columns that are passed on, when not all rows are
	list   []int32
	out    rows
}

// router is the last step: it sends each row down the outputs that take it.
type router struct {
	outlets    []*outlet
	firstMatch bool
	// tracks is whether anything asks which rows no condition has chosen.
	tracks    bool
	unmatched *typed.Evaluator

	all, open []int32
	chosen    []bool
}

func (b *Builder) newRouter() *router {
	r := &router{firstMatch: b.FirstMatch, tracks: b.FirstMatch || b.Unmatched != nil}
	if b.Unmatched != nil {
		r.unmatched = typed.NewEvaluator(b.Unmatched)
	}
	for _, plan := range b.routes {
		o := &outlet{route: plan}
		if plan.condition != nil {
			o.test = typed.NewEvaluator(plan.condition)
		}
		o.values, o.taken = make([]*typed.Evaluator, len(plan.columns)), make([]batch.Column, len(plan.columns))
		for i, n := range plan.columns {
			if n != nil {
				o.values[i] = typed.NewEvaluator(n)
			}
		}
		o.out.Columns = make([]*batch.Column, len(o.values))
		r.outlets, r.tracks = append(r.outlets, o), r.tracks || plan.otherwise
	}
	return r
}

func (r *router) route(t stage.Task, in *rows) error {
	r.all = batch.Sequence(r.all, len(r.all), in.Len)
	all := r.all[:in.Len]
	if r.tracks {
		r.open = append(r.open[:0], all...)
	}
	for output, o := range r.outlets {
		switch {
		case o.test != nil && r.firstMatch:
			r.offer(t, in, output, r.open)
		case o.test != nil:
			r.offer(t, in, output, all)
		case !o.otherwise:
			o.emit(t, in, output, all)
		}
	}
	for output, o := range r.outlets {
		if o.otherwise {
			o.emit(t, in, output, r.open)
		}
	}
	if r.unmatched != nil && len(r.open) > 0 {
		reasons, _ := r.unmatched.EvalRows(t.Context(), &in.Batch, r.open)
		for i, row := range r.open {
			t.Reject(batch.Fault{Row: in.inputRow(int(row)), Reason: reasons.Text(i)})
		}
	}
	return nil
}

// offer emits those of the listed rows for which an output's condition holds.
func (r *router) offer(t stage.Task, in *rows, output int, offered []int32) {
	if len(offered) == 0 {
		return
	}
	o := r.outlets[output]
	holds, failures := o.test.EvalRows(t.Context(), &in.Batch, offered)
	reject(t, in, o.test, "", failures)
	o.list = typed.Select(o.list, holds, true)
	o.list = without(gather(o.list, offered, o.list), failures)
	o.emit(t, in, output, o.list)
	if !r.tracks {
		return
	}
	r.chosen = slices.Grow(r.chosen[:0], in.Len)[:in.Len]
	clear(r.chosen)
	for _, row := range o.list {
		r.chosen[row] = true
	}
	r.open = without(slices.DeleteFunc(r.open, func(row int32) bool { return r.chosen[row] }), failures)
}

// emit computes the output's columns for the listed rows. The engine takes out those that fail.
func (o *outlet) emit(t stage.Task, in *rows, output int, list []int32) {
	if len(list) == 0 {
		return
	}
	o.out.Len = len(list)
	all := len(list) == in.Len
	for i, value := range o.values {
		switch {
		case value != nil:
			column, failures := value.EvalRows(t.Context(), &in.Batch, list)
			reject(t, in, value, o.names[i], failures)
			o.out.Columns[i] = column
		case all:
			o.out.Columns[i] = in.Columns[o.slots[i]]
		default:
			o.taken[i].Take(in.Columns[o.slots[i]], list)
			o.out.Columns[i] = &o.taken[i]
		}
	}
	from := in.from
	if !all {
		o.out.from = in.inputRows(o.out.from, list)
		from = o.out.from
	}
	t.Emit(output, &o.out.Batch, from)
}
