package stages

import (
	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Copy{}) }

// Copy sends every row down each of its outputs.
type Copy struct{}

// Info describes the stage type.
func (Copy) Info() stage.Info {
	return stage.Info{
		Name:    "Copy",
		Summary: "Sends every row down each of its outputs.",
		Doc: "Each output link may select, rename and convert columns with its own schema. " +
			"The outputs share the input's buffers. With no output, the rows are counted and discarded.",
		Inputs: stage.One, Outputs: stage.Any, Rejects: stage.Optional,
	}
}

// Plan gives every output the input's columns.
func (Copy) Plan(p *stage.Planning) (*stage.Plan, error) {
	copyRows := stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		for output := range p.Outputs {
			t.Emit(output, in, nil)
		}
		return nil
	})
	return &stage.Plan{
		Outputs: p.EmitOnAll(p.Inputs[0].Schema.Downstream()),
		Start: func() (stage.Operator, error) {
			return stage.ConsumerFunc(func(int) (stage.Processor, error) { return copyRows, nil }), nil
		},
	}, nil
}
