//go:build unix

package database_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/internal/dbtest"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages/database"
)

func TestValuesSurviveACreatedTable(t *testing.T) {
	wide := strings.Repeat("9", 40) + "." + strings.Repeat("1", 36)
	cases := map[string][]string{
		"BIT":                      {"0", "1"},
		"TINYINT":                  {"-128", "127"},
		"TINYINT UNSIGNED":         {"255"},
		"SMALLINT":                 {"-32768"},
		"INTEGER UNSIGNED":         {"4294967295"},
		"BIGINT":                   {"-9223372036854775808", "9223372036854775807"},
		"BIGINT UNSIGNED":          {"0", "18446744073709551615", "9223372036854775809"},
		"REAL":                     {"0.1", "16777215", "1.2345678e-30"},
		"DOUBLE":                   {"0.1", "1.7976931348623157e+308", "-5e-324", "0.30000000000000004"},
		"DECIMAL(12,2)":            {"0.00", "-0.01", "9999999999.99", "10000.00"},
		"DECIMAL(18,0)":            {"999999999999999999", "-100000000"},
		"DECIMAL(18,17)":           {"9.99999999999999999", "0.00000000000000001"},
		"DECIMAL(30,10)":           {"98765432109876543210.0123456789", "-0.0000000001"},
		"DECIMAL(76,36)":           {wide, "-" + wide},
		"DATE":                     {"0001-01-01", "9999-12-31", "1582-10-10"},
		"TIME":                     {"00:00:00", "23:59:59.999999"},
		"TIME WITH TIME ZONE":      {"10:00:00.500000+00:00"},
		"TIMESTAMP":                {"0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"},
		"TIMESTAMP WITH TIME ZONE": {"0001-01-01 00:00:00+00:00", "2024-03-31 01:30:00+00:00"},
		"VARCHAR":                  {"", " ", "007", "tab\tline\r\n\\N 'q' \"d\" \\ 😀", "null"},
		"CHAR(3)":                  {"é  ", "   "},
		"VARBINARY":                {"", "00ff5c00"},
		"BINARY(2)":                {"0100"},
	}
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		n := 0
		for typeName, values := range cases {
			n++
			name := fmt.Sprint("t", n)
			values := append(values[:len(values):len(values)], "NULL")
			in := numbered("id INTEGER; v "+typeName+" NULL", len(values), func(i int) string { return fmt.Sprint(i, "|", values[i]) })
			want := &sink{}
			run(t, chain(db, in, want))
			run(t, chain(db, in, created(name)))
			for _, source := range []database.Database{table(name), query("SELECT * FROM " + name + " WHERE id >= ${least} ORDER BY id")} {
				got := &sink{}
				f := chain(db, source, got)
				f.AddParameter(schema.Integer, "least", schema.Default(0))
				f.Links()[0].SetSchema(in.fields)
				run(t, f)
				same(t, got, want.String())
			}
			if db.Dialect != "sqlite" {
				direct := read(t, db, table(name)).String()
				same(t, staged(t, spread(db, in, into(name, database.Replace))), fmt.Sprint(len(values)))
				same(t, read(t, db, table(name)), direct)
			}
		}
	})
}

func TestRandomDecimals(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		random := rand.New(rand.NewPCG(1, 2))
		digits := func(n int) (text string) {
			for range n {
				text += string("0001234599"[random.IntN(10)])
			}
			return text
		}
		for scale := 1; scale <= 9; scale += 2 {
			precision := scale + 9
			in := numbered(fmt.Sprintf("v DECIMAL(%d,%d)", precision, scale), 200, func(int) string {
				return []string{"1", "-7"}[random.IntN(2)] + digits(random.IntN(9)) + "." + digits(scale)
			})
			name := fmt.Sprint("t", scale)
			run(t, chain(db, in, created(name)))
			same(t, read(t, db, table(name)), in.String())
			if db.Dialect != "sqlite" {
				db.Want("SELECT v FROM "+name, in.String())
			}
		}
	})
}

func TestSchemaComesFromTheDatabase(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(`CREATE TABLE "Order Items" ("select" BIGINT NOT NULL PRIMARY KEY, "a""b%s" VARCHAR(5), "x.y`+"`"+`?" DECIMAL(12,2) NOT NULL, d DATE)`,
			`INSERT INTO "Order Items" VALUES (1, 'x', 1.5, '2024-02-29')`)
		want := "(select BIGINT KEY, \"a\"\"b%s\" VARCHAR(5) NULL, x.y`? " + db.Pick("DECIMAL", "NUMERIC", "DECIMAL") + "(12,2), d DATE NULL)"
		d, err := database.Describe(t.Context(), db.URL, "Order Items")
		if err != nil {
			t.Fatal(err)
		}
		same(t, &d.Schema, want)

		d.Name = "copy"
		ddl, err := database.DDL(d, db.Dialect)
		if err != nil {
			t.Fatal(err)
		}
		db.Exec(ddl)
		var back *datadef.Definition
		if back, err = database.DescribeIn(t.Context(), db.DB, "COPY"); err != nil {
			t.Fatal(err)
		}
		same(t, &back.Schema, want)
		run(t, chain(db, table("Order Items"), into("copy", database.Merge)))
		same(t, read(t, db, table("copy")), "1|x|1.50|2024-02-29")
	})
}

func TestOpenTypesAreMeasured(t *testing.T) {
	t.Parallel()
	t.Run("postgres", func(t *testing.T) {
		db := dbtest.New(t, "postgres")
		huge := strings.Repeat("7", 100)
		db.Exec(`CREATE TABLE t (a NUMERIC, b NUMERIC, c NUMERIC(100,0), d NUMERIC)`,
			`INSERT INTO t VALUES (1.5, 'NaN', `+huge+`, NULL), (-123456789012345678901234567890123456789.125, 1.10, 1, NULL)`,
			`CREATE TABLE u (LIKE t)`)
		got := read(t, db, table("t"))
		same(t, got.fields, "(a NUMERIC(42,3) NULL, b VARCHAR NULL, c VARCHAR NULL, d NUMERIC(38,0) NULL)")
		same(t, got, "1.500|NaN|"+huge+"|NULL; -123456789012345678901234567890123456789.125|1.10|1|NULL")
		run(t, chain(db, table("t"), table("u")))
		db.Want("SELECT count(*) FROM (TABLE t EXCEPT TABLE u) d", "0")
	})
	t.Run("sqlite", func(t *testing.T) {
		db := dbtest.New(t, "sqlite")
		db.Exec(`CREATE TABLE t (a, b, c, d, n NUMERIC, m DECIMAL(5,2), s VARCHAR(2))`,
			`INSERT INTO t VALUES (NULL, 1, 1, x'00', 1, 0.1 + 0.2, 'long'), (2, 2.5, '007', NULL, 2.25, 3, NULL)`)
		got := read(t, db, query("SELECT *, count(*) OVER () AS total FROM t; -- all of it"))
		same(t, got.fields, "(a BIGINT NULL, b DOUBLE NULL, c VARCHAR NULL, d VARBINARY NULL, n NUMERIC(38,2) NULL, m DECIMAL(5,2) NULL, s VARCHAR NULL, total BIGINT NULL)")
		same(t, got, "NULL|1|1|00|1.00|0.30|long|2; 2|2.5|007|NULL|2.25|3.00|NULL|2")
	})
}

func TestForeignTypesTravelAsText(t *testing.T) {
	t.Parallel()
	db := dbtest.New(t, "postgres")
	db.Exec(`CREATE TYPE mood AS ENUM ('ok')`, `CREATE DOMAIN price AS NUMERIC(6,2)`,
		`CREATE TABLE t (u UUID, j JSONB, a INT[], m mood, i INTERVAL, p price, b BYTEA, s TEXT, f BOOL, x FLOAT8, n NUMERIC(5,1)[], k BIT(3))`,
		`INSERT INTO t VALUES ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": "\n"}', '{1,2}', 'ok', '1 day', 1.5, '\x5c00', E'\\.\t\n', true, 'NaN', '{1.5}', '101')`,
		`INSERT INTO t DEFAULT VALUES`, `CREATE TABLE u (LIKE t)`)
	run(t, chain(db, table("t"), table("u")))
	db.Want("SELECT u::text FROM (SELECT r AS u FROM u r) q", db.Rows("SELECT t::text FROM t"))
	same(t, staged(t, spread(db, table("t"), into("u", database.Replace))), "2")
	db.Want("SELECT u::text FROM (SELECT r AS u FROM u r) q", db.Rows("SELECT t::text FROM t"))
}

func TestValuesThatNoFieldHoldsAreRejected(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		bad := db.Pick("2023-02-30", "infinity", "0000-00-00")
		db.Exec("CREATE TABLE t (id INTEGER, d DATE)", "INSERT INTO t VALUES (1, '0001-01-01'), (2, '"+bad+"'), (3, NULL)")
		got := &sink{}
		f := chain(db, table("t"), got)
		mentions(t, fails(t, f, bad), "table t:2", "column d")
		got.rows = nil
		rejects := rejectsOf(f, "s0")
		run(t, f)
		same(t, got, "1|0001-01-01; 3|NULL")
		mentions(t, rejects, bad)
	})
}

func TestNothingIsRoundedOrCutOnTheWayIn(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (id INTEGER, m DECIMAL(5,2), at " + db.Pick("TIMESTAMP(0)", "TIMESTAMP(0)", "DATETIME") + ", s VARCHAR(2) NOT NULL)")
		f := chain(db, rowsOf("id INTEGER; m DECIMAL(9,3); at TIMESTAMP; s VARCHAR NULL",
			"1|1.250|2024-01-01 00:00:00|a", "2|1.255|2024-01-01 00:00:00|a", "3|1000|2024-01-01 00:00:00|a",
			"4|1|2024-01-01 00:00:00.5|a", "5|1|2024-01-01 00:00:00|NULL", "6|1|2024-01-01 00:00:00|ab "), table("t"))
		rejects := rejectsOf(f, "s1")
		run(t, f)
		db.Want("SELECT id, s FROM t", db.Pick("1,a; 6,ab ", "1,a", "1,a"))
		mentions(t, rejects, "column m", "whole seconds", "column s")
	})
}

func TestSQLiteDoesNotAlterNumbers(t *testing.T) {
	t.Parallel()
	db := dbtest.New(t, "sqlite")
	db.Exec("CREATE TABLE t (m DECIMAL(30,2), s STRING, f REAL)")
	f := chain(db, rowsOf("m DECIMAL(30,2); s VARCHAR; f DOUBLE",
		"123456789012345678.00|a|1", "12345678901234567890.12|a|1", "1|007|1", "1|a|NaN"), table("t"))
	rejects := rejectsOf(f, "s1")
	run(t, f)
	db.Want("SELECT m FROM t", "123456789012345678")
	same(t, len(rejects.rows), "3")
}

func TestADeclaredSchemaOutranksSQLitesHints(t *testing.T) {
	t.Parallel()
	db := dbtest.New(t, "sqlite")
	db.Exec("CREATE TABLE t (zoned TIMESTAMP, epoch TIMESTAMP, day DATE, m DECIMAL(5,2), unused DATE)",
		"INSERT INTO t VALUES ('2024-01-02 10:00:00+02:00', 1700000000, '23/01/2007', 1.005, 'never')")
	got := &sink{}
	f := chain(db, table("t"), got)
	fails(t, f, "it has a time zone")
	fields := f.Links()[0].CreateSchema().AddFields("zoned TIMESTAMP WITH TIME ZONE", "epoch BIGINT", "m DECIMAL(6,3)")
	fields.AddField(schema.Date, "d", schema.Source("day"), schema.Format("DD/MM/YYYY"))
	run(t, f)
	same(t, got, "2024-01-02 08:00:00+00:00|1700000000|1.005|2007-01-23")
}

func TestZonesAreInstants(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec("CREATE TABLE t (at " + db.Pick("TIMESTAMPTZ", "TIMESTAMPTZ", "TIMESTAMP NULL") + ")")
		run(t, chain(db, rowsOf("at TIMESTAMP WITH TIME ZONE", "2024-06-01 02:00:00+02:00"), table("t")))
		db.Want("SELECT "+db.Pick("unixepoch(at)", "extract(epoch FROM at)::bigint", "unix_timestamp(at)")+" FROM t", "1717200000")
		same(t, read(t, db, table("t")).fields, "(at TIMESTAMP WITH TIME ZONE NULL)")
		mentions(t, read(t, db, table("t")), "2024-06-01 00:00:00")
	})
}
