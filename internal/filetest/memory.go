package filetest

import (
	"runtime"
	"testing"
)

// AllocatesUnder fails the test if do allocates that many bytes in all. No other test may be running.
func AllocatesUnder(t testing.TB, limit uint64, do func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc >= limit {
		t.Fatalf("got %d MiB allocated, want under %d", (after.TotalAlloc-before.TotalAlloc)>>20, limit>>20)
	}
}
