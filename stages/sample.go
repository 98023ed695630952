package stages

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Sample{}) }

// Sample keeps a random share of the rows, or every so many.
type Sample struct {
	Percent []float64 `option:"percent" help:"Each row's chance of going to an output: one number for each output, in link order, and at most 100 in all."`
	Period  int       `option:"period" help:"In place of percent, keeps the last of every so many rows."`
	Seed    int64     `option:"seed" help:"Decides which rows are picked. The same seed picks the same rows."`
	MaxRows int       `option:"max_rows" help:"The most rows for each output, if there is a limit."`
}

// Info describes the stage type.
func (Sample) Info() stage.Info {
	return stage.Info{
		Name:    "Sample",
		Summary: "Keeps a random share of the rows, or every so many.",
		Doc:     "No row goes to two outputs, so `percent: [80, 20]` splits the input. The rows stay in their order.",
		Inputs:  stage.One, Outputs: stage.OneOrMore, Rejects: stage.Optional,
	}
}

// Plan gives every output the input's columns.
func (s Sample) Plan(p *stage.Planning) (*stage.Plan, error) {
	return &stage.Plan{
		Outputs: p.EmitOnAll(p.Inputs[0].Schema.Downstream()),
		Needs:   []stage.Need{{Ordered: true, AllRows: true}},
		Start: func() (stage.Operator, error) {
			return &sampler{Sample: s, random: rand.NewPCG(uint64(s.Seed), 0), sent: make([]int, len(p.Outputs))}, nil
		},
	}, errors.Join(s.check(len(p.Outputs)), atLeast("period", s.Period, 0), atLeast("max_rows", s.MaxRows, 0))
}

func (s Sample) check(outputs int) error {
	const rounding = 1e-9
	total := 0.0
	for _, percent := range s.Percent {
		total += percent
	}
	switch {
	case (s.Period != 0) == (len(s.Percent) > 0):
		return errors.New("want either percent or period")
	case s.Period != 0 && outputs > 1:
		return fmt.Errorf("option period: got %d outputs, want 1", outputs)
	case s.Period != 0:
	case len(s.Percent) != outputs:
		return fmt.Errorf("option percent: got %d numbers, want %d, one for each output", len(s.Percent), outputs)
	case !(slices.Min(s.Percent) >= 0 && total <= 100+rounding):
		return fmt.Errorf("option percent: got %v, want numbers from 0 that add up to at most 100", s.Percent)
	}
	return nil
}

type sampler struct {
	Sample
	random *rand.PCG
	seen   int
	sent   []int
}

// output returns where the next row goes, or -1.
func (s *sampler) output() int {
	if s.Period > 0 {
		if s.seen++; s.seen%s.Period == 0 {
			return 0
		}
		return -1
	}
	draw := float64(s.random.Uint64()>>11) / (1 << 53) * 100
	for output, percent := range s.Percent {
		if draw -= percent; draw < 0 {
			return output
		}
	}
	return -1
}

func (s *sampler) NewProcessor(int) (stage.Processor, error) {
	picked := make([]pickedRows, len(s.sent))
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		for output := range picked {
			picked[output].rows = picked[output].rows[:0]
		}
		for row := range int32(in.Len) {
			if output := s.output(); output >= 0 && (s.MaxRows == 0 || s.sent[output] < s.MaxRows) {
				picked[output].rows = append(picked[output].rows, row)
				s.sent[output]++
			}
		}
		for output := range picked {
			picked[output].emit(t, output, in)
		}
		if s.MaxRows > 0 && slices.Min(s.sent) == s.MaxRows {
			return stage.ErrEnough
		}
		return nil
	}), nil
}
