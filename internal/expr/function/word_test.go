package function

import (
	"strings"
	"testing"
	"unicode"
)

func TestWhiteSpaceIsUnicodes(t *testing.T) {
	for r := range unicode.MaxRune {
		if strings.ContainsRune(whiteSpace, r) != unicode.IsSpace(r) {
			t.Errorf("%U", r)
		}
	}
}
