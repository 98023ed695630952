package main

import "runtime"

// spareThread returns how many cores the process may use, and lets Go run one
// thread more. Go takes up to 10 ms to notice that a thread waits for the disk,
// and a worker would stand still for that long at every sync.
func spareThread() (cores int) {
	cores = runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(cores + 1)
	return cores
}
