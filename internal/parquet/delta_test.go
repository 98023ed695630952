package parquet

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

func testDeltas[T int32 | int64](t *testing.T, encode func([]byte, []T) ([]byte, error), decode func([]T, []byte) ([]T, error)) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 650 {
		want := make([]T, 1+r.IntN(600))
		for j := range want {
			want[j] = T(r.Uint64() >> (i % 65))
		}
		ours := appendDeltas(nil, want)
		if got, err := decode(nil, ours); err != nil || !slices.Equal(got, want) {
			t.Fatalf("sample %d: the library reads other numbers, with error %v", i, err)
		}
		theirs, _ := encode(nil, want)
		for _, page := range [][]byte{ours, theirs} {
			got := make([]T, len(want))
			if rest, err := decodeDeltas(got, extend(page, len(page))); err != nil || len(rest) > 0 || !slices.Equal(got, want) {
				t.Fatalf("sample %d: got other numbers, %d bytes left, and error %v", i, len(rest), err)
			}
		}
	}
}

func TestDeltasAgreeWithTheLibrary(t *testing.T) {
	var library delta.BinaryPackedEncoding
	testDeltas(t, library.EncodeInt32, library.DecodeInt32)
	testDeltas(t, library.EncodeInt64, library.DecodeInt64)
}

func TestHostileStringLengthsAreRefused(t *testing.T) {
	const n, size = 1 << 16, 1 << 20
	prefixes, suffixes := slices.Repeat([]int32{size}, n), make([]int32, n)
	prefixes[0], suffixes[0] = 0, size
	for _, c := range []struct {
		prefixes, suffixes []int32
		width              int
		want               string
	}{
		{prefixes, suffixes, 0, "over the limit"},
		{[]int32{0, 3}, []int32{2, 0}, 0, "no sense"},
		{[]int32{0, 0}, []int32{-1, 1}, 0, "no sense"},
		{[]int32{0, 0}, []int32{3, 1}, 2, "no sense"},
		{[]int32{0}, []int32{size + 1}, 0, "fewer values"},
	} {
		page := appendDeltas(appendDeltas(nil, c.prefixes), c.suffixes)
		err := decodeDeltaStrings(batch.NewColumn(schema.KindBytes), true, extend(page, len(page)+size), len(c.prefixes), c.width)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestALevelAboveTheGreatestIsNotNull(t *testing.T) {
	runs := extend([]byte{4 << 1, 2}, 2)
	if decodeBitmap(make([]byte, 1, slack), runs, 4) == nil || decodeLevels(make([]int32, 4), runs, 1) == nil {
		t.Fatal("got no error")
	}
}
