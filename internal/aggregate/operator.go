package aggregate

import (
	"context"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/stage"
)

// Operator runs a program.
type Operator struct {
	*Grouping
	program *Program
}

// Start returns the program's operator.
func (p *Program) Start(env stage.Env) *Operator { return &Operator{New(env, p.keys, p.calls, 1), p} }

// evaluation adds computed columns to some of a batch's, on one worker.
type evaluation struct {
	columns    []named
	evaluators []*typed.Evaluator
	out        batch.Batch
	faults     []batch.Fault
}

func newEvaluation(columns []named) *evaluation {
	e := &evaluation{columns: columns}
	for _, column := range columns {
		e.evaluators = append(e.evaluators, typed.NewEvaluator(column.node))
	}
	return e
}

// run returns the first columns of in and the computed ones, and rejects the rows that fail.
func (e *evaluation) run(t stage.Task, in *batch.Batch, first int) *batch.Batch {
	e.out.Len, e.out.Columns, e.faults = in.Len, append(e.out.Columns[:0], in.Columns[:first]...), e.faults[:0]
	for i, evaluator := range e.evaluators {
		values, failures := evaluator.Eval(t.Context(), in)
		e.out.Columns, e.faults = append(e.out.Columns, values), append(e.faults, evaluator.Faults(e.columns[i].name, failures)...)
	}
	t.Reject(e.faults...)
	return &e.out
}

// NewProcessor returns one worker's processor.
func (o *Operator) NewProcessor(int) (stage.Processor, error) {
	table, arguments := o.NewTable(), newEvaluation(o.program.arguments)
	var sound batch.Batch
	var kept []int32
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		rows := arguments.run(t, in, len(in.Columns))
		if len(arguments.faults) > 0 {
			kept = batch.Without(kept[:0], in.Len, arguments.faults)
			sound.Take(rows, kept)
			rows = &sound
		}
		if rows.Len == 0 {
			return nil
		}
		return table.Add(t, rows)
	}), nil
}

// Finish ends the input.
func (o *Operator) Finish(ctx context.Context, _ int) error { return o.Grouping.Finish(ctx) }

// NewReader returns one worker's reader.
func (o *Operator) NewReader() (stage.Reader, error) {
	return &reader{o.NewCursor(), newEvaluation(o.program.results)}, nil
}

type reader struct {
	*Cursor
	results *evaluation
}

func (r *reader) Read(t stage.Task) error {
	groups, err := r.Rows()
	if err == nil {
		t.Emit(0, r.results.run(t, groups, len(r.grouping.keys)), nil)
	}
	return err
}
