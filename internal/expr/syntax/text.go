package syntax

import (
	"strings"
	"unicode/utf8"
)

// longestSubstitution bounds the search for a closing bracket.
const longestSubstitution = 4096

func closerOf(opening byte) byte {
	if opening == '[' {
		return ']'
	}
	return '}'
}

// embeddedCall returns the length of a substitution such as [f(x, 'y')] at the
// start of text, or 0. The quotes of such a call do not end the string around it.
func embeddedCall(text string) int {
	text = text[:min(len(text), longestSubstitution)]
	name := strings.IndexFunc(text[1:], func(r rune) bool { return !isNamePart(r) })
	if name <= 0 || text[1+name] != '(' {
		return 0
	}
	depth, quoted := 0, false
	for i, r := range text {
		switch {
		case r == '\\' || r == '\n' || isQuote(r) && depth == 0:
			return 0
		case isQuote(r):
			quoted = !quoted
		case quoted:
		case r == '(':
			depth++
		case r == ')':
			depth--
		case r == rune(closerOf(text[0])):
			if depth != 0 {
				return 0
			}
			return i + 1
		}
	}
	return 0
}

// substitution returns the length of the [expr] or {expr} at the start of text.
// A bracket that is not closed, or holds nothing, is plain text and gives 0.
func substitution(text string) int {
	if size := embeddedCall(text); size > 0 {
		return size
	}
	text = text[:min(len(text), longestSubstitution)]
	depth, inName, inString := 0, false, false
	for i, r := range text {
		switch {
		case r == '"' && !inString:
			inName = !inName
		case isQuote(r) && !inName:
			inString = !inString
		case inName || inString:
		case r == rune(text[0]):
			depth++
		case r == rune(closerOf(text[0])):
			if depth--; depth > 0 {
				continue
			}
			if strings.TrimSpace(text[1:i]) == "" {
				return 0
			}
			return i + 1
		}
	}
	return 0
}

// unescapeOne appends the character that text starts with, and returns the
// bytes it took. A backslash stands for itself unless a quote or one of
// escapable follows, so '\d' is two characters.
func unescapeOne(out *strings.Builder, text, escapable string) int {
	next, size := utf8.DecodeRuneInString(text[1:])
	switch {
	case text[0] == '\\' && isQuote(next), text[0] == '\'' && next == '\'':
		out.WriteByte('\'')
	case text[0] == '\\' && strings.ContainsRune(escapable, next):
		out.WriteRune(next)
	default:
		out.WriteByte(text[0])
		return 1
	}
	return 1 + size
}

func unescape(text string) string {
	var out strings.Builder
	for at := 0; at < len(text); {
		at += unescapeOne(&out, text[at:], `\`)
	}
	return out.String()
}

// text reads a string token as a [Text] or a [Template].
func (p *Parser) text(t Token) Node {
	if p.inPattern {
		return &Text{t.Pos, unescape(t.Text)}
	}
	var parts []Part
	var plain strings.Builder
	endPlain := func() {
		if plain.Len() > 0 {
			parts = append(parts, Part{Text: plain.String()})
			plain.Reset()
		}
	}
	for at := 0; at < len(t.Text); {
		rest, size := t.Text[at:], 0
		if rest[0] == '[' || rest[0] == '{' {
			size = substitution(rest)
		}
		if size == 0 {
			at += unescapeOne(&plain, rest, `\[]{}`)
			continue
		}
		endPlain()
		inside := rest[1 : size-1]
		if embeddedCall(rest) == 0 {
			inside = unescape(inside)
		}
		parts = append(parts, Part{Expr: p.embedded(inside, t.body+at+1, rest[0]), Quoted: rest[0] == '{'})
		at += size
	}
	if parts == nil {
		return &Text{t.Pos, plain.String()}
	}
	endPlain()
	return &Template{t.Pos, parts}
}

// embedded parses the inside of a substitution, which starts at an offset of the source.
func (p *Parser) embedded(inside string, offset int, bracket byte) Node {
	inner := Parser{source: p.source, depth: p.depth, nodes: p.nodes}
	var node Node
	if inner.tokens, inner.err = tokenize(inside); inner.err != nil {
		inner.err.Offset += offset
	} else {
		for i := range inner.tokens {
			inner.tokens[i].Pos += Pos(offset)
			inner.tokens[i].body += offset
		}
		node = inner.whole()
	}
	p.nodes = inner.nodes
	if inner.err != nil {
		p.fail(Pos(inner.err.Offset), "%s%s", inner.err.Message, BracketHint(bracket == '{'))
	}
	return node
}

// BracketHint ends a message about a mistake inside [expr] or, if quoted, {expr}.
func BracketHint(quoted bool) string {
	if quoted {
		return ` (in a string, {...} holds an expression; write \{ for a brace)`
	}
	return ` (in a string, [...] holds an expression; write \[ for a bracket)`
}
