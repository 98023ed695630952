package python_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

// A search for each name would take minutes at this width.
func TestAScriptNamesThousandsOfColumns(t *testing.T) {
	const count = 4000
	var script strings.Builder
	columns := schema.New()
	for i := range count {
		columns.AddField(schema.BigInt, fmt.Sprint("c", i))
		fmt.Fprintf(&script, "_ctx.k.v%d = _input.C%[1]d + %[1]d\n", i)
	}
	fmt.Fprintf(&script, "output.n = sum(_ctx.k[f'V{i}'] for i in range(%d))", count)
	var got []numbered
	f := flow.New("test")
	work := f.Add("work", stages.PythonScript{Script: script.String()})
	f.AddStage("Row Generator", "in").Set("records", 2).ConnectOutputTo(work).SetSchema(columns)
	work.ConnectOutputTo(f.Add("out", stages.ToSlice(&got))).CreateSchema().AddFields("N BIGINT")
	if _, err := runtime.Run(t.Context(), f); err != nil {
		t.Fatal(err)
	}
	if len(got) != 2 || got[0].N != count*(count-1)/2 || got[1].N != got[0].N+count {
		t.Errorf("got %v", got)
	}
}

func TestALongChainOfElif(t *testing.T) {
	script := "if _input.n < 0: output.n = 0\n"
	for i := range 800 {
		script += fmt.Sprintf("elif _input.n == %d: output.n = -%[1]d\n", i)
	}
	onBothEngines(t, func(t *testing.T, engine, interpreter string) {
		var got []numbered
		f := flow.New("test")
		work := f.Add("work", stages.PythonScript{Script: script, Engine: engine, Python: interpreter})
		f.Add("in", stages.FromSlice([]numbered{{799}})).ConnectOutputTo(work)
		work.ConnectOutputTo(f.Add("out", stages.ToSlice(&got)))
		if _, err := runtime.Run(t.Context(), f, runtime.Workers(1)); err != nil || len(got) != 1 || got[0].N != -799 {
			t.Errorf("got %v, %v", got, err)
		}
	})
}
