package object

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestLongTextsAreIndexedAsShortOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	var growing growingTexts
	texts := make([]Str, 6)
	for i := range texts {
		texts[i] = Str(strings.Repeat("a", longText+i))
	}
	for range 4000 {
		i := random.IntN(len(texts))
		pieces := []Str{"", "abc", "é", "日本", "😀x"}[:max(i, 2)]
		texts[i] = growing.add(texts[i], pieces[random.IntN(len(pieces))])
		want := []rune(texts[i])
		want = want[:len(want)-random.IntN(2)*random.IntN(9)]
		s, at := string(texts[i][:len(string(want))]), random.IntN(len(want)+3)
		if ByteOffset(s, at) != len(string(want[:min(at, len(want))])) || CharCount(s) != len(want) ||
			isASCII(s) != (len(s) == len(want)) || !slices.Equal(Runes(s), want) {
			t.Fatalf("wrong at character %d of %q", at, s)
		}
	}
}

func TestALongTextIsScannedOnce(t *testing.T) {
	var recent surveys
	s := strings.Repeat("é", 4*longText)
	recent.of(s[:2*longText]).charCount()
	for i := range 10 {
		recent.of(strings.Repeat("b", longText+i))
		if recent.of(s).counted == 0 {
			t.Fatal("the count was forgotten")
		}
	}
}
