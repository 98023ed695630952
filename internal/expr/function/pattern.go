package function

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/expr/automaton"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/expr/wildcard"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
)

func patternFunctions() []Function {
	return []Function{
		{
			"match_pattern(s text, pattern text)",
			"1 if all of `s` has the shape, and else 0. `X` is a capital, `x` a small letter, `9` a digit, `?` any character, " +
				"`*` any run, `[a-c]` one of a set and `[!a]` one outside it; `\\` escapes.",
			"match_pattern('Ab-12', 'Xx-9[0-3]')", "1", bindWildcard(wildcard.Shape),
		},
		{
			"match_simple(s text, pattern text)",
			"Like `match_pattern`, where `$` is a letter, `#` a digit, `.` or `?` any character and `*` any run.",
			"match_simple('B52', '$##')", "1", bindWildcard(wildcard.Simple),
		},
		{
			"match_regex(s text, pattern text, [flags text])",
			"1 if all of `s` matches the regular expression, and else 0. `flags` is NULL or any of " +
				"`CASE_INSENSITIVE`, `MULTILINE`, `DOTALL` and `COMMENTS`, with commas between.",
			"match_regex('ab123', '[A-Z]+[0-9]{3}', 'CASE_INSENSITIVE')", "1", bindRegex(2, `\A(?:%s)\z`, matchRegex, integerType),
		},
		{
			"regex_replace(s text, pattern text, replacement text, [flags text])",
			"`s` with every match replaced. In the replacement `$1` is the first group, `${name}` a named one and `$$` a dollar sign.",
			"regex_replace('Doe, Jo', '(\\w+), (\\w+)', '$2 $1')", "Jo Doe", bindRegex(3, "%s", regexReplace, textType),
		},
		{
			"regex_extract(s text, pattern text, [flags text])",
			"The first match or, if the pattern has groups, its first group. NULL if there is none.",
			"regex_extract('order 1234, late', 'order (\\d+)')", "1234", bindRegex(2, "%s", regexExtract, nullableTextType),
		},
	}
}

func bindWildcard(compile func(string) (*wildcard.Pattern, error)) Binder {
	parse := func(texts []string) (*wildcard.Pattern, error) { return compile(texts[0]) }
	return withSetting(typed.Spec{Type: integerType, Safe: true}, parse, func(c *typed.Call, setting *typed.Setting[*wildcard.Pattern]) {
		typed.Each(c, func(row int) int32 {
			pattern, ok := setting.At(c, row)
			return int32(bit.Of(ok && pattern.Match(c.Text(0, row))))
		})
	}, 1)
}

// bindRegex binds a kernel whose pattern, its second argument, is put in a frame.
// It is not marked safe, so that it runs only on the rows that reach it.
func bindRegex(flags int, frame string, kernel func(*typed.Call, *matcher), t schema.Field) Binder {
	parse := func(texts []string) (*regexp.Regexp, error) { return compileRegex(texts[0], texts[1], frame) }
	return func(args []*typed.Node) (*typed.Node, error) {
		args = orEmpty(args, 2)
		setting, err := typed.NewSetting(args, parse, 1, flags)
		if err != nil {
			return nil, err
		}
		return typed.Apply(typed.Spec{Type: t, NewKernel: func() typed.Kernel {
			m := &matcher{setting: setting}
			if pattern, constant := setting.Constant(); constant {
				m.automaton = automaton.New(pattern)
			}
			return func(c *typed.Call) {
				if m.texts = c.Args[0]; m.automaton != nil {
					m.automaton.Load(m.texts.Data)
				}
				kernel(c, m)
			}
		}}, args...), nil
	}
}

// matcher is the regular expression of a call, on one worker.
type matcher struct {
	setting        typed.Setting[*regexp.Regexp]
	automaton      *automaton.Automaton // nil unless the pattern is constant and suits one
	texts          *batch.Column
	bounds, groups []int
	template       []byte
}

// find returns the bounds of the first matches in a row, or of all if limit is negative.
// The bounds of the groups follow those of each match only if they are asked for.
func (m *matcher) find(pattern *regexp.Regexp, row, limit int, groups bool) (bounds []int, stride int) {
	from, to := int(m.texts.Offsets[row]), int(m.texts.Offsets[row+1])
	s := m.texts.Data[from:to]
	if m.automaton != nil {
		var sure bool
		if m.bounds, sure = m.automaton.Find(m.bounds[:0], from, to, limit); sure && !groups {
			return m.bounds, 2
		}
		if sure {
			if m.groups, sure = m.automaton.Groups(m.groups[:0], s, m.bounds); sure {
				return m.groups, 2 * (1 + pattern.NumSubexp())
			}
		}
	}
	m.bounds = m.bounds[:0]
	for _, match := range pattern.FindAllSubmatchIndex(s, limit) {
		m.bounds = append(m.bounds, match...)
	}
	return m.bounds, 2 * (1 + pattern.NumSubexp())
}

var regexFlags = map[string]string{"CASE_INSENSITIVE": "(?i)", "MULTILINE": "(?m)", "DOTALL": "(?s)", "UWORD": ""}

func compileRegex(pattern, flags, frame string) (*regexp.Regexp, error) {
	modes := ""
	for flag := range strings.FieldsFuncSeq(strings.ToUpper(flags), func(r rune) bool { return r == ',' || r == ' ' }) {
		mode, known := regexFlags[flag]
		if modes += mode; flag == "COMMENTS" {
			pattern = withoutComments(pattern)
		} else if !known {
			return nil, errors.New(mistake.Unknown("flag", flag, []string{"CASE_INSENSITIVE", "MULTILINE", "DOTALL", "COMMENTS"}))
		}
	}
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, fmt.Errorf("%w (the syntax is RE2's, with no look-around or back-references)", err)
	}
	return regexp.Compile(modes + fmt.Sprintf(frame, pattern))
}

// withoutComments drops white space, and text from # to the line's end, unless escaped or in a class.
func withoutComments(pattern string) string {
	var escaped, inClass, inComment bool
	return strings.Map(func(r rune) rune {
		switch {
		case inComment:
			inComment = r != '\n'
			return -1
		case escaped || r == '\\':
			escaped = !escaped
		case inClass || r == '[':
			inClass = r != ']'
		case r == '#' || unicode.IsSpace(r):
			inComment = r == '#'
			return -1
		}
		return r
	}, pattern)
}

func matchRegex(c *typed.Call, m *matcher) {
	typed.Each(c, func(row int) int32 {
		pattern, ok := m.setting.At(c, row)
		if !ok {
			return 0
		}
		bounds, _ := m.find(pattern, row, 1, false)
		return int32(bit.Of(len(bounds) > 0))
	})
}

func regexReplace(c *typed.Call, m *matcher) {
	anyGroups := bytes.IndexByte(c.Args[2].Data, '$') >= 0
	c.EachText(func(out []byte, row int) []byte {
		pattern, ok := m.setting.At(c, row)
		if !ok {
			return out
		}
		s, replacement, done := c.Text(0, row), c.Text(2, row), 0
		groups := anyGroups && bytes.IndexByte(replacement, '$') >= 0
		if groups {
			var highest int
			if m.template, highest = braceGroups(m.template[:0], replacement); highest > pattern.NumSubexp() {
				c.Failf(row, "the pattern has no group %d; write $$ for a dollar sign", highest)
				return out
			}
		}
		bounds, stride := m.find(pattern, row, -1, groups)
		for ; len(bounds) > 0; done, bounds = bounds[1], bounds[stride:] {
			if out = typed.Append(out, s[done:bounds[0]]); groups {
				out = pattern.Expand(out, m.template, s, bounds[:stride])
			} else {
				out = typed.Append(out, replacement)
			}
			if start := int(c.Out.Offsets[row]); len(out)-start > len(s)+mostGrowth {
				c.Fail(row, errGrowth)
				return out[:start]
			}
		}
		return typed.Append(out, s[done:])
	})
}

// braceGroups spells $1 as ${1}, because package regexp would read $1st as a
// group of that name, and escapes a $ that starts no group. It also returns the highest number.
func braceGroups(out, replacement []byte) (_ []byte, highest int) {
	for i := 0; i < len(replacement); i++ {
		if out = append(out, replacement[i]); replacement[i] != '$' {
			continue
		}
		rest, digits := replacement[i+1:], 0
		for digits < len(rest) && isDigit(rest[digits]) {
			digits++
		}
		switch {
		case digits > 0:
			number, _ := strconv.Atoi(borrow(rest[:digits])) // one out of range gives the greatest int
			highest = max(highest, number)
			out, i = append(append(append(out, '{'), rest[:digits]...), '}'), i+digits
		case len(rest) > 0 && rest[0] == '$':
			out, i = append(out, '$'), i+1
		case len(rest) == 0 || rest[0] != '{':
			out = append(out, '$')
		}
	}
	return out, highest
}

func isDigit(b byte) bool { return b-'0' <= 9 }

func regexExtract(c *typed.Call, m *matcher) {
	c.EachText(func(out []byte, row int) []byte {
		pattern, ok := m.setting.At(c, row)
		if !ok {
			return out
		}
		s, group := c.Text(0, row), 2*min(pattern.NumSubexp(), 1)
		if bounds, _ := m.find(pattern, row, 1, group > 0); len(bounds) > 0 && bounds[group] >= 0 {
			return typed.Append(out, s[bounds[group]:bounds[group+1]])
		}
		c.Out.SetNull(row)
		return out
	})
}
