package stages

import (
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/internal/unify"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Funnel{}) }

// Funnel puts the rows of all its inputs on one output.
type Funnel struct {
	Keys        []string `option:"keys" help:"If given, the rows are merged in the order of these keys, written as for Sort. The inputs need not be sorted."`
	FillMissing bool     `option:"fill_missing" help:"Whether a column that only some inputs have is NULL for the others. Otherwise it is a mistake."`
}

// Info describes the stage type.
func (Funnel) Info() stage.Info {
	return stage.Info{
		Name:    "Funnel",
		Summary: "Puts the rows of all its inputs on one output, in link order or by keys.",
		Doc:     "Columns are matched by name, and take a type that holds the values of every input. Rows with equal keys come in link order.",
		Inputs:  stage.OneOrMore, Outputs: stage.One, Rejects: stage.Optional,
	}
}

// Plan gives the output the columns of the inputs, in the order they first appear.
func (f Funnel) Plan(p *stage.Planning) (*stage.Plan, error) {
	out, err := f.unite(p)
	if err != nil {
		return nil, err
	}
	parts, err := key.ParseOrder(out, f.Keys, key.Part{})
	if err != nil {
		return nil, err
	}
	plan := &stage.Plan{Outputs: p.EmitOnAll(out)}
	var mappings []unify.Mapping
	for _, input := range p.Inputs {
		mapping := unify.Mapping{From: input.Schema, To: out}
		for _, field := range out.Fields {
			mapping.Sources = append(mapping.Sources, input.Schema.Index(field.Name))
		}
		mappings, plan.Needs = append(mappings, mapping), append(plan.Needs, stage.Need{Holds: len(parts) > 0, AllRows: len(parts) > 0})
	}
	plan.Start = func() (stage.Operator, error) {
		if len(parts) > 0 {
			return converting{sorter.NewOperator(p.Env, out, parts, len(p.Inputs)), mappings}, nil
		}
		return stage.ConsumerFunc(func(input int) (stage.Processor, error) {
			return convertBefore(mappings[input], stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
				t.Emit(0, in, nil)
				return nil
			}))
		}), nil
	}
	return plan, nil
}

func (f Funnel) unite(p *stage.Planning) (*schema.Schema, error) {
	out := schema.New()
	var mistakes []error
	for i, input := range p.Inputs {
		for _, field := range input.Schema.Fields {
			if slices.ContainsFunc(p.Inputs[:i], func(earlier stage.Port) bool { return earlier.Schema.Index(field.Name) >= 0 }) {
				continue
			}
			common, err := f.uniteColumn(p.Inputs, field.Name)
			out.Fields, mistakes = append(out.Fields, common), append(mistakes, err)
		}
	}
	return out, errors.Join(mistakes...)
}

func (f Funnel) uniteColumn(inputs []stage.Port, name string) (*schema.Field, error) {
	var fields []*schema.Field
	for _, input := range inputs {
		if column, err := input.Schema.Find(name); err == nil {
			fields = append(fields, input.Schema.Fields[column])
		} else if !f.FillMissing {
			return nil, fmt.Errorf("link %s lacks column %q; give the links the same columns, or set fill_missing", input.Link, name)
		}
	}
	common, err := unify.Exact(fields...)
	if err != nil {
		return nil, err
	}
	common.Nullable = common.Nullable || len(fields) < len(inputs)
	return common, nil
}
