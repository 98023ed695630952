package expression_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/penstock-etl/penstock/expression"
)

func ExampleEval() {
	result, err := expression.Eval(context.Background(), "round($net * 1.19, 2)", expression.With("net", int64(25)))
	fmt.Println(result, result.Null, err)
	// Output: 29.75 false <nil>
}

func ExampleRegister1() {
	err := expression.Register1("domain", func(address string) (string, error) {
		_, domain, found := strings.Cut(address, "@")
		if !found {
			return "", expression.ErrNull
		}
		return domain, nil
	})
	if err != nil {
		fmt.Println(err)
	}
	fmt.Println(expression.Eval(context.Background(), "domain('a@example.com') || nvl(domain('b'), '!')"))
	// Output: example.com! <nil>
}

func TestRegisteredFunctions(t *testing.T) {
	calls := 0
	err := errors.Join(
		expression.Register0("tick", func() (int64, error) { calls++; return int64(calls), nil }),
		expression.Register1("cut", func(s string) (string, error) { return s[:1], nil }),
		expression.Register1("size", func(b []byte) (float64, error) { return float64(len(b)), nil }),
		expression.Register2("later", func(at time.Time, years int64) (time.Time, error) { return at.AddDate(int(years), 0, 0), nil }),
		expression.Register3("within", func(x, low float64, strict bool) (bool, error) {
			if strict && x < low {
				return false, errors.New("too low")
			}
			return x >= low, nil
		}),
	)
	if err != nil {
		t.Fatal(err)
	}
	for source, want := range map[string]string{
		"ifthenelse(FALSE, tick(), 0) + TICK()": "1",
		"1 / 0 + tick()":                        "division by zero",
		"cut(NULL)":                             "NULL",
		"cut('é')":                              "want valid UTF-8",
		"size('00ff')":                          "2.000000",
		"later('2024.02.01', 1)":                "2025.02.01 00:00:00",
		"later('2024.02.01', 9000)":             "want 1 to 9999",
		"within(1, '2', FALSE)":                 "0",
		"within(1, 2, TRUE)":                    "within: too low",
		"within(1)":                             "want within(a double, b double, c condition)",
	} {
		if result, err := expression.Eval(t.Context(), source); result.Text != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %s, %v; want %s", source, result, err, want)
		}
	}
	if calls != 1 {
		t.Errorf("tick was called %d times, want only where a sound row reached it", calls)
	}
	for _, name := range []string{"UPPER", "two words"} {
		if expression.Register0(name, func() (bool, error) { return true, nil }) == nil {
			t.Errorf("the name %q was accepted", name)
		}
	}
}
