package stages

import (
	"iter"

	"github.com/penstock-etl/penstock/internal/structs"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// newStructSource returns a source of structs. Start gets the means to make each worker's encoder.
func newStructSource[T any](name string, start func(env stage.Env, newEncoder func() (*structs.Encoder[T], error)) stage.Operator) stage.Type {
	info := stage.Info{Name: name, Summary: "Reads rows from Go structs.", Outputs: stage.One, Rejects: stage.Optional}
	return &goType{info, func(p *stage.Planning) (*stage.Plan, error) {
		newEncoder := func() (*structs.Encoder[T], error) { return structs.NewEncoder[T](p.Outputs[0].Schema) }
		encoder, err := newEncoder()
		if err != nil {
			return nil, err
		}
		return &stage.Plan{
			Outputs: []*schema.Schema{encoder.Schema()},
			Start:   func() (stage.Operator, error) { return start(p.Env, newEncoder), nil },
		}, nil
	}}
}

func emitStructs[T any](t stage.Task, encoder *structs.Encoder[T]) {
	out, faults := encoder.Batch()
	t.Reject(faults...)
	t.Emit(0, out, nil)
}

// FromSlice returns a source with a row for each struct of a slice, which must
// not change during a run. [Map] describes the struct.
func FromSlice[T any](rows []T) stage.Type {
	return newStructSource("Go Slice Source", func(env stage.Env, newEncoder func() (*structs.Encoder[T], error)) stage.Operator {
		batchRows := env.BatchRows()
		return readRanges(len(rows), batchRows, func() (rangeReader, error) {
			encoder, err := newEncoder()
			return func(t stage.Task, from, to int) error {
				for {
					for encoder.Clear(); from < to && !encoder.Full(batchRows); from++ {
						encoder.Append(rows[from])
					}
					if emitStructs(t, encoder); from == to {
						return nil
					}
					if err := t.Flush(); err != nil {
						return err
					}
				}
			}, err
		})
	})
}

// FromSeq returns a source with a row for each struct of an iterator, which
// every run ranges over once. [Map] describes the struct. A struct is copied
// before the iterator goes on, so it may reuse what the struct points to.
func FromSeq[T any](rows iter.Seq[T]) stage.Type {
	return FromSeq2(func(yield func(T, error) bool) {
		rows(func(row T) bool { return yield(row, nil) })
	})
}

// FromSeq2 is like [FromSeq] for an iterator that can fail. Its error fails the run.
func FromSeq2[T any](rows iter.Seq2[T, error]) stage.Type {
	return newStructSource("Go Iterator Source", func(env stage.Env, newEncoder func() (*structs.Encoder[T], error)) stage.Operator {
		s := &seqSource[T]{newEncoder: newEncoder}
		ctx, batchRows := env.Context(), env.BatchRows()
		// The iterator is resumed once for a batch, rather than for each row.
		s.fill, s.stop = iter.Pull(func(filled func(struct{}) bool) {
			for row, err := range rows {
				if s.err = err; err == nil {
					s.err = ctx.Err()
				}
				if s.err != nil {
					return
				}
				if s.encoder.Append(row); s.encoder.Full(batchRows) && !filled(struct{}{}) {
					return
				}
			}
		})
		return s
	})
}

type seqSource[T any] struct {
	newEncoder func() (*structs.Encoder[T], error)
	fill       func() (struct{}, bool)
	stop       func()
	encoder    *structs.Encoder[T] // of the reader that is claiming
	err        error
}

func (s *seqSource[T]) NewReader() (stage.Reader, error) {
	encoder, err := s.newEncoder()
	return readerFuncs{
		claim: func() (bool, error) {
			encoder.Clear()
			s.encoder = encoder
			if s.fill(); encoder.Len() > 0 {
				return true, nil // an error comes after the rows before it
			}
			return false, s.err
		},
		read: func(t stage.Task) error {
			emitStructs(t, encoder)
			return nil
		},
	}, err
}

func (s *seqSource[T]) Close() error {
	s.stop()
	return nil
}
