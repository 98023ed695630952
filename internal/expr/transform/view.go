package transform

import (
	"context"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
)

// rowView lets expressions that depend on variables run one row at a time. The
// parts of them that do not are computed ahead, for the whole batch.
type rowView struct {
	row batch.Batch
	// own has the slots of the variables, which the view leaves alone.
	own     map[int]bool
	windows []*window
}

// window shows one row of a column of the batch, or of a part computed ahead.
type window struct {
	source *typed.Evaluator
	whole  *batch.Column
	// errors has the failure of each row, if any row has one. It counts only if the row reaches the part.
	errors []error

	one     batch.Column
	offsets [2]int32
	nulls   [1]byte
	err     error
}

// evaluator returns one that computes a node on the view's row.
func (v *rowView) evaluator(n *typed.Node) *typed.Evaluator {
	isOwn := func(slot int) bool { return v.own[slot] }
	return typed.NewEvaluator(n.Rewrite(func(part *typed.Node) *typed.Node {
		if !part.IsInvariant(isOwn) {
			return nil
		}
		return v.show(part)
	}))
}

// show returns the node that reads the view's row of a part.
func (v *rowView) show(part *typed.Node) *typed.Node {
	w := &window{source: typed.NewEvaluator(part)}
	read := typed.Column(&part.Type, len(v.row.Columns))
	v.windows, v.row.Columns = append(v.windows, w), append(v.row.Columns, &w.one)
	if !part.CanFail() {
		return read
	}
	return typed.Apply(typed.Spec{Type: part.Type, SeesNulls: true, Kernel: func(c *typed.Call) {
		if w.err != nil {
			c.Fail(0, w.err)
		}
		c.Out = c.Args[0]
	}}, read)
}

// begin readies the view for the rows of a batch.
func (v *rowView) begin(ctx context.Context, in *rows) {
	for _, w := range v.windows {
		var failures []typed.Failure
		w.whole, failures = w.source.Eval(ctx, &in.Batch)
		if w.errors = nil; len(failures) > 0 {
			w.errors = make([]error, in.Len)
		}
		for _, f := range failures {
			w.errors[f.Row] = f.Err
		}
		w.one, w.err = batch.Column{Kind: w.whole.Kind, Len: 1}, nil
	}
}

func (v *rowView) moveTo(row int) {
	for _, w := range v.windows {
		if width := w.whole.Kind.Width(); width > 0 {
			w.one.Data = w.whole.Data[row*width:][:width]
		} else {
			w.one.Data = w.whole.Bytes(row)
			w.offsets[1], w.one.Offsets = int32(len(w.one.Data)), w.offsets[:]
		}
		if w.one.Valid = nil; w.whole.IsNull(row) {
			w.one.Valid = w.nulls[:]
		}
		if w.errors != nil {
			w.err = w.errors[row]
		}
	}
}
