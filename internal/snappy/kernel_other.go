//go:build !amd64

package snappy

func decode(dst, src []byte, _ int) bool { return decodePortably(dst, src) }

func encodeText(dst, src []byte) []byte { return Encode(dst, src) }
