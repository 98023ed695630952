package parser

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/python/ast"
)

// literal describes the string literal being read.
type literal struct {
	quote                 string
	raw, bytes, formatted bool
	start                 ast.At
}

func (l *lexer) scanString(prefix string) {
	lit := literal{
		quote: l.rest()[:1], start: l.line,
		raw: strings.Contains(prefix, "r"), bytes: strings.Contains(prefix, "b"), formatted: strings.Contains(prefix, "f"),
	}
	if triple := strings.Repeat(lit.quote, 3); strings.HasPrefix(l.rest(), triple) {
		lit.quote = triple
	}
	l.pos += len(lit.quote)
	parts := l.scanParts(lit, lit.quote)
	value := parts[0]
	if lit.formatted {
		value = &ast.FString{At: lit.start, Parts: parts}
	}
	l.tokens = append(l.tokens, token{kind: stringToken, text: "string", at: lit.start, value: value})
}

// scanParts reads text and fields through the given end: the closing quote, or the brace that
// closes a format spec.
func (l *lexer) scanParts(lit literal, end string) (parts []ast.Expr) {
	var text []byte
	flush := func() {
		var value any = string(text)
		if lit.bytes {
			value = ast.Bytes(text)
		}
		parts, text = append(parts, &ast.Const{At: lit.start, Value: value}), nil
	}
	for {
		rest := l.rest()
		switch {
		case strings.HasPrefix(rest, end):
			l.pos += len(end)
			flush()
			return parts
		case rest == "" || rest[0] == '\n' && len(lit.quote) == 1 || strings.HasPrefix(rest, lit.quote):
			fail(lit.start, "unterminated string literal")
		case rest[0] == '\\' && len(rest) > 1:
			text = l.scanEscape(lit, text)
		case lit.formatted && end != "}" && (strings.HasPrefix(rest, "{{") || strings.HasPrefix(rest, "}}")):
			text = append(text, rest[0])
			l.pos += 2
		case lit.formatted && rest[0] == '{':
			l.pos++
			label, field := l.scanField(lit)
			text = append(text, label...)
			flush()
			parts = append(parts, field)
		case lit.formatted && rest[0] == '}':
			fail(l.line, "f-string: single '}' is not allowed")
		case lit.bytes && rest[0] >= utf8.RuneSelf:
			fail(l.line, "bytes can only contain ASCII literal characters")
		default:
			if rest[0] == '\n' {
				l.line++
			}
			text = append(text, rest[0])
			l.pos++
		}
	}
}

// scanField reads a replacement field after its opening brace. The label is the "x=" of {x=}.
func (l *lexer) scanField(lit literal) (label string, field *ast.Field) {
	if l.depth++; l.depth > maxDepth {
		fail(l.line, "f-string: expressions nested too deeply")
	}
	inner := lexer{src: l.src, pos: l.pos, line: l.line, depth: l.depth}
	inner.emit(symbolToken, "(")
	for !inner.atFieldEnd() {
		inner.scanToken()
	}
	if len(inner.tokens) == 1 {
		fail(l.line, "f-string: empty expression not allowed")
	}
	inner.emit(symbolToken, ")")
	inner.emit(endToken, "")
	field = &ast.Field{At: l.line, Value: (&parser{tokens: inner.tokens, depth: l.depth}).atom()}
	if after, ok := strings.CutPrefix(inner.rest(), "="); ok {
		inner.pos = len(l.src) - len(strings.TrimLeft(after, " "))
		label = l.src[l.pos:inner.pos]
	}
	l.pos, l.line = inner.pos, inner.line
	if rest := l.rest(); len(rest) > 1 && rest[0] == '!' && strings.ContainsAny(rest[1:2], "sra") {
		field.Conversion = rest[1]
		l.pos += 2
	}
	switch {
	case strings.HasPrefix(l.rest(), ":"):
		l.pos++
		field.Spec = &ast.FString{At: l.line, Parts: l.scanParts(lit, "}")}
	case strings.HasPrefix(l.rest(), "}"):
		l.pos++
		if label != "" && field.Conversion == 0 {
			field.Conversion = 'r'
		}
	default:
		fail(l.line, "f-string: expecting '}'")
	}
	l.depth--
	return label, field
}

func (l *lexer) atFieldEnd() bool {
	rest := l.rest()
	if rest == "" {
		fail(l.line, "f-string: expecting '}'")
	}
	comparison := strings.HasPrefix(rest, "!=") || strings.HasPrefix(rest, "==")
	return len(l.brackets) == 0 && !comparison && strings.ContainsAny(rest[:1], "}:!=")
}

func (l *lexer) scanEscape(lit literal, text []byte) []byte {
	c := l.src[l.pos+1]
	if c >= utf8.RuneSelf || lit.formatted && (c == '{' || c == '}') {
		l.pos++
		return append(text, '\\')
	}
	l.pos += 2
	if c == '\n' {
		l.line++
	}
	simple := strings.IndexByte(`abfnrtv\'"`, c)
	switch {
	case lit.raw:
		return append(text, '\\', c)
	case c == '\n':
		return text
	case simple >= 0:
		return append(text, "\a\b\f\n\r\t\v\\'\""[simple])
	case '0' <= c && c <= '7':
		l.pos--
		digits := len(l.rest()) - len(strings.TrimLeft(l.rest(), "01234567"))
		return l.scanCode(lit, text, min(digits, 3), 8)
	case c == 'x':
		return l.scanCode(lit, text, 2, 16)
	case c == 'u' && !lit.bytes:
		return l.scanCode(lit, text, 4, 16)
	case c == 'U' && !lit.bytes:
		return l.scanCode(lit, text, 8, 16)
	case c == 'N' && !lit.bytes:
		refuse(l.line, `\N{...} escapes`)
	}
	return append(text, '\\', c)
}

func (l *lexer) scanCode(lit literal, text []byte, digits, base int) []byte {
	code, err := strconv.ParseUint(l.rest()[:min(digits, len(l.rest()))], base, 32)
	if err != nil || digits > len(l.rest()) || code > utf8.MaxRune {
		fail(l.line, `truncated or invalid escape; write \\ for a backslash`)
	}
	l.pos += digits
	if lit.bytes {
		return append(text, byte(code))
	}
	if !utf8.ValidRune(rune(code)) {
		refuse(l.line, "surrogate code points")
	}
	return utf8.AppendRune(text, rune(code))
}

// strings joins adjacent string literals.
func (p *parser) strings() ast.Expr {
	at := p.at()
	var parts []ast.Expr
	var text strings.Builder
	var formatted, bytes, plain bool
	for p.peek().kind == stringToken {
		switch value := p.next().value.(type) {
		case *ast.FString:
			formatted, plain = true, true
			parts = append(parts, value.Parts...)
		case *ast.Const:
			parts = append(parts, value)
			switch s := value.Value.(type) {
			case string:
				plain = true
				text.WriteString(s)
			case ast.Bytes:
				bytes = true
				text.WriteString(string(s))
			}
		}
	}
	switch {
	case bytes && plain:
		fail(at, "cannot mix bytes and nonbytes literals")
	case formatted:
		return &ast.FString{At: at, Parts: parts}
	case bytes:
		return &ast.Const{At: at, Value: ast.Bytes(text.String())}
	}
	return &ast.Const{At: at, Value: text.String()}
}
