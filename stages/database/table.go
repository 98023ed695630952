package database

import (
	"context"
	"database/sql"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/internal/sqldb"
	"github.com/penstock-etl/penstock/stage"
)

// Describe returns the data definition of a table or view in the database at a
// URL. A column whose type Penstock lacks, or that has none, is a VARCHAR.
func Describe(ctx context.Context, url, table string) (*datadef.Definition, error) {
	return describe(ctx, stage.Datastore{URL: url}, table)
}

// DescribeIn is like [Describe] for a database that is open.
func DescribeIn(ctx context.Context, db *sql.DB, table string) (*datadef.Definition, error) {
	return describe(ctx, stage.Datastore{DB: db}, table)
}

func describe(ctx context.Context, where stage.Datastore, name string) (*datadef.Definition, error) {
	var pool sqldb.Pool
	defer pool.Close()
	session := pool.NewSession()
	defer session.Close()
	store, err := session.Open(ctx, "", where)
	if err != nil {
		return nil, err
	}
	table, err := session.Table(ctx, store, name)
	if err != nil {
		return nil, err
	}
	return &datadef.Definition{Name: name, Schema: *table.Schema()}, nil
}

// DDL returns the CREATE TABLE statement for a definition, in the dialect
// sqlite, postgres, mysql or standard. It is what the option create runs.
func DDL(d *datadef.Definition, dialect string) (string, error) {
	known, err := sqldb.ParseDialect(dialect)
	if err != nil {
		return "", err
	}
	if err := d.Validate(); err != nil {
		return "", err
	}
	return known.CreateTable(d.Name, d.Fields) + ";\n", nil
}
