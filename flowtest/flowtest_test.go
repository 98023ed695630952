package flowtest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/flowtest"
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
		`"2.5"`:                 {{"price"}, {2.5}, {nil}},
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
