package aggregate

import (
	"context"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/stage"
)

// Operator runs a program.
type Operator struct {
	*Grouping
	program *Program
	read    []int // the columns of the keys and the arguments
}

// Start returns the program's operator.
func (p *Program) Start(env stage.Env) *Operator {
	return &Operator{New(env, p.keys, p.calls, 1), p, columnsOf(p.keys, p.calls)}
}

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
		if o.ordered {
			return o.addInOrder(t, table, rows)
		}
		return table.Add(t, rows)
	}), nil
}

var spareRows = sync.Pool{New: func() any { return &batch.Batch{} }}

// addInOrder leaves a copy of what the table reads to be added in its turn, so that the worker need not wait.
func (o *Operator) addInOrder(t stage.Task, table *Table, rows *batch.Batch) error {
	copied, turn := spareRows.Get().(*batch.Batch), inTurn(t.Morsel())
	for copied.Len = rows.Len; len(copied.Columns) < len(rows.Columns); {
		copied.Columns = append(copied.Columns, &batch.Column{})
	}
	for _, column := range o.read {
		copied.Columns[column].Reset(rows.Columns[column].Kind, 0)
		copied.Columns[column].AppendRange(rows.Columns[column], 0, rows.Len)
	}
	return t.InOrder(func() error {
		defer spareRows.Put(copied)
		return table.Add(turn, copied)
	})
}

// inTurn is a morsel whose turn has come.
type inTurn int64

func (t inTurn) Morsel() int64  { return int64(t) }
func (inTurn) AwaitTurn() error { return nil }

// Finish ends the input.
func (o *Operator) Finish(ctx context.Context, _ int) error { return o.Grouping.Finish(ctx) }

// NewReader returns one worker's reader.
func (o *Operator) NewReader() (stage.Reader, error) {
	return &reader{o.newCursor(), newEvaluation(o.program.results)}, nil
}

type reader struct {
	*cursor
	results *evaluation
}

func (r *reader) Read(t stage.Task) error {
	groups, err := r.Rows()
	if groups.Len > 0 {
		t.Emit(0, r.results.run(t, groups, len(r.grouping.keys)), nil)
	}
	return err
}
