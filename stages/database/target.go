package database

import (
	"context"
	"errors"
	"fmt"

	"github.com/penstock-etl/penstock/internal/sqldb"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// target is a stage that writes, in one run. It begins only as the stages start, when every source has its snapshot.
type target struct {
	Database
	*stage.Planning
	session *sqldb.Session
	store   *sqldb.Store
	// fields are those of a table that has to be created.
	fields        *schema.Schema
	before, after statements
}

func (t target) start() (stage.Operator, error) {
	writer, err := t.begin()
	return t.operator(func() (stage.Processor, error) { return writer.NewProcessor(len(t.Rejects) > 0) }), sqldb.In(t.Datastore, err)
}

func (t target) beginStaging() (*stage.Collector, error) {
	writer, err := t.begin()
	if err != nil {
		return nil, sqldb.In(t.Datastore, err)
	}
	staging, brief, err := writer.Stage(t.Env, len(t.Rejects) > 0)
	return &stage.Collector{Brief: brief, Collect: staging.Collect, Replay: t.operator(staging.NewProcessor)}, err
}

func (t target) startShare(folder string, brief []byte) (stage.Operator, error) {
	return t.session.NewShare(t.Env, t.store, t.Inputs[0].Schema, folder, brief)
}

func (t target) operator(newProcessor func() (stage.Processor, error)) stage.Operator {
	return finishing{
		stage.ConsumerFunc(func(int) (stage.Processor, error) { return newProcessor() }),
		func(ctx context.Context) error { return sqldb.In(t.Datastore, t.after.run(ctx, t.session, t.store)) },
	}
}

func (t target) begin() (*sqldb.Writer, error) {
	ctx := t.Env.Context()
	if err := t.before.run(ctx, t.session, t.store); err != nil {
		return nil, err
	}
	table, err := t.session.Table(ctx, t.store, t.Table)
	if missing := errors.As(err, new(sqldb.NoTableError)); missing && t.Create {
		table, err = t.session.CreateTable(ctx, t.store, t.Table, t.fields.Fields)
	} else if missing {
		err = fmt.Errorf("%w (create: true would make it)", err)
	}
	if err != nil {
		return nil, err
	}
	writer, err := t.session.NewWriter(ctx, t.store, table, t.Inputs[0].Schema, t.Mode, t.Keys)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Table, err)
	}
	return writer, nil
}
