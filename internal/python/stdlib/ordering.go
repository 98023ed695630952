package stdlib

import (
	"sort"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

func defineBisect(m *py.Module) {
	for side, goesBefore := range map[string]func(x, item py.Value) bool{
		"left":  func(x, item py.Value) bool { return !py.Compare(py.Less, item, x) },
		"right": func(x, item py.Value) bool { return py.Compare(py.Less, x, item) },
	} {
		position := func(a py.Args) py.Value {
			items := py.Items(a.V[0])
			return py.Int(sort.Search(len(items), func(i int) bool { return goesBefore(a.V[1], items[i]) }))
		}
		m.Func("bisect_"+side+"(a, x)", position)
		m.Func("insort_"+side+"(a, x)", func(a py.Args) py.Value { return a.In.Call(py.GetAttr(a.V[0], "insert"), position(a), a.V[1]) })
	}
	m.Members["bisect"], m.Members["insort"] = m.Members["bisect_right"], m.Members["insort_right"]
}

func defineHeapq(m *py.Module) {
	for name, largest := range map[string]bool{"nlargest": true, "nsmallest": false} {
		m.Func(name+"(n, iterable, key=)", func(a py.Args) py.Value {
			items := py.Collect(a.V[1])
			py.Sort(items, a.In.Key(a.V[2]), largest)
			return py.NewList(items[:min(max(a.Int(0), 0), len(items))])
		})
	}
}
