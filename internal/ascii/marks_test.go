package ascii

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMarksAreThoseOfALoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var marks Marks
	for range 2000 {
		var set Set
		var member [256]bool
		for range random.IntN(1 << random.IntN(8)) {
			b := byte(random.Uint32())
			set.Add(b)
			member[b] = true
		}
		text := make([]byte, random.IntN(300))
		for i := range text {
			text[i] = byte(random.Uint32())
		}
		marks.Find(&set, text)
		from := random.IntN(len(text) + 1)
		to := from + random.IntN(len(text)-from+1)
		next, count := to, 0
		for i, b := range slices.Backward(text[from:to]) {
			if member[b] {
				next, count = from+i, count+1
			}
		}
		if marks.Next(from, to) != next || marks.Count(from, to) != count {
			t.Fatalf("%x[%d:%d]: got %d marks from %d, want %d from %d", text, from, to, marks.Count(from, to), marks.Next(from, to), count, next)
		}
	}
}
