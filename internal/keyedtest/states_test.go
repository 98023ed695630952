package keyedtest

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

// grouped makes rows of a key and a value, and returns the values of each key too.
func grouped(field string, groups, rows int, next func(*rand.Rand) string) (table, [][]string) {
	random, values := rand.New(rand.NewPCG(11, 12)), make([][]string, groups)
	in := table{fields: []string{"k INTEGER", "v " + field + " NULL"}}
	for range rows {
		id, value := random.IntN(groups), next(random)
		if random.IntN(5) == 0 {
			value = null
		}
		values[id], in.rows = append(values[id], value), append(in.rows, []string{strconv.Itoa(id), value})
	}
	return in, values
}

func expectGroups(t *testing.T, in table, values [][]string, all []setting, call string, of func([]string) string) {
	t.Helper()
	var want [][]string
	for id, some := range values {
		if len(some) > 0 {
			want = append(want, []string{strconv.Itoa(id), of(slices.Clone(some))})
		}
	}
	for _, s := range all {
		var got result
		mustRun(t, s, line(in, stages.Aggregator{Keys: []string{"k"}, Compute: []stage.Pair{{Name: "result", Value: call}}}, collect{&got}))
		expectRows(t, fmt.Sprint(call, in.fields, s), got.rows, want)
	}
}

func unlessNull(of func([]string) string) func([]string) string {
	return func(values []string) string {
		if values = slices.DeleteFunc(values, func(v string) bool { return v == null }); len(values) == 0 {
			return null
		}
		return of(values)
	}
}

func lastOf(values []string) string { return values[len(values)-1] }

func TestExtremesReachTheEndsOfEveryType(t *testing.T) {
	nines := strings.Repeat("9", 38)
	for field, choices := range map[string][]string{
		"TINYINT":          {"-128", "-1", "0", "127"},
		"INTEGER":          {"-2147483648", "-1", "0", "2147483647"},
		"INTEGER UNSIGNED": {"0", "2147483648", "4294967295"},
		"BIGINT":           {"-9223372036854775808", "-1", "0", "9223372036854775807"},
		"BIGINT UNSIGNED":  {"0", "9223372036854775808", "18446744073709551615"},
		"DECIMAL(38,0)":    {"-" + nines, "-18446744073709551616", "-1", "0", "18446744073709551615", "18446744073709551616", nines},
		"DECIMAL(76,0)":    {"-" + nines + nines, "0", nines + nines},
	} {
		in, values := grouped(field, 200, 500, func(r *rand.Rand) string { return choices[r.IntN(len(choices))] })
		compare := func(a, b string) int {
			x, _ := new(big.Int).SetString(a, 10)
			y, _ := new(big.Int).SetString(b, 10)
			return x.Cmp(y)
		}
		expectGroups(t, in, values, settings, "min(v)", unlessNull(func(v []string) string { return slices.MinFunc(v, compare) }))
		expectGroups(t, in, values, settings, "max(v)", unlessNull(func(v []string) string { return slices.MaxFunc(v, compare) }))
		expectGroups(t, in, values, settings, "last(v)", lastOf)
	}
}

// The groups outgrow the cache, and the texts tie for long, outgrow their room and end in blanks.
func TestTextStatesOfManyGroups(t *testing.T) {
	in, values := grouped("VARCHAR", 15_000, 60_000, func(r *rand.Rand) string {
		return strings.Repeat("x", []int{0, 0, 7, 15, 31, 90}[r.IntN(6)]) + []string{"", "\t", "a", "y", "é"}[r.IntN(5)] + strings.Repeat(" ", r.IntN(3))
	})
	compare := func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.TrimRight(a, " "), strings.TrimRight(b, " ")), cmp.Compare(a, b))
	}
	all := []setting{{3, 0, 1 << 30}, {2, 0, 1 << 20}}
	expectGroups(t, in, values, all, "min(v)", unlessNull(func(v []string) string { return slices.MinFunc(v, compare) }))
	expectGroups(t, in, values, all, "max(v)", unlessNull(func(v []string) string { return slices.MaxFunc(v, compare) }))
	expectGroups(t, in, values, all, "last(v)", lastOf)
	for _, separator := range []string{"", strings.Repeat("-", 40)} {
		expectGroups(t, in, values, all, "string_agg(v, '"+separator+"')", unlessNull(func(v []string) string { return strings.Join(v, separator) }))
	}
}

// With ample memory the groups stay in one table, which adopts the rare ones from the others.
func TestGroupsThatStayEqualThoseThatSpill(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 18))
	in := table{fields: []string{"k VARCHAR NULL", "n INTEGER", "v VARCHAR"}}
	for i := range 60_000 {
		k := fmt.Sprint("key ", random.IntN([]int{200, 200, 200, 200, 200, 200, 200, 1e9}[i%8]))
		if i%50 == 0 {
			k = null
		}
		in.rows = append(in.rows, []string{k, strconv.Itoa(i % 2), strconv.Itoa(random.Int())})
	}
	for _, calls := range [][]string{{"count(*)", "sum(n)", "max(v)"}, {"first(v)", "last(v)", "string_agg(n)", "min(n)"}} {
		for _, keys := range [][]string{{"k"}, {"n desc", "k"}} {
			totals := stages.Aggregator{Keys: keys}
			for i, call := range calls {
				totals.Compute = append(totals.Compute, stage.Pair{Name: fmt.Sprint("c", i), Value: call})
			}
			var stayed, spilled result
			mustRun(t, setting{3, 0, 1 << 30}, line(in, totals, collect{&stayed}))
			mustRun(t, setting{3, 0, 1 << 20}, line(in, totals, collect{&spilled}))
			expectRows(t, totals, stayed.rows, spilled.rows)
		}
	}
}

func TestFrequenciesOfFewColumnsAndOfMany(t *testing.T) {
	const most = 7
	types := []string{"INTEGER", "VARCHAR", "DOUBLE", "DECIMAL(9,1)"}
	for _, width := range []int{4, 20} {
		random, in := rand.New(rand.NewPCG(13, 14)), table{rows: make([][]string, 1503)}
		var want [][]string
		for column := range width {
			name, counts, total := fmt.Sprint("c", column), map[string]int{}, 0
			in.fields = append(in.fields, name+" "+types[column%4]+" NULL")
			for row := range in.rows {
				value := null
				if random.IntN(4) > 0 {
					value = strconv.Itoa(random.IntN(600)-50) + []string{"", "", ".5", ".5"}[column%4]
					counts[value], total = counts[value]+1, total+1
				}
				in.rows[row] = append(in.rows[row], value)
			}
			want = append(want, []string{name, strconv.Itoa(total), strconv.Itoa(column + 1), "0"})
			for _, value := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })[:most] {
				want = append(want, []string{value, strconv.Itoa(counts[value]), strconv.Itoa(column + 1), "1"})
			}
		}
		for _, s := range []setting{{3, 0, 1 << 30}, {2, 17, 256 << 10}} {
			var got result
			mustRun(t, s, line(in, stages.MatchFrequency{MaxValues: most}, collect{&got}))
			expectRows(t, fmt.Sprint(width, s), got.rows, want)
		}
	}
}

func TestWideRowsGoOnFromOneMorselToTheNext(t *testing.T) {
	random, labels := rand.New(rand.NewPCG(15, 16)), []string{"1", "2", "3"}
	in := table{fields: []string{"k INTEGER", "label INTEGER", "v VARCHAR"}}
	for i := range 2000 {
		in.rows = append(in.rows, []string{strconv.Itoa(random.IntN(1 + i%2*300)), labels[random.IntN(3)], strconv.Itoa(i)})
	}
	number := func(text string) int { n, _ := strconv.Atoi(text); return n }
	sorted := slices.SortedStableFunc(slices.Values(in.rows), func(a, b []string) int { return number(a[0]) - number(b[0]) })
	for _, label := range []string{"label", ""} {
		var want [][]string
		open := []string{null}
		for _, row := range sorted {
			place := func() int {
				if label == "" {
					return max(1, slices.Index(open, null))
				}
				return number(row[1])
			}
			if open[0] != row[0] {
				open = []string{row[0], null, null, null, "0"}
				want = append(want, open)
			} else if open[place()] != null {
				open = []string{row[0], null, null, null, strconv.Itoa(number(open[4]) + 1)}
				want = append(want, open)
			}
			open[place()] = row[2]
		}
		wide := stages.Pivot{To: "columns", Keys: []string{"k"}, Columns: []stages.PivotColumn{{Long: "v", Wide: labels}}, Label: label, Index: "i"}
		for _, s := range settings {
			var got result
			mustRun(t, s, line(in, wide, collect{&got}))
			expectRows(t, fmt.Sprint(label, s), got.rows, want)
		}
	}
}

func TestDistinctWholeNumbersReachTheEndsOfTheirType(t *testing.T) {
	for field, starts := range map[string][]string{
		"INTEGER":         {"-2147483648", "-70", "2147483547"},
		"BIGINT":          {"-9223372036854775808", "-70", "4294967290", "9223372036854775707"},
		"BIGINT UNSIGNED": {"0", "9223372036854775800", "18446744073709551515"},
	} {
		number := func(text string) *big.Int { n, _ := new(big.Int).SetString(text, 10); return n }
		in, values := grouped(field, 40, 2000, func(r *rand.Rand) string {
			return new(big.Int).Add(number(oneOf(r, starts...)), big.NewInt(r.Int64N(101))).String()
		})
		in.rows, values = append(in.rows, []string{"40", null}), append(values, []string{null})
		distinct := func(v []string) []string {
			return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(v))), func(v string) bool { return v == null })
		}
		expectGroups(t, in, values, settings, "count(distinct v)", func(v []string) string { return strconv.Itoa(len(distinct(v))) })
		expectGroups(t, in, values, settings, "sum(distinct v)", unlessNull(func(v []string) string {
			sum := new(big.Int)
			for _, value := range distinct(v) {
				sum.Add(sum, number(value))
			}
			return sum.String()
		}))
	}
}

func TestLongRowsKeepTheirValuesAndNullsAcrossPages(t *testing.T) {
	random, labels := rand.New(rand.NewPCG(17, 18)), []string{"a", "b", "c"}
	for _, field := range []string{"INTEGER", "BIGINT", "DECIMAL(9,0)", "SMALLINT", "VARCHAR"} {
		in := table{fields: []string{"k VARCHAR"}}
		for _, label := range labels {
			in.fields = append(in.fields, label+" "+field+" NULL")
		}
		var all [][]string
		for i := range 700 {
			row := []string{strconv.Itoa(i)}
			if i == 400 { // so long that its batch takes several pages
				row[0] = strings.Repeat("k", 9000)
			}
			for _, label := range labels {
				value := oneOf(random, null, strconv.Itoa(random.IntN(1000)), "-7")
				row, all = append(row, value), append(all, []string{row[0], label, value})
			}
			in.rows = append(in.rows, row)
		}
		present := slices.DeleteFunc(slices.Clone(all), func(row []string) bool { return row[2] == null })
		for dropNulls, want := range map[bool][][]string{false: all, true: present} {
			long := stages.Pivot{Columns: []stages.PivotColumn{{Long: "v", Wide: labels}}, Label: "label", DropNulls: dropNulls}
			for _, s := range []setting{{1, 150, 1 << 30}, {2, 17, 1 << 30}} {
				var got result
				mustRun(t, s, line(in, long, collect{&got}))
				expectRows(t, fmt.Sprint(field, dropNulls, s), got.rows, want)
			}
		}
	}
}
