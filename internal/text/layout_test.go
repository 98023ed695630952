package text

import (
	"math/rand/v2"
	"testing"
)

func TestPlainDatesAreReadAsAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, format := range []string{"YYYY-MM-DD", "DD/MM/YYYY", "MM.DD.YYYY", "DD MM YYYY"} {
		quick, err := CompileLayout(format)
		if err != nil {
			t.Fatal(err)
		}
		general := *quick
		general.fixed = nil
		for range 20000 {
			s := quick.Append(nil, random.Int64N(200e15)-60e15)
			for range random.IntN(3) {
				s[random.IntN(len(s))] = "0123990 /-.:a\xff"[random.IntN(14)]
			}
			got, gotOK := quick.Parse(s)
			if want, wantOK := general.Parse(s); got != want || gotOK != wantOK {
				t.Fatalf("%q as %s: got %d, %v, want %d, %v", s, format, got, gotOK, want, wantOK)
			}
		}
	}
}
