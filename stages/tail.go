package stages

import (
	"context"
	"errors"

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
			return &tail{env: p.Env, wanted: t.Count, older: spill.NewSpool(p.Env), newer: spill.NewSpool(p.Env), Spool: spill.NewSpool(p.Env)}, nil
		},
	}, atLeast("count", t.Count, 0)
}

// tail fills two spools by turns, and drops the older once the newer has enough rows.
type tail struct {
	*spill.Spool         // the result
	env                  stage.Env
	wanted               int
	older, newer         *spill.Spool
	olderRows, newerRows int
	end                  batch.Batch
}

func (t *tail) NewProcessor(int) (stage.Processor, error) { return t, nil }

func (t *tail) Process(_ stage.Task, in *batch.Batch) error {
	if t.newerRows >= t.wanted {
		if err := t.older.Close(); err != nil {
			return err
		}
		t.older, t.olderRows, t.newer, t.newerRows = t.newer, t.newerRows, spill.NewSpool(t.env), 0
	}
	t.newerRows += min(in.Len, t.wanted)
	return t.addLast(t.newer, in, t.wanted)
}

func (t *tail) addLast(to *spill.Spool, rows *batch.Batch, n int) error {
	if n >= rows.Len {
		return to.Add(rows)
	}
	t.end.Len = 0
	t.end.AppendRange(rows, rows.Len-max(n, 0), rows.Len)
	return to.Add(&t.end)
}

func (t *tail) Finish(context.Context, int) error {
	surplus := t.olderRows + t.newerRows - t.wanted
	var buffer spill.Buffer
	for _, spool := range []*spill.Spool{t.older, t.newer} {
		for i := range spool.Len() {
			rows, err := spool.Batch(i, &buffer)
			if err != nil {
				return err
			}
			if err := t.addLast(t.Spool, rows, rows.Len-surplus); err != nil {
				return err
			}
			surplus -= rows.Len
		}
		if err := spool.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (t *tail) Close() error { return errors.Join(t.older.Close(), t.newer.Close(), t.Spool.Close()) }
