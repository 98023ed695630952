package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"

	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/stage"
)

// Session is one run's use of a pool. Its methods are called by one goroutine at a time.
type Session struct {
	// Wrote says that Run has been given a statement that may write.
	Wrote bool

	pool    *Pool
	hasTurn bool
	sources []*Source
	txs     []*Tx
	enlist  func(stage.Transaction)
}

// NewSession returns a session, which the caller must close.
func (p *Pool) NewSession() *Session { return &Session{pool: p} }

type (
	poolKey    struct{}
	sessionKey struct{}
)

// UsePool makes a run take its stores from a pool that outlives it.
func UsePool(env stage.Env, pool *Pool) {
	_, _ = env.Shared(poolKey{}, func() (any, error) { return pool, nil })
}

// SessionOf returns the session that the stages of a run share. Its transactions commit with the run.
func SessionOf(env stage.Env) *Session {
	session, _ := env.Shared(sessionKey{}, func() (any, error) {
		pool, _ := env.Shared(poolKey{}, func() (any, error) {
			own := &Pool{}
			env.Cleanup(own.Close)
			return own, nil
		})
		s := &Session{pool: pool.(*Pool), enlist: env.Enlist}
		env.Cleanup(s.Close)
		return s, nil
	})
	return session.(*Session)
}

// Open returns a datastore's store.
func (s *Session) Open(ctx context.Context, name string, where stage.Datastore) (*Store, error) {
	store, err := s.pool.open(ctx, name, where)
	if err != nil || store.Dialect != SQLite || s.hasTurn {
		return store, err
	}
	select {
	case s.pool.turn <- struct{}{}:
		s.hasTurn = true
		return store, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Transactions returns those that have begun, in that order.
func (s *Session) Transactions() []*Tx { return s.txs }

// Transaction returns the session's transaction on a store, or nil.
func (s *Session) Transaction(store *Store) *Tx {
	if i := slices.IndexFunc(s.txs, func(tx *Tx) bool { return tx.Store == store }); i >= 0 {
		return s.txs[i]
	}
	return nil
}

// Begin returns the session's one transaction on a store.
func (s *Session) Begin(ctx context.Context, store *Store) (*Tx, error) {
	if tx := s.Transaction(store); tx != nil {
		return tx, nil
	}
	// A reader of a SQLite file would lock the writer out, so it reads ahead to its end.
	for _, source := range s.sources {
		if source.store.Dialect == SQLite && store.Dialect == SQLite && (source.store.file == store.file || source.store.borrowed || store.borrowed) {
			if err := source.readAhead(); err != nil {
				return nil, err
			}
		}
	}
	conn, err := store.connect(ctx)
	if err != nil {
		return nil, err
	}
	// Only Commit and Abort end the transaction, so that a cancelled run cannot race its own commit.
	inner, err := conn.BeginTx(context.WithoutCancel(ctx), store.txOptions())
	if err != nil {
		store.release(conn)
		return nil, err
	}
	tx := &Tx{Store: store, conn: conn, tx: inner}
	s.txs = append(s.txs, tx)
	if s.enlist != nil {
		s.enlist(tx)
	}
	return tx, nil
}

// txOptions lets a MySQL transaction use a table that was created beside it.
func (s *Store) txOptions() *sql.TxOptions {
	if s.Dialect == MySQL {
		return &sql.TxOptions{Isolation: sql.LevelReadCommitted}
	}
	return nil
}

// Close undoes what was not committed and frees the session's connections.
func (s *Session) Close() {
	for _, source := range s.sources {
		source.Close()
	}
	for _, tx := range s.txs {
		tx.Abort()
	}
	s.sources, s.txs = nil, nil
	if s.hasTurn {
		<-s.pool.turn
		s.hasTurn = false
	}
}

// querier runs SQL, in a transaction or outside one.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// with calls do on the session's transaction if it has one, or else on a connection of its own.
func (s *Session) with(ctx context.Context, store *Store, do func(querier) error) error {
	if tx := s.Transaction(store); tx != nil {
		return tx.attempt(ctx, func() error { return do(tx.tx) })
	}
	conn, err := store.connect(ctx)
	if err != nil {
		return err
	}
	defer store.release(conn)
	return do(conn)
}

// Tx is a transaction that the writers of one run share.
type Tx struct {
	Store *Store

	mu   sync.Mutex // held by the writer that is using the connection
	conn *sql.Conn
	tx   *sql.Tx
	done bool
	// undo removes what MySQL created outside the transaction.
	undo []string
	// finish removes the scratch tables.
	finish  []string
	scratch int
}

func (tx *Tx) exec(ctx context.Context, statement string) error {
	return disk.Do("execute", tx.Store.file, func() error {
		_, err := tx.tx.ExecContext(ctx, statement)
		return err
	})
}

// These set, drop and go back to the point before an attempt.
const (
	savepoint = "SAVEPOINT penstock"
	release   = "RELEASE " + savepoint
	rollBack  = "ROLLBACK TO " + savepoint
)

// brokenError is a failure after which the transaction cannot go on, whatever its cause.
type brokenError struct{ error }

// attempt runs do so that, if it fails, the transaction is as it was.
func (tx *Tx) attempt(ctx context.Context, do func() error) error {
	if tx.Store.Dialect == Standard {
		return do()
	}
	if err := tx.exec(ctx, savepoint); err != nil {
		return err
	}
	if err := do(); err != nil {
		return tx.stepBack(ctx, err)
	}
	return tx.exec(ctx, release)
}

func (tx *Tx) stepBack(ctx context.Context, cause error) error {
	statements := []string{rollBack, release}
	if tx.Store.Dialect == Postgres {
		statements = []string{rollBack + "; " + release}
	}
	for _, statement := range statements {
		if tx.exec(ctx, statement) != nil {
			return brokenError{cause}
		}
	}
	return cause
}

// Prepare checks the deferred constraints, and that the connection is still there.
func (tx *Tx) Prepare(ctx context.Context) error {
	statements := tx.finish
	switch tx.Store.Dialect {
	case Postgres:
		statements = append(statements, "SET CONSTRAINTS ALL IMMEDIATE")
	case MySQL:
		statements = append(statements, "DO 0")
	}
	for _, statement := range statements {
		if err := tx.exec(ctx, statement); err != nil {
			return In(tx.Store.Name, err)
		}
	}
	tx.finish = nil
	return nil
}

// Commit makes the changes take effect.
func (tx *Tx) Commit(context.Context) error {
	tx.done = true
	defer tx.Store.release(tx.conn)
	if err := disk.Do("commit", tx.Store.file, tx.tx.Commit); err != nil {
		_ = tx.tx.Rollback() // frees the connection, if the commit was never sent
		discard(tx.conn)
		return In(tx.Store.Name, fmt.Errorf("cannot commit: %w", err))
	}
	return nil
}

// Abort undoes the changes, unless they were committed.
func (tx *Tx) Abort() {
	if tx.done {
		return
	}
	tx.done = true
	// Scratch tables outlive a rollback in MySQL, but not the connection.
	if err := tx.tx.Rollback(); err != nil && tx.Store.Dialect != SQLite || tx.Store.Dialect == MySQL {
		discard(tx.conn)
	}
	tx.Store.release(tx.conn)
	for _, statement := range tx.undo {
		_, _ = tx.Store.db.Exec(statement) // at worst an empty table stays
	}
}
