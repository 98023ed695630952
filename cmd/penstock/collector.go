package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// delayCollection lets the heap grow to about 32 MB before the collector next
// runs. A run's first megabytes are buffers that it keeps, so the collections on
// the way there free nothing, and cost a short run a tenth of its time.
func delayCollection() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(800)
		runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}
