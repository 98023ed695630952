package codegen

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// flow writes the function that builds a flow, and returns its call.
func (p *program) flow(body *tree.Node, name, wanted string) string {
	f, call := p.newFunction(wanted, "*flow.Flow")
	f.linef("f := flow.New(%s)", quote(name))
	if folder := text(body, "definitions"); folder != "" {
		f.linef("f.Definitions = %s", quote(folder))
	}
	f.shared("f", body, "parameters", "AddParameter")
	for _, sub := range items(body, "subflows") {
		f.linef("f.DefineSubflow(%s)", p.flow(sub, sub.Key, constructor(sub.Key, "Flow")))
	}
	f.linef("")

	links, variables := items(body, "links"), map[string]string{}
	for _, s := range items(body, "stages") {
		if slices.ContainsFunc(links, func(l *tree.Node) bool { return text(l, "from") == s.Key || text(l, "to") == s.Key }) {
			variables[s.Key] = f.locals.take(s.Key)
			f.body.WriteString(variables[s.Key] + " := ")
		}
		f.linef("%s", p.stage(s))
	}
	f.linef("")
	f.links(links, func(name string) string {
		if variable, ok := variables[name]; ok {
			return variable
		}
		return "f.Stages().Get(" + quote(name) + ")" // for validation to report
	})
	f.linef("return f\n}")
	return call
}

// stage writes the call that adds a stage.
func (p *program) stage(s *tree.Node) string {
	typeName, options := text(s, "type"), s.Without("type").Items
	if document.IsFileName(text(s, "flow")) {
		p.link("stages/all") // a subflow's file may use any type
	}
	registered, _, _ := stage.Lookup(typeName)
	if t := reflect.TypeOf(registered); t != nil && t.Kind() == reflect.Struct && publicPath(t) != "" && reflect.ValueOf(registered).IsZero() {
		members, rest := p.structOf(t, options)
		return fmt.Sprintf("f.Add(%s, %s{%s})%s", quote(s.Key), p.typeName(t), list(members), p.setters(rest))
	}
	return fmt.Sprintf("f.AddStage(%s, %s)%s", quote(typeName), quote(s.Key), p.setters(options))
}

func (f *function) links(links []*tree.Node, variable func(stage string) string) {
	// These follow the names that connecting gives, to tell which links must be renamed.
	added, taken := 0, map[string]bool{"": true}
	for i, l := range links {
		given, name := "", text(l, "name")
		for taken[given] {
			added++
			given = "Link_" + strconv.Itoa(added)
		}
		if name == "" {
			name = "Link_" + strconv.Itoa(i+1)
		}
		taken[name] = true

		var calls []string
		if name != given {
			calls = append(calls, "SetName("+quote(name)+")")
		}
		if kind := words(text(l, "kind")); len(kind) > 0 {
			calls = append(calls, kind[0]+"()")
		}
		connect := fmt.Sprintf("%s.ConnectOutputTo(%s)", variable(text(l, "from")), variable(text(l, "to")))
		if definition := text(l, "definition"); definition != "" {
			calls = append(calls, "UseDefinition("+quote(definition)+")")
		}
		for _, o := range l.Without("from", "to", "name", "kind", "definition", "schema").Items {
			if (o.Key == "map_to_link" || o.Key == "map_from_link") && o.Kind == tree.Scalar {
				calls = append(calls, strings.Join(words(o.Key), "")+"("+quote(o.Text)+")")
			} else {
				calls = append(calls, f.setter(o))
			}
		}
		f.schema(connect+chain(calls), l)
	}
}

// schema ends the statement that connects a link.
func (f *function) schema(connect string, l *tree.Node) {
	fields := items(l, "schema")
	var short []string
	for _, field := range fields {
		if field.Kind == tree.Scalar {
			short = append(short, quote(field.Text))
		}
	}
	switch {
	case len(fields) == 0:
		f.linef("%s", connect)
		return
	case len(short) == len(fields):
		f.linef("%s.SetSchema(%sOf(%s))", connect, f.use("schema"), list(short))
		return
	}
	assign := ":="
	if f.locals["s"] {
		assign = "="
	}
	f.locals["s"] = true
	if text(l, "definition") == "" {
		f.linef("\ns %s %s.CreateSchema()", assign, connect)
	} else { // which CreateSchema would drop
		f.linef("\ns %s %sNew()\n%s.SetSchema(s)", assign, f.use("schema"), connect)
	}
	for _, field := range fields {
		f.add("s.AddField", decoded[*schema.Field](field))
	}
	f.linef("")
}
