// Package re is Python's re module, on the backtracking engine of regexp2.
package re

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

var (
	patternType  = py.NewType("re.Pattern", py.ObjectType)
	matchType    = py.NewType("re.Match", py.ObjectType)
	patternError = py.NewType("re.error", py.ExceptionType)
)

// anchoring is what a search asks of a match beyond the pattern.
type anchoring int

const (
	anywhere anchoring = iota
	atStart
	whole
	advancing // not empty where the search starts
)

var anchorings = [...][2]string{{"", ""}, {`\G(?:`, ")"}, {`\G(?:`, `)\z`}, {"(?:", `)(?!\G)`}}

type pattern struct {
	py.Base
	source  string
	flags   int
	groups  int
	names   *py.Dict
	timeout time.Duration
	engines map[engineKey]*regexp2.Regexp
}

type engineKey struct {
	anchoring anchoring
	asciiText bool
}

func (*pattern) Class() *py.Type { return patternType }

type cacheKey struct {
	source string
	flags  int
}

const (
	cacheSize = 512
	// longestMatch bounds one search, which nothing else can interrupt.
	longestMatch = time.Minute
)

func compile(in *py.Interp, source py.Value, flags int) *pattern {
	if p, ok := source.(*pattern); ok && flags == 0 {
		return p
	}
	if py.IsBytes(source) {
		panic(py.Unsupported("bytes patterns"))
	}
	text, ok := source.(py.Str)
	if !ok {
		panic(py.TypeError.Errorf("first argument must be string or compiled pattern"))
	}
	cache, key := py.Local[map[cacheKey]*pattern](in), cacheKey{string(text), flags}
	if p := (*cache)[key]; p != nil {
		return p
	}
	t := translator{source: key.source, flags: flags}
	t.translate()
	p := &pattern{source: t.source, flags: t.flags, groups: t.groups, names: &t.names, timeout: longestMatch, engines: map[engineKey]*regexp2.Regexp{}}
	if limit := in.Limits.Time; limit > 0 {
		p.timeout = min(limit, longestMatch)
	}
	if *cache == nil || len(*cache) >= cacheSize {
		*cache = map[cacheKey]*pattern{}
	}
	(*cache)[key] = p
	return p
}

func (p *pattern) engine(key engineKey) *regexp2.Regexp {
	if e := p.engines[key]; e != nil {
		return e
	}
	options := regexp2.None
	for flag, option := range map[int]regexp2.RegexOptions{ignoreCase: regexp2.IgnoreCase, multiline: regexp2.Multiline, dotAll: regexp2.Singleline} {
		if p.flags&flag != 0 {
			options |= option
		}
	}
	t, around := translator{source: p.source, flags: p.flags, asciiText: key.asciiText}, anchorings[key.anchoring]
	e, err := regexp2.Compile(around[0]+t.translate()+around[1], options)
	if err != nil {
		panic(py.Unsupported("the pattern %q, or it is invalid", p.source))
	}
	e.MatchTimeout, p.engines[key] = p.timeout, e
	return e
}

// subject is a text being searched.
type subject struct {
	text  string
	chars []rune
}

func newSubject(v py.Value) *subject {
	text, ok := v.(py.Str)
	if !ok {
		panic(py.TypeError.Errorf("expected string or bytes-like object, got '%s'", py.TypeName(v)))
	}
	return &subject{text: string(text), chars: py.Runes(string(text))}
}

func (s *subject) ascii() bool { return len(s.text) == len(s.chars) }

func (s *subject) slice(start, end int) string {
	if s.ascii() {
		return s.text[start:end]
	}
	return string(s.chars[start:end])
}

// find searches from a character's index, and returns nil if there is no match.
func (p *pattern) find(s *subject, from int, how anchoring) *match {
	found, err := p.engine(engineKey{how, s.ascii()}).FindRunesMatchStartingAt(s.chars, from)
	if err != nil {
		panic(py.LimitReached("the pattern %q backtracks too much; simplify its nested repetitions", p.source))
	}
	if found == nil {
		return nil
	}
	m := &match{pattern: p, subject: s, spans: make([][2]int, p.groups+1)}
	for i := range m.spans {
		m.spans[i] = [2]int{-1, -1}
		if g := found.GroupByNumber(i); len(g.Captures) > 0 {
			m.spans[i] = [2]int{g.RuneIndex, g.RuneIndex + g.RuneLength}
		}
	}
	return m
}

// scan returns a function that gives one match after another: at most limit, unless that is 0.
func (p *pattern) scan(s *subject, from, limit int) func() *match {
	how, count := anywhere, 0
	return func() *match {
		if count++; limit != 0 && count > limit {
			return nil
		}
		m := p.find(s, from, how)
		if m != nil {
			if from, how = m.spans[0][1], anywhere; m.spans[0][0] == from {
				how = advancing
			}
		}
		return m
	}
}

// window applies the parameters (string, pos=, endpos=).
func window(a py.Args) (s *subject, from int) {
	s = newSubject(a.V[0])
	if len(a.V) == 1 {
		return s, 0
	}
	if a.V[2] != nil {
		s = newSubject(py.Str(s.slice(0, min(max(a.Int(2), 0), len(s.chars)))))
	}
	return s, min(max(a.IntOr(1, 0), 0), len(s.chars))
}

func searcher(how anchoring) func(*pattern, py.Args) py.Value {
	return func(p *pattern, a py.Args) py.Value {
		s, from := window(a)
		if m := p.find(s, from, how); m != nil {
			return m
		}
		return nil
	}
}

func findAll(p *pattern, a py.Args) py.Value {
	s, from := window(a)
	found, next := &py.List{}, p.scan(s, from, 0)
	for m := next(); m != nil; m = next() {
		if p.groups > 1 {
			found.Append(m.groups(py.Str("")))
		} else {
			found.Append(m.group(p.groups, py.Str("")))
		}
	}
	return found
}

func findIter(p *pattern, a py.Args) py.Value {
	s, from := window(a)
	next := p.scan(s, from, 0)
	return py.NewIterator(nil, func() py.Value {
		if m := next(); m != nil {
			return m
		}
		return nil
	})
}

func split(p *pattern, a py.Args) py.Value {
	s, parts, done := newSubject(a.V[0]), &py.List{}, 0
	next := p.scan(s, 0, a.IntOr(1, 0))
	for m := next(); m != nil; m = next() {
		parts.Append(py.Str(s.slice(done, m.spans[0][0])))
		parts.Append(m.groups(py.None)...)
		done = m.spans[0][1]
	}
	parts.Append(py.Str(s.slice(done, len(s.chars))))
	return parts
}

func substitute(p *pattern, a py.Args) py.Value {
	s, done, count := newSubject(a.V[1]), 0, 0
	var out []byte
	next := p.scan(s, 0, a.IntOr(2, 0))
	for m := next(); m != nil; m = next() {
		out = append(out, s.slice(done, m.spans[0][0])...)
		if template, ok := a.V[0].(py.Str); ok {
			out = m.expand(out, string(template))
		} else if text := a.In.Call(a.V[0], m); !py.IsNone(text) {
			out = append(out, py.AsStr(text)...)
		}
		py.CheckBytes(len(out))
		done, count = m.spans[0][1], count+1
	}
	return py.Tuple{py.Str(append(out, s.slice(done, len(s.chars))...)), py.Int(count)}
}

func escape(a py.Args) py.Value {
	var out strings.Builder
	for _, r := range a.Str(0) {
		if strings.ContainsRune("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return py.Str(out.String())
}

// Define fills the module. No pattern or match exists before it is called, so it also fills their types.
func Define(m *py.Module) {
	m.Types(patternType, matchType, patternError)
	for names, flag := range map[string]py.Int{
		"I IGNORECASE": ignoreCase, "M MULTILINE": multiline, "S DOTALL": dotAll, "U UNICODE": unicodeFlag, "X VERBOSE": verbose, "A ASCII": asciiOnly,
	} {
		for name := range strings.FieldsSeq(names) {
			m.Members[name] = flag
		}
	}
	m.Func("compile(pattern, flags=)", func(a py.Args) py.Value { return compile(a.In, a.V[0], a.IntOr(1, 0)) })
	m.Func("escape(pattern)", escape)
	for _, op := range []struct {
		name, params string
		run          func(*pattern, py.Args) py.Value
	}{
		{"search", "string", searcher(anywhere)}, {"match", "string", searcher(atStart)}, {"fullmatch", "string", searcher(whole)},
		{"findall", "string", findAll}, {"finditer", "string", findIter}, {"split", "string, maxsplit=", split},
		{"subn", "repl, string, count=", substitute},
		{"sub", "repl, string, count=", func(p *pattern, a py.Args) py.Value { return substitute(p, a).(py.Tuple)[0] }},
	} {
		m.Func(op.name+"(pattern, "+op.params+", flags=)", func(a py.Args) py.Value {
			last := len(a.V) - 1
			return op.run(compile(a.In, a.V[0], a.IntOr(last, 0)), py.Args{In: a.In, V: slices.Clip(a.V[1:last])})
		})
		if op.params == "string" {
			op.params += ", pos=, endpos="
		}
		py.Methods[*pattern](patternType)(op.name+"("+op.params+")", op.run)
	}
	patternType.Lacks, patternError.Lacks = "flags scanner", "msg pattern pos lineno colno"
	get := py.Getters[*pattern](patternType)
	get("pattern", func(p *pattern) py.Value { return py.Str(p.source) })
	get("groups", func(p *pattern) py.Value { return py.Int(p.groups) })
	get("groupindex", func(p *pattern) py.Value { return p.names.Copy() })
	py.Methods[*pattern](patternType)("__repr__()", func(p *pattern, _ py.Args) py.Value {
		if p.flags != 0 {
			panic(py.Unsupported("printing a pattern that has flags"))
		}
		return py.Str(fmt.Sprintf("re.compile(%.200s)", py.Repr(py.Str(p.source))))
	})
	defineMatch()
}
