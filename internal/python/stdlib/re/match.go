package re

import (
	"fmt"
	"strconv"
	"strings"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

type match struct {
	py.Base
	pattern *pattern
	subject *subject
	spans   [][2]int // of each group, in characters; -1 if it took no part
}

func (*match) Class() *py.Type { return matchType }

// number resolves a group's name or number; nil means the whole match.
func (m *match) number(group py.Value) int {
	if group == nil {
		return 0
	}
	if _, named := group.(py.Str); named {
		group = m.pattern.names.Get(group)
	}
	if !py.IsInt(group) || py.AsIndex(group) < 0 || py.AsIndex(group) >= len(m.spans) {
		panic(py.IndexError.Errorf("no such group"))
	}
	return py.AsIndex(group)
}

func (m *match) group(number int, unmatched py.Value) py.Value {
	span := m.spans[number]
	if span[0] < 0 {
		return unmatched
	}
	return py.Str(m.subject.slice(span[0], span[1]))
}

func (m *match) groups(unmatched py.Value) py.Tuple {
	groups := make(py.Tuple, len(m.spans)-1)
	for i := range groups {
		groups[i] = m.group(i+1, unmatched)
	}
	return groups
}

// lastClosed returns the number of the group that ended last, or None.
func (m *match) lastClosed() py.Value {
	last := 0
	for i, span := range m.spans {
		switch {
		case i == 0 || span[0] < 0:
		case last == 0 || span[1] > m.spans[last][1]:
			last = i
		case span[0] == m.spans[last][1]:
			panic(py.Unsupported("lastindex after an empty group"))
		}
	}
	if last == 0 {
		return py.None
	}
	return py.Int(last)
}

// expand appends a replacement template with its group references filled in.
func (m *match) expand(out []byte, template string) []byte {
	t := translator{source: template, rest: template}
	for {
		literal, rest, found := strings.Cut(t.rest, `\`)
		if out, t.rest = append(out, literal...), rest; !found {
			return out
		}
		start := t.offset() - 1
		number, after, isGroup := cutGroupNumber(rest)
		if t.accept("g<") {
			var name string
			name, after, isGroup = strings.Cut(t.rest, ">")
			var err error
			if number, err = strconv.Atoi(name); err != nil || number < 0 {
				number = m.number(py.Str(name))
			}
		}
		switch {
		case isGroup && number >= len(m.spans):
			t.fail(start+1, "invalid group reference %d", number)
		case isGroup:
			out, t.rest = append(out, py.AsStr(m.group(number, py.Str("")))...), after
		case rest == "":
			t.fail(start, "bad escape (end of pattern)")
		case strings.IndexByte("xuUN", rest[0]) >= 0:
			t.fail(start, `bad escape \%c`, rest[0])
		case rest[0] == '\\' || rest[0] < 0x80 && py.IsAlnum(rune(rest[0])):
			out = append(out, string(t.character(start))...)
		default:
			out = append(out, '\\')
		}
	}
}

func defineMatch() {
	matchType.Lacks = "pos endpos regs"
	get := py.Getters[*match](matchType)
	get("string", func(m *match) py.Value { return py.Str(m.subject.text) })
	get("lastindex", func(m *match) py.Value { return m.lastClosed() })
	get("lastgroup", func(m *match) py.Value {
		for name, number := range m.pattern.names.All() {
			if number == m.lastClosed() {
				return name
			}
		}
		return py.None
	})
	get("re", func(m *match) py.Value { return m.pattern })
	method := py.Methods[*match](matchType)
	method("__getitem__(group)", func(m *match, a py.Args) py.Value { return m.group(m.number(a.V[0]), py.None) })
	method("group(group=, *others)", func(m *match, a py.Args) py.Value {
		first := m.group(m.number(a.V[0]), py.None)
		if len(a.Rest(1)) == 0 {
			return first
		}
		groups := py.Tuple{first}
		for _, other := range a.Rest(1) {
			groups = append(groups, m.group(m.number(other), py.None))
		}
		return groups
	})
	method("groups(default=)", func(m *match, a py.Args) py.Value { return m.groups(a.Or(0, py.None)) })
	method("groupdict(default=)", func(m *match, a py.Args) py.Value {
		groups := &py.Dict{}
		for name, number := range m.pattern.names.All() {
			groups.Set(name, m.group(py.AsIndex(number), a.Or(0, py.None)))
		}
		return groups
	})
	method("start(group=)", func(m *match, a py.Args) py.Value { return py.Int(m.spans[m.number(a.V[0])][0]) })
	method("end(group=)", func(m *match, a py.Args) py.Value { return py.Int(m.spans[m.number(a.V[0])][1]) })
	method("span(group=)", func(m *match, a py.Args) py.Value {
		span := m.spans[m.number(a.V[0])]
		return py.Tuple{py.Int(span[0]), py.Int(span[1])}
	})
	method("expand(template)", func(m *match, a py.Args) py.Value { return py.Str(m.expand(nil, a.Str(0))) })
	method("__repr__()", func(m *match, _ py.Args) py.Value {
		return py.Str(fmt.Sprintf("<re.Match object; span=(%d, %d), match=%.50s>", m.spans[0][0], m.spans[0][1], py.Repr(m.group(0, nil))))
	})
}
