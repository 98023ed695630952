package stdlib

import (
	"math"
	"slices"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// feed is what drives an iterator: it returns the next item, or nil at the end.
type feed = func() py.Value

// counted makes a feed that could go on for ever count towards the script's steps.
func counted(in *py.Interp, next feed) feed {
	return func() py.Value {
		in.Tick()
		return next()
	}
}

func chain(iterables *py.Iterator) feed {
	current := py.Over(nil)
	return func() py.Value {
		for {
			if item := current.Step(); item != nil {
				return item
			}
			source := iterables.Step()
			if source == nil {
				return nil
			}
			current = py.Iter(source)
		}
	}
}

func islice(a py.Args) feed {
	bound := func(i, fallback int) int {
		if !a.Has(i) {
			return fallback
		}
		if !py.IsInt(a.V[i]) || a.Int(i) < 0 {
			panic(py.ValueError.Errorf("Indices for islice() must be None or an integer: 0 <= x <= sys.maxsize."))
		}
		return a.Int(i)
	}
	it, wanted, stop, step, at := py.Iter(a.V[0]), bound(1, 0), bound(2, math.MaxInt), max(bound(3, 1), 1), 0
	if a.V[2] == nil {
		wanted, stop = 0, bound(1, math.MaxInt)
	}
	return func() py.Value {
		for at < stop {
			item := it.Step()
			if at++; item == nil || at > wanted {
				wanted += step
				return item
			}
		}
		return nil
	}
}

func groupBy(a py.Args) feed {
	in, it, keyOf := a.In, py.Iter(a.V[0]), a.V[1]
	var item, key, groupKey py.Value // item is read but not yet handed out
	group := 0
	peek := func() bool {
		if item == nil {
			if item, key = it.Step(), nil; item != nil {
				if key = item; !py.IsNone(keyOf) {
					key = in.Call(keyOf, item)
				}
			}
		}
		return item != nil
	}
	return func() py.Value {
		for group++; peek() && groupKey != nil && py.Same(key, groupKey); {
			item = nil
		}
		if item == nil {
			return nil
		}
		groupKey = key
		mine := group
		return py.Tuple{key, py.NewIterator(nil, func() (next py.Value) {
			if mine == group && peek() && py.Same(key, groupKey) {
				next, item = item, nil
			}
			return next
		})}
	}
}

// arrangements yields, in order, the tuples with one item from each pool whose indexes allowed accepts.
// It is asked about each prefix in turn.
func arrangements(in *py.Interp, pools [][]py.Value, allowed func(chosen []int, next int) bool) feed {
	var chosen []int
	next, done := 0, false
	retreat := func() {
		if done = len(chosen) == 0; !done {
			chosen, next = chosen[:len(chosen)-1], chosen[len(chosen)-1]+1
		}
	}
	return func() py.Value {
		for ; !done; in.Tick() {
			switch depth := len(chosen); {
			case depth == len(pools):
				row := make(py.Tuple, depth)
				for i, index := range chosen {
					row[i] = pools[i][index]
				}
				retreat()
				return row
			case next == len(pools[depth]):
				retreat()
			case allowed(chosen, next):
				chosen, next = append(chosen, next), 0
			default:
				next++
			}
		}
		return nil
	}
}

func repeated(pools [][]py.Value, times int) [][]py.Value {
	if times < 0 {
		panic(py.ValueError.Errorf("r must be non-negative"))
	}
	py.CheckItems(times)
	return slices.Repeat(pools, times)
}

func defineCombinatorics(m *py.Module) {
	m.Lazy("product(*iterables, repeat=)", func(a py.Args) feed {
		var pools [][]py.Value
		for _, iterable := range a.Rest(0) {
			pools = append(pools, py.Collect(iterable))
		}
		return arrangements(a.In, repeated(pools, a.IntOr(1, 1)), func([]int, int) bool { return true })
	})
	for signature, allowed := range map[string]func(chosen []int, next int) bool{
		"permutations(iterable, r=)":                 func(chosen []int, next int) bool { return !slices.Contains(chosen, next) },
		"combinations(iterable, r)":                  func(chosen []int, next int) bool { return len(chosen) == 0 || next > chosen[len(chosen)-1] },
		"combinations_with_replacement(iterable, r)": func(chosen []int, next int) bool { return len(chosen) == 0 || next >= chosen[len(chosen)-1] },
	} {
		m.Lazy(signature, func(a py.Args) feed {
			pool := py.Collect(a.V[0])
			size := len(pool)
			if a.Has(1) {
				size = a.Int(1)
			}
			return arrangements(a.In, repeated([][]py.Value{pool}, size), allowed)
		})
	}
}

func defineEndless(m *py.Module) {
	m.Lazy("count(start=, step=)", func(a py.Args) feed {
		next, step := a.Or(0, py.Int(0)), a.Or(1, py.Int(1))
		return counted(a.In, func() (current py.Value) {
			current, next = next, py.Binary(py.Add, next, step)
			return current
		})
	})
	m.Lazy("repeat(object, times=)", func(a py.Args) feed {
		item, left := a.V[0], a.IntOr(1, math.MaxInt)
		return counted(a.In, func() py.Value {
			if left--; left < 0 {
				return nil
			}
			return item
		})
	})
	m.Lazy("cycle(iterable)", func(a py.Args) feed {
		it, seen, turn := py.Iter(a.V[0]), &py.List{}, -1
		return counted(a.In, func() py.Value {
			item := it.Step()
			if item != nil {
				seen.Append(item)
			} else if turn++; len(seen.Items) > 0 {
				item = seen.Items[turn%len(seen.Items)]
			}
			return item
		})
	})
}

// transformed feeds on an iterable through convert, which may skip an item by returning nil.
func transformed(iterable py.Value, convert func(item py.Value) py.Value) feed {
	it := py.Iter(iterable)
	return func() py.Value {
		for item := it.Step(); item != nil; item = it.Step() {
			if result := convert(item); result != nil {
				return result
			}
		}
		return nil
	}
}

func defineFilters(m *py.Module) {
	m.Lazy("filterfalse(predicate, iterable)", func(a py.Args) feed { return a.In.Filter(a.V[0], a.V[1], false) })
	m.Lazy("takewhile(predicate, iterable)", func(a py.Args) feed {
		in, predicate, it := a.In, a.V[0], py.Iter(a.V[1])
		return func() py.Value {
			if item := it.Step(); item != nil && in.Call(predicate, item).Truth() {
				return item
			}
			return nil
		}
	})
	m.Lazy("dropwhile(predicate, iterable)", func(a py.Args) feed {
		in, predicate, dropping := a.In, a.V[0], py.True
		return transformed(a.V[1], func(item py.Value) py.Value {
			if dropping = dropping && in.Call(predicate, item).Truth(); dropping {
				return nil
			}
			return item
		})
	})
	m.Lazy("compress(data, selectors)", func(a py.Args) feed {
		return transformed(a.In.Call(py.Builtins().Members["zip"], a.V...), func(pair py.Value) py.Value {
			if pair.(py.Tuple)[1].Truth() {
				return pair.(py.Tuple)[0]
			}
			return nil
		})
	})
}

func zipLongest(a py.Args) feed {
	iterators, fill := py.Iterators(a.Rest(0)), a.Or(1, py.None)
	return func() (result py.Value) {
		row := make(py.Tuple, len(iterators))
		for i, it := range iterators {
			if row[i] = it.Step(); row[i] == nil {
				row[i] = fill
			} else {
				result = row
			}
		}
		return result
	}
}

func accumulate(a py.Args) feed {
	in, function, source := a.In, a.V[1], a.V[0]
	if a.Has(2) {
		source = py.NewIterator(nil, chain(py.Over([]py.Value{py.Tuple{a.V[2]}, source})))
	}
	var total py.Value
	return transformed(source, func(item py.Value) py.Value {
		switch {
		case total == nil:
			total = item
		case py.IsNone(function):
			total = py.Binary(py.Add, total, item)
		default:
			total = in.Call(function, total, item)
		}
		return total
	})
}

func tee(a py.Args) py.Value {
	it, seen := py.Iter(a.V[0]), &py.List{}
	var copies py.Tuple
	for range a.IntOr(1, 2) {
		at := -1
		copies = append(copies, py.NewIterator(nil, func() py.Value {
			if at++; at == len(seen.Items) {
				seen.Append(it.Step())
			}
			return seen.Items[at]
		}))
	}
	return copies
}

func defineItertools(m *py.Module) {
	defineEndless(m)
	defineFilters(m)
	defineCombinatorics(m)
	chainType := m.Lazy("chain(*iterables)", func(a py.Args) feed { return chain(py.Over(a.Rest(0))) })
	chainType.Static("from_iterable(iterables)", func(a py.Args) py.Value { return py.NewIterator(chainType, chain(py.Iter(a.V[0]))) })
	m.Lazy("islice(iterable, start, stop=, step=)", islice)
	m.Lazy("groupby(iterable, key=)", groupBy)
	m.Lazy("zip_longest(*iterables, fillvalue=)", zipLongest)
	m.Lazy("accumulate(iterable, func=, *, initial=)", accumulate)
	m.Func("tee(iterable, n=)", tee)
	m.Lazy("starmap(function, iterable)", func(a py.Args) feed {
		in, function := a.In, a.V[0]
		return transformed(a.V[1], func(args py.Value) py.Value { return in.Call(function, py.Items(args)...) })
	})
	m.Lazy("pairwise(iterable)", func(a py.Args) feed {
		var previous py.Value
		return transformed(a.V[0], func(item py.Value) (pair py.Value) {
			if previous != nil {
				pair = py.Tuple{previous, item}
			}
			previous = item
			return pair
		})
	})
}
