//go:build unix

package database_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/dbtest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
	"github.com/penstock-etl/penstock/stages/database"
)

const idAndName = "id INTEGER; name VARCHAR NULL"

func TestModes(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (id INTEGER PRIMARY KEY, NAME VARCHAR(9), kept VARCHAR(9) DEFAULT 'new')", "INSERT INTO t VALUES (1, 'a', 'old')")
		for _, step := range []struct {
			mode database.Mode
			rows []string
			want string
		}{
			{"", []string{"2|b"}, "1,a,old; 2,b,new"},
			{database.Merge, []string{"1|x", "3|c", "1|y", "3|NULL", "2|b"}, "1,y,old; 2,b,new; 3,NULL,new"},
			{database.Delete, []string{"2|other", "2|again", "7|none"}, "1,y,old; 3,NULL,new"},
			{database.Update, []string{"3|u", "9|none", "3|v"}, "1,y,old; 3,v,new"},
			{database.InsertNew, []string{"3|none", "4|d", "4|none"}, "1,y,old; 3,v,new; 4,d,new"},
			{database.Replace, []string{"3|z"}, "3,z,new"},
			{database.Replace, nil, ""},
		} {
			run(t, chain(db, rowsOf(idAndName, step.rows...), into("t", step.mode)))
			db.Want("SELECT * FROM t ORDER BY id", step.want)
		}
	})
}

func TestMergeHeedsOnlyItsKeys(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (id INTEGER, name VARCHAR(9) UNIQUE)", "INSERT INTO t VALUES (1, 'a')")
		f := chain(db, rowsOf("id INTEGER NULL; name VARCHAR", "2|a", "1|b", "NULL|c", "NULL|d"), into("t", database.Merge, "ID"))
		f.Add("more", rowsOf("id INTEGER", "9")).ConnectOutputTo(f.Add("keys only", into("t", database.Merge, "id")))
		rejects := rejectsOf(f, "s1")
		run(t, f, runtime.BatchRows(1))
		db.Want("SELECT * FROM t ORDER BY coalesce(name, '')", "9,NULL; 1,b; NULL,c; NULL,d")
		same(t, len(rejects.rows), "1")
		if db.Dialect == "sqlite" {
			db.Want("SELECT name FROM sqlite_master WHERE name LIKE 'penstock%'", "")
		}
		fails(t, chain(db, rowsOf(idAndName), into("t", database.Delete)), "no primary key, so mode delete needs keys")
	})
}

func TestMergeFollowsTheCollation(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (k " + db.Pick("TEXT COLLATE NOCASE", "VARCHAR(9)", "VARCHAR(9) COLLATE utf8mb4_general_ci") + ", v INTEGER)")
		run(t, chain(db, rowsOf("k VARCHAR; v INTEGER", "a|1", "A|2"), into("t", database.Merge, "k")))
		db.Want("SELECT v FROM t ORDER BY v", db.Pick("2", "1; 2", "2"))
	})
}

func TestRefusedRowsTakeTheRejectLink(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE parent (id INTEGER PRIMARY KEY)", "INSERT INTO parent VALUES (1)",
			"CREATE TABLE t (id INTEGER PRIMARY KEY, qty INTEGER CHECK (qty > 0), parent INTEGER, FOREIGN KEY (parent) REFERENCES parent (id))")
		var bad []string
		in := numbered("id INTEGER; qty INTEGER; parent INTEGER", 700, func(i int) string {
			row, ok := map[int]string{0: "0|0|1", 77: "76|1|1", 78: "78|-1|1", 300: "300|1|2", 699: "1|1|1"}[i]
			if !ok {
				return fmt.Sprint(i, "|1|1")
			}
			bad = append(bad, row)
			return row
		})
		for _, options := range [][]runtime.Option{{}, {runtime.BatchRows(64), runtime.Workers(4)}} {
			f := chain(db, in, into("t", database.Replace))
			rejects := rejectsOf(f, "s1")
			run(t, f, options...)
			db.Want("SELECT count(*) FROM t", "695")
			for i, row := range rejects.rows {
				rejects.rows[i], _, _ = strings.Cut(row, "|table t refused the row: ")
			}
			same(t, rejects, strings.Join(bad, "; "))
		}
	})
}

func TestAFailureLeavesEveryTable(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE a (id INTEGER PRIMARY KEY, name VARCHAR(9))", "INSERT INTO a VALUES (-1, 'old')",
			"CREATE TABLE b (id INTEGER PRIMARY KEY, name VARCHAR(9))", "INSERT INTO b VALUES (1500, 'old')")
		load := func(last ...*sink) *flow.Flow {
			f := chain(db, numbered(idAndName, 2000, func(i int) string { return fmt.Sprint(i, "|new") }), stages.Copy{}, into("a", database.Replace))
			f.Stages().Get("s1").ConnectOutputTo(f.Add("made", created("c")))
			if last == nil {
				f.Stages().Get("s1").ConnectOutputTo(f.Add("second", table("b")))
			} else {
				f.Stages().Get("s1").ConnectOutputTo(f.Add("watch", last[0]))
			}
			return f
		}
		midway := func(do func()) *sink {
			return &sink{before: func(rows int) error {
				if rows == 1000 {
					do()
				}
				return nil
			}}
		}
		unchanged := func() {
			t.Helper()
			db.Want("SELECT * FROM a UNION ALL SELECT * FROM b", "-1,old; 1500,old")
			fails(t, chain(db, table("c"), &sink{}), "there is no table c")
		}

		mentions(t, fails(t, load(), "table b refused the row"), "stage second", "1500")
		unchanged()

		ctx, cancel := context.WithCancel(t.Context())
		if _, err := runtime.Run(ctx, load(midway(cancel)), quiet); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want a cancelled run", err)
		}
		unchanged()

		if db.Dialect != "sqlite" {
			fails(t, load(midway(db.CutConnections)), "datastore db")
			unchanged()
		}
		run(t, load(&sink{}))
		db.Want("SELECT count(*), count(DISTINCT id) FROM a", "2000,2000")
	})
}

func TestACutReadFails(t *testing.T) {
	t.Parallel()
	for _, dialect := range []string{"postgres", "mysql"} {
		db := dbtest.New(t, dialect)
		endless := query("SELECT repeat('x', 100) AS v FROM " + db.Pick("", "(SELECT generate_series(1, 100000000)) g", "seq_1_to_100000000"))
		fails(t, chain(db, endless, &sink{before: func(rows int) error {
			if rows == 0 {
				db.CutConnections()
			}
			return nil
		}}), "datastore db: query")
		// Nor does a failed run wait for the rest of the rows.
		fails(t, chain(db, endless, &sink{before: func(int) error { return errors.New("enough") }}), "enough")
	}
}

func TestReadAndWriteOneTable(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		run(t, chain(db, numbered(idAndName, 3000, func(i int) string { return fmt.Sprint(i, "|x") }), created("t")))
		run(t, chain(db, table("t"), table("t")), runtime.BatchRows(100))
		f := chain(db, query("SELECT id, name FROM t WHERE id < 1000"), database.Database{Datastore: "alias", Table: "t", Mode: database.Replace})
		run(t, f.AddDatastore("alias", db.URL), runtime.BatchRows(100))
		db.Want("SELECT count(*) FROM t", "2000")

		db.DB.SetMaxOpenConns(1)
		run(t, chain(db, table("t"), table("t")), runtime.DatastoreDB("db", db.DB))
		db.Want("SELECT count(*) FROM t", "4000")
	})
}

func TestATableAsAReference(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		run(t, chain(db, rowsOf(idAndName, "1|a", "2|b"), created("names")))
		f := chain(db, rowsOf("id INTEGER", "2", "1", "2"), stages.Lookup{}, created("named"))
		f.Add("names", table("names")).ConnectOutputTo(f.Stages().Get("s1").Set("keys", "id")).Reference()
		run(t, f)
		db.Want("SELECT * FROM named", "2,b; 1,a; 2,b")
	})
}

func TestParametersAreBound(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (name VARCHAR(40), m DECIMAL(5,2), d DATE)", `INSERT INTO t VALUES ('x'' OR ''1''=''1', 1.5, '2024-01-02'), ('$who', 9, '2024-01-01')`)
		for condition, want := range map[string]string{
			"name = ${who}":                "1.50",
			"name = '${who}'":              "1.50",
			"name = {$who} -- it's ${who}": "1.50",
			"name LIKE '%${part}%'":        "1.50",
			"name = '$who'":                "9.00",
			"m + 0 > $least":               "9.00",
			"d > ${since}":                 "1.50",
			"${none} IS NULL AND m < 2":    "1.50",
		} {
			got := &sink{}
			f := chain(db, query("SELECT m FROM t WHERE "+condition), got)
			f.AddParameter(schema.VarChar, "who", schema.Default("x' OR '1'='1"))
			f.AddParameter(schema.VarChar, "part", schema.Default("' OR"))
			f.AddParameter(schema.VarChar, "none")
			f.AddParameter(schema.Decimal, "least", schema.Scale(1), schema.Default("1.5"))
			f.AddParameter(schema.Date, "since", schema.Default("2024-01-01"))
			run(t, f)
			if got.String() != want {
				t.Errorf("%s: got %s, want %s", condition, got, want)
			}
		}
	})
}

func TestPasswordsWorkAndStayHidden(t *testing.T) {
	t.Setenv("TEST_PASSWORD", dbtest.Password)
	for _, dialect := range []string{"postgres", "mysql"} {
		db := dbtest.New(t, dialect)
		with := func(password string) *flow.Flow {
			return chain(db, query("SELECT 1 AS one"), stages.Copy{}).AddDatastore("db", dialect+"://"+dbtest.User+":"+password+"@"+db.Host+"/"+db.Name)
		}
		run(t, with("${env.TEST_PASSWORD}"))
		run(t, with(strings.Replace(dbtest.Password, "%", "%25", 1)))
		if _, err := with("${env.TEST_PASSWORD}").Marshal(); err != nil {
			t.Error(err)
		}
		wrong := with("hun/ter@2#")
		_, unsaved := wrong.Marshal()
		mentions(t, unsaved, "cannot save the password of datastore db")
		if message := fails(t, wrong, "cannot connect"); strings.Contains(message+unsaved.Error(), "hun") {
			t.Errorf("the password shows in %s", message)
		}
	}
}

func TestMistakes(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE orders (id INTEGER, name VARCHAR(9))")
		in := rowsOf(idAndName, "1|a")
		for want, f := range map[string]*flow.Flow{
			`there is no table order; did you mean "orders"?`: chain(db, table("order"), &sink{}),
			"create: true":                      chain(db, in, table("missing")),
			`unknown column "title"`:            chain(db, rowsOf("title VARCHAR"), table("orders")),
			"column id":                         chain(db, rowsOf("id DATE"), table("orders")),
			"two columns named":                 chain(db, query("SELECT id, id FROM orders"), &sink{}),
			"either a table or a query":         chain(db, database.Database{Datastore: "db"}, &sink{}),
			"keys have no effect":               chain(db, in, into("orders", "", "id")),
			`option keys: unknown column "key"`: chain(db, in, into("orders", database.Merge, "key")),
			`unknown parameter "x"`:             chain(db, query("SELECT ${x}"), &sink{}),
			`unknown datastore "bd"`:            chain(db, database.Database{Datastore: "bd", Table: "orders"}, &sink{}),
			"must start with sqlite:":           chain(db, in, table("orders")).AddDatastore("db", "store.db"),
			"query cannot change rows":          chain(db, query("DELETE FROM orders"), &sink{}),
		} {
			fails(t, f, want)
		}
	})
}

func TestTablesWithoutTransactionsAreRefused(t *testing.T) {
	t.Parallel()
	db := dbtest.New(t, "mysql")
	db.Exec("CREATE TABLE t (id INTEGER) ENGINE = MyISAM")
	fails(t, chain(db, rowsOf("id INTEGER", "1"), table("t")), "MyISAM has no transactions")
}

func TestReadingCreatesNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "typo.db")
	fails(t, chain(&dbtest.Database{URL: "sqlite:" + path}, query("SELECT 1"), &sink{}), "typo.db does not exist")
	if _, err := os.Stat(path); err == nil {
		t.Error("the file was created")
	}
}
