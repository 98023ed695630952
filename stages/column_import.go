package stages

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/delimited"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(ColumnImport{}) }

// ColumnImport splits one text column into several typed ones.
type ColumnImport struct {
	Column string          `option:"column,required" help:"The text column to split."`
	Fields []*schema.Field `option:"fields,required" help:"The fields that its cells become, in order, written as in a link's schema."`
	Keep   bool            `option:"keep" help:"Whether the text column stays."`
	RecordFormat
}

// RecordFormat is how Column Import and Column Export spell a record.
type RecordFormat struct {
	Delimiter          string  `option:"delimiter" default:"," help:"What stands between cells: any text, or tab or space."`
	Quote              string  `option:"quote" default:"\"" help:"The character that encloses a cell, or none."`
	Escape             string  `option:"escape" help:"A character, such as a backslash, that makes the next one plain text. Without it, a quote is doubled."`
	NullValue          *string `option:"null_value,nulltext" help:"The text of a NULL. Once it is set, an empty text cell is empty text."`
	DateFormat         string  `option:"date_format" help:"The form of dates, such as DD/MM/YYYY."`
	TimestampFormat    string  `option:"timestamp_format" help:"The form of timestamps, such as DD/MM/YYYY HH24:MI:SS."`
	DecimalSeparator   string  `option:"decimal_separator" help:"A point, unless it is set to a comma."`
	ThousandsSeparator string  `option:"thousands_separator" help:"The character between groups of digits."`
}

func (r RecordFormat) options() (delimited.WriteOptions, error) {
	return SequentialFile{
		Delimiter: cmp.Or(r.Delimiter, ","), Quote: r.Quote, Escape: r.Escape, NullValue: r.NullValue,
		DateFormat: r.DateFormat, TimestampFormat: r.TimestampFormat,
		DecimalSeparator: r.DecimalSeparator, ThousandsSeparator: r.ThousandsSeparator,
	}.writeOptions()
}

// Info describes the stage type.
func (ColumnImport) Info() stage.Info {
	return stage.Info{
		Name:    "Column Import",
		Summary: "Splits one text column into several typed ones.",
		Doc: "Each value is read as one record of a delimited file. A value with another number of cells, or a cell that does not " +
			"fit its field, makes a bad row. A NULL gives NULL in every field.",
		Inputs: stage.One, Outputs: stage.One, Rejects: stage.Optional,
	}
}

// Plan gives the output the input's other columns and then the fields.
func (c ColumnImport) Plan(p *stage.Planning) (*stage.Plan, error) {
	in, fields := p.Inputs[0].Schema, schema.New(c.Fields...)
	options, optionsErr := c.options()
	source, err := listedColumns(in, "column", []string{c.Column})
	if err := errors.Join(err, optionsErr, fields.Validate()); err != nil {
		return nil, err
	}
	from := in.Fields[source[0]]
	if from.Kind() != schema.KindText {
		return nil, fmt.Errorf("option column: %s is %s, want text", from.Name, from.TypeName())
	}
	kept := columnsExcept(in, source)
	if c.Keep {
		kept = columnsExcept(in, nil)
	}
	out, err := withNewColumns(fieldsAt(in, kept), "fields", fields.Downstream().Fields...)
	if err != nil {
		return nil, err
	}
	newProcessor := func(int) (stage.Processor, error) {
		splitter, err := delimited.NewSplitter(fields, options.Options)
		return stage.ProcessorFunc(func(t stage.Task, rows *batch.Batch) error {
			cells, faults := splitter.Split(from.Name, rows.Columns[source[0]])
			t.Reject(faults...)
			t.Emit(0, sideBySide(columnsAt(rows, kept), cells.Columns...), nil)
			return nil
		}), err
	}
	_, err = newProcessor(0)
	return &stage.Plan{
		Outputs: p.EmitOnAll(out),
		Start:   func() (stage.Operator, error) { return stage.ConsumerFunc(newProcessor), nil },
	}, err
}
