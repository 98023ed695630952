package operator

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAddToEachAgreesWithAPlainLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := range 70 {
		x, want, wantSeen := make([]int64, n), make([]int64, n), int64(0)
		for i := range x {
			x[i] = 1<<random.IntN(64) + 3 // few bits, so that each sum shows in the OR
			want[i] = x[i] - 3
			wantSeen |= want[i]
		}
		got := make([]int64, n)
		if seen := addToEach(got, x, -3); seen != wantSeen || !slices.Equal(got, want) {
			t.Fatalf("%v: got %v and %#x, want %v and %#x", x, got, seen, want, wantSeen)
		}
	}
}
