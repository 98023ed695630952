package keyedtest

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/stages"
)

func byFirstCell(a, b []string) int { return strings.Compare(a[0], b[0]) }

// Keys share their first eight bytes or not, and few of them make one go on over several batches.
func TestRowsThatStartInOrderAreSortedStably(t *testing.T) {
	const rows = 1500
	for seed := range uint64(18) {
		random := rand.New(rand.NewPCG(seed, 7))
		in := table{fields: []string{"k VARCHAR", "n INTEGER NULL"}}
		for n := range rows {
			k := fmt.Sprintf([]string{"%04d", "a long start %04d"}[seed%2], random.IntN([]int{4, 300, 9000}[seed%3]))
			in.rows = append(in.rows, []string{k, oneOf(random, null, strconv.Itoa(n), strconv.Itoa(n))})
		}
		ordered := []int{rows, 1000, 97}[seed/6]
		slices.SortStableFunc(in.rows[:ordered], byFirstCell)
		slices.SortStableFunc(in.rows[ordered:min(ordered+300, rows)], byFirstCell)
		var want [][]string
		for i, row := range slices.SortedStableFunc(slices.Values(in.rows), byFirstCell) {
			if want = append(want, []string{row[0], row[1], "1"}); i > 0 && want[i-1][0] == row[0] {
				want[i][2] = "0"
			}
		}
		for _, s := range settings {
			var got result
			mustRun(t, s, line(in, stages.Sort{Keys: []string{"k"}, KeyChange: "first"}, collect{&got}))
			expectRows(t, fmt.Sprint(seed, s), got.rows, want)
		}
	}
}

func TestTheFirstBadChangeIsReportedAtEverySetting(t *testing.T) {
	for _, c := range []struct {
		twice   int
		changes [][]string
		want    string
	}{
		{97, nil, "two rows with n = 96"},
		{50, [][]string{{"60", "1"}}, "two rows with n = 49"},
		{50, [][]string{{"40", "1"}}, "the change for n = 40"},
		{290, [][]string{{"96", "2"}, {"96", "3"}}, "two rows with n = 96"},
	} {
		before := numbers(300)
		before.rows[c.twice] = before.rows[c.twice-1]
		for _, s := range settings {
			f := line(before, stages.ChangeApply{Keys: []string{"n"}}, collect{&result{}})
			f.Add("changes", table{[]string{"n INTEGER", "change_code TINYINT"}, c.changes}).ConnectOutputTo(f.Stages()[1])
			if err := s.run(t, f); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%v, %v: got %v", c, s, err)
			}
		}
	}
}

// arrange leaves rows as they are, or sorts them by a column of numbers: all, all but the last few, or all but one in ten.
func arrange(rows [][]string, column int, how uint64) {
	number := func(row []string) int { n, _ := strconv.Atoi(row[column]); return n }
	sorted := [][][]string{nil, rows, rows[:len(rows)-20], rows}[how%4]
	slices.SortStableFunc(sorted, func(a, b []string) int { return number(a) - number(b) })
	for i := 0; how%4 == 3 && i < len(rows)/2; i += 20 {
		rows[i], rows[len(rows)-1-i] = rows[len(rows)-1-i], rows[i]
	}
}

// The rows are many megabytes, of which the first are a sample. Later keys also lie below, above and beside those.
func TestRowsThatAreDealtIntoPilesAreSortedStably(t *testing.T) {
	const rows = 20_000
	random, padding := rand.New(rand.NewPCG(8, 9)), strings.Repeat("x", 400)
	in := table{fields: []string{"k VARCHAR NULL", "v VARCHAR"}}
	for n := range rows {
		k := fmt.Sprintf("key %d %s%d", random.IntN(3000), oneOf(random, "", "and a long end "), random.IntN(3))
		if n%50 == 0 {
			k = oneOf(random, null, k)
		} else if n > rows/2 && n%7 == 0 {
			k = oneOf(random, "", "a", "key", "kez", "z")
		}
		in.rows = append(in.rows, []string{k, strconv.Itoa(n) + padding})
	}
	in.rows[rows-1][1] = strings.Repeat("y", 100_000)
	want := slices.SortedStableFunc(slices.Values(in.rows), byFirstCell) // which puts NULL last
	firsts := slices.CompactFunc(slices.Clone(want), func(a, b []string) bool { return a[0] == b[0] })
	for _, s := range []setting{{2, 0, 1 << 30}, {3, 0, 6 << 20}} {
		for unique, want := range map[bool][][]string{false: want, true: firsts} {
			var got result
			mustRun(t, s, line(in, stages.Sort{Keys: []string{"k nulls last"}, Unique: unique}, collect{&got}))
			expectRows(t, fmt.Sprint(s, unique), got.rows, want)
		}
	}
}

func TestLongKeysThatTieNeedNoDeepStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(4 << 20))
	long := strings.Repeat("x", 1<<19)
	in := table{[]string{"k VARCHAR", "n INTEGER"}, [][]string{{long + "b" + long, "3"}, {long + "a", "1"}, {long + "b" + long, "4"}, {long, "0"}, {long + "b", "2"}}}
	var got result
	mustRun(t, settings[0], line(in, stages.Sort{Keys: []string{"k"}}, collect{&got}))
	order := ""
	for _, row := range got.rows {
		order += row[1]
	}
	if order != "01234" {
		t.Errorf("got the order %s, want 01234", order)
	}
}
