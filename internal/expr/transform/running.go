package transform

import (
	"context"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/stage"
)

// running is a stage during a run. It is the engine's Scratcher and Deriver.
type running struct {
	stage.ConsumerFunc
	*Builder
}

// Scratch counts a buffer for each node, and a copy of the rows for each step that drops or repeats some.
func (o running) Scratch() (bytes, copies int) {
	for _, n := range o.nodes {
		more, texts := n.Scratch()
		bytes, copies = bytes+more, copies+texts
	}
	for _, step := range o.steps {
		if _, computes := step.(computePlan); !computes {
			copies++
		}
	}
	for _, r := range o.routes {
		if r.condition != nil || r.otherwise {
			copies++
		}
	}
	return bytes, copies
}

func (o running) Derives() bool {
	return len(o.routes) == 1 && o.routes[0].condition == nil && !o.routes[0].otherwise && o.Unmatched == nil &&
		!slices.ContainsFunc(o.nodes, func(n *typed.Node) bool { return n.Effect() != typed.Pure }) &&
		!slices.ContainsFunc(o.steps, func(step stepPlan) bool { _, computes := step.(computePlan); return !computes })
}

func (o running) NewDerivation(spare func() *batch.Column) func(context.Context, *batch.Batch) *batch.Batch {
	type computation struct {
		slot  int
		value *typed.Evaluator
	}
	var computations []computation
	for _, step := range o.steps {
		plan := step.(computePlan)
		computations = append(computations, computation{plan.slot, typed.NewEvaluator(plan.value)})
	}
	slots, width := slices.Clone(o.routes[0].slots), len(o.lastRead)
	for i, n := range o.routes[0].columns {
		if n != nil {
			slots[i], computations = width, append(computations, computation{width, typed.NewEvaluator(n)})
			width++
		}
	}
	wide, out := &batch.Batch{Columns: make([]*batch.Column, width)}, &batch.Batch{Columns: make([]*batch.Column, len(slots))}
	return func(ctx context.Context, in *batch.Batch) *batch.Batch {
		wide.Len, out.Len = in.Len, in.Len
		copy(wide.Columns, in.Columns)
		for _, c := range computations {
			wide.Columns[c.slot] = spare()
			if len(c.value.EvalInto(ctx, wide, wide.Columns[c.slot])) > 0 {
				return nil
			}
		}
		for i, slot := range slots {
			out.Columns[i] = wide.Columns[slot]
		}
		return out
	}
}
