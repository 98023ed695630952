package stages

import (
	"errors"
	"fmt"

	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/pivot"
	"github.com/penstock-etl/penstock/internal/unify"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Pivot{}) }

// Pivot turns columns into rows, or rows into columns.
type Pivot struct {
	To      string        `option:"to" default:"rows" choices:"rows,columns" help:"Whether several columns become rows, or several rows become columns."`
	Columns []PivotColumn `option:"columns,required,mapping" help:"Each column of the long form with its columns in the wide form, such as sales: [q1, q2, q3, q4]."`
	Label   string        `option:"label" help:"The text column of the long form that names a row's wide column, by the first list in columns."`
	Index   string        `option:"index" help:"The name of an INTEGER column to add, which counts from 0 the rows that come of one input row, or of one key."`

	DropNulls bool     `option:"drop_nulls" help:"To rows: whether a row is left out if its pivoted values are all NULL."`
	Keys      []string `option:"keys" help:"To columns: the columns that the rows of one output row share, written as for Sort."`
}

// PivotColumn is one column of the long form, and those of the wide form that hold its values.
type PivotColumn struct {
	Long string
	Wide []string
}

// Info describes the stage type.
func (Pivot) Info() stage.Info {
	return stage.Info{
		Name:    "Pivot",
		Summary: "Turns columns into rows, or rows into columns.",
		Doc: "To rows, each input row gives one row for each wide column, and its other columns are repeated. " +
			"To columns, the rows of a key fill the wide columns in input order, or those that their labels name. " +
			"A row that finds its place taken starts another output row. The output is in key order and has only the keys and the wide columns.",
		Inputs: stage.One, Outputs: stage.One, Rejects: stage.Optional,
	}
}

// Plan gives the output the long form or the wide one.
func (v Pivot) Plan(p *stage.Planning) (*stage.Plan, error) {
	for _, column := range v.Columns {
		if got, want := len(column.Wide), len(v.Columns[0].Wide); got == 0 || got != want {
			return nil, fmt.Errorf("option columns: %s has %d columns, want %d", column.Long, got, max(want, 1))
		}
	}
	switch {
	case len(v.Columns) == 0:
		return nil, errors.New("option columns is empty")
	case v.To == "rows" && len(v.Keys) > 0:
		return nil, errors.New("option keys is only for to: columns")
	case v.To == "rows":
		return v.planRows(p)
	case v.DropNulls:
		return nil, errors.New("option drop_nulls is only for to: rows")
	}
	return v.planColumns(p)
}

func (v Pivot) planRows(p *stage.Planning) (*stage.Plan, error) {
	in := p.Inputs[0].Schema
	mapping := unify.Mapping{From: in, To: schema.New()}
	long := pivot.ToRows{Labels: v.Columns[0].Wide, Label: v.Label != "", Index: v.Index != "", DropNulls: v.DropNulls}
	var added []*schema.Field
	if long.Label {
		added = append(added, &schema.Field{Name: v.Label, Type: schema.VarChar})
	}
	for _, column := range v.Columns {
		wide, err := listedColumns(in, "columns", column.Wide)
		if err != nil {
			return nil, err
		}
		common, err := unify.Exact(fieldsAt(in, wide).Fields...)
		if err != nil {
			return nil, fmt.Errorf("option columns: %w", err)
		}
		common.Name, common.Key, common.Description = column.Long, false, ""
		for _, source := range wide {
			mapping.Add(common, source)
		}
		added = append(added, common)
	}
	if long.Index {
		added = append(added, &schema.Field{Name: v.Index, Type: schema.Integer})
	}
	kept := columnsExcept(in, mapping.Sources)
	for _, column := range kept {
		mapping.Add(in.Fields[column].Downstream(), column)
	}
	long.Values = len(v.Columns)
	out, err := withNewColumns(fieldsAt(in, kept), "columns", added...)
	return &stage.Plan{
		Outputs: p.EmitOnAll(out),
		Start: func() (stage.Operator, error) {
			return stage.ConsumerFunc(func(int) (stage.Processor, error) { return convertBefore(mapping, long.NewProcessor()) }), nil
		},
	}, err
}

func (v Pivot) planColumns(p *stage.Planning) (*stage.Plan, error) {
	in := p.Inputs[0].Schema
	keys, err := key.ParseOrder(in, v.Keys, key.Part{})
	if err != nil {
		return nil, err
	}
	wide := pivot.ToColumns{Schema: in, Keys: keys, Labels: v.Columns[0].Wide, Label: -1, Index: v.Index != ""}
	if v.Label != "" {
		if wide.Label, err = in.Find(v.Label); err != nil {
			return nil, fmt.Errorf("option label: %w", err)
		}
	}
	var added []*schema.Field
	for _, column := range v.Columns {
		source, err := in.Find(column.Long)
		if err != nil {
			return nil, fmt.Errorf("option columns: %w", err)
		}
		wide.Values = append(wide.Values, source)
		for _, name := range column.Wide {
			f := in.Fields[source].Downstream()
			f.Name, f.Nullable, f.Key = name, true, false
			added = append(added, f)
		}
	}
	if wide.Index {
		added = append(added, &schema.Field{Name: v.Index, Type: schema.Integer})
	}
	out, err := withNewColumns(fieldsAt(in, key.Columns(keys)), "columns", added...)
	return &stage.Plan{
		Outputs: p.EmitOnAll(out),
		Needs:   []stage.Need{key.Need(keys, true)},
		Start:   func() (stage.Operator, error) { return wide.Start(p.Env), nil },
	}, err
}
