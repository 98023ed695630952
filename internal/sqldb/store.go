package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/penstock-etl/penstock/internal/dsn"
	"github.com/penstock-etl/penstock/stage"
)

// Driver is what a dialect needs of the library that speaks to its database.
type Driver struct {
	// Open returns a handle, and need not connect.
	Open func(u *dsn.URL) (*sql.DB, error)
	// Refusal returns the reason if an error means that the database will not
	// take some row, and "" if it means anything else.
	Refusal func(err error) string
	// Bulk, if set, returns a faster way than SQL to move rows over a
	// connection, or nil if the connection is another library's.
	Bulk func(conn *sql.Conn) Bulk
}

// Bulk is a database's own protocol for many rows.
type Bulk interface {
	// Query starts a statement and returns its rows.
	Query(ctx context.Context, text string, args []any) (Rows, error)
	// Loader returns what adds rows to the columns of a table, whose name is quoted.
	Loader(table string, columns []Column) Loader
}

var drivers = map[Dialect]Driver{}

// Register provides the driver of a dialect. Call it from an init function.
func Register(d Dialect, driver Driver) { drivers[d] = driver }

// Pool keeps stores open, so that names for one database share one. The zero
// value is ready for use, and it is safe for concurrent use.
type Pool struct {
	mu     sync.Mutex
	stores map[any]*Store
	// turn is held by the session that uses SQLite, which has one writer at a
	// time and whose readers hold up a writer.
	turn chan struct{}
}

// Store is an open database.
type Store struct {
	Dialect Dialect
	// Name is the datastore's name when it was first opened.
	Name string

	db       *sql.DB
	borrowed bool
	file     string
	numbered string
}

func (p *Pool) open(ctx context.Context, name string, where stage.Datastore) (*Store, error) {
	var key any = where.DB
	var u *dsn.URL
	if where.DB == nil {
		var err error
		if u, err = dsn.Parse(where.URL, where.Dir); err != nil {
			return nil, err
		}
		key = u.String() + "?" + u.Options.Encode()
		if u.Path == dsn.Memory {
			key = name
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.stores[key]; s != nil {
		return s, nil
	}
	s := &Store{Name: name, db: where.DB, borrowed: u == nil}
	var err error
	if s.borrowed {
		s.Dialect, err = detect(ctx, s.db)
	} else {
		err = s.dial(u)
	}
	if err != nil {
		return nil, err
	}
	s.numbered = numberedMark(s.Dialect, s.db)
	if p.stores == nil {
		p.stores, p.turn = map[any]*Store{}, make(chan struct{}, 1)
	}
	p.stores[key] = s
	return s, nil
}

func (s *Store) dial(u *dsn.URL) (err error) {
	s.Dialect = Dialect(u.Scheme)
	open := drivers[s.Dialect].Open
	if open == nil {
		return errors.New(`a database URL needs import _ "github.com/penstock-etl/penstock/stages/database"`)
	}
	if s.Dialect == SQLite && u.Path != dsn.Memory {
		s.file = u.Path
	}
	s.db, err = open(u)
	return err
}

// Close closes the stores, but for the handles that a program passed in.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.stores {
		if !s.borrowed {
			s.db.Close()
		}
	}
	clear(p.stores)
}

// missingFile returns an error if the store is a file that does not exist,
// which connecting would create.
func (s *Store) missingFile() error {
	if _, err := os.Stat(s.file); s.file != "" && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the file %s does not exist", s.file)
	}
	return nil
}

// Error is a failure in a datastore.
type Error struct {
	Datastore string
	Err       error
}

func (e Error) Error() string { return "datastore " + e.Datastore + ": " + e.Err.Error() }
func (e Error) Unwrap() error { return e.Err }

// In says in which datastore an error, which may be nil, came about.
func In(datastore string, err error) error {
	if err == nil {
		return nil
	}
	return Error{datastore, err}
}

// ConnectionError is a failure to reach a database at all.
type ConnectionError struct{ Err error }

func (e ConnectionError) Error() string { return "cannot connect: " + e.Err.Error() }
func (e ConnectionError) Unwrap() error { return e.Err }

// mysqlSession makes the server refuse what it would otherwise cut or replace,
// and wait for a reader that a slow stage holds up.
const mysqlSession = `SET SESSION time_zone = '+00:00', net_write_timeout = 86400,
	sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO')`

func (s *Store) connect(ctx context.Context) (*sql.Conn, error) {
	if s.missingFile() != nil { // only a writer comes this far
		if err := os.MkdirAll(filepath.Dir(s.file), 0o777); err != nil {
			return nil, ConnectionError{err}
		}
	}
	conn, err := s.db.Conn(ctx)
	if err == nil && s.Dialect == MySQL {
		if _, err = conn.ExecContext(ctx, mysqlSession); err != nil {
			discard(conn)
		}
	}
	if err != nil {
		return nil, ConnectionError{err}
	}
	return conn, nil
}

// release gives a connection back. A program's own pool does not get one whose settings were changed.
func (s *Store) release(conn *sql.Conn) {
	if s.borrowed && s.Dialect == MySQL {
		discard(conn)
	}
	conn.Close()
}

// discard closes a connection for good, instead of returning it to its pool.
func discard(conn *sql.Conn) { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }

func (s *Store) bulk(conn *sql.Conn) Bulk {
	if bulk := drivers[s.Dialect].Bulk; bulk != nil {
		return bulk(conn)
	}
	return nil
}

// fewConnections reports whether a reader that kept its connection could starve another.
func (s *Store) fewConnections() bool { return s.db.Stats().MaxOpenConnections > 0 }
