package cluster_test

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/cluster"
	"github.com/penstock-etl/penstock/internal/clustertest"
	"github.com/penstock-etl/penstock/runtime"
	_ "github.com/penstock-etl/penstock/stages/parquet"
)

var quiet = runtime.Logger(slog.New(slog.DiscardHandler))

func load(t *testing.T, path string) *flow.Flow {
	t.Helper()
	f, err := flow.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// inputs writes the files that the flows read, and returns the option that names their folder.
func inputs(t *testing.T) runtime.Option {
	t.Helper()
	in := runtime.Param("in", t.TempDir())
	if _, err := runtime.Run(t.Context(), load(t, "testdata/inputs.yaml"), in, quiet); err != nil {
		t.Fatal(err)
	}
	return in
}

// outcome is all that a run shows: its files, what it prints, its error and, if it completes, its counts.
func outcome(t *testing.T, f *flow.Flow, options ...runtime.Option) map[string]string {
	t.Helper()
	var printed strings.Builder
	out := t.TempDir()
	report, _ := runtime.Run(t.Context(), f, append(options, quiet, runtime.Param("out", out), runtime.Stdout(&printed))...)
	if report.State == runtime.Invalid {
		t.Fatal(report.Error)
	}
	shown := map[string]string{"error": report.Error, "failed stage": report.FailedStage, "printed": printed.String()}
	files, _ := os.ReadDir(out)
	for _, file := range files {
		content, _ := os.ReadFile(filepath.Join(out, file.Name()))
		shown[file.Name()] = string(content)
	}
	for _, s := range report.Stages {
		if stopsEarly := s.Name == "endless" || s.Name == "head"; report.State == runtime.Completed && !stopsEarly {
			delete(s.Counts, "spilled bytes")
			shown["stage "+s.Name] = fmt.Sprint(s.RowsIn, s.RowsOut, s.RowsRejected, s.Rejects, s.Counts, s.Printed)
		}
	}
	return shown
}

func compare(t *testing.T, got, want map[string]string) {
	t.Helper()
	if maps.Equal(got, want) {
		return
	}
	if got["error"] != want["error"] {
		t.Fatalf("got error %q, want %q", got["error"], want["error"])
	}
	t.Errorf("got %d files and figures, want %d", len(got), len(want))
	for name := range want {
		if got[name] != want[name] {
			t.Errorf("%s: got %d bytes %.200q, want %d bytes %.200q", name, len(got[name]), got[name], len(want[name]), want[name])
		}
	}
}

// compareFlows runs each test flow here and on the clusters.
func compareFlows(t *testing.T, clusters ...runtime.Cluster) {
	in := inputs(t)
	paths, _ := filepath.Glob("testdata/flow-*.yaml")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			f := load(t, path)
			want := outcome(t, f, in)
			if fails := strings.Contains(path, "bad") || strings.Contains(path, "rejected"); fails != (want["error"] != "") {
				t.Fatalf("the local run gives the error %q", want["error"])
			}
			for i, c := range clusters {
				if i == len(clusters)-1 {
					cluster.NeverBroadcast(t)
				}
				compare(t, outcome(t, f, in, runtime.OnCluster(c)), want)
				if left, _ := os.ReadDir(c.WorkDir()); len(left) > 0 {
					t.Errorf("the work folder still has %s", left[0].Name())
				}
			}
		})
	}
}

func TestAClusterGivesTheLocalAnswers(t *testing.T) {
	compareFlows(t, clustertest.New(t, 1), clustertest.New(t, 3), clustertest.New(t, 7))
}

func TestPlacement(t *testing.T) {
	in, out := inputs(t), runtime.Param("out", t.TempDir())
	for path, want := range map[string]map[string]string{
		"testdata/flow-keyed.yaml": {
			"read": "all tasks, each reading a part", "sort": "all tasks, each with a range of keys",
			"sums": "all tasks, in two halves around a shuffle", "unique": "all tasks, shuffled by key", "kept": "all tasks, each writing a share",
		},
		"testdata/flow-changes.yaml": {"capture": "all tasks, each with a range of keys", "apply": "all tasks, each with a range of keys"},
		"testdata/flow-rejoin.yaml":  {"read": "all tasks, each reading a part", "find": "all tasks", "join": "all tasks"},
		"testdata/flow-on-the-driver.yaml": {
			"endless": "one task: a Head stops it early", "inferred": "all tasks, each reading a part", "join": "all tasks, shuffled by key",
			"tail": "one task: it needs all rows", "write": "one task: its rows are on the driver",
		},
	} {
		got, err := runtime.Placement(t.Context(), load(t, path), in, out, quiet)
		for name, place := range want {
			if got[name] != place {
				t.Errorf("%s: stage %s: got %q and error %v, want %q", path, name, got[name], err, place)
			}
		}
	}
}

func TestTheLimitOnRejectsCountsAllTasks(t *testing.T) {
	f, in := load(t, "testdata/flow-all-rejected.yaml"), inputs(t)
	on := clustertest.On(t, 3)
	if got := outcome(t, f, in, on, runtime.MaxRejects(29_999))["error"]; !strings.Contains(got, "limit of 29999") {
		t.Errorf("got error %q", got)
	}
}
