package stages

import (
	"errors"
	"math"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Head{}) }

// Head keeps the first rows.
type Head struct {
	Count  int  `option:"count" default:"10" help:"How many rows to keep."`
	All    bool `option:"all" help:"Whether to keep rows without end, as after a skip."`
	Skip   int  `option:"skip" help:"How many rows to pass over first."`
	Period int  `option:"period" default:"1" help:"Keeps the first of every so many rows."`
}

// Info describes the stage type.
func (Head) Info() stage.Info {
	return stage.Info{
		Name:    "Head",
		Summary: "Keeps the first rows.",
		Doc:     "Once it has them, sources that feed nothing else stop reading, and a bad row after the last one fails nothing.",
		Inputs:  stage.One, Outputs: stage.One, Rejects: stage.Optional,
	}
}

// Plan gives the output the input's columns.
func (h Head) Plan(p *stage.Planning) (*stage.Plan, error) {
	if err := errors.Join(atLeast("count", h.Count, 0), atLeast("skip", h.Skip, 0), atLeast("period", h.Period, 1)); err != nil {
		return nil, err
	}
	return &stage.Plan{
		Outputs: p.EmitOnAll(p.Inputs[0].Schema.Downstream()),
		Needs:   []stage.Need{{Ordered: true, AllRows: true}},
		Start: func() (stage.Operator, error) {
			started := &head{Head: h, next: h.Skip}
			return started, started.enough()
		},
	}, nil
}

type head struct {
	Head
	next int // the next row to keep, counted from the start of the next batch
	kept int
}

func (h *head) wantsMore() bool { return h.All || h.kept < h.Count }

func (h *head) enough() error {
	if h.wantsMore() {
		return nil
	}
	return stage.ErrEnough
}

func (h *head) NewProcessor(int) (stage.Processor, error) {
	var picked pickedRows
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		for picked.rows = picked.rows[:0]; h.next < in.Len && h.wantsMore(); h.kept++ {
			picked.rows = append(picked.rows, int32(h.next))
			h.next += min(h.Period, math.MaxInt-h.next)
		}
		h.next -= in.Len
		picked.emit(t, 0, in)
		return h.enough()
	}), nil
}

// pickedRows emits some rows of a batch, for one worker and one output.
type pickedRows struct {
	rows []int32
	out  batch.Batch
}

func (p *pickedRows) emit(t stage.Task, output int, in *batch.Batch) {
	if len(p.rows) == in.Len {
		t.Emit(output, in, nil)
		return
	}
	p.out.Take(in, p.rows)
	t.Emit(output, &p.out, p.rows)
}
