//go:build unix

package job_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/penstock-etl/penstock/internal/dbtest"
	"github.com/penstock-etl/penstock/runtime"
)

func eachEngine(t *testing.T, test func(t *testing.T, engine string)) {
	t.Run("embedded", func(t *testing.T) { test(t, "embedded") })
	t.Run("cpython", func(t *testing.T) {
		if _, err := exec.LookPath("python3"); err != nil && os.Getenv("PENSTOCK_REQUIRE_SERVERS") == "" {
			t.Skip("python3 is not installed")
		}
		test(t, "cpython")
	})
}

func TestPythonStepsPassValuesOn(t *testing.T) {
	eachEngine(t, func(t *testing.T, engine string) {
		f := newFolder(t).write("last.py", "print(_input.Total + 1, _input.who, _input.JobStatus, _input.ErrorMessage)").job(`
		variables: [{name: who, type: VARCHAR, default: "O'Brien"}, {name: n, type: INTEGER, default: 7}, at TIMESTAMP]
		steps:
		  - {python: "return []", engine: ` + engine + `, schema: [k BIGINT], set_variables: {n: k}}
		  - python: |
		      print(_input.JobName, _input.JobStatus, _input.greeting, ${LocalVariable.n} + 1, ${LocalVariable.at})
		      return [{"total": 1, "at": None}, {"total": 2, "at": "10/16/2036 09:22:33"}]
		    engine: ` + engine + `
		    input: {greeting: "hi ${who}"}
		    schema: [total BIGINT, at TIMESTAMP NULL]
		    set_variables: {n: total, at: at}
		  - script: if (file_exists('go') = 0) raise_exception('wait'); print('[$n] [$at]');
		  - try: [{script: raise_exception('why');}]
		    catch: [{python: last.py, engine: ` + engine + `}]`)
		f.run().fails("wait").after("job running hi O'Brien 8 None")
		f.write("go", "").run(runtime.Resume()).prints("2 2036.10.16 09:22:33, 3 None failed why")
	})
}

const copyScript = `
import csv
with open("in.csv", newline="") as source, open("out.csv", "w", newline="") as target:
    target.write(source.read() + ${LocalVariable.extra})
with open("log.csv", "w") as log:
    log.write('ID\n1.0\n""\n')
`

func TestFileMappings(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE a (id INTEGER, s VARCHAR(20), m DECIMAL(12,2), d DATE)", "CREATE TABLE log (id INTEGER)",
			"CREATE TABLE b (id INTEGER PRIMARY KEY, s VARCHAR(20), m DECIMAL(12,2), d DATE)", "INSERT INTO b (id, s) VALUES (1, 'old'), (9, 'kept')",
			`INSERT INTO a VALUES (0, 'left out', 0, NULL), (1, '1.50', 1.25, '2024-02-29'), (2, '', NULL, NULL), (3, NULL, -1, NULL), (4, '007', 0, NULL)`)
		f := inDatabase(t, db, `variables: [{name: least, type: INTEGER, default: 1}, {name: extra, type: VARCHAR, default: ""}]
		steps:
		  - python: copy.py
		    mappings: vendor.json
		    outputs: [{filename: out.csv, table: b, mode: merge}]`).write("copy.py", copyScript).write("vendor.json", `{
			"inputs": [{"filename": "in.csv", "query": "SELECT * FROM a WHERE id >= ${least}"}],
			"outputs": [{"filename": "log.csv", "table": "LOG"}]}`)
		temp := t.TempDir()
		f.run(runtime.Param("extra", "5,x,1.234,\n"), runtime.TempDir(temp)).fails("out.csv:6", "column m")
		db.Want("SELECT s FROM b UNION ALL SELECT 'logged' FROM log", "old; kept")
		f.run(runtime.TempDir(temp)).prints("")
		db.Want("SELECT id, s FROM b ORDER BY id", "1,1.50; 2,; 3,NULL; 4,007; 9,kept")
		db.Want("SELECT id FROM b WHERE m = 1.25 AND d = '2024-02-29' UNION ALL SELECT id FROM log", "1; 1; NULL")
		if left, _ := os.ReadDir(temp); len(left) > 0 {
			t.Errorf("the step left %v behind", left)
		}
	})
}

func TestFileMappingMistakes(t *testing.T) {
	db := dbtest.New(t, "sqlite")
	db.Exec("CREATE TABLE t (id INTEGER)", "INSERT INTO t VALUES (1)")
	outside := newFolder(t).write("private.txt", "x").path("private.txt")
	for step, want := range map[string]string{
		`{python: "open('ou.csv', 'w').write('id')", outputs: [{filename: out.csv, table: t}]}`:        `the script did not write it; did you mean "ou.csv"?`,
		`{python: "open('o.csv', 'w')", outputs: [{filename: o.csv, table: t, mode: replace}]}`:        "the file is empty",
		`{python: "open('o.csv', 'w').write('id,x')", outputs: [{filename: o.csv, table: t}]}`:         `unknown column "x"`,
		`{python: "open('` + outside + `')", mappings: {"inputs": [{"filename": "a", "table": "t"}]}}`: "outside the step's folder",
		`{python: pass, inputs: [{filename: ../a.csv, table: t}]}`:                                     "want a name with no folder",
		`{python: pass, inputs: [{filename: a.csv}]}`:                                                  "either a table or a query",
		`{python: pass, inputs: [{filename: a.csv, table: tt}]}`:                                       "there is no table tt",
		`{python: pass, datastore: bd, inputs: [{filename: a.csv, table: t}]}`:                         `unknown datastore "bd"`,
		`{python: pass, set_variables: {n: n}}`:                                                        "needs a schema",
		`{python: "return [{'n': 300}]", schema: [n INTEGER], set_variables: {n: n}}`:                  "set_variables: n: got",
		`{python: "def f(:"}`: "SyntaxError",
	} {
		inDatabase(t, db, "variables: [n TINYINT]\nsteps: ["+step+"]").run().fails(want)
	}
	db.Want("SELECT id FROM t", "1")
}
