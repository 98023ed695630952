package cluster_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/cluster"
	"github.com/penstock-etl/penstock/internal/clustertest"
	"github.com/penstock-etl/penstock/runtime"
	_ "github.com/penstock-etl/penstock/stages/excel"
)

// counting is a cluster that notes how many rows the stage "read" gives in each task.
type counting struct {
	*clustertest.Cluster
	rows []int64
}

func (c *counting) Run(ctx context.Context, job cluster.Job) error {
	if err := c.Cluster.Run(ctx, job); err != nil {
		return err
	}
	var spec struct{ Folder string }
	if err := json.Unmarshal(job.Spec, &spec); err != nil {
		return err
	}
	for task := range job.Tasks {
		var result cluster.Result
		written, err := os.ReadFile(filepath.Join(spec.Folder, fmt.Sprint(task), "result.json"))
		if err == nil {
			err = json.Unmarshal(written, &result)
		}
		if err != nil {
			return err
		}
		for _, s := range result.Stages {
			if s.Name == "read" {
				c.rows = append(c.rows, s.Read)
			}
		}
	}
	return nil
}

func TestEveryTaskReadsAShareOfTheSource(t *testing.T) {
	const tasks = 3
	for name, c := range map[string]struct {
		file, target string
		rows         int64
	}{
		"one CSV with quoted line breaks": {file: "Sequential File", rows: 60_000},
		"one file of JSON lines":          {file: "JSON File", rows: 60_000},
		"one fixed-width file":            {file: "Sequential File, fixed_width: true", rows: 60_000},
		"JSON files":                      {"JSON File", ", split: {rows: 10}", 90},
		"workbooks":                       {"Excel File", ", split: {rows: 10}", 90},
		"fixed-width files":               {"Sequential File, fixed_width: true", ", split: {rows: 10}", 90},
	} {
		t.Run(name, func(t *testing.T) {
			dir, pattern, notes := t.TempDir(), "data/*", "[a, b]"
			if c.target == "" {
				pattern = "data"
			}
			if c.file == "Sequential File" {
				notes = `["x\n1,2\n3,\"4\"\n5,6 and a few more bytes"]`
			}
			fields := "schema: [{name: id, type: INTEGER, width: 9}, {name: note, type: VARCHAR, length: 40, cycle_values: " + notes + "}]"
			pair := func(source, target string) string {
				path := filepath.Join(dir, "flow.yaml")
				writeFile(t, path, strings.Join([]string{
					"version: 1", "parameters: [out PATH]",
					"stages: {read: {type: " + source + "}, write: {type: " + target + "}}", "links: [{from: read, to: write, " + fields + "}]",
				}, "\n"))
				return path
			}
			outcome(t, load(t, pair(fmt.Sprint("Row Generator, records: ", c.rows), c.file+", path: data"+c.target)))

			fields = strings.Replace(fields, "[", "[line BIGINT, ", 1)
			f := load(t, pair(c.file+", line_column: line, path: "+pattern, `Sequential File, path: "${out}/all.csv"`))
			on := &counting{Cluster: clustertest.New(t, tasks)}
			compare(t, outcome(t, f, runtime.OnCluster(on)), outcome(t, f))
			if len(on.rows) != tasks || slices.Min(on.rows) < c.rows/tasks/2 {
				t.Errorf("the tasks read %v rows, want about %d each", on.rows, c.rows/tasks)
			}
		})
	}
}

func TestEveryPartHasTheSchemaAndSpellingsOfAllRows(t *testing.T) {
	// Only the last file tells that the days come first, and that the numbers are no integers.
	for file, form := range map[string]string{
		"Sequential File":                   "day;amount\n%s;%s\n",
		`JSON File, decimal_separator: ","`: `{"day": %q, "amount": %q}`,
	} {
		dir := t.TempDir()
		for i, cells := range [][2]string{{"01/02/2024", "1"}, {"03/04/2024", "2"}, {"25/12/2024", "3,5"}} {
			writeFile(t, filepath.Join(dir, fmt.Sprint(i)), fmt.Sprintf(form, cells[0], cells[1]))
		}
		f := flowOf(t, fmt.Sprintf(`read: {type: %s, path: %q}, write: {type: Sequential File, path: "${out}/all.csv"}`, file, dir+"/*"), "{from: read, to: write}")
		on := &counting{Cluster: clustertest.New(t, 3)}
		got := outcome(t, f, runtime.OnCluster(on))
		if want := "day,amount\n2024-02-01,1.0\n2024-04-03,2.0\n2024-12-25,3.5\n"; got["all.csv"] != want || len(on.rows) != 3 || slices.Max(on.rows) == 3 {
			t.Errorf("%s: got %q and error %q from tasks that read %v rows, want %q", file, got["all.csv"], got["error"], on.rows, want)
		}
	}
}
