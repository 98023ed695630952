package snappy

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
)

// sample mixes noise, runs and copies of every length and distance.
func sample(r *rand.Rand, size int) []byte {
	data, longest := []byte{0}, 2<<r.IntN(10)
	for len(data) < size {
		n, offset := 1+r.IntN(longest), 1+r.IntN(min(len(data), 1<<r.IntN(18)))
		for noise := r.IntN(3) == 0; n > 0; n-- {
			if noise {
				data = append(data, byte(r.Uint32()))
			} else {
				data = append(data, data[len(data)-offset])
			}
		}
	}
	return slices.Grow(data[:size], Slack)
}

func TestKernelsAgreeWithTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 120 {
		want := sample(r, r.IntN(400_000>>(i%2*r.IntN(18))))
		for kind, encode := range []func(dst, src []byte) []byte{Encode, EncodeThoroughly, EncodeText} {
			packed := slices.Grow(encode(nil, want), Slack)
			if got, err := s2.Decode(nil, packed); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("sample %d, encoder %d: the library reads other bytes, with error %v", i, kind, err)
			}
			got := make([]byte, len(want), len(want)+Slack)
			if err := Decode(got, packed); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("sample %d, encoder %d: got other bytes, with error %v", i, kind, err)
			}
		}
	}
}

func TestDamageStaysWithinTheSlack(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range 20_000 {
		size := 1 + r.IntN(600)
		packed := slices.Grow(Encode(nil, sample(r, size)), Slack)
		if packed[r.IntN(len(packed))] = byte(r.Uint32()); i%8 == 0 {
			packed = packed[:r.IntN(len(packed))]
		}
		room := make([]byte, size+2*Slack)
		err := Decode(room[:size:size+Slack], packed)
		if !bytes.Equal(room[size+Slack:], make([]byte, Slack)) {
			t.Fatalf("sample %d: wrote past the slack", i)
		}
		if err != nil {
			continue
		}
		if want, err := s2.Decode(nil, packed); err != nil || !bytes.Equal(room[:size], want) {
			t.Fatalf("sample %d: took a block that the library reads otherwise, with error %v", i, err)
		}
	}
}
