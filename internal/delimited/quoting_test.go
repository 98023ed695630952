package delimited

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestQuotingAtAnySize(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		e := &encoder{}
		e.Dialect = Dialect{Delimiter: ",", Quote: '"', Escape: "\x00\\"[r.IntN(2)]}
		value := make([]byte, r.IntN(200))
		for i, rarity := 0, 1+r.IntN(100); i < len(value); i++ {
			value[i] = "\"\\\x00a\xa2"[min(r.IntN(rarity), 3+r.IntN(2))]
		}
		before := string(cmp.Or(e.Escape, e.Quote))
		want := `"` + strings.NewReplacer(`"`, before+`"`, before, before+before).Replace(string(value)) + `"`
		check := func() {
			cell, _ := e.appendCell(nil, value, true, false)
			if string(cell) != want {
				t.Fatalf("got %q, want %q", cell, want)
			}
			if back, ok := e.unquote(nil, cell); !ok || string(back) != string(value) {
				t.Fatalf("%q: got %q and %v, want %q", cell, back, ok, value)
			}
			for _, after := range []string{`x`, `x"`, `x""`} {
				if _, ok := e.unquote(nil, append(cell, after...)); ok {
					t.Fatalf("%s after %q went unseen", after, cell)
				}
			}
		}
		check()
		withoutKernel(check)
	}
}

func TestAZeroByteIsNoEscape(t *testing.T) {
	if got, _ := (&Dialect{Delimiter: ",", Quote: '"'}).unquote(nil, []byte("a\x00b")); string(got) != "a\x00b" {
		t.Errorf("got %q", got)
	}
}
