package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/penstock-etl/penstock/runtime"
)

// screen is standard error during a run: the log and, on a terminal, a line of
// progress below it. The line appears with the first report, so a short run has none.
type screen struct {
	level    slog.Level
	terminal bool
	latest   atomic.Pointer[runtime.Report]

	mu       sync.Mutex
	progress *mpb.Progress
	line     *mpb.Bar
	midLine  bool // standard output has left the cursor inside a line
}

func newScreen(quiet, verbose bool) *screen {
	s := &screen{terminal: !quiet && term.IsTerminal(int(os.Stderr.Fd()))}
	if quiet {
		s.level = slog.LevelWarn
	} else if verbose {
		s.level = slog.LevelDebug
	}
	return s
}

func (s *screen) logger() *slog.Logger { return slog.New(&lineHandler{out: s, level: s.level}) }

func (s *screen) options() []runtime.Option {
	options := []runtime.Option{runtime.Logger(s.logger())}
	if s.terminal {
		options = append(options, runtime.Progress(s.show))
		if term.IsTerminal(int(os.Stdout.Fd())) {
			options = append(options, runtime.Stdout(sharedTerminal{s}))
		}
	}
	return options
}

func (s *screen) show(report *runtime.Report) {
	s.latest.Store(report)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.progress != nil || s.midLine {
		return
	}
	s.progress = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(1))
	s.line = s.progress.AddSpinner(0, mpb.BarRemoveOnComplete(), mpb.AppendDecorators(decor.Any(func(decor.Statistics) string {
		r := s.latest.Load()
		return fmt.Sprintf("%s: %s; rows: %d read, %d written, %d rejected",
			r.Flow, r.Duration.Round(time.Second), r.RowsRead, r.RowsWritten, r.RowsRejected)
	})))
}

// Write puts a line of the log above the progress.
func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var out io.Writer = os.Stderr
	if s.progress != nil {
		out = s.progress
	}
	return out.Write(p)
}

// hide removes the line of progress until the next report. The caller holds the lock.
func (s *screen) hide() {
	if s.progress != nil {
		s.line.Abort(true)
		s.progress.Wait()
		s.progress = nil
	}
}

func (s *screen) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hide()
}

// sharedTerminal is a standard output that shows on the same screen as the progress.
type sharedTerminal struct{ *screen }

func (t sharedTerminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hide()
	t.midLine = len(p) > 0 && p[len(p)-1] != '\n'
	return os.Stdout.Write(p)
}
