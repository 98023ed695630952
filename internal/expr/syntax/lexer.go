package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// TokenKind tells what a token is.
type TokenKind uint8

// The kinds of token.
const (
	End          TokenKind = iota // the end of the source
	Word                          // a bare name or a keyword
	QuotedName                    // "a name", without its quotes
	VariableName                  // $name, without its dollar sign
	Numeral                       // 12.5
	String                        // 'text', without its quotes and with its escapes unresolved
	Symbol                        // an operator or a punctuation mark
)

// Token is one word or sign of the source.
type Token struct {
	Kind TokenKind
	Text string
	Pos  Pos

	body int // the offset of a string's first character
}

// Is reports whether the token is the given symbol, or keyword in any letter case.
func (t Token) Is(text string) bool {
	return (t.Kind == Symbol || t.Kind == Word) && strings.EqualFold(t.Text, text)
}

// String describes the token for a message.
func (t Token) String() string {
	switch t.Kind {
	case End:
		return "the end"
	case String:
		return "a string"
	case VariableName:
		return "$" + t.Text
	}
	return `"` + t.Text + `"`
}

type lexer struct {
	source string
	at     int
	// mixedQuotes lets a typographic quote close a string that a straight one opened.
	mixedQuotes bool
}

// tokenize reads ’ inside '...' as an apostrophe unless that leaves a string open.
func tokenize(source string) ([]Token, *Error) {
	tokens, err := (&lexer{source: source}).all()
	if err != nil {
		if tokens, second := (&lexer{source: source, mixedQuotes: true}).all(); second == nil {
			return tokens, nil
		}
	}
	return tokens, err
}

func (l *lexer) all() ([]Token, *Error) {
	var tokens []Token
	for {
		l.skipBlanks()
		token := Token{Pos: Pos(l.at)}
		if l.at == len(l.source) {
			token.Pos = Pos(len(strings.TrimRightFunc(l.source, unicode.IsSpace)))
			return append(tokens, token), nil
		}
		if problem := l.scan(&token); problem != "" {
			return nil, Errorf(l.source, int(token.Pos), "%s", problem)
		}
		tokens = append(tokens, token)
	}
}

func (l *lexer) peek() (rune, int) { return utf8.DecodeRuneInString(l.source[l.at:]) }

func (l *lexer) takeWhile(wanted func(rune) bool) string {
	start := l.at
	for r, size := l.peek(); size > 0 && wanted(r); r, size = l.peek() {
		l.at += size
	}
	return l.source[start:l.at]
}

func (l *lexer) skipBlanks() {
	for {
		l.takeWhile(func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
		if !strings.HasPrefix(l.source[l.at:], "#") {
			return
		}
		l.takeWhile(func(r rune) bool { return r != '\n' })
	}
}

func isDigit(r rune) bool     { return '0' <= r && r <= '9' }
func isNameStart(r rune) bool { return r == '_' || unicode.IsLetter(r) }
func isNamePart(r rune) bool  { return isNameStart(r) || unicode.IsDigit(r) || unicode.IsMark(r) }
func isQuote(r rune) bool     { return r == '\'' || r == '’' || r == '‘' }

var symbols = []string{"||", "<>", "!=", "<=", ">=", "==", "+", "-", "*", "/", "%", "=", "<", ">", "(", ")", ",", ".", ";"}

// scan fills in the token that starts here, or says what is wrong.
func (l *lexer) scan(t *Token) (problem string) {
	rest := l.source[l.at:]
	r, size := l.peek()
	switch {
	case isNameStart(r):
		t.Kind, t.Text = Word, l.takeWhile(isNamePart)
	case isDigit(r) || r == '.' && len(rest) > 1 && isDigit(rune(rest[1])):
		return l.scanNumber(t)
	case r == '$':
		l.takeWhile(func(r rune) bool { return r == '$' })
		if t.Kind, t.Text = VariableName, l.takeWhile(isNamePart); t.Text == "" {
			return "want a name after $; an expression refers to a parameter as $name, with no braces"
		}
	case isQuote(r):
		l.at += size
		return l.scanString(t, r)
	case r == '"' || r == '“' || r == '”':
		l.at += size
		return l.scanQuotedName(t, r)
	default:
		for _, symbol := range symbols {
			if strings.HasPrefix(rest, symbol) {
				t.Kind, t.Text = Symbol, symbol
				l.at += len(symbol)
				return ""
			}
		}
		return `unexpected character "` + string(r) + `"`
	}
	return ""
}

func (l *lexer) scanNumber(t *Token) (problem string) {
	start := l.at
	l.takeWhile(isDigit)
	if r, _ := l.peek(); r == '.' {
		l.at++
		l.takeWhile(isDigit)
	}
	if r, _ := l.peek(); r == 'e' || r == 'E' {
		l.at++
		if r, _ := l.peek(); r == '+' || r == '-' {
			l.at++
		}
		if l.takeWhile(isDigit) == "" {
			return "the number's exponent has no digits"
		}
	}
	t.Kind, t.Text = Numeral, l.source[start:l.at]
	if r, _ := l.peek(); isNamePart(r) || r == '.' {
		return "not a number; put a date in single quotes, and a name that starts with a digit in double quotes"
	}
	return ""
}

func (l *lexer) scanQuotedName(t *Token, opening rune) (problem string) {
	var name strings.Builder
	for r, size := l.peek(); size > 0; r, size = l.peek() {
		l.at += size
		if r == '"' && strings.HasPrefix(l.source[l.at:], `"`) {
			l.at++
		} else if r == '"' || r == '”' && opening != '"' {
			t.Kind, t.Text = QuotedName, name.String()
			return ""
		}
		name.WriteRune(r)
	}
	return `the name has no closing "`
}

func (l *lexer) scanString(t *Token, opening rune) (problem string) {
	t.Kind, t.body = String, l.at
	for r, size := l.peek(); size > 0; r, size = l.peek() {
		rest := l.source[l.at:]
		switch {
		case r == '\\':
			_, escaped := utf8.DecodeRuneInString(rest[1:])
			size += escaped
		case strings.HasPrefix(rest, "''"):
			size = 2
		case r == '[' || r == '{':
			size = max(1, embeddedCall(rest))
		case r == '\'' || isQuote(r) && (opening != '\'' || l.mixedQuotes):
			t.Text = l.source[t.body:l.at]
			l.at += size
			if !utf8.ValidString(t.Text) {
				return "the string is not valid UTF-8"
			}
			return ""
		}
		l.at += size
	}
	return `the string has no closing '; inside a string write \' for a quote and \\ for a backslash`
}
