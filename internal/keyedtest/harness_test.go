package keyedtest

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

const null = "~"

// table is a source of rows given as text.
type table struct {
	fields []string
	rows   [][]string
}

func (table) Info() stage.Info { return stage.Info{Name: "Table", Outputs: stage.One} }

func (s table) Plan(*stage.Planning) (*stage.Plan, error) {
	fields := schema.Of(s.fields...)
	return &stage.Plan{Outputs: []*schema.Schema{fields}, Start: func() (stage.Operator, error) {
		rest := s.rows
		return stage.ProducerFunc(func() (stage.Reader, error) { return &tableReader{fields: fields, rest: &rest}, nil }), nil
	}}, fields.Validate()
}

type tableReader struct {
	fields  *schema.Schema
	rest    *[][]string
	claimed [][]string
}

func (r *tableReader) Claim() (bool, error) {
	n := min(len(*r.rest), 97)
	r.claimed, *r.rest = (*r.rest)[:n], (*r.rest)[n:]
	return n > 0, nil
}

func (r *tableReader) Read(t stage.Task) error {
	out := batch.New(r.fields)
	out.Len = len(r.claimed)
	for i, f := range r.fields.Fields {
		parser, err := text.NewParser(f, text.Spelling{})
		for row := 0; row < out.Len && err == nil; row++ {
			if cell := r.claimed[row][i]; cell == null {
				out.Columns[i].AppendNull()
			} else {
				err = parser.Append(out.Columns[i], []byte(cell))
			}
		}
		if err != nil {
			return err
		}
	}
	t.Emit(0, out, nil)
	return nil
}

// result is a target that keeps its rows as text, and holds them to their schema's word on NULL.
type result struct {
	fields  *schema.Schema
	rows    [][]string
	batches int
	largest int // of them, in bytes
}

type collect struct{ into *result }

func (collect) Info() stage.Info { return stage.Info{Name: "Collect", Inputs: stage.One} }

func (c collect) Plan(p *stage.Planning) (*stage.Plan, error) {
	*c.into = result{fields: p.Inputs[0].Schema}
	return &stage.Plan{Needs: []stage.Need{{Ordered: true}}, Start: func() (stage.Operator, error) {
		return stage.ConsumerFunc(func(int) (stage.Processor, error) { return c.into, nil }), nil
	}}, nil
}

func (r *result) Process(_ stage.Task, in *batch.Batch) error {
	r.batches, r.largest = r.batches+1, max(r.largest, in.Size())
	for row := range in.Len {
		cells := slices.Repeat([]string{null}, len(in.Columns))
		for i, c := range in.Columns {
			if f := r.fields.Fields[i]; !c.IsNull(row) {
				cells[i] = string(text.AppendValue(nil, f, c, row))
			} else if !f.Nullable {
				return fmt.Errorf("NULL in %s", f)
			}
		}
		r.rows = append(r.rows, cells)
	}
	return nil
}

type setting struct {
	workers, batchRows int
	memory             int64
}

// The small limits make every stage spill, and merge in several passes.
var settings = []setting{{2, 0, 1 << 30}, {1, 3, 1 << 30}, {3, 0, 1 << 10}, {4, 17, 48 << 10}}

func (s setting) run(t *testing.T, f *flow.Flow, more ...runtime.Option) error {
	options := []runtime.Option{runtime.Workers(s.workers), runtime.Memory(s.memory), runtime.Logger(slog.New(slog.DiscardHandler))}
	if s.batchRows > 0 {
		options = append(options, runtime.BatchRows(s.batchRows))
	}
	_, err := runtime.Run(t.Context(), f, append(options, more...)...)
	return err
}

func expectRows(t *testing.T, what any, got, want [][]string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if !slices.Equal(got[i], want[i]) {
			t.Fatalf("%v: row %d: got %q, want %q", what, i, strings.Join(got[i], "|"), strings.Join(want[i], "|"))
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%v: got %d rows, want %d", what, len(got), len(want))
	}
}
