package runtime

import (
	"cmp"
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"os"
	goruntime "runtime"
	"time"

	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/stage"
)

// Option changes how a flow is run.
type Option func(*settings)

const (
	defaultBatchRows = 4096
	maxBatchRows     = 1 << 24
	maxWorkers       = 1024
	progressInterval = 200 * time.Millisecond
)

type settings struct {
	plan.Settings
	workers          int
	batchRows        int // 0 leaves the size to the stages
	memory           int64
	maxRejects       int64
	allowAllRejected bool
	tempDir          string
	log              *slog.Logger
	stdin            io.Reader
	stdout           io.Writer
	progress         func(*Report)
	cluster          Cluster
	mistakes         []error
	jobSettings
}

func newSettings(options []Option) *settings {
	s := &settings{
		Settings: plan.Settings{Values: map[string]any{}, Datastores: map[string]stage.Datastore{}},
		workers:  goruntime.GOMAXPROCS(0), maxRejects: -1,
	}
	for _, apply := range options {
		if apply != nil {
			apply(s)
		}
	}
	s.log, s.stdin, s.stdout = cmp.Or(s.log, slog.Default()), cmp.Or[io.Reader](s.stdin, os.Stdin), cmp.Or[io.Writer](s.stdout, os.Stdout)
	return s
}

// within records a mistake unless a setting is in its range.
func (s *settings) within(name string, value, most int) bool {
	if value < 1 || value > most {
		s.mistakes = append(s.mistakes, fmt.Errorf("got %d %s, want 1 to %d", value, name, most))
		return false
	}
	return true
}

// Param sets a parameter to text, a Go number, a time, or nil for NULL. It overrides
// any value set. To a parameter with no zone, a time gives what its own clock shows.
func Param(name string, value any) Option { return func(s *settings) { s.Values[name] = value } }

// ValueSet gives the parameters the values of the named set. A later set
// overrides an earlier one.
func ValueSet(name string) Option {
	return func(s *settings) { s.ValueSets = append(s.ValueSets, name) }
}

// Datastore names a database by its URL, in place of any that the flow gives that name.
func Datastore(name, url string) Option {
	return func(s *settings) { s.Datastores[name] = stage.Datastore{URL: url} }
}

// DatastoreDB names a database by an open handle, which the run does not close.
func DatastoreDB(name string, db *sql.DB) Option {
	return func(s *settings) { s.Datastores[name] = stage.Datastore{DB: db} }
}

// Replace lets a function put another type, with its options, in the place of any
// stage; it returns nil to leave one be. A target is a stage with no outputs.
// Package flowtest is built on it.
func Replace(with func(stageName string, isTarget bool) stage.Type) Option {
	return func(s *settings) { s.Replace = with }
}

// Workers sets how many goroutines move rows. The default is one for each core.
func Workers(n int) Option {
	return func(s *settings) {
		if s.within("workers", n, maxWorkers) {
			s.workers = n
		}
	}
}

// BatchRows sets the most rows that a stage takes at once. By default a batch
// is as large as fits a core's cache.
func BatchRows(n int) Option {
	return func(s *settings) {
		if s.within("rows in a batch", n, maxBatchRows) {
			s.batchRows = n
		}
	}
}

// Memory bounds the run's memory in bytes. The default is half of what the
// process may use. Rows that do not fit spill to disk.
func Memory(bytes int64) Option { return func(s *settings) { s.memory = bytes } }

// TempDir sets the folder for spilled rows. The default is the system's.
func TempDir(dir string) Option { return func(s *settings) { s.tempDir = dir } }

// MaxRejects fails the run once more than n rows have gone down reject links.
func MaxRejects(n int64) Option { return func(s *settings) { s.maxRejects = n } }

// AllowAllRejected lets a run succeed though a source rejected its every row,
// which usually means the wrong file or the wrong schema.
func AllowAllRejected() Option { return func(s *settings) { s.allowAllRejected = true } }

// Logger sets where the run logs. The default is [slog.Default].
func Logger(log *slog.Logger) Option { return func(s *settings) { s.log = log } }

// Stdin sets what a source with the path "-" reads.
func Stdin(r io.Reader) Option { return func(s *settings) { s.stdin = r } }

// Stdout sets where Peek, print and a target with the path "-" write.
func Stdout(w io.Writer) Option { return func(s *settings) { s.stdout = w } }

// Progress has the figures so far reported five times a second, from one
// goroutine, until Run returns.
func Progress(report func(*Report)) Option { return func(s *settings) { s.progress = report } }
