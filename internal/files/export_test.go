package files

import "testing"

// LimitCopies lowers the most that is copied of a stream, for one test.
func LimitCopies(t *testing.T, size int64) {
	usual := mostCopied
	mostCopied = size
	t.Cleanup(func() { mostCopied = usual })
}
