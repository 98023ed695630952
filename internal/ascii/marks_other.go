//go:build !amd64

package ascii

func markBlocks(*Set, []byte, []byte) int { return 0 }
