package aggregate

import (
	"context"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Halves cuts the program where partial rows leave the tables for the sorter.
// It returns nil if a call needs its values in order, or each only once.
func (p *Program) Halves(env stage.Env) *stage.Halves {
	if slices.ContainsFunc(p.calls, func(c Call) bool { return c.needsOrder() || c.Distinct }) {
		return nil
	}
	return &stage.Halves{
		Schema: schema.New(&schema.Field{Name: "key", Type: schema.VarBinary}, &schema.Field{Name: "partial", Type: schema.VarBinary}),
		First:  func() (stage.Operator, error) { return firstHalf{p.Start(env)}, nil },
		Second: func() (stage.Operator, error) { return secondHalf{p.Start(env)}, nil },
	}
}

// firstHalf emits its partial rows as they are.
type firstHalf struct{ *Operator }

func (h firstHalf) Finish(ctx context.Context, _ int) error { return h.sortPartialRows(ctx) }

func (h firstHalf) NewReader() (stage.Reader, error) {
	return &partialReader{Cursor: h.sorter.NewCursor(sorter.WholeGroups)}, nil
}

type partialReader struct {
	*sorter.Cursor
	keys batch.Column
}

func (r *partialReader) Read(t stage.Task) error {
	records := r.Cursor.Read()
	record.Keys(records, &r.keys)
	t.Emit(0, &batch.Batch{Len: records.Len, Columns: []*batch.Column{&r.keys, records}}, nil)
	return nil
}

// secondHalf takes partial rows in place of input rows.
type secondHalf struct{ *Operator }

func (h secondHalf) NewProcessor(int) (stage.Processor, error) {
	return stage.ProcessorFunc(func(_ stage.Task, in *batch.Batch) error { return h.sorter.Add(in.Columns[1]) }), nil
}

func (h secondHalf) Finish(context.Context, int) error { return h.sorter.Finish() }
