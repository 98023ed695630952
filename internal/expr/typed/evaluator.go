package typed

import (
	"bytes"
	"context"
	"slices"

	"github.com/penstock-etl/penstock/batch"
)

// Failure says why a row has no value.
type Failure struct {
	Row int
	Err error
}

// Fault words the failure as that of a column, for a stage to reject.
func (f Failure) Fault(column string) batch.Fault {
	return batch.Fault{Row: f.Row, Column: column, Reason: f.Err.Error(), Cause: f.Err}
}

// Evaluator computes one expression on one goroutine, one call at a time.
type Evaluator struct {
	root   step
	slicer *slicer // nil unless the expression is large
	// last is the buffer that the root fills, if that is a call.
	last *batch.Column
	ctx  context.Context
	in   *batch.Batch

	failures []Failure
	failed   []bool // by row of the batch; empty until one fails
	faults   []batch.Fault
}

// frame is the rows that reach a node: those listed of the batch, or with no
// list its first n.
type frame struct {
	n    int
	rows []int32
}

// row returns the batch's row at a position of the frame.
func (f frame) row(position int) int {
	if f.rows == nil {
		return position
	}
	return int(f.rows[position])
}

// narrow returns the frame of some positions, using scratch for its list.
func (f frame) narrow(positions []int32, scratch *[]int32) frame {
	if len(positions) == f.n {
		return f
	}
	if f.rows == nil {
		return frame{len(positions), positions}
	}
	rows := resize(scratch, len(positions))
	for i, position := range positions {
		rows[i] = f.rows[position]
	}
	return frame{len(rows), rows}
}

func resize[T any](s *[]T, n int) []T {
	*s = slices.Grow((*s)[:0], n)[:n]
	return *s
}

// step computes a node for at least one row. The result is borrowed until its next call.
type step func(f frame) *batch.Column

// NewEvaluator returns an evaluator of the node, with state of its own.
func NewEvaluator(n *Node) *Evaluator {
	e := &Evaluator{}
	if n.countNodes() <= mostUnslicedNodes {
		if e.root = e.compile(n); n.form != formCall {
			e.last = nil
		}
		return e
	}
	e.slicer = &slicer{rows: 1}
	e.slicer.whole, e.root = e.compile(n), e.slicer.eval
	e.last = nil
	return e
}

// Eval computes a value for every row of a batch that has at least one. The
// value of a row that failed is unspecified. Both results are borrowed until
// the next call, and the column may be one of the batch's own.
func (e *Evaluator) Eval(ctx context.Context, in *batch.Batch) (*batch.Column, []Failure) {
	return e.run(ctx, in, frame{n: in.Len})
}

// EvalInto is like Eval, but leaves the values in a column of the caller's, whose buffers it uses.
func (e *Evaluator) EvalInto(ctx context.Context, in *batch.Batch, into *batch.Column) []Failure {
	own := e.last
	if own != nil {
		*own, *into = *into, *own
	}
	value, failures := e.Eval(ctx, in)
	if own != nil {
		*own, *into = *into, *own
	}
	if value != own {
		into.Reset(value.Kind, 0)
		into.AppendRange(value, 0, value.Len)
	}
	return failures
}

// EvalRows is like Eval for the listed rows alone, in ascending order. The
// column has a value for each of them; failures count rows of the batch.
func (e *Evaluator) EvalRows(ctx context.Context, in *batch.Batch, rows []int32) (*batch.Column, []Failure) {
	if len(rows) == in.Len {
		return e.Eval(ctx, in)
	}
	return e.run(ctx, in, frame{len(rows), rows})
}

var oneRow = batch.Batch{Len: 1}

// Scalar computes an expression that reads no column. The one row is borrowed
// until the next call. The error is the very one that a kernel failed with.
func (e *Evaluator) Scalar(ctx context.Context) (*batch.Column, error) {
	value, failures := e.Eval(ctx, &oneRow)
	if len(failures) > 0 {
		return nil, failures[0].Err
	}
	return value, nil
}

// Faults words failures for [stage.Task.Reject], as those of a column. The
// result is borrowed until the next call.
func (e *Evaluator) Faults(column string, failures []Failure) []batch.Fault {
	faults := resize(&e.faults, len(failures))
	for i, f := range failures {
		faults[i] = f.Fault(column)
	}
	return faults
}

func (e *Evaluator) run(ctx context.Context, in *batch.Batch, f frame) (*batch.Column, []Failure) {
	e.ctx, e.in, e.failures, e.failed = ctx, in, e.failures[:0], e.failed[:0]
	value := e.root(f)
	return value, e.failures
}

// fail records the first failure of a row.
func (e *Evaluator) fail(row int, err error) {
	if len(e.failed) == 0 {
		clear(resize(&e.failed, e.in.Len))
	}
	if !e.failed[row] {
		e.failed[row] = true
		e.failures = append(e.failures, Failure{row, err})
	}
}

func (e *Evaluator) compile(n *Node) step {
	if e.slicer != nil {
		return e.slicer.meter(e.compileForm(n))
	}
	return e.compileForm(n)
}

func (e *Evaluator) compileForm(n *Node) step {
	switch n.form {
	case formConstant, formVariable:
		return (&repeater{value: n.value, varies: n.form == formVariable}).eval
	case formColumn:
		return e.compileColumn(n.column)
	case formCall:
		return e.compileCall(n)
	case formChoice, formCoalesce:
		return e.compileChoice(n)
	default:
		return e.compileLogic(n)
	}
}

func (e *Evaluator) compileAll(nodes []*Node) []step {
	steps := make([]step, len(nodes))
	for i, n := range nodes {
		steps[i] = e.compile(n)
	}
	return steps
}

func (e *Evaluator) compileColumn(index int) step {
	var taken batch.Column
	return func(f frame) *batch.Column {
		column := e.in.Columns[index]
		if f.rows == nil {
			return column
		}
		taken.Take(column, f.rows)
		return &taken
	}
}

// repeater shows one value as a column of any length, and fills it again only
// when the value changes or more rows are wanted.
type repeater struct {
	value      *batch.Column
	varies     bool
	full, view batch.Column
}

func (r *repeater) eval(f frame) *batch.Column {
	value, full := r.value, &r.full
	if f.n == 1 && !r.varies {
		return value
	}
	if full.Len < f.n || full.IsNull(0) != value.IsNull(0) || !bytes.Equal(firstRows(full, 1), value.Data) {
		full.Repeat(value, 0, f.n)
	}
	r.view = batch.Column{Kind: full.Kind, Len: f.n, Data: firstRows(full, f.n)}
	if full.Kind.IsVariable() {
		r.view.Offsets = full.Offsets[:f.n+1]
	}
	if full.IsNull(0) {
		r.view.Valid = full.Valid[:(f.n+7)/8]
	}
	return &r.view
}

func firstRows(c *batch.Column, n int) []byte {
	if c.Kind.IsVariable() {
		return c.Data[:c.Offsets[n]]
	}
	return c.Data[:n*c.Kind.Width()]
}
