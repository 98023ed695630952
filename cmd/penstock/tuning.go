package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// delayCollection makes the collector run less often for as long as the heap is small. A run's first
// megabytes are buffers that it keeps, so collecting on the way there frees nothing and costs a short run
// a tenth of its time. An interpreted script's garbage would otherwise take a quarter.
func delayCollection() {
	if os.Getenv("GOGC") == "" {
		runtime.AddCleanup(new([64]byte), pace, debug.SetGCPercent(800))
	}
}

// pace runs after each collection, until one leaves a large heap.
func pace(usualPercent int) {
	const smallHeap, smallPercent = 24 << 20, 300
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	if metrics.Read(live); live[0].Value.Uint64() > smallHeap {
		debug.SetGCPercent(usualPercent)
		return
	}
	debug.SetGCPercent(smallPercent)
	runtime.AddCleanup(new([64]byte), pace, usualPercent)
}

// spareThread returns how many cores the process may use, and lets Go run one
// thread more. Go takes up to 10 ms to notice that a thread waits for the disk,
// and a worker would stand still for that long at every sync.
func spareThread() (cores int) {
	cores = runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(cores + 1)
	return cores
}
