package python_test

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/flowtest"
	"github.com/penstock-etl/penstock/runtime"
)

// interpreter is the Python that the tests use: that of PENSTOCK_TEST_PYTHON, or python3. It is
// empty if there is none.
var interpreter = sync.OnceValue(func() string {
	path, _ := exec.Command(cmp.Or(os.Getenv("PENSTOCK_TEST_PYTHON"), "python3"), "-c", "import sys; print(sys.executable)").Output()
	return strings.TrimSpace(string(path))
})

// onBothEngines gives a test the engine's name, and its interpreter if it has one.
func onBothEngines(t *testing.T, test func(t *testing.T, engine, python string)) {
	t.Run("embedded", func(t *testing.T) { test(t, "embedded", "") })
	t.Run("cpython", func(t *testing.T) { test(t, "cpython", needPython(t)) })
}

func needPython(t *testing.T) string {
	if interpreter() == "" {
		t.Skip("Python is not installed")
	}
	return interpreter()
}

type apiCase struct {
	Name, Engine, Needs, Script string
	Options                     map[string]any
	Input                       *flowtest.Table
	Parameters, Schema, Other   []any
	Reject                      bool

	Rows, Rejected, Says, Fails []string
	OtherRows                   []string `yaml:"other_rows"`
	SameAsInput                 bool     `yaml:"same_as_input"`
}

type object = map[string]any

func (c apiCase) flow(t *testing.T, engine, python string) (*flow.Flow, flowtest.Sources) {
	work := object{"type": "Python Script", "engine": engine, "python": python, "script": c.Script}
	for name, value := range c.Options {
		work[name] = value
	}
	stages, sources := object{"work": work}, flowtest.Sources{}
	var links []object
	target := func(name string, link object) {
		stages[name], link["to"], link["name"] = object{"type": "Peek"}, name, "to_"+name
		links = append(links, link)
	}
	input := flowtest.Table{{"n INTEGER", "s VARCHAR NULL"}, {1, "a"}, {2, nil}, {3, "c"}}
	if c.Input != nil {
		input = *c.Input
	}
	if len(input) > 0 {
		stages["in"], sources["in"] = object{"type": "Row Generator"}, input
		links = append(links, object{"from": "in", "to": "copy"}, object{"from": "copy", "to": "work"})
		stages["copy"] = object{"type": "Copy"}
		target("original", object{"from": "copy"})
	}
	out := object{"from": "work"}
	if target("out", out); c.Schema != nil {
		out["schema"] = c.Schema
	}
	if c.Other != nil {
		target("other", object{"from": "work", "schema": c.Other})
	}
	if c.Reject {
		target("bad", object{"from": "work", "kind": "reject"})
	}
	file, err := yaml.MarshalWithOptions(object{"version": 1, "name": "test", "parameters": c.Parameters, "stages": stages, "links": links}, yaml.JSON())
	if err != nil {
		t.Fatal(err)
	}
	f, _ := flow.Read(bytes.NewReader(file), "test.yaml") // a run reports its mistakes again
	if f == nil {
		t.Fatalf("cannot read %s", file)
	}
	return f, sources
}

func lines(table flowtest.Table) (rows []string) {
	for _, row := range table[1:] {
		values := make([]string, len(row))
		for i, v := range row {
			values[i] = fmt.Sprint(cmp.Or(v, "NULL"))
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return rows
}

// transcript takes what is printed and logged.
type transcript struct {
	sync.Mutex
	text string
}

func (w *transcript) Write(data []byte) (int, error) {
	w.Lock()
	defer w.Unlock()
	w.text += string(data)
	return len(data), nil
}

func (c apiCase) run(t *testing.T, engine, python string, options ...runtime.Option) {
	f, sources := c.flow(t, engine, python)
	said := &transcript{}
	result, err := flowtest.Try(t, f, sources, append(options, runtime.Stdout(said), runtime.Logger(slog.New(slog.NewTextHandler(said, nil))))...)
	for _, want := range c.Says {
		if !strings.Contains(said.text, want) {
			t.Errorf("want %q in\n%s", want, said.text)
		}
	}
	for _, want := range c.Fails {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q in the error, got\n%v", want, err)
		}
	}
	if c.Fails != nil {
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	if c.SameAsInput {
		c.Rows = lines(result.Rows("original"))
	}
	for name, want := range map[string][]string{"out": c.Rows, "other": c.OtherRows, "bad": c.Rejected} {
		matches := func(got, want string) bool { return got == want || name == "bad" && strings.HasPrefix(got, want) }
		if name == "out" || want != nil {
			if got := lines(result.Rows(name)); !slices.EqualFunc(got, want, matches) {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	}
}

func TestTheHostAPI(t *testing.T) {
	var cases []apiCase
	data, err := os.ReadFile("testdata/api.yaml")
	if err == nil {
		err = yaml.UnmarshalWithOptions(data, &cases, yaml.Strict())
	}
	if err != nil {
		t.Fatal(err)
	}
	onBothEngines(t, func(t *testing.T, engine, python string) {
		for _, c := range cases {
			if c.Engine != "" && c.Engine != engine {
				continue
			}
			t.Run(c.Name, func(t *testing.T) {
				t.Parallel()
				if c.Needs != "" && exec.Command(python, "-c", "import "+c.Needs).Run() != nil {
					t.Skipf("%s lacks %s; name another interpreter in PENSTOCK_TEST_PYTHON", python, c.Needs)
				}
				if c.run(t, engine, python); engine == "embedded" || strings.Contains(c.Script, "INPUT_TABLE") {
					c.run(t, engine, python, runtime.BatchRows(1), runtime.Workers(3))
				}
			})
		}
	})
}
