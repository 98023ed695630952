package database_test

import (
	"testing"

	"github.com/penstock-etl/penstock/internal/dbtest"
	"github.com/penstock-etl/penstock/schema"
)

func TestStatementsCommitWithTheRows(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, name VARCHAR(9))", "INSERT INTO t VALUES (1, 'a'), (2, 'b')")
		load := into("t", "")
		load.Before, load.After = []string{"DELETE FROM t WHERE id = ${id}"}, []string{"UPDATE t SET name = upper(name)", "DELETE FROM nowhere"}
		f := chain(db, rowsOf(idAndName, "2|x"), load)
		f.AddParameter(schema.Integer, "id", schema.Default(2))
		fails(t, f, "option after")
		db.Want("SELECT * FROM t ORDER BY id", "1,a; 2,b")

		f.Stages().Get("s1").Set("after", load.After[0])
		run(t, f)
		db.Want("SELECT * FROM t ORDER BY id", "1,A; 2,X")

		f.Stages().Get("s1").Set("before", []string{"DROP TABLE t", "CREATE TABLE t (id INTEGER, name VARCHAR(9))"})
		if db.Pick("", "", "mysql") != "" {
			fails(t, f, "would commit")
			return
		}
		run(t, f)
		db.Want("SELECT * FROM t", "2,X")
	})
}

func TestASourceRunsItsStatementsFirst(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE other (id INTEGER)")
		source := table("t")
		source.Before = []string{"CREATE TABLE t (id INTEGER)", "INSERT INTO t VALUES (7)"}
		if got := read(t, db, source).String(); got != "7" {
			t.Errorf("got %q, want the row that the statements made", got)
		}
	})
}
