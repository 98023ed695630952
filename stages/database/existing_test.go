//go:build unix

package database_test

import (
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/dbtest"
	"github.com/penstock-etl/penstock/stages/database"
)

func TestDateKeysMatchAsOtherProgramsSpellThem(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (d DATE, ts "+db.Pick("DATETIME", "TIMESTAMP", "DATETIME(6)")+", v INTEGER, PRIMARY KEY (d, ts))",
			`INSERT INTO t VALUES ('2024-01-01', '2024-01-01T10:00:00', 1), ('2024-01-02 00:00:00', '2024-01-02 10:00:00.500000', 2),
				('2024-01-02', '2024-01-02 10:00:00.500001', 3)`)
		const fields = "d DATE; ts TIMESTAMP; v INTEGER"
		rows := []string{"2024-01-01|2024-01-01 10:00:00|4", "2024-01-02|2024-01-02 10:00:00.5|5", "2024-01-02|2024-01-02 10:00:00|6"}
		run(t, chain(db, rowsOf(fields, rows...), into("t", database.Merge)))
		db.Want("SELECT v FROM t ORDER BY v", "3; 4; 5; 6")
		run(t, chain(db, rowsOf(fields, rows...), into("t", database.Delete)))
		db.Want("SELECT v FROM t", "3")
	})
}

func TestASourceChangesNoRows(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (id INTEGER)", "INSERT INTO t VALUES (1)")
		for _, sql := range []string{"-- drain\ndelete from t returning id", "WITH w AS (SELECT 1) DELETE FROM t RETURNING id"} {
			fails(t, chain(db, query(sql), &sink{}), "cannot change rows")
		}
		db.Want("SELECT id FROM t", "1")
	})
}

func TestPostgresTablesThatCopyWouldSpoilOrRefuse(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		if db.Dialect != "postgres" {
			return
		}
		db.Exec(`CREATE TABLE t (m MONEY, n NAME, c "char", wide NUMERIC(100,1))`, "CREATE VIEW v AS SELECT * FROM t")
		for _, target := range []string{"t", "v"} {
			f := chain(db, rowsOf("m DECIMAL(9,3); n VARCHAR; c VARCHAR; wide DECIMAL(9,2)",
				"1234.5|a|b|1.5", "1.005|a|b|1", "1|"+strings.Repeat("é", 32)+"|b|1", "1|a|bc|1", "1|a|b|1.25"), into(target, database.Replace))
			rejects := rejectsOf(f, "s1")
			run(t, f)
			same(t, strings.Count(rejects.String(), "would round or cut"), "4")
			same(t, read(t, db, table(target)), "1234.50|a|b|1.5")
		}
	})
}
