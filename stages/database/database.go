package database

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/penstock-etl/penstock/internal/sqldb"
	_ "github.com/penstock-etl/penstock/internal/sqldb/drivers" // the reason that this is a package of its own
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Database{}) }

// Mode says what the stage does with the rows that it is given.
type Mode = sqldb.Mode

// The modes.
const (
	// Insert adds the rows.
	Insert = sqldb.Insert
	// Replace empties the table first.
	Replace = sqldb.Replace
	// Merge updates the rows that have the same keys, and adds the others.
	Merge = sqldb.Merge
	// Delete removes the rows that have the same keys.
	Delete = sqldb.Delete
	// Update updates the rows that have the same keys, and passes over the others.
	Update = sqldb.Update
	// InsertNew adds the rows whose keys the table lacks, and passes over the others.
	InsertNew = sqldb.InsertNew
)

// Database reads a table or a query or, if it has an input, writes to a table.
type Database struct {
	Datastore string   `option:"datastore,required" help:"The name of the datastore."`
	Table     string   `option:"table" help:"The table or view, as name or schema.name. Put a name that has a dot in double quotes."`
	Query     string   `option:"query,verbatim" help:"The query to read instead of a table. A ${name} in it is sent as a bound value, never as text."`
	Mode      Mode     `option:"mode" default:"insert" choices:"insert,replace,merge,delete,update,insert_new" help:"Whether rows are added, replace all of the table's, update those with the same keys and are otherwise added, or remove those with the same keys. The last two are the halves of merge."`
	Keys      []string `option:"keys" help:"The columns that rows are matched on, in a mode that does so. They default to the table's primary key, or else the link's key fields."`
	Create    bool     `option:"create" help:"Whether a missing table is created, with the link's fields and the keys as its primary key."`
	Before    []string `option:"before,verbatim" help:"Statements to run first. A target runs them in its transaction. A source commits each at once, whatever becomes of the flow."`
	After     []string `option:"after,verbatim" help:"Statements to run after the last row is written, in the same transaction."`
}

// Info describes the stage type.
func (Database) Info() stage.Info {
	return stage.Info{
		Name:    "Database",
		Summary: "Reads a table or a query, or writes to a table, in SQLite, PostgreSQL, MySQL or any database/sql handle.",
		Doc: "With an input link it writes, and matches columns by name; otherwise it reads, with the schema that the database gives. " +
			"All that a flow writes to one datastore commits with the flow, or not at all. " +
			"A row that does not fit its columns, or that the database refuses, goes down the reject link.",
		Inputs: stage.Optional, Outputs: stage.Any, Rejects: stage.Optional,
	}
}

// Plan checks the options and, in a run, asks the database about the columns.
func (d Database) Plan(p *stage.Planning) (*stage.Plan, error) {
	if len(p.Inputs) == 0 {
		return d.planSource(p)
	}
	return d.planTarget(p)
}

// open returns the run's session and the stage's store.
func (d Database) open(env stage.Env) (*sqldb.Session, *sqldb.Store, error) {
	where, err := env.Datastore(d.Datastore)
	if err != nil {
		return nil, nil, err
	}
	session := sqldb.SessionOf(env)
	store, err := session.Open(env.Context(), d.Datastore, where)
	return session, store, sqldb.In(d.Datastore, err)
}

func (d Database) planSource(p *stage.Planning) (*stage.Plan, error) {
	switch {
	case len(p.Outputs) == 0:
		return nil, errors.New("it needs an input link to write, or an output link to read")
	case (d.Table == "") == (d.Query == ""):
		return nil, errors.New("want either a table or a query to read")
	case cmp.Or(d.Mode, Insert) != Insert || len(d.Keys)+len(d.After) > 0 || d.Create:
		return nil, errors.New("mode, keys, create and after are for writing, and the stage has no input link")
	}
	query, err := parseStatements(p, "query", []string{d.Query})
	if err != nil {
		return nil, err
	}
	before, err := parseStatements(p, "before", d.Before)
	if p.Env == nil || err != nil {
		return &stage.Plan{Outputs: p.EmitOnAll(nil)}, err
	}
	session, store, err := d.open(p.Env)
	if err != nil {
		return nil, err
	}
	for _, statement := range before.list {
		if _, err := session.Run(p.Env.Context(), store, statement, false); err != nil {
			return nil, sqldb.In(d.Datastore, fmt.Errorf("option before: %w", err))
		}
	}
	var source *sqldb.Source
	if d.Table != "" {
		source, err = session.ReadTable(p.Env, store, d.Table, declared(p.Outputs))
	} else {
		source, err = session.ReadQuery(p.Env, store, query.list[0], declared(p.Outputs))
	}
	if err != nil {
		return nil, sqldb.In(d.Datastore, err)
	}
	return &stage.Plan{
		Outputs: p.EmitOnAll(source.Schema()),
		Start:   func() (stage.Operator, error) { return producer{source, len(p.Outputs)}, nil },
	}, nil
}

func declared(outputs []stage.Port) sqldb.Declared {
	d := sqldb.Declared{Complete: true}
	for _, output := range outputs {
		if output.Schema == nil {
			d.Complete = false
		} else {
			d.Fields = append(d.Fields, output.Schema.Fields...)
		}
	}
	return d
}

type producer struct {
	*sqldb.Source
	outputs int
}

func (p producer) NewReader() (stage.Reader, error) { return p.Source.NewReader(p.outputs) }

func (d Database) planTarget(p *stage.Planning) (*stage.Plan, error) {
	switch {
	case len(p.Outputs) > 0:
		return nil, errors.New("a stage that writes has no output but its reject link; read with a stage of its own")
	case d.Query != "":
		return nil, errors.New("a query is for reading; to write, give a table")
	case d.Table == "":
		return nil, errors.New("option table is missing")
	case len(d.Keys) > 0 && !d.Mode.Keyed() && !d.Create:
		return nil, fmt.Errorf("keys have no effect in mode %s; did you mean mode merge?", d.Mode)
	}
	fields := p.Inputs[0].Schema.Downstream()
	before, beforeErr := parseStatements(p, "before", d.Before)
	after, afterErr := parseStatements(p, "after", d.After)
	if err := errors.Join(markKeys(fields, d.Keys), beforeErr, afterErr); err != nil {
		return nil, err
	}
	plan := &stage.Plan{Needs: []stage.Need{{AllRows: true}}}
	if p.Env == nil {
		return plan, nil
	}
	session, store, err := d.open(p.Env)
	if err != nil {
		return nil, err
	}
	t := target{d, p, session, store, fields, before, after}
	if plan.Start = t.start; store.CanStage() {
		plan.Shares = &stage.Shares{Begin: t.beginStaging, Start: t.startShare, Replays: true}
	}
	return plan, nil
}

// markKeys makes the named fields the keys, if any are named.
func markKeys(s *schema.Schema, keys []string) error {
	for _, f := range s.Fields {
		f.Key = f.Key && len(keys) == 0
	}
	for _, key := range keys {
		i, err := s.Find(key)
		if err != nil {
			return fmt.Errorf("option keys: %w", err)
		}
		s.Fields[i].Key = true
	}
	return nil
}
