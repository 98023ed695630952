package engine

import (
	"errors"
	"sync"
)

// errStopped is what waiting work gets once the run has failed elsewhere.
var errStopped = errors.New("the run has stopped")

// turnstile lets morsels through one point in the order of their numbers.
//
// A morsel that passes early leaves its deferred functions behind and does not
// wait. Whichever worker later closes the gap before it runs them.
type turnstile struct {
	mu      sync.Mutex
	moved   sync.Cond
	next    int64                    // the morsel whose turn it is
	passed  map[int64][]func() error // early morsels, with what they deferred
	stopped bool
}

func newTurnstile() *turnstile {
	t := &turnstile{passed: map[int64][]func() error{}}
	t.moved.L = &t.mu
	return t
}

// await waits until every morsel before this one has passed and its functions have run.
func (t *turnstile) await(morsel int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.next < morsel && !t.stopped {
		t.moved.Wait()
	}
	if t.stopped {
		return errStopped
	}
	return nil
}

// isTurn reports whether await would return at once.
func (t *turnstile) isTurn(morsel int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.next >= morsel
}

// pass lets a morsel through, with functions to run in its turn. It returns the
// error of any function that it runs, and then lets nothing more through.
func (t *turnstile) pass(morsel int64, deferred []func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if morsel != t.next {
		t.passed[morsel] = deferred
		return nil
	}
	for waiting := true; waiting && !t.stopped; {
		if len(deferred) > 0 {
			t.mu.Unlock()
			err := runAll(deferred)
			t.mu.Lock()
			if err != nil {
				return err
			}
		}
		t.next++
		t.moved.Broadcast()
		deferred, waiting = t.passed[t.next]
		delete(t.passed, t.next)
	}
	return nil
}

func runAll(functions []func() error) error {
	for _, do := range functions {
		if err := do(); err != nil {
			return err
		}
	}
	return nil
}

func (t *turnstile) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	t.moved.Broadcast()
}
