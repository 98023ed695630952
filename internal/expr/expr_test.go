package expr_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/function"
)

func outcome(source string) string {
	n, err := new(expr.Scope).Compile(source)
	if err != nil {
		return "mistake: " + err.Error()
	}
	value, err := expr.Print(context.Background(), n)
	if err != nil {
		return "fails: " + err.Error()
	}
	return value
}

func valueCases(t testing.TB) (cases [][2]string) {
	data, err := os.ReadFile("testdata/values.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if source, want, ok := strings.Cut(strings.TrimSpace(line), " => "); ok && line[0] != '#' {
			cases = append(cases, [2]string{source, want})
		}
	}
	return cases
}

func TestValues(t *testing.T) {
	for _, each := range valueCases(t) {
		got, want := outcome(each[0]), each[1]
		kind, part, _ := strings.Cut(want, ": ")
		if (kind == "fails" || kind == "mistake") && strings.HasPrefix(got, kind) && strings.Contains(got, part) {
			continue
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", each[0], got, want)
		}
	}
}

func TestEveryFunctionsExample(t *testing.T) {
	for _, group := range function.Groups() {
		for _, f := range group.Functions {
			if got := outcome(f.Example); got != f.Result || !strings.Contains(f.Example, f.Name()+"(") {
				t.Errorf("%s: %s gives %s, want %s", f.Name(), f.Example, got, f.Result)
			}
		}
	}
}

// FuzzEvaluate finds expressions that panic the checker or a kernel.
func FuzzEvaluate(f *testing.F) {
	for _, each := range valueCases(f) {
		f.Add(each[0])
	}
	for _, group := range function.Groups() {
		for _, each := range group.Functions {
			f.Add(each.Example)
		}
	}
	f.Fuzz(func(_ *testing.T, source string) { outcome(source) })
}
