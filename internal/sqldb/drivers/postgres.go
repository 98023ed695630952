package drivers

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/penstock-etl/penstock/internal/dsn"
	"github.com/penstock-etl/penstock/internal/sqldb"
)

func init() {
	sqldb.Register(sqldb.Postgres, sqldb.Driver{Open: openPostgres, Refusal: postgresRefusal, Bulk: postgresBulk})
}

func openPostgres(u *dsn.URL) (*sql.DB, error) {
	// The password stays out of the text that the library would quote in an error.
	plain := url.URL{Scheme: "postgres", Host: u.Host, Path: "/" + u.Path, RawQuery: strings.ReplaceAll(u.Options.Encode(), "+", "%20")}
	if u.User != "" {
		plain.User = url.User(u.User)
	}
	config, err := pgx.ParseConfig(plain.String())
	if err != nil {
		return nil, err
	}
	if u.Password != "" {
		config.Password = u.Password
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	// A cached plan would fail after a job's script had altered its table.
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, 256<<10), w) // the library would read 8 KB at a time
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	for name, value := range map[string]string{"timezone": "UTC", "application_name": "penstock"} {
		if !strings.Contains(strings.ToLower(plain.RawQuery), name) {
			config.RuntimeParams[name] = value
		}
	}
	return stdlib.OpenDB(*config), nil
}

func postgresRefusal(err error) string {
	e, ok := errors.AsType[interface {
		error
		SQLState() string
	}](err)
	const raisedByTrigger, viewCheck, tooLarge = "P0001", "44000", "54000"
	if !ok {
		return ""
	}
	if state := e.SQLState(); !isAboutData(state) && state != raisedByTrigger && state != viewCheck && state != tooLarge {
		return ""
	}
	if own, ok := errors.AsType[*pgconn.PgError](err); ok {
		return strings.TrimSuffix(own.Message+": "+own.Detail, ": ")
	}
	return e.Error()
}

// postgres is a connection that the caller has to itself.
type postgres struct{ conn *pgx.Conn }

func postgresBulk(conn *sql.Conn) (bulk sqldb.Bulk) {
	_ = conn.Raw(func(inner any) error {
		if own, ok := inner.(*stdlib.Conn); ok {
			bulk = postgres{own.Conn()}
		}
		return nil
	})
	return bulk
}

// describe returns the columns of a query without running it.
func (p postgres) describe(ctx context.Context, query string) ([]sqldb.Column, error) {
	described, err := p.conn.PgConn().Prepare(ctx, "", query, nil)
	if err != nil {
		return nil, err
	}
	if len(described.Fields) == 0 {
		return nil, sqldb.ErrNoColumns
	}
	names := make([]string, len(described.Fields))
	for i, f := range described.Fields {
		names[i] = fmt.Sprintf("format_type(%d, %d)", f.DataTypeOID, f.TypeModifier)
	}
	found := p.conn.PgConn().ExecParams(ctx, "SELECT "+strings.Join(names, ", "), nil, nil, nil, nil).Read()
	if found.Err != nil {
		return nil, found.Err
	}
	columns := make([]sqldb.Column, len(names))
	for i, f := range described.Fields {
		columns[i] = sqldb.Postgres.Describe(f.Name, string(found.Rows[0][i]))
	}
	return columns, nil
}
