package dialect

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Limits, far above what people write.
const (
	maxSource = 1 << 20
	maxTokens = 20_000
	maxDepth  = 500
)

type tokenKind uint8

const (
	end tokenKind = iota
	word
	numeral
	quoted
	symbol
)

type token struct {
	kind tokenKind
	text string
}

func (t token) String() string {
	if t.kind == end {
		return "the end"
	}
	return strconv.Quote(t.text)
}

// tokenPattern has a group for each kind of token but the end. Strings have no escapes.
var tokenPattern = sync.OnceValue(func() *regexp.Regexp {
	const name = `[\pL_$@][\pL\d_$]*`
	return regexp.MustCompile(`^(?:(#` + name + `(?:[ .][\pL\d_$]+)*#|` + name + `(?:\.` + name + `)?)` +
		`|((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)` + `|('[^']*'|"[^"]*")` + `|(<>|><|!=|<=|>=|=<|=>|==|\*\*|[^'"]))`)
})

// lexer reads tokens one ahead, and keeps the first mistake.
type lexer struct {
	rest          string
	token         token
	tokens, depth int
	err           error
}

func newLexer(source string) lexer {
	l := lexer{rest: source}
	if len(source) > maxSource {
		l.fail("it is over %d MiB, too long for an expression", maxSource>>20)
	}
	l.advance()
	return l
}

func (l *lexer) fail(format string, args ...any) {
	if l.err == nil {
		l.err = fmt.Errorf(format, args...)
	}
	l.rest, l.token = "", token{}
}

// advance returns the token that it moves past.
func (l *lexer) advance() token {
	passed := l.token
	l.token, l.rest = token{}, strings.TrimSpace(l.rest)
	if l.rest == "" {
		return passed
	}
	match := tokenPattern().FindStringSubmatch(l.rest)
	if l.tokens++; l.tokens > maxTokens {
		l.fail("it has over %d parts, too many for an expression", maxTokens)
	} else if match == nil {
		l.fail("a string has no closing quote")
	} else {
		kind := tokenKind(1 + slices.Index(match[1:], match[0]))
		l.token, l.rest = token{kind, match[0]}, l.rest[len(match[0]):]
		if kind == quoted || kind == word && match[0][0] == '#' {
			l.token.text = match[0][1 : len(match[0])-1]
		}
	}
	return passed
}

// accept moves past a keyword or symbol, and returns it in the caller's spelling, or "".
func (l *lexer) accept(texts ...string) string {
	for _, text := range texts {
		if l.token.kind != quoted && strings.EqualFold(l.token.text, text) {
			l.advance()
			return text
		}
	}
	return ""
}

func (l *lexer) expect(text string) {
	if l.accept(text) == "" {
		l.fail("got %s, want %s", l.token, text)
	}
}

// nest counts a level of nesting until the function that it returns is called.
func (l *lexer) nest() func() {
	if l.depth++; l.depth > maxDepth {
		l.fail("it nests over %d deep", maxDepth)
	}
	return func() { l.depth-- }
}
