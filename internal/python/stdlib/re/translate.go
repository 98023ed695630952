package re

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// Python's flags.
const (
	ignoreCase  = 2
	multiline   = 8
	dotAll      = 16
	unicodeFlag = 32
	verbose     = 64
	asciiOnly   = 256
)

var flagLetters = map[byte]int{'i': ignoreCase, 'm': multiline, 's': dotAll, 'u': unicodeFlag, 'x': verbose, 'a': asciiOnly}

// translator rewrites a Python pattern in the .NET dialect of regexp2. Groups all become plain ones,
// since .NET numbers named groups last, and classes such as \w are spelt out, since it draws them differently.
type translator struct {
	source, rest string
	flags        int
	asciiText    bool // the text to be searched is ASCII, which allows cheaper classes
	out          []byte
	groups       int
	names        py.Dict
	open         []int // where the unclosed groups start
}

func (t *translator) fail(offset int, format string, args ...any) {
	panic(patternError.Errorf("%s at position %d", fmt.Sprintf(format, args...), py.CharCount(t.source[:offset])))
}

func (t *translator) offset() int { return len(t.source) - len(t.rest) }

func (t *translator) accept(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) emit(text string) { t.out = append(t.out, text...) }

func (t *translator) nextRune() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

var (
	globalFlags = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\(\?[aimsux]+\)`) })
	groupOpener = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\?(?:[=!>]|<[=!]|[ims]*(?:-[ims]+)?:)`) })
	repetition  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\{(?:\d+|\d*,\d*)\}`) })
)

func (t *translator) translate() string {
	t.rest = t.source
	for prefix := globalFlags().FindString(t.rest); prefix != "" && t.accept(prefix); prefix = globalFlags().FindString(t.rest) {
		for _, letter := range []byte(prefix) {
			t.flags |= flagLetters[letter]
		}
	}
	for t.rest != "" {
		t.element()
	}
	if n := len(t.open); n > 0 {
		t.fail(t.open[n-1], "missing ), unterminated subpattern")
	}
	return string(t.out)
}

func (t *translator) element() {
	start := t.offset()
	if count := repetition().FindString(t.rest); count != "" {
		t.accept(count)
		t.emit(strings.Replace(count, "{,", "{0,", 1))
		return
	}
	switch r := t.nextRune(); {
	case t.flags&verbose != 0 && strings.ContainsRune(" \t\n\r\v\f", r):
	case t.flags&verbose != 0 && r == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case r == '\\':
		t.escape(start)
	case r == '[':
		t.class(start)
	case r == '(':
		t.group(start)
	case r == ')' && len(t.open) == 0:
		t.fail(start, "unbalanced parenthesis")
	case r == ')':
		t.open = t.open[:len(t.open)-1]
		t.emit(")")
	case start == 0 && strings.ContainsRune("*+?", r):
		t.fail(start, "nothing to repeat")
	case strings.ContainsRune(".^$*+?|", r):
		t.emit(string(r))
	default:
		t.emit(literal(r))
	}
}

func literal(r rune) string {
	if r < utf8.RuneSelf && !py.IsAlnum(r) {
		return fmt.Sprintf(`\x%02x`, r)
	}
	return string(r)
}

func (t *translator) group(start int) {
	var name string
	switch opener := groupOpener().FindString(t.rest); {
	case t.accept("?#"):
		_, t.rest, _ = strings.Cut(t.rest, ")")
		return
	case t.accept("?P="):
		name, t.rest, _ = strings.Cut(t.rest, ")")
		number := t.names.Get(py.Str(name))
		if number == nil {
			t.fail(start+4, "unknown group name '%s'", name)
		}
		t.emit(`\k<` + py.ToStr(number) + ">")
		return
	case opener != "":
		t.accept(opener)
		t.emit("(" + opener)
	case t.accept("?P<"):
		name, t.rest, _ = strings.Cut(t.rest, ">")
		if !py.IsIdentifier(name) || t.names.Get(py.Str(name)) != nil {
			t.fail(start+4, "bad character in group name '%s'", name)
		}
		t.names.Set(py.Str(name), py.Int(t.groups+1))
		fallthrough
	case !strings.HasPrefix(t.rest, "?"):
		t.groups++
		t.emit("(")
	default:
		panic(py.Unsupported("the group at position %d of the pattern %q", start, t.source))
	}
	t.open = append(t.open, start)
}

// shorthand returns the members of \d, \w or \s, as they are written within brackets.
func (t *translator) shorthand(letter byte) string {
	switch ascii := t.flags&asciiOnly != 0; {
	case letter == 's' && ascii:
		return `\t-\r\x20`
	case letter == 's':
		return `\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000`
	case letter == 'd' && (ascii || t.asciiText):
		return `0-9`
	case letter == 'd':
		return `\p{Nd}`
	case ascii || t.asciiText:
		return `a-zA-Z0-9_`
	}
	return `\p{L}\p{N}_`
}

func (t *translator) escape(start int) {
	if t.rest == "" {
		t.fail(start, "bad escape (end of pattern)")
	}
	word := "[" + t.shorthand('w') + "]"
	switch c := t.rest[0]; {
	case strings.IndexByte("dws", c) >= 0:
		t.emit("[" + t.shorthand(c) + "]")
	case strings.IndexByte("DWS", c) >= 0:
		t.emit("[^" + t.shorthand(c|0x20) + "]")
	case c == 'A' || c == 'b' && t.asciiText:
		t.emit(`\` + string(c))
	case c == 'b':
		t.emit(fmt.Sprintf("(?:(?<=%s)(?!%[1]s)|(?<!%[1]s)(?=%[1]s))", word))
	case c == 'B':
		t.emit(fmt.Sprintf(`(?!\A\z)(?:(?<=%s)(?=%[1]s)|(?<!%[1]s)(?!%[1]s))`, word))
	case c == 'Z':
		t.emit(`\z`)
	default:
		if number, rest, ok := cutGroupNumber(t.rest); !ok {
			t.emit(literal(t.character(start)))
		} else if t.rest = rest; number > t.groups {
			t.fail(start+1, "invalid group reference %d", number)
		} else {
			t.emit(`\k<` + strconv.Itoa(number) + ">")
		}
		return
	}
	t.rest = t.rest[1:]
}

func leading(s, set string, most int) string {
	return s[:min(len(s)-len(strings.TrimLeft(s, set)), most)]
}

// cutGroupNumber reads the digits after a backslash, unless they are an octal escape.
func cutGroupNumber(s string) (number int, rest string, ok bool) {
	digits := leading(s, "0123456789", 2)
	if digits == "" || digits[0] == '0' || len(leading(s, "01234567", 3)) == 3 {
		return 0, s, false
	}
	number, _ = strconv.Atoi(digits)
	return number, s[len(digits):], true
}

// character reads an escape that stands for one character, after its backslash.
func (t *translator) character(start int) rune {
	if digits := leading(t.rest, "01234567", 3); digits != "" && t.accept(digits) {
		code, _ := strconv.ParseInt(digits, 8, 32)
		return rune(code)
	}
	r := t.nextRune()
	if i := strings.IndexRune("abfnrtv", r); i >= 0 {
		return rune("\a\b\f\n\r\t\v"[i])
	}
	if size := map[rune]int{'x': 2, 'u': 4, 'U': 8}[r]; size > 0 {
		digits := leading(t.rest, "0123456789abcdefABCDEF", size)
		code, err := strconv.ParseInt(digits, 16, 32)
		if t.accept(digits); len(digits) < size || err != nil {
			t.fail(start, `incomplete escape \%c%s`, r, digits)
		}
		if !utf8.ValidRune(rune(code)) {
			panic(py.Unsupported("surrogate code points"))
		}
		return rune(code)
	}
	if r == 'N' {
		panic(py.Unsupported(`\N{...} escapes`))
	}
	if r < utf8.RuneSelf && py.IsAlnum(r) {
		t.fail(start, `bad escape \%c`, r)
	}
	return r
}

// classMember reads a character, or a shorthand whose letter it returns.
func (t *translator) classMember(start int) (r rune, shorthand byte) {
	at := t.offset()
	switch {
	case t.rest == "" || t.rest == `\`:
		t.fail(start, "unterminated character set")
	case !t.accept(`\`):
		return t.nextRune(), 0
	case strings.IndexByte("dwsDWS", t.rest[0]) >= 0:
		return 0, byte(t.nextRune())
	}
	return t.character(at), 0
}

func (t *translator) class(start int) {
	negated := t.accept("^")
	var members string
	var complements []string // of \D, \W and \S, which cannot be listed among members
	for first := true; first || !t.accept("]"); first = false {
		at := t.offset()
		low, letter := t.classMember(start)
		switch {
		case !strings.HasPrefix(t.rest, "-]") && t.accept("-"):
			high, other := t.classMember(start)
			if letter != 0 || other != 0 || high < low {
				t.fail(at, "bad character range %s", t.source[at:t.offset()])
			}
			members += literal(low) + "-" + literal(high)
		case letter == 0:
			members += literal(low)
		case letter >= 'a':
			members += t.shorthand(letter)
		default:
			complements = append(complements, "[^"+t.shorthand(letter|0x20)+"]")
		}
	}
	switch {
	case complements == nil && negated:
		t.emit("[^" + members + "]")
		return
	case members != "":
		complements = append(complements, "["+members+"]")
	}
	if choices := strings.Join(complements, "|"); negated {
		t.emit(`(?:(?!` + choices + `)(?s:.))`)
	} else {
		t.emit("(?:" + choices + ")")
	}
}
