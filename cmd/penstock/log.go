package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
)

// lineHandler logs for people, as "WARN stage read: message key=value". Unlike
// slog's text handler it leaves a message unquoted, since scripts print their own.
type lineHandler struct {
	out   io.Writer
	level slog.Level
	attrs []slog.Attr
}

func (h *lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }
func (h *lineHandler) WithGroup(string) slog.Handler                    { return h }

func (h *lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &lineHandler{h.out, h.level, slices.Concat(h.attrs, attrs)}
}

func (h *lineHandler) Handle(_ context.Context, record slog.Record) error {
	line := fmt.Appendf(nil, "%s ", record.Level)
	for _, attr := range h.attrs {
		line = fmt.Appendf(line, "%s %s: ", attr.Key, attr.Value)
	}
	line = append(line, record.Message...)
	for attr := range record.Attrs {
		line = fmt.Appendf(line, " %s", attr)
	}
	_, err := h.out.Write(append(line, '\n'))
	return err
}
