package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow/go/v17/arrow/bitutil"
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
	if err := decodeHybrid(out, runs, levelBits(greatest)); err != nil || len(out) == 0 {
		return err
	}
	if _, found := bounds(out); found > greatest {
		return errHighLevel
	}
	return nil
}

var errHighLevel = damaged("a page has a level that its column cannot have")

// isOneRun reports whether the levels start with n times the given one.
func isOneRun(runs []byte, level int32, n int) bool {
	header, used := binary.Uvarint(runs)
	return used > 0 && used < len(runs) && header&1 == 0 && header>>1 >= uint64(n) && int32(runs[used]) == level
}

// decodeBitmap fills a clear bitmap, which has slack, from n levels of one bit.
func decodeBitmap(bitmap, runs []byte, n int) error {
	for row := 0; row < n; {
		header, used := binary.Uvarint(runs)
		if used <= 0 || used == len(runs) {
			return errFewValues
		}
		runs = runs[used:]
		count, size := int(min(header>>1, uint64(n-row))), 1
		switch {
		case header&1 != 0:
			count = min(8*count, n-row)
			if size = (count + 7) / 8; size > len(runs) {
				return errFewValues
			}
			out := bitmap[row>>3:][:size+1]
			for i, word := range runs[:size] {
				shifted := uint16(word) << (row & 7)
				out[i], out[i+1] = out[i]|byte(shifted), byte(shifted>>8)
			}
		case runs[0] == 1:
			bitutil.SetBitsTo(bitmap, int64(row), int64(count), true)
		case runs[0] > 1:
			return errHighLevel
		}
		row, runs = row+count, runs[size:]
	}
	return nil
}

// sliceBits returns n bits of a bitmap, in a buffer that it reuses.
func sliceBits(buffer, bitmap []byte, from, n int) []byte {
	buffer = resize(buffer, (n+7)/8)
	bitutil.CopyBitmap(bitmap, from, n, buffer, 0)
	return buffer
}
