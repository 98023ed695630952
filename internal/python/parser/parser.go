// Package parser turns Python source into an [ast] tree.
//
// It reads the grammar of Python 3.12 by recursive descent, with return allowed at the top level.
// The few constructs that the tree has no node for (async, except*, complex numbers, structural patterns) are
// recognised and reported as unsupported rather than as mistakes.
package parser

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/python/ast"
)

// maxDepth bounds the height of the tree, and so the recursion of whatever walks it.
const maxDepth = 1000

// Error is the first thing that kept a script from being parsed.
type Error struct {
	Line int
	// Message describes the mistake, or names the construct if Unsupported is set.
	Message     string
	Unsupported bool
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

func fail(at ast.Node, format string, args ...any) {
	panic(&Error{Line: at.Line(), Message: fmt.Sprintf(format, args...)})
}

func refuse(at ast.Node, what string) {
	panic(&Error{Line: at.Line(), Message: what, Unsupported: true})
}

// Normalize returns a source as the parser sees it: with line feeds alone, and no byte order mark.
func Normalize(source string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(source, "\ufeff"))
}

// Parse returns the statements of a script, or an [*Error].
func Parse(source string) (body []ast.Stmt, err error) {
	if !utf8.ValidString(source) {
		return nil, &Error{Line: 1, Message: "the script is not valid UTF-8"}
	}
	if failure := catch(func() {
		p := &parser{tokens: (&lexer{src: Normalize(source), line: 1}).scanFile()}
		for p.peek().kind != endToken {
			body = append(body, p.statement()...)
		}
	}); failure != nil {
		return nil, failure
	}
	return body, nil
}

func catch(parse func()) (failure *Error) {
	defer func() {
		r := recover()
		if e, ok := r.(*Error); ok {
			failure = e
		} else if r != nil {
			panic(r)
		}
	}()
	parse()
	return nil
}

type parser struct {
	tokens []token
	pos    int
	depth  int
}

func (p *parser) peek() token { return p.tokens[p.pos] }
func (p *parser) at() ast.At  { return p.peek().at }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != endToken {
		p.pos++
	}
	return t
}

func (p *parser) is(symbols ...string) bool { return p.isAt(0, symbols...) }

func (p *parser) isAt(ahead int, symbols ...string) bool {
	t := p.tokens[min(p.pos+ahead, len(p.tokens)-1)]
	for _, s := range symbols {
		if t.kind == symbolToken && t.text == s {
			return true
		}
	}
	return false
}

func (p *parser) accept(symbol string) bool {
	found := p.is(symbol)
	if found {
		p.pos++
	}
	return found
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.unexpected("'" + symbol + "'")
	}
}

func (p *parser) unexpected(want string) {
	got := "'" + p.peek().text + "'"
	switch p.peek().kind {
	case endToken, newlineToken, dedentToken:
		got = "the end of the line"
	case indentToken:
		fail(p.at(), "unexpected indent")
	case stringToken:
		got = "a string"
	case nameToken, symbolToken, numberToken:
	}
	fail(p.at(), "invalid syntax: got %s, want %s", got, want)
}

func (p *parser) name() *ast.Name {
	if p.peek().kind != nameToken {
		p.unexpected("a name")
	}
	t := p.next()
	return &ast.Name{At: t.at, ID: t.text}
}

// descend counts one more level of the tree. Pass its result to ascend when that level is done.
func (p *parser) descend() (before int) {
	if p.depth++; p.depth > maxDepth {
		fail(p.at(), "the script is nested too deeply")
	}
	return p.depth - 1
}

func (p *parser) ascend(depth int) { p.depth = depth }

// list reads comma-separated items through the closing symbol.
func (p *parser) list(closing string, item func()) {
	for !p.is(closing) {
		item()
		if !p.accept(",") {
			break
		}
	}
	p.expect(closing)
}
