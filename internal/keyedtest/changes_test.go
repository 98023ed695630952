package keyedtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/stages"
)

func oneOf(random *rand.Rand, values ...string) string { return values[random.IntN(len(values))] }

// A Change Capture that keeps copies sorts every row, and so shows what one that drops them early must give.
func TestCapturingChangesAloneLosesNone(t *testing.T) {
	fields := []string{"id INTEGER", "t VARCHAR NULL", "d DECIMAL(30,1) NULL", "f DOUBLE NULL", "b TINYINT", "s SMALLINT", "w DECIMAL(50,0)"}
	failures := 0
	for seed := range uint64(72) {
		random := rand.New(rand.NewPCG(seed, 5))
		values := func() []string {
			return []string{
				oneOf(random, null, "", "a", "a ", "b"), oneOf(random, null, "0", "1", "18446744073709551616"), oneOf(random, null, "0", "-0"),
				oneOf(random, "0", "1"), oneOf(random, "0", "256"), oneOf(random, "0", "340282366920938463463374607431768211456"),
			}
		}
		before, after := table{fields: fields}, table{fields: fields}
		for _, id := range random.Perm(200) {
			row := append([]string{strconv.Itoa(id)}, values()...)
			edited := slices.Clone(row)
			if column := random.IntN(12); column < 6 {
				edited[1+column] = values()[column]
			}
			before.rows, after.rows = append(before.rows, row), append(after.rows, edited)
		}
		before.rows, after.rows = before.rows[20:], after.rows[:180]
		if image := []*table{&before, &after, &after, nil, nil, nil}[seed%6]; image != nil {
			image.rows = append(image.rows, image.rows[random.IntN(180)])
		}
		arrange(before.rows, 0, seed/24)
		arrange(after.rows, 0, seed/6)
		capture := func(s setting, keep ...string) ([][]string, string) {
			var got result
			f := line(before, stages.ChangeCapture{Comparison: stages.Comparison{Keys: []string{"id"}}, Keep: keep}, collect{&got})
			f.Add("after", after).ConnectOutputTo(f.Stages()[1])
			if err := s.run(t, f); err != nil {
				return nil, err.Error()
			}
			return slices.DeleteFunc(got.rows, func(row []string) bool { return row[len(fields)] == "0" }), ""
		}
		want, wantErr := capture(settings[0], "copy", "insert", "delete", "edit")
		if wantErr != "" {
			failures++
		}
		for _, s := range settings {
			got, err := capture(s)
			if expectRows(t, fmt.Sprint(seed, s), got, want); err != wantErr {
				t.Fatalf("seed %d, %v: got error %q, want %q", seed, s, err, wantErr)
			}
		}
	}
	if failures != 36 {
		t.Errorf("got %d images with a key twice, want 36", failures)
	}
}

// A second output makes the stage replay every row.
func TestADimensionIsTheSameWithoutItsSecondOutput(t *testing.T) {
	for seed := range uint64(32) {
		random := rand.New(rand.NewPCG(seed, 6))
		dimension := table{fields: []string{"sk INTEGER", "id INTEGER", "one VARCHAR NULL", "two INTEGER NULL", "now VARCHAR"}}
		incoming := table{fields: dimension.fields[1:4]}
		for sk, n := range random.Perm(200) {
			row := []string{strconv.Itoa(sk), strconv.Itoa(n / 2), oneOf(random, null, "a"), oneOf(random, null, "0"), "N"}
			if n%2 == 0 && n%10 != 0 {
				row[4] = "Y"
			}
			if seed < 16 || n%2 == 0 { // or else a key has at most one row
				dimension.rows = append(dimension.rows, row)
			}
		}
		for range 200 {
			incoming.rows = append(incoming.rows, []string{strconv.Itoa(random.IntN(110)), oneOf(random, null, "a"), oneOf(random, null, "0")})
		}
		arrange(dimension.rows, 1, seed/8%2)
		arrange(incoming.rows, 0, seed/2)
		update := func(s setting, second bool) [][]string {
			var got, keyed result
			f := line(incoming, stages.SlowlyChangingDimension{
				Keys: []string{"id"}, SurrogateKey: "sk", Type1: []string{"one"}, Type2: []string{"two"}, CurrentFlag: "now",
				Emit: []string{"changes", "all"}[seed%2],
			}, collect{&got})
			f.Add("dimension", dimension).ConnectOutputTo(f.Stages()[1]).Reference()
			if second {
				f.Stages()[1].ConnectOutputTo(f.Add("keyed", collect{&keyed}))
			}
			mustRun(t, s, f)
			return got.rows
		}
		want := update(settings[0], true)
		for _, s := range settings {
			expectRows(t, fmt.Sprint(seed, s), update(s, false), want)
		}
	}
}

// Even a reject link does not let the run go on, so what lies under the NULL never counts as the greatest key.
func TestANullSurrogateKeyFailsTheRun(t *testing.T) {
	dimension := table{[]string{"sk BIGINT NULL", "id INTEGER", "one VARCHAR"}, [][]string{{"7", "1", "a"}, {null, "2", "b"}}}
	incoming := table{dimension.fields[1:], [][]string{{"3", "c"}}}
	f := line(incoming, stages.SlowlyChangingDimension{Keys: []string{"id"}, SurrogateKey: "sk", Type1: []string{"one"}}, collect{&result{}})
	f.Add("dimension", dimension).ConnectOutputTo(f.Stages()[1]).Reference()
	f.Stages()[1].ConnectOutputTo(f.Add("rejects", collect{&result{}})).Reject()
	if err := settings[0].run(t, f); err == nil || !strings.Contains(err.Error(), "column sk: got NULL") {
		t.Errorf("got %v, want an error for the NULL", err)
	}
}
