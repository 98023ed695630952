package runtime_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// The stages here use nothing but the contract, so the tests show the engine alone.

var quiet = runtime.Logger(slog.New(slog.DiscardHandler))

// settings are ways to run that must all give the same answer.
var settings = [][]runtime.Option{
	{quiet, runtime.Workers(1), runtime.BatchRows(1)},
	{quiet, runtime.Workers(1)},
	{quiet, runtime.Workers(4), runtime.BatchRows(3)},
	{quiet, runtime.Workers(7), runtime.BatchRows(64), runtime.Memory(1)},
}

// custom is a stage type made of functions.
type custom struct {
	info  stage.Info
	needs []stage.Need
	start func(p *stage.Planning) stage.Operator
}

func (c *custom) Info() stage.Info { return c.info }

func (c *custom) Plan(p *stage.Planning) (*stage.Plan, error) {
	return &stage.Plan{
		Outputs: p.EmitOnAll(schema.Of("n BIGINT")), Needs: c.needs,
		Start: func() (stage.Operator, error) { return c.start(p), nil },
	}, nil
}

func numbersOf(values ...int64) *batch.Batch {
	c := batch.NewColumn(schema.KindInt64)
	for _, v := range values {
		batch.Append(c, v)
	}
	return &batch.Batch{Len: len(values), Columns: []*batch.Column{c}}
}

func upTo(n int64) []int64 {
	values := make([]int64, n)
	for i := range values {
		values[i] = int64(i)
	}
	return values
}

// counter is a source of the numbers from 0 to n-1.
func counter(n int64) *custom {
	return &custom{
		info: stage.Info{Name: "Counter", Outputs: stage.One, Rejects: stage.Optional},
		start: func(p *stage.Planning) stage.Operator {
			next := new(int64)
			return stage.ProducerFunc(func() (stage.Reader, error) {
				return &countReader{next: next, end: n, size: int64(min(p.Env.BatchRows()*2, 500))}, nil
			})
		},
	}
}

type countReader struct {
	next                *int64
	end, size, from, to int64
}

func (r *countReader) Claim() (bool, error) {
	r.from, r.to = *r.next, min(*r.next+r.size, r.end)
	*r.next = r.to
	return r.from < r.to, nil
}

func (r *countReader) Read(t stage.Task) error {
	values := upTo(r.to - r.from)
	for i := range values {
		values[i] += r.from
	}
	t.Emit(0, numbersOf(values...), nil)
	return nil
}

// middle is a stage that calls process for each batch of any of its inputs.
func middle(process func(t stage.Task, in *batch.Batch) error) *custom {
	return &custom{
		info: stage.Info{Name: "Middle", Inputs: stage.OneOrMore, References: stage.Any, Outputs: stage.Any, Rejects: stage.Optional},
		start: func(*stage.Planning) stage.Operator {
			return stage.ConsumerFunc(func(int) (stage.Processor, error) { return stage.ProcessorFunc(process), nil })
		},
	}
}

// funnel passes on its inputs one after another.
func funnel() *custom { return rejecting(func(int64) bool { return false }) }

func rejecting(bad func(int64) bool) *custom {
	return middle(func(t stage.Task, in *batch.Batch) error {
		for row, n := range slices.Backward(batch.Values[int64](in.Columns[0])) {
			if bad(n) {
				t.Reject(batch.Fault{Row: row, Column: "n", Reason: fmt.Sprintf("got %d, want another", n)})
			}
		}
		t.Emit(0, in, nil)
		return nil
	})
}

// twice emits each row two times, flushing as it goes.
func twice() *custom {
	return middle(func(t stage.Task, in *batch.Batch) error {
		for row, n := range batch.Values[int64](in.Columns[0]) {
			t.Emit(0, numbersOf(n, n), []int32{int32(row), int32(row)})
			if row%5 == 4 {
				if err := t.Flush(); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func head(n int) *custom {
	return &custom{
		info:  stage.Info{Name: "First", Inputs: stage.One, Outputs: stage.One},
		needs: []stage.Need{{Ordered: true}},
		start: func(*stage.Planning) stage.Operator {
			left := n
			return stage.ConsumerFunc(func(int) (stage.Processor, error) {
				return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
					take := min(left, in.Len)
					t.Emit(0, numbersOf(batch.Values[int64](in.Columns[0])[:take]...), batch.Sequence(nil, 0, take))
					if left -= take; left == 0 {
						return stage.ErrEnough
					}
					return nil
				}), nil
			})
		},
	}
}

// sink is a target that keeps its first column, in order, and notes its transaction.
type sink struct {
	rows  []int64
	texts []string
	calls []string
	mu    sync.Mutex
}

func (s *sink) Info() stage.Info { return stage.Info{Name: "Sink", Inputs: stage.One} }

func (s *sink) Plan(p *stage.Planning) (*stage.Plan, error) {
	keep := stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		own := in.Clone()
		return t.InOrder(func() error {
			for _, c := range own.Columns {
				for row := range own.Len {
					switch c.Kind {
					case schema.KindInt64:
						s.rows = append(s.rows, batch.Values[int64](c)[row])
					case schema.KindInt8:
						s.rows = append(s.rows, int64(batch.Values[int8](c)[row]))
					default:
						s.texts = append(s.texts, c.Text(row))
					}
				}
			}
			return nil
		})
	})
	return &stage.Plan{Start: func() (stage.Operator, error) {
		p.Env.Enlist(s)
		return stage.ConsumerFunc(func(int) (stage.Processor, error) { return keep, nil }), nil
	}}, nil
}

func (s *sink) note(call string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, call)
	return nil
}

func (s *sink) Prepare(context.Context) error { return s.note("prepare") }
func (s *sink) Commit(context.Context) error  { return s.note("commit") }
func (s *sink) Abort()                        { _ = s.note("abort") }
