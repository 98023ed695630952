// Package secret takes known secrets out of messages, as the last step before
// they reach a log, an error or a report.
package secret

import (
	"cmp"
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
	// Longest first, so that a secret inside another leaves no part of it showing.
	slices.SortStableFunc(*l, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// Hide returns text with the secrets masked.
func (l List) Hide(text string) string {
	for i := 0; len(l) > 0 && i < len(cutMarks); i++ {
		pieces := strings.Split(text, cutMarks[i])
		for j, piece := range pieces[:len(pieces)-1] {
			pieces[j] = l.hideStart(piece)
		}
		text = strings.Join(pieces, cutMarks[i])
	}
	for _, value := range l {
		text = strings.ReplaceAll(text, value, Mask)
	}
	return text
}

// cutMarks follow a long value or row of which a message shows only the start.
var cutMarks = []string{`"...`, "…"}

// hideStart masks the start of a secret with which a text ends.
func (l List) hideStart(text string) string {
	const shortest = 4 // less is mostly there by chance
	for size := min(len(text), len(l[0])); size >= shortest; size-- {
		if end := text[len(text)-size:]; slices.ContainsFunc(l, func(value string) bool { return strings.HasPrefix(value, end) }) {
			return text[:len(text)-size] + Mask
		}
	}
	return text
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
