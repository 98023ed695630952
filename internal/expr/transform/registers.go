package transform

import (
	"context"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
)

// register is a cell on one worker.
type register struct {
	*cell
	initial, value *typed.Evaluator
	// now and spare take turns at holding the one current value, and all gathers those of the rows so far.
	now, spare *batch.Column
	all        batch.Column
}

// registers computes some cells on a view of one row.
type registers struct {
	list []*register
	rowView
}

func (b *Builder) newRegisters(cells []*cell) *registers {
	r := &registers{rowView: b.newRowView()}
	for _, c := range cells {
		each := &register{cell: c, now: batch.NewColumn(c.field.Kind()), spare: batch.NewColumn(c.field.Kind())}
		each.initial = r.evaluator(c.initial)
		if c.value != nil {
			each.value = r.evaluator(c.value)
		}
		r.list = append(r.list, each)
	}
	return r
}

// set evaluates one expression of each cell in order. If one fails, all keep the values they had.
func (r *registers) set(ctx context.Context, initial bool) *batch.Fault {
	for _, each := range r.list {
		value, evaluator := each.now, each.value
		if initial {
			evaluator = each.initial
		}
		if evaluator != nil {
			var failures []typed.Failure
			if value, failures = evaluator.Eval(ctx, &r.row); len(failures) > 0 {
				r.show()
				return &batch.Fault{Column: "$" + each.name, Reason: failures[0].Err.Error()}
			}
		}
		each.spare.Reset(value.Kind, 0)
		each.spare.AppendRange(value, 0, 1)
		r.row.Columns[each.slot] = each.spare
	}
	for _, each := range r.list {
		each.now, each.spare = each.spare, each.now
	}
	return nil
}

func (r *registers) show() {
	for _, each := range r.list {
		r.row.Columns[each.slot] = each.now
	}
}

// record adds the current values to those of the rows so far.
func (r *registers) record() {
	for _, each := range r.list {
		each.all.AppendRange(each.now, 0, 1)
	}
}

func (r *registers) forget() {
	for _, each := range r.list {
		each.all.Reset(each.field.Kind(), 0)
	}
}

// fill gives the rows the recorded values.
func (r *registers) fill(out *rows) *rows {
	for _, each := range r.list {
		out.Columns[each.slot] = &each.all
	}
	return out
}

// rowView shows one row of the batch in hand, in the slots that its evaluators read.
type rowView struct {
	row     batch.Batch
	slots   []int
	columns []batch.Column
}

func (b *Builder) newRowView() rowView {
	return rowView{row: batch.Batch{Len: 1, Columns: make([]*batch.Column, len(b.used))}, columns: make([]batch.Column, len(b.used))}
}

func (v *rowView) evaluator(n *typed.Node) *typed.Evaluator {
	n.VisitColumns(func(slot int) {
		if !slices.Contains(v.slots, slot) {
			v.slots, v.row.Columns[slot] = append(v.slots, slot), &v.columns[slot]
		}
	})
	return typed.NewEvaluator(n)
}

// own leaves the cells' slots to their registers.
func (v *rowView) own(cells []*cell) {
	for _, c := range cells {
		v.slots = slices.DeleteFunc(v.slots, func(slot int) bool { return slot == c.slot })
	}
}

func (v *rowView) moveTo(in *rows, row int) {
	for _, slot := range v.slots {
		v.columns[slot].Reset(in.Columns[slot].Kind, 0)
		v.columns[slot].AppendRange(in.Columns[slot], row, row+1)
	}
}
