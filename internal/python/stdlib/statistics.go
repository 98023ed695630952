package stdlib

import (
	"math/big"
	"slices"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

var statisticsError = py.NewType("statistics.StatisticsError", py.ValueError)

// sample returns the items of an iterable, of which there must be enough.
func sample(v py.Value, least int, complaint string) []py.Value {
	items := py.Collect(v)
	if len(items) < least {
		panic(statisticsError.Errorf("%s", complaint))
	}
	return items
}

func exactMean(items []py.Value) *big.Rat {
	for _, v := range items {
		if !py.IsInt(v) && py.TypeOf(v) != py.FloatType {
			panic(py.Unsupported("statistics of a %s", py.TypeName(v)))
		}
	}
	sum := exactSum(items)
	return sum.Quo(sum, big.NewRat(int64(len(items)), 1))
}

// likeItems gives an int if the result is whole and the items are ints, else a float.
func likeItems(r *big.Rat, items []py.Value) py.Value {
	if r.IsInt() && !slices.ContainsFunc(items, func(v py.Value) bool { return !py.IsInt(v) }) {
		return py.FromBig(r.Num())
	}
	return nearestFloat(r)
}

func variance(items []py.Value, lostDegrees int) *big.Rat {
	mean, squares := exactMean(items), new(big.Rat)
	for i := range items {
		deviation := exactSum(items[i : i+1])
		deviation.Sub(deviation, mean)
		squares.Add(squares, deviation.Mul(deviation, deviation))
	}
	return squares.Quo(squares, big.NewRat(int64(len(items)-lostDegrees), 1))
}

func defineStatistics(m *py.Module) {
	m.Types(statisticsError)
	m.Func("mean(data)", func(a py.Args) py.Value {
		items := sample(a.V[0], 1, "mean requires at least one data point")
		return likeItems(exactMean(items), items)
	})
	m.Func("fmean(data)", func(a py.Args) py.Value {
		items := sample(a.V[0], 1, "fmean requires at least one data point")
		return py.Binary(py.Div, nearestFloat(exactSum(items)), py.Int(len(items)))
	})
	m.Func("median(data)", func(a py.Args) py.Value {
		items := sample(a.V[0], 1, "no median for empty data")
		py.Sort(items, nil, false)
		middle := len(items) / 2
		if len(items)%2 == 1 {
			return items[middle]
		}
		return py.Binary(py.Div, py.Binary(py.Add, items[middle-1], items[middle]), py.Int(2))
	})
	m.Func("mode(data)", func(a py.Args) py.Value {
		counts := newCounter()
		count(counts, py.Tuple(sample(a.V[0], 1, "no mode for empty data")), py.Add)
		return mostCommon(counts)[0].(py.Tuple)[0]
	})
	for lost, prefix := range []string{"p", ""} {
		complaint := " requires at least " + []string{"one data point", "two data points"}[lost]
		m.Func(prefix+"variance(data)", func(a py.Args) py.Value {
			items := sample(a.V[0], lost+1, prefix+"variance"+complaint)
			return likeItems(variance(items, lost), items)
		})
		m.Func(prefix+"stdev(data)", func(a py.Args) py.Value {
			return squareRoot(variance(sample(a.V[0], lost+1, prefix+"stdev"+complaint), lost))
		})
	}
}
