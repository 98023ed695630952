package stages

import (
	"errors"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/byname"
	"github.com/penstock-etl/penstock/internal/generate"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(ColumnGenerator{}) }

// ColumnGenerator adds made-up columns to each row.
type ColumnGenerator struct {
	Columns []*schema.Field `option:"columns" help:"The fields to add after the input's. Without it, those of the output link's schema that the input lacks and that have no source or default."`
}

// Info describes the stage type.
func (ColumnGenerator) Info() stage.Info {
	return stage.Info{
		Name:    "Column Generator",
		Summary: "Adds made-up columns to each row.",
		Doc:     "Rows are numbered in input order, so a BIGINT with no options is a row number from 0. " + generatedValuesDoc,
		Inputs:  stage.One, Outputs: stage.One, Rejects: stage.Optional,
	}
}

// Plan gives the output the input's columns, and then the generated ones.
func (g ColumnGenerator) Plan(p *stage.Planning) (*stage.Plan, error) {
	input := p.Inputs[0].Schema
	added := schema.New(g.fields(input, p.Outputs[0].Schema)...)
	if len(added.Fields) == 0 {
		return nil, errors.New("there is no column to generate; set columns, or declare new fields on the output link")
	}
	if err := input.Downstream().Append(added).Validate(); err != nil {
		return nil, err
	}
	values, err := generate.New(added.Fields)
	if err != nil {
		return nil, err
	}
	return &stage.Plan{
		Outputs: []*schema.Schema{input.Downstream().Append(added.Downstream())},
		Needs:   []stage.Need{{Ordered: true, AllRows: true}},
		Start: func() (stage.Operator, error) {
			var seen int64
			return stage.ConsumerFunc(func(int) (stage.Processor, error) {
				generated, out := batch.New(added).Columns, &batch.Batch{}
				return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
					values.Fill(generated, seen, in.Len)
					seen += int64(in.Len)
					out.Len, out.Columns = in.Len, append(append(out.Columns[:0], in.Columns...), generated...)
					t.Emit(0, out, nil)
					return nil
				}), nil
			}), nil
		},
	}, nil
}

func (g ColumnGenerator) fields(input, declared *schema.Schema) []*schema.Field {
	if len(g.Columns) > 0 || declared == nil {
		return g.Columns
	}
	var lacking []*schema.Field
	columns := byname.Of(input)
	for _, f := range declared.Fields {
		if f.Source == "" && f.Default == nil && columns.Lacks(f.Name) {
			lacking = append(lacking, f)
		}
	}
	return lacking
}
