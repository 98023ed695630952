//go:build unix

package faulttest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The moments are seeded, but where they fall depends on the machine. The checks hold for any.
func TestKilledAtAnyMoment(t *testing.T) {
	kills := 6
	if *thorough {
		kills = 45
	} else if testing.Short() {
		kills = 2
	}
	eachScenario(t, 2000, func(t *testing.T, s *scenario) {
		s.reset(t)
		p, staged := s.start(t, troubled), s.path("out/.penstock-run-*")
		p.await(staged) // moments count from here, or most would fall in the start of the process
		began := time.Now()
		must(t, p.wait(t))
		whole, random, landed := time.Since(began), rand.New(rand.NewPCG(1, 2)), map[string]int{}
		for kill := range kills {
			s.reset(t)
			p, span, signal := s.start(t, troubled), whole, syscall.SIGKILL
			p.await(staged)
			switch kill % 3 {
			case 1: // few moments of the whole run fall within its commit
				p.await(s.path("out/.penstock-lock"))
				span = 500 * time.Microsecond
			case 2:
				signal = syscall.SIGTERM
			}
			for moment := time.Now().Add(time.Duration(random.Int64N(int64(span) + 1))); time.Now().Before(moment); {
				time.Sleep(time.Until(moment) - time.Millisecond) // a sleep is too coarse for the rest
			}
			_ = p.Process.Signal(signal) // it may have ended
			err := p.wait(t)
			landed[s.checkKilled(t, fmt.Sprintf("kill %d (%v)", kill, err), err, signal)]++
		}
		t.Log(landed)
	})
}

// checkKilled returns where in the run the signal fell.
func (s *scenario) checkKilled(t *testing.T, when string, err error, signal syscall.Signal) string {
	s.wantWhole(t, when)
	found, leftovers := s.look(t)
	next, _ := s.succeed(t, "after "+when, later)
	switch {
	case err == nil:
		found.wantOneOf(t, when, s.fresh)
	case signal == syscall.SIGTERM && len(leftovers) > 0:
		t.Fatalf("%s: an interrupted run left %v", when, leftovers)
	case strings.Contains(err.Error(), "as they were"):
		found.wantOneOf(t, when, s.old)
	}
	switch {
	case maps.Equal(found, s.old):
		next.wantOneOf(t, "after "+when, s.afterOld, s.afterFresh)
	case next[database] == "" || s.isJob:
		next.wantOneOf(t, "after "+when, s.afterFresh)
	default:
		next.wantOneOf(t, "after "+when, s.afterFresh, s.afterOld.withTable(s.afterFresh))
	}
	switch {
	case maps.Equal(found, s.fresh):
		return "after the commit"
	case !maps.Equal(found, s.old):
		return "within the commit"
	case len(leftovers) > 0:
		return "with files staged"
	}
	return "with nothing left"
}

func TestBusyChildrenEndWithAKilledRun(t *testing.T) {
	if needPython(t); goruntime.GOOS != "linux" {
		t.Skip("only Linux can end a process that does not look whether its parent lives")
	}
	for name, step := range map[string]string{
		// The match holds the interpreter's lock, so that none of its threads can run.
		"python": `{engine: cpython, python: "import re, subprocess\nsubprocess.Popen(['sleep', '100'], close_fds=False)\n` +
			`open('started', 'w').close()\nre.match('(a+)+b', 'a' * 33)"}`,
		"exec": `{script: "exec('sh', '-c \"touch started; exec sleep 100\"');"}`,
	} {
		t.Run(name, func(t *testing.T) {
			job := filepath.Join(t.TempDir(), "job.yaml")
			must(t, os.WriteFile(job, []byte("version: 1\nkind: job\nsteps:\n  - "+step), 0o666))
			p := start(t, penstock(t, "run", job))
			p.await(filepath.Join(filepath.Dir(job), "started"))
			_ = p.Process.Kill()
			if err := p.wait(t); !strings.Contains(fmt.Sprint(err), "signal: killed") {
				t.Fatalf("got %v, want the run to last until it is killed", err)
			}
		})
	}
}

// Of two runs at once, either may be first, or one may be refused the state that the other holds.
func TestRunsAtOnceDoNotMix(t *testing.T) {
	rounds := 1
	if *thorough {
		rounds = 6
	}
	eachScenario(t, 2000, func(t *testing.T, s *scenario) {
		s.reset(t)
		s.succeed(t, "first", later)
		reversed, _ := s.succeed(t, "second", troubled)
		for range rounds {
			s.reset(t)
			a, b := s.start(t, troubled), s.start(t, later)
			errA, errB := a.wait(t), b.wait(t)
			found, leftovers := s.look(t)
			switch when := fmt.Sprintf("with the results %v and %v", errA, errB); {
			case len(leftovers) > 0:
				t.Fatalf("%s: they left %v", when, leftovers)
			case errA == nil && errB == nil:
				found.wantOneOf(t, when, s.afterFresh, reversed)
			case errA != nil && errB != nil || !strings.Contains(when, "another run holds the lock"):
				t.Fatal(when)
			case errA == nil:
				found.wantOneOf(t, when, s.fresh)
			default:
				found.wantOneOf(t, when, s.afterOld)
			}
		}
	})
}
