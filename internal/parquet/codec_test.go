package parquet

import (
	"math"
	"testing"

	"github.com/klauspost/compress/s2"
)

func TestAPageUnpacksToNoMoreThanItsCodecCan(t *testing.T) {
	zeros := make([]byte, 8<<20)
	for name, codec := range codecs {
		packed, err := compress(codec, s2.EncodeSnappy, nil, zeros)
		if err != nil {
			t.Fatal(err)
		}
		r, buffer := &chunkReader{codec: codec}, new([]byte)
		if got, err := r.unpack(packed, len(zeros), buffer); err != nil || len(got) != len(zeros) {
			t.Errorf("%s: got %d bytes and %v", name, len(got), err)
		}
		if _, err := r.unpack(packed, math.MaxInt32, buffer); name != "none" && (err == nil || cap(*buffer) > 2*len(zeros)) {
			t.Errorf("%s: a damaged size gave %v and took %d bytes", name, err, cap(*buffer))
		}
	}
}
