//go:build !amd64 && !arm64

package prefetch

import "unsafe"

// Span does nothing on this processor.
func Span(unsafe.Pointer, int) {}

// Line does nothing on this processor.
func Line(unsafe.Pointer) {}

// Each does nothing on this processor.
func Each(unsafe.Pointer, int, []int32) {}
