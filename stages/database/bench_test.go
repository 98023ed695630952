//go:build unix

package database_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/dbtest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

var orderFields = []string{
	"order_id BIGINT", "customer_id BIGINT", "order_date DATE", "updated_at TIMESTAMP", "price DECIMAL(12,2) NULL",
	"quantity INTEGER NULL", "status VARCHAR", "region VARCHAR NULL", "comment VARCHAR NULL",
}

// BenchmarkBesideOwnClient loads the benchmark suite's orders.csv, named by
// PENSTOCK_ORDERS, and reads it back to CSV: with Penstock, and with the database's own client.
func BenchmarkBesideOwnClient(b *testing.B) {
	orders := os.Getenv("PENSTOCK_ORDERS")
	if orders == "" {
		b.Skip("set PENSTOCK_ORDERS to the path of orders.csv")
	}
	for _, dialect := range []string{"postgres", "sqlite", "mysql"} {
		b.Run(dialect, func(b *testing.B) {
			db, out := dbtest.New(b, dialect), filepath.Join(b.TempDir(), "out.csv")
			load := chain(db, stages.SequentialFile{Path: orders}, table("orders"))
			load.Links()[0].SetSchema(schema.Of(orderFields...))
			ownLoad, ownRead := ownClient(db, orders, out)
			const totals = "SELECT count(*), sum(order_id), round(sum(quantity)), round(sum(price)), min(updated_at) FROM orders"
			timed := func(unit string, do func() error) {
				began := time.Now()
				if err := do(); err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(time.Since(began).Seconds(), unit)
			}
			ours := func(f *flow.Flow) func() error {
				return func() error {
					_, err := runtime.Run(b.Context(), f, quiet)
					return err
				}
			}
			for b.Loop() {
				createOrders(db)
				timed("s/own-load", ownLoad)
				want := db.Rows(totals)
				createOrders(db)
				timed("s/load", ours(load))
				if got := db.Rows(totals); got != want { // which also warms the table for both readers
					b.Fatalf("loaded %s, want %s", got, want)
				}
				timed("s/own-read", ownRead)
				os.Remove(out)
				timed("s/read", ours(chain(db, table("orders"), stages.SequentialFile{Path: out})))
				if got, want := lineCount(b, out), lineCount(b, orders); got != want {
					b.Fatalf("read %d lines, want %d", got, want)
				}
			}
		})
	}
}

func createOrders(db *dbtest.Database) {
	db.Exec("DROP TABLE IF EXISTS orders", "CREATE TABLE orders (order_id BIGINT, customer_id BIGINT, order_date DATE, updated_at "+
		db.Pick("TIMESTAMP", "TIMESTAMP", "DATETIME")+", price DECIMAL(12,2), quantity INTEGER, status TEXT, region TEXT, comment TEXT)"+
		db.Pick("", " WITH (autovacuum_enabled = false)", ""), db.Pick("VACUUM", "CHECKPOINT", "DO 0"))
}

func ownClient(db *dbtest.Database, in, out string) (load, read func() error) {
	host, port, _ := net.SplitHostPort(db.Host)
	client := func(statement string, toFile bool) func() error {
		return func() error {
			arguments := map[string][]string{
				"sqlite":   {"sqlite3", "-csv", strings.TrimPrefix(db.URL, "sqlite:"), statement},
				"postgres": {"psql", "-X", "-h", host, "-p", port, "-U", dbtest.User, db.Name, "-c", statement},
				"mysql":    {"mariadb", "--no-defaults", "--local-infile", "--quick", "-h", host, "-P", port, "-u", dbtest.User, db.Name, "-e", statement},
			}[db.Dialect]
			command := exec.Command(arguments[0], arguments[1:]...)
			command.Env, command.Stderr = append(os.Environ(), "PGPASSWORD="+dbtest.Password, "MYSQL_PWD="+dbtest.Password), os.Stderr
			if toFile {
				file, err := os.Create(out)
				if err != nil {
					return err
				}
				defer file.Close()
				command.Stdout = file
			}
			return command.Run()
		}
	}
	const all = "SELECT * FROM orders"
	return client(db.Pick(".import --skip 1 '"+in+"' orders", `\copy orders FROM '`+in+`' CSV HEADER`,
			"LOAD DATA LOCAL INFILE '"+in+`' INTO TABLE orders FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' IGNORE 1 LINES`), false),
		client(db.Pick(all, `\copy orders TO '`+out+`' CSV HEADER`, all), db.Dialect != "postgres")
}

func lineCount(b *testing.B, path string) int {
	content, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	return bytes.Count(content, []byte("\n"))
}

// BenchmarkRefusedRows loads a table with a primary key from rows of which some repeat a key.
func BenchmarkRefusedRows(b *testing.B) {
	const rows = 100_000
	for _, dialect := range []string{"postgres", "sqlite", "mysql"} {
		for _, oneIn := range []int{rows, 1000, 100} {
			b.Run(fmt.Sprint(dialect, "/one in ", oneIn), func(b *testing.B) {
				db := dbtest.New(b, dialect)
				f := chain(db, numbered(idAndName, rows, func(i int) string {
					if i%oneIn == oneIn/2 {
						i = 0
					}
					return fmt.Sprint(i, "|some name")
				}), table("t"))
				rejects := rejectsOf(f, "s1")
				for b.Loop() {
					rejects.rows = nil
					db.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id INTEGER PRIMARY KEY, name VARCHAR(20))")
					if _, err := runtime.Run(b.Context(), f, quiet); err != nil || len(rejects.rows) != rows/oneIn {
						b.Fatalf("got %v and %d rejects", err, len(rejects.rows))
					}
				}
			})
		}
	}
}
