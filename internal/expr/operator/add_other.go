//go:build !amd64

package operator

func addToBlocks(_, _ []int64, _ int64) (done int, seen int64) { return 0, 0 }
