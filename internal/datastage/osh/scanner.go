package osh

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/penstock-etl/penstock/internal/datastage/design"
)

// maxDepth is far above the two levels that real properties have.
const maxDepth = 20

// scanner reads a schema from left to right, and keeps its first mistake.
type scanner struct {
	source, rest string
	err          error
}

func (s *scanner) fail(want string) {
	if s.err == nil {
		got, _, _ := strings.Cut(s.rest, "\n")
		got = strconv.Quote(strings.TrimSpace(got[:min(len(got), 30)]))
		if s.rest == "" {
			got = "the end"
		}
		s.err = fmt.Errorf("line %d: got %s, want %s", 1+strings.Count(s.source[:len(s.source)-len(s.rest)], "\n"), got, want)
	}
	s.rest = ""
}

// more skips white space and comments, and reports whether anything follows.
func (s *scanner) more() bool {
	for {
		s.rest = strings.TrimLeftFunc(s.rest, unicode.IsSpace)
		if !strings.HasPrefix(s.rest, "//") {
			return s.rest != ""
		}
		s.rest = s.rest[strings.IndexAny(s.rest+"\n", "\r\n"):]
	}
}

func (s *scanner) accept(symbol string) (found bool) {
	s.more()
	s.rest, found = strings.CutPrefix(s.rest, symbol)
	return found
}

func (s *scanner) expect(symbol string) {
	if !s.accept(symbol) {
		s.fail(symbol)
	}
}

// word reads a name or a number, which may be empty.
func (s *scanner) word() string {
	s.more()
	end := strings.IndexFunc(s.rest, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`{}()[]:;,='"`, r) })
	if end < 0 {
		end = len(s.rest)
	}
	word := s.rest[:end]
	s.rest = s.rest[end:]
	return word
}

func (s *scanner) keyword(word string) bool {
	before := s.rest
	if strings.EqualFold(s.word(), word) {
		return true
	}
	s.rest = before
	return false
}

// value reads a word, or text in either kind of quotes.
func (s *scanner) value() string {
	if !s.more() || s.rest[0] != '\'' && s.rest[0] != '"' {
		return s.word()
	}
	quote, rest := s.rest[0], s.rest[1:]
	if after, ok := strings.CutPrefix(rest, "''"); ok && quote == '\'' { // ''' is the quote itself
		s.rest = after
		return "'"
	}
	var text strings.Builder
	for rest != "" && rest[0] != quote {
		r, _, after, err := strconv.UnquoteChar(rest, quote)
		switch {
		case err == nil:
		case strings.HasPrefix(rest, `\0`):
			r, after = 0, rest[2:]
		default:
			r, after = '\\', rest[1:]
		}
		text.WriteRune(r)
		rest = after
	}
	if rest == "" {
		s.fail("a closing quote")
		return ""
	}
	s.rest = rest[1:]
	return text.String()
}

// properties reads flags and key=value pairs up to a closing brace or the end.
func (s *scanner) properties(depth int) (list design.Settings) {
	if depth > maxDepth {
		s.fail("properties that nest less deeply")
	}
	for s.more() && s.rest[0] != '}' {
		name := s.word()
		if name == "" {
			s.fail("a property")
		}
		property := list.Add(name, name)
		if s.accept("=") {
			if s.accept("{") {
				property.Value, property.Below = "", s.properties(depth+1)
				s.expect("}")
			} else {
				property.Value = s.value()
			}
		}
		s.accept(",")
	}
	return list
}

func (s *scanner) braced() design.Settings {
	if !s.accept("{") {
		return nil
	}
	defer s.expect("}")
	return s.properties(0)
}
