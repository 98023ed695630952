package drivers

import (
	"database/sql"
	"errors"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"github.com/penstock-etl/penstock/internal/dsn"
	"github.com/penstock-etl/penstock/internal/sqldb"
)

func init() { sqldb.Register(sqldb.SQLite, sqldb.Driver{Open: openSQLite, Refusal: sqliteRefusal}) }

func openSQLite(u *dsn.URL) (*sql.DB, error) {
	options := maps.Clone(u.Options)
	given := strings.ToLower(options.Encode())
	for _, pragma := range [][2]string{{"busy_timeout", "30000"}, {"foreign_keys", "1"}, {"cache_size", "-32768"}} {
		if !strings.Contains(given, pragma[0]) {
			options.Add("_pragma", pragma[0]+"("+pragma[1]+")")
		}
	}
	// A transaction that began as a reader could not wait for the write lock.
	options.Set("_txlock", "immediate")
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(u.Path), "/"), RawQuery: options.Encode()}
	if u.Path == dsn.Memory {
		file.Opaque = dsn.Memory
	}
	db, err := sql.Open("sqlite", file.String())
	if err == nil && u.Path == dsn.Memory {
		db.SetMaxOpenConns(1) // each connection would have a database of its own
	}
	return db, err
}

var sqliteWrapping = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^constraint failed: | \(\d+\)$`) })

func sqliteRefusal(err error) string {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() & 0xff {
		case sqlitelib.SQLITE_CONSTRAINT, sqlitelib.SQLITE_MISMATCH, sqlitelib.SQLITE_TOOBIG:
			return sqliteWrapping().ReplaceAllString(e.Error(), "")
		}
	} else if strings.Contains(err.Error(), "constraint failed") { // another library's handle
		return err.Error()
	}
	return ""
}
