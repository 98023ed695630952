package keyedtest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

// line returns a flow of stages that feed each other in turn.
func line(types ...stage.Type) *flow.Flow {
	f := flow.New("line")
	for i, t := range types {
		if added := f.Add(fmt.Sprint("s", i), t); i > 0 {
			f.Stages()[i-1].ConnectOutputTo(added)
		}
	}
	return f
}

func numbers(n int) table {
	s := table{fields: []string{"n INTEGER"}}
	for i := range n {
		s.rows = append(s.rows, []string{strconv.Itoa(i)})
	}
	return s
}

func mustRun(t *testing.T, s setting, f *flow.Flow, options ...runtime.Option) {
	t.Helper()
	if err := s.run(t, f, options...); err != nil {
		t.Fatalf("%v: %v", s, err)
	}
}

func TestApplyingCapturedChangesGivesTheAfterImage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	image := func(share float64) (shuffled table, sorted [][]string) {
		for id := -1; id < 300; id++ {
			if random.Float64() < share {
				sorted = append(sorted, []string{strings.Replace(strconv.Itoa(id), "-1", null, 1), []string{null, "", "a", "b"}[random.IntN(4)]})
			}
		}
		shuffled = table{fields: []string{"id INTEGER NULL", "v VARCHAR NULL"}, rows: slices.Clone(sorted)}
		random.Shuffle(len(sorted), func(i, j int) { shuffled.rows[i], shuffled.rows[j] = shuffled.rows[j], shuffled.rows[i] })
		return shuffled, sorted
	}
	for _, shares := range [][2]float64{{0, 0}, {0, 1}, {1, 0}, {1, 1}, {0.7, 0.7}} {
		before, _ := image(shares[0])
		after, want := image(shares[1])
		var got result
		f := line(before, stages.Copy{}, stages.ChangeApply{Keys: []string{"id"}}, collect{&got})
		capture := f.Add("capture", stages.ChangeCapture{Comparison: stages.Comparison{Keys: []string{"id"}}})
		f.Stages()[1].ConnectOutputTo(capture)
		f.Add("after", after).ConnectOutputTo(capture)
		capture.ConnectOutputTo(f.Stages()[2])
		for _, s := range settings {
			mustRun(t, s, f)
			expectRows(t, fmt.Sprint(shares, s), got.rows, want)
		}
	}
}

// Enough rows for the sort to split its work, with keys that tie for many words.
func TestLargeSortIsStable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	in := table{fields: []string{"t VARCHAR", "n INTEGER"}}
	for i := range 90_000 {
		text := strings.Repeat("x", 9*random.IntN(3)) + strconv.Itoa(random.IntN(1+i%2*3000))
		if i%9000 == 0 {
			text = strings.Repeat("x", 70_000) + text
		}
		in.rows = append(in.rows, []string{text, strconv.Itoa(i)})
	}
	want := slices.SortedStableFunc(slices.Values(in.rows), func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	for _, s := range []setting{{4, 0, 1 << 30}, {2, 0, 3 << 20}} {
		var got result
		mustRun(t, s, line(in, stages.Sort{Keys: []string{"t"}}, collect{&got}))
		expectRows(t, s, got.rows, want)
	}
}

func TestOneLongRowDoesNotShrinkEveryBatchOfAJoin(t *testing.T) {
	const rows = 5000
	left, right := table{fields: []string{"k INTEGER"}}, table{fields: []string{"k INTEGER", "t VARCHAR"}}
	for i := range rows {
		left.rows, right.rows = append(left.rows, []string{strconv.Itoa(i % (rows / 2))}), append(right.rows, []string{strconv.Itoa(i), "short"})
	}
	right.rows[7][1] = strings.Repeat("x", 5<<20)
	want := slices.Concat(right.rows[:rows/2], right.rows)
	for _, s := range []setting{{2, 0, 1 << 30}, {2, 0, 4 << 20}} {
		var got result
		f := line(left, stages.Join{Keys: []string{"k"}, Join: "full"}, collect{&got})
		f.Add("right", right).ConnectOutputTo(f.Stages()[1])
		mustRun(t, s, f)
		if expectRows(t, s, got.rows, want); got.batches > rows/20 {
			t.Errorf("%v: got %d batches for %d rows", s, got.batches, len(want))
		}
	}
}

func TestSampleSplitsByItsSeed(t *testing.T) {
	var first [][]string
	for _, s := range settings {
		var some, rest result
		f := line(numbers(2000), stages.Sample{Percent: []float64{25, 75}, Seed: 7}, collect{&some})
		f.Stages()[1].ConnectOutputTo(f.Add("rest", collect{&rest}))
		mustRun(t, s, f)
		if len(some.rows)+len(rest.rows) != 2000 || len(some.rows) < 430 || len(some.rows) > 570 {
			t.Fatalf("got %d and %d rows", len(some.rows), len(rest.rows))
		}
		if first == nil {
			first = some.rows
		}
		expectRows(t, s, some.rows, first)
	}
}

func TestHeadStopsItsSource(t *testing.T) {
	var got result
	f := line(stages.RowGenerator{Records: 1 << 50}, stages.Head{Count: 2}, collect{&got})
	f.Links()[0].CreateSchema().AddFields("n BIGINT")
	mustRun(t, settings[0], f)
	expectRows(t, "head", got.rows, numbers(2).rows)
}

func TestSurrogateKeysContinueOnlyAfterSuccess(t *testing.T) {
	keys := stages.SurrogateKey{Start: 10, State: filepath.Join(t.TempDir(), "state", "keys.json")}
	var got result
	mustRun(t, settings[0], line(numbers(2), keys, collect{&got}))
	expectRows(t, "first", got.rows, [][]string{{"0", "10"}, {"1", "11"}})

	failing := stages.Aggregator{Compute: []stage.Pair{{Name: "x", Value: "1 / min(n)"}}}
	if err := settings[0].run(t, line(numbers(5), keys, failing, collect{&got})); err == nil {
		t.Fatal("a division by zero did not fail")
	}
	twice := keys
	twice.Column = "other"
	if err := settings[0].run(t, line(numbers(5), keys, twice, collect{&got})); err == nil || !strings.Contains(err.Error(), "cannot lock") {
		t.Fatalf("two stages with one state: got %v", err)
	}
	mustRun(t, settings[0], line(numbers(1), keys, collect{&got}))
	expectRows(t, "next", got.rows, [][]string{{"0", "12"}})

	if err := os.WriteFile(keys.State, []byte("13"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := settings[0].run(t, line(numbers(1), keys, collect{&got})); err == nil || !strings.Contains(err.Error(), "is no state") {
		t.Fatalf("a damaged state: got %v", err)
	}
}

func TestSpilledRowsNeedTheTemporaryFolderAndLeaveItEmpty(t *testing.T) {
	count := []stage.Pair{{Name: "x", Value: "count(*)"}}
	for _, work := range []stage.Type{
		stages.Sort{Keys: []string{"n"}}, stages.Aggregator{Keys: []string{"n"}, Compute: count},
		stages.RemoveDuplicates{}, stages.Tail{Count: 5000}, stages.Join{Keys: []string{"n"}},
	} {
		f, folder, small := line(numbers(5000), work, collect{&result{}}), t.TempDir(), setting{2, 0, 32 << 10}
		if work.Info().Inputs.Min > 1 {
			f.Add("right", numbers(5000)).ConnectOutputTo(f.Stages()[1])
		}
		mustRun(t, small, f, runtime.TempDir(folder))
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
			t.Errorf("%T left %v, %v", work, left, err)
		}
		file := filepath.Join(folder, "file")
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := small.run(t, f, runtime.TempDir(file)); err == nil || !strings.Contains(err.Error(), "do not fit in memory") {
			t.Errorf("%T with no temporary folder: got %v", work, err)
		}
	}
}

func TestOneHugeKeySpillsInProportion(t *testing.T) {
	same := table{fields: []string{"k INTEGER"}, rows: slices.Repeat([][]string{{"1"}}, 10_000)}
	var got result
	f := line(same, stages.Join{Keys: []string{"k"}, Join: "semi"}, collect{&got})
	f.Add("right", same).ConnectOutputTo(f.Stages()[1])
	report, err := runtime.Run(t.Context(), f, runtime.Memory(256<<10), runtime.Workers(2))
	if err != nil {
		t.Fatal(err)
	}
	expectRows(t, "semi", got.rows, same.rows)
	if spilled := report.Stage("s1").Counts["spilled bytes"]; spilled == 0 || spilled > 200*int64(len(same.rows)) {
		t.Errorf("got %d spilled bytes for %d rows", spilled, len(same.rows))
	}
}

func TestALookupPicksAmongDuplicatesAtAnyMemory(t *testing.T) {
	reference := table{fields: []string{"n INTEGER", "low INTEGER"}}
	for row := range 3000 {
		n := row
		if row >= 700 {
			n = []int{699, 5}[row%2]
		}
		reference.rows = append(reference.rows, []string{strconv.Itoa(n), strconv.Itoa(-row)})
	}
	for _, c := range []struct {
		lookup stages.Lookup
		want   string
	}{
		{stages.Lookup{Duplicates: "first"}, "-5"},
		{stages.Lookup{Duplicates: "last"}, "-2999"},
		{stages.Lookup{Duplicates: "last", Range: "n >= low"}, "-2999"},
		{stages.Lookup{}, "row 701 of link ref has a duplicate key, n = 699"},
		{stages.Lookup{Range: "n >= low"}, "several rows of link ref match n = 5"},
	} {
		for _, s := range settings {
			var got result
			c.lookup.Keys = []string{"n"}
			f := line(numbers(10), c.lookup, collect{&got})
			f.Add("reference", reference).ConnectOutputTo(f.Stages()[1]).SetName("ref").Reference()
			if err := s.run(t, f); err != nil && !strings.Contains(err.Error(), " "+c.want) || err == nil && got.rows[5][1] != c.want {
				t.Errorf("%+v, %v: got %v and %v, want %s", c.lookup, s, err, got.rows, c.want)
			}
		}
	}
}

// The right columns that are not read are blank in the join's own rows, which a later step must not see.
func TestAJoinKeepsTheColumnsThatALaterStepOrLinkReads(t *testing.T) {
	middle := table{[]string{"n INTEGER", "code VARCHAR", "unread VARCHAR"}, [][]string{{"0", "a", "x"}, {"2", "b", "y"}}}
	last := table{[]string{"code VARCHAR", "name VARCHAR"}, [][]string{{"b", "bee"}, {"", "blank"}, {"a", "ant"}}}
	for _, s := range settings {
		var got result
		f := line(numbers(3), stages.Join{Keys: []string{"n"}, Join: "left"})
		join := f.Stages()[1]
		f.Add("middle", middle).ConnectOutputTo(join).SetName("middle")
		f.Add("last", last).ConnectOutputTo(join).SetName("last").Set("keys", []string{"code"})
		out := join.ConnectOutputTo(f.Add("out", collect{&got})).CreateSchema()
		out.AddField("VARCHAR", "name", schema.Nullable())
		out.AddField("INTEGER", "matched", schema.Source("middle.n"), schema.Nullable())
		mustRun(t, s, f)
		expectRows(t, s, got.rows, [][]string{{"ant", "0"}, {null, null}, {"bee", "2"}})
	}
}

// Each row has a long text and four matches, which together are many times the memory.
func TestASpilledJoinOfLongRowsMakesSmallBatches(t *testing.T) {
	const rows, rowBytes, memory = 200, 20 << 10, 1 << 20
	left, right := table{fields: []string{"k INTEGER", "l VARCHAR"}}, table{fields: []string{"k INTEGER", "r VARCHAR"}}
	for i := range rows {
		long := strings.Repeat(string(rune('a'+i%26)), rowBytes)
		left.rows, right.rows = append(left.rows, []string{strconv.Itoa(i % (rows / 4)), long}), append(right.rows, []string{strconv.Itoa(i / 4), long})
	}
	var got result
	f := line(left, stages.Join{Keys: []string{"k"}}, collect{&got})
	f.Add("right", right).ConnectOutputTo(f.Stages()[1])
	report, err := runtime.Run(t.Context(), f, runtime.Memory(memory), runtime.Workers(2))
	if err != nil {
		t.Fatal(err)
	}
	if spilled := report.Stage("s1").Counts["spilled bytes"]; spilled == 0 || len(got.rows) != 4*rows || got.largest > memory/4 {
		t.Errorf("got %d spilled bytes, %d rows and a batch of %d bytes", spilled, len(got.rows), got.largest)
	}
}
