//go:build unix

// Package dbtest gives tests databases of their own: a SQLite file, and
// PostgreSQL and MariaDB servers started on loopback from the installed programs.
//
// A test is skipped where its server is not installed, unless the environment
// variable PENSTOCK_REQUIRE_SERVERS is set, and then it fails.
package dbtest

import (
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	_ "github.com/go-sql-driver/mysql" // the tests look at tables through their own connections
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"
)

// Password has the characters that mean something in a URL.
const Password = "p@ss:w/rd#?%41 &+x"

// Database is an empty database that belongs to one test.
type Database struct {
	// Dialect is sqlite, postgres or mysql.
	Dialect string
	// URL has the password percent-encoded.
	URL string
	// Host and Name locate a server's database.
	Host, Name string
	DB         *sql.DB

	t testing.TB
}

// Main runs a package's tests and stops the servers that they started.
func Main(m *testing.M) {
	code := m.Run()
	for _, s := range servers {
		s.stop()
	}
	os.Exit(code)
}

// Each runs a test on each of the three databases.
func Each(t *testing.T, test func(t *testing.T, db *Database)) {
	t.Parallel()
	for _, dialect := range []string{"sqlite", "postgres", "mysql"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			test(t, New(t, dialect))
		})
	}
}

var databases atomic.Int32

// New returns an empty database.
func New(t testing.TB, dialect string) *Database {
	t.Helper()
	d := &Database{Dialect: dialect, t: t}
	var err error
	if dialect == "sqlite" {
		path := filepath.Join(t.TempDir(), "store.db")
		d.URL = "sqlite:" + path
		d.DB, err = sql.Open("sqlite", path+"?_pragma=busy_timeout(10000)")
	} else {
		s := servers[dialect]
		s.require(t)
		d.Host, d.Name = s.address(), fmt.Sprint("test_", databases.Add(1))
		d.URL = (&url.URL{Scheme: dialect, User: url.UserPassword(User, Password), Host: d.Host, Path: d.Name}).String()
		if _, err = s.admin.Exec("CREATE DATABASE " + d.Name + s.createOptions); err == nil {
			d.DB, err = s.open(d.Name)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { d.DB.Close() })
	return d
}

// Pick returns the one of three values that is meant for this database.
func (d *Database) Pick(sqlite, postgres, mysql string) string {
	return map[string]string{"sqlite": sqlite, "postgres": postgres, "mysql": mysql}[d.Dialect]
}

// Exec runs statements, which must succeed. Names may be in double quotes in all three databases.
func (d *Database) Exec(statements ...string) {
	d.t.Helper()
	for _, statement := range statements {
		if _, err := d.DB.Exec(statement); err != nil {
			d.t.Fatalf("%s: %v", statement, err)
		}
	}
}

// Rows returns a query's result as "1,a; 2,NULL".
func (d *Database) Rows(query string) string {
	d.t.Helper()
	rows, err := d.DB.Query(query)
	if err != nil {
		d.t.Fatalf("%s: %v", query, err)
	}
	defer rows.Close()
	names, _ := rows.Columns()
	var lines []string
	for rows.Next() {
		cells, targets := make([]string, len(names)), make([]any, len(names))
		for i := range targets {
			targets[i] = &sql.NullString{}
		}
		if err := rows.Scan(targets...); err != nil {
			d.t.Fatal(err)
		}
		for i, target := range targets {
			cells[i] = "NULL"
			if cell := target.(*sql.NullString); cell.Valid {
				cells[i] = cell.String
			}
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	if err := rows.Err(); err != nil {
		d.t.Fatalf("%s: %v", query, err)
	}
	return strings.Join(lines, "; ")
}

// Want fails the test unless a query's result is as given, in the form of [Database.Rows].
func (d *Database) Want(query, want string) {
	d.t.Helper()
	if got := d.Rows(query); got != want {
		d.t.Errorf("%s:\n got %s\nwant %s", query, got, want)
	}
}

// CutConnections has the server end the connections that others have to this database.
func (d *Database) CutConnections() {
	d.t.Helper()
	d.DB.SetMaxIdleConns(0)
	if d.Dialect == "postgres" {
		d.Exec("SELECT pg_terminate_backend(pid, 100) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")
		return
	}
	for id := range strings.SplitSeq(d.Rows("SELECT id FROM information_schema.processlist WHERE db = database() AND id <> connection_id()"), "; ") {
		_, _ = d.DB.Exec("KILL CONNECTION " + id) // it may have ended by itself
	}
}
