package runtime

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/stage"
)

// env is a run as one of its stages sees it. It implements [stage.Env].
type env struct {
	run  *run
	node *plan.Node
	log  *slog.Logger

	// Guarded by run.mu.
	counts  map[string]int64
	printed []byte
}

func (r *run) envOf(n *plan.Node) stage.Env {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.envs[n] == nil {
		handler := &logHandler{next: r.log.Handler(), secrets: &r.graph.Secrets, note: r.note, stage: n.Name}
		r.envs[n] = &env{run: r, node: n, log: slog.New(handler).With("stage", n.Name)}
	}
	return r.envs[n]
}

func (e *env) Context() context.Context   { return e.run.ctx }
func (e *env) Workers() int               { return e.run.workers }
func (e *env) BatchRows() int             { return cmp.Or(e.run.batchRows, defaultBatchRows) }
func (e *env) Log() *slog.Logger          { return e.log }
func (e *env) Stdin() io.Reader           { return e.run.stdin }
func (e *env) Memory() stage.Memory       { return e.run.budget }
func (e *env) Enlist(t stage.Transaction) { e.run.staged.Enlist(t) }

func (e *env) Stdout() io.Writer {
	if e.node.TypeName == "Peek" {
		return io.MultiWriter(e.run.stdout, printedRows{e})
	}
	return e.run.stdout
}

// printedRows keeps the first lines that a stage prints, for the report.
type printedRows struct{ *env }

func (p printedRows) Write(lines []byte) (int, error) {
	const most = 32 << 10
	p.run.mu.Lock()
	defer p.run.mu.Unlock()
	for line := range bytes.Lines(lines) {
		if len(p.printed) >= most {
			break
		}
		p.printed = append(p.printed, line...)
	}
	return len(lines), nil
}

func (e *env) CreateFile(path string, extend bool) (io.WriteCloser, error) {
	return e.run.staged.CreateFile(path, extend)
}

func (e *env) CreateFolder(path string) (string, error) { return e.run.staged.CreateFolder(path) }

func (e *env) Count(name string, n int64) {
	if n == 0 {
		return
	}
	e.run.mu.Lock()
	defer e.run.mu.Unlock()
	if e.counts == nil {
		e.counts = map[string]int64{}
	}
	e.counts[name] += n
}

func (e *env) Cleanup(do func()) {
	e.run.mu.Lock()
	defer e.run.mu.Unlock()
	e.run.cleanups = append(e.run.cleanups, do)
}

func (e *env) TempFile() (*os.File, error) {
	e.run.tempCleared.Do(func() { commit.ClearTemp(e.run.ctx, e.run.tempDir) })
	file, remove, err := commit.TempFile(e.run.tempDir)
	if err == nil {
		e.Cleanup(remove)
	}
	return file, err
}

func (e *env) Datastore(name string) (stage.Datastore, error) {
	if d, ok := e.node.Datastores[name]; ok {
		return d, nil
	}
	return stage.Datastore{}, errors.New(mistake.Unknown("datastore", name, slices.Sorted(maps.Keys(e.node.Datastores))))
}

func (e *env) Shared(key any, create func() (any, error)) (any, error) {
	e.run.mu.Lock()
	if e.run.shared[key] == nil {
		e.run.shared[key] = sync.OnceValues(create)
	}
	value := e.run.shared[key]
	e.run.mu.Unlock()
	return value()
}
