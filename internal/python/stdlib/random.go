package stdlib

import (
	"math/rand/v2"
	"slices"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

func choose(sequence py.Value) py.Value {
	if py.Len(sequence) == 0 {
		panic(py.IndexError.Errorf("Cannot choose from an empty sequence"))
	}
	return py.GetItem(sequence, py.Int(rand.IntN(py.Len(sequence))))
}

func shuffle(items []py.Value) {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

// defineRandom leaves out seed, since only CPython's own generator would repeat its sequences.
func defineRandom(m *py.Module) {
	m.Func("random()", func(py.Args) py.Value { return py.Float(rand.Float64()) })
	m.Func("uniform(a, b)", func(a py.Args) py.Value {
		low, high := py.AsFloat(a.V[0]), py.AsFloat(a.V[1])
		return py.Float(low + (high-low)*rand.Float64())
	})
	m.Func("gauss(mu, sigma)", func(a py.Args) py.Value { return py.Float(py.AsFloat(a.V[0]) + py.AsFloat(a.V[1])*rand.NormFloat64()) })
	between := func(in *py.Interp, bounds ...py.Value) py.Value {
		choices := in.Call(py.Builtins().Members["range"], slices.DeleteFunc(bounds, py.IsNone)...)
		if !choices.Truth() {
			panic(py.ValueError.Errorf("empty range for randrange()"))
		}
		return choose(choices)
	}
	m.Func("randrange(start, stop=, step=)", func(a py.Args) py.Value { return between(a.In, slices.Clone(a.V)...) })
	m.Func("randint(a, b)", func(a py.Args) py.Value { return between(a.In, a.V[0], py.Binary(py.Add, a.V[1], py.Int(1))) })
	m.Func("choice(seq)", func(a py.Args) py.Value { return choose(a.V[0]) })
	m.Func("choices(population, *, k=)", func(a py.Args) py.Value {
		chosen := &py.List{}
		for range a.IntOr(1, 1) {
			chosen.Append(choose(a.V[0]))
		}
		return chosen
	})
	m.Func("shuffle(x)", func(a py.Args) py.Value {
		items := py.Collect(a.V[0])
		shuffle(items)
		py.SetItem(a.V[0], &py.Slice{}, py.NewList(items))
		return nil
	})
	m.Func("sample(population, k)", func(a py.Args) py.Value {
		items := py.Collect(a.V[0])
		if a.Int(1) < 0 || a.Int(1) > len(items) {
			panic(py.ValueError.Errorf("Sample larger than population or is negative"))
		}
		shuffle(items)
		return py.NewList(items[:a.Int(1)])
	})
}
