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
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Table is a header and then rows. A value is text, a Go number or time, or nil for NULL.
// To a column with no zone, a time gives what its own clock shows.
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
			cells[j] = "NULL"
			if written, ok := cellText(&schema.Field{}, value); ok {
				cells[j] = fmt.Sprintf("%q", written)
			}
		}
		lines[i] = "  " + strings.Join(cells, ", ")
	}
	return strings.Join(lines, "\n")
}

// cellText returns a value as text for a field to read, or false for NULL.
func cellText(f *schema.Field, value any) (string, bool) {
	switch value := value.(type) {
	case []byte:
		return fmt.Sprintf("%x", value), true
	case bool:
		if value {
			return "1", true
		}
		return "0", true
	}
	return text.OfGoValue(f, value)
}

// spelledBy returns the table with its numbers and times as the columns of s spell
// them, so that 2.5 is "2.50". Text stays, as does what its column could not hold.
func (table Table) spelledBy(s *schema.Schema) Table {
	spelled, header := slices.Clone(table), table.header()
	for i := 1; i < len(table); i++ {
		spelled[i] = slices.Clone(table[i])
		for j, value := range table[i][:min(len(table[i]), len(header))] {
			f := s.Field(header[j])
			// With no options, since a format would not fit the text and rounding would hide a difference.
			plain := &schema.Field{Type: f.Type, Length: f.Length, Scale: f.Scale, Unsigned: f.Unsigned, Timezone: f.Timezone}
			written, ok := cellText(plain, value)
			if _, isText := value.(string); isText || !ok {
				continue
			}
			if parsed, err := text.ParseValue(plain, written); err == nil {
				spelled[i][j] = string(text.AppendValue(nil, f, parsed, 0))
			}
		}
	}
	return spelled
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
	var readers []*schema.Field // for each column, the field that gives its values their type
	for _, title := range table.header() {
		asking := fieldAsking(title, p.Outputs[0].Schema)
		f := headerField(title, asking != nil)
		s.Fields, readers = append(s.Fields, f), append(readers, cmp.Or(asking, f))
	}
	rows, err := table.batch(s, readers)
	return &stage.Plan{Outputs: p.EmitOnAll(s), Start: func() (stage.Operator, error) {
		reader := &tableReader{rows: rows}
		return stage.ProducerFunc(func() (stage.Reader, error) { return reader, nil }), nil
	}}, err
}

// fieldAsking returns the field of a link's schema that reads the column of that title, or nil.
func fieldAsking(title string, declared *schema.Schema) *schema.Field {
	for _, f := range cmp.Or(declared, schema.New()).Fields {
		if strings.EqualFold(cmp.Or(f.Source, f.Name), title) {
			return f
		}
	}
	return nil
}

// headerField takes a title for a name with a type only if the type is in capitals
// and the link does not ask for that very title, since "order date" is a name.
func headerField(title string, asked bool) *schema.Field {
	if f, err := schema.ParseField(title); err == nil && !asked && strings.Contains(title, " "+string(f.Type)) {
		return f
	}
	return schema.NewField(schema.VarChar, title, schema.Nullable())
}

func (table Table) batch(s *schema.Schema, readers []*schema.Field) (*batch.Batch, error) {
	if len(s.Fields) == 0 {
		return nil, errors.New("the table has no header")
	}
	rows := batch.New(s)
	for _, row := range table[1:] {
		if rows.Len++; len(row) != len(s.Fields) {
			return nil, fmt.Errorf("row %d: got %d values, want %d", rows.Len, len(row), len(s.Fields))
		}
		for i, f := range s.Fields {
			written, ok := cellText(readers[i], row[i])
			if !ok && f.Nullable {
				rows.Columns[i].AppendNull()
				continue
			}
			if !ok {
				return nil, fmt.Errorf("row %d: got NULL, want %s", rows.Len, f)
			}
			value, err := text.ParseValue(f, written)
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
type target struct {
	schema *schema.Schema
	rows   Table
}

func (*target) Info() stage.Info {
	return stage.Info{Name: "Table", Inputs: stage.One, Rejects: stage.Optional}
}

func (kept *target) Plan(p *stage.Planning) (*stage.Plan, error) {
	fields := p.Inputs[0].Schema.Fields
	kept.schema, kept.rows = p.Inputs[0].Schema, Table{nil}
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
