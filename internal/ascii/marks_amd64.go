package ascii

import "golang.org/x/sys/cpu"

// markVectors marks whole blocks of 32 bytes, of which there is at least one.
//
//go:noescape
func markVectors(set *Set, text, marks []byte)

// markBlocks marks the front of a text, and returns its length, a multiple of 8.
func markBlocks(set *Set, text, marks []byte) int {
	whole := len(text) &^ 31
	if !cpu.X86.HasAVX2 || whole == 0 {
		return 0
	}
	markVectors(set, text[:whole], marks)
	return whole
}
