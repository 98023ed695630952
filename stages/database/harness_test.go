//go:build unix

package database_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/dbtest"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages/database"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// lines is a source of rows written as "1|a|NULL".
type lines struct {
	fields *schema.Schema
	rows   []string
}

func rowsOf(fields string, rows ...string) *lines {
	return &lines{schema.Of(strings.Split(fields, "; ")...), rows}
}

func numbered(fields string, n int, row func(i int) string) *lines {
	l := rowsOf(fields)
	for i := range n {
		l.rows = append(l.rows, row(i))
	}
	return l
}

func (*lines) Info() stage.Info { return stage.Info{Name: "Lines", Outputs: stage.One} }

func (l *lines) Plan(p *stage.Planning) (*stage.Plan, error) {
	left := l.rows
	return &stage.Plan{Outputs: p.EmitOnAll(l.fields), Start: func() (stage.Operator, error) {
		return stage.ProducerFunc(func() (stage.Reader, error) {
			return &lineReader{fields: l.fields, left: &left, size: min(500, p.Env.BatchRows())}, nil
		}), nil
	}}, nil
}

type lineReader struct {
	fields *schema.Schema
	left   *[]string
	size   int
	taken  []string
}

func (r *lineReader) Claim() (bool, error) {
	n := min(r.size, len(*r.left))
	r.taken, *r.left = (*r.left)[:n], (*r.left)[n:]
	return n > 0, nil
}

func (r *lineReader) Read(t stage.Task) error {
	b := batch.New(r.fields)
	b.Len = len(r.taken)
	for i, f := range r.fields.Fields {
		parser, err := text.NewParser(f, text.Spelling{})
		if err != nil {
			return err
		}
		for _, line := range r.taken {
			if cell := strings.Split(line, "|")[i]; cell == "NULL" {
				b.Columns[i].AppendNull()
			} else if err := parser.Append(b.Columns[i], []byte(cell)); err != nil {
				return err
			}
		}
	}
	t.Emit(0, b, nil)
	return nil
}

// sink is a target that keeps its rows as lines, and calls a function before each batch.
type sink struct {
	lines
	before func(rows int) error
}

func (*sink) Info() stage.Info { return stage.Info{Name: "Sink", Inputs: stage.One} }

func (s *sink) Plan(p *stage.Planning) (*stage.Plan, error) {
	s.fields = p.Inputs[0].Schema
	return &stage.Plan{Needs: []stage.Need{{Ordered: true}}, Start: func() (stage.Operator, error) {
		return stage.ConsumerFunc(func(int) (stage.Processor, error) { return s, nil }), nil
	}}, nil
}

func (s *sink) Process(_ stage.Task, in *batch.Batch) error {
	if s.before != nil {
		if err := s.before(len(s.rows)); err != nil {
			return err
		}
	}
	for row := range in.Len {
		cells := make([]string, len(in.Columns))
		for i, c := range in.Columns {
			if cells[i] = "NULL"; !c.IsNull(row) {
				cells[i] = string(text.AppendValue(nil, s.fields.Fields[i], c, row))
			}
		}
		s.rows = append(s.rows, strings.Join(cells, "|"))
	}
	return nil
}

func (l *lines) String() string { return strings.Join(l.rows, "; ") }

// chain returns a flow of the stages in a row, named s0, s1 and so on.
func chain(db *dbtest.Database, types ...stage.Type) *flow.Flow {
	f := flow.New("test").AddDatastore("db", db.URL)
	for i, t := range types {
		f.Add(fmt.Sprint("s", i), t)
	}
	f.Chain(f.Stages()...)
	return f
}

func rejectsOf(f *flow.Flow, name string) *sink {
	rejects := &sink{}
	f.Stages().Get(name).ConnectOutputTo(f.Add("rejects", rejects)).Reject()
	return rejects
}

func table(name string) database.Database { return database.Database{Datastore: "db", Table: name} }
func query(sql string) database.Database  { return database.Database{Datastore: "db", Query: sql} }

func into(name string, mode database.Mode, keys ...string) database.Database {
	return database.Database{Datastore: "db", Table: name, Mode: mode, Keys: keys}
}

func created(name string) database.Database {
	return database.Database{Datastore: "db", Table: name, Create: true}
}

var quiet = runtime.Logger(slog.New(slog.DiscardHandler))

func run(t *testing.T, f *flow.Flow, options ...runtime.Option) {
	t.Helper()
	if _, err := runtime.Run(t.Context(), f, append(options, quiet)...); err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, f *flow.Flow, want string, options ...runtime.Option) string {
	t.Helper()
	_, err := runtime.Run(t.Context(), f, append(options, quiet)...)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want %q", err, want)
	}
	return err.Error()
}

func read(t *testing.T, db *dbtest.Database, source database.Database, options ...runtime.Option) *sink {
	t.Helper()
	out := &sink{}
	run(t, chain(db, source, out), options...)
	return out
}

func same(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("\n got %q\nwant %q", fmt.Sprint(got), want)
	}
}

func mentions(t *testing.T, got any, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("got %s, want %q in it", got, want)
		}
	}
}
