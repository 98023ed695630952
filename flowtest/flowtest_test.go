package flowtest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/flowtest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
)

func load(t *testing.T) *flow.Flow {
	t.Helper()
	f, err := flow.Read(strings.NewReader(`
version: 1
parameters: [input PATH]
stages:
  read: {type: Sequential File, path: "${input}"}
  write: {type: Sequential File, path: /no/such/folder/out.csv}
  bad: {type: Sequential File, path: /no/such/folder/bad.csv}
links:
  - {from: read, to: write, schema: [id INTEGER, "price DECIMAL(5,2) NULL"]}
  - {from: read, to: bad, kind: reject}
`), "f.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return f
}

var orders = flowtest.Sources{"read": flowtest.Table{{"id", "price"}, {1, 2.5}, {"x", 1}, {3, nil}}}

func TestSourcesAndTargetsAreReplaced(t *testing.T) {
	result := flowtest.Run(t, load(t), orders)
	result.Want("write", flowtest.Table{{"id", "price"}, {1, "2.50"}, {3, nil}})
	result.Want("bad", flowtest.Table{{"line", "column"}, {2, "id"}})
}

// recorder takes the place of a test that is meant to fail.
type recorder struct {
	testing.TB
	failures []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func TestWantNoticesADifference(t *testing.T) {
	for message, want := range map[string]flowtest.Table{
		`"2.5"`:                 {{"price"}, {"2.5"}, {nil}},
		`"2.504"`:               {{"price"}, {2.504}, {nil}},
		`"NULL"`:                {{"price"}, {"2.50"}, {"NULL"}},
		`did you mean "price"?`: {{"prize"}},
	} {
		r := &recorder{TB: t}
		flowtest.Run(r, load(t), orders).Want("write", want)
		if len(r.failures) != 1 || !strings.Contains(r.failures[0], message) {
			t.Errorf("got %q, want one failure with %s", r.failures, message)
		}
	}
}

func TestATitleThatEndsLikeATypeIsAName(t *testing.T) {
	f := flow.New("titles")
	links := f.Chain(f.AddStage("Sequential File", "read"), f.AddStage("Peek", "write"))
	source := flowtest.Table{{"order date", "id INTEGER"}, {"2026-03-02", 7}}
	flowtest.Run(t, f, flowtest.Sources{"read": source}).Want("write", flowtest.Table{{"order date", "id"}, source[1]})

	links[0].SetSchema(schema.Of(`"START TIME" TIME`))
	source = flowtest.Table{{"START TIME"}, {"09:30:00"}}
	flowtest.Run(t, f, flowtest.Sources{"read": source}).Want("write", source)
}

func TestATestUsesUpNoKeys(t *testing.T) {
	dir := t.TempDir()
	f := flow.New("keys")
	f.Chain(
		f.AddStage("Sequential File", "read"),
		f.AddStage("Surrogate Key", "number").Set("state", filepath.Join(dir, "keys.json")),
		f.AddStage("Peek", "write"),
	)
	result := flowtest.Run(t, f, orders)
	result.Want("write", flowtest.Table{{"surrogate_key"}, {1}, {2}, {3}})
	if left, _ := os.ReadDir(dir); len(left) > 0 || result.Report.State != runtime.Completed {
		t.Errorf("got the files %v and the state %s, want none and completed", left, result.Report.State)
	}
}

func TestGoValuesAreComparedByValue(t *testing.T) {
	f := flow.New("values")
	f.AddStage("Sequential File", "read").ConnectOutputTo(f.AddStage("Peek", "write")).SetSchema(schema.Of(
		"day DATE", "clock TIMESTAMP", "instant TIMESTAMP WITH TIME ZONE", "price DECIMAL(5,2)", "tiny DOUBLE", "note VARCHAR NULL"))
	midnight := time.Date(2026, 3, 3, 0, 0, 0, 0, time.FixedZone("CET", 3600))
	source := flowtest.Table{{"day", "clock", "instant", "price", "tiny", "note"}, {midnight, midnight, midnight, 2.5, 1e-8, (*string)(nil)}}
	result := flowtest.Run(t, f, flowtest.Sources{"read": source})
	result.Want("write", source)
	result.Want("write", flowtest.Table{source[0], {"2026-03-03", "2026-03-03 00:00:00", "2026-03-02 23:00:00+00:00", "2.50", "1e-08", nil}})
}

func TestAReplacedDatabaseIsNotOpened(t *testing.T) {
	path := filepath.Join(t.TempDir(), "unused.db")
	f := flow.New("copy").AddDatastore("dw", "${env.PENSTOCK_UNSET_URL}")
	f.Chain(f.AddStage("Database", "read").Set("datastore", "dw"), f.AddStage("Database", "write").Set("datastore", "dw"))
	flowtest.Run(t, f, orders, runtime.Datastore("dw", "sqlite:"+path)).Want("write", flowtest.Table{{"id"}, {1}, {"x"}, {3}})
	if _, err := os.Stat(path); err == nil {
		t.Errorf("got the file %s, want none", path)
	}
}
