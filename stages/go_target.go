package stages

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/stage"
)

// ToSlice returns a target that replaces a slice with the rows, in input order,
// only if the whole flow succeeds. [Map] describes the struct. The rows are
// the caller's, so they do not count against the run's memory limit.
func ToSlice[T any](rows *[]T) stage.Type {
	info := stage.Info{Name: "Go Slice Target", Summary: "Collects rows in a Go slice.", Inputs: stage.One, Rejects: stage.Optional}
	return &goType{info, func(p *stage.Planning) (*stage.Plan, error) {
		_, err := newStructInput[T](p)
		if rows == nil {
			err = errors.Join(err, errors.New("got nil, want a pointer to the slice to fill"))
		}
		return &stage.Plan{
			Needs: []stage.Need{{AllRows: true}},
			Start: func() (stage.Operator, error) {
				staged := &stagedSlice[T]{target: rows}
				p.Env.Enlist(staged)
				return stage.ConsumerFunc(func(int) (stage.Processor, error) {
					input, err := newStructInput[T](p)
					return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
						part := make([]T, 0, in.Len)
						for _, value := range input.rows(t, in) {
							part = append(part, value)
						}
						return t.InOrder(func() error {
							staged.parts = append(staged.parts, part)
							return nil
						})
					}), err
				}), nil
			},
		}, err
	}}
}

type stagedSlice[T any] struct {
	target *[]T
	parts  [][]T
}

func (s *stagedSlice[T]) Prepare(context.Context) error { return nil }
func (s *stagedSlice[T]) Abort()                        { s.parts = nil }

func (s *stagedSlice[T]) Commit(context.Context) error {
	*s.target = slices.Concat(s.parts...)
	return nil
}

// ToSeq returns a target that hands the rows, in input order, to a function
// that ranges over them once. [Map] describes the struct.
//
// If the run fails before the last row, the iterator ends with an error. An
// error from the function fails the run, and a function that returns nil early
// needs no more rows.
func ToSeq[T any](consume func(rows iter.Seq2[T, error]) error) stage.Type {
	info := stage.Info{Name: "Go Iterator Target", Summary: "Hands rows to a Go function as an iterator.", Inputs: stage.One, Rejects: stage.Optional}
	return &goType{info, func(p *stage.Planning) (*stage.Plan, error) {
		input, err := newStructInput[T](p)
		return planHandoff(func(h *handoff) error {
			return consume(func(yield func(T, error) bool) {
				if h.taken { // going on would skip the rest of a batch
					yield(*new(T), errors.New("the rows can be ranged over only once"))
					return
				}
				for h.next() {
					for _, value := range input.rows(h.task, h.batch) {
						if !yield(value, nil) {
							return
						}
					}
				}
				if h.err != nil {
					yield(*new(T), h.err)
				}
			})
		}), err
	}}
}

// handoff lets a function pull the batches that the engine pushes, by running
// it as a coroutine of whichever worker has the next one.
type handoff struct {
	task  stage.Task
	batch *batch.Batch // nil once the input has ended
	err   error        // why it ended early

	resume func() (struct{}, bool)
	stop   func()
	pause  func(struct{}) bool
	taken  bool  // the function has had the batch in hand
	result error // what the function returned
}

var errRunEnded = errors.New("the run ended before its last row")

func planHandoff(consume func(h *handoff) error) *stage.Plan {
	return &stage.Plan{
		Needs: []stage.Need{{Ordered: true, AllRows: true}},
		Start: func() (stage.Operator, error) {
			h := &handoff{}
			h.resume, h.stop = iter.Pull(func(pause func(struct{}) bool) {
				h.pause = pause
				h.result = consume(h)
			})
			return h, nil
		},
	}
}

// next waits for a batch, on the function's side, and reports whether there is one.
func (h *handoff) next() bool {
	if h.taken && h.batch != nil && !h.pause(struct{}{}) {
		h.batch, h.err = nil, errRunEnded
	}
	h.taken = true
	return h.batch != nil
}

func (h *handoff) NewProcessor(int) (stage.Processor, error) { return h, nil }

func (h *handoff) Process(t stage.Task, in *batch.Batch) error {
	h.task, h.batch = t, in
	if _, wantsMore := h.resume(); wantsMore || h.result != nil {
		return h.result
	}
	return stage.ErrEnough
}

func (h *handoff) Finish(ctx context.Context, _ int) error {
	h.batch, h.err = nil, ctx.Err()
	h.resume()
	return h.result
}

func (h *handoff) Close() error {
	h.stop()
	return nil
}
