// Package mistake collects what is wrong with something a user wrote.
//
// Building and loading never stop at the first fault. Each one becomes a
// [Mistake] with its place, a [List] gathers them, and the list is returned as
// one error.
package mistake

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Mistake is one fault in a flow, schema or file.
type Mistake struct {
	// At is the place as "file:line", in Go source or in a flow file. It is
	// empty when the place is unknown.
	At string
	// Message says what was found and what was wanted.
	Message string
}

func (m Mistake) Error() string {
	if m.At == "" {
		return m.Message
	}
	return m.At + ": " + m.Message
}

// List is any number of mistakes. As an error it prints one a line.
type List []Mistake

// Addf records a mistake, unless the list has the same one already.
func (l *List) Addf(at, format string, args ...any) {
	m := Mistake{At: at, Message: fmt.Sprintf(format, args...)}
	if !slices.Contains(*l, m) {
		*l = append(*l, m)
	}
}

// Absorb records every mistake in err, which may be nil, a List or a joined
// error. Each message gets the prefix, and one without a place is put at at.
func (l *List) Absorb(at, prefix string, err error) {
	switch err := err.(type) { //nolint:errorlint // a wrapped list keeps its wrapper's words
	case nil:
	case Mistake:
		if err.At != "" {
			at = err.At
		}
		l.Addf(at, "%s%s", prefix, err.Message)
	case interface{ Unwrap() []error }:
		for _, each := range err.Unwrap() {
			l.Absorb(at, prefix, each)
		}
	default:
		l.Addf(at, "%s%s", prefix, err)
	}
}

// Sort puts the mistakes in reading order: by file, and then by line.
func (l List) Sort() {
	split := func(at string) (string, int) {
		if colon := strings.LastIndex(at, ":"); colon >= 0 {
			line, _ := strconv.Atoi(at[colon+1:]) // a place without a line comes first
			return at[:colon], line
		}
		return at, 0
	}
	slices.SortStableFunc(l, func(a, b Mistake) int {
		fileA, lineA := split(a.At)
		fileB, lineB := split(b.At)
		return cmp.Or(cmp.Compare(fileA, fileB), cmp.Compare(lineA, lineB))
	})
}

// Err returns the list as an error, or nil if it is empty.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	return l
}

func (l List) Error() string { return errors.Join(l.Unwrap()...).Error() }

// Unwrap returns the mistakes one by one.
func (l List) Unwrap() []error {
	errs := make([]error, len(l))
	for i, m := range l {
		errs[i] = m
	}
	return errs
}

// Unknown words a name that is not among the known ones, such as
// `unknown type "VARCHR"; did you mean "VARCHAR"?`.
func Unknown(what, name string, known []string) string {
	return fmt.Sprintf("unknown %s %q%s", what, name, Hint(name, known))
}

// Ambiguous says that a name fits several things. Unlike a name that fits none, it never gives way to a default.
type Ambiguous string

func (a Ambiguous) Error() string { return string(a) }

// IsAmbiguous reports whether an error is an [Ambiguous].
func IsAmbiguous(err error) bool { return errors.As(err, new(Ambiguous)) }

// NoChoice words a value that is none of the choices. It lists them even if one
// is near, which may mean something else, as "insert" does beside "upsert".
func NoChoice(value string, choices []string) string {
	message := fmt.Sprintf("got %q%s", value, Hint(value, choices))
	if Nearest(value, choices) != "" && len(choices) <= mostListed {
		message += " The choices are " + strings.Join(choices, ", ")
	}
	return message
}

const mostListed = 30

// Hint ends a message about a wrong name with the nearest known one or, if
// none is near and they are few, with all of them.
func Hint(name string, known []string) string {
	if near := Nearest(name, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	if len(known) == 0 || len(known) > mostListed {
		return ""
	}
	return "; want one of " + strings.Join(known, ", ")
}
