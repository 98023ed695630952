package stages

import (
	"errors"
	"slices"

	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/transform"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Transformer{}) }

// Transformer picks rows, computes columns and routes the result, all by expressions.
type Transformer struct {
	Where     string          `option:"where,verbatim" help:"The condition that a row must meet to enter."`
	Variables []StageVariable `option:"variables" help:"Variables that are set in order for each row, and keep their values for the next."`
	Loop      *Loop           `option:"loop" help:"Makes any number of rows of each one."`
	Derive    []stage.Pair    `option:"derive,mapping,verbatim" help:"Columns to add or replace, each with its expression. Later ones see earlier ones."`
}

// StageVariable is a value of a [Transformer] that expressions read as $name.
type StageVariable = transform.Variable

// Loop makes a [Transformer] emit any number of rows for each that enters.
type Loop = transform.Loop

// routeOptions are those of a Transformer's or a Filter's output.
type routeOptions struct {
	Where     string `option:"where,verbatim" help:"The condition that a row must meet to go down this link."`
	Otherwise bool   `option:"otherwise" help:"Take the rows that no condition chose."`
}

func (o routeOptions) check() error {
	if o.Otherwise && o.Where != "" {
		return errors.New("it has both where and otherwise; want one")
	}
	return nil
}

// Info describes the stage type.
func (Transformer) Info() stage.Info {
	return stage.Info{
		Name:    "Transformer",
		Summary: "Picks rows, computes columns and routes the result, all by expressions.",
		Doc: "The steps run in the order `where`, `variables`, `loop`, `derive`, and then each output's `where` and " +
			"its fields' `derivation`s. A row goes down every output that takes it. " +
			"See [expressions](expressions.md#transformer).",
		Inputs: stage.One, Outputs: stage.OneOrMore, Rejects: stage.Optional,
		OutputOptions: routeOptions{},
	}
}

// Check finds bad syntax and unknown functions.
func (t Transformer) Check(p *stage.Planning) error {
	var mistakes mistake.List
	vet := func(part, source string) { mistakes.Absorb("", part+": ", expr.Vet(source, nil)) }
	vet("where", t.Where)
	variables := t.Variables
	if t.Loop != nil {
		vet("loop", t.Loop.While)
		variables = slices.Concat(variables, t.Loop.Variables)
	}
	for _, v := range variables {
		vet("variable "+v.Name+": initial", v.Initial)
		vet("variable "+v.Name, v.Value)
	}
	for _, column := range t.Derive {
		vet("derive "+column.Name, column.Value)
	}
	for _, port := range p.Outputs {
		options := port.Options.(routeOptions)
		mistakes.Absorb("", "link "+port.Link+": ", options.check())
		vet("link "+port.Link+": where", options.Where)
		if port.Schema != nil {
			for _, f := range port.Schema.Fields {
				vet("link "+port.Link+": field "+f.Name+": derivation", f.Derivation)
			}
		}
	}
	return mistakes.Err()
}

// Plan checks the expressions and infers the types of the derived columns.
func (t Transformer) Plan(p *stage.Planning) (*stage.Plan, error) {
	b := transform.New(p)
	b.Where(b.Condition("where", t.Where))
	b.Variables(t.Variables)
	if t.Loop != nil {
		b.Loop(*t.Loop)
	}
	for _, column := range t.Derive {
		value := b.Value("derive "+column.Name, column.Value)
		b.Derive(value.Field(column.Name), value)
	}
	for output, port := range p.Outputs {
		options := routeOf(b, port)
		b.Route(output, b.Condition("link "+port.Link+": where", options.Where), options.Otherwise)
	}
	return b.Plan()
}

func routeOf(b *transform.Builder, port stage.Port) routeOptions {
	options := port.Options.(routeOptions)
	b.Mistake("link "+port.Link, options.check())
	return options
}
