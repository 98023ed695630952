package stages

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/join"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Merge{}) }

// Merge adds to each master row the columns of the update rows with its key.
type Merge struct {
	Keys             []string `option:"keys" help:"The columns that must be equal: a name that both sides have, or master = update. After either may stand caseless."`
	UnmatchedMasters string   `option:"unmatched_masters" default:"keep" choices:"keep,drop" help:"What becomes of a master row that no update link matches."`
}

// Info describes the stage type.
func (Merge) Info() stage.Info {
	return stage.Info{
		Name:    "Merge",
		Summary: "Adds to each master row the columns of the update rows with its key.",
		Doc: "The first link is the master and the others are updates. The first reject link takes the unmatched rows of the first " +
			"update link, the second those of the second, and so on. Without one they are counted, and the run warns. " +
			"Rows come in the master's order, once for each match. Names are resolved as in a Join.",
		Inputs: stage.AtLeast(2), Outputs: stage.One, Rejects: stage.Any, InputOptions: linkKeys{},
	}
}

// Plan gives the output the columns of all inputs, and each reject link those of its update link.
func (m Merge) Plan(p *stage.Planning) (*stage.Plan, error) {
	master, updates := p.Inputs[0], p.Inputs[1:]
	if len(p.Rejects) > len(updates) {
		return nil, fmt.Errorf("got %d reject links, want at most one for each of the %d update links", len(p.Rejects), len(updates))
	}
	steps, err := equalitySteps(p, m.Keys, false)
	if err != nil {
		return nil, err
	}
	plan := &stage.Plan{InputOrder: join.InputOrder(len(p.Inputs)), Needs: partitionNeeds(steps)}
	plan.Needs[0].Emits = stage.InputAfterInput // one operator must count an update row, so none can be given all
	var layout join.Layout
	var markers []int
	layout.Add(master.Link, master.Schema)
	for i, update := range updates {
		steps[i].KeepLeft, steps[i].Leftovers = true, true
		marker, added := layout.Add(update.Link, update.Schema)
		if steps[i].HideKeys(added); m.UnmatchedMasters == "keep" || len(updates) > 1 {
			join.AllowNulls(added)
		}
		if markers = append(markers, marker); i < len(p.Rejects) {
			rejected, _ := withNewColumns(update.Schema, "", &schema.Field{Name: "reject_reason", Type: schema.VarChar})
			plan.Rejects = append(plan.Rejects, cmp.Or(rejected, update.Schema.Downstream()))
		}
	}
	projection, err := layout.Plan(plan, p.Outputs[0].Schema)
	plan.Start = func() (stage.Operator, error) {
		chain := join.NewChain(p.Env, record.Kinds(master.Schema), steps, layout.Read(), func() join.Sink {
			return m.newSink(p.Env, projection, markers)
		})
		chain.Leftovers = unmatchedUpdates(p, plan.Rejects)
		return chain, nil
	}
	return plan, err
}

func (m Merge) newSink(env stage.Env, projection join.Projection, markers []int) join.Sink {
	var kept []int32
	return func(t stage.Task, rows *batch.Batch, from []int32) error {
		kept = kept[:0]
		for row := range rows.Len {
			if slices.ContainsFunc(markers, func(marker int) bool { return !rows.Columns[marker].IsNull(row) }) {
				kept = append(kept, int32(row))
			}
		}
		if len(kept) < rows.Len {
			env.Count("unmatched masters", int64(rows.Len-len(kept)))
		}
		if m.UnmatchedMasters == "keep" {
			return projection.Emit(t, rows, from)
		}
		projection.EmitSome(t, rows, from, kept)
		return nil
	}
}

func unmatchedUpdates(p *stage.Planning, rejects []*schema.Schema) func(stage.Task, int, *batch.Batch) {
	warnings := make([]sync.Once, len(p.Inputs))
	reason := batch.NewColumn(schema.KindText)
	reason.AppendText("no master row has this key")
	return func(t stage.Task, update int, rows *batch.Batch) {
		p.Env.Count("unmatched updates", int64(rows.Len))
		if update >= len(rejects) {
			warnings[update].Do(func() {
				p.Env.Log().Warn("update rows that match no master row are left out; a reject link would take them", "link", p.Inputs[1+update].Link)
			})
			return
		}
		if len(rows.Columns) < len(rejects[update].Fields) { // unless the rows have a reason already
			reasons := &batch.Column{}
			reasons.Repeat(reason, 0, rows.Len)
			rows = sideBySide(rows, reasons)
		}
		t.Emit(1+update, rows, nil)
	}
}
