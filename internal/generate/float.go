package generate

import (
	"cmp"
	"math"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// floatOption reads an option as a double, so that a REAL's 0.1 stays a tenth.
func (s *spec) floatOption(name, text string, unset float64) float64 {
	if text == "" || s.parse(name, s.Field, text) == nil {
		return unset
	}
	v := batch.Values[float64](s.parse(name, &schema.Field{Type: schema.Double}, text))[0]
	if math.IsNaN(v) || math.IsInf(v, 0) {
		s.failf("%s: got %s, want a finite number", name, text)
	}
	return v
}

func (s *spec) floats() filler {
	greatest := math.MaxFloat64
	if s.kind == schema.KindFloat32 {
		greatest = math.MaxFloat32
	}
	var value func(row int64) float64
	if s.isRandom {
		value = s.randomFloats(greatest)
	} else {
		value = s.cycledFloats(greatest)
	}
	if s.kind == schema.KindFloat32 {
		return byRow(s.kind, func(row int64) float32 { return float32(value(row)) })
	}
	return byRow(s.kind, value)
}

func (s *spec) randomFloats(greatest float64) func(int64) float64 {
	limit := s.floatOption("random_limit", s.RandomLimit, greatest)
	if limit < 0 {
		s.failf("random_limit: got %s, want 0 or more", s.RandomLimit)
	}
	if s.RandomSigned {
		return func(row int64) float64 { return (2*s.random.fraction(row) - 1) * limit }
	}
	return func(row int64) float64 { return s.random.fraction(row) * limit }
}

func (s *spec) cycledFloats(greatest float64) func(int64) float64 {
	start := s.floatOption("cycle_initial_value", s.CycleInitialValue, 0)
	step := s.floatOption("cycle_increment", s.CycleIncrement, 1)
	limit := s.floatOption("cycle_limit", s.CycleLimit, math.Copysign(greatest, step))
	s.checkDirection(cmp.Compare(step, 0), cmp.Compare(limit, start))

	// Counting in whole units makes three steps of 0.1 reach 0.3 exactly.
	unit := 1.0
	for scale := range 16 {
		if candidate := math.Pow10(scale); isWhole(start, candidate) && isWhole(step, candidate) {
			unit, start, step = candidate, math.Round(start*candidate), math.Round(step*candidate)
			break
		}
	}
	if isWhole(limit, unit) {
		limit = math.Round(limit * unit)
	} else {
		limit *= unit
	}
	period := int64(math.MaxInt64)
	if steps := (limit - start) / step; step != 0 && steps < 1<<62 {
		period = int64(steps) + 1
	}
	return func(row int64) float64 {
		if row >= period {
			row %= period
		}
		// The conversion forbids a fused multiply-add, whose last bit differs by processor.
		return (start + float64(step*float64(row))) / unit
	}
}

func isWhole(v, unit float64) bool { return math.Round(v*unit)/unit == v }
