package key

import (
	"bytes"
	"math"

	"github.com/penstock-etl/penstock/batch"
)

// Ranking maps keys to numbers that never contradict their order, though they may tie.
type Ranking struct{ prefix []byte }

// RankingOf passes over the bytes with which all of some keys start, but for NULL in the first place.
func RankingOf(keys *batch.Column) (r Ranking) {
	for row := range keys.Len {
		switch k := keys.Bytes(row); {
		case len(k) == 0 || k[0] == 0 || k[0] == 0xff:
		case r.prefix == nil:
			r.prefix = bytes.Clone(k)
		case !bytes.HasPrefix(k, r.prefix):
			shared := 0
			for shared < min(len(k), len(r.prefix)) && k[shared] == r.prefix[shared] {
				shared++
			}
			r.prefix = r.prefix[:shared]
		}
	}
	return r
}

// Of returns the rank of any key.
func (r Ranking) Of(k []byte) uint64 {
	size := len(r.prefix)
	if size == 0 {
		return Word(k)
	}
	if size <= 8 && len(k) >= size && Word(k[:size]) == Word(r.prefix) || bytes.HasPrefix(k, r.prefix) {
		return Word(k[size:])
	}
	if bytes.Compare(k, r.prefix) < 0 {
		return 0
	}
	return math.MaxUint64
}
