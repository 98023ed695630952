package stages

import (
	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Tail{}) }

// Tail keeps the last rows.
type Tail struct {
	Count int `option:"count" default:"10" help:"How many rows to keep."`
}

// Info describes the stage type.
func (Tail) Info() stage.Info {
	return stage.Info{
		Name: "Tail", Summary: "Keeps the last rows, in their order.",
		Inputs: stage.One, Outputs: stage.One, Rejects: stage.Optional,
	}
}

// Plan gives the output the input's columns.
func (t Tail) Plan(p *stage.Planning) (*stage.Plan, error) {
	return &stage.Plan{
		Outputs: p.EmitOnAll(p.Inputs[0].Schema.Downstream()),
		Needs:   []stage.Need{{Holds: true, AllRows: true}},
		Start: func() (stage.Operator, error) {
			return &tail{spool: spill.NewSpool(p.Env), wanted: t.Count}, nil
		},
	}, atLeast("count", t.Count, 0)
}

// tail queues batches, and drops the first once the others have enough rows.
type tail struct {
	spool        *spill.Spool
	wanted, held int
	lengths      []int // of the queued batches
}

func (t *tail) NewProcessor(int) (stage.Processor, error) {
	var end batch.Batch
	return stage.ProcessorFunc(func(task stage.Task, in *batch.Batch) error {
		if t.wanted == 0 {
			return nil
		}
		in = lastRows(in, t.wanted, &end)
		length := in.Len
		if held, ok := t.spool.Hold(in); ok {
			return task.InOrder(func() error {
				t.spool.Queue(held)
				return t.added(length)
			})
		}
		if err := task.AwaitTurn(); err != nil {
			return err
		}
		if err := t.spool.Add(in); err != nil {
			return err
		}
		return t.added(length)
	}), nil
}

func (t *tail) added(length int) error {
	t.held, t.lengths = t.held+length, append(t.lengths, length)
	for ; t.held-t.lengths[0] >= t.wanted; t.lengths = t.lengths[1:] {
		t.held -= t.lengths[0]
		if err := t.spool.DropFirst(); err != nil {
			return err
		}
	}
	return nil
}

// lastRows returns at most n rows from the end, in the buffer if they are not all.
func lastRows(rows *batch.Batch, n int, buffer *batch.Batch) *batch.Batch {
	if n >= rows.Len {
		return rows
	}
	buffer.Len = 0
	buffer.AppendRange(rows, rows.Len-n, rows.Len)
	return buffer
}

func (t *tail) NewReader() (stage.Reader, error) { return tailReader{t.spool.NewCursor(), t}, nil }

func (t *tail) Close() error { return t.spool.Close() }

// tailReader leaves out the surplus, which is all in the first batch.
type tailReader struct {
	*spill.Cursor
	tail *tail
}

func (r tailReader) Read(t stage.Task) error {
	rows, err := r.Rows()
	if err != nil {
		return err
	}
	if r.Index() == 0 {
		rows = lastRows(rows, rows.Len-(r.tail.held-r.tail.wanted), &batch.Batch{})
	}
	t.Emit(0, rows, nil)
	return nil
}
