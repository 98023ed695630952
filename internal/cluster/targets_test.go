package cluster_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/cluster"
	"github.com/penstock-etl/penstock/internal/clustertest"
	"github.com/penstock-etl/penstock/runtime"
)

const targetFields = `schema: [{name: id, type: INTEGER, width: 9}, {name: note, type: VARCHAR, length: 9, cycle_values: [a, "b,é", c]}]`

func flowOf(t *testing.T, stages, links string) *flow.Flow {
	t.Helper()
	path := filepath.Join(t.TempDir(), "flow.yaml")
	writeFile(t, path, "version: 1\nparameters: [out PATH]\nstages: {"+stages+"}\nlinks: ["+links+"]\n")
	return load(t, path)
}

// writing returns a flow that gives a target those of 900 rows that meet a condition.
func writing(t *testing.T, target, where string) *flow.Flow {
	t.Helper()
	return flowOf(t, fmt.Sprintf(`rows: {type: Row Generator, records: 900}, some: {type: Filter, where: %q}, write: {type: %s}`, where, target),
		"{from: rows, to: some, "+targetFields+"}, {from: some, to: write, "+targetFields+"}")
}

func runInto(t *testing.T, out string, f *flow.Flow, options ...runtime.Option) {
	t.Helper()
	if _, err := runtime.Run(t.Context(), f, append(options, quiet, runtime.Param("out", out), runtime.BatchRows(128))...); err != nil {
		t.Fatal(err)
	}
}

func wantPlace(t *testing.T, out string, f *flow.Flow, want string) {
	t.Helper()
	if got, err := runtime.Placement(t.Context(), f, runtime.Param("out", out), quiet); got["write"] != want {
		t.Errorf("the target runs on %q, with error %v; want %q", got["write"], err, want)
	}
}

func unpacked(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	var unpacker io.Reader = bytes.NewReader(content)
	switch {
	case err != nil:
	case strings.HasSuffix(path, ".gz"):
		unpacker, err = gzip.NewReader(unpacker)
	case strings.HasSuffix(path, ".zst"):
		unpacker, err = zstd.NewReader(unpacker, zstd.WithDecoderConcurrency(1))
	}
	if err == nil {
		content, err = io.ReadAll(unpacker)
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

const inShares = "all tasks, each writing a share"

// Of three tasks these leave rows to all, to the second alone, and to none.
var conditions = []string{"id <> 400", "id > 400 AND id < 500", "id < 0"}

func TestTasksWriteTheTextOfALocalRun(t *testing.T) {
	for name, options := range map[string]string{
		"a.csv": "Sequential File", "b.csv.gz": "Sequential File", "c.csv.zst": "Sequential File, header: false",
		"d.csv": "Sequential File, encoding: utf-16, line_end: crlf", "e.txt": "Sequential File, fixed_width: true",
		"f.jsonl": "JSON File", "g.json": "JSON File", "h.json.gz": "JSON File", "i.json.zst": "JSON File",
	} {
		t.Run(name, func(t *testing.T) {
			for _, where := range conditions {
				f, here, there := writing(t, options+`, path: "${out}/`+name+`"`, where), t.TempDir(), t.TempDir()
				wantPlace(t, there, f, inShares)
				runInto(t, here, f)
				runInto(t, there, f, clustertest.On(t, 3))
				if got, want := unpacked(t, filepath.Join(there, name)), unpacked(t, filepath.Join(here, name)); got != want {
					t.Errorf("%s: got %d bytes %.80q, want %d bytes %.80q", where, len(got), got, len(want), want)
				}
			}
		})
	}
}

func TestTasksWriteTheRowsOfALocalRun(t *testing.T) {
	for name, c := range map[string]struct{ file, options string }{
		"a.parquet":  {file: "Parquet File", options: ", row_group_rows: 100"},
		"b.arrow":    {file: "Data Set"},
		"c.arrow.gz": {file: "Data Set"},
		"by-rows":    {file: "Sequential File", options: ", split: {rows: 70}"},
		"by-value":   {file: "Parquet File", options: ", split: {by: note, rows: 70}"},
		"workbooks":  {file: "Excel File", options: ", split: {rows: 500}"},
	} {
		t.Run(name, func(t *testing.T) {
			file := c.file + `, path: "${out}/` + name + `"`
			back := flowOf(t, "read: {type: "+file+`}, write: {type: Sequential File, path: "${out}/back.csv"}`, "{from: read, to: write, "+targetFields+"}")
			for _, where := range conditions {
				f, here, there := writing(t, file+c.options, where), t.TempDir(), t.TempDir()
				wantPlace(t, there, f, inShares)
				runInto(t, here, f)
				runInto(t, there, f, clustertest.On(t, 3))
				runInto(t, here, back)
				runInto(t, there, back)
				if got, want := unpacked(t, filepath.Join(there, "back.csv")), unpacked(t, filepath.Join(here, "back.csv")); got != want {
					t.Errorf("%s: got %d bytes %.80q, want %d bytes %.80q", where, len(got), got, len(want), want)
				}
			}
		})
	}
}

func TestTasksFollowAFileThatTheyAppendTo(t *testing.T) {
	f, out := writing(t, `Sequential File, path: "${out}/a.csv", append: true`, "id = 1 OR id = 899"), t.TempDir()
	writeFile(t, filepath.Join(out, "a.csv"), "note;id\r\nold;0")
	wantPlace(t, out, f, inShares)
	runInto(t, out, f, clustertest.On(t, 3))
	if got, want := unpacked(t, filepath.Join(out, "a.csv")), "note;id\r\nold;0\r\nb,é;1\r\nc;899\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTasksRejectWhatTheFormatCannotHold(t *testing.T) {
	f := flowOf(t, `rows: {type: Row Generator, records: 900}, write: {type: Sequential File, path: "${out}/a.csv", encoding: koi8-r},
  bad: {type: JSON File, path: "${out}/bad.json"}`, "{from: rows, to: write, "+targetFields+"}, {from: write, to: bad, kind: reject}")
	want := outcome(t, f)
	if rejects := strings.Count(want["bad.json"], "reject_reason"); rejects != 300 {
		t.Fatalf("the local run has %d rejects and the error %q", rejects, want["error"])
	}
	compare(t, outcome(t, f, clustertest.On(t, 3)), want)
}

func TestAFailedRunLeavesTheOldOutputs(t *testing.T) {
	// The first fragment has handed in its shares by the time that the second fails.
	f := flowOf(t, `rows: {type: Row Generator, records: 900}, copy: {type: Copy}, tail: {type: Tail}, divide: {type: Transformer, derive: {x: 1 / (id - 899)}},
  one: {type: Sequential File, path: "${out}/a.csv"}, many: {type: Parquet File, path: "${out}/b", split: {by: note}}, never: {type: Data Set, path: "${out}/c"}`,
		"{from: rows, to: copy, "+targetFields+"}, {from: copy, to: one}, {from: copy, to: many}, {from: copy, to: tail}, {from: tail, to: divide}, {from: divide, to: never}")
	out, on := t.TempDir(), clustertest.New(t, 3)
	writeFile(t, filepath.Join(out, "a.csv"), "old")
	if report, err := runtime.Run(t.Context(), f, quiet, runtime.Param("out", out), runtime.OnCluster(on)); report.FailedStage != "divide" {
		t.Fatalf("got error %v, want one of stage divide", err)
	}
	outputs, _ := os.ReadDir(out)
	if left, _ := os.ReadDir(on.WorkDir()); len(left) > 0 || len(outputs) != 1 || unpacked(t, filepath.Join(out, "a.csv")) != "old" {
		t.Errorf("got the outputs %v and the leftovers %v, want only the old file", outputs, left)
	}
}

// losing is a cluster whose work folder loses the second task's share of the stage "write".
type losing struct{ *clustertest.Cluster }

func (l losing) Run(ctx context.Context, job cluster.Job) error {
	var ticket struct{ Folder string }
	if err := errors.Join(l.Cluster.Run(ctx, job), json.Unmarshal(job.Spec, &ticket)); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(ticket.Folder, "1", "share-write"))
}

func TestAMissingShareIsNotTakenForAnEmptyOne(t *testing.T) {
	f := writing(t, `Sequential File, path: "${out}/a.csv"`, "id > 0")
	_, err := runtime.Run(t.Context(), f, quiet, runtime.Param("out", t.TempDir()), runtime.OnCluster(losing{clustertest.New(t, 3)}))
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got error %v, want one for the missing file", err)
	}
}

// reading is a cluster that collects the results which its tasks leave.
type reading struct {
	*clustertest.Cluster
	results *strings.Builder
}

func (r reading) Run(ctx context.Context, job cluster.Job) error {
	var ticket struct{ Folder string }
	err := errors.Join(r.Cluster.Run(ctx, job), json.Unmarshal(job.Spec, &ticket))
	paths, _ := filepath.Glob(filepath.Join(ticket.Folder, "*", "result.json"))
	for _, path := range paths {
		result, readErr := os.ReadFile(path)
		r.results.Write(result)
		err = errors.Join(err, readErr)
	}
	return err
}

func TestATaskStoresNoSecretInItsResult(t *testing.T) {
	const rejects = `, bad: {type: Data Set, path: "${out}/bad"}`
	for _, c := range []struct{ rows, derive, stages, links string }{
		{rows: "1\n\"2", derive: "1"},
		{rows: "1\nx", derive: "1"},
		{rows: "1\n2", derive: "cast(substr($key, id, 6), 'integer')"},
		{"1\n0", "1 / id", rejects, ", {from: fail, to: bad, kind: reject}"},
	} {
		f := flowOf(t, `rows: {type: Sequential File, path: "${out}/${key}"}, add: {type: Transformer, derive: {key: "'hunter2'"}}, `+
			fmt.Sprintf(`fail: {type: Transformer, derive: {x: %q}}, write: {type: Data Set, path: "${out}/a"}`, c.derive)+c.stages,
			"{from: rows, to: add, schema: [id INTEGER]}, {from: add, to: fail}, {from: fail, to: write}"+c.links)
		f.AddParameter(flow.Secret, "key")
		out, on := t.TempDir(), reading{clustertest.New(t, 1), new(strings.Builder)}
		writeFile(t, filepath.Join(out, "hunter2"), "id\n"+c.rows+"\n")
		_, err := runtime.Run(t.Context(), f, quiet, runtime.Param("out", out), runtime.Param("key", "hunter2"), runtime.OnCluster(on))
		if stored := on.results.String(); strings.Contains(stored, "hunter") || !strings.Contains(stored, "***") {
			t.Errorf("%q: got the error %v and the results %s", c.rows, err, stored)
		}
	}
}

func TestSomeTargetsStayOnTheDriver(t *testing.T) {
	for _, target := range []string{`Excel File, path: "${out}/a.xlsx"`, `Sequential File, path: "-"`} {
		wantPlace(t, t.TempDir(), writing(t, target, "id > 0"), "one task: it cannot be written in shares")
	}
}
