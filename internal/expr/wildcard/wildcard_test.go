package wildcard

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestLikeAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters string) string {
		text := make([]rune, random.IntN(7))
		for i := range text {
			text[i] = []rune(letters)[random.IntN(len([]rune(letters)))]
		}
		return string(text)
	}
	for range 2000 {
		pattern := word("aé%_")
		like, err := Like(pattern, "")
		if err != nil {
			t.Fatal(err)
		}
		oracle := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(pattern) + "$")
		for range 20 {
			if text := word("aéb"); like.Match([]byte(text)) != oracle.MatchString(text) {
				t.Fatalf("%q LIKE %q: want %v", text, pattern, oracle.MatchString(text))
			}
		}
	}
}
