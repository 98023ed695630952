// Package filetest runs file stages for their tests. Rows go in and come out as
// CSV, in which ~ is NULL.
package filetest

import (
	"log/slog"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

// CSV returns the stage that reads standard input, or writes standard output.
func CSV() stage.Type { return stages.SequentialFile{Path: "-", NullValue: new("~")} }

// Fields returns the schema of fields in their short form, set apart by |. It is nil for none.
func Fields(list string) *schema.Schema {
	if list == "" {
		return nil
	}
	return schema.Of(strings.Split(list, "|")...)
}

// Pair returns a flow from the stage "source" to the stage "target". The schema may be nil.
func Pair(source stage.Type, s *schema.Schema, target stage.Type) *flow.Flow {
	f := flow.New("test")
	rows := f.Add("source", source).ConnectOutputTo(f.Add("target", target)).SetName("rows")
	if s != nil {
		rows.CreateSchema().Append(s)
	}
	return f
}

// Reject is a row of a source's reject link.
type Reject struct {
	File           string
	Line           int
	Column         *string
	Reason, Record string
}

// CatchRejects gives the source a reject link.
func CatchRejects(f *flow.Flow, into *[]Reject) {
	f.Stages().Get("source").ConnectOutputTo(f.Add("rejects", stages.ToSlice(into))).Kind = link.Reject
}

// Run returns what a flow writes to standard output.
func Run(t testing.TB, f *flow.Flow, stdin string, options ...runtime.Option) (string, error) {
	var out strings.Builder
	usual := []runtime.Option{runtime.Logger(slog.New(slog.DiscardHandler)), runtime.Stdin(strings.NewReader(stdin)), runtime.Stdout(&out)}
	_, err := runtime.Run(t.Context(), f, append(usual, options...)...)
	return out.String(), err
}

// Want fails the test unless a run succeeded with that output.
func Want(t testing.TB, got string, err error, want string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if got != want {
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		from := max(same-100, 0)
		t.Fatalf("from byte %d, got\n%.400q\nwant\n%.400q", from, got[from:], want[from:])
	}
}

// WantError fails the test unless a run's error has that text in it.
func WantError(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %.500v, want one with %q", err, want)
	}
}

// Case is one reading of a file named "in".
type Case struct {
	Name, In string
	Source   stage.Type
	// Schema is nil to infer one.
	Schema *schema.Schema

	// Want is the rows, without their header.
	Want string
	// Rejects has the start of "line: reason" for each rejected row. Without any, there is no reject link.
	Rejects []string
	// Fails is part of the error, Logs part of the log, and Inferred the whole schema.
	Fails, Logs, Inferred string
}

// Run runs the case as a subtest, in a folder of its own.
func (c Case) Run(t *testing.T) {
	t.Run(c.Name, func(t *testing.T) {
		t.Chdir(t.TempDir())
		if err := os.WriteFile("in", []byte(c.In), 0o600); err != nil {
			t.Fatal(err)
		}
		var rejects []Reject
		var log strings.Builder
		logger := runtime.Logger(slog.New(slog.NewTextHandler(&log, nil)))
		f := Pair(c.Source, c.Schema, CSV())
		if c.Rejects != nil {
			CatchRejects(f, &rejects)
		}
		got, err := Run(t, f, "", logger)
		if c.Fails != "" {
			WantError(t, err, c.Fails)
			return
		}
		_, rows, _ := strings.Cut(got, "\n")
		Want(t, rows, err, c.Want)
		c.checkRejects(t, rejects)
		if !strings.Contains(strings.ReplaceAll(log.String(), `\"`, `"`), c.Logs) {
			t.Errorf("got the log %s, want %q in it", &log, c.Logs)
		}
		if c.Inferred != "" {
			inferred, err := runtime.Schema(t.Context(), f, "rows", logger)
			if err != nil || inferred.String() != c.Inferred {
				t.Errorf("got the schema %v (%v), want %s", inferred, err, c.Inferred)
			}
		}
	})
}

func (c Case) checkRejects(t *testing.T, rejects []Reject) {
	if len(rejects) != len(c.Rejects) {
		t.Fatalf("got the rejects %+v, want %q", rejects, c.Rejects)
	}
	for i, r := range rejects {
		if got := strconv.Itoa(r.Line) + ": " + r.Reason; !strings.HasPrefix(got, c.Rejects[i]) {
			t.Errorf("got the reject %s, want %s", got, c.Rejects[i])
		}
	}
}

// Survives fails the test if a source panics on some bytes, or fails without naming its input.
func Survives(t *testing.T, source stage.Type, s *schema.Schema, stored string) {
	t.Helper()
	f := Pair(source, s, CSV())
	CatchRejects(f, new([]Reject))
	_, err := Run(t, f, stored, runtime.AllowAllRejected())
	if err != nil && (strings.Contains(err.Error(), "panic") || !strings.Contains(err.Error(), "stdin")) {
		t.Fatalf("got the error %.2000v", err)
	}
}
