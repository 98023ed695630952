//go:build unix

package faulttest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	goruntime "runtime"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/penstock-etl/penstock/internal/disk"
)

// trouble is what happens at one step of a run.
type trouble struct {
	name string
	// lasts makes every later step fail too, so that nothing can be cleaned up.
	lasts bool
	// err is nil to cancel the run instead.
	err error
	// stride is how far apart the troubled steps are.
	stride int
}

var troubles = []trouble{{"once", false, syscall.EIO, 1}, {"for good", true, syscall.ENOSPC, 3}, {"cancel", false, nil, 5}}

var thorough = flag.Bool("thorough", false, "try every trouble at every step, and many more kills")

func TestEveryStepMayFail(t *testing.T) {
	eachScenario(t, 300, func(t *testing.T, s *scenario) {
		for _, trouble := range troubles {
			stride := trouble.stride * s.stride
			if *thorough {
				stride = 1
			} else if testing.Short() {
				stride *= 7
			}
			at := 1
			for s.failStep(t, trouble, at) {
				at += stride
			}
			if t.Logf("%s: about %d steps", trouble.name, at-1); at < 10 {
				t.Errorf("only %d steps were seen", at-1)
			}
		}
	})
}

// failStep troubles one step of a run, and reports whether the run had so many.
func (s *scenario) failStep(t *testing.T, trouble trouble, at int) bool {
	s.reset(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var mu sync.Mutex
	steps, hit := 0, "no step"
	remove := disk.Inject(s.root, func(operation, path string) error {
		mu.Lock()
		defer mu.Unlock()
		if steps++; steps == at {
			hit = fmt.Sprintf("%s at step %d, %s %s", trouble.name, at, operation, path)
		} else if steps < at || !trouble.lasts {
			return nil
		}
		if trouble.err == nil {
			cancel()
		}
		return trouble.err
	})
	wantNoLeak := watchLeaks(t)
	report, err := s.run(ctx, t, troubled)
	remove()
	mu.Lock()
	when, reached := fmt.Sprintf("%s (%v)", hit, err), steps >= at
	mu.Unlock()
	wantNoLeak(when)

	if err == nil && report != nil && [3]int64{report.RowsRead, report.RowsWritten, report.RowsRejected} !=
		[3]int64{s.report.RowsRead, s.report.RowsWritten, s.report.RowsRejected} {
		t.Fatalf("%s: got %v, want %v", when, report, s.report)
	}
	if err != nil {
		s.wantClear(t, when, err.Error(), trouble.err)
	}
	s.wantWhole(t, when)
	now, next := s.promised(err)
	found, leftovers := s.look(t)
	if now != nil {
		found.wantOneOf(t, when, now)
	}
	if now == nil || len(leftovers) > 0 { // or else all is as the scenario has already tried it
		found, _ = s.succeed(t, "after "+when, later)
		found.wantOneOf(t, "after "+when, next)
	}
	return reached
}

// wantClear requires a message to give the cause and a place that the user knows.
func (s *scenario) wantClear(t *testing.T, when, message string, cause error) {
	if cause == nil {
		cause = context.Canceled
	} else if !strings.Contains(message, s.root) {
		t.Errorf("%s: the error names no file", when)
	}
	if !strings.Contains(message, cause.Error()) || strings.Contains(message, "panic") {
		t.Errorf("%s: the error hides its cause", when)
	}
}

// promised returns the outputs that a run's result stands for, at once and after
// the next run. The first is nil where each output may be old or new.
func (s *scenario) promised(err error) (now, next outputs) {
	switch {
	case err == nil || !s.isJob && strings.Contains(err.Error(), "the new files are in"):
		return s.fresh, s.afterFresh
	case s.isJob || strings.Contains(err.Error(), "will finish it"):
		return nil, s.afterFresh
	case strings.Contains(err.Error(), "every transaction has committed"):
		return s.old.withTable(s.fresh), s.afterOld.withTable(s.afterFresh)
	}
	return s.old, s.afterOld
}

// watchLeaks returns a check that no goroutine, descriptor or child has been added since.
func watchLeaks(t *testing.T) (check func(when string)) {
	percent := debug.SetGCPercent(-1) // a finalizer would close a leaked file
	descriptors := func() int {
		open, err := os.ReadDir("/dev/fd")
		must(t, err)
		return len(open)
	}
	goroutinesBefore, descriptorsBefore := goruntime.NumGoroutine(), descriptors()
	return func(when string) {
		defer debug.SetGCPercent(percent)
		if !eventually(func() bool { return goruntime.NumGoroutine() <= goroutinesBefore }) {
			stacks := make([]byte, 1<<16)
			t.Fatalf("%s: a goroutine is left:\n%s", when, stacks[:goruntime.Stack(stacks, true)])
		}
		if left := descriptors() - descriptorsBefore; left > 0 {
			t.Fatalf("%s: %d descriptors are left", when, left)
		}
		if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); !errors.Is(err, syscall.ECHILD) {
			t.Fatalf("%s: a child process is left", when)
		}
	}
}

// patience is how long a loaded machine gets for what should happen at once.
const patience = 30 * time.Second

func eventually(holds func() bool) bool {
	for start := time.Now(); !holds(); time.Sleep(100 * time.Microsecond) {
		if time.Since(start) > patience {
			return false
		}
	}
	return true
}
