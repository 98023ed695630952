package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"
)

func levelBits(greatest int32) int { return bits.Len32(uint32(greatest)) }

// cutLevels splits n levels off a page of the first version, as hybrid runs.
func cutLevels(src []byte, encoding format.Encoding, greatest int32, n int) (runs, rest []byte, err error) {
	switch {
	case greatest == 0:
		return nil, src, nil
	case encoding == format.RLE:
		return cutSized(src)
	case encoding != format.BitPacked:
		return nil, nil, unsupportedEncoding(encoding)
	}
	// This old encoding packs from the high bit down, and a run from the low bit up.
	width := levelBits(greatest)
	size := (n*width + 7) / 8
	if size > len(src) {
		return nil, nil, errFewValues
	}
	runs = binary.AppendUvarint(resize(runs, size+binary.MaxVarintLen64)[:0], uint64((n+7)/8)<<1|1)
	packed := runs[len(runs):][:size]
	for bit := range n * width {
		to := bit - bit%width + width - 1 - bit%width
		packed[to/8] |= src[bit/8] >> (7 - bit%8) & 1 << (to % 8)
	}
	return runs[:len(runs)+size], src[size:], nil
}

func decodeLevels(out []int32, runs []byte, greatest int32) error {
	if greatest == 0 {
		clear(out)
		return nil
	}
	return decodeHybrid(out, runs, levelBits(greatest))
}

// isOneRun reports whether the levels start with n times the given one.
func isOneRun(runs []byte, level int32, n int) bool {
	header, used := binary.Uvarint(runs)
	return used > 0 && used < len(runs) && header&1 == 0 && header>>1 >= uint64(n) && int32(runs[used]) == level
}

// numberPresent replaces each level that is the greatest with a count from 0,
// and each other with -1. It returns how many it counted.
func numberPresent(levels []int32, greatest int32) int {
	var count int32
	for i, level := range levels {
		pick, step := int32(-1), int32(0)
		if level == greatest {
			pick, step = count, 1
		}
		levels[i], count = pick, count+step
	}
	return int(count)
}
