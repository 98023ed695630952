package cluster

import (
	"errors"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// node makes one node of a task's graph.
func (t *Task) node(s *nodeSpec) (*plan.Node, error) {
	if s.Role >= entry {
		return &plan.Node{Internal: true, Type: internalNode{t, s}}, nil
	}
	n, err := s.stage()
	if err == nil {
		n.Type = stagePart{n.Type, t, s}
	}
	return n, err
}

// stagePart is a user's stage as one task runs it.
type stagePart struct {
	stage.Type
	task *Task
	spec *nodeSpec
}

func (s stagePart) Plan(p *stage.Planning) (*stage.Plan, error) {
	switch s.spec.Role {
	case share:
		return s.planShare(p)
	case firstHalf:
		p.Outputs[0].Schema = nil
	case secondHalf:
		p.Inputs[0].Schema = s.spec.Input.schema()
	default:
		p.Findings = s.spec.Brief
	}
	whole, err := s.Type.Plan(p)
	switch {
	case err != nil:
	case s.spec.Role == firstHalf:
		whole.Outputs, whole.Start = []*schema.Schema{whole.Halves.Schema}, whole.Halves.First
	case s.spec.Role == secondHalf:
		whole.Start = whole.Halves.Second
	case s.spec.Bounds != nil && (whole.Parts == nil || whole.Parts.Fingerprint != s.spec.Fingerprint):
		err = errors.New("a task finds other files than the driver did; they have changed, or their folder is not shared")
	case s.spec.Bounds != nil:
		whole.Start = func() (stage.Operator, error) {
			return whole.Parts.Start(s.spec.Bounds[s.task.number], s.spec.Bounds[s.task.number+1])
		}
	}
	return whole, err
}

// internalNode is the stage type of the nodes that the planner adds.
type internalNode struct {
	task *Task
	spec *nodeSpec
}

func (internalNode) Info() stage.Info {
	return stage.Info{Inputs: stage.Optional, Outputs: stage.Optional}
}

func (n internalNode) Plan(p *stage.Planning) (*stage.Plan, error) {
	planned := &stage.Plan{Needs: []stage.Need{{Ordered: n.spec.Role != restore, Holds: n.spec.Role == restore}}}
	for _, output := range p.Outputs {
		planned.Outputs = append(planned.Outputs, output.Schema)
	}
	planned.Start = func() (stage.Operator, error) {
		switch n.spec.Role {
		case entry:
			return n.task.open(n.spec.Channel)
		case exit:
			return n.task.sender(n.spec.Channel, p.Inputs[0].Schema)
		case addPlace:
			return placer(int64(n.spec.Side*n.task.spec.Tasks+n.task.number) << placeBits), nil
		default:
			return restorer(p.Env, p.Inputs[0].Schema, len(p.Outputs[0].Schema.Fields)), nil
		}
	}
	return planned, nil
}

func placer(next int64) stage.Operator {
	return stage.ConsumerFunc(func(int) (stage.Processor, error) {
		var places batch.Column
		var out batch.Batch
		return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
			places.Reset(schema.KindInt64, in.Len)
			for row, values := 0, batch.Values[int64](&places); row < in.Len; row++ {
				values[row] = next
				next++
			}
			out.Len, out.Columns = in.Len, append(append(out.Columns[:0], in.Columns...), &places)
			t.Emit(0, &out, nil)
			return nil
		}), nil
	})
}

// restorer sorts by the columns from firstPlace on.
func restorer(env stage.Env, placed *schema.Schema, firstPlace int) stage.Operator {
	var places []key.Part
	for column := firstPlace; column < len(placed.Fields); column++ {
		places = append(places, key.Part{Column: column, Field: placed.Fields[column], NullsLast: true})
	}
	operator := sorter.NewOperator(env, placed, places, 1)
	operator.NewEmitter = func() sorter.Emitter {
		return func(t stage.Task, m *sorter.Morsel) error {
			rows := m.Rows()
			t.Emit(0, &batch.Batch{Len: rows.Len, Columns: rows.Columns[:firstPlace]}, nil)
			return nil
		}
	}
	return operator
}
