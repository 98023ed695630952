package dialect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/schema"
)

// expression reads And and Or, which have the same rank.
func (t *translator) expression() syntax.Node {
	defer t.nest()()
	x := t.comparison()
	for {
		op := t.accept("AND", "OR", "&", "!")
		if op == "" {
			return x
		}
		x = binary(t.condition(x), cmp.Or(map[string]string{"&": "AND", "!": "OR"}[op], op), t.condition(t.comparison()))
	}
}

// comparisons maps each spelling of a comparison to ours.
var comparisons = map[string]string{
	"=": "=", "==": "=", "EQ": "=", "<>": "<>", "><": "<>", "!=": "<>", "#": "<>", "NE": "<>",
	"<": "<", "LT": "<", "<=": "<=", "=<": "<=", "LE": "<=", ">": ">", "GT": ">", ">=": ">=", "=>": ">=", "GE": ">=",
}

func (t *translator) comparator() string {
	return comparisons[t.accept(slices.Collect(maps.Keys(comparisons))...)]
}

func (t *translator) comparison() syntax.Node {
	x := t.concatenation()
	for op := t.comparator(); op != ""; op = t.comparator() {
		x = binary(x, op, t.concatenation())
	}
	return x
}

// concatenation gives NULL if any part is, which our || does not.
func (t *translator) concatenation() syntax.Node {
	parts := []syntax.Node{t.sum()}
	for t.accept(":", "CAT") != "" {
		parts = append(parts, t.sum())
	}
	return t.join(parts...)
}

func (t *translator) join(parts ...syntax.Node) syntax.Node {
	if len(parts) == 1 {
		return parts[0]
	}
	for i, part := range parts {
		parts[i] = t.asText(part)
	}
	if slices.ContainsFunc(parts, t.nullable) {
		return call("concat_strict", parts...)
	}
	joined := parts[0]
	for _, part := range parts[1:] {
		joined = binary(joined, "||", part)
	}
	return joined
}

func (t *translator) sum() syntax.Node {
	x := t.product()
	for op := t.accept("+", "-"); op != ""; op = t.accept("+", "-") {
		x = binary(x, op, t.product())
	}
	return x
}

func (t *translator) product() syntax.Node {
	x := t.signed()
	for op := t.accept("*", "/"); op != ""; op = t.accept("*", "/") {
		x = binary(x, op, t.signed())
	}
	return x
}

func (t *translator) signed() syntax.Node {
	defer t.nest()()
	if sign := t.accept("-", "+"); sign != "" {
		return &syntax.Unary{Op: sign, X: t.signed()}
	}
	x := t.operand()
	for t.accept("[") != "" {
		x = t.apply("[]", append([]syntax.Node{x}, t.arguments("]")...))
	}
	if t.accept("^", "**") != "" {
		return call("power", x, t.signed())
	}
	return x
}

func (t *translator) arguments(closing string) (args []syntax.Node) {
	for t.err == nil && t.accept(closing) == "" {
		if len(args) > 0 {
			t.expect(",")
		}
		args = append(args, t.expression())
	}
	return args
}

func (t *translator) operand() syntax.Node {
	switch {
	case t.accept("(") != "":
		defer t.expect(")")
		return t.expression()
	case t.accept("If") != "":
		return t.choice()
	case t.accept("Not") != "":
		if t.token == (token{symbol, "("}) {
			return t.negation(t.operand())
		}
		defer t.nest()()
		return t.negation(t.comparison())
	case t.token.kind != word:
		return t.constant()
	}
	name := t.advance().text
	if t.accept("(") != "" {
		return t.apply(name, t.arguments(")"))
	}
	if template, ok := systemVariables[strings.ToUpper(name)]; ok {
		return t.expand(template, nil)
	}
	return t.name(name)
}

func (t *translator) constant() syntax.Node {
	switch written := t.advance(); written.kind {
	case numeral:
		digits := strings.TrimSuffix(written.text, ".")
		if digits[0] == '.' {
			digits = "0" + digits
		}
		return number(digits)
	case quoted:
		return text(written.text)
	default:
		t.fail("got %s, want a value", written)
		return &syntax.Null{}
	}
}

// choice reads what follows If. A chain of them becomes one decode.
func (t *translator) choice() syntax.Node {
	var args []syntax.Node
	for more := true; more; more = t.accept("If") != "" {
		args = append(args, t.condition(t.expression()))
		t.expect("Then")
		args = append(args, t.expression())
		t.expect("Else")
	}
	args = append(args, t.expression())
	isValue := func(i int) bool { return i%2 == 1 || i == len(args)-1 }
	anyText := false
	for i, arg := range args {
		anyText = anyText || isValue(i) && t.kind(arg) == schema.KindText
	}
	for i, arg := range args {
		if anyText && isValue(i) && !t.kind(arg).IsTemporal() {
			args[i] = t.asText(arg)
		}
	}
	if len(args) == 3 {
		return call("ifthenelse", args...)
	}
	return call("decode", args...)
}

// condition returns what holds when DataStage takes a value for true.
func (t *translator) condition(x syntax.Node) syntax.Node {
	switch t.kind(x) {
	case schema.KindBool:
		return x
	case schema.KindText:
		return binary(call("length", x), "<>", number("0"))
	default:
		return binary(x, "<>", number("0"))
	}
}

var opposites = map[string]string{"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">", "AND": "OR", "OR": "AND"}

// negation returns what holds when a condition is false. In DataStage the
// opposite of a comparison with NULL does not hold either, so NOT will not do.
func (t *translator) negation(x syntax.Node) syntax.Node {
	switch x := t.condition(x).(type) {
	case *syntax.IsNull:
		return &syntax.IsNull{X: x.X, Not: !x.Not}
	case *syntax.Binary:
		if x.Op == "AND" || x.Op == "OR" {
			return binary(t.negation(x.X), opposites[x.Op], t.negation(x.Y))
		}
		return binary(x.X, opposites[x.Op], x.Y)
	default:
		return binary(x, "=", &syntax.Bool{})
	}
}
