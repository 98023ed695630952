//go:build unix

package database_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/cluster"
	"github.com/penstock-etl/penstock/internal/clustertest"
	"github.com/penstock-etl/penstock/internal/dbtest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
	"github.com/penstock-etl/penstock/stages/database"
)

func eachServer(t *testing.T, test func(t *testing.T, db *dbtest.Database)) {
	t.Parallel()
	for _, dialect := range []string{"postgres", "mysql"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			db := dbtest.New(t, dialect)
			test(t, db)
			same(t, stagingTables(db), "")
		})
	}
}

func stagingTables(db *dbtest.Database) string {
	return db.Rows("SELECT table_name FROM information_schema.tables WHERE table_name LIKE 'penstock%' AND table_schema = " +
		db.Pick("", "current_schema()", "database()"))
}

// spread returns a flow whose target, s2, has its rows on a cluster's tasks.
func spread(db *dbtest.Database, source stage.Type, target database.Database) *flow.Flow {
	return chain(db, source, stages.Copy{}, target)
}

// staged runs a flow on a cluster, and returns how many rows came by way of the staging table.
func staged(t *testing.T, f *flow.Flow) int64 {
	t.Helper()
	report, err := runtime.Run(t.Context(), f, quiet, clustertest.On(t, 3), runtime.BatchRows(64))
	if err != nil {
		t.Fatal(err)
	}
	return report.Stages[2].Counts["staged rows"]
}

// watched is a cluster that shows each job to a function once it has run.
type watched struct {
	*clustertest.Cluster
	after func(cluster.Job) error
}

func (w watched) Run(ctx context.Context, job cluster.Job) error {
	if err := w.Cluster.Run(ctx, job); err != nil {
		return err
	}
	return w.after(job)
}

func afterTasks(t *testing.T, do func(cluster.Job) error) runtime.Option {
	return runtime.OnCluster(watched{clustertest.New(t, 3), do})
}

func numbers(n int) *lines {
	return numbered(idAndName, n, func(i int) string { return fmt.Sprint(i, "|n", i) })
}

func TestEveryModeOnACluster(t *testing.T) {
	// Keys repeat within batches and across tasks. Some rows do not convert, and some break the check.
	in := numbered("id INTEGER; name VARCHAR NULL; qty INTEGER", 400, func(i int) string {
		return fmt.Sprint(i%150/2, "|", strings.Repeat("n", 1+9*(i%97/96)), i, "|", i%83)
	})
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (arrival SERIAL, id INTEGER, name VARCHAR(9), qty INTEGER CHECK (qty > 0))")
		for _, target := range []database.Database{
			into("t", database.Insert), into("t", database.Replace), into("t", database.Merge, "id"),
			into("t", database.Update, "id"), into("t", database.InsertNew, "id"), into("t", database.Delete, "id"),
		} {
			load := func(run func(*flow.Flow)) string {
				db.Exec("DELETE FROM t", "INSERT INTO t (id, name, qty) VALUES (7, 'old', 1), (900, 'old', 1)")
				f := spread(db, in, target)
				rejects := rejectsOf(f, "s2")
				run(f)
				for i, row := range rejects.rows { // PostgreSQL shows the serial number
					rejects.rows[i], _, _ = strings.Cut(row, "Failing row")
				}
				return db.Rows("SELECT id, name, qty FROM t ORDER BY arrival") + "\nrejects: " + rejects.String()
			}
			want := load(func(f *flow.Flow) { run(t, f, runtime.BatchRows(64)) })
			same(t, load(func(f *flow.Flow) { same(t, staged(t, f), "400") }), want)
		}
	})
}

func TestAClusterLoadsATableThatTheTransactionMakesOrLocks(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		same(t, staged(t, spread(db, numbers(300), created("t"))), "300")
		target := table("t")
		target.Before, target.After = []string{db.Pick("", "TRUNCATE t", "DELETE FROM t")}, []string{"DELETE FROM t WHERE id = 199"}
		same(t, staged(t, spread(db, numbers(200), target)), "200")
		db.Want("SELECT count(*), max(id) FROM t", "199,198")
	})
}

func TestTheDriverSendsWhatIsNotStaged(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (id INTEGER, name " + db.Pick("", "UUID", "ENUM('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11')") + ")")
		in := numbers(640)
		for i := range in.rows {
			if i != 100 {
				in.rows[i] = fmt.Sprint(i, "|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")
			}
		}
		f := spread(db, in, into("t", database.Replace))
		rejects := rejectsOf(f, "s2")
		same(t, staged(t, f), "576")
		mentions(t, rejects, "100|n100|table t refused the row")
		db.Want("SELECT count(*), count(DISTINCT id) FROM t", "639,639")

		run(t, f, afterTasks(t, func(cluster.Job) error {
			db.Exec("DELETE FROM " + stagingTables(db) + " WHERE id % 200 = 1")
			return nil
		}))
		db.Want("SELECT count(*), count(DISTINCT id) FROM t", "639,639")
	})
}

// hindered is a cluster that calls a function before each job.
type hindered struct {
	*clustertest.Cluster
	before func()
}

func (h hindered) Run(ctx context.Context, job cluster.Job) error {
	h.before()
	return h.Cluster.Run(ctx, job)
}

func TestALoadThatCannotBeStagedWarnsAndSucceeds(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		load := func(in *lines, name, warning string, before func()) {
			t.Helper()
			report, err := runtime.Run(t.Context(), spread(db, in, created(name)), quiet, runtime.OnCluster(hindered{clustertest.New(t, 3), before}))
			if err != nil {
				t.Fatal(err)
			}
			mentions(t, report.Warnings, warning)
			db.Want("SELECT count(*) FROM "+name, fmt.Sprint(len(in.rows)))
		}
		load(rowsOf("penstock_row INTEGER", "1", "2"), "a", "cannot use a staging table", func() {})
		load(numbers(9), "b", "cannot load the staging table", func() { db.Exec("ALTER TABLE " + stagingTables(db) + " DROP COLUMN name") })
		if db.Dialect == "postgres" {
			db.Exec("ALTER DATABASE " + db.Name + " SET default_transaction_isolation = 'repeatable read'")
			load(numbers(9), "c", "does not see them", func() {})
		}
	})
}

func TestAFailureOnAClusterLeavesTheTable(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (id INTEGER CHECK (id < 250), name VARCHAR(4))", "INSERT INTO t VALUES (0, 'old')")
		unchanged := func() {
			t.Helper()
			db.Want("SELECT * FROM t", "0,old")
			same(t, stagingTables(db), "")
		}
		fails(t, spread(db, numbers(300), into("t", database.Replace)), "table t refused the row", clustertest.On(t, 3))
		unchanged()
		fails(t, spread(db, numbers(1001), into("t", database.Replace)), "column name", clustertest.On(t, 3))
		unchanged()

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := runtime.Run(ctx, spread(db, numbers(200), into("t", database.Replace)), quiet, afterTasks(t, func(cluster.Job) error {
			cancel()
			return nil
		}))
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want a cancelled run", err)
		}
		unchanged()
	})
}

func TestOnlyADeadRunsStagingTableIsDropped(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE penstock_staging_1 (penstock_attempt BIGINT)")
		run(t, spread(db, numbers(9), created("a")), afterTasks(t, func(cluster.Job) error {
			same(t, staged(t, spread(db, numbers(5), created("b"))), "5")
			db.Want("SELECT count(DISTINCT id) FROM "+stagingTables(db), "9")
			return nil
		}))
		db.Want("SELECT count(*) FROM a", "9")
	})
}

func TestAClusterSeesNoPassword(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		on := clustertest.New(t, 3)
		run(t, spread(db, numbers(9), created("t")), runtime.OnCluster(watched{on, func(job cluster.Job) error {
			seen := fmt.Sprint(job.Title, string(job.Spec))
			err := filepath.WalkDir(on.WorkDir(), func(path string, _ fs.DirEntry, err error) error {
				content, _ := os.ReadFile(path) // a folder has none
				seen += string(content)
				return err
			})
			mentions(t, seen, `"Staged":9`)
			_, inURL, _ := strings.Cut(url.UserPassword("", dbtest.Password).String(), ":")
			for _, spelling := range []string{dbtest.Password[:8], inURL[:8]} {
				if strings.Contains(seen, spelling) {
					t.Errorf("the job or the work folder shows %s", spelling)
				}
			}
			return err
		}}))
	})
}

// unregistered is a Copy that stays on the driver.
type unregistered struct{ stages.Copy }

func TestAClusterFillsTablesInTheLocalOrder(t *testing.T) {
	link := func(f *flow.Flow, names ...string) {
		for i, name := range names[1:] {
			f.Stages().Get(names[i]).ConnectOutputTo(f.Stages().Get(name))
		}
	}
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE parent (id INTEGER PRIMARY KEY)", "CREATE TABLE child (id INTEGER, FOREIGN KEY (id) REFERENCES parent (id))")
		for name, connect := range map[string]func(*flow.Flow){
			"the links of one stage": func(f *flow.Flow) {
				f.Add("split", stages.Copy{})
				link(f, "first", "split", "copy", "parent")
				link(f, "split", "child")
			},
			"the links of a stage on the driver": func(f *flow.Flow) {
				f.Add("split", unregistered{})
				link(f, "first", "split", "copy", "parent")
				link(f, "split", "child")
			},
			"a second source on the driver": func(f *flow.Flow) {
				f.Add("second", rowsOf("id INTEGER", "1", "8"))
				link(f, "first", "copy", "parent")
				link(f, "second", "child")
			},
			"a second source by way of the tasks": func(f *flow.Flow) {
				f.Add("second", rowsOf("id INTEGER", "1", "8"))
				link(f, "first", "parent")
				link(f, "second", "copy", "child")
			},
		} {
			t.Run(name, func(t *testing.T) {
				f := flow.New("test").AddDatastore("db", db.URL)
				f.Add("child", table("child"))
				f.Add("parent", table("parent"))
				f.Add("first", stages.RowGenerator{Records: 9})
				f.Add("copy", stages.Copy{})
				connect(f)
				f.Links()[0].SetSchema(schema.Of("id INTEGER"))
				for _, options := range [][]runtime.Option{nil, {clustertest.On(t, 3)}} {
					db.Exec("DELETE FROM child", "DELETE FROM parent")
					run(t, f, options...)
					db.Want("SELECT max(id) FROM child", "8")
				}
			})
		}
	})
}

func TestStagingTakesNoValueThatTheTableRefuses(t *testing.T) {
	t.Parallel()
	db := dbtest.New(t, "mysql")
	db.Exec("CREATE TABLE exact (v ENUM('a', 'e') COLLATE utf8mb4_bin)", "CREATE TABLE loose (v ENUM('a', 'e') COLLATE utf8mb4_general_ci)")
	for name, want := range map[string]string{"exact": "a", "loose": "a; a; e"} {
		f := spread(db, rowsOf("v VARCHAR", "a", "A", "é"), table(name))
		rejectsOf(f, "s2")
		staged(t, f)
		db.Want("SELECT v FROM "+name, want)
	}
}

func TestTheDriverSendsTheRowsIfItMayNotReadTheStagingTable(t *testing.T) {
	t.Parallel()
	db := dbtest.New(t, "postgres")
	db.Exec("CREATE TABLE t (id INTEGER, name TEXT)", "GRANT ALL ON t TO pg_monitor")
	target := table("t")
	target.Before = []string{"SET LOCAL ROLE pg_monitor"}
	same(t, staged(t, spread(db, numbers(9), target)), "0")
	db.Want("SELECT count(*) FROM t", "9")
	same(t, stagingTables(db), "")
}

func TestAClusterFiresNoRuleThatALocalRunPassesOver(t *testing.T) {
	t.Parallel()
	db := dbtest.New(t, "postgres")
	db.Exec("CREATE TABLE t (id INTEGER, name TEXT)", "CREATE RULE r AS ON INSERT TO t DO INSTEAD NOTHING")
	run(t, spread(db, numbers(9), table("t")))
	staged(t, spread(db, numbers(9), table("t")))
	db.Want("SELECT count(*) FROM t", "18")
}

func TestStagedRowsHeedTheSettingsOfTheTransaction(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (v " + db.Pick("", "DATERANGE", "TIMESTAMP NULL") + ")")
		target := table("t")
		target.Before = []string{db.Pick("", "SET LOCAL datestyle = 'DMY'", "SET time_zone = '+02:00'")}
		f := spread(db, rowsOf("v VARCHAR", db.Pick("", "[01/02/2024,)", "2024-02-01 12:00:00")), target)
		run(t, f)
		staged(t, f)
		db.Want("SELECT count(*), count(DISTINCT v) FROM t", "2,1")
	})
}
