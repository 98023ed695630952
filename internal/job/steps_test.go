//go:build unix

package job_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/dbtest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/runtime/reportpage"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
	"github.com/penstock-etl/penstock/stages/database"
)

// everyStep is built in Go, and must do the same once it has been saved and loaded.
func everyStep() *flow.Job {
	load := flow.New("load")
	load.AddParameter(schema.Integer, "round")
	load.AddParameter(schema.VarChar, "table")
	load.Chain(
		load.Add("make", stages.RowGenerator{}).Set("records", "${round}"),
		load.Add("write", database.Database{Datastore: "db", Table: "${table}", Create: true}),
	)[0].SetName("rows").CreateSchema().AddField(schema.Integer, "id")

	inner := flow.NewJob("inner").Add(flow.Script(`print('[workflow_name()] [$round] [$word]'); $round = 9;`))
	inner.AddVariable(schema.Integer, "round")
	inner.AddVariable(schema.VarChar, "word")

	j := flow.NewJob("every step").AddDatastore("db", "sqlite::memory:")
	j.AddVariable(schema.Integer, "Round", schema.Default(0))
	j.AddFunctions(`CREATE FUNCTION more() RETURNS INT BEGIN RETURN $Round < 2; END`)
	return j.Add(
		flow.While("more()",
			flow.Script("$Round = $Round + 1;"),
			flow.Parallel(flow.Run(load).Param("table", "a"), flow.Sequence(flow.Run(load).Param("table", "b${Round}"))),
		),
		flow.If("rows_written() = 2 AND link_rows('rows') = 2", flow.Script("print(total_rows(db.a) || total_rows(db.b2));")).
			Else(flow.Script("print('wrong');")),
		flow.Try(flow.Call(inner).Param("word", "r${Round}"), flow.Script("$Round = 5; raise_exception('<b>');").SetName("check")).
			Catch(flow.Script("print('[error_context()] [$Round]');")),
	)
}

func TestEveryStep(t *testing.T) {
	const want = "32, inner 2 r2, step 3.try.2 (check) 5"
	f := newFolder(t)
	r := run(t, everyStep(), runtime.StateDir(f.path(".penstock"))).prints(want)
	if r.report.RowsWritten != 6 || *r.report.Variables["Round"] != "5" {
		t.Errorf("got report %s", r.report)
	}
	var page bytes.Buffer
	if err := reportpage.WriteJob(&page, r.report); err != nil || !strings.Contains(page.String(), "&lt;b&gt;") || !strings.Contains(page.String(), "<code>5</code>") {
		t.Errorf("got %v and the page %s", err, &page)
	}

	if err := everyStep().Save(f.path("job.yaml")); err != nil {
		t.Fatal(err)
	}
	f.run().prints(want)
	saved, _ := os.ReadFile(f.path("job.yaml"))
	loaded, _ := flow.LoadJob(f.path("job.yaml"))
	if again, err := loaded.Marshal(); err != nil || !bytes.Equal(again, saved) {
		t.Errorf("saved\n%s\nand then %v\n%s", saved, err, again)
	}
	if left, _ := os.ReadDir(f.dir); len(left) != 1 {
		t.Errorf("the job left %v behind", left)
	}
}

func TestEveryMistakeAtOnce(t *testing.T) {
	newFolder(t).write("bad.yaml", "version: 1\nstages:\n  a: {type: Peak}\n  b: {type: Database, datastore: x}\n").job(`variables: [n INTEGR, {name: key, type: SECRET, persistent: true}]
	steps:
	  - scrpt: x
	  - {script: print(1);, flow: bad.yaml}
	  - flow: bad.yaml
	  - flow: missing.yaml
	  - job: job.yaml
	  - {if: "1 +", then: [{script: "x();"}], els: []}
	  - try: [{script: print(1);}]
	  - {while: 1 = 1}`).run().fails(
		`job.yaml:3: parameter: field n: unknown type "INTEGR"`, "a secret cannot be persistent",
		`job.yaml:5: unknown kind of step "scrpt"; did you mean "script"?`, "one step has the keys flow and script",
		`bad.yaml:3: step 3 (bad): stage a: unknown stage type "Peak"`, `unknown datastore "x"`, "missing.yaml", "calls itself",
		`unknown function "x"`, `unknown key "els"`, "try needs a catch", "no steps under do")
}

func TestParallelBranchesAllEnd(t *testing.T) {
	f := newFolder(t).job(`variables: [a INTEGER, b INTEGER]
	steps:
	  - parallel:
	      - script: $a = 1; if (file_exists('go') = 0) raise_exception('not yet');
	      - - script: sleep(20); $b = 2;
	        - script: print('second');
	  - script: print($a + $b);`)
	f.run().fails("step 1.1: not yet").after("second")
	f.write("go", "").run(runtime.Resume()).prints("3")
}

func TestACancelledJobIsNotCaught(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	j := flow.NewJob("j").Add(flow.Try(flow.Script("while (1 = 1) try sleep(0); catch (all) ;")).Catch())
	report, err := runtime.RunJob(ctx, j, quiet, runtime.StateDir(t.TempDir()))
	if !errors.Is(err, context.DeadlineExceeded) || report.State != runtime.Canceled {
		t.Errorf("got %v and %s", err, report)
	}
}

func TestCatchChoosesByGroup(t *testing.T) {
	db := dbtest.New(t, "sqlite")
	db.Exec("CREATE TABLE t (id INTEGER CHECK (id > 1))")
	inDatabase(t, db, `steps:
	- try:
	    - try:
	        - flow: {stages: {a: {type: Database, datastore: db, query: SELECT 1 AS id}, b: {type: Database, datastore: db, table: t}}, links: [{from: a, to: b}]}
	      groups: [flat_file]
	      catch: [{script: print('file');}]
	  groups: 1002
	  catch: [{script: "print('[error_number()] [rows_written()]');"}]`).run().prints("1002 0")
}

func TestSecretsStayOutOfStateAndReport(t *testing.T) {
	f := newFolder(t).job(`variables: [key SECRET, copy VARCHAR]
	steps:
	  - script: $copy = 'is ' || $key;
	  - script: print($copy); if (file_exists('go') = 0) raise_exception($key);
	  - script: print(length($copy));`)
	r := f.run(runtime.Param("key", "hunter2")).fails("***")
	state, _ := os.ReadFile(f.path(".penstock/job.json"))
	if shown := r.printed + r.err.Error() + r.report.Steps[1].Error + *r.report.Variables["copy"] + string(state); len(state) == 0 || strings.Contains(shown, "hunter2") {
		t.Errorf("the secret shows in %s", shown)
	}
	f.write("go", "").run(runtime.Param("key", "hunter2"), runtime.Resume()).prints("is ***, 10")
}

func TestAPlainProgramLinksNoDriver(t *testing.T) {
	const module = "github.com/penstock-etl/penstock/"
	linked, err := exec.Command("go", "list", "-deps", module+"flow", module+"schema", module+"runtime").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, driver := range []string{"modernc.org", "jackc", "go-sql-driver"} {
		if bytes.Contains(linked, []byte(driver)) {
			t.Errorf("it links %s", driver)
		}
	}
}
