// Package script runs the statements of a job's scripts, on top of package expr.
//
// A [Library] holds what the scripts of one job share: its variables' types,
// its datastores' names and its functions. It parses a source to a [Program].
// A program is compiled to closures once to be checked, and again for each run,
// over the values and the world that a [Host] gives it.
package script

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/secret"
	"github.com/penstock-etl/penstock/internal/sqldb"
	"github.com/penstock-etl/penstock/stage"
)

// Source is a script's text, and where it was given.
type Source struct{ Text, At string }

// worded puts the line in front of a mistake in a source of several.
func (s *Source) worded(err error) error {
	if placed, ok := errors.AsType[*syntax.Error](err); ok && strings.Contains(strings.TrimSpace(s.Text), "\n") {
		return fmt.Errorf("line %d: %w", placed.Line(), err)
	}
	return err
}

// Host is the world in which a program runs once.
type Host struct {
	// Variables are changed in place. Assigned marks the values that were.
	Variables stage.Variables
	Assigned  map[*batch.Column]bool
	// HadEffect says that the program did something outside a database that should not be done twice.
	HadEffect bool

	// Job is the outermost job, and Workflow the one that has the script.
	Job, Workflow, Step string
	RunID               int64
	// Dir is where relative paths start.
	Dir     string
	Stdout  io.Writer
	Secrets secret.List
	History *History
	Mail    Mailer
	Rows    RowCounts
	// Caught is the failure that the enclosing catch is about, or nil.
	Caught *Exception

	// InDatastore calls do with the named datastore open.
	InDatastore func(ctx context.Context, name string, do func(*sqldb.Session, *sqldb.Store) error) error
	// Together puts the SQL that writes in a transaction, which the caller commits.
	Together bool
}

// RowCounts are those of the last flow.
type RowCounts struct {
	Flow     string           `json:"flow,omitempty"`
	Read     int64            `json:"read,omitempty"`
	Written  int64            `json:"written,omitempty"`
	Rejected int64            `json:"rejected,omitempty"`
	Links    map[string]int64 `json:"links,omitempty"`
}

// Equal reports whether both say the same.
func (c RowCounts) Equal(other RowCounts) bool {
	return c.Flow == other.Flow && c.Read == other.Read && c.Written == other.Written &&
		c.Rejected == other.Rejected && maps.Equal(c.Links, other.Links)
}

// Library is what the scripts of one job share. Once all are parsed, it is safe for concurrent use.
type Library struct {
	variables  stage.Variables
	datastores []string
	functions  []*definition
}

// NewLibrary returns a library with no functions of its own.
func NewLibrary(variables stage.Variables, datastores []string) *Library {
	return &Library{variables: variables, datastores: datastores}
}

// Program is a script or a condition.
type Program struct {
	library   *Library
	source    *Source
	body      statement
	condition syntax.Node
}

// Script parses statements, and adds the functions among them to the library.
func (l *Library) Script(source Source) (*Program, error) {
	body, functions, err := parse(&source)
	for _, d := range functions {
		if err != nil {
			break
		}
		if _, unknown := function.Find(d.name, new(machine).functions()); unknown == nil || l.find(d.name) != nil {
			err = syntax.Errorf(source.Text, d.Position(), "there is already a function named %s", d.name)
		}
		l.functions = append(l.functions, d)
	}
	return &Program{library: l, source: &source, body: body}, source.worded(err)
}

// Define adds the functions of a source that holds nothing else.
func (l *Library) Define(source Source) error {
	p, err := l.Script(source)
	if statements := p.body.(*block).body; err == nil && len(statements) > 0 {
		return source.worded(syntax.Errorf(source.Text, statements[0].Position(), "want only CREATE FUNCTION here"))
	}
	return err
}

// Condition parses one expression.
func (l *Library) Condition(source Source) (*Program, error) {
	source.Text = strings.TrimRight(source.Text, "; \t\r\n")
	tree, err := syntax.Parse(source.Text)
	return &Program{library: l, source: &source, condition: tree}, source.worded(err)
}

func (l *Library) find(name string) *definition {
	if i := slices.IndexFunc(l.functions, func(d *definition) bool { return strings.EqualFold(d.name, name) }); i >= 0 {
		return l.functions[i]
	}
	return nil
}

// Check returns the mistakes in the library's functions.
func (l *Library) Check() error {
	var mistakes mistake.List
	for _, d := range l.functions {
		_, err := l.newMachine(&Host{Variables: l.variables}).activate(d)
		mistakes.Absorb(d.source.At, "function "+d.name+": ", err)
	}
	return mistakes.Err()
}

// Facts are what a program may do, by itself or through the functions it calls.
type Facts struct {
	Assigns, Datastores []string
	Mails               bool
	// Loads says that SQL with values in it fills a table from others. Takes are the variables in that SQL.
	Loads bool
	Takes []string
}

// Check returns every mistake in the program.
func (p *Program) Check() (Facts, error) {
	m := p.library.newMachine(&Host{Variables: p.library.variables})
	_, err := p.compile(m, new(bool))
	for i := 0; i < len(m.called); i++ {
		_, _ = m.activate(m.called[i]) // the library reports its mistakes
	}
	return m.facts, err
}

// Run runs the program and, if it is a condition, reports whether that holds.
func (p *Program) Run(ctx context.Context, host *Host) (holds bool, err error) {
	host.Assigned = map[*batch.Column]bool{}
	run, err := p.compile(p.library.newMachine(host), &holds)
	if err == nil {
		err = run(ctx)
	}
	if errors.Is(err, errReturn) {
		err = nil
	}
	return holds, err
}

func (p *Program) compile(m *machine, holds *bool) (action, error) {
	c := m.newCompiler(p.source, nil)
	if p.condition == nil {
		run := c.statement(p.body)
		return run, errors.Join(c.mistakes...)
	}
	test := c.condition(p.condition)
	return func(ctx context.Context) (err error) {
		*holds, err = test(ctx)
		return err
	}, errors.Join(c.mistakes...)
}
