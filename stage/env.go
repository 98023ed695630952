package stage

import (
	"context"
	"database/sql"
	"io"
	"log/slog"
	"os"
)

// Env is what a run offers one of its stages. It is safe for concurrent use.
type Env interface {
	// Context ends when the run does.
	Context() context.Context
	// Workers is the most workers that run at once.
	Workers() int
	// BatchRows is the number of rows to aim for in a batch. The engine splits
	// larger ones only if the user set it.
	BatchRows() int

	// Log is the run's log, marked with the stage. Warnings also go to the report.
	Log() *slog.Logger
	// Count adds to a figure in the stage's report, such as "blank lines".
	Count(name string, n int64)
	// Stdin is the run's standard input.
	Stdin() io.Reader
	// Stdout is the run's standard output. Each Write arrives in one piece.
	Stdout() io.Writer

	// Memory is the budget that all stages share for the rows they hold.
	Memory() Memory
	// TempFile returns a private file that is gone once it is closed, the run
	// ends or the process dies.
	TempFile() (*os.File, error)

	// CreateFile stages a file, which replaces or extends the one at path only
	// if the whole flow succeeds. Close it when all is written.
	CreateFile(path string, extend bool) (io.WriteCloser, error)
	// CreateFolder stages a folder, which replaces the one at path only if the
	// whole flow succeeds. It returns the directory to fill.
	CreateFolder(path string) (string, error)
	// Enlist adds other staged work to the run's commit.
	Enlist(t Transaction)

	// Datastore returns the database of that name.
	Datastore(name string) (Datastore, error)
	// Shared returns the run's one value for a key, which the first caller
	// creates. Use a key of a type of your own.
	Shared(key any, create func() (any, error)) (any, error)
	// Cleanup adds a function to call when the run has ended, however it ended.
	Cleanup(do func())
}

// Memory is a budget in bytes. A stage reserves before it holds rows, and
// spills them when it is refused.
type Memory interface {
	// Limit is the whole budget.
	Limit() int64
	// Reserve takes bytes from the budget, or takes nothing and returns false.
	Reserve(bytes int64) bool
	// Release gives reserved bytes back.
	Release(bytes int64)
}

// Transaction is work that takes effect only if the whole flow succeeds.
type Transaction interface {
	// Prepare does all that can fail, short of taking effect. Every transaction
	// of a run is prepared before the first commits.
	Prepare(ctx context.Context) error
	// Commit makes the work take effect.
	Commit(ctx context.Context) error
	// Abort undoes work that was not committed.
	Abort()
}

// Datastore is a database that stages reach by name.
type Datastore struct {
	// URL locates the database. It may hold a password, so never show it.
	URL string
	// Dir is the folder that a relative path in the URL starts from.
	Dir string
	// DB is an open handle that a Go program passed in place of a URL.
	DB *sql.DB
}
