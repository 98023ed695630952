// Package hugepage allocates large buffers that are filled at once and read at
// random. Where the system has huge pages it asks for them, which saves most of
// the page faults and address translations.
package hugepage

import (
	"runtime/debug"
	"unsafe"
)

const (
	hugePage = 2 << 20
	// Under a memory limit below ample, a few huge pages that are hardly used would count.
	ample = 1 << 30
)

// Make returns a zeroed slice of n values.
func Make[T any](n int) []T {
	values := make([]T, n)
	from := uintptr(unsafe.Pointer(unsafe.SliceData(values)))
	size := uintptr(n) * unsafe.Sizeof(*new(T))
	switch to := from + size; {
	case size >= hugePage/4 && debug.SetMemoryLimit(-1) >= ample:
		advise(from&^(hugePage-1), (to+hugePage-1)&^(hugePage-1)) // or else both ends come in small pages
	case size >= hugePage:
		advise(from, to)
	}
	return values
}

// Extend returns the slice with a length of n, which is not less than it has.
// Values that were never set are zero.
func Extend[T any](values []T, n int) []T {
	if n <= cap(values) {
		return values[:n]
	}
	return Reserve(values, max(n, 2*cap(values)))[:n]
}

// Grow returns the slice with room for n more values.
func Grow[T any](values []T, n int) []T { return Extend(values, len(values)+n)[:len(values)] }

// Reserve returns the slice with a capacity of at least n.
func Reserve[T any](values []T, n int) []T {
	if n <= cap(values) {
		return values
	}
	return append(Make[T](n)[:0], values...)
}

// Touch writes to every page of a slice from [Make], so that its page faults happen
// now. A page that is read first is mapped twice, and the second time stops all cores.
func Touch[T any](zeros []T) {
	const pageBytes = 4 << 10
	var zero T
	for i := 0; i < len(zeros); i += max(1, pageBytes/int(unsafe.Sizeof(zero))) {
		zeros[i] = zero
	}
}
