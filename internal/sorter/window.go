package sorter

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/penstock-etl/penstock/internal/guard"
)

// window is a part of the sorted order, in memory.
type window struct {
	radix
	longest int // of its records
	// users counts the morsels that point into it, and the sorter while it is the current one.
	users atomic.Int32
	err   error
	// The first is closed once the window has its records, and the second once they are sorted.
	filled, ready chan struct{}
}

// windows makes one after another, a few ahead of their use. Only filling them is serial.
type windows struct {
	fill   func(w *window) error // gives it the next records, or at the end none
	coming []*window
	free   chan *window
	busy   sync.WaitGroup
}

func newWindows(workers int, fill func(w *window) error) *windows {
	const mostAhead = 6
	ahead := min(1+workers, mostAhead)
	q := &windows{fill: fill, free: make(chan *window, ahead)}
	for range ahead {
		q.prepare()
	}
	return q
}

// prepare starts on the window after those that are coming.
func (q *windows) prepare() {
	var w *window
	select {
	case w = <-q.free:
	default:
		w = &window{}
	}
	var turn chan struct{}
	if len(q.coming) > 0 {
		turn = q.coming[len(q.coming)-1].filled
	}
	w.filled, w.ready, w.longest, w.workers = make(chan struct{}), make(chan struct{}), 0, 1
	q.coming = append(q.coming, w)
	q.busy.Go(func() {
		defer close(w.ready)
		if turn != nil {
			<-turn
		}
		w.err = guard.Call(func() error { return q.fill(w) })
		close(w.filled)
		w.err = cmp.Or(w.err, guard.Call(func() error { w.sort(); return nil }))
	})
}

// advance returns the next window, which is empty at the end.
func (q *windows) advance() (*window, error) {
	w := q.coming[0]
	<-w.ready
	q.prepare()
	q.coming = q.coming[1:]
	w.users.Store(1)
	return w, w.err
}

// leave ends one use of a window. With no windows to come there is only one, which stays.
func (q *windows) leave(w *window) {
	if q != nil && w.users.Add(-1) == 0 {
		select {
		case q.free <- w:
		default:
		}
	}
}

// stop waits for the windows that are coming, so that their source may be closed.
func (q *windows) stop() {
	if q != nil {
		q.busy.Wait()
	}
}
