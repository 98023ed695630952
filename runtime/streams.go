package runtime

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/plan"
)

// foreseePipes makes all the run's pipes known before a stage can wait on one.
func (r *run) foreseePipes() error {
	for _, n := range r.graph.Nodes {
		path, foresee := option.Files(n.Type), files.ForeseeTarget
		if path == "" {
			continue
		}
		if n.IsSource() {
			foresee = files.ForeseeSource
		}
		if err := foresee(r.envOf(n), path); err != nil {
			return &plan.StageError{Stage: n.Name, Err: err}
		}
	}
	return nil
}

// lockedWriter keeps the writes of several stages apart.
type lockedWriter struct {
	mu     sync.Mutex
	target io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.target.Write(p)
}

// interruptibleReader lets a run end while standard input is silent. A read
// that it gives up on lingers until the source yields, so it has its own buffer.
type interruptibleReader struct {
	ctx    context.Context
	source io.Reader
	mu     sync.Mutex
	buffer []byte
}

func (r *interruptibleReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	r.buffer = slices.Grow(r.buffer[:0], len(p))[:len(p)]
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = r.source.Read(r.buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, r.buffer[:n]), err
	case <-r.ctx.Done():
		return 0, context.Cause(r.ctx)
	}
}
