package function

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
)

func TestWordsAgreeWithPackageStrings(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(3, 3)), []string{"a", "bc", "defg", " ", " ", "\t", "é", "£", "\u00a0"}
	var set characterSet
	set.use([]byte(whiteSpace))
	for range 2000 {
		var s []byte
		choices := len(letters) - 2*random.IntN(2)
		for range random.IntN(50) {
			s = append(s, letters[random.IntN(choices)]...)
		}
		for i, want := range append(strings.Fields(string(s)), "") {
			if got := set.word(s, int64(i+1)); string(got) != want || (got == nil) != (want == "") {
				t.Fatalf("word %d of %q: got %q, want %q", i+1, s, got, want)
			}
		}
	}
}

func TestWhiteSpaceIsUnicodes(t *testing.T) {
	for r := range unicode.MaxRune {
		if strings.ContainsRune(whiteSpace, r) != unicode.IsSpace(r) {
			t.Errorf("%U", r)
		}
	}
}
