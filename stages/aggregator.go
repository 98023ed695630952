package stages

import (
	"errors"

	"github.com/penstock-etl/penstock/internal/aggregate"
	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Aggregator{}) }

// Aggregator emits one row for each group of rows with equal keys.
type Aggregator struct {
	Keys    []string     `option:"keys" help:"The columns to group by, written as for Sort. With none, all rows are one group."`
	Compute []stage.Pair `option:"compute,mapping,verbatim" help:"The columns to compute for each group, such as revenue: sum(price * quantity)."`
}

// Info describes the stage type.
func (Aggregator) Info() stage.Info {
	return stage.Info{
		Name:    "Aggregator",
		Summary: "Emits one row for each group of rows with equal keys, in key order.",
		Doc: "An expression may combine keys and the functions `count(*)`, `count`, `sum`, `avg`, `min`, `max`, `first`, `last`, " +
			"`variance`, `stddev`, `var_pop`, `stddev_pop` and `string_agg(x, separator)`. With `distinct` before its argument, " +
			"a function takes each value once. All but `first` and `last` pass over NULL. Sums of integers and decimals are exact. " +
			"NULL keys form one group. With no keys there is one row, even for an empty input.",
		Inputs: stage.One, Outputs: stage.One, Rejects: stage.Optional,
	}
}

// Check finds bad syntax and unknown functions.
func (a Aggregator) Check(*stage.Planning) error { return aggregate.Vet(a.Compute) }

// Plan gives the output the keys and then the computed columns.
func (a Aggregator) Plan(p *stage.Planning) (*stage.Plan, error) {
	if len(a.Keys)+len(a.Compute) == 0 {
		return nil, errors.New("option keys or compute is missing")
	}
	keys, keysErr := key.ParseOrder(p.Inputs[0].Schema, a.Keys, key.Part{})
	program, err := aggregate.Compile(expr.ScopeOf(p, 0), keys, a.Compute)
	if err := errors.Join(keysErr, err); err != nil {
		return nil, err
	}
	need := key.Need(keys, true)
	need.Emits = stage.InKeyOrder
	return &stage.Plan{
		Outputs: p.EmitOnAll(program.Output),
		Needs:   []stage.Need{need},
		Start:   func() (stage.Operator, error) { return program.Start(p.Env), nil },
		Ignores: func(int) []int { return program.Ignored() },
		Halves:  program.Halves(p.Env),
	}, nil
}
