// Package wildcard matches whole texts against the simple patterns of LIKE,
// match_pattern and match_simple, in time bounded by the product of their lengths.
package wildcard

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"
)

// element is a run of any characters, some exact text, or one character of a class.
type element struct {
	run   bool
	text  []byte
	class func(rune) bool
}

// Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct{ elements []element }

func anyCharacter(rune) bool { return true }

func (p *Pattern) add(e element) {
	if last := len(p.elements) - 1; last >= 0 {
		if previous := &p.elements[last]; e.run && previous.run || e.text != nil && previous.text != nil {
			previous.text = append(previous.text, e.text...)
			return
		}
	}
	p.elements = append(p.elements, e)
}

var errLoneEscape = errors.New("the pattern ends with its escape character")

// dialect says what the characters of a pattern mean.
type dialect struct {
	special map[rune]element
	escape  []rune
	sets    bool
}

// Like compiles a pattern in which % is any run and _ any character. The escape may be empty.
func Like(pattern, escape string) (*Pattern, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, fmt.Errorf("got the escape %q, want one character", escape)
	}
	return dialect{special: map[rune]element{'%': {run: true}, '_': {class: anyCharacter}}, escape: []rune(escape)}.compile(pattern)
}

// Shape compiles a pattern of match_pattern.
func Shape(pattern string) (*Pattern, error) {
	return dialect{escape: []rune{'\\'}, sets: true, special: map[rune]element{
		'*': {run: true}, '?': {class: anyCharacter},
		'X': {class: unicode.IsUpper}, 'x': {class: unicode.IsLower}, '9': {class: unicode.IsDigit},
	}}.compile(pattern)
}

// Simple compiles a pattern of match_simple.
func Simple(pattern string) (*Pattern, error) {
	return dialect{escape: []rune{'\\'}, sets: true, special: map[rune]element{
		'*': {run: true}, '?': {class: anyCharacter}, '.': {class: anyCharacter},
		'$': {class: unicode.IsLetter}, '#': {class: unicode.IsDigit},
	}}.compile(pattern)
}

func (d dialect) compile(pattern string) (*Pattern, error) {
	p := &Pattern{}
	for rest := []rune(pattern); len(rest) > 0; rest = rest[1:] {
		e, special := d.special[rest[0]]
		switch {
		case slices.Contains(d.escape, rest[0]):
			if rest = rest[1:]; len(rest) == 0 {
				return nil, errLoneEscape
			}
			e = element{text: utf8.AppendRune(nil, rest[0])}
		case d.sets && rest[0] == '[':
			end := slices.Index(rest, ']')
			if end < 2 {
				return nil, fmt.Errorf("the pattern %q has a [ with no set after it", pattern)
			}
			e, rest = element{class: set(rest[1:end])}, rest[end:]
		case !special:
			e = element{text: utf8.AppendRune(nil, rest[0])}
		}
		p.add(e)
	}
	return p, nil
}

// set reads the inside of [abc], [a-c] or [!abc].
func set(members []rune) func(rune) bool {
	negated := members[0] == '!'
	if negated {
		members = members[1:]
	}
	return func(r rune) bool {
		for i := 0; i < len(members); i++ {
			low, high := members[i], members[i]
			if i+2 < len(members) && members[i+1] == '-' {
				i += 2
				high = members[i]
			}
			if low <= r && r <= high {
				return !negated
			}
		}
		return negated
	}
}

// Match reports whether the pattern matches all of text, with or without its trailing blanks.
func (p *Pattern) Match(text []byte) bool {
	return p.match(text) || len(text) > 0 && text[len(text)-1] == ' ' && p.match(bytes.TrimRight(text, " "))
}

func (p *Pattern) match(text []byte) bool {
	// After a mismatch only the latest run need take more: earlier ones could gain nothing.
	var afterRun []element
	var retry []byte
	for elements := p.elements; ; {
		switch {
		case len(elements) == 0:
			if len(text) == 0 {
				return true
			}
		case elements[0].run:
			if afterRun = elements[1:]; len(afterRun) == 0 {
				return true
			}
			if next := afterRun[0].text; next != nil {
				if len(afterRun) == 1 {
					return bytes.HasSuffix(text, next)
				}
				at := bytes.Index(text, next)
				if at < 0 {
					return false
				}
				text = text[at:]
			}
			elements, retry = afterRun, text
			continue
		default:
			if size := elements[0].prefix(text); size > 0 {
				elements, text = elements[1:], text[size:]
				continue
			}
		}
		if len(retry) == 0 {
			return false
		}
		_, size := utf8.DecodeRune(retry)
		elements, text = p.elements[len(p.elements)-len(afterRun)-1:], retry[size:]
	}
}

// prefix returns how many bytes the element matches at the start of text, or 0.
func (e *element) prefix(text []byte) int {
	if e.text != nil {
		if bytes.HasPrefix(text, e.text) {
			return len(e.text)
		}
	} else if r, size := utf8.DecodeRune(text); e.class(r) {
		return size
	}
	return 0
}
