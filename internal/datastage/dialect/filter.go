package dialect

import (
	"strings"

	"github.com/penstock-etl/penstock/internal/expr/syntax"
)

// Where translates a Filter's clause. Its language is like SQL, but like takes
// a regular expression, and NULL is a value: the lowest or, with nullsLast, the highest.
func (s Scope) Where(source string, nullsLast bool) (Value, error) {
	return s.translate(source, func(t *translator) syntax.Node {
		t.nullsLast = nullsLast
		return t.disjunction()
	})
}

func (t *translator) disjunction() syntax.Node {
	x := t.conjunction()
	for t.accept("or") != "" {
		x = binary(x, "OR", t.conjunction())
	}
	return x
}

func (t *translator) conjunction() syntax.Node {
	x := t.test()
	for t.accept("and") != "" {
		x = binary(x, "AND", t.test())
	}
	return x
}

func not(x syntax.Node, negated bool) syntax.Node {
	if negated {
		return &syntax.Unary{Op: "NOT", X: x}
	}
	return x
}

func (t *translator) test() syntax.Node {
	defer t.nest()()
	if t.accept("not") != "" {
		return not(t.test(), true)
	}
	x := t.term()
	if op := t.comparator(); op != "" {
		return t.ordered(x, op, t.term())
	}
	if t.accept("is") != "" {
		negated := t.accept("not") != ""
		if truth := t.accept("true", "false"); truth != "" {
			return not(t.condition(x), negated == (truth == "true"))
		}
		t.expect("null")
		return &syntax.IsNull{X: x, Not: negated}
	}
	negated := t.accept("not") != ""
	switch t.accept("between", "like") {
	case "between":
		low := t.term()
		t.expect("and")
		return not(binary(t.ordered(x, ">=", low), "AND", t.ordered(x, "<=", t.term())), negated)
	case "like":
		pattern := t.constantText(t.term())
		if strings.Contains(pattern, "%") {
			t.note("like takes a regular expression, so the %% in %q matches only a percent sign", pattern)
		}
		return not(binary(call("match_regex", x, text("(?s).*(?:"+pattern+").*")), "=", number("1")), negated)
	}
	if negated {
		t.fail("got %s, want between or like", t.token)
	}
	return t.condition(x)
}

func (t *translator) term() syntax.Node {
	switch keyword := t.accept("(", "-", "true", "false"); {
	case keyword == "(":
		defer t.expect(")")
		return t.disjunction()
	case keyword == "-":
		return &syntax.Unary{Op: "-", X: t.constant()}
	case keyword != "":
		return &syntax.Bool{Value: keyword == "true"}
	case t.token.kind == word:
		return t.name(t.advance().text)
	case t.token.kind == quoted:
		return t.withParameters(t.advance().text)
	}
	return t.constant()
}

// withParameters returns a string in which each #name# that is known stands for its value.
func (t *translator) withParameters(value string) syntax.Node {
	before, rest, _ := strings.Cut(value, "#")
	name, after, closed := strings.Cut(rest, "#")
	if !closed {
		return text(value)
	}
	if _, _, err := t.Resolve(name); err != nil {
		return text(value)
	}
	defer t.nest()()
	joined := t.name(name)
	if before != "" {
		joined = t.join(text(before), joined)
	}
	if after != "" && t.err == nil {
		joined = t.join(joined, t.withParameters(after))
	}
	return joined
}

// ordered compares two values, either of which may be a NULL that has its place in the order.
func (t *translator) ordered(x syntax.Node, op string, y syntax.Node) syntax.Node {
	result := binary(x, op, y)
	mayBeNull := func(n syntax.Node) bool {
		_, isColumn := n.(*syntax.Column)
		return isColumn && t.nullable(n)
	}
	// alsoIf adds the rows in which one value is NULL and the other is, or is not.
	alsoIf := func(null, other syntax.Node, otherIsNull bool) {
		var rows syntax.Node = &syntax.IsNull{X: null}
		if mayBeNull(other) {
			rows = binary(rows, "AND", &syntax.IsNull{X: other, Not: !otherIsNull})
		}
		if mayBeNull(null) && (mayBeNull(other) || !otherIsNull) {
			result = binary(result, "OR", rows)
		}
	}
	less, greater := strings.Contains(op, "<"), strings.Contains(op, ">")
	if t.nullsLast {
		less, greater = greater, less
	}
	if less {
		alsoIf(x, y, false)
	}
	if greater {
		alsoIf(y, x, false)
	}
	if strings.Contains(op, "=") {
		alsoIf(x, y, true)
	}
	return result
}
