package sqldb

import (
	"context"
	"errors"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// NotesTable holds a note for each job: its state, which commits with its loads.
const NotesTable = "penstock_job_state"

// boundText returns a piece that binds text.
func boundText(value string) Piece {
	v := &stage.Variable{Field: &schema.Field{Type: schema.VarChar}, Value: batch.NewColumn(schema.KindText)}
	v.Value.AppendText(value)
	return Piece{Value: v}
}

// ReadNote returns a job's note, or nil.
func (s *Session) ReadNote(ctx context.Context, store *Store, job string) (*string, error) {
	table, err := s.Table(ctx, store, NotesTable)
	if errors.As(err, new(NoTableError)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	quote := store.Dialect.Quote
	return s.Run(ctx, store, Statement{{SQL: "SELECT " + quote("state") + " FROM " + table.quoted + " WHERE " + quote("job") + " = "}, boundText(job)}, false)
}

// WriteNote replaces a job's note, or removes it if the new one is nil, in the session's transaction.
func (s *Session) WriteNote(ctx context.Context, store *Store, job string, note *string) error {
	table, err := s.Table(ctx, store, NotesTable)
	if errors.As(err, new(NoTableError)) {
		table, err = s.CreateTable(ctx, store, NotesTable, schema.Of("job VARCHAR(255) KEY", "state VARCHAR").Fields)
	}
	if err != nil {
		return err
	}
	statements := []Statement{{{SQL: "DELETE FROM " + table.quoted + " WHERE " + store.Dialect.Quote("job") + " = "}, boundText(job)}}
	if note != nil {
		statements = append(statements, Statement{{SQL: "INSERT INTO " + table.quoted + " VALUES ("}, boundText(job), {SQL: ", "}, boundText(*note), {SQL: ")"}})
	}
	for _, statement := range statements {
		if _, err := s.Run(ctx, store, statement, true); err != nil {
			return err
		}
	}
	return nil
}
