package object

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSplitAgreesWithPackageStrings(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 5000 {
		var s string
		for range random.IntN(70) {
			s += []string{"a", "!", " ", " ", "\u00a0", "\x00"}[random.IntN(6)]
		}
		got, want := Items(Split(s, " ", -1)), strings.Split(s, " ")
		if !slices.EqualFunc(got, want, func(part Value, text string) bool { return part == Str(text) }) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}
