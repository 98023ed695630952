//go:build unix

package job_test

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/dbtest"
	"github.com/penstock-etl/penstock/runtime"
	_ "github.com/penstock-etl/penstock/stages/database"
)

// childJob, if set, makes the test binary a process that runs the job in that file, to be killed.
const childJob = "PENSTOCK_TEST_JOB"

var quiet = runtime.Logger(slog.New(slog.DiscardHandler))

func TestMain(m *testing.M) {
	if path := os.Getenv(childJob); path != "" {
		j, err := flow.LoadJob(path)
		if err == nil {
			_, err = runtime.RunJob(context.Background(), j, quiet)
		}
		if err != nil {
			panic(err)
		}
		return
	}
	dbtest.Main(m)
}

// folder is a place for a job's files.
type folder struct {
	t   *testing.T
	dir string
}

func newFolder(t *testing.T) folder { return folder{t, t.TempDir()} }

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) write(name, content string) folder {
	f.t.Helper()
	if err := os.WriteFile(f.path(name), []byte(content), 0o666); err != nil {
		f.t.Fatal(err)
	}
	return f
}

// job writes job.yaml. Tabs in its text are indentation of the test, not of the file.
func (f folder) job(text string) folder {
	return f.write("job.yaml", "version: 1\nkind: job\n"+dedent(text))
}

func dedent(text string) string { return strings.ReplaceAll(text, "\t", "") + "\n" }

func inDatabase(t *testing.T, db *dbtest.Database, text string) folder {
	return newFolder(t).job("datastores: {db: '" + db.URL + "'}\n" + text)
}

// result is what a run printed, with its lines parted by commas.
type result struct {
	t       *testing.T
	printed string
	report  *runtime.JobReport
	err     error
}

func (f folder) run(options ...runtime.Option) result {
	j, err := flow.LoadJob(f.path("job.yaml"))
	if err != nil {
		return result{t: f.t, err: err}
	}
	return run(f.t, j, options...)
}

func run(t *testing.T, j *flow.Job, options ...runtime.Option) result {
	var out bytes.Buffer
	report, err := runtime.RunJob(t.Context(), j, append([]runtime.Option{quiet, runtime.Stdout(&out)}, options...)...)
	return result{t, strings.ReplaceAll(strings.TrimSuffix(out.String(), "\n"), "\n", ", "), report, err}
}

func (r result) prints(want string) result {
	r.t.Helper()
	if r.err != nil || r.printed != want {
		r.t.Fatalf("got %q and error %v\nwant %q", r.printed, r.err, want)
	}
	return r
}

func (r result) fails(wants ...string) result {
	r.t.Helper()
	for _, want := range wants {
		if r.err == nil || !strings.Contains(r.err.Error(), want) {
			r.t.Fatalf("got error %v\nwant %q in it", r.err, want)
		}
	}
	return r
}

func (r result) after(want string) {
	r.t.Helper()
	if r.printed != want {
		r.t.Fatalf("got %q, want %q", r.printed, want)
	}
}
