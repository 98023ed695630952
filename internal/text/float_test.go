package text

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestDoublesInFoursAreSetAsOneByOne(t *testing.T) {
	if !useVectors {
		t.Skip("the processor has no such kernel")
	}
	r := rand.New(rand.NewPCG(9, 10))
	values := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(-1), 5e-324, 1e-6, 0x1p52, 0.5}
	for range 50_000 {
		round := float64(r.Int64()>>r.IntN(63)) / math.Pow10(r.IntN(24))
		sparse := math.Ldexp(float64(1<<52|r.Uint64N(1<<52)<<r.IntN(53)&(1<<52-1)), -r.IntN(80))
		values = append(values, round, math.Nextafter(round, 0), -sparse, math.Ldexp(1+r.Float64(), r.IntN(80)-24))
	}
	got, want := make([]figure, len(values)), make([]figure, len(values))
	setDoubles(got, values)
	setFloats(want, values)
	for i, value := range values {
		if got[i] != want[i] {
			t.Fatalf("%v: got %+v, want %+v", value, got[i], want[i])
		}
	}
}
