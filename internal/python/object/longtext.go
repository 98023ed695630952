package object

import (
	"sync"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/ascii"
)

// survey is what is known of a long str. It spares a loop that indexes one from scanning it on every turn.
type survey struct {
	text  string
	ascii bool
	// The first counted bytes hold count characters.
	counted, count int
	// marks has the offsets of every markEvery-th character, as far as they were needed.
	marks []int
	runes []rune
}

const markEvery = 32

// surveys has the long strs that were used last, the latest first.
type surveys [4]survey

// recentSurveys gives each thread its own, and lets go of the texts once they are out of use.
var recentSurveys = sync.Pool{New: func() any { return new(surveys) }}

// ask answers a question about a long str.
func ask[T any](s string, question func(*survey) T) T {
	recent := recentSurveys.Get().(*surveys)
	answer := question(recent.of(s))
	recentSurveys.Put(recent)
	return answer
}

// of builds on the survey of a str that s has grown from.
func (recent *surveys) of(s string) *survey {
	at, known := len(recent)-1, 0
	for i := range recent {
		n := len(recent[i].text)
		if n > known && startsAlike(recent[i].text, s) && (n == len(s) || n < len(s) && utf8.RuneStart(s[n])) {
			at, known = i, n
		}
	}
	if at > 0 {
		found := recent[at]
		copy(recent[1:], recent[:at])
		recent[0] = found
	}
	v := &recent[0]
	if known == 0 {
		*v = survey{ascii: true, marks: v.marks[:0]}
	}
	if known < len(s) {
		v.text, v.ascii, v.runes = s, v.ascii && ascii.Only([]byte(s[known:])), nil
	}
	return v
}

func (v *survey) charCount() int {
	if v.ascii {
		return len(v.text)
	}
	v.counted, v.count = len(v.text), v.count+utf8.RuneCountInString(v.text[v.counted:])
	return v.count
}

func (v *survey) byteOffset(index int) int {
	if v.ascii {
		return min(index, len(v.text))
	}
	if index >= v.charCount() {
		return len(v.text)
	}
	if len(v.marks) == 0 {
		v.marks = append(v.marks, 0)
	}
	for len(v.marks) <= index/markEvery {
		last := v.marks[len(v.marks)-1]
		v.marks = append(v.marks, last+skipChars(v.text[last:], markEvery))
	}
	mark := v.marks[index/markEvery]
	return mark + skipChars(v.text[mark:], index%markEvery)
}

// Runes returns the characters of a str, which must not be changed.
func Runes(s string) []rune {
	if len(s) < longText {
		return []rune(s)
	}
	return ask(s, func(v *survey) []rune {
		if v.runes == nil {
			v.runes = []rune(s)
		}
		return v.runes
	})
}
