package datastage_test

import (
	"archive/zip"
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/datastage"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
)

func write(t *testing.T, dir, name, content string) {
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, dir, name string) string {
	return string(must[[]byte](t)(os.ReadFile(filepath.Join(dir, name))))
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in\n%s", part, text)
		}
	}
}

func TestAClassicJobGivesDataStagesRows(t *testing.T) {
	dir, data := t.TempDir(), t.TempDir()
	write(t, data, "sales.txt", "other,names,here\n1,2,1.259\n9,3,5\n1,300,1\nx,1,1\n2,1,0.05\n")
	write(t, data, "people.txt", "1,\"  Ann   Lee \",30\n2,,40\n")
	project := imported(t, dir, datastage.Options{Files: data}, salesJob())
	run(t, filepath.Join(dir, "Sales.yaml"))

	for name, want := range map[string]string{
		"known.txt":  "\"label\",\"total\",\"sum\"\n\"Oslo café Ann Lee\", 00002.5,5\n\"Oslo café \", 00000.1,6\n",
		"others.txt": ",\"0\"\n",
	} {
		if got := read(t, data, name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	wantIn(t, read(t, dir, "rejects/Sales.Sales.csv"), `"x,1,1"`)
	wantIn(t, read(t, dir, "rejects/Sales.Join_types.csv"), "300")
	wantIn(t, project.String(), "Join: PxJoin became Join", "$APT_DUMP_SCORE", "skipped Nightly: a sequence job", "jobs: 1, of which 0 need an edit")
	wantIn(t, must[*datadef.Definition](t)(datadef.Open(filepath.Join(dir, "definitions")).Get("people.txt")).String(),
		"(ratio REAL, code VARCHAR NULL, n SMALLINT UNSIGNED KEY)")

	if conflicts := project.Conflicts(dir); len(conflicts) > 0 {
		t.Errorf("got the conflicts %q before any edit", conflicts)
	}
	write(t, dir, "Sales.yaml", "edited")
	wantIn(t, strings.Join(project.Conflicts(dir), ""), "Sales.yaml")
}

func TestFixedWidthRecords(t *testing.T) {
	format := func(setting, path, properties string) string {
		return settings("Properties", packed(setting, setting+"="+path)) + settings("MetaBag", "SchemaFormat=delim=none, quote=none, "+properties)
	}
	c := &classic{}
	from, to := c.stage("Read", "PxSequentialFile"), c.stage("Write", "PxSequentialFile")
	c.link("rows", from, to, format("file ", "in.dat", "record_length=fixed, ebcdic, packed")+
		members("Columns", "Name=code|SqlType=1|Precision=2", "Name=sum|SqlType=3|Precision=5|Scale=2", "Name=n|SqlType=4|APTFieldProp=width=3"),
		format("file", "out.txt", `record_delim='\n'`))
	dir := t.TempDir()
	write(t, dir, "in.dat", "\xc1\xc2\x01\x23\x4d\xf0\xf4\xf2")
	imported(t, dir, datastage.Options{}, c.export("Fixed"))
	run(t, filepath.Join(dir, "Fixed.yaml"))
	if got := read(t, dir, "out.txt"); got != "AB-012.34 42\n" {
		t.Errorf("got %q", got)
	}
}

func TestAParameterThatTheExportLacksMustBeGiven(t *testing.T) {
	c := &classic{root: members("Parameters", "Name=Lost|ParamType=13")}
	made, derive, show := c.stage("Made", "PxRowGenerator"), c.stage("Derive", "CTransformerStage"), c.stage("Show", "PxCopy")
	c.link("a", made, derive, members("Columns", "Name=n|SqlType=4"), "")
	c.link("b", derive, show, property("Constraint", "a.n = Lost.wanted"), "")
	job := imported(t, t.TempDir(), datastage.Options{}, c.export("Lacking")).Jobs[0]
	if _, err := runtime.Run(t.Context(), job.Flow); len(job.Mistakes) > 0 || err == nil || !strings.Contains(err.Error(), "parameter wanted is required") {
		t.Errorf("got %v, and the mistakes %v", err, job.Mistakes)
	}
}

func TestAnExpressionNeverTakesAParameterWithNoValueForNull(t *testing.T) {
	c := &classic{}
	made, derive, show := c.stage("Made", "PxRowGenerator"), c.stage("Derive", "CTransformerStage"), c.stage("Show", "PxPeek")
	c.link("a", made, derive, members("Columns", "Name=n|SqlType=4"), "")
	c.link("b", derive, show, members("Columns", "Name=n|SqlType=4|Nullable=1|Derivation=Run.Least"), "")
	c.root = members("Parameters", "Name=Run|ParamType=13")
	set := block("DSPARAMETERSETS", nil, block("DSRECORD", []string{"Identifier", "Run"}, members("Parameters", "Name=Least|ParamType=2")))
	dir := t.TempDir()
	imported(t, dir, datastage.Options{}, c.export("Job", set))
	_, err := runtime.Run(t.Context(), must[*flow.Flow](t)(flow.Load(filepath.Join(dir, "Job.yaml"))))
	if err == nil || !strings.Contains(err.Error(), "parameter Least is required") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestConnectorsBecomeDatastores(t *testing.T) {
	dir := t.TempDir()
	db := must[*sql.DB](t)(sql.Open("sqlite", filepath.Join(dir, "dw.db")))
	defer db.Close()
	must[sql.Result](t)(db.Exec("CREATE TABLE bands (low INTEGER, high INTEGER, band TEXT); INSERT INTO bands VALUES (0, 4, 'low'), (5, 9, 'high')"))
	wantIn(t, imported(t, dir, datastage.Options{}, loadJob().export("Load")).String(), "set the environment variable DW_ETL_URL", "#Table# is part of a name")
	t.Setenv("DW_ETL_URL", "sqlite:dw.db")
	run(t, filepath.Join(dir, "Load.yaml"))
	run(t, filepath.Join(dir, "Load.yaml"))
	var got string
	if err := db.QueryRow("SELECT group_concat(n || ':' || band) FROM banded").Scan(&got); err != nil || got != "1:low,6:high,11:" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNoPasswordIsCopied(t *testing.T) {
	for _, command := range []string{"sqlplus etl/hunter2@dw", "load.sh hunter2", "mysql -phunter2", "PGPASS=hunter2 psql", "load.sh --password hunter2.abc",
		"load.sh -p hunter2.abc", "sqlplus #DbUser#/hunter2", "load.sh #Word# /in/#Table#.csv"} {
		dir := t.TempDir()
		project := imported(t, dir, datastage.Options{}, loadJob(property("BeforeSubr", `DSU.ExecSH\`+command)).export("Load"))
		all := withoutPassword(t, dir, project)
		if wantIn(t, all, "${env.DB_PASSWORD}"); strings.Contains(command, "#Word#") {
			wantIn(t, all, "kind: job", "exec('load.sh', '[$Word] /in/[$Table].csv');", "of which 0 need an edit")
		}
	}
}

func TestAnUnsupportedPartFailsValidationAtItsPlace(t *testing.T) {
	c := &classic{}
	made, odd := c.stage("Made", "PxRowGenerator"), c.stage("Odd", "PxBloomFilter")
	derive, peek := c.stage("Derive", "CTransformerStage"), c.stage("Show", "PxPeek", settings("Properties", "novelty=on"))
	c.link("a", made, odd, members("Columns", "Name=n|SqlType=4"), "")
	c.link("b", odd, derive, members("Columns", "Name=n|SqlType=4"), "")
	c.link("c", derive, peek, members("Columns", "Name=n|SqlType=4|Derivation=LastRowInGroup(b.n)"), "")
	dir := t.TempDir()
	project := imported(t, dir, datastage.Options{}, c.export("../odd"))
	wantIn(t, project.String(), "Odd: Penstock has no stage like PxBloomFilter", "Derive: c.n: the function LastRowInGroup", "Show: novelty: not known")
	err := must[*flow.Flow](t)(flow.Load(filepath.Join(dir, "_odd.yaml"))).Validate()
	if err == nil {
		t.Fatal("the flow is valid")
	}
	wantIn(t, err.Error(), "_odd.yaml:8: stage Odd: unsupported: Penstock has no stage", "stage Derive: unsupported: c.n")
}

const (
	subflowID = "00000000-0000-0000-0000-000000000001"
	schemas   = `"schemas": [{"id": "s", "fields": [{"name": "n", "type": "integer", "metadata": {"is_signed": false, "max_length": "6"}, "app_data": {"odbc_type": "INTEGER"}}]}]`
	outerFlow = `{"version": "3.0", "primary_pipeline": "p", "external_paramsets": [{"name": "Run Set"}], ` + schemas + `, "pipelines": [{"id": "p", "nodes": [
		{"id": "w", "op": "PxSequentialFile", "app_data": {"ui_data": {"label": "Write"}}, "inputs": [{"id": "i", "parameters": {"file": ["out.csv"], "quote": "none"},
			"links": [{"node_id_ref": "u", "port_id_ref": "o", "link_name": "kept"}]}]},
		{"id": "g", "op": "PxRowGenerator", "outputs": [{"id": "o", "schema_ref": "s", "parameters": {"records": "#Run Set.rows#"}}]},
		{"id": "u", "type": "super_node", "subflow_ref": {"pipeline_id_ref": "q", "url": "https://example.com/subflows/` + subflowID + `?project_id=1"},
			"inputs": [{"id": "i", "links": [{"node_id_ref": "g", "port_id_ref": "o", "link_name": "made"}]}], "outputs": [{"id": "o", "schema_ref": "s"}]}]}]}`
	innerFlow = `{"doc_type": "subpipeline", "primary_pipeline": "q", "external_paramsets": [{"name": "Run Set"}], ` + schemas + `, "pipelines": [{"id": "q", "nodes": [
		{"id": "e", "outputs": [{"id": "o", "schema_ref": "s"}]},
		{"id": "f", "op": "PxFilter", "parameters": {"whereProperties": [{"where": "n >= #Run Set.least#"}], "first": " "},
			"inputs": [{"id": "i", "links": [{"node_id_ref": "e", "link_name": "all"}]}], "outputs": [{"id": "o", "schema_ref": "s"}]},
		{"id": "x", "inputs": [{"id": "i", "links": [{"node_id_ref": "f", "link_name": "some"}]}]}]}]}`
	runSet = `{"parameter_set": {"name": "Run Set", "parameters": [{"name": "rows", "type": "int64", "value": 4.0}, {"name": "least", "type": "int64", "value": 2}],
		"value_sets": [{"name": "big", "values": [{"name": "rows", "value": 50}]}]}}`
)

func zipped(files ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(files); i += 2 {
		member, _ := w.Create(files[i])
		_, _ = member.Write([]byte(files[i+1]))
	}
	_ = w.Close()
	return out.Bytes()
}

func TestAProjectsZip(t *testing.T) {
	const flowID = "00000000-0000-0000-0000-000000000002"
	dir := t.TempDir()
	project := imported(t, dir, datastage.Options{}, zipped(
		"assets/data_intg_flow/project"+flowID, outerFlow, "assets/data_intg_subflow/project"+subflowID, innerFlow, "assets/parameter_set/x", runSet,
		"assets/.METADATA/a.json", `[{"metadata": {"asset_id": "`+flowID+`", "name": "Outer"}}]`,
		"assets/.METADATA/b.json", `[{"metadata": {"asset_id": "`+subflowID+`", "name": "Inner"}}]`,
		"../data_intg_flow/broken.json", outerFlow[:90]))
	wantIn(t, project.String(), "subflow Inner: subflows/Inner.yaml", "broken.json: it cannot be read")
	wantIn(t, read(t, dir, "parameters/Run Set.yaml"), "big: {rows: 50}")
	run(t, filepath.Join(dir, "Outer.yaml"))
	if got := read(t, dir, "out.csv"); got != "2\n3\n" {
		t.Errorf("got %q, want 2 and 3", got)
	}
}

func TestAFlowFindsWhatLiesBesideIt(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "outer.json", "\ufeff"+outerFlow)
	alone := must[*datastage.Project](t)(datastage.Import(datastage.Options{}, filepath.Join(dir, "outer.json")))
	wantIn(t, alone.String(), "the export does not define Run Set.rows; set it with -p rows=VALUE", "its subflow is not in the export")
	write(t, dir, "inner.json", innerFlow)
	write(t, dir, "set.json", runSet)
	together := must[*datastage.Project](t)(datastage.Import(datastage.Options{}, filepath.Join(dir, "outer.json")))
	wantIn(t, together.String(), "jobs: 1, of which 0 need an edit; subflows: 1; parameter sets: 1")
}

func TestBadExports(t *testing.T) {
	var bomb bytes.Buffer
	w := zip.NewWriter(&bomb)
	_, _ = w.CreateRaw(&zip.FileHeader{Name: "big.json", UncompressedSize64: 5 << 30})
	_ = w.Close()
	for export, want := range map[string]string{
		"id,name\n":                          "no DataStage export",
		`{"some": "json"}`:                   "no job, parameter set or table definition",
		"{\n\"pipelines\": [}":               "line 2",
		`{"pipelines": [], "version": "4"}`:  `version "4"`,
		string(salesJob()[:900]):             "cut short",
		string(zipped("a", "b")[:40]):        "damaged",
		string(zipped("job.pjb", "")):        "export the jobs as .dsx",
		bomb.String():                        "unpacks to over 4 GiB",
		strings.Repeat("BEGIN DSJOB\n", 100): "nest",
		"{" + strings.Repeat(" ", 65<<20):    "over 64 MiB",
	} {
		_, err := datastage.Read(datastage.Options{}, strings.NewReader(export), int64(len(export)), "export")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", export, err, want)
		}
	}
}

// FuzzRead covers the readers of .dsx, JSON and zip files, and the conversion behind them.
func FuzzRead(f *testing.F) {
	for _, seed := range [][]byte{salesJob(), loadJob().export("Load"), []byte(outerFlow), []byte(innerFlow), []byte(runSet), zipped("flow.json", outerFlow)} {
		f.Add(seed)
	}
	for _, path := range must[[]string](f)(filepath.Glob("testdata/flows/*.yaml")) {
		document, _, _ := datastage.Export(must[*flow.Flow](f)(flow.Load(path)))
		f.Add(bytes.Join(bytes.Fields(document), []byte(" ")))
	}
	f.Fuzz(func(t *testing.T, export []byte) {
		project, err := datastage.Read(datastage.Options{}, bytes.NewReader(export), int64(len(export)), "export")
		if err != nil {
			return
		}
		for _, job := range project.Jobs {
			if !filepath.IsLocal(job.File) || strings.Contains(job.File, "/") {
				t.Errorf("job %q would be saved as %q", job.Name, job.File)
			}
			_, _ = job.Marshal()
		}
		for _, named := range project.Files {
			if !filepath.IsLocal(named.File) {
				t.Errorf("a file would be saved as %q", named.File)
			}
		}
	})
}
