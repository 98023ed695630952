package files

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"github.com/penstock-etl/penstock/stage"
)

const (
	// mostAhead is how far a relay's writer gets ahead of a reader that keeps reading.
	mostAhead = 4 << 20
	// patience is how long it waits for one that has stopped, which may be waiting for another pipe.
	patience = 250 * time.Millisecond
)

// relay is a pipe that cannot hold up its writer for long: it keeps what has not been read in a temporary file.
type relay struct {
	mu      sync.Mutex
	changed sync.Cond
	held    Copy
	taken   int64
	takenAt time.Time
	ended   bool
	broken  error // stops both ends at once
}

func newRelay(env stage.Env) *relay {
	r := &relay{held: Copy{Env: env}, takenAt: time.Now()}
	r.changed.L = &r.mu
	context.AfterFunc(env.Context(), func() { r.abandon(context.Cause(env.Context())) })
	return r
}

func (r *relay) change(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
	r.changed.Broadcast()
}

func (r *relay) end() { r.change(func() { r.ended = true }) }

func (r *relay) abandon(err error) {
	r.change(func() {
		r.broken = cmp.Or(r.broken, err)
		r.held.Close()
	})
}

func (r *relay) Write(p []byte) (n int, err error) {
	r.change(func() {
		for r.broken == nil && r.held.Size() >= mostAhead && time.Since(r.takenAt) < patience {
			alarm := time.AfterFunc(patience, func() { r.change(func() {}) })
			r.changed.Wait()
			alarm.Stop()
		}
		if err = r.broken; err == nil {
			n, err = r.held.Write(p)
		}
	})
	return n, err
}

func (r *relay) Read(p []byte) (n int, err error) {
	r.change(func() {
		for r.broken == nil && !r.ended && r.held.Size() == 0 {
			r.changed.Wait()
		}
		if r.broken != nil || r.held.Size() == 0 {
			err = cmp.Or(r.broken, io.EOF)
			return
		}
		n, err = r.held.ReadAt(p[:min(int64(len(p)), r.held.Size()-r.taken)], r.taken)
		if r.taken, r.takenAt = r.taken+int64(n), time.Now(); r.taken == r.held.Size() {
			r.taken = 0
			r.held.Clear()
		}
	})
	return n, err
}

// Close is the reader's.
func (r *relay) Close() error {
	r.abandon(io.ErrClosedPipe)
	return nil
}

func (r *relay) emptyInto(open func() (io.WriteCloser, error)) error {
	pipe, err := open()
	if err == nil {
		_, err = io.Copy(pipe, r) // in small steps, so that a slow reader is seen to keep reading
		err = cmp.Or(err, pipe.Close())
	}
	r.abandon(cmp.Or(err, io.ErrClosedPipe))
	return err
}
