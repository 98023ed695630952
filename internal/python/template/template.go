// Package template turns a template of <sync:script>, <sync:set> and <sync:push> into one Python script.
//
// Templates are rarely well-formed XML, so they are scanned, not parsed: tags ignore letter case,
// the prefix may be sync, api or arc, and a script's body is raw text. Each line of the result has
// the number that it had in the template, wherever tags do not share a line.
package template

import (
	"errors"
	"fmt"
	"html"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// Error is a mistake in a template.
type Error struct {
	Line  int
	Cause error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Cause) }

type patterns struct{ opening, attribute, closing, ignored *regexp.Regexp }

var syntax = sync.OnceValue(func() patterns {
	const prefix, attribute = `(?:sync|api|arc)`, `([\w:.-]+)\s*=\s*("[^"]*"|'[^']*')`
	return patterns{
		opening:   regexp.MustCompile(`(?i)^<` + prefix + `:(\w+)((?:\s*` + attribute + `)*)\s*(?P<empty>/?)>`),
		attribute: regexp.MustCompile(attribute),
		closing:   regexp.MustCompile(`(?i)</` + prefix + `:?(\w+)\s*>`),
		ignored:   regexp.MustCompile(`(?is)^(?:\s+|<!--.*?-->|<\?.*?\?>|</` + prefix + `:?script\s*>)*`),
	}
})

type scanner struct {
	rest  string
	line  int // of rest's start
	lines []string
}

func (s *scanner) advance(bytes int) (passed string) {
	passed, s.rest = s.rest[:bytes], s.rest[bytes:]
	s.line += strings.Count(passed, "\n")
	return passed
}

func (s *scanner) emit(line int, code string) {
	for len(s.lines) < line-1 {
		s.lines = append(s.lines, "")
	}
	s.lines = append(s.lines, strings.Split(code, "\n")...)
}

// Translate returns the script for a template, or an [*Error].
func Translate(template string) (string, error) {
	s := &scanner{rest: template, line: 1}
	for {
		if s.advance(len(syntax().ignored.FindString(s.rest))); s.rest == "" {
			return strings.Join(s.lines, "\n") + "\n", nil
		}
		line := s.line
		if err := s.element(); err != nil {
			return "", &Error{Line: line, Cause: err}
		}
	}
}

func (s *scanner) element() error {
	line, tag := s.line, syntax().opening.FindStringSubmatch(s.rest)
	if tag == nil {
		found, _, _ := strings.Cut(s.rest, "\n")
		return fmt.Errorf("got %.40q, want <sync:script>, <sync:set> or <sync:push>", found)
	}
	s.advance(len(tag[0]))
	keyword, attributes := strings.ToLower(tag[1]), map[string]string{}
	for _, pair := range syntax().attribute.FindAllStringSubmatch(tag[2], -1) {
		attributes[strings.ToLower(pair[1])] = html.UnescapeString(pair[2][1 : len(pair[2])-1])
	}
	translate, isStatement := map[string]func(map[string]string, string) (string, error){"set": set, "push": push}[keyword]
	language, named := attributes["language"]
	switch {
	case keyword != "script" && !isStatement:
		return fmt.Errorf("the keyword %s is not supported; a template has script, set and push, and Python can do the rest", tag[1])
	case keyword == "script" && !named && strings.HasPrefix(strings.TrimSpace(s.rest), "<") && !strings.HasPrefix(strings.TrimSpace(s.rest), cdataStart):
		return nil // the root element, which only wraps the others
	case named && !strings.EqualFold(language, "python"):
		return fmt.Errorf("got the language %q, want python", language)
	}
	var body string
	bodyLine := s.line
	if tag[syntax().opening.SubexpIndex("empty")] == "" {
		var err error
		if body, err = s.body(keyword); err != nil {
			return err
		}
	}
	if !isStatement {
		s.script(bodyLine, body)
		return nil
	}
	code, err := translate(attributes, body)
	s.emit(line, code)
	return err
}

const cdataStart, cdataEnd = "<![CDATA[", "]]>"

// body reads through the element's closing tag.
func (s *scanner) body(keyword string) (string, error) {
	for _, at := range syntax().closing.FindAllStringSubmatchIndex(s.rest, -1) {
		if !strings.EqualFold(s.rest[at[2]:at[3]], keyword) {
			continue
		}
		body := s.advance(at[1])[:at[0]]
		if trimmed := strings.TrimSpace(body); strings.HasPrefix(trimmed, cdataStart) && strings.HasSuffix(trimmed, cdataEnd) {
			return strings.Replace(body[:strings.LastIndex(body, cdataEnd)], cdataStart, "", 1), nil
		}
		if keyword != "script" {
			body = html.UnescapeString(body)
		}
		return body, nil
	}
	return "", fmt.Errorf("<sync:%s> is never closed", keyword)
}

// script emits a body without the indentation of its first statement.
func (s *scanner) script(line int, body string) {
	lines := strings.Split(strings.TrimRight(body, " \t\n"), "\n")
	for len(lines) > 0 && strings.TrimSpace(lines[0]) == "" {
		lines, line = lines[1:], line+1
	}
	indent := ""
	for _, text := range lines {
		if code := strings.TrimLeft(text, " \t"); code != "" && code[0] != '#' {
			indent = text[:len(text)-len(code)]
			break
		}
	}
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], indent)
	}
	s.emit(line, strings.Join(lines, "\n"))
}

func quote(s string) string { return py.Repr(py.Str(s)) }

// itemCode returns the expression for an item. The one with no name is output.
func itemCode(name string) string {
	if name == "" {
		return "output"
	}
	return "_ctx[" + quote(name) + "]"
}

// attributeCode returns the expression for "item.attr", or for an attribute of the given item.
func attributeCode(item, attr string) string {
	if owner, name, dotted := strings.Cut(attr, "."); dotted && item == "" {
		item, attr = owner, name
	}
	return itemCode(item) + "[" + quote(attr) + "]"
}

func onlyKnown(keyword string, attributes map[string]string, known ...string) error {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s has no parameter %s; want %s", keyword, name, strings.Join(known, ", "))
		}
	}
	return nil
}

func push(attributes map[string]string, body string) (string, error) {
	if strings.TrimSpace(body) != "" {
		return "", errors.New("push takes no body")
	}
	args := itemCode(attributes["item"])
	if link, ok := attributes["link"]; ok {
		args += ", " + quote(link)
	}
	return "_ctx.push(" + args + ")", onlyKnown("push", attributes, "item", "link")
}

func set(attributes map[string]string, body string) (string, error) {
	if err := onlyKnown("set", attributes, "attr", "item", "value", "copyfrom"); err != nil {
		return "", err
	}
	if from, ok := attributes["copyfrom"]; ok {
		return itemCode(attributes["item"]) + ".update(" + itemCode(from) + ")", nil
	}
	if attributes["attr"] == "" {
		return "", errors.New("set needs attr or copyfrom")
	}
	value, given := attributes["value"]
	if !given {
		value = body
	}
	code, err := valueCode(value)
	return attributeCode(attributes["item"], attributes["attr"]) + " = " + code, err
}

// valueCode returns the expression for text with [item.attr] in it. A lone reference keeps its type.
func valueCode(value string) (string, error) {
	var parts []string
	var literal strings.Builder
	for rest := value; rest != ""; {
		switch reference, after, closed := strings.Cut(rest[1:], "]"); {
		case len(rest) > 1 && rest[0] == '\\' && strings.IndexByte(`[]\`, rest[1]) >= 0:
			literal.WriteByte(rest[1])
			rest = rest[2:]
		case rest[0] != '[':
			literal.WriteByte(rest[0])
			rest = rest[1:]
		case !closed || strings.TrimSpace(reference) == "" || strings.Contains(reference, "["):
			return "", fmt.Errorf(`got %.40q, want [item.attr]; write \[ for a bracket`, rest)
		case strings.Contains(reference, "|"):
			return "", fmt.Errorf("the formatter in [%s] is not supported; use a script", reference)
		default:
			parts = append(parts, quote(literal.String()), attributeCode("", strings.TrimSpace(reference)))
			literal.Reset()
			rest = after
		}
	}
	switch last := quote(literal.String()); {
	case parts == nil:
		return last, nil
	case len(parts) == 2 && parts[0] == "''" && last == "''":
		return parts[1], nil
	default:
		return "''.join(f'{part}' for part in (" + strings.Join(append(parts, last), ", ") + ") if part is not None)", nil
	}
}
