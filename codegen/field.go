package codegen

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/schema"
)

// typeConstants lists those whose names are more than one word.
var typeConstants = strings.Fields("BigInt LongNVarChar LongVarBinary LongVarChar NChar NVarChar SmallInt TinyInt VarBinary VarChar")

func (p *program) fieldType(t schema.Type) string {
	name := strings.Join(words(string(t)), "")
	if i := slices.IndexFunc(typeConstants, func(c string) bool { return strings.EqualFold(c, name) }); i >= 0 {
		name = typeConstants[i]
	}
	switch {
	case t == flow.Path || t == flow.Secret:
		return "flow." + name
	case slices.Contains(schema.Types(), t):
		return p.use("schema") + name
	}
	return quote(string(t))
}

var roundingConstants = map[schema.Rounding]string{
	schema.HalfAwayFromZero: "HalfAwayFromZero", schema.HalfEven: "HalfEven", schema.TowardZero: "TowardZero",
	schema.Floor: "Floor", schema.Ceiling: "Ceiling",
}

// fieldArguments writes the arguments of AddField, and the assignments to
// members that no option sets. The options are named as the members are.
func (p *program) fieldArguments(f *schema.Field) (arguments string, assignments []string) {
	written := []string{p.fieldType(f.Type), quote(f.Name)}
	add := func(name string, args ...string) {
		written = append(written, p.use("schema")+name+"("+strings.Join(args, ", ")+")")
	}
	if f.Type != f.Downstream().Type {
		assignments = append(assignments, "Type = "+quote(string(f.Type)))
	}
	for _, member := range reflect.VisibleFields(reflect.TypeOf(*f)) {
		value := reflect.Indirect(reflect.ValueOf(*f).FieldByIndex(member.Index))
		switch name := member.Name; {
		case name == "Default" && f.Default != nil:
			add(name, scalar(*f.Default))
		case !value.IsValid() || value.IsZero() || slices.Contains([]string{"Name", "Type", "At", "Computed", "Secret", "Layout", "Generator"}, name):
		case name == "Rounding":
			add("Round", p.use("schema")+roundingConstants[f.Rounding])
		case name == "GenerateType" && f.GenerateType == "random":
			add("Random", fmt.Sprint(f.RandomSeed))
		case name == "RandomSeed" && f.GenerateType == "random":
		case slices.Contains([]string{"GenerateType", "RandomSeed", "Storage", "Sign", "Align", "ZeroFill"}, name):
			assignments = append(assignments, name+" = "+p.literal(value, false))
		case name == "CycleValues":
			values := make([]string, len(f.CycleValues))
			for i, each := range f.CycleValues {
				values[i] = scalar(each)
			}
			add(name, values...)
		case value.Kind() == reflect.Bool:
			add(name)
		case strings.HasPrefix(name, "Cycle") || name == "RandomLimit":
			add(name, scalar(value.String()))
		default:
			add(name, p.literal(value, false))
		}
	}
	return strings.Join(written, ", "), assignments
}

// add writes a call that adds a field, parameter or variable.
func (f *function) add(method string, field *schema.Field, assignments ...string) {
	arguments, own := f.fieldArguments(field)
	switch assignments = append(own, assignments...); len(assignments) {
	case 0:
		f.linef("%s(%s)", method, arguments)
	case 1:
		f.linef("%s(%s).%s", method, arguments, assignments[0])
	default:
		added := f.locals.take(field.Name + " field")
		f.linef("%s := %s(%s)", added, method, arguments)
		for _, assignment := range assignments {
			f.linef("%s.%s", added, assignment)
		}
	}
}

// decoded reads a part of a file that has just been saved, and so is sound.
func decoded[T any](n *tree.Node) (value T) {
	_ = option.Decoder{}.Decode(n, &value)
	return value
}

// shared writes what flows and jobs both have. The receiver is the variable that holds one.
func (f *function) shared(receiver string, body *tree.Node, key, method string) {
	if description := text(body, "description"); description != "" {
		f.linef("%s.Description = %s", receiver, quote(description))
	}
	for _, path := range items(body, "parameter_sets") {
		f.linef("%s.UseParameterSet(%s)", receiver, quote(path.Text))
	}
	for _, item := range items(body, key) {
		v := decoded[flow.Variable](item)
		var assignments []string
		if len(v.Choices) > 0 {
			assignments = append(assignments, "Choices = "+f.literal(reflect.ValueOf(v.Choices), false))
		}
		if v.Required {
			assignments = append(assignments, "Required = true")
		}
		if v.Persistent {
			assignments = append(assignments, "Persistent = true")
		}
		f.add(receiver+"."+method, &v.Field, assignments...)
	}
	for _, set := range items(body, "value_sets") {
		f.linef("%s.AddValueSet(%s)%s", receiver, quote(set.Key), f.setters(set.Items))
	}
	for _, d := range items(body, "datastores") {
		f.linef("%s.AddDatastore(%s, %s)", receiver, quote(d.Key), quote(d.Text))
		f.link("stages/database")
	}
	body.Walk(func(n *tree.Node) {
		if strings.HasPrefix(n.Text, "s3://") {
			f.link("stages/s3")
		}
	})
}
