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
		Needs:   []stage.Need{{Ordered: true, Holds: true, AllRows: true}},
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
	end          batch.Batch
}

func (t *tail) NewProcessor(int) (stage.Processor, error) { return t, nil }

func (t *tail) Process(_ stage.Task, in *batch.Batch) error {
	if t.wanted == 0 {
		return nil
	}
	in = t.last(in, t.wanted)
	t.held, t.lengths = t.held+in.Len, append(t.lengths, in.Len)
	for ; t.held-t.lengths[0] >= t.wanted; t.lengths = t.lengths[1:] {
		t.held -= t.lengths[0]
		if err := t.spool.DropFirst(); err != nil {
			return err
		}
	}
	return t.spool.Add(in)
}

// last returns at most n rows from the end, which are borrowed until the next call.
func (t *tail) last(rows *batch.Batch, n int) *batch.Batch {
	if n >= rows.Len {
		return rows
	}
	t.end.Len = 0
	t.end.AppendRange(rows, rows.Len-n, rows.Len)
	return &t.end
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
		rows = r.tail.last(rows, rows.Len-(r.tail.held-r.tail.wanted))
	}
	t.Emit(0, rows, nil)
	return nil
}
