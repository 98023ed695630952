package automaton

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func randomPattern(random *rand.Rand, depth int) string {
	forms := []string{"a", "b", "ab", "é", ".", "[^a]", "[ab]", "(?s:.)", "(?i:É)", "^", "$", ""}
	if depth > 0 {
		forms = []string{"__", "__", "___", "(_|_)", "(_)*", "(_)+", "(_)?", "(_)*?", "(_)+?", "(_){2,3}", "(_)", "(_)_", "_(_)_", "(?:_){2}", "_"}
	}
	parts := strings.Split(forms[random.IntN(len(forms))], "_")
	for i := range parts[1:] {
		parts[i] += randomPattern(random, depth-1)
	}
	return strings.Join(parts, "")
}

func TestFindAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	for range 3000 {
		pattern := regexp.MustCompile(randomPattern(random, 3))
		a := New(pattern)
		for range 20 {
			var text []byte
			for range random.IntN(9) {
				text = append(text, []string{"a", "a", "b", "é", "\n"}[random.IntN(5)]...)
			}
			a.Load(slices.Concat([]byte("a1"), text, []byte("b2")))
			got, sure := a.Find(nil, 2, 2+len(text), -1)
			if want := slices.Concat(pattern.FindAllIndex(text, -1)...); !sure || !slices.Equal(got, want) {
				t.Fatalf("%s in %q: got %v (sure: %v), want %v", pattern, text, got, sure, want)
			}
			got, sure = a.Groups(nil, text, got)
			if want := slices.Concat(pattern.FindAllSubmatchIndex(text, -1)...); !sure || !slices.Equal(got, want) {
				t.Fatalf("groups of %s in %q: got %v (sure: %v), want %v", pattern, text, got, sure, want)
			}
		}
	}
}

func TestGivesUpRatherThanBeSlowOrLarge(t *testing.T) {
	if New(regexp.MustCompile(`\bx`)) != nil {
		t.Error("got an automaton for the edge of a word")
	}
	random := rand.New(rand.NewPCG(9, 9))
	text := make([]byte, 5000)
	for i := range text {
		text[i] = "ab"[random.IntN(2)]
	}
	for _, pattern := range []string{"[ab]+c", "^.*a.{12}c"} {
		a := New(regexp.MustCompile(pattern))
		a.Load(text)
		if _, sure := a.Find(nil, 0, len(text), -1); sure {
			t.Errorf("%s did not give up", pattern)
		}
	}
}
