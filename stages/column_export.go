package stages

import (
	"errors"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/delimited"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(ColumnExport{}) }

// ColumnExport joins several columns into one of text.
type ColumnExport struct {
	Column  string   `option:"column,required" help:"The name of the new text column."`
	Columns []string `option:"columns" help:"The columns to join, in order; all of them if not given."`
	Keep    bool     `option:"keep" help:"Whether the joined columns stay."`
	RecordFormat
}

// Info describes the stage type.
func (ColumnExport) Info() stage.Info {
	return stage.Info{
		Name:    "Column Export",
		Summary: "Joins several columns into one of text.",
		Doc:     "The text is what a delimited file would have as the record, so Column Import with the same options reads it back.",
		Inputs:  stage.One, Outputs: stage.One, Rejects: stage.Optional,
	}
}

// Plan gives the output the input's other columns and then the text.
func (c ColumnExport) Plan(p *stage.Planning) (*stage.Plan, error) {
	in := p.Inputs[0].Schema
	options, optionsErr := c.options()
	joined, err := listedColumns(in, "columns", c.Columns)
	if err := errors.Join(err, optionsErr); err != nil {
		return nil, err
	}
	kept := columnsExcept(in, nil)
	if len(joined) == 0 {
		joined = kept
	}
	if !c.Keep {
		kept = columnsExcept(in, joined)
	}
	out, err := withNewColumns(fieldsAt(in, kept), "column", &schema.Field{Name: c.Column, Type: schema.VarChar})
	fields := schema.New()
	for _, column := range joined {
		fields.Fields = append(fields.Fields, in.Fields[column]) // with the format that the link declares
	}
	newProcessor := func(int) (stage.Processor, error) {
		joiner, err := delimited.NewJoiner(fields, options)
		return stage.ProcessorFunc(func(t stage.Task, rows *batch.Batch) error {
			records, faults := joiner.Join(columnsAt(rows, joined))
			t.Reject(faults...)
			t.Emit(0, sideBySide(columnsAt(rows, kept), records), nil)
			return nil
		}), err
	}
	return &stage.Plan{
		Outputs: p.EmitOnAll(out),
		Start:   func() (stage.Operator, error) { return stage.ConsumerFunc(newProcessor), nil },
	}, err
}
