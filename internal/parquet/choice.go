package parquet

import (
	"math/bits"
	"sort"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/format"
)

const (
	leastSample, mostSample = 4 << 10, 16 << 10 // bytes
	// A dictionary of so few entries is taken without trying anything else.
	fewEntries = 256
)

// choose settles how the gathered chunk is encoded and compressed, by trying the
// candidates on a sample.
func (e *encoder) choose(plainOnly bool) format.Encoding {
	e.snappy = s2.EncodeSnappy
	variable, most := e.values.Kind.IsVariable(), fewEntries
	if variable {
		most = e.values.Len
	}
	if e.dictionary.build(&e.values, most) {
		if e.dictionary.entries.Len > fewEntries {
			e.snappy = s2.EncodeSnappyBetter
		}
		return format.RLEDictionary
	}
	if e.values.Len == 0 {
		return format.Plain
	}
	// Plain values can beat deltas, as when a few outliers widen them all.
	candidates := []format.Encoding{format.Plain}
	switch physical := e.element.Type.V; {
	case plainOnly:
	case physical == format.Int32 || physical == format.Int64:
		candidates = append(candidates, format.DeltaBinaryPacked)
	case physical == format.ByteArray:
		candidates = append(candidates, format.DeltaLengthByteArray, format.DeltaByteArray)
	}
	best, size := e.smallest(candidates)
	if most := e.entriesWithin(size); !variable && most > fewEntries && e.dictionary.build(&e.values, most) {
		return format.RLEDictionary
	}
	if variable && e.chunk.Codec == format.Snappy {
		// The quick compressor misses the short matches that codes and keys are made of.
		e.snappy = s2.EncodeSnappyBetter
		if other, smaller := e.smallest(candidates); smaller < size*4/5 {
			return other
		}
		e.snappy = s2.EncodeSnappy
	}
	return best
}

// entriesWithin returns the most entries with which a chunk of numbers takes no more than size bytes.
func (e *encoder) entriesWithin(size int) int {
	return sort.Search(e.values.Len, func(last int) bool {
		return e.values.Len*bits.Len(uint(last))/8+(last+1)*e.values.Kind.Width() > size
	})
}

// smallest returns the best of some encodings, and about how many bytes the chunk would take in it.
func (e *encoder) smallest(candidates []format.Encoding) (best format.Encoding, size int) {
	sampleBytes := min(max(e.values.Size()/32, leastSample), mostSample)
	n := min(e.values.Len, e.values.Len*sampleBytes/e.values.Size()+1)
	from := (e.values.Len - n) / 2
	for i, encoding := range candidates {
		// An error here comes again with the pages themselves.
		e.page = e.page[:0]
		_ = e.appendValues(encoding, from, from+n)
		e.compressed, _ = compress(e.chunk.Codec, e.snappy, e.compressed, e.page)
		estimate := len(e.compressed) * e.values.Len / n
		if encoding == format.DeltaByteArray {
			estimate += estimate / 8 // it is slower to write and to read
		}
		if i == 0 || estimate < size {
			best, size = encoding, estimate
		}
	}
	return best, size
}
