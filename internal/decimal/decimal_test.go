package decimal

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/penstock-etl/penstock/schema"
)

var roundings = []schema.Rounding{"", schema.HalfAwayFromZero, schema.HalfEven, schema.TowardZero, schema.Floor, schema.Ceiling}

// sample favours the values where carries, guesses and ties go wrong.
func sample(r *rand.Rand, size int) (v Int256) {
	if r.IntN(4) == 0 {
		v, _ = Mul256(Pow10Int256(r.IntN(19*size-1)), Int256{5 * r.Uint64N(8)})
	} else {
		for i := range 1 + r.IntN(size) {
			v[i] = []uint64{0, 1, 1 << 63, 1<<63 - 1, 1<<64 - 1, r.Uint64(), r.Uint64() >> r.IntN(64)}[r.IntN(7)]
		}
		v[size-1] &= 1<<63 - 1
	}
	return negateIf(r.IntN(2) == 0, v)
}

func exact(v Int256) *big.Int {
	z := big.NewInt(int64(v[3]))
	for i := 2; i >= 0; i-- {
		z.Lsh(z, 64).Add(z, new(big.Int).SetUint64(v[i]))
	}
	return z
}

func fitsBits(x *big.Int, size int) bool {
	if x.Sign() < 0 {
		x = new(big.Int).Not(x)
	}
	return x.BitLen() < size
}

func power(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func roundRat(x *big.Rat, how schema.Rounding) *big.Int {
	floor := new(big.Int).Div(x.Num(), x.Denom())
	half := new(big.Rat).Sub(x, new(big.Rat).SetInt(floor)).Cmp(big.NewRat(1, 2))
	up := map[schema.Rounding]bool{
		"": x.Sign() < 0, schema.TowardZero: x.Sign() < 0, schema.Ceiling: true,
		schema.HalfEven:         half > 0 || half == 0 && floor.Bit(0) == 1,
		schema.HalfAwayFromZero: half > 0 || half == 0 && x.Sign() > 0,
	}[how]
	if up && !x.IsInt() {
		floor.Add(floor, big.NewInt(1))
	}
	return floor
}

func TestArithmeticMatchesBig(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 30000 {
		a, b := sample(r, 2+2*r.IntN(2)), sample(r, 2+2*r.IntN(2))
		x, y := exact(a), exact(b)
		p, pFits := Narrow(a)
		q, qFits := Narrow(b)
		check := func(name string, want *big.Int, wide func(a, b Int256) (Int256, bool), narrow func(a, b Int128) (Int128, bool)) {
			if got, ok := wide(a, b); ok != fitsBits(want, 256) || ok && exact(got).Cmp(want) != 0 {
				t.Fatalf("%s256(%v, %v) = %v, %v; want %v", name, x, y, exact(got), ok, want)
			}
			if !pFits || !qFits {
				return
			}
			if got, ok := narrow(p, q); ok != fitsBits(want, 128) || ok && Big(new(big.Int), got).Cmp(want) != 0 {
				t.Fatalf("%s(%v, %v) = %v, %v; want %v", name, x, y, got, ok, want)
			}
		}
		check("Add", new(big.Int).Add(x, y), Add256, Add)
		check("Sub", new(big.Int).Sub(x, y), Sub256, Sub)
		check("Mul", new(big.Int).Mul(x, y), Mul256, Mul)
		if Compare256(a, b) != x.Cmp(y) || Sign256(a) != x.Sign() || pFits && qFits && (Compare(p, q) != x.Cmp(y) || Sign(p) != x.Sign()) {
			t.Fatalf("wrong order of %v and %v", x, y)
		}
		if y.Sign() == 0 {
			continue
		}
		check("Rem", new(big.Int).Rem(x, y),
			func(a, b Int256) (Int256, bool) { _, rem := QuoRem256(a, b); return rem, true },
			func(a, b Int128) (Int128, bool) { _, rem := QuoRem(a, b); return rem, true })
		how := roundings[r.IntN(len(roundings))]
		check("Div", roundRat(new(big.Rat).SetFrac(x, y), how),
			func(a, b Int256) (Int256, bool) { quo, o := Div256(a, b, how); return quo, o != Overflow },
			func(a, b Int128) (Int128, bool) { quo, o := Div(a, b, how); return quo, o != Overflow })
	}
}

func TestRescaleMatchesBig(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 20000 {
		v, how, span := sample(r, 2+2*r.IntN(2)), roundings[r.IntN(len(roundings))], 4+r.IntN(2)*90
		from, to := r.IntN(span), r.IntN(span)
		if !Fits256(v, maxDigits256) {
			continue
		}
		truth := new(big.Rat).SetFrac(new(big.Int).Mul(exact(v), power(to)), power(from))
		check := func(got Int256, outcome Outcome, size int) {
			want, wantOutcome := roundRat(truth, how), Exact
			if !fitsBits(want, size) {
				want, wantOutcome = new(big.Int), Overflow
			} else if !truth.IsInt() {
				wantOutcome = Rounded
			}
			if outcome != wantOutcome || exact(got).Cmp(want) != 0 {
				t.Fatalf("%v from %d to %d by %q in %d bits = %v, %d; want %v, %d", exact(v), from, to, how, size, exact(got), outcome, want, wantOutcome)
			}
		}
		got, outcome := Rescale256(v, from, to, how)
		check(got, outcome, 256)
		if narrow, ok := Narrow(v); ok {
			got, outcome := Rescale(narrow, from, to, how)
			check(Widen(got), outcome, 128)
		}
	}
}

func TestConversionsMatchBig(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 20000 {
		v, scale := sample(r, 1+r.IntN(4)), r.IntN(77)>>r.IntN(3)
		x := exact(v)
		want64, _ := new(big.Rat).SetFrac(x, power(scale)).Float64()
		want32, _ := new(big.Rat).SetFrac(x, power(scale)).Float32()
		fits := x.CmpAbs(power(scale)) < 0
		if back, ok := FromBig256(x); !ok || back != v || Big256(new(big.Int), v).Cmp(x) != 0 ||
			Float64Of256(v, scale) != want64 || Float32Of256(v, scale) != want32 || Fits256(v, scale) != fits {
			t.Fatalf("wrong 256-bit conversion of %v at scale %d", x, scale)
		}
		narrow, ok := FromBig(x)
		if ok != fitsBits(x, 128) || ok && (Float64(narrow, scale) != want64 || Float32(narrow, scale) != want32 ||
			scale <= MaxDigits128 && Fits(narrow, scale) != fits) {
			t.Fatalf("wrong 128-bit conversion of %v at scale %d", x, scale)
		}
	}
}
