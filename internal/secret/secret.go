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

const mask = "***"

// List is the secrets of one run.
type List []string

// Add records a secret, with the spellings that quoting and URLs give it.
func (l *List) Add(value string) {
	if value == "" {
		return
	}
	quoted := strconv.Quote(value)
	for _, spelling := range []string{value, quoted[1 : len(quoted)-1], url.QueryEscape(value), url.PathEscape(value)} {
		if !slices.Contains(*l, spelling) {
			*l = append(*l, spelling)
		}
	}
	// Longest first, so that a secret inside another leaves no part of it showing.
	slices.SortStableFunc(*l, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// Hide returns text with the secrets masked.
func (l List) Hide(text string) string {
	for _, value := range l {
		text = strings.ReplaceAll(text, value, mask)
	}
	return text
}

// HideIn returns an error whose message has the secrets masked.
func (l List) HideIn(err error) error {
	if err == nil || l.Hide(err.Error()) == err.Error() {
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
