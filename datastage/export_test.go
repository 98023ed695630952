package datastage_test

import (
	"bytes"
	"encoding/csv"
	"log/slog"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/datastage"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
)

func must[T any](t testing.TB) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// imported saves an export's jobs in a folder.
func imported(t testing.TB, dir string, options datastage.Options, export []byte) *datastage.Project {
	t.Helper()
	project := must[*datastage.Project](t)(datastage.Read(options, bytes.NewReader(export), int64(len(export)), "export"))
	if err := project.Save(dir); err != nil {
		t.Fatal(err)
	}
	return project
}

func run(t testing.TB, path string) {
	t.Helper()
	f := must[*flow.Flow](t)(flow.Load(path))
	if _, err := runtime.Run(t.Context(), f, runtime.Logger(slog.New(slog.DiscardHandler))); err != nil {
		t.Fatalf("%v\n%s", err, must[[]byte](t)(f.Marshal()))
	}
}

// takeOutputs reads and removes the files that a run wrote, with their numbers in one spelling.
func takeOutputs(t *testing.T, dir string) map[string][][]string {
	outputs := map[string][][]string{}
	for _, path := range must[[]string](t)(filepath.Glob(filepath.Join(dir, "out_*"))) {
		rows := must[[][]string](t)(csv.NewReader(bytes.NewReader(must[[]byte](t)(os.ReadFile(path)))).ReadAll())
		for _, row := range rows {
			for i, cell := range row {
				if number, ok := new(big.Rat).SetString(strings.TrimSpace(cell)); ok && strings.Contains(cell, ".") {
					row[i] = number.RatString()
				}
			}
		}
		if outputs[filepath.Base(path)] = rows; len(rows) < 2 || os.Remove(path) != nil {
			t.Fatalf("%s has no rows, or cannot be removed", path)
		}
	}
	return outputs
}

func TestAFlowComesBack(t *testing.T) {
	for _, name := range []string{"rows.yaml", "keyed.yaml", "dimension.yaml"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS("testdata/flows")); err != nil {
				t.Fatal(err)
			}
			path := filepath.Join(dir, name)
			original := must[*flow.Flow](t)(flow.Load(path))
			run(t, path)
			want := takeOutputs(t, dir)
			document, _, err := datastage.Export(original)
			if err != nil {
				t.Fatal(err)
			}

			moved := bytes.ReplaceAll(document, []byte(`"x_pos": `), []byte(`"x_pos": 1`))
			if back := imported(t, dir, datastage.Options{}, moved).Jobs[0].Flow; !back.Equal(original) {
				t.Errorf("got\n%s\nwant the flow as it was", must[[]byte](t)(back.Marshal()))
			}

			// After an edit, only what DataStage's own stages say counts.
			edited := bytes.Replace(document, []byte(`"input_count"`), []byte(`"combinability": "auto", "input_count"`), 1)
			project := imported(t, dir, datastage.Options{}, edited)
			if project.Jobs[0].Flow.Equal(original) || strings.Contains(project.String(), "not known") {
				t.Errorf("want a conversion that knows every setting, got\n%s", project)
			}
			run(t, path)
			got := takeOutputs(t, dir)
			for file := range want {
				if !reflect.DeepEqual(got[file], want[file]) {
					t.Errorf("%s: got %q, want %q", file, got[file], want[file])
				}
			}
		})
	}
}

func TestExportSaysWhatItCannotSay(t *testing.T) {
	build := func(middle string) *flow.Flow {
		return must[*flow.Flow](t)(flow.Read(strings.NewReader(`
version: 1
stages:
  gen: {type: Row Generator}
  work: `+middle+`
  write: {type: Sequential File, path: out.csv, compression: gzip}
links:
  - {from: gen, to: work, schema: [s VARCHAR]}
  - {from: work, to: write}`), "flow.yaml"))
	}
	_, notes, err := datastage.Export(build("{type: Transformer, derive: {t: init_cap(s)}}"))
	if err != nil || notes[0].String() != "work: derive t: DataStage has nothing like init_cap(s)" || notes[len(notes)-1].Option != "compression" {
		t.Errorf("got %v, %v", notes, err)
	}
	if _, _, err := datastage.Export(build("{type: Python Script, script: pass}")); err == nil || !strings.Contains(err.Error(), "no stage like Python Script") {
		t.Errorf("got %v, want a refusal", err)
	}
}
