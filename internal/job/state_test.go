//go:build unix

package job_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/internal/dbtest"
	"github.com/penstock-etl/penstock/runtime"
)

func TestResume(t *testing.T) {
	const text = `variables: [{name: n, type: INTEGER, default: 0}, {name: stop, type: INTEGER, default: 2}]
	steps:
	  - script: print('start');
	  - if: $n = 0
	    then:
	      - while: $n < 3
	        do:
	          - script: $n = $n + 1; print('a[$n]');
	          - try:
	              - script: $n = $n + 10; if ($n - 10 = $stop) raise_exception('stopped'); $n = $n - 10; print('b[$n]');
	            catch:
	              - script: print('caught [$n]'); raise_exception(error_message());
	    else:
	      - script: print('else');`
	f := newFolder(t).job(text)
	f.run().fails("stopped").after("start, a1, b1, a2, caught 12")
	f.run(runtime.Resume()).fails("stopped").after("caught 12")
	f.job(strings.Replace(text, "- script: print('start');", "- steps: []", 1)).run(runtime.Resume()).fails("the job has changed")
	f.job(text).run(runtime.Resume(), runtime.Param("stop", 0)).prints("b2, a3, b3")
	f.run(runtime.Resume(), runtime.Param("stop", 1)).fails("stopped").after("start, a1, caught 11")
	f.run().fails("stopped").after("start, a1, b1, a2, caught 12")
}

func TestPersistentVariables(t *testing.T) {
	f := newFolder(t).write("inner.yaml", dedent(`version: 1
	kind: job
	variables: [{name: calls, type: INTEGER, default: 0, persistent: true}]
	steps: [{script: $calls = $calls + 1; print($calls);}]`)).job(`variables:
	  - {name: runs, type: INTEGER, default: 0, persistent: true}
	  - {name: fail, type: BIT, default: 0}
	steps:
	  - script: $runs = $runs + 1; print($runs);
	  - script: if ($fail) raise_exception('no');
	  - job: inner.yaml`)
	f.run().prints("1, 1")
	f.run(runtime.Param("fail", 1)).fails("no").after("2")
	f.run().prints("2, 2")
	f.run(runtime.Param("runs", 10)).prints("11, 3")
	f.run().prints("12, 4")

	lock, err := commit.TryLock(f.path(".penstock/job.json.lock"))
	if err != nil {
		t.Fatal(err)
	}
	f.run().fails("another run")
	lock.Close()
	f.write(".penstock/job.json", `{"version": 2}`).run().fails("has version 2")
	f.write(".penstock/job.json", `{"version": 1, "ru`).run().fails("damaged")
}

const loadFlow = `version: 1
parameters: [low INTEGER, high INTEGER, target VARCHAR]
stages:
  read: {type: Database, datastore: db, query: "SELECT id FROM source WHERE id > ${low} AND id <= ${high}"}
  write: {type: Database, datastore: db, table: "${target}"}
links: [{from: read, to: write}]
`

const marks = `variables: [{name: mark, type: INTEGER, default: 0, persistent: true}, low INTEGER, high INTEGER, {name: stop, type: INTEGER, default: 0}]
steps:
`

// The mark of an incremental load may move before the loads or after them.
var incrementalJobs = map[string]string{
	"before": marks + `
	  - script: $low = $mark; $high = sql('db', 'SELECT max(id) FROM source'); $mark = $high;
	  - script: if ($stop = 1) raise_exception('stop');
	  - {flow: load.yaml, parameters: {target: a}}
	  - script: if ($stop = 2) raise_exception('stop');
	  - {flow: load.yaml, parameters: {target: b}}
	  - script: if ($stop = 3) raise_exception('stop');`,
	"in SQL": marks + `
	  - script: $low = $mark; $high = sql('db', 'SELECT max(id) FROM source'); $mark = $high;
	  - script: sql('db', 'INSERT INTO a SELECT id FROM source WHERE id > {$low} AND id <= {$high}'); if ($stop = 1) raise_exception('stop');
	  - script: if ($stop = 2) raise_exception('stop');
	  - script: sql('db', 'INSERT INTO b SELECT id FROM source WHERE id > ' || $low || ' AND id <= [$high]'); if ($stop = 3) raise_exception('stop');`,
	"after": marks + `
	  - script: $low = $mark; $high = sql('db', 'SELECT max(id) FROM source');
	  - script: if ($stop = 1) raise_exception('stop');
	  - {flow: load.yaml, parameters: {target: a}}
	  - script: if ($stop = 2) raise_exception('stop');
	  - script: sql('db', 'INSERT INTO b SELECT id FROM source WHERE id > {$low} AND id <= {$high}'); $mark = $high; if ($stop = 3) raise_exception('stop');`,
}

type incremental struct {
	folder
	db   *dbtest.Database
	rows int
}

func newIncremental(t *testing.T, db *dbtest.Database, text string) *incremental {
	for _, table := range []string{"source", "a", "b", "penstock_job_state"} {
		db.Exec("DROP TABLE IF EXISTS " + table)
	}
	db.Exec("CREATE TABLE source (id INTEGER)", "CREATE TABLE a (id INTEGER)", "CREATE TABLE b (id INTEGER)")
	return &incremental{folder: inDatabase(t, db, text).write("load.yaml", loadFlow), db: db}
}

func (n *incremental) arrive(rows int) {
	values := make([]string, rows)
	for i := range values {
		n.rows++
		values[i] = fmt.Sprintf("(%d)", n.rows)
	}
	n.db.Exec("INSERT INTO source VALUES " + strings.Join(values, ", "))
}

func (n *incremental) wantEachRowOnce() {
	n.t.Helper()
	for _, table := range []string{"a", "b"} {
		n.db.Want("SELECT count(*), count(DISTINCT id) FROM "+table, fmt.Sprintf("%d,%[1]d", n.rows))
	}
}

func TestARerunNeitherMissesNorRepeats(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		for _, text := range incrementalJobs {
			n := newIncremental(t, db, text)
			for stop := 1; stop <= 3; stop++ {
				n.arrive(2)
				n.run(runtime.Param("stop", stop)).fails("stop")
				n.run(runtime.Param("stop", 0), runtime.Resume()).prints("")
				n.wantEachRowOnce()

				n.arrive(2)
				n.run(runtime.Param("stop", stop)).fails("stop")
				n.arrive(1)
				if stop == 2 { // as on a machine that keeps no files
					os.RemoveAll(n.path(".penstock"))
				}
				n.run().prints("")
				n.wantEachRowOnce()
			}
		}
	})
}

func TestACaughtFailureDoesNotMoveTheMark(t *testing.T) {
	db := dbtest.New(t, "sqlite")
	n := newIncremental(t, db, marks+`
	  - script: $low = $mark; $high = sql('db', 'SELECT max(id) FROM source'); $mark = $high;
	  - try:
	      - {flow: load.yaml, parameters: {target: a}}
	    catch:
	      - script: print('caught');`)
	n.arrive(3)
	db.Exec("ALTER TABLE a RENAME TO away")
	n.run().prints("caught")
	db.Exec("ALTER TABLE away RENAME TO a")
	n.run().prints("")
	db.Want("SELECT count(*) FROM a", "3")

	// The state goes with the database that it describes.
	db.Exec("DELETE FROM a", "DROP TABLE penstock_job_state")
	n.run().prints("")
	db.Want("SELECT count(*) FROM a", "3")
}

func TestACaughtFailureInALoop(t *testing.T) {
	const load = "{flow: load.yaml, parameters: {target: a}}"
	for _, round := range []string{
		"[{script: $low = $mark; $mark = $mark + 2; $high = $mark;}, " + load + "]",
		"[{script: $low = $mark; $high = $mark + 2;}, " + load + ", {script: $mark = $high;}]",
	} {
		db := dbtest.New(t, "sqlite")
		n := newIncremental(t, db, marks+"- try: [{while: $mark < 6, do: "+round+"}]\n  catch: [{script: print($mark);}]")
		n.arrive(6)
		db.Exec("CREATE TRIGGER stop BEFORE INSERT ON a WHEN new.id = 4 BEGIN SELECT raise(ABORT, 'no'); END")
		n.run().prints("2")
		db.Exec("DROP TRIGGER stop")
		n.run().prints("")
		db.Want("SELECT group_concat(id) FROM a", "1,2,3,4,5,6")
	}
}

func TestAScriptThatMovesAMarkIsOneTransaction(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		f := inDatabase(t, db, marks+`
		  - script: |
		      sql('db', 'CREATE TABLE IF NOT EXISTS t (id INTEGER PRIMARY KEY)');
		      $mark = $mark + 1;
		      sql('db', 'INSERT INTO t VALUES ({$mark})');
		      try sql('db', 'INSERT INTO t VALUES (1)'); catch (all) print(total_rows(db.t));
		      if ($stop = 1) raise_exception('stop');
		      sql('db', 'CREATE TABLE u[$mark] (id INTEGER)`+db.Pick("; SELECT 1", "; SELECT 1", "")+`');`)
		f.run().prints("1")
		f.run(runtime.Param("stop", 1)).fails("stop").after("2")
		db.Want("SELECT id FROM t", "1")
		f.run().prints("2")
	})
}

func TestTheNightlyExample(t *testing.T) {
	f := newFolder(t)
	if err := os.CopyFS(f.dir, os.DirFS("../../examples/nightly")); err != nil {
		t.Fatal(err)
	}
	os.RemoveAll(f.path("out"))
	t.Setenv("SMTP_SERVER", "")
	os.Unsetenv("SMTP_SERVER")
	f.run().prints("Loaded 10 orders, up to number 10. The best day is 2024.03.02.")
	f.run(runtime.Param("fail", true)).fails("asked to fail")
	f.run(runtime.Param("fail", false), runtime.Resume()).prints("Loaded 10 orders, up to number 20. The best day is 2024.03.05.")
}

func TestAKillAtAnyMoment(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		for _, text := range incrementalJobs {
			n := newIncremental(t, db, text)
			start := func() *exec.Cmd {
				n.arrive(300)
				child := exec.Command(os.Args[0])
				child.Env, child.Stderr = append(os.Environ(), childJob+"="+n.path("job.yaml")), os.Stderr
				if err := child.Start(); err != nil {
					t.Fatal(err)
				}
				return child
			}
			child, began := start(), time.Now()
			if err := child.Wait(); err != nil {
				t.Fatal(err)
			}
			const kills = 6
			whole := time.Since(began)
			for i := range time.Duration(kills) {
				child := start()
				time.Sleep(whole * (i + 2) / (kills + 2))
				_ = child.Process.Kill()
				_ = child.Wait()
				if i%2 == 0 {
					n.run(runtime.Resume()).prints("")
				}
				n.run().prints("")
				n.wantEachRowOnce()
			}
		}
	})
}

func TestAPasswordFromTheEnvironmentStaysOutOfTheState(t *testing.T) {
	t.Setenv("PENSTOCK_TEST_PASSWORD", "hunter2")
	f := newFolder(t).job(`datastores: {unused: "postgres://u:${env.PENSTOCK_TEST_PASSWORD}@127.0.0.1/db"}
	variables: [login VARCHAR, {name: stop, type: BIT, default: 1}]
	steps:
	  - script: $login = 'u:' || get_env('PENSTOCK_TEST_PASSWORD'); print('set');
	  - script: if ($stop) raise_exception('stop'); print(length($login));`)
	f.run().fails("stop")
	if state, err := os.ReadFile(f.path(".penstock/job.json")); err != nil || strings.Contains(string(state), "hunter2") {
		t.Errorf("got the state %s and error %v", state, err)
	}
	f.run(runtime.Resume(), runtime.Param("stop", 0)).prints("9")
}
