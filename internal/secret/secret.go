// Package secret takes known secrets out of messages, as the last step before
// they reach a log, an error or a report.
package secret

import (
	"cmp"
	"iter"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/mistake"
)

// Mask stands for a secret.
const Mask = "***"

// List is the secrets of one run.
type List []string

// Add records a secret, with the spellings that quoting, URLs and letter case give it.
func (l *List) Add(value string) {
	if value == "" {
		return
	}
	quoted := strconv.Quote(value)
	for _, spelling := range []string{
		value, quoted[1 : len(quoted)-1], url.QueryEscape(value), url.PathEscape(value), strings.ToUpper(value), strings.ToLower(value),
	} {
		if !slices.Contains(*l, spelling) {
			*l = append(*l, spelling)
		}
	}
	// Longest first, which bounds the search for a start.
	slices.SortStableFunc(*l, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// Hide returns text with the secrets masked. It finds them all before it masks any, since they may overlap.
func (l List) Hide(text string) string {
	if len(l) == 0 {
		return text
	}
	var spans []span
	for _, value := range l {
		for at := range places(text, value) {
			spans = append(spans, span{at, at + len(value)})
		}
	}
	for _, mark := range cutMarks {
		for at := range places(text, mark) {
			if size := l.startThatEnds(text[:at]); size > 0 {
				spans = append(spans, span{at - size, at})
			}
		}
	}
	return masked(text, spans)
}

// cutMarks follow a long value or row of which a message shows only the start.
var cutMarks = []string{`"...`, "…"}

// places yields each offset at which a text has a part that is not empty.
func places(text, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; from++ {
			skipped := strings.Index(text[from:], part)
			if from += skipped; skipped < 0 || !yield(from) {
				return
			}
		}
	}
}

// startThatEnds returns the size of the start of a secret with which a text ends, or 0.
func (l List) startThatEnds(text string) int {
	const shortest = 4 // less is mostly there by chance
	for size := min(len(text), len(l[0])); size >= shortest; size-- {
		if end := text[len(text)-size:]; slices.ContainsFunc(l, func(value string) bool { return strings.HasPrefix(value, end) }) {
			return size
		}
	}
	return 0
}

type span struct{ from, to int }

// masked puts one mask in place of spans that overlap.
func masked(text string, spans []span) string {
	slices.SortFunc(spans, func(a, b span) int { return a.from - b.from })
	var shown strings.Builder
	done := 0
	for _, s := range spans {
		if s.from >= done {
			shown.WriteString(text[done:s.from] + Mask)
		}
		done = max(done, s.to)
	}
	return shown.String() + text[done:]
}

// ShowIn reports whether a text has any of the secrets in it.
func (l List) ShowIn(text string) bool { return l.Hide(text) != text }

// HideIn returns an error whose message has the secrets masked.
func (l List) HideIn(err error) error {
	if err == nil || !l.ShowIn(err.Error()) {
		return err
	}
	if mistakes, ok := err.(mistake.List); ok { //nolint:errorlint // only a bare list keeps its type
		hidden := slices.Clone(mistakes)
		for i := range hidden {
			hidden[i].Message = l.Hide(hidden[i].Message)
		}
		return hidden
	}
	return &hiddenError{l.Hide(err.Error()), err}
}

type hiddenError struct {
	message string
	cause   error
}

func (e *hiddenError) Error() string { return e.message }
func (e *hiddenError) Unwrap() error { return e.cause }
