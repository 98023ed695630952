//go:build unix

package faulttest

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stage"
	_ "github.com/penstock-etl/penstock/stages/all"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The editions: one run has succeeded, the next goes wrong, and a third follows it.
const (
	earlier = 1 + iota
	troubled
	later
)

// scenario is a flow or job in a folder of its own, with what its runs must leave.
type scenario struct {
	root, saved               string
	memory, batchRows, stride int
	isJob                     bool
	// old and fresh are the outputs without the troubled run and with it, and the
	// other two are what the later run makes of each.
	old, fresh, afterOld, afterFresh outputs
	// report is that of the troubled run when nothing troubles it.
	report *runtime.Report
}

func eachScenario(t *testing.T, rows int, test func(*testing.T, *scenario)) {
	archives, err := filepath.Glob("testdata/*.txtar")
	must(t, err)
	for _, archive := range archives {
		name := strings.TrimSuffix(filepath.Base(archive), ".txtar")
		t.Run(name, func(t *testing.T) { test(t, newScenario(t, name, rows)) })
	}
}

func newScenario(t *testing.T, name string, rows int) *scenario {
	archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
	must(t, err)
	text := string(txtar.Format(archive))
	if strings.Contains(text, "cpython") {
		needPython(t)
	}
	s := &scenario{root: newFolder(t), saved: t.TempDir(), memory: 256 << 20, batchRows: 4096, stride: 1, isJob: strings.Contains(text, "kind: job")}
	for name, setting := range map[string]*int{"memory:": &s.memory, "batch rows:": &s.batchRows, "stride:": &s.stride} {
		if _, value, found := strings.Cut(string(archive.Comment), name); found {
			_, err = fmt.Sscan(value, setting)
			must(t, err)
		}
	}
	for _, file := range append(archive.Files, txtar.File{Name: "in/orders.csv", Data: orders(rows)}) {
		must(t, os.WriteFile(s.path(file.Name), file.Data, 0o666))
	}
	if strings.Contains(text, "-- prepare.yaml --") {
		prepare, err := flow.Load(s.path("prepare.yaml"))
		must(t, err)
		_, err = runtime.Run(t.Context(), prepare)
		must(t, err)
	}

	s.old, _ = s.succeed(t, "with no trouble", earlier)
	must(t, os.CopyFS(s.saved, os.DirFS(s.path("out"))))
	s.afterOld, _ = s.succeed(t, "with no trouble", later)
	s.reset(t)
	s.fresh, s.report = s.succeed(t, "with no trouble", troubled)
	s.afterFresh, _ = s.succeed(t, "with no trouble", later)
	for name, content := range s.fresh {
		if s.old[name] == content {
			t.Fatalf("%s is the same in each edition, so it can show nothing", name)
		}
	}
	return s
}

func newFolder(t *testing.T) string {
	root, err := os.MkdirTemp("/dev/shm", "faulttest") // where the many syncs cost nothing
	if err != nil {
		root, err = filepath.EvalSymlinks(t.TempDir())
	}
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })
	for _, dir := range []string{"in", "out", "tmp"} {
		must(t, os.Mkdir(filepath.Join(root, dir), 0o777))
	}
	return root
}

func needPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("PENSTOCK_REQUIRE_SERVERS") == "" {
		t.Skip("python3 is not installed")
	}
}

// orders has a bad quantity in every fiftieth row.
func orders(rows int) []byte {
	text := []byte("id,region,quantity,note\n")
	for id := range rows {
		quantity := fmt.Sprint(id % 9)
		if id%50 == 7 {
			quantity = "many"
		}
		text = fmt.Appendf(text, "%d,%s,%s,note %d\n", id, []string{"north", "south"}[id%2], quantity, id*7919%rows)
	}
	return text
}

func (s *scenario) path(name string) string { return filepath.Join(s.root, name) }

// reset puts back what the earlier run left.
func (s *scenario) reset(t *testing.T) {
	must(t, os.RemoveAll(s.path("out")))
	must(t, os.CopyFS(s.path("out"), os.DirFS(s.saved)))
}

// run runs an edition in this process. A job gives no report.
func (s *scenario) run(ctx context.Context, t *testing.T, edition int) (*runtime.Report, error) {
	options := []runtime.Option{
		runtime.Param("edition", edition), runtime.Workers(2), runtime.BatchRows(s.batchRows), runtime.Memory(int64(s.memory)),
		runtime.TempDir(s.path("tmp")), runtime.StateDir(s.path("out/state")),
		runtime.Stdout(io.Discard), runtime.Logger(slog.New(slog.DiscardHandler)),
	}
	if s.isJob {
		job, err := flow.LoadJob(s.path("run.yaml"))
		if err == nil {
			_, err = runtime.RunJob(ctx, job, options...)
		}
		return nil, err
	}
	f, err := flow.Load(s.path("run.yaml"))
	if err != nil {
		return nil, err
	}
	var budget stage.Memory
	f.Add("probe", probe{&budget})
	report, err := runtime.Run(ctx, f, options...)
	if budget != nil && !budget.Reserve(budget.Limit()) {
		t.Fatalf("a stage still holds memory after the run (%v)", err)
	}
	return report, err
}

// probe is a stage that only gets hold of the run's budget.
type probe struct{ budget *stage.Memory }

func (probe) Info() stage.Info { return stage.Info{Name: "Probe"} }

func (p probe) Plan(planning *stage.Planning) (*stage.Plan, error) {
	return &stage.Plan{Start: func() (stage.Operator, error) {
		*p.budget = planning.Env.Memory()
		return p, nil
	}}, nil
}

// succeed runs an edition, which must account for its rows and leave nothing lying about.
func (s *scenario) succeed(t *testing.T, when string, edition int) (outputs, *runtime.Report) {
	t.Helper()
	report, err := s.run(t.Context(), t, edition)
	if err != nil {
		t.Fatalf("%s: %v", when, err)
	}
	if report != nil && (report.RowsRead == 0 || report.RowsRead != report.RowsWritten+report.RowsRejected) {
		t.Fatalf("rows are not accounted for: %v", report)
	}
	found, leftovers := s.look(t)
	if len(leftovers) > 0 {
		t.Fatalf("%s: the run left %v", when, leftovers)
	}
	return found, report
}

// outputs has a digest of each file, split folder and table.
type outputs map[string]string

const database = "out/store.db"

func (s *scenario) look(t *testing.T) (found outputs, leftovers []string) {
	found = outputs{}
	must(t, fs.WalkDir(os.DirFS(s.root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == commit.ManifestName:
		case commit.IsStaged(entry.Name()), strings.HasPrefix(name, "tmp/"), strings.HasSuffix(name, ".lock"):
			if leftovers = append(leftovers, name); entry.IsDir() {
				return fs.SkipDir
			}
		case strings.HasPrefix(name, database): // or its journal
			found[database] = digest(query(t, s.path(database), "SELECT group_concat(id || '/' || edition) FROM orders"))
		case !entry.IsDir() && strings.HasPrefix(name, "out/") && !strings.HasPrefix(name, "out/state/"):
			content, err := os.ReadFile(s.path(name))
			if folder, _, split := strings.Cut(name, ".split/"); split {
				found[folder] = digest(found[folder] + name + string(content))
			} else {
				found[name] = digest(string(content))
			}
			return err
		}
		return nil
	}))
	return found, leftovers
}

func digest(content string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(content))) }

func query(t *testing.T, path, text string) (value string) {
	db, err := sql.Open("sqlite", path)
	must(t, err)
	defer db.Close()
	must(t, db.QueryRow(text).Scan(&value))
	return value
}

// withTable returns the files of one set of outputs and the table of another.
func (o outputs) withTable(of outputs) outputs {
	mixed := maps.Clone(o)
	if table, has := of[database]; has {
		mixed[database] = table
	}
	return mixed
}

func (o outputs) wantOneOf(t *testing.T, when string, allowed ...outputs) {
	t.Helper()
	if !slices.ContainsFunc(allowed, func(other outputs) bool { return maps.Equal(o, other) }) {
		t.Fatalf("%s: got the outputs %v, want one of %v", when, o, allowed)
	}
}

// wantWhole requires each output by itself to be the old one or the new one.
func (s *scenario) wantWhole(t *testing.T, when string) {
	t.Helper()
	found, _ := s.look(t)
	for name := range s.fresh {
		displaced := found[name] == "" && goruntime.GOOS != "linux" // a folder, between two renames
		if found[name] != s.old[name] && found[name] != s.fresh[name] && !displaced {
			t.Fatalf("%s: %s is neither the old one nor the new one", when, name)
		}
	}
}
