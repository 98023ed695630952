package database

import (
	"context"
	"errors"
	"fmt"

	"github.com/penstock-etl/penstock/internal/sqldb"
	"github.com/penstock-etl/penstock/stage"
)

// statements are those of the option before or after.
type statements struct {
	option string
	list   []sqldb.Statement
}

func parseStatements(p *stage.Planning, option string, written []string) (statements, error) {
	s := statements{option: option}
	for _, sql := range written {
		statement, err := sqldb.ParseQuery(sql, p.Variables)
		if err != nil && (p.Env != nil || !errors.As(err, new(sqldb.UnsetError))) {
			return s, fmt.Errorf("option %s: %w", option, err)
		}
		s.list = append(s.list, statement)
	}
	return s, nil
}

func (s statements) run(ctx context.Context, session *sqldb.Session, store *sqldb.Store) error {
	for _, statement := range s.list {
		if err := session.RunWithin(ctx, store, statement); err != nil {
			return fmt.Errorf("option %s: %w", s.option, err)
		}
	}
	return nil
}

// finishing is a consumer that does something once it has all its rows.
type finishing struct {
	stage.Consumer
	finish func(context.Context) error
}

func (f finishing) Finish(ctx context.Context, _ int) error { return f.finish(ctx) }
