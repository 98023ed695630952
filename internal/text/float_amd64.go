package text

import "math"

// setDoubles is [setFloats] for a multiple of four figures, and not none.
func setDoubles(figures []figure, values []float64) {
	setFourDoubles(figures, &values[:len(figures)][0], &doubleConstants)
}

//go:noescape
func setFourDoubles(figures []figure, values *float64, k *doubleTable)

// doubleTable has the constants of setFourDoubles, each for all four lanes.
type doubleTable struct {
	sign, exponent, least, limit, one, halfStep [4]float64
	tenth, ten, half, perPart, part             [4]float64
	// The decimals are offset less slope times the stored exponent, over 2^20.
	slope, offset, general, top [4]uint64
	powers                      [23]float64
}

func lanes[T any](value T) [4]T { return [4]T{value, value, value, value} }

var doubleConstants = doubleTable{
	sign: lanes(math.Copysign(0, -1)), exponent: lanes(math.Inf(1)),
	least: lanes(1e-6), limit: lanes(0x1p52), one: lanes(1.0), halfStep: lanes(0x1p-53),
	tenth: lanes(0.1), ten: lanes(10.0), half: lanes(0.5), perPart: lanes(1e-8), part: lanes(1e8),
	slope: lanes[uint64](decimalsPerBit), offset: lanes[uint64](1075*decimalsPerBit + 1<<20 - 1),
	general: lanes[uint64](1 << 32), top: [4]uint64{zeros},
	powers: [23]float64{
		1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
	},
}
