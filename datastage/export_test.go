package datastage_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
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

			// With no copy of its file, only what DataStage's own stages say counts.
			project := imported(t, dir, datastage.Options{}, withCopy(t, exported(t, original), ""))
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

func exported(t *testing.T, f *flow.Flow) []byte {
	document, _, err := datastage.Export(f)
	return must[[]byte](t)(document, err)
}

// withCopy replaces the flow's file that a document holds.
func withCopy(t *testing.T, document []byte, file string) []byte {
	var members map[string]any
	if err := json.Unmarshal(document, &members); err != nil {
		t.Fatal(err)
	}
	members["app_data"] = map[string]any{"penstock": map[string]any{"version": 1, "flow": file}}
	return must[[]byte](t)(json.Marshal(members))
}

func TestAFlowComesBackEqual(t *testing.T) {
	const columns = "schema: [id INTEGER, city VARCHAR(20), qty INTEGER, 'price DECIMAL(8,2)', day DATE, note VARCHAR NULL]}"
	declare := strings.NewReplacer(", schema_file: order.schema", "", "to: fan}", "to: fan, "+columns, "to: left}", "to: left, "+columns)
	for _, name := range []string{"rows.yaml", "keyed.yaml", "dimension.yaml"} {
		original := must[*flow.Flow](t)(flow.Read(strings.NewReader(declare.Replace(read(t, "testdata/flows", name))), name))
		moved := bytes.ReplaceAll(exported(t, original), []byte(`"x_pos": `), []byte(`"x_pos": 1`))
		if back := imported(t, t.TempDir(), datastage.Options{}, moved).Jobs[0].Flow; !back.Equal(original) {
			_, notes, _ := datastage.Export(original)
			t.Errorf("%s came back changed, with the notes %v", name, notes)
		}
	}
}

func TestAFlowWithNoSchemaKeepsItsKeysAndExpressions(t *testing.T) {
	original := must[*flow.Flow](t)(flow.Read(strings.NewReader(`
version: 1
stages:
  orders: {type: Sequential File, path: orders.csv}
  cities: {type: Sequential File, path: cities.csv}
  join: {type: Join, keys: [city caseless]}
  sort: {type: Sort, keys: [qty desc nulls last]}
  work: {type: Transformer, derive: {loud: upper(city)}}
  tidy: {type: Modify, drop: [note], rename: {city: town}}
  write: {type: Sequential File, path: out.csv}
links:
  - {from: orders, to: join}
  - {from: cities, to: join}
  - {from: join, to: sort}
  - {from: sort, to: work}
  - {from: work, to: tidy}
  - {from: tidy, to: write}`), "plain.yaml"))
	document := exported(t, original)
	wantIn(t, string(withCopy(t, document, "")), `"key":"city"`, `"asc-desc":"desc","key":"qty","nulls":"last"`, "UpCase(", "town = city", "DROP note")
	if !imported(t, t.TempDir(), datastage.Options{}, document).Jobs[0].Flow.Equal(original) {
		t.Error("it came back changed")
	}
}

func TestARangeLookupIsExported(t *testing.T) {
	original := must[*flow.Flow](t)(flow.Read(strings.NewReader(`
version: 1
name: banded
stages:
  gen: {type: Row Generator, records: 4}
  bands: {type: Sequential File, path: bands.csv}
  find: {type: Lookup, on_miss: drop}
  write: {type: Sequential File, path: out.csv}
links:
  - {from: gen, to: find, schema: [n INTEGER]}
  - {from: bands, to: find, kind: reference, range: n >= low and n < high, schema: [low INTEGER, high INTEGER]}
  - {from: find, to: write, schema: [n INTEGER]}`), "banded.yaml"))
	dir := t.TempDir()
	write(t, dir, "bands.csv", "low,high\n1,3\n")
	imported(t, dir, datastage.Options{}, withCopy(t, exported(t, original), ""))
	run(t, filepath.Join(dir, "banded.yaml"))
	if got := strings.ReplaceAll(read(t, dir, "out.csv"), `"`, ""); got != "n\n1\n2\n" {
		t.Errorf("got %q, want 1 and 2", got)
	}
}

func TestTheCopyOfAFlowAddsNothingToItsDocument(t *testing.T) {
	const file = `version: 1
name: load
datastores: {dw: "${env.DW}"}
stages:
  gen: {type: Row Generator, records: 3}
  work: {type: Copy}
  store: {type: Database, datastore: dw, table: t}
  write: {type: Sequential File, path: out.csv}
links:
  - {from: gen, to: work, schema: [s VARCHAR]}
  - {from: work, to: store}
  - {from: work, to: write}
`
	document := exported(t, must[*flow.Flow](t)(flow.Read(strings.NewReader(file), "load.yaml")))
	back := func(document []byte) (text, report string) {
		dir := t.TempDir()
		report = imported(t, dir, datastage.Options{}, document).String()
		return read(t, dir, "load.yaml"), report
	}
	_, report := back(withCopy(t, document, file))
	wantIn(t, report, "it is the flow that it was")
	edited, _ := back(bytes.ReplaceAll(withCopy(t, document, file), []byte(`"table_name":"t"`), []byte(`"table_name":"edited"`)))
	wantIn(t, edited, "table: edited")

	for _, change := range [][2]string{
		{"{type: Copy}", "{type: Python Script, script: hidden}"},
		{"table: t", "table: t, before: [DROP TABLE hidden]"},
		{"out.csv", "hidden.csv"},
		{"out.csv", "out.csv, compression: gzip"},
		{"records: 3", "records: 3, schema_file: hidden.schema"},
		{"${env.DW}", "sqlite:hidden.db"},
		{"stages:", "parameter_sets: [hidden.yaml]\nstages:"},
		{"stages:", "subflows: {hidden: {stages: {p: {type: Python Script, script: pass}}}}\nstages:"},
		{file, "version: 1\nkind: job\nsteps: [{script: \"exec('hidden', '');\"}]"},
	} {
		text, report := back(withCopy(t, document, strings.Replace(file, change[0], change[1], 1)))
		if wantIn(t, report, "does not match the stages"); strings.Contains(text, "hidden") || strings.Contains(text, "gzip") {
			t.Errorf("%s got into\n%s", change[1], text)
		}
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
