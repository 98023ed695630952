package operator

import "golang.org/x/sys/cpu"

// addToVectors is addToEach for whole blocks of 16 values, of which there is at least one.
//
//go:noescape
func addToVectors(out, x []int64, added int64) (seen int64)

// addToBlocks is addToEach for the front of the values, and also returns its length.
func addToBlocks(out, x []int64, added int64) (done int, seen int64) {
	if done = len(x) &^ 15; !cpu.X86.HasAVX2 || done == 0 {
		return 0, 0
	}
	return done, addToVectors(out[:done], x[:done], added)
}
