package python_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/python"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

type numbered struct{ N int64 }

func TestSettingsDoNotChangeRowsOrWords(t *testing.T) {
	const count = 3000
	input := make([]numbered, count)
	var want []numbered
	var wantPrinted strings.Builder
	for n := range int64(count) {
		input[n].N = n
		want = append(want, slices.Repeat([]numbered{{n}}, int(n%3))...)
		fmt.Fprintln(&wantPrinted, n)
	}
	const script = "print(n)\nfor _ in range(n % 3): _ctx.push({'N': n})"
	onBothEngines(t, func(t *testing.T, engine, interpreter string) {
		for _, options := range []stages.PythonScript{
			{Script: "n = _input.n\n" + script},
			{Script: "n += 1\n" + script, Setup: "n = -1"},
			{Script: "for row in INPUT_DATA:\n n = row['N']\n " + strings.ReplaceAll(script, "\n", "\n "), Mode: "bulk"},
		} {
			options.Engine, options.Python = engine, interpreter
			var got []numbered
			var printed strings.Builder
			f := flow.New("test")
			work := f.Add("work", options)
			f.Add("in", stages.FromSlice(input)).ConnectOutputTo(work)
			work.ConnectOutputTo(f.Add("out", stages.ToSlice(&got)))
			if _, err := runtime.Run(t.Context(), f, runtime.Workers(3), runtime.BatchRows(70), runtime.Stdout(&printed)); err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(got, want) || printed.String() != wantPrinted.String() {
				t.Errorf("%+v: the rows or the printed lines are not those of the input, in its order", options)
			}
		}
	})
}

func step(engine, interpreter, script string) python.Step {
	return python.Step{
		Config: python.Config{Script: script, Engine: engine, Python: interpreter},
		Stdout: io.Discard, Log: slog.New(slog.DiscardHandler),
	}
}

func texts(item []python.Attribute) (pairs []string) {
	for _, a := range item {
		pairs = append(pairs, a.Name+"="+a.Text())
	}
	return pairs
}

func TestAStepHandsItsItemsToTheNext(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine, interpreter string) {
		day := schema.NewField(schema.Date, "Day")
		value, _ := text.ParseValue(day, "2024-02-28")
		first := step(engine, interpreter, `
import datetime, decimal
output.next = ${LocalVariable.Day} + datetime.timedelta(1)
output.rest = [_input.jobname, _input.missing, decimal.Decimal("1.50"), b"\xff"]`)
		first.Variables = stage.Variables{{Field: day, Value: value}}
		first.Input = []python.Attribute{python.TextAttribute("JobName", "old"), python.TextAttribute("JOBNAME", "load")}
		result, err := first.Run(t.Context())
		if err != nil || result.Rows != nil {
			t.Fatal(result, err)
		}

		second := step(engine, interpreter, `return [{"n": 0}, {"n": _input.next.day, "s": repr(_input.rest)}]`)
		second.Input, second.Schema = result.Items[0], schema.Of("n INTEGER", "s VARCHAR NULL")
		if result, err = second.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		const rest = `['load', None, Decimal('1.50'), b'\xff']`
		if got := texts(result.Items[1]); !slices.Equal(got, []string{"n=29", "s=" + rest}) || result.Rows.Len != 2 || result.Rows.Columns[1].Text(1) != rest {
			t.Errorf("got %q and %d rows", got, result.Rows.Len)
		}
	})
}

func TestAStepWorksOnTheFilesOfItsFolder(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine, interpreter string) {
		s := step(engine, interpreter, `
import csv
with open("in.csv", newline="", encoding="utf-8-sig") as f:
    rows = list(csv.DictReader(f))
    f.seek(0)
    assert next(f) == "id,note\r\n"
assert open("in.csv", encoding="utf-8-sig").read() == 'id,note\n1,"é\nb"\n'
try: open("absent")
except FileNotFoundError as e: assert str(e) == "[Errno 2] No such file or directory: 'absent'"
open("first", "wb").write(b"1")
left_open = open("out.csv", "w", newline="", encoding="latin-1")
csv.writer(left_open).writerow([open("first").read(), rows[0]["note"]])`)
		s.Dir = t.TempDir()
		if err := os.WriteFile(filepath.Join(s.Dir, "in.csv"), []byte("\ufeffid,note\r\n1,\"é\r\nb\"\r\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := s.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(filepath.Join(s.Dir, "out.csv")); string(got) != "1,\"\xe9\r\nb\"\r\n" {
			t.Errorf("got %q", got)
		}
	})
}

func TestTheEmbeddedOpenStaysInItsFolder(t *testing.T) {
	outer := t.TempDir()
	inner, secret := filepath.Join(outer, "inner"), filepath.Join(outer, "secret")
	if err := errors.Join(os.Mkdir(inner, 0o700), os.WriteFile(secret, nil, 0o600), os.Symlink(secret, filepath.Join(inner, "link"))); err != nil {
		t.Skip("cannot make a symbolic link:", err)
	}
	for _, name := range []string{"../secret", secret, "link"} {
		s := step("", "", fmt.Sprintf("open(%q)", name))
		s.Dir = inner
		if _, err := s.Run(t.Context()); err == nil {
			t.Errorf("%s was opened", name)
		}
	}
}

func TestAScriptFileMayBeSavedOnWindows(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine, interpreter string) {
		s := step(engine, interpreter, "")
		s.ScriptFile = filepath.Join(t.TempDir(), "clean.py")
		if err := os.WriteFile(s.ScriptFile, []byte("\ufeffif True:\r\n\traise ValueError('''é\r\n''' == 'é\\n')"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := s.Run(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "clean.py line 2: ValueError: True") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAScriptFileMustHoldText(t *testing.T) {
	for content, want := range map[string]string{"\ufeff\r\n": "is empty", "x = 'caf\xe9'": "is not UTF-8"} {
		s := step("", "", "")
		s.ScriptFile = filepath.Join(t.TempDir(), "clean.py")
		if err := errors.Join(os.WriteFile(s.ScriptFile, []byte(content), 0o600), s.Check()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func TestAScriptIsValidatedThoughOnlyTheDataCanTellItsInput(t *testing.T) {
	f := flow.New("test")
	f.AddStage("Sequential File", "in").Set("path", "later.csv").ConnectOutputTo(f.Add("work", stages.PythonScript{Script: "import pandas"}))
	if err := f.Validate(); err == nil || !strings.Contains(err.Error(), "script line 1: the embedded engine does not support the module pandas") {
		t.Errorf("got %v", err)
	}
}

// cancelOnWrite ends a run as soon as its script prints.
type cancelOnWrite func()

func (cancel cancelOnWrite) Write(data []byte) (int, error) {
	cancel()
	return len(data), nil
}

func TestCancellingStopsAScript(t *testing.T) {
	onBothEngines(t, func(t *testing.T, engine, interpreter string) {
		for _, forever := range []string{"while True: pass", "import time; time.sleep(1000)"} {
			ctx, cancel := context.WithCancel(t.Context())
			s := step(engine, interpreter, "print('started')\n"+forever)
			s.Stdout = cancelOnWrite(cancel)
			if _, err := s.Run(ctx); !errors.Is(err, context.Canceled) {
				t.Errorf("%s: got %v", forever, err)
			}
		}
	})
}
