package precise

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestWholePowersAreTheNearestFloat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		x, n := random.Float64()*3, 3+random.IntN(60)
		exact := big.NewFloat(1).SetPrec(4000)
		for range n {
			exact.Mul(exact, big.NewFloat(x))
		}
		if want, _ := exact.Float64(); Pow(x, float64(n)) != want {
			t.Fatalf("%v ** %d: got %v, want %v", x, n, Pow(x, float64(n)), want)
		}
	}
}

func TestResultsAreCloseToGosEverywhere(t *testing.T) {
	for name, pair := range map[string][2]func(float64) float64{
		"exp": {Exp, math.Exp}, "log": {Log, math.Log}, "log2": {Log2, math.Log2}, "log10": {Log10, math.Log10},
		"sin": {Sin, math.Sin}, "cos": {Cos, math.Cos}, "tan": {Tan, math.Tan}, "asin": {Asin, math.Asin}, "acos": {Acos, math.Acos},
	} {
		for _, size := range []float64{0, 1e-300, 0.3, 1, 2.5, 700, 1e6, 1e300, math.Inf(1), math.NaN()} {
			for _, x := range []float64{size, -size} {
				got, want := pair[0](x), pair[1](x)
				if got != want && math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 1e-14*math.Abs(want) {
					t.Errorf("%s(%v): got %v, want about %v", name, x, got, want)
				}
			}
		}
	}
}
