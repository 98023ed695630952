package python_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stages"
)

func TestTheReportSaysWhichPathRan(t *testing.T) {
	const script = "if _input.n == 2:\n  _ctx.push({'n': 0})\noutput.n = _input.n * 10"
	for maxSteps, want := range map[int64]map[string]int64{
		0:    {"rows compiled": 2, "rows interpreted (script line 2: _ctx.push)": 1},
		1000: {"rows interpreted (max_steps is set)": 3},
	} {
		var got []numbered
		f := flow.New("test")
		work := f.Add("work", stages.PythonScript{Script: script}).Set("max_steps", maxSteps)
		f.Add("in", stages.FromSlice([]numbered{{1}, {2}, {3}})).ConnectOutputTo(work)
		work.ConnectOutputTo(f.Add("out", stages.ToSlice(&got)))
		report, err := runtime.Run(t.Context(), f)
		if err != nil {
			t.Fatal(err)
		}
		if counts := report.Stage("work").Counts; !maps.Equal(counts, want) || !slices.Equal(got, []numbered{{10}, {0}, {20}, {30}}) {
			t.Errorf("max_steps %d: got the rows %v and the counts %v, want %v", maxSteps, got, counts, want)
		}
	}
}
