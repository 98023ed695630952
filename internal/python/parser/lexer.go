package parser

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/penstock-etl/penstock/internal/python/ast"
)

type tokenKind int

const (
	endToken tokenKind = iota
	newlineToken
	indentToken
	dedentToken
	nameToken
	symbolToken // an operator, a delimiter or a keyword
	numberToken
	stringToken
)

type token struct {
	kind  tokenKind
	text  string
	at    ast.At
	value ast.Expr // of a number or string
}

const keywords = " False None True and as assert async await break class continue def del elif else except " +
	"finally for from global if import in is lambda nonlocal not or pass raise return try while with yield "

var stringPrefixes = []string{"r", "u", "b", "f", "br", "rb", "fr", "rf"}

// Longer symbols come before their prefixes.
var symbols = []string{
	"**=", "//=", ">>=", "<<=", "...", "**", "//", ">>", "<<", "<=", ">=", "==", "!=", "->", ":=",
	"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "@=",
	"+", "-", "*", "/", "%", "&", "|", "^", "~", "<", ">", "(", ")", "[", "]", "{", "}", ",", ":", ".", ";", "=", "@",
}

type lexer struct {
	src      string
	pos      int
	line     ast.At
	indents  []string
	brackets []token
	tokens   []token
	depth    int // of f-strings within f-strings
}

func (l *lexer) emit(kind tokenKind, text string) {
	l.tokens = append(l.tokens, token{kind: kind, text: text, at: l.line})
}

func (l *lexer) rest() string { return l.src[l.pos:] }

func (l *lexer) scanFile() []token {
	l.indents = []string{""}
	for l.pos < len(l.src) {
		indent := l.rest()[:len(l.rest())-len(strings.TrimLeft(l.rest(), " \t\f"))]
		l.pos += len(indent)
		if l.pos < len(l.src) && l.src[l.pos] != '\n' && l.src[l.pos] != '#' {
			l.indent(indent[strings.LastIndexByte(indent, '\f')+1:])
			l.scanLine()
			l.emit(newlineToken, "")
		}
		l.skipComment()
		if l.pos < len(l.src) {
			l.pos++
			l.line++
		}
	}
	if n := len(l.tokens); n > 0 {
		l.line = l.tokens[n-1].at
	}
	l.indent("")
	l.emit(endToken, "")
	return l.tokens
}

func (l *lexer) indent(indent string) {
	if current := l.indents[len(l.indents)-1]; indent != current && strings.HasPrefix(indent, current) {
		l.indents = append(l.indents, indent)
		l.emit(indentToken, "")
		return
	}
	for len(l.indents[len(l.indents)-1]) > len(indent) {
		l.indents = l.indents[:len(l.indents)-1]
		l.emit(dedentToken, "")
	}
	if l.indents[len(l.indents)-1] != indent {
		fail(l.line, "indentation matches no outer level; check for mixed tabs and spaces")
	}
}

func (l *lexer) skipComment() {
	if strings.HasPrefix(l.rest(), "#") {
		comment, _, _ := strings.Cut(l.rest(), "\n")
		l.pos += len(comment)
	}
}

// scanLine reads one logical line, up to its line break.
func (l *lexer) scanLine() {
	for l.pos < len(l.src) && (l.src[l.pos] != '\n' || len(l.brackets) > 0) {
		l.scanToken()
	}
	if n := len(l.brackets); n > 0 {
		fail(l.brackets[n-1].at, "'%s' was never closed", l.brackets[n-1].text)
	}
}

func (l *lexer) scanToken() {
	rest := l.rest()
	r, _ := utf8.DecodeRuneInString(rest)
	switch {
	case r == ' ' || r == '\t' || r == '\f':
		l.pos++
	case r == '\n' || strings.HasPrefix(rest, "\\\n"):
		l.pos += strings.IndexByte(rest, '\n') + 1
		l.line++
	case r == '#':
		l.skipComment()
	case r == '"' || r == '\'':
		l.scanString("")
	case isDigit(rest[0]) || r == '.' && len(rest) > 1 && isDigit(rest[1]):
		l.scanNumber()
	case r == '_' || unicode.IsLetter(r):
		l.scanName()
	default:
		l.scanSymbol(r)
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (l *lexer) scanName() {
	after := strings.TrimLeftFunc(l.rest(), func(r rune) bool {
		return r == '_' || unicode.In(r, unicode.L, unicode.Nd, unicode.Mn, unicode.Mc)
	})
	name := l.rest()[:len(l.rest())-len(after)]
	l.pos += len(name)
	quoted := after != "" && (after[0] == '"' || after[0] == '\'')
	switch prefix := strings.ToLower(name); {
	case quoted && slices.Contains(stringPrefixes, prefix):
		l.scanString(prefix)
	case strings.Contains(keywords, " "+name+" "):
		l.emit(symbolToken, name)
	default:
		l.emit(nameToken, norm.NFKC.String(name))
	}
}

func (l *lexer) scanSymbol(first rune) {
	for _, s := range symbols {
		if !strings.HasPrefix(l.rest(), s) {
			continue
		}
		l.pos += len(s)
		l.emit(symbolToken, s)
		switch s {
		case "(", "[", "{":
			l.brackets = append(l.brackets, l.tokens[len(l.tokens)-1])
		case ")", "]", "}":
			n := len(l.brackets) - 1
			if n < 0 || !slices.Contains([]string{"()", "[]", "{}"}, l.brackets[n].text+s) {
				fail(l.line, "unmatched '%s'", s)
			}
			l.brackets = l.brackets[:n]
		}
		return
	}
	fail(l.line, "invalid character %q (%U)", first, first)
}

var numberPattern = sync.OnceValue(func() *regexp.Regexp {
	const digits = `\d(?:_?\d)*`
	return regexp.MustCompile(`^(?i:0x(?:_?[\da-f])+|0o(?:_?[0-7])+|0b(?:_?[01])+|` +
		`(?:` + digits + `(?:\.(?:` + digits + `)?)?|\.` + digits + `)(?:e[-+]?` + digits + `)?j?)`)
})

func (l *lexer) scanNumber() {
	text := numberPattern().FindString(l.rest())
	l.pos += len(text)
	l.emit(numberToken, text)
	l.tokens[len(l.tokens)-1].value = &ast.Const{At: l.line, Value: l.numberValue(strings.ToLower(strings.ReplaceAll(text, "_", "")))}
}

func (l *lexer) numberValue(text string) any {
	switch prefixed := strings.ContainsAny(text, "xob"); {
	case strings.HasSuffix(text, "j"):
		refuse(l.line, "complex numbers")
	case !prefixed && strings.ContainsAny(text, ".e"):
		f, _ := strconv.ParseFloat(text, 64) // out of range is infinity, as in Python
		return f
	case !prefixed && text[0] == '0' && strings.Trim(text, "0") != "":
		fail(l.line, "leading zeros in decimal integer literals are not permitted")
	}
	n, _ := new(big.Int).SetString(text, 0)
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}
