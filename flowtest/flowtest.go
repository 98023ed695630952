// Package flowtest tests a flow with rows in memory in place of its sources and targets.
//
// [Run] replaces the sources that you name and every target, and commits nothing,
// so a test changes no file and no table. The stages between them, and the schemas
// on the links, are the real ones.
package flowtest

import (
	"errors"
	"log/slog"
	"maps"
	"slices"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stage"
)

// Sources maps the names of a flow's sources to what replaces them: a [Table],
// or any other stage type, such as one made from a slice of structs.
type Sources map[string]stage.Type

// Result is what a flow gave its targets.
type Result struct {
	Report *runtime.Report

	t       testing.TB
	targets map[string]*target
}

// Run runs a flow in memory, and ends the test if the run fails.
func Run(t testing.TB, f *flow.Flow, sources Sources, options ...runtime.Option) *Result {
	t.Helper()
	result, err := Try(t, f, sources, options...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// Try is like [Run] for a run that may fail, and returns its error.
func Try(t testing.TB, f *flow.Flow, sources Sources, options ...runtime.Option) (*Result, error) {
	t.Helper()
	result := &Result{t: t, targets: map[string]*target{}}
	var names []string
	options = append([]runtime.Option{
		runtime.Logger(slog.New(slog.NewTextHandler(t.Output(), nil))), runtime.Stdout(t.Output()),
		runtime.Replace(func(name string, isTarget bool) stage.Type {
			if isTarget {
				result.targets[name] = &target{}
				return result.targets[name]
			}
			names = append(names, name)
			return sources[name]
		}),
	}, options...)

	// A misspelt name must not leave the real source to be read.
	err := runtime.Validate(f, options...)
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if !slices.Contains(names, name) {
			t.Fatal(mistake.Unknown("source", name, names))
		}
	}
	if _, invalid := errors.AsType[flow.Mistakes](err); !invalid {
		result.Report, err = runtime.Run(t.Context(), f, options...)
	}
	if errors.Is(err, errVeto) {
		result.Report.State, result.Report.Error, err = runtime.Completed, "", nil
	}
	return result, err
}

// Rows returns what the named target received. Each value is its text, as a
// file would have it, or nil for NULL.
func (r *Result) Rows(targetName string) Table {
	r.t.Helper()
	found, ok := r.targets[targetName]
	if !ok {
		r.t.Fatal(mistake.Unknown("target", targetName, slices.Sorted(maps.Keys(r.targets))))
	}
	return found.rows
}

// Want fails the test unless the named target received these rows in this
// order. Only the columns that want names are compared. Text must be spelled as
// a file would have it; a Go number or time is compared by its value.
func (r *Result) Want(targetName string, want Table) {
	r.t.Helper()
	got, err := r.Rows(targetName).project(want)
	if err != nil {
		r.t.Errorf("target %s: %v", targetName, err)
	} else if want = want.spelledBy(r.targets[targetName].schema); got.String() != want.String() {
		r.t.Errorf("target %s: got\n%s\nwant\n%s", targetName, got, want)
	}
}
