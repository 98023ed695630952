package flowtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Table is a header and then rows. A value is text, a Go number or time, or nil for NULL.
//
// As a source, its columns are text that the link's schema converts, as with a
// file. For a link with no schema, give the types in the header, in capitals: "id INTEGER".
type Table [][]any

// String returns the table a row a line.
func (table Table) String() string {
	lines := make([]string, len(table))
	for i, row := range table {
		cells := make([]string, len(row))
		for j, value := range row {
			if cells[j] = "NULL"; value != nil {
				cells[j] = fmt.Sprintf("%q", cellText(value))
			}
		}
		lines[i] = "  " + strings.Join(cells, ", ")
	}
	return strings.Join(lines, "\n")
}

func cellText(value any) string {
	switch value := value.(type) {
	case []byte:
		return fmt.Sprintf("%x", value)
	case bool:
		if value {
			return "1"
		}
		return "0"
	}
	return option.Text(value)
}

func (table Table) header() []string {
	var names []string
	if len(table) > 0 {
		for _, name := range table[0] {
			names = append(names, fmt.Sprint(name))
		}
	}
	return names
}

// project returns the columns that the header of like names.
func (table Table) project(like Table) (Table, error) {
	projected := make(Table, len(table))
	for _, name := range like.header() {
		column := slices.Index(table.header(), name)
		if column < 0 {
			return nil, errors.New(mistake.Unknown("column", name, table.header()))
		}
		for i, row := range table {
			projected[i] = append(projected[i], row[column])
		}
	}
	return projected, nil
}

// Info describes the table as a stage type.
func (Table) Info() stage.Info {
	return stage.Info{Name: "Table", Outputs: stage.One, Rejects: stage.Optional}
}

// Plan makes the table a source.
func (table Table) Plan(p *stage.Planning) (*stage.Plan, error) {
	s := schema.New()
	for _, name := range table.header() {
		s.Fields = append(s.Fields, headerField(name, p.Outputs[0].Schema))
	}
	rows, err := table.batch(s)
	return &stage.Plan{Outputs: p.EmitOnAll(s), Start: func() (stage.Operator, error) {
		reader := &tableReader{rows: rows}
		return stage.ProducerFunc(func() (stage.Reader, error) { return reader, nil }), nil
	}}, err
}

// headerField takes a title for a name with a type only if the type is in capitals
// and the link does not ask for that very title, since "order date" is a name.
func headerField(title string, declared *schema.Schema) *schema.Field {
	asked := declared != nil && slices.ContainsFunc(declared.Fields, func(f *schema.Field) bool {
		return strings.EqualFold(cmp.Or(f.Source, f.Name), title)
	})
	if f, err := schema.ParseField(title); err == nil && !asked && strings.Contains(title, " "+string(f.Type)) {
		return f
	}
	return schema.NewField(schema.VarChar, title, schema.Nullable())
}

func (table Table) batch(s *schema.Schema) (*batch.Batch, error) {
	if len(s.Fields) == 0 {
		return nil, errors.New("the table has no header")
	}
	rows := batch.New(s)
	for _, row := range table[1:] {
		if rows.Len++; len(row) != len(s.Fields) {
			return nil, fmt.Errorf("row %d: got %d values, want %d", rows.Len, len(row), len(s.Fields))
		}
		for i, f := range s.Fields {
			if row[i] == nil && f.Nullable {
				rows.Columns[i].AppendNull()
				continue
			}
			if row[i] == nil {
				return nil, fmt.Errorf("row %d: got NULL, want %s", rows.Len, f)
			}
			value, err := text.ParseValue(f, cellText(row[i]))
			if err != nil {
				return nil, fmt.Errorf("row %d: column %s: %w", rows.Len, f.Name, err)
			}
			rows.Columns[i].AppendRange(value, 0, 1)
		}
	}
	return rows, nil
}

// tableReader hands out its rows as one morsel, so all workers can share it.
type tableReader struct {
	rows    *batch.Batch
	claimed bool
}

func (r *tableReader) Claim() (bool, error) {
	first := !r.claimed
	r.claimed = true
	return first, nil
}

func (r *tableReader) Read(t stage.Task) error {
	t.Emit(0, r.rows, nil)
	return nil
}

// target keeps the rows that it receives.
type target struct{ rows Table }

func (*target) Info() stage.Info {
	return stage.Info{Name: "Table", Inputs: stage.One, Rejects: stage.Optional}
}

func (kept *target) Plan(p *stage.Planning) (*stage.Plan, error) {
	fields := p.Inputs[0].Schema.Fields
	kept.rows = Table{nil}
	for _, f := range fields {
		kept.rows[0] = append(kept.rows[0], f.Name)
	}
	keep := stage.ProcessorFunc(func(_ stage.Task, in *batch.Batch) error {
		for row := range in.Len {
			values := make([]any, len(fields))
			for i, c := range in.Columns {
				if !c.IsNull(row) {
					values[i] = string(text.AppendValue(nil, fields[i], c, row))
				}
			}
			kept.rows = append(kept.rows, values)
		}
		return nil
	})
	return &stage.Plan{Needs: []stage.Need{{Ordered: true, AllRows: true}}, Start: func() (stage.Operator, error) {
		p.Env.Enlist(veto{})
		return stage.ConsumerFunc(func(int) (stage.Processor, error) { return keep, nil }), nil
	}}, nil
}

// veto keeps a run from committing what other stages have staged, such as a Surrogate Key's state.
type veto struct{}

var errVeto = errors.New("a test commits nothing")

func (veto) Prepare(context.Context) error { return errVeto }
func (veto) Commit(context.Context) error  { return nil }
func (veto) Abort()                        {}
