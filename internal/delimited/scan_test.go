package delimited

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// randomText is mostly well-formed records, with stray quotes now and then.
func randomText(r *rand.Rand, size int) []byte {
	pieces := []string{"a", "word", "12345678901234567890", ",", ",", ",", "\n", "\r\n", `,"a,b",`, ",\"two\nlines\"\n", `,"",`}
	pieces = append(pieces, []string{"é", "\r", `"`, `,"say ""x""",`, "\\", "||", ", ", "\x00"}[:r.IntN(9)]...)
	var data []byte
	for len(data) < size {
		data = append(data, pieces[r.IntN(len(pieces))]...)
	}
	return slices.Grow(data, slack)
}

// withoutKernel runs a function on the portable code.
func withoutKernel(do func()) {
	defer func(was bool) { useKernel = was }(useKernel)
	useKernel = false
	do()
}

func TestKernelsAgreeWithPortableCode(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		data, d := randomText(r, r.IntN(2000)), &Dialect{Delimiter: ",", Quote: `"'`[r.IntN(2)] * byte(min(r.IntN(5), 1))}
		got, want := index{awkward: []int32{}}, index{awkward: []int32{}}
		got.scan(d, data, 0)
		withoutKernel(func() { want.scan(d, data, 0) })
		records := data[:got.end()]
		if bytes.Contains(records, []byte("\r")) && !got.hasCR || bytes.Contains(records, []byte("é")) && !got.hasHigh {
			t.Fatalf("%q: a CR or a high byte went unseen", data)
		}
		got.hasCR, got.hasHigh = want.hasCR, want.hasHigh
		if !reflect.DeepEqual(got, want) || got.lines != countLines(records) {
			t.Fatalf("%q:\ngot  %+v\nwant %+v", data, got, want)
		}
		set := specials{'\\', '|', 0, 0xc3, 0xc3}
		first := slices.IndexFunc(append(data, 0), set.has)
		if set.find(data) != first || set.findPortably(data) != first {
			t.Fatalf("%q: got %d and %d, want %d", data, set.find(data), set.findPortably(data), first)
		}
	}
}

func TestFooterAtAnySize(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		body := bytes.Repeat([]byte("1,2,3"+end), 150_000)
		r := &withoutFooter{from: bytes.NewReader(append(body, "total"+end+end+"end"+end+end...)), lines: 3, limit: 1 << 20}
		var got bytes.Buffer
		if _, err := got.ReadFrom(r); err != nil || !bytes.Equal(got.Bytes(), body) {
			t.Errorf("%q: got %d bytes and %v, want %d", end, got.Len(), err, len(body))
		}
	}
}
