package flow_test

import (
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
)

func TestJobBuiltInGoIsItsFile(t *testing.T) {
	read, err := flow.ReadJob(strings.NewReader(`{version: 1, kind: job, name: nightly, steps: [
		{flow: load.yaml, parameters: {day: today}}, {job: tidy.yaml}, {python: pass, engine: cpython}]}`), "nightly.yaml")
	if err != nil {
		t.Fatal(err)
	}
	built := flow.NewJob("nightly")
	built.Add(
		flow.RunFile("load.yaml").Param("day", "today"), flow.CallFile("tidy.yaml"),
		flow.Python("pass").With(flow.PythonOptions{Engine: "cpython"}),
	)
	want, readErr := read.Marshal()
	got, err := built.Marshal()
	if err != nil || readErr != nil || string(got) != string(want) {
		t.Errorf("got\n%s%v\nwant\n%s%v", got, err, want, readErr)
	}
}
