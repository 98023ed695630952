package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/sqldb"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// File mappings are flows between Database and Sequential File stages, so they
// stream, check every value and commit as any flow does.

func addTable(f *flow.Flow, name string, options job.PythonOptions, m job.FileMapping) *stage.Stage {
	table := f.AddStage("Database", name).Set("datastore", option.Literal(options.Datastore))
	if m.Query != "" {
		return table.Set("query", m.Query)
	}
	return table.Set("table", option.Literal(m.Table))
}

func addFile(f *flow.Flow, name, path string) *stage.Stage {
	// Left to itself, the stage could take the semicolons in a lone column for delimiters.
	return f.AddStage("Sequential File", name).Set("path", option.Literal(path)).Set("delimiter", ",")
}

// exportFlow returns the flow that writes a step's inputs to its folder.
func exportFlow(options job.PythonOptions, dir string, variables stage.Variables) *flow.Flow {
	f := flow.New("inputs")
	for _, v := range variables { // for the queries
		f.Parameters = append(f.Parameters, &flow.Parameter{Field: *v.Field.Downstream()})
	}
	for _, m := range options.Inputs {
		f.Chain(addTable(f, "for "+m.Filename, options, m), addFile(f, m.Filename, filepath.Join(dir, m.Filename)))
	}
	return f
}

// importFlow returns the flow that loads a step's outputs, or nil if there is nothing to load.
func (t *thread) importFlow(ctx context.Context, s *job.Step, options job.PythonOptions, dir string) (*flow.Flow, error) {
	f := flow.New("outputs")
	for i, m := range options.Outputs {
		path := filepath.Join(dir, m.Filename)
		fields, err := columnsOf(ctx, path)
		if err == nil && fields == nil && m.Mode == "replace" {
			err = errors.New("the file is empty; to empty the table, write the header line")
		}
		if err == nil && fields != nil {
			err = t.typeLikeTable(ctx, s, options.Datastore, m.Table, fields)
		}
		if err != nil {
			return nil, fmt.Errorf("output %s: %w", m.Filename, err)
		}
		if fields != nil { // a script that has no rows may well write no header
			name := fmt.Sprint("output ", i+1)
			table := addTable(f, name, options, m).Set("mode", cmp.Or(m.Mode, "insert")).Set("keys", m.Keys)
			addFile(f, "read "+name, path).ConnectOutputTo(table).SetSchema(fields).SetName(name)
		}
	}
	if len(f.Stages()) == 0 {
		return nil, nil
	}
	return f, nil
}

// typeLikeTable gives the fields the table's types, so that the file is read by
// those and not by what its values look like.
func (t *thread) typeLikeTable(ctx context.Context, s *job.Step, datastore, name string, fields *schema.Schema) error {
	session := t.pool.NewSession()
	defer session.Close()
	return inDatastore(ctx, session, s.Job, datastore, func(_ *sqldb.Session, store *sqldb.Store) error {
		table, err := session.Table(ctx, store, name)
		if err != nil {
			return err
		}
		for _, f := range fields.Fields {
			if column := table.Schema().Field(f.Name); column != nil && !column.Kind().IsVariable() {
				f.Type, f.Length, f.Scale, f.Unsigned, f.Timezone = column.Type, column.Length, column.Scale, column.Unsigned, column.Timezone
			}
		}
		return nil
	})
}

// columnsOf returns a file's columns as text. It returns nil if the file holds no more than a line end.
func columnsOf(ctx context.Context, path string) (*schema.Schema, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		written, _ := fs.Glob(os.DirFS(filepath.Dir(path)), "*")
		hint := strings.Replace(mistake.Hint(filepath.Base(path), written), "want one of", "its folder has", 1)
		return nil, errors.New("the script did not write it" + hint)
	} else if err != nil {
		return nil, err
	}
	if info.Size() <= int64(len("\r\n")) {
		if content, err := os.ReadFile(path); err != nil || strings.TrimSpace(string(content)) == "" {
			return nil, err
		}
	}
	f := flow.New("columns")
	rows := addFile(f, "read", path).ConnectOutputTo(f.AddStage("Copy", ""))
	found, err := Schema(ctx, f, rows.Name, Logger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, err
	}
	fields := schema.New()
	for _, name := range found.Names() {
		fields.AddField(schema.VarChar, name, schema.Nullable())
	}
	return fields, nil
}
