// Package snappy reads and writes blocks in the Snappy format.
//
// Table data compresses to very many short literals and copies, in no order that
// a processor can predict. The kernels here take both kinds through the same
// instructions, without a branch. Their portable twin is klauspost/compress.
package snappy

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/klauspost/compress/s2"
)

// Slack is the spare capacity that lets the kernels move whole blocks past the
// end of a buffer. Buffers without it are handled more slowly.
const Slack = 128

var errCorrupt = errors.New("it does not unpack to its stated size")

// Decode fills dst exactly. It may overwrite dst's slack.
func Decode(dst, src []byte) error {
	size, used := binary.Uvarint(src)
	if used <= 0 || size != uint64(len(dst)) || !decode(dst, src, used) {
		return errCorrupt
	}
	return nil
}
func decodePortably(dst, src []byte) bool {
	_, err := s2.Decode(dst, src)
	return err == nil
}

// Encode suits any data. Like the other encoders, it reuses the buffer dst.
func Encode(dst, src []byte) []byte { return s2.EncodeSnappy(room(dst, src), src) }

// EncodeThoroughly also finds the short matches that codes and keys are made of.
func EncodeThoroughly(dst, src []byte) []byte { return s2.EncodeSnappyBetter(room(dst, src), src) }

// EncodeText is the quickest where matches are many and short, as in words. It
// is slow where there are none, and wasteful where they are long.
func EncodeText(dst, src []byte) []byte { return encodeText(dst, src) }

func room(dst, src []byte) []byte {
	size := s2.MaxEncodedLen(len(src))
	return slices.Grow(dst[:0], size)[:size]
}
