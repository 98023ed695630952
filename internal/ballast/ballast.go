// Package ballast makes the collector run less often for as long as the heap is small, by
// holding a block that is never touched and so takes no memory. Only the command imports it.
//
// A run's first megabytes are tables and buffers that it keeps, so collecting on the way there
// frees nothing and costs a short run a tenth of its time. An interpreted script's garbage would
// take a quarter. Setting the collector's pace would come too late: Go starts this package before
// the libraries, whose own start fills the first heap, only because it imports nothing.
package ballast

var block = make([]byte, 32<<20)

// Fit gives the block up under a small memory limit, against which it would count.
func Fit(limit int64) {
	if limit < 32*int64(len(block)) {
		block = nil
	}
}
