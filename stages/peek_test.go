package stages_test

import (
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

func TestPeekPrintsInOrderAndPassesEveryRow(t *testing.T) {
	atEverySetting(t, func(t *testing.T, options ...runtime.Option) {
		for _, c := range []struct {
			peek               stages.Peek
			first, step, count int
		}{
			{stages.Peek{}, 0, 1, 10},
			{stages.Peek{Count: stage.Zero}, 0, 1, 0},
			{stages.Peek{Count: 3, Skip: 4095, Period: 1500}, 4095, 1500, 3},
			{stages.Peek{All: true, Period: 7}, 0, 7, 1286},
			{stages.Peek{Skip: 9000}, 0, 1, 0},
		} {
			var printed, want strings.Builder
			var passed []numbered
			expectRun(t, chainOf(stages.FromSlice(numberedRows(9000)), c.peek, stages.ToSlice(&passed)), "", append(options, runtime.Stdout(&printed))...)
			for i := range c.count {
				fmt.Fprintf(&want, "s1: N:%d\n", c.first+i*c.step)
			}
			if printed.String() != want.String() || len(passed) != 9000 {
				t.Errorf("%+v: passed %d rows and printed\n%.200s", c.peek, len(passed), &printed)
			}
		}
	})
}

func TestPeekPrintsThoughNoRowsAreWantedAfterIt(t *testing.T) {
	atEverySetting(t, func(t *testing.T, options ...runtime.Option) {
		var printed strings.Builder
		satisfied := stages.ToSeq(func(iter.Seq2[numbered, error]) error { return nil })
		f := chainOf(stages.RowGenerator{Records: 1 << 30}, stages.Peek{Count: 2, Period: 5000}, satisfied)
		f.Links()[0].CreateSchema().AddFields("N BIGINT")
		if expectRun(t, f, "", append(options, runtime.Stdout(&printed))...); printed.String() != "s1: N:0\ns1: N:5000\n" {
			t.Errorf("got %q", &printed)
		}
	})
}

func TestPeekQuotesMisleadingText(t *testing.T) {
	var printed strings.Builder
	rows := []struct{ A, B, C *string }{{nil, new("NULL"), new("x\n\x1b[2J")}}
	expectRun(t, chainOf(stages.FromSlice(rows), stages.Peek{}), "", runtime.Stdout(&printed))
	if want := `s1: A:NULL B:"NULL" C:"x\n\x1b[2J"` + "\n"; printed.String() != want {
		t.Errorf("got %q, want %q", &printed, want)
	}
}

func TestPeekMistakes(t *testing.T) {
	for want, peek := range map[string]stages.Peek{
		`unknown column "M"`: {Columns: []string{"M"}}, "period: got 0": {Period: stage.Zero}, "skip: got -5": {Skip: -5},
	} {
		expectRun(t, chainOf(stages.FromSlice(numberedRows(1)), peek), want)
	}
}
