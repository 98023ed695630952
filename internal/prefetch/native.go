//go:build amd64 || arm64

package prefetch

import "unsafe"

// Span asks for the first and the last of size bytes, and the one in the middle.
//
//go:noescape
func Span(start unsafe.Pointer, size int)

// Line asks for the cache line at an address.
//
//go:noescape
func Line(at unsafe.Pointer)

// Each asks for the first cache line of some items in a list of items of a size.
//
//go:noescape
func Each(list unsafe.Pointer, size int, places []int32)
