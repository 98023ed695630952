package dialect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/osh"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/schema"
)

// apply translates a call.
func (t *translator) apply(name string, args []syntax.Node) syntax.Node {
	key := fmt.Sprintf("%s/%d", strings.ToLower(name), len(args))
	switch key {
	case "isvalid/2", "isvalid/3":
		return t.isValid(args)
	case "getenvironment/1":
		return t.name("$" + t.constantText(args[0]))
	case "xtd/1":
		value, err := strconv.ParseUint(t.constantText(args[0]), 16, 63)
		if err != nil {
			t.fail("got %s, want hexadecimal digits", syntax.Format(args[0]))
		}
		return number(strconv.FormatUint(value, 10))
	case "nextsurrogatekey/0":
		return t.name("NextSurrogateKey()")
	case "isvaliddate/1", "isvalidtime/1", "isvalidtimestamp/1":
		// DataStage tests the result of a conversion, which here would have failed the row.
		if conversion, ok := args[0].(*syntax.Call); ok && conversion.Name == "to_date" {
			test, _, _ := strings.Cut(functions[key], "(")
			return call(test, conversion.Args...)
		}
	}
	template, known := functions[key]
	if !known && len(args) > 0 {
		if option, ok := args[len(args)-1].(*syntax.Text); ok {
			template, known = functions[key+" "+strings.ToUpper(strings.ReplaceAll(option.Value, " ", ""))]
		}
	}
	if !known {
		t.fail("the function %s with these %d arguments has no counterpart", name, len(args))
		return &syntax.Null{}
	}
	return t.expand(template, args)
}

func (t *translator) constantText(x syntax.Node) string {
	if constant, ok := x.(*syntax.Text); ok {
		return constant.Value
	}
	t.fail("got %s, want a constant string", syntax.Format(x))
	return ""
}

// isValid translates IsValid(type, value, [format]).
func (t *translator) isValid(args []syntax.Node) syntax.Node {
	column, err := osh.Type(t.constantText(args[0]))
	if err != nil {
		t.fail("IsValid: %s", err)
		return args[0]
	}
	f, _ := column.Field() // every type of a schema file has a field
	if f.Kind().IsTemporal() {
		test := map[schema.Kind]string{schema.KindDate: "is_valid_date", schema.KindTime: "is_valid_time", schema.KindTimestamp: "is_valid_datetime"}
		return call(test[f.Kind()], t.asText(args[1]), t.format(append(args, nil)[2], f.Kind()))
	}
	if f.Kind().IsDecimal() && f.Length == 0 {
		f.Length, f.Scale = schema.MaxPrecision, schema.DefaultPrecision
	}
	return call("fits", t.asText(args[1]), text(strings.ToLower(f.TypeName())))
}

// maxGrowth bounds a translation, as a template may repeat an argument that repeats its own.
const maxGrowth = 4 * maxSource

func (t *translator) expand(template string, args []syntax.Node) syntax.Node {
	tree, err := syntax.Parse(template)
	if err != nil {
		t.fail("%s", err)
		return &syntax.Null{}
	}
	expanded := t.substitute(tree, args)
	if strings.Count(template, "$") > len(args) && t.err == nil && len(syntax.Format(expanded)) > maxGrowth {
		t.fail("its translation is over %d MiB", maxGrowth>>20)
	}
	return expanded
}

// substitute fills in a template, whose nodes it owns.
func (t *translator) substitute(n syntax.Node, args []syntax.Node) syntax.Node {
	switch n := n.(type) {
	case *syntax.Variable:
		return args[n.Name[0]-'a']
	case *syntax.Unary:
		n.X = t.substitute(n.X, args)
	case *syntax.IsNull:
		n.X = t.substitute(n.X, args)
	case *syntax.Binary:
		n.X, n.Y = t.substitute(n.X, args), t.substitute(n.Y, args)
	case *syntax.Call:
		for i, arg := range n.Args {
			n.Args[i] = t.substitute(arg, args)
		}
		return t.pseudoFunction(n)
	}
	return n
}

var (
	formatKinds = map[string]schema.Kind{"date_codes": schema.KindDate, "time_codes": schema.KindTime, "timestamp_codes": schema.KindTimestamp}
	weekdays    = []string{"mon", "tue", "wed", "thu", "fri", "sat", "sun"}
)

func (t *translator) pseudoFunction(n *syntax.Call) syntax.Node {
	switch n.Name {
	case "text":
		return t.asText(n.Args[0])
	case "join":
		return t.join(n.Args...)
	case "date_codes", "time_codes", "timestamp_codes":
		return t.format(append(n.Args, nil)[0], formatKinds[n.Name])
	case "weekday":
		day := strings.ToLower(t.constantText(n.Args[0]))
		i := slices.IndexFunc(weekdays, func(start string) bool { return strings.HasPrefix(day, start) })
		if i < 0 {
			t.fail("got %q, want the name of a day", day)
		}
		return number(strconv.Itoa(i + 1))
	case "rounded":
		if t.rounding = RoundingOf(t.constantText(n.Args[1])); t.rounding == "" {
			t.fail("got the rounding %s, want trunc_zero, round_inf, floor or ceil", syntax.Format(n.Args[1]))
		}
		return n.Args[0]
	case "strict":
		result := n.Args[0]
		for _, arg := range n.Args[0].(*syntax.Call).Args {
			if t.nullable(arg) {
				result = call("ifthenelse", &syntax.IsNull{X: arg}, &syntax.Null{}, result)
			}
		}
		return result
	case "cast":
		if to := n.Args[1].(*syntax.Text).Value; to == "date" && t.kind(n.Args[0]) == schema.KindDate {
			return n.Args[0]
		}
	}
	return n
}
