//go:build unix

package faulttest

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/runtime"
)

func TestAFullDiskWhileSpillingSaysWhatToDo(t *testing.T) {
	s := newScenario(t, "spill", 300)
	for _, name := range []string{"group", "join", "sort"} {
		for _, stage := range s.report.Stages {
			if stage.Name == name && stage.Counts["spilled bytes"] == 0 {
				t.Errorf("stage %s has not spilled", name)
			}
		}
	}
	defer disk.Inject(s.path("tmp"), func(operation, _ string) error {
		return map[string]error{"write": syscall.ENOSPC}[operation]
	})()
	_, err := s.run(t.Context(), t, troubled)
	if want := "the disk is full: rows that do not fit in memory go to " + s.path("tmp"); !strings.Contains(fmt.Sprint(err), want) {
		t.Fatalf("got %v, want %s", err, want)
	}
}

// SQLite writes by itself, so here the system refuses, at the journal or part of the way through the commit.
func TestADatabaseThatCannotGrowKeepsItsRows(t *testing.T) {
	s := newScenario(t, "sqlite", 2000)
	for _, blocks := range []int{8, 40, 150} { // of 512 bytes
		s.reset(t)
		err := start(t, limited(t, fmt.Sprint("ulimit -f ", blocks), s.command(t, troubled))).wait(t)
		when := fmt.Sprintf("with %d blocks (%v)", blocks, err)
		if t.Log(when); !strings.Contains(when, "datastore store") && !strings.Contains(when, "file too large") {
			t.Errorf("%s: want an error that names the datastore or the cause", when)
		}
		found, _ := s.look(t)
		found.wantOneOf(t, when, s.old)
		found, _ = s.succeed(t, "after a run "+when, later)
		found.wantOneOf(t, "after a run "+when, s.afterOld)
	}
}

// A table cannot commit together with the file that counts its keys.
func TestNoFailureRepeatsAKeyInATable(t *testing.T) {
	root := newFolder(t)
	f, err := flow.Read(strings.NewReader(`
version: 1
datastores: {store: "sqlite:out/store.db"}
stages:
  rows: {type: Row Generator, records: 3}
  number: {type: Surrogate Key, column: id, state: out/next.json}
  write: {type: Database, datastore: store, table: orders, create: true}
links:
  - {from: rows, to: number, schema: [n INTEGER]}
  - {from: number, to: write}
`), root+"/run.yaml")
	must(t, err)
	var steps atomic.Int64
	for at := int64(1); at == 1 || steps.Load() >= at-1; at++ {
		steps.Store(0)
		remove := disk.Inject(root, func(string, string) error {
			return map[bool]error{true: syscall.EIO}[steps.Add(1) >= at]
		})
		_, failure := runtime.Run(t.Context(), f)
		remove()
		_, err := runtime.Run(t.Context(), f)
		must(t, err)
		if repeated := query(t, root+"/"+database, "SELECT count(id) - count(DISTINCT id) FROM orders"); repeated != "0" {
			t.Fatalf("step %d (%v): %s keys are repeated", at, failure, repeated)
		}
	}
}

// Whatever goes wrong in the run that finishes a commit, a third run must end up with all of it.
func TestFinishingACommitMayFailToo(t *testing.T) {
	for _, name := range []string{"targets", "split"} {
		s := newScenario(t, name, 300)
		for at, reached := int64(1), true; reached; at++ {
			s.reset(t)
			var renamed atomic.Bool
			remove := disk.Inject(s.root, func(operation, path string) error {
				if renamed.Load() {
					return syscall.EIO
				}
				renamed.Store(operation == "exchange" || operation == "rename" && !strings.Contains(path, "journal"))
				return nil
			})
			if _, err := s.run(t.Context(), t, troubled); err == nil {
				t.Fatal("the commit was not cut short")
			}
			remove()

			var steps atomic.Int64
			remove = disk.Inject(s.root, func(string, string) error {
				return map[bool]error{true: syscall.EIO}[steps.Add(1) == at]
			})
			err := readOutputs(t, s)
			remove()
			when := fmt.Sprintf("%s, step %d (%v)", name, at, err)
			if reached = steps.Load() >= at; err != nil {
				must(t, readOutputs(t, s))
			}
			found, _ := s.look(t)
			found.wantOneOf(t, when, s.fresh)
		}
	}
}

// readOutputs runs a flow that only looks for a file beside the scenario's outputs.
func readOutputs(t *testing.T, s *scenario) error {
	f, err := flow.Read(strings.NewReader(`
version: 1
stages:
  read: {type: Sequential File, path: out/none.csv, allow_no_files: true}
  write: {type: Sequential File, path: `+os.DevNull+`}
links:
  - {from: read, to: write, schema: [n INTEGER]}
`), s.path("read.yaml"))
	must(t, err)
	_, err = runtime.Run(t.Context(), f)
	return err
}
