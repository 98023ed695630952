package main

import (
	"runtime"
	"runtime/debug"

	"github.com/penstock-etl/penstock/internal/ballast"
)

// limitCollector holds the collector to the run's bound, since the process is the run's own.
func limitCollector(memory int64) {
	debug.SetMemoryLimit(memory)
	ballast.Fit(memory)
}

// spareThread returns how many cores the process may use, and lets Go run one
// thread more. Go takes up to 10 ms to notice that a thread waits for the disk,
// and a worker would stand still for that long at every sync.
func spareThread() (cores int) {
	cores = runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(cores + 1)
	return cores
}
