package transform

import (
	"context"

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
	r := &registers{rowView: rowView{own: map[int]bool{}, row: batch.Batch{Len: 1, Columns: make([]*batch.Column, len(b.lastRead))}}}
	for _, c := range cells {
		r.own[c.slot] = true
	}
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
				return new(failures[0].Fault("$" + each.name))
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
