package compile

import (
	"context"
	"iter"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/python/host"
)

// Interpreter is a worker that can run its script for chosen rows.
type Interpreter interface {
	host.Worker
	// SomeRows is EachRow for some rows. It has finished with each before it asks for the next.
	SomeRows(in *batch.Batch, rows iter.Seq[int]) error
}

// Wrap returns an engine that runs a row script compiled as far as it can, and on the given engine
// for the rest. That one's workers must be Interpreters. count is told how many rows took each path.
func Wrap(interpreter host.Engine, script *host.Script, count func(name string, n int64)) host.Engine {
	e := &engine{interpreter: interpreter, count: count}
	e.program, e.refused = compile(script)
	return e
}

type engine struct {
	interpreter host.Engine
	count       func(name string, n int64)
	program     *program // nil if it was refused
	refused     string
}

func (e *engine) Start(ctx context.Context, sink *host.Sink) (host.Worker, error) {
	interpreter, err := e.interpreter.Start(ctx, sink)
	if err != nil {
		return nil, err
	}
	w := &worker{Interpreter: interpreter.(Interpreter), engine: e, sink: sink}
	if e.program != nil {
		w.machine = newMachine(ctx, e.program)
	}
	return w, nil
}

type worker struct {
	Interpreter
	*engine
	sink    *host.Sink
	machine *machine

	rows, positions []int32
}

func (w *worker) countInterpreted(place string, n int64) { w.count("rows interpreted ("+place+")", n) }

func (w *worker) EachRow(in *batch.Batch) error {
	m := w.machine
	if m == nil {
		w.countInterpreted(w.refused, int64(in.Len))
		return w.Interpreter.EachRow(in)
	}
	m.run(in)
	compiled := int64(in.Len)
	for i, n := range m.losses {
		if compiled -= n; n > 0 {
			w.countInterpreted(m.instructions[i].place, n)
		}
	}
	w.count("rows compiled", compiled)
	if m.givenUp.empty() {
		w.emit(0, in.Len)
		return nil
	}
	return w.SomeRows(in, func(yield func(int) bool) {
		next := 0
		for row := range m.givenUp.all() {
			if w.emit(next, row); !yield(row) {
				return
			}
			next = row + 1
		}
		w.emit(next, in.Len)
	})
}

// emit sends on what the program made of a range of rows, of which none was given up.
func (w *worker) emit(from, to int) {
	m, out := w.machine, w.sink.Outputs[0]
	w.rows = batch.Sequence(w.rows[:0], from, to)
	if emitted := m.set(m.emitted); m.emitted != allRows {
		w.rows = slices.DeleteFunc(w.rows, func(row int32) bool { return !emitted.has(int(row)) })
	}
	for i, field := range m.fields {
		if field.set == noRows {
			continue
		}
		set, present := m.set(field.set), m.set(field.present)
		var values *batch.Column
		if slices.ContainsFunc(w.rows, func(row int32) bool { return present.has(int(row)) }) {
			values = &m.registers[field.register]
			values.Valid = present.bytes(m.in.Len)
		}
		w.positions = batch.Sequence(w.positions[:0], 0, len(w.rows))
		if !slices.Equal(set, m.set(allRows)) {
			w.positions = slices.DeleteFunc(w.positions, func(position int32) bool { return !set.has(int(w.rows[position])) })
		}
		out.SetColumn(i, values, w.rows, w.positions)
	}
	out.EndRows(w.rows)
}
