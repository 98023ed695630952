package keyedtest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

func TestManyGroupsKeepTheSpellingOfTheirFirstRow(t *testing.T) {
	type group struct {
		spelling   string
		count, sum int
	}
	random, groups := rand.New(rand.NewPCG(5, 6)), make([]group, 30_000)
	in := table{fields: []string{"k VARCHAR", "v INTEGER NULL"}}
	for i := range 150_000 {
		id := random.IntN(len(groups))
		g, row := &groups[id], []string{fmt.Sprintf("%05d", id) + strings.Repeat(" ", random.IntN(2)), strconv.Itoa(i)}
		if g.spelling == "" {
			g.spelling = row[0]
		}
		if g.count > 0 && random.IntN(3) == 0 {
			row[1] = null
		} else {
			g.count, g.sum = g.count+1, g.sum+i
		}
		in.rows = append(in.rows, row)
	}
	var want [][]string
	for _, g := range slices.DeleteFunc(groups, func(g group) bool { return g.count == 0 }) {
		want = append(want, []string{g.spelling, strconv.Itoa(g.count), strconv.Itoa(g.sum)})
	}
	totals := stages.Aggregator{Keys: []string{"k"}, Compute: []stage.Pair{{Name: "n", Value: "count(v)"}, {Name: "total", Value: "sum(v)"}}}
	for _, s := range []setting{{2, 0, 1 << 30}, {5, 0, 1 << 30}, {2, 0, 16 << 20}, {3, 500, 1 << 20}} {
		var got result
		mustRun(t, s, line(in, totals, collect{&got}))
		expectRows(t, s, got.rows, want)
	}
}

func TestGroupsThatOverflowKeepTheOrderOfTheirRows(t *testing.T) {
	random, groups := rand.New(rand.NewPCG(7, 8)), make([][]string, 12_000)
	in := table{fields: []string{"k INTEGER", "v VARCHAR"}}
	for range 60_000 {
		id, value := random.IntN(len(groups)), strconv.Itoa(random.IntN(9))
		groups[id], in.rows = append(groups[id], value), append(in.rows, []string{strconv.Itoa(id), value})
	}
	for _, function := range []struct {
		call string
		of   func(values []string) string
	}{
		{"first(v)", func(values []string) string { return values[0] }},
		{"last(v)", func(values []string) string { return values[len(values)-1] }},
		{"string_agg(v, '-')", func(values []string) string { return strings.Join(values, "-") }},
		{"count(distinct v)", func(values []string) string {
			return strconv.Itoa(len(slices.Compact(slices.Sorted(slices.Values(values)))))
		}},
	} {
		var want [][]string
		for id, values := range groups {
			if len(values) > 0 {
				want = append(want, []string{strconv.Itoa(id), function.of(values)})
			}
		}
		var got result
		totals := stages.Aggregator{Keys: []string{"k"}, Compute: []stage.Pair{{Name: "result", Value: function.call}}}
		mustRun(t, setting{3, 300, 1 << 20}, line(in, totals, collect{&got}))
		expectRows(t, function.call, got.rows, want)
	}
}

func TestManyDistinctValuesAreCountedOnceInAnyOrder(t *testing.T) {
	random, counts := rand.New(rand.NewPCG(9, 10)), map[string]int{}
	in := table{fields: []string{"v VARCHAR"}}
	for range 90_000 {
		value := strings.Repeat("é", random.IntN(2)*20) + strconv.Itoa(random.IntN(20_000))
		counts[value]++
		in.rows = append(in.rows, []string{value})
	}
	ranked := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	frequent := [][]string{{"v", "90000", "1", "0"}}
	for _, value := range ranked[:100] {
		frequent = append(frequent, []string{value, strconv.Itoa(counts[value]), "1", "1"})
	}
	distinct := stages.Aggregator{Compute: []stage.Pair{{Name: "n", Value: "count(distinct v)"}}}
	for _, s := range []setting{{1, 0, 1 << 30}, {5, 700, 1 << 30}, {3, 0, 2 << 20}} {
		var counted, listed result
		mustRun(t, s, line(in, distinct, collect{&counted}))
		expectRows(t, s, counted.rows, [][]string{{strconv.Itoa(len(counts))}})
		mustRun(t, s, line(in, stages.MatchFrequency{}, collect{&listed}))
		expectRows(t, s, listed.rows, frequent)
	}
}

func TestColumnsThatAGroupingIgnoresAreStillChecked(t *testing.T) {
	for _, c := range []struct{ field, cell, want string }{
		{"VARCHAR", "any", ""},
		{"VARCHAR NULL", "", ""},
		{"VARCHAR(2)", "long", "too long"},
		{"VARCHAR", "\xff", "UTF-8"},
		{"VARCHAR", `"a"b`, "quote"},
		{"INTEGER", "x", "want INTEGER"},
	} {
		path := filepath.Join(t.TempDir(), "in.csv")
		if err := os.WriteFile(path, []byte("k,other,v\né,"+c.cell+",b\né,1,c\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		var got result
		greatest := stages.Aggregator{Keys: []string{"k"}, Compute: []stage.Pair{{Name: "most", Value: "max(v)"}}}
		f := line(stages.SequentialFile{Path: path}, greatest, collect{&got})
		f.Links()[0].SetSchema(schema.Of("k VARCHAR", "other "+c.field, "v VARCHAR"))
		if c.want == "" {
			mustRun(t, settings[0], f)
			expectRows(t, c, got.rows, [][]string{{"é", "c"}})
		} else if err := settings[0].run(t, f); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

func TestABadRowShowsTheColumnsThatAGroupingIgnores(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in.csv")
	if err := os.WriteFile(path, []byte("a,b,k\n\"one\",\"t\"\"wo\",\"x\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	f := line(stages.SequentialFile{Path: path}, stages.Aggregator{Keys: []string{"k"}}, collect{&result{}})
	f.Links()[0].SetSchema(schema.Of("a VARCHAR", "b VARCHAR", "k INTEGER"))
	err := settings[0].run(t, f)
	if bad, ok := errors.AsType[*runtime.RowError](err); !ok || bad.Row != `a:one b:t"wo k:NULL` {
		t.Errorf("got %#v", err)
	}
}
