// Package reference describes stage types and fields from their declarations:
// as Markdown, for the manual and the command's help, and as a JSON Schema for editors.
package reference

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Stage returns the reference of one stage type, under a second-level heading.
func Stage(name string, t stage.Type) string {
	info := t.Info()
	var page strings.Builder
	fmt.Fprintf(&page, "## %s\n\n%s\n\n", name, info.Summary)
	if info.Doc != "" {
		fmt.Fprintf(&page, "%s\n\n", strings.TrimSpace(info.Doc))
	}
	fmt.Fprintf(&page, "In Go: `%s`. Links: %s.\n", reflect.TypeOf(t), links(info))
	for _, table := range []struct {
		heading  string
		declared any
	}{{"Option", t}, {"Option on an input link", info.InputOptions}, {"Option on an output link", info.OutputOptions}} {
		if options := Options(table.heading, table.declared); options != "" {
			page.WriteString("\n" + options)
		}
	}
	return page.String()
}

func links(info stage.Info) string {
	var parts []string
	for i, count := range []stage.Count{info.Inputs, info.References, info.Outputs, info.Rejects} {
		if count.Max > 0 {
			parts = append(parts, []string{"inputs", "references", "outputs", "rejects"}[i]+" "+plan.DescribeCount(count))
		}
	}
	return strings.Join(parts, "; ")
}

// Options returns a table of the options of a tagged struct, or "" if it has none.
func Options(heading string, declared any) string {
	rows := optionRows("", reflect.TypeOf(declared))
	if rows == "" {
		return ""
	}
	return fmt.Sprintf("| %s | Value | Default | Meaning |\n|---|---|---|---|\n%s", heading, rows)
}

func optionRows(prefix string, t reflect.Type) string {
	var rows strings.Builder
	for _, o := range option.Describe(t) {
		value := option.Wanted(o.Type, o.Mapping)
		if len(o.Choices) > 0 {
			value = "`" + strings.Join(o.Choices, "`, `") + "`"
		}
		preset := ""
		if o.Required {
			preset = "required"
		} else if o.Default != "" {
			preset = "`" + o.Default + "`"
		}
		cells := []string{"`" + prefix + o.Name + "`", value, preset, o.Help}
		for _, cell := range cells {
			rows.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		rows.WriteString("|\n")
		if inner := element(o.Type); inner != fieldType {
			rows.WriteString(optionRows(prefix+o.Name+".", inner))
		}
	}
	return rows.String()
}

// fieldType has a page of its own.
var fieldType = reflect.TypeFor[schema.Field]()

// element returns what a pointer, list or map holds in the end.
func element(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	return t
}
