package stages

import (
	"slices"

	"github.com/penstock-etl/penstock/internal/distinct"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(RemoveDuplicates{}) }

// RemoveDuplicates keeps one row of each key.
type RemoveDuplicates struct {
	Keys []string `option:"keys" help:"The columns that make rows duplicates; all of them if not given. After a name may stand caseless."`
	Keep string   `option:"keep" default:"first" choices:"first,last" help:"Which row of each key is kept."`
}

// Info describes the stage type.
func (RemoveDuplicates) Info() stage.Info {
	return stage.Info{
		Name:    "Remove Duplicates",
		Summary: "Keeps the first or the last row of each key.",
		Doc:     "The input need not be sorted, and the rows that are kept stay in its order. NULL keys equal each other.",
		Inputs:  stage.One, Outputs: stage.One, Rejects: stage.Optional,
	}
}

// Plan gives the output the input's columns.
func (r RemoveDuplicates) Plan(p *stage.Planning) (*stage.Plan, error) {
	in := p.Inputs[0].Schema
	parts, err := key.Parse(in, "keys", r.Keys)
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		parts = key.Of(in, columnsExcept(in, nil)...)
	}
	parts = slices.DeleteFunc(parts, func(part key.Part) bool { return part.Field.Name == stage.PlaceColumn })
	last := r.Keep == "last"
	need := key.Need(parts, last)
	need.Emits = stage.InInputOrder
	return &stage.Plan{
		Outputs: p.EmitOnAll(in.Downstream()),
		Needs:   []stage.Need{need},
		Start:   func() (stage.Operator, error) { return distinct.New(p.Env, parts, last), nil },
	}, nil
}
