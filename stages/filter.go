package stages

import (
	"errors"

	"github.com/penstock-etl/penstock/internal/expr/transform"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Filter{}) }

// Filter sends each row down the outputs whose conditions it meets.
type Filter struct {
	Where      string `option:"where,verbatim" help:"The condition for every output but the otherwise link."`
	FirstMatch bool   `option:"first_match" help:"Send a row down only the first output whose condition it meets."`
	OnMiss     string `option:"on_miss" default:"drop" choices:"drop,reject" help:"What becomes of a row that meets no condition, if there is no otherwise link."`
}

// Info describes the stage type.
func (Filter) Info() stage.Info {
	return stage.Info{
		Name:    "Filter",
		Summary: "Sends each row down the outputs whose conditions it meets.",
		Doc:     "A condition is an [expression](expressions.md), on the stage, on an output link, or on both.",
		Inputs:  stage.One, Outputs: stage.OneOrMore, Rejects: stage.Optional,
		OutputOptions: routeOptions{},
	}
}

// Check finds bad syntax and unknown functions in the conditions.
func (f Filter) Check(p *stage.Planning) error { return Transformer{Where: f.Where}.Check(p) }

// Plan checks the conditions.
func (f Filter) Plan(p *stage.Planning) (*stage.Plan, error) {
	b := transform.New(p)
	b.FirstMatch = f.FirstMatch
	shared := b.Condition("where", f.Where)
	if shared != nil {
		shared = b.Compute("", shared)
	}
	hasCondition, hasOtherwise := f.Where != "", false
	for output, port := range p.Outputs {
		options := routeOf(b, port)
		condition := b.Condition("link "+port.Link+": where", options.Where)
		switch {
		case options.Otherwise || shared == nil:
		case condition == nil:
			condition = shared
		default:
			condition = typed.And(shared, condition)
		}
		b.Route(output, condition, options.Otherwise)
		hasCondition, hasOtherwise = hasCondition || options.Where != "", hasOtherwise || options.Otherwise
	}
	if !hasCondition {
		return nil, errors.New("want a where, on the stage or on an output link")
	}
	if f.OnMiss == "reject" && !hasOtherwise {
		b.Unmatched = typed.Text("the row meets no condition")
	}
	return b.Plan()
}
