package runtime

import (
	"context"
	"log/slog"
	"strings"

	"github.com/penstock-etl/penstock/internal/secret"
)

// How many warnings and messages a report keeps. The log has them all.
const (
	maxWarnings = 100
	maxLogged   = 1000
)

// logHandler stands between a stage or a job and the run's log. It hides secrets, and
// copies messages to the report.
type logHandler struct {
	next    slog.Handler
	secrets *secret.List
	note    func(LogEntry)
	stage   string
}

func (h *logHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo || h.next.Enabled(ctx, level)
}

func (h *logHandler) Handle(ctx context.Context, record slog.Record) error {
	hidden := slog.NewRecord(record.Time, record.Level, h.secrets.Hide(record.Message), record.PC)
	words := []string{hidden.Message}
	for attr := range record.Attrs {
		attr = h.hide(attr)
		hidden.AddAttrs(attr)
		words = append(words, attr.String())
	}
	if record.Level >= slog.LevelInfo {
		h.note(LogEntry{record.Time, record.Level, h.stage, strings.Join(words, " ")})
	}
	if !h.next.Enabled(ctx, record.Level) {
		return nil
	}
	return h.next.Handle(ctx, hidden)
}

func (h *logHandler) hide(attr slog.Attr) slog.Attr {
	if secrets := *h.secrets; len(secrets) > 0 {
		if shown := attr.Value.Resolve().String(); secrets.Hide(shown) != shown {
			return slog.String(attr.Key, secrets.Hide(shown))
		}
	}
	return attr
}

func (h *logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	hidden := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		hidden[i] = h.hide(attr)
	}
	return &logHandler{h.next.WithAttrs(hidden), h.secrets, h.note, h.stage}
}

func (h *logHandler) WithGroup(name string) slog.Handler {
	return &logHandler{h.next.WithGroup(name), h.secrets, h.note, h.stage}
}

func (r *run) note(entry LogEntry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.logged) < maxLogged {
		r.logged = append(r.logged, entry)
	}
	switch {
	case entry.Level < slog.LevelWarn:
	case len(r.warnings) < maxWarnings:
		r.warnings = append(r.warnings, "stage "+entry.Stage+": "+entry.Message)
	case len(r.warnings) == maxWarnings:
		r.warnings = append(r.warnings, "there are more warnings in the log")
	}
}
