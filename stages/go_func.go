package stages

import (
	"errors"
	"iter"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/structs"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// goType is a stage type that holds Go values. It is used by pointer, whose
// identity lets [stage.RegisterAs] name it.
type goType struct {
	info stage.Info
	plan func(p *stage.Planning) (*stage.Plan, error)
}

func (g *goType) Info() stage.Info                            { return g.info }
func (g *goType) Plan(p *stage.Planning) (*stage.Plan, error) { return g.plan(p) }

// goFunc is a stage type that calls a function for its input. Unless it is
// told otherwise, calls come one at a time, so that a closure may keep state.
type goFunc struct {
	Parallel bool `option:"parallel" help:"Whether several workers may call the function at once. Rows still leave in input order."`

	goType
}

func (g *goFunc) Plan(p *stage.Planning) (*stage.Plan, error) {
	plan, err := g.plan(p)
	if err == nil && !g.Parallel {
		plan.Needs = []stage.Need{{Ordered: true, AllRows: true}}
	}
	return plan, err
}

// newGoFunc returns a type of one input. Prepare checks the links and returns a
// worker's processor, with the schema it emits.
func newGoFunc(info stage.Info, prepare func(p *stage.Planning) (stage.ProcessorFunc, *schema.Schema, error)) stage.Type {
	info.Inputs = stage.One
	return &goFunc{goType: goType{info, func(p *stage.Planning) (*stage.Plan, error) {
		_, emitted, err := prepare(p)
		consumer := stage.ConsumerFunc(func(int) (stage.Processor, error) {
			processor, _, err := prepare(p)
			return processor, err
		})
		return &stage.Plan{Outputs: p.EmitOnAll(emitted), Start: func() (stage.Operator, error) { return consumer, nil }}, err
	}}}
}

// Map returns a stage that turns each row into another.
//
// In and Out are structs whose exported fields stand for columns. A field
// matches a column by name, whatever the letter case and underscores, or by a
// tag such as `penstock:"price"` or `penstock:"price,DECIMAL(12,2)"`; the tag
// "-" leaves it out. A field may be a bool, a number, a string, bytes, a
// [time.Time] or an apd.Decimal, and holds NULL if it is a pointer, a []byte or
// like [database/sql.Null]. In needs only the columns that it reads.
//
// An error rejects the row, and so does a value that does not fit. The function
// is called for one row at a time, in input order, unless the stage's option
// parallel is set.
func Map[In, Out any](transform func(row In) (Out, error)) stage.Type {
	return flatMap("Go Map", func(row In, emit func(Out)) error {
		result, err := transform(row)
		if err == nil {
			emit(result)
		}
		return err
	})
}

// FlatMap is like [Map] for a function that emits any number of rows. If it
// then returns an error, they are dropped and the input row is rejected.
func FlatMap[In, Out any](expand func(row In, emit func(Out)) error) stage.Type {
	return flatMap("Go FlatMap", expand)
}

func flatMap[In, Out any](name string, expand func(In, func(Out)) error) stage.Type {
	info := stage.Info{Name: name, Summary: "Makes rows with a Go function.", Outputs: stage.One, Rejects: stage.Optional}
	return newGoFunc(info, func(p *stage.Planning) (stage.ProcessorFunc, *schema.Schema, error) {
		input, inErr := newStructInput[In](p)
		encoder, outErr := structs.NewEncoder[Out](p.Outputs[0].Schema, p.Inputs[0].Schema.Downstream())
		if err := errors.Join(inErr, outErr); err != nil {
			return nil, nil, err
		}
		m := &flatMapper[In, Out]{expand: expand, input: input, encoder: encoder, env: p.Env}
		return m.process, encoder.Schema(), nil
	})
}

type flatMapper[In, Out any] struct {
	expand  func(In, func(Out)) error
	input   *structInput[In]
	encoder *structs.Encoder[Out]
	env     stage.Env
	from    []int32
}

func (m *flatMapper[In, Out]) process(t stage.Task, in *batch.Batch) error {
	batchRows, emit := m.env.BatchRows(), m.encoder.Append
	m.clear()
	for row, value := range m.input.rows(t, in) {
		if m.encoder.Full(batchRows) {
			m.send(t)
			if err := t.Flush(); err != nil {
				return err
			}
			m.clear()
		}
		m.input.rejectOnError(t, row, m.expand(value, emit))
		for len(m.from) < m.encoder.Len() {
			m.from = append(m.from, int32(row))
		}
	}
	m.send(t)
	return nil
}

func (m *flatMapper[In, Out]) clear() {
	m.encoder.Clear()
	m.from = m.from[:0]
}

func (m *flatMapper[In, Out]) send(t stage.Task) {
	if m.encoder.Len() == 0 {
		return
	}
	out, faults := m.encoder.Batch()
	for i := range faults {
		faults[i].Row = int(m.from[faults[i].Row])
	}
	t.Reject(faults...)
	t.Emit(0, out, m.from)
}

// structInput gives one worker a stage's input as structs.
type structInput[T any] struct {
	decoder   *structs.Decoder[T]
	canReject bool
	failed    bool // a row is about to fail the run, so user code must see no later one
}

func newStructInput[T any](p *stage.Planning) (*structInput[T], error) {
	decoder, err := structs.NewDecoder[T](p.Inputs[0].Schema)
	return &structInput[T]{decoder: decoder, canReject: len(p.Rejects) > 0}, err
}

// rows yields the rows of a batch that fit T, and rejects the others. It stops
// when the run ends, which a slow function must not hold up.
func (s *structInput[T]) rows(t stage.Task, in *batch.Batch) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		rows, faults := s.decoder.Decode(in)
		ctx := t.Context()
		s.failed = false
		for row := 0; row < len(rows) && !s.failed && ctx.Err() == nil; row++ {
			sound := true
			for ; len(faults) > 0 && faults[0].Row == row; faults = faults[1:] {
				s.reject(t, faults[0])
				sound = false
			}
			if sound && !yield(row, rows[row]) {
				return
			}
		}
	}
}

func (s *structInput[T]) reject(t stage.Task, fault batch.Fault) {
	t.Reject(fault)
	s.failed = !s.canReject
}

func (s *structInput[T]) rejectOnError(t stage.Task, row int, err error) {
	if err != nil {
		s.reject(t, batch.Fault{Row: row, Reason: err.Error(), Cause: err})
	}
}

// Where returns a stage that passes on, with all their columns, the rows for
// which a function is true. [Map] describes the struct, errors and calls.
func Where[T any](keep func(row T) (bool, error)) stage.Type {
	info := stage.Info{Name: "Go Where", Summary: "Keeps the rows that a Go function picks.", Outputs: stage.One, Rejects: stage.Optional}
	return newGoFunc(info, func(p *stage.Planning) (stage.ProcessorFunc, *schema.Schema, error) {
		input, err := newStructInput[T](p)
		var kept []int32
		var out batch.Batch
		return func(t stage.Task, in *batch.Batch) error {
			kept = kept[:0]
			for row, value := range input.rows(t, in) {
				ok, err := keep(value)
				if input.rejectOnError(t, row, err); ok && err == nil {
					kept = append(kept, int32(row))
				}
			}
			if len(kept) > 0 {
				out.Take(in, kept)
				t.Emit(0, &out, kept)
			}
			return nil
		}, p.Inputs[0].Schema.Downstream(), err
	})
}

// ForEach returns a target that calls a function for each row. [Map] describes
// the struct, errors and calls. The calls happen as rows arrive, so they are not
// undone if the run fails later.
func ForEach[T any](visit func(row T) error) stage.Type {
	info := stage.Info{Name: "Go ForEach", Summary: "Calls a Go function for each row.", Rejects: stage.Optional}
	return newGoFunc(info, func(p *stage.Planning) (stage.ProcessorFunc, *schema.Schema, error) {
		input, err := newStructInput[T](p)
		return func(t stage.Task, in *batch.Batch) error {
			for row, value := range input.rows(t, in) {
				input.rejectOnError(t, row, visit(value))
			}
			return nil
		}, nil, err
	})
}
