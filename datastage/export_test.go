package datastage_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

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
	if _, err := runtime.Run(t.Context(), f, runtime.Logger(slog.New(slog.DiscardHandler)), runtime.Stdout(io.Discard)); err != nil {
		t.Fatalf("%v\n%s", err, must[[]byte](t)(f.Marshal()))
	}
}

var decimals = regexp.MustCompile(`[ -]?\b\d+\.\d*`)

// outputsOf runs a flow, and takes away the files that it wrote. As DataStage has
// its own way to quote values and to pad decimals, it returns them with neither.
func outputsOf(t testing.TB, path string) map[string]string {
	t.Helper()
	run(t, path)
	outputs := map[string]string{}
	for _, file := range must[[]string](t)(filepath.Glob(filepath.Join(filepath.Dir(path), "out_*"))) {
		rows := strings.ReplaceAll(string(must[[]byte](t)(os.ReadFile(file))), `"`, "")
		outputs[filepath.Base(file)] = decimals.ReplaceAllStringFunc(rows, func(digits string) string {
			number, _ := new(big.Rat).SetString(strings.TrimSuffix(strings.TrimSpace(digits), "."))
			return number.RatString()
		})
		if err := os.Remove(file); err != nil {
			t.Fatal(err)
		}
	}
	if len(outputs) == 0 {
		t.Fatalf("%s wrote nothing", path)
	}
	return outputs
}

// folderOf copies the test's files whose names match.
func folderOf(t testing.TB, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(dir, name), must[[]byte](t)(os.ReadFile("testdata/flows/"+name)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func parsed(t testing.TB, file, path string) *flow.Flow {
	t.Helper()
	return must[*flow.Flow](t)(flow.Read(strings.NewReader(file), path))
}

func saved(t testing.TB, f *flow.Flow) string { return string(must[[]byte](t)(f.Marshal())) }

// edited passes every object of a document to edit, as an editor would, which also puts their members in another order.
func edited(t testing.TB, document []byte, edit func(object map[string]any)) []byte {
	var visit func(any)
	visit = func(value any) {
		items, _ := value.([]any)
		if object, ok := value.(map[string]any); ok {
			edit(object)
			items = slices.Collect(maps.Values(object))
		}
		for _, item := range items {
			visit(item)
		}
	}
	var root any
	if err := json.Unmarshal(document, &root); err != nil {
		t.Fatal(err)
	}
	visit(root)
	return must[[]byte](t)(json.Marshal(root))
}

func withoutAnnotations(t testing.TB, document []byte) []byte {
	return edited(t, document, func(object map[string]any) { delete(object, "penstock") })
}

// comesBack exports a flow, and imports it into a folder. It fails unless that gives an equal flow, with nothing to report.
func comesBack(t testing.TB, original *flow.Flow, dir string) (document []byte, notes string) {
	t.Helper()
	document, noted, err := datastage.Export(original)
	if err != nil {
		t.Fatalf("%v\n%s", err, saved(t, original))
	}
	project := imported(t, dir, datastage.Options{}, edited(t, document, func(object map[string]any) {
		if _, placed := object["x_pos"]; placed {
			object["x_pos"] = 1
		}
	}))
	back := slices.Concat(project.Jobs, project.Subflows)[0]
	if !back.Flow.Equal(original) || len(back.Differences)+len(back.Unsupported)+len(back.Mistakes) > 0 {
		t.Fatalf("got\n%s\nwant\n%s\n%s", saved(t, back.Flow), saved(t, original), project)
	}
	return document, fmt.Sprint(noted)
}

// wantRows fails unless DataStage's own settings in a document give the outputs.
func wantRows(t testing.TB, document []byte, want map[string]string) {
	t.Helper()
	dir := folderOf(t, "orders.csv", "cities.csv")
	project := imported(t, dir, datastage.Options{}, withoutAnnotations(t, document))
	if got := outputsOf(t, filepath.Join(dir, project.Jobs[0].File)); !maps.Equal(got, want) || strings.Contains(project.String(), "not known") {
		t.Errorf("got  %q\nwant %q\n%s\n%s", got, want, saved(t, project.Jobs[0].Flow), project)
	}
}

func TestAFlowComesBack(t *testing.T) {
	for _, name := range []string{"rows.yaml", "keyed.yaml", "dimension.yaml", "files.yaml"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, other := t.TempDir(), folderOf(t, "orders.csv", "cities.csv")
			if err := os.CopyFS(dir, os.DirFS("testdata/flows")); err != nil {
				t.Fatal(err)
			}
			want := outputsOf(t, filepath.Join(dir, name))
			document, _ := comesBack(t, must[*flow.Flow](t)(flow.Load(filepath.Join(dir, name))), other)
			if got := outputsOf(t, filepath.Join(other, name)); !maps.Equal(got, want) {
				t.Errorf("with the files that the import wrote: got %q, want %q", got, want)
			}
			wantRows(t, document, want)
		})
	}
}

func TestFlowsThatAreNotRunComeBack(t *testing.T) {
	document, _ := comesBack(t, must[*flow.Flow](t)(flow.Load("testdata/outward.yaml")), t.TempDir())
	wantIn(t, string(withoutAnnotations(t, document)), `FROM '#region#' LIMIT #rows#`, `"table_name":"#$OWNER#.copy"`, `"name":"$OWNER"`,
		`"bucket":"lake"`, `"asc-desc":"desc","key":"qty","nulls":"last"`, "UpCase(", "town = city", "DROP note")
	comesBack(t, must[*flow.Flow](t)(flow.Load("testdata/flows/shared/split.yaml")), t.TempDir())

	built := flow.New("built")
	built.Chain(built.AddStage("row generator", "").Set("records", 0), built.AddStage("Peek", ""))[0].CreateSchema().AddField("char", "COLUMN_1")
	comesBack(t, built, t.TempDir())
}

func TestColumnsThatOnlyTheDataTellsStillPass(t *testing.T) {
	dir := folderOf(t, "orders.csv")
	write(t, dir, "case.yaml", header+`  read: {type: Sequential File, path: orders.csv}
  work: {type: Transformer, derive: {loud: upper(city)}}
  write: {type: Sequential File, path: out_all.csv}
links: [{from: read, to: work}, {from: work, to: write}]`)
	path := filepath.Join(dir, "case.yaml")
	document, _ := comesBack(t, must[*flow.Flow](t)(flow.Load(path)), t.TempDir())
	wantRows(t, document, outputsOf(t, path))
}

const header = `version: 1
name: case
parameters: [{name: least, type: INTEGER, default: 2}, {name: town, type: VARCHAR, default: Oslo}, {name: column, type: VARCHAR, default: qty}]
stages:
`

// flowAround returns a flow for a line of stages.tsv.
func flowAround(stage string, links []string) string {
	isInput := func(link string) bool { return strings.HasPrefix(link, "from: ") }
	if !slices.ContainsFunc(links, isInput) {
		links = append([]string{"from: orders"}, links...)
	}
	if isInput(links[len(links)-1]) && !strings.Contains(stage, "path: ") {
		links = append(links, "-")
	}
	stages, written := "  work: {"+stage+"}\n", "links:\n"
	for i, link := range links {
		switch source, options, _ := strings.Cut(strings.TrimPrefix(link, "from: ")+",", ","); {
		case !isInput(link):
			stages += fmt.Sprintf("  o%d: {type: Sequential File, path: out_%[1]d.csv}\n", i)
			written += fmt.Sprintf("  - {from: work, to: o%d, %s}\n", i, strings.TrimPrefix(link, "-"))
		default:
			if !strings.Contains(options, "schema") && !strings.Contains(stage, "schema_file") {
				options += " schema: [" + columns[source] + "]"
			}
			stages += fmt.Sprintf("  i%d: {type: Sequential File, path: %s.csv}\n", i, source)
			if source == "orders" && strings.Contains(link, "schema") { // DataStage reads all of a file's columns
				stages += "  all: {type: Copy}\n"
				written += fmt.Sprintf("  - {from: i%d, to: all, schema: [%s]}\n  - {from: all, to: work, %s}\n", i, columns[source], options)
			} else {
				written += fmt.Sprintf("  - {from: i%d, to: work, %s}\n", i, options)
			}
		}
	}
	return header + stages + written
}

var columns = map[string]string{
	"orders": `id INTEGER, city VARCHAR(20), qty INTEGER, "price DECIMAL(8,2)", day DATE, note VARCHAR NULL`,
	"cities": "city VARCHAR(20), zone INTEGER",
}

func TestEachStageAndOptionComesBack(t *testing.T) {
	for i, line := range strings.Split(read(t, "testdata", "stages.tsv"), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		t.Run(fmt.Sprint("line ", i+1), func(t *testing.T) {
			t.Parallel()
			line, wantNote, differs := strings.Cut(line, "\t=> ")
			parts, dir := strings.Split(line, "\t"), folderOf(t, "orders.csv", "cities.csv", "order.schema")
			write(t, dir, "case.yaml", flowAround(parts[0], parts[1:]))
			path := filepath.Join(dir, "case.yaml")
			document, notes := comesBack(t, must[*flow.Flow](t)(flow.Load(path)), t.TempDir())
			if differs {
				wantIn(t, notes, wantNote)
			} else {
				wantRows(t, document, outputsOf(t, path))
			}
		})
	}
}

// expressionOf draws one over the orders' columns, of a number, a text or a condition.
func expressionOf(t *rapid.T, kind string, depth int) string {
	forms := map[string][]string{
		"N": {"id", "qty", "$least", "3", "(N + N)", "(N - N)", "-(N)", "(N * 2)", "(N % 3)", "length(T)", "nvl(N, 0)", "ifthenelse(C, N, N)", "abs(N)"},
		"T": {"city", "note", "$town", "'o''k'", "(T || T)", "(T || N)", "upper(T)", "left(T, 2)", "nvl(T, T)", "decode(C, T, C, T, T)", "concat_strict(T, T)"},
		"C": {
			"qty > 2", "note IS NULL", "note < 'j'", "city = $town", "N <= N", "T <> T", "(C AND C)", "(C OR C)", "NOT (C)",
			"N IN (1, 3)", "N NOT BETWEEN 2 AND N", "T LIKE '%o'",
		},
	}[kind]
	if depth == 0 {
		forms = forms[:4]
	}
	return regexp.MustCompile(`\b[NTC]\b`).ReplaceAllStringFunc(rapid.SampledFrom(forms).Draw(t, kind), func(kind string) string {
		return expressionOf(t, kind, depth-1)
	})
}

// randomFlow draws a tree of stages that all keep the orders' columns, with its stages and links in any order.
func randomFlow(t *rapid.T) string {
	stages, links := []string{`"s 0": {type: Sequential File, path: orders.csv}`}, []string{`{from: s 0, to: S_0, schema: [` + columns["orders"] + `]}`}
	names, routes := []string{"S_0"}, map[string]bool{}
	stages = append(stages, "S_0: {type: Copy}")
	connect := func(from, to string) {
		link := fmt.Sprintf("{from: %q, to: %q", from, to)
		if rapid.Bool().Draw(t, "named") {
			link += fmt.Sprintf(`, name: "into %s"`, to)
		}
		if routes[from] && rapid.Bool().Draw(t, "routed") {
			link += fmt.Sprintf(", where: %q", expressionOf(t, "C", 2))
		}
		links = append(links, link+"}")
	}
	for i := range rapid.IntRange(1, 6).Draw(t, "stages") {
		name := fmt.Sprint(rapid.SampledFrom([]string{"work", "Work", "a-b ", "é", "1."}).Draw(t, "name"), i/2)
		for slices.Contains(names, name) || slices.Contains(names, name+" fan") {
			name += "!"
		}
		stage := rapid.SampledFrom([]string{
			`Transformer, where: "C", derive: {n#: "N", t#: "T"}`, `Transformer, derive: {note: "T", qty: "N"}`, `Filter, where: "C"`, "Filter, first_match: true",
			"Sort, keys: [note desc, id], nulls: last", "Remove Duplicates, keys: [city caseless]", `Head, count: "${least}"`, "Tail, count: 3",
			"Surrogate Key, column: k#", "Modify, convert: [id BIGINT]", "Copy",
		}).Draw(t, "stage")
		stage = regexp.MustCompile(`"[NTC]"`).ReplaceAllStringFunc(stage, func(kind string) string { return `"` + expressionOf(t, kind[1:2], 2) + `"` })
		connect(rapid.SampledFrom(names).Draw(t, "from"), name)
		stages = append(stages, fmt.Sprintf("%q: {type: %s}", name, strings.ReplaceAll(stage, "#", fmt.Sprint(i))))
		if routes[name] = strings.HasPrefix(stage, "Transformer") || strings.HasPrefix(stage, "Filter"); !routes[name] { // it has one output
			connect(name, name+" fan")
			name += " fan"
			stages = append(stages, fmt.Sprintf("%q: {type: Copy}", name))
		}
		names = append(names, name)
		if strings.Contains(stage, "first_match") {
			links = append(links, fmt.Sprintf("{from: %q, to: first%d, where: %q}", name, i, expressionOf(t, "C", 1)))
			stages = append(stages, fmt.Sprintf("first%d: {type: Sequential File, path: out_first%[1]d.csv}", i))
		}
	}
	for i, name := range names {
		stages = append(stages, fmt.Sprintf(`o%d: {type: Sequential File, path: out_%[1]d.csv, null_value: "NULL"}`, i))
		connect(name, fmt.Sprint("o", i))
	}
	return header + "  " + strings.Join(rapid.Permutation(stages).Draw(t, "order of stages"), "\n  ") +
		"\nlinks:\n  - " + strings.Join(rapid.Permutation(links).Draw(t, "order of links"), "\n  - ")
}

func TestAnyFlowComesBack(t *testing.T) {
	flows := rapid.Custom(randomFlow)
	for seed := range 40 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			dir := folderOf(t, "orders.csv")
			write(t, dir, "case.yaml", flows.Example(seed))
			path := filepath.Join(dir, "case.yaml")
			document, _ := comesBack(t, must[*flow.Flow](t)(flow.Load(path)), t.TempDir())
			wantRows(t, document, outputsOf(t, path))
		})
	}
}

const toEdit = `version: 1
name: load
parameters:
  - {name: rows, type: SMALLINT, default: 3}
datastores:
  dw: sqlite:dw.db
stages:
  gen: {type: Row Generator, records: "${rows}"}
  work: {type: Transformer, derive: {n: n * 2}}
  pick: {type: Filter, where: n % 4 = 0}
  store: {type: Database, datastore: dw, table: t}
  write: {type: Sequential File, path: out.csv, delimiter: ";", compression: gzip}
links:
  - {from: gen, to: work, schema: [n INTEGER, {name: day, type: DATE, default: 2020-01-01}]}
  - {from: work, to: pick}
  - {from: pick, to: store}
  - {from: pick, to: write}
`

// afterEdit returns the flow and the report that an edit of the text of its document leads to.
func afterEdit(t *testing.T, old, changed string) (file, report string) {
	t.Helper()
	document, _ := comesBack(t, parsed(t, toEdit, "load.yaml"), t.TempDir())
	if !bytes.Contains(document, []byte(old)) {
		t.Fatalf("%s is not in\n%s", old, document)
	}
	dir := t.TempDir()
	report = imported(t, dir, datastage.Options{}, bytes.ReplaceAll(document, []byte(old), []byte(changed))).String()
	return read(t, dir, "load.yaml"), report
}

func TestAnEditChangesOnlyItsStage(t *testing.T) {
	for _, edit := range [][]string{ // in the document, and then in the flow
		{`"table_name": "t"`, `"table_name": "u"`, "table: t", "table: u"},
		{`"out.csv"`, `"other.csv"`, "out.csv", "other.csv"},
		{`"';'"`, `"'|'"`, `delimiter: ";"`, `delimiter: "|"`},
		{`"#rows#"`, `"7"`, `"${rows}"`, "7"},
		{`"value": "3"`, `"value": "4"`, "default: 3", "default: 4"},
		{`"label": "pick"`, `"label": "choose"`, "pick", "choose"},
		{
			"Link_1.n * 2", "Link_1.n * 3", ", derive: {n: n * 2}", "",
			"to: pick}", "to: pick, schema: [{name: n, type: BIGINT, derivation: n * 3}, day DATE]}",
		},
	} {
		got, _ := afterEdit(t, edit[0], edit[1])
		if want := saved(t, parsed(t, strings.NewReplacer(edit[2:]...).Replace(toEdit), "load.yaml")); got != want {
			t.Errorf("with %s: got\n%s\nwant\n%s", edit[1], got, want)
		}
	}
}

func TestAnEditThatChangesNoOptionIsStillReported(t *testing.T) {
	document, _ := comesBack(t, parsed(t, strings.Replace(toEdit, "table: t", "table: t, mode: merge, keys: [n]", 1), "load.yaml"), t.TempDir())
	document = bytes.ReplaceAll(document, []byte(`"merge"`), []byte(`"delete_insert"`))
	wantIn(t, imported(t, t.TempDir(), datastage.Options{}, document).String(), "rows are merged, not deleted and inserted")
}

func TestAValueGivenToAVariableOfTheEnvironmentIsKept(t *testing.T) {
	document, _ := comesBack(t, parsed(t, strings.Replace(toEdit, "table: t", `table: "${env.OWNER}.t"`, 1), "load.yaml"), t.TempDir())
	project := imported(t, t.TempDir(), datastage.Options{}, bytes.ReplaceAll(document, []byte(`"$ENV"`), []byte(`"sales"`)))
	wantIn(t, saved(t, project.Jobs[0].Flow)+project.String(), "default: sales", "${OWNER}.t", "0 need an edit")
}

func TestHowATargetIsWrittenIsShownByItsParametersDefault(t *testing.T) {
	for value, want := range map[string]string{"true": "table: t, mode: replace, create: true", "false": "table: t, mode: replace}"} {
		file := strings.NewReplacer("table: t", `table: t, mode: "${how}", create: "${on}"`, "compression: gzip", `append: "${on}"`,
			"datastores:", "  - {name: how, type: VARCHAR, default: replace}\n  - {name: on, type: BIT, default: "+value+"}\ndatastores:").Replace(toEdit)
		document, _ := comesBack(t, parsed(t, file, "load.yaml"), t.TempDir())
		shown := saved(t, imported(t, t.TempDir(), datastage.Options{}, withoutAnnotations(t, document)).Jobs[0].Flow)
		if wantIn(t, shown, want); strings.Contains(shown, "append") != (value == "true") {
			t.Errorf("with %s: got\n%s", value, shown)
		}
	}
}

func TestStatementsComeBack(t *testing.T) {
	for _, statement := range []string{
		"DELETE /* don't */ FROM t WHERE a = ${word}", "DELETE FROM t -- WHERE a = ${word}", "UPDATE t SET password = ${word}", "DELETE FROM t WHERE a IN (${rows}, ${name})",
	} {
		file := strings.NewReplacer("table: t", fmt.Sprintf("table: t, before: %q", statement),
			"datastores:", "  - {name: word, type: VARCHAR, required: true}\n  - {name: name, type: VARCHAR, default: O'Hara}\ndatastores:").Replace(toEdit)
		comesBack(t, parsed(t, file, "load.yaml"), t.TempDir())
	}
}

func TestAnAnnotationHidesNothingThatTheFlowReadsOrChanges(t *testing.T) {
	for _, annotation := range [][2]string{
		{`"type": "Filter"`, `"type": "Python Script"`},
		{`"kept": "compression`, `"kept": "path: hidden.csv\nappend: true\nschema_file: hidden.schema\ncompression`},
		{`"digest": "`, `"set": "before: [DROP TABLE hidden]\npath: hidden.csv\nmode: replace\ntable: hidden\n", "digest": "`},
		{`"set": "type: SMALLINT`, `"set": "default: hidden\ntype: SMALLINT`},
		{`sqlite:dw.db`, `postgres://etl:hidden@db.invalid/dw`},
	} {
		file, _ := afterEdit(t, annotation[0], annotation[1])
		if found := regexp.MustCompile(`hidden|Python|append|replace`).FindString(file); found != "" {
			t.Errorf("%s got into\n%s", found, file)
		}
	}
	_, report := afterEdit(t, "sqlite:dw.db", "sqlite:other.db")
	wantIn(t, report, "which DataStage does not show, is sqlite:other.db")
}

func TestAFileOutsideTheFolderIsNamedButNotWritten(t *testing.T) {
	dir := t.TempDir()
	original := parsed(t, "version: 1\nparameter_sets: [../shared/places.yaml]\n"+
		"stages: {read: {type: Sequential File, path: '${cities}'}, show: {type: Peek}}\nlinks: [{from: read, to: show}]", "testdata/flows/defs/show.yaml")
	document, _, err := datastage.Export(original)
	project := imported(t, filepath.Join(dir, "flows"), datastage.Options{}, must[[]byte](t)(document, err))
	if wantIn(t, project.String(), "it needs the file ../shared/places.yaml"); !project.Jobs[0].Flow.Equal(original) || len(project.Files) > 0 {
		t.Errorf("got\n%s\n%s", saved(t, project.Jobs[0].Flow), project)
	}
	wantIn(t, imported(t, dir, datastage.Options{}, bytes.ReplaceAll(document, []byte(`"value": "cities"`), []byte(`"value": "towns"`))).String(),
		"../shared/places.yaml: it was edited", "1 need an edit")
}

func TestWhatCannotComeBackIsRefusedByName(t *testing.T) {
	for _, each := range [][3]string{
		{"type: Filter, where: n % 4 = 0", "type: Python Script, script: pass", "stage pick: DataStage has no stage like Python Script"},
		{"stages:", "subflows: {spare: {stages: {gen: {type: Row Generator}}}}\nstages:", "subflow spare: no stage uses it"},
		{"table: t", "table: t, before: ALTER USER u PASSWORD 'hunter2'", "stage store: option before"},
		{"sqlite:dw.db", "postgres://etl@db.invalid/dw?sslpassword=hunter2", "cannot save the password of datastore dw"},
		{"datastores:", "  - {name: url, type: VARCHAR, default: 'postgres://etl:hunter2@db.invalid/dw'}\ndatastores:", "parameter url: it seems"},
		{"datastores:", "  - {name: password, type: VARCHAR, default: hunter2}\ndatastores:", "parameter password: it seems"},
		{"datastores:", "  - {name: a, type: VARCHAR, description: pwd=hunter2}\ndatastores:", "parameter a: it seems"},
		{"datastores:", "  - {name: a, type: VARCHAR, default: hunter2}\ndatastores:\n  b: postgres://etl:${a}@db.invalid/dw", "parameter a: it seems"},
		{"datastores:", "  - {name: a, type: VARCHAR}\nvalue_sets: {live: {a: pwd=hunter2}}\ndatastores:", "value set live: a seems"},
		{"derive: {n: n * 2}", `derive: {n: "length('PWD=hunter2')"}`, "stage work: an expression seems"},
		{"type: DATE,", "type: DATE, description: pwd=hunter2,", "column day: its description"},
	} {
		if _, _, err := datastage.Export(parsed(t, strings.Replace(toEdit, each[0], each[1], 1), "load.yaml")); err == nil || !strings.Contains(err.Error(), each[2]) {
			t.Errorf("%s: got %v, want %q", each[1], err, each[2])
		}
	}
}
