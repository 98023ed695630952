package sqldb

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/stage"
)

// A staging table is named after a lock that the run's transaction holds. One
// whose lock is free belongs to a run that has ended.
const (
	stagingPrefix            = "penstock_staging_"
	attemptColumn, rowColumn = "penstock_attempt", "penstock_row"
	// stagingPatience bounds the wait for locks that others hold.
	stagingPatience = time.Minute
)

// createStagingTable makes one beside the writer's table. That happens outside the
// transaction, so that tasks see it, and so without a look at a table that the transaction may have made or locked.
func (w *Writer) createStagingTable(env stage.Env) (quoted string, err error) {
	ctx, cancel := context.WithTimeout(env.Context(), stagingPatience)
	defer cancel()
	store, d, home := w.tx.Store, w.tx.Store.Dialect, w.table.home
	if err := w.refuseRules(env.Context()); err != nil {
		return "", err
	}
	if home == "" {
		if err := store.db.QueryRowContext(ctx, d.pick("", "", "SELECT current_schema()", "SELECT database()")).Scan(&home); err != nil {
			return "", err
		}
	}
	store.dropDeadStagingTables(ctx, home)

	lock := rand.Int64()
	take := fmt.Sprintf(d.pick("", "", "SELECT pg_advisory_xact_lock(%d)", "DO GET_LOCK('"+stagingPrefix+"%d', 0)"), lock)
	if err := w.tx.attempt(env.Context(), func() error { return w.tx.exec(env.Context(), take) }); err != nil {
		return "", err
	}
	quoted = d.stagingTable(home, lock)
	env.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), stagingPatience)
		defer cancel()
		if _, err := store.db.ExecContext(ctx, "DROP TABLE IF EXISTS "+quoted); err != nil {
			env.Log().Warn(fmt.Sprintf("the staging table %s is left for a later run to drop: %v", quoted, err))
		}
	})
	var columns strings.Builder
	for _, c := range w.columns {
		fmt.Fprintf(&columns, "%s %s NULL, ", d.Quote(c.Field.Name), c.declared)
	}
	// Under a looser collation an ENUM would take, and respell, a value that the table refuses.
	create := d.pick("", "",
		"CREATE UNLOGGED TABLE %s (%s%s BIGINT, %s BIGINT, PRIMARY KEY (%[3]s, %[4]s))",
		"CREATE TABLE %s (%s%s BIGINT, %s BIGINT, PRIMARY KEY (%[3]s, %[4]s)) ENGINE InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
	if _, err := store.db.ExecContext(ctx, fmt.Sprintf(create, quoted, &columns, attemptColumn, rowColumn)); err != nil {
		return "", err
	}
	return quoted, nil
}

// refuseRules fails for a table with rules, which the INSERT from a staging table would fire, and COPY does not.
func (w *Writer) refuseRules(ctx context.Context) error {
	if w.tx.Store.Dialect != Postgres || w.loaded != w.table.quoted {
		return nil
	}
	const query = "SELECT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = to_regclass($1::text) AND ev_type = '3')"
	var ruled bool
	if err := w.tx.tx.QueryRowContext(ctx, query, w.loaded).Scan(&ruled); err != nil || !ruled {
		return err
	}
	return fmt.Errorf("table %s has a rule on INSERT", w.table.Name)
}

func (d Dialect) stagingTable(home string, lock int64) string {
	return d.quoteAll([]string{home, fmt.Sprint(stagingPrefix, lock)}, ".")
}

// dropDeadStagingTables does what it can, since a leftover is no reason to fail this run.
func (s *Store) dropDeadStagingTables(ctx context.Context, home string) {
	isFree := s.Dialect.pick("", "", "SELECT pg_try_advisory_xact_lock(%d)", "SELECT IS_FREE_LOCK('"+stagingPrefix+"%d')")
	for _, lock := range s.stagingLocks(ctx, home) {
		if free := false; s.db.QueryRowContext(ctx, fmt.Sprintf(isFree, lock)).Scan(&free) == nil && free {
			_, _ = s.db.ExecContext(ctx, "DROP TABLE IF EXISTS "+s.Dialect.stagingTable(home, lock))
		}
	}
}

// stagingLocks returns those of the staging tables in a schema.
func (s *Store) stagingLocks(ctx context.Context, home string) (locks []int64) {
	query := "SELECT table_name FROM information_schema.columns WHERE column_name = '" + attemptColumn + "' AND table_schema = " + s.placeholder(1)
	rows, err := s.db.QueryContext(ctx, query, home)
	if err != nil {
		return nil
	}
	defer rows.Close()
	for name := ""; rows.Next() && rows.Scan(&name) == nil; {
		number, ours := strings.CutPrefix(name, stagingPrefix)
		if lock, err := strconv.ParseInt(number, 10, 64); ours && err == nil {
			locks = append(locks, lock)
		}
	}
	return locks
}
