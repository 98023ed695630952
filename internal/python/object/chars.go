package object

import (
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/penstock-etl/penstock/internal/ascii"
)

// longText is the size from which the cost of going through a whole str is worth avoiding.
const longText = 1024

// growingTexts keeps "text += piece" in a loop from copying the whole text each time, by leaving room
// behind the last few results.
type growingTexts struct {
	built  [4]strings.Builder
	oldest int
}

func (g *growingTexts) add(text, piece Str) Str {
	CheckBytes(len(text) + len(piece))
	var b *strings.Builder
	for i := range g.built {
		if g.built[i].Len() == len(text) && startsAlike(g.built[i].String(), string(text)) {
			b = &g.built[i]
		}
	}
	if b == nil {
		b, g.oldest = &g.built[g.oldest], (g.oldest+1)%len(g.built)
		b.Reset()
		b.WriteString(string(text))
	}
	b.WriteString(string(piece))
	return Str(b.String())
}

// startsAlike reports whether two strings start at the same place in memory.
func startsAlike(a, b string) bool { return unsafe.StringData(a) == unsafe.StringData(b) }

func isASCII(s string) bool {
	if len(s) >= longText {
		return ask(s, func(v *survey) bool { return v.ascii })
	}
	return ascii.Only([]byte(s))
}

// CharCount is len(s).
func CharCount(s string) int {
	if len(s) >= longText {
		return ask(s, (*survey).charCount)
	}
	if isASCII(s) {
		return len(s)
	}
	return utf8.RuneCountInString(s)
}

// ByteOffset returns where the character with the given index starts, or len(s).
func ByteOffset(s string, index int) int {
	if len(s) >= longText && index > markEvery {
		return ask(s, func(v *survey) int { return v.byteOffset(index) })
	}
	if index <= len(s) && isASCII(s[:index]) {
		return index
	}
	return skipChars(s, index)
}

func skipChars(s string, index int) int {
	for offset := range s {
		if index--; index < 0 {
			return offset
		}
	}
	return len(s)
}

var asciiChars = func() (chars [utf8.RuneSelf]Value) {
	for i := range chars {
		chars[i] = Str(rune(i))
	}
	return chars
}()

// charOf returns a one-character str.
func charOf(r rune) Value {
	if r < utf8.RuneSelf {
		return asciiChars[r]
	}
	return Str(r)
}
