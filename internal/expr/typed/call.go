package typed

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/secret"
	"github.com/penstock-etl/penstock/schema"
)

// Kernel fills c.Out from c.Args.
type Kernel func(c *Call)

// Call is one run of a kernel.
type Call struct {
	// Len is the number of rows, at least 1, and that of each argument.
	Len  int
	Args []*batch.Column
	// Out has Len rows to fill. Unless the kernel sees NULLs, those with a NULL
	// argument are NULL already. A kernel may instead point Out at a column
	// that it has no need to copy.
	Out *batch.Column

	evaluator *Evaluator
	frame     frame
	// discreet, if set, stands in for every failure on a value that no message may show.
	discreet error
}

// Context is that of the evaluation.
func (c *Call) Context() context.Context { return c.evaluator.ctx }

// Fail gives up on a row. It ignores a row that is NULL, so a kernel may
// compute on the unspecified value under one.
func (c *Call) Fail(row int, err error) {
	if !c.Out.IsNull(row) {
		c.Out.SetNull(row)
		c.evaluator.fail(c.frame.row(row), cmp.Or(c.discreet, err))
	}
}

// Failf is [Call.Fail] with a formatted reason.
func (c *Call) Failf(row int, format string, args ...any) {
	if !c.Out.IsNull(row) {
		c.Fail(row, fmt.Errorf(format, args...))
	}
}

// Faults fails the rows that a conversion found at fault, whether or not it left them NULL.
func (c *Call) Faults(faults []batch.Fault) {
	for _, f := range faults {
		c.evaluator.fail(c.frame.row(f.Row), cmp.Or[error](c.discreet, reason(f.Reason)))
	}
}

type reason string

func (r reason) Error() string { return string(r) }

// Text returns a row of an argument that is text or bytes, without copying it.
func (c *Call) Text(arg, row int) []byte { return c.Args[arg].Bytes(row) }

// Arg returns the values of an argument of fixed width.
func Arg[T batch.Fixed](c *Call, arg int) []T { return batch.Values[T](c.Args[arg]) }

// Each fills a result of fixed width, row by row, skipping those that are NULL.
func Each[R batch.Fixed](c *Call, compute func(row int) R) {
	out := batch.Values[R](c.Out)
	for row := range out {
		if !c.Out.IsNull(row) {
			out[row] = compute(row)
		}
	}
}

// EachText fills a result that is text or bytes, row by row, skipping those
// that are NULL. The function appends the row's value to out.
func (c *Call) EachText(compute func(out []byte, row int) []byte) {
	data, ends := c.Out.Data, c.Out.Offsets[1:]
	for row := range ends {
		if !c.Out.IsNull(row) {
			data = compute(data, row)
		}
		if len(data) > math.MaxInt32 {
			panic("an expression gives over 2 GiB of text for one batch; run with fewer rows in a batch")
		}
		ends[row] = int32(len(data))
	}
	c.Out.Data = data
}

// Map returns the kernel of a function that cannot fail on any value.
func Map[A, R batch.Fixed](compute func(A) R) Kernel {
	return func(c *Call) {
		in, out := Arg[A](c, 0), batch.Values[R](c.Out)
		for row, value := range in {
			out[row] = compute(value)
		}
	}
}

// KernelOf makes kernels of an expression that cannot fail, whose columns are
// the arguments. However often it reads one, that is evaluated once.
func KernelOf(body *Node) func() Kernel {
	return func() Kernel {
		evaluator, args := NewEvaluator(body), &batch.Batch{}
		return func(c *Call) {
			args.Len, args.Columns = c.Len, c.Args
			c.Out, _ = evaluator.Eval(c.Context(), args)
		}
	}
}

// Append is the built-in append, but moves a short value as one block, with no branch on its length.
func Append(out, value []byte) []byte {
	const block = 48
	n := len(out)
	if len(value) > block || cap(value) < block || cap(out)-n < block {
		return append(out, value...)
	}
	// Steps of 16 bytes, since a larger assignment compiles to a call.
	to, from := (*[block]byte)(out[n:n+block]), (*[block]byte)(value[:block])
	*(*[16]byte)(to[:]) = [16]byte(from[:])
	*(*[16]byte)(to[16:]) = [16]byte(from[16:])
	*(*[16]byte)(to[32:]) = [16]byte(from[32:])
	return out[:n+len(value)]
}

// caller runs one node's kernel.
type caller struct {
	Call
	kernel    Kernel
	kind      schema.Kind
	seesNulls bool
	own       batch.Column

	// These serve only to keep failed rows from an effect.
	alive, rows, back []int32
	taken             batch.Batch
	spread            batch.Column
}

func (e *Evaluator) compileCall(n *Node) step {
	c := &caller{Call: Call{evaluator: e}, kernel: n.spec.Kernel, kind: columnKind(n.Type), seesNulls: n.spec.SeesNulls}
	if c.kernel == nil {
		c.kernel = n.spec.NewKernel()
	}
	if n.secret && n.spec.Effect == Pure {
		c.discreet = fmt.Errorf("cannot compute %s from %s, a value made from a secret", n.Field("").TypeName(), secret.Mask)
	}
	steps, args := e.compileAll(n.args), make([]*batch.Column, len(n.args))
	e.last = &c.own
	return func(f frame) *batch.Column {
		for i, arg := range steps {
			args[i] = arg(f)
		}
		if n.spec.Effect != Pure && len(e.failures) > 0 {
			return c.runOnAlive(f, args)
		}
		return c.run(f, args)
	}
}

func (c *caller) run(f frame, args []*batch.Column) *batch.Column {
	c.own.Reset(c.kind, f.n)
	c.Len, c.Args, c.Out, c.frame = f.n, args, &c.own, f
	if !c.seesNulls {
		for _, arg := range args {
			if arg.MayHaveNulls() {
				c.own.AddNulls(arg)
			}
		}
	}
	c.kernel(&c.Call)
	return c.Out
}

// runOnAlive runs the kernel on the rows that have not failed; the rest are NULL.
func (c *caller) runOnAlive(f frame, args []*batch.Column) *batch.Column {
	c.alive = c.alive[:0]
	back := resize(&c.back, f.n)
	for position := range back {
		back[position] = -1
		if !c.evaluator.failed[f.row(position)] {
			back[position] = int32(len(c.alive))
			c.alive = append(c.alive, int32(position))
		}
	}
	result := &c.own
	if len(c.alive) == 0 {
		result.Reset(c.kind, 0)
	} else {
		c.taken.Take(&batch.Batch{Len: f.n, Columns: args}, c.alive)
		result = c.run(f.narrow(c.alive, &c.rows), c.taken.Columns)
	}
	c.spread.Take(result, back)
	return &c.spread
}
