// Package prefetch asks the processor for memory that will soon be read, so that
// the cache misses of random reads overlap each other and the work between them.
// A prefetch is only a hint: it changes no result, and never faults.
package prefetch

// Ahead is how many rows before its use a value should be asked for.
const Ahead = 16
