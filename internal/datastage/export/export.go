// Package export turns a flow into the design of a DataStage job.
//
// It works on the bound graph, in which subflows are expanded and every link's
// fields are known, because DataStage wants each column declared and mapped.
// Like the import, it reports each option that it has not used.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/convert"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/schema"
)

// exporter holds what the stages of one flow share.
type exporter struct {
	flow  *flow.Flow
	links map[*plan.Edge]*design.Link
	notes []convert.Note
	// nullable lists the links whose columns must all be declared nullable.
	nullable []*design.Link
	// partial is set once the design lacks something that the flow says.
	partial bool
}

// conversion is one stage on its way.
type conversion struct {
	*exporter
	node  *plan.Node
	stage *design.Stage
	// options are the stage's own, which remember whether they have been read.
	options design.Settings
	// in and out are the links in order, without those that carry rejects.
	in, out []*plan.Edge
	// made maps the columns that the stage adds to their derivations.
	made map[string]string
}

// Flow returns the design, with a note for each thing that DataStage will not
// do as the flow does. It fails if the flow has mistakes, or a stage that DataStage lacks.
func Flow(f *flow.Flow) (*design.Job, []convert.Note, error) {
	saved, err := f.Marshal()
	graph := plan.Resolve(f, plan.Settings{Incomplete: true})
	if err = cmp.Or(err, graph.Check()); err != nil {
		return nil, nil, err
	}
	x := &exporter{flow: f, links: map[*plan.Edge]*design.Link{}}
	job := &design.Job{Name: f.Name, Description: f.Description}
	stages := map[*plan.Node]*design.Stage{}
	for _, n := range graph.Nodes {
		stages[n] = &design.Stage{Name: strings.ReplaceAll(n.Name, "/", "_")}
		job.Stages = append(job.Stages, stages[n])
	}
	for _, e := range graph.Edges {
		l := &design.Link{Name: convert.Identifier(e.Name), Kind: design.Kind(strings.ToUpper(string(e.Kind()))), From: stages[e.From], To: stages[e.To]}
		l.From.Outputs, l.To.Inputs, x.links[e] = append(l.From.Outputs, l), append(l.To.Inputs, l), l
	}
	var errs []error
	for _, n := range graph.Nodes {
		errs = append(errs, x.stage(n, stages[n]))
	}
	for _, l := range x.nullable {
		for _, column := range l.Columns {
			column.Nullable = true
		}
	}
	job.Parameters = x.parameters(graph)
	if !x.partial && standsAlone(string(saved)) {
		job.Original = string(saved)
	} else if !x.partial {
		x.notes = append(x.notes, convert.Note{Message: "the files and addresses that the flow names are not in the export, so an import will convert its stages"})
	}
	return job, x.notes, errors.Join(errs...)
}

var parameterTypes = map[schema.Kind]string{schema.KindDate: "date", schema.KindTime: "time", schema.KindTimestamp: "timestamp"}

// parameters returns the flow's own, and those of its sets as if they were.
func (x *exporter) parameters(graph *plan.Graph) (parameters []*design.Parameter) {
	add := func(f *schema.Field, choices []string) {
		if slices.ContainsFunc(parameters, func(p *design.Parameter) bool { return strings.EqualFold(p.Name, f.Name) }) {
			return
		}
		p := &design.Parameter{Name: f.Name, Prompt: f.Description, Type: cmp.Or(parameterTypes[f.Kind()], "string"), Choices: choices}
		switch kind := f.Downstream().Type; {
		case kind == flow.Secret:
			p.Type = "encrypted"
		case kind == flow.Path:
			p.Type = "path"
		case len(choices) > 0:
			p.Type = "enum"
		case f.Kind().IsInteger():
			p.Type = "int64"
		case f.Kind().IsNumber():
			p.Type = "sfloat"
		}
		if f.Default != nil && p.Type != "encrypted" {
			p.Default = withHashes(*f.Default)
		}
		parameters = append(parameters, p)
	}
	for _, p := range x.flow.Parameters {
		add(&p.Field, p.Choices)
	}
	own := len(parameters)
	for _, n := range graph.Nodes {
		for _, v := range n.Variables {
			add(v.Field, nil)
		}
	}
	for _, p := range parameters[own:] {
		x.notes = append(x.notes, convert.Note{Option: p.Name, Message: "a parameter of a set or a subflow is the flow's own, with no default"})
	}
	for _, v := range x.flow.ValueSets {
		x.notes = append(x.notes, convert.Note{Option: v.Name, Message: "the value set is left out"})
		x.partial = true
	}
	return parameters
}

var references = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\$\{[^}]*\}`) })

// withHashes rewrites references to parameters as DataStage has them.
func withHashes(value string) string {
	return references().ReplaceAllStringFunc(value, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		return "#" + strings.Replace(strings.TrimSpace(reference[2:len(reference)-1]), "env.", "$", 1) + "#"
	})
}

// settingsOf makes options readable as settings: a list repeats, and a mapping has its members below it.
func settingsOf(options *tree.Node) (settings design.Settings) {
	for _, o := range options.Items {
		items := o.Items
		if o.Kind != tree.List {
			items = []*tree.Node{o}
		}
		for _, item := range items {
			settings = append(settings, &design.Setting{Name: o.Key, Value: item.Text, Below: settingsOf(item)})
		}
	}
	return settings
}

func (x *exporter) stage(n *plan.Node, s *design.Stage) error {
	c := &conversion{exporter: x, node: n, stage: s, in: n.Inputs, out: n.Outputs, made: map[string]string{}}
	if own := x.flow.Stages().Get(n.Name); own != nil {
		c.options = settingsOf(option.Of(own).Options)
	} else {
		c.options = settingsOf(option.EncodeOptions(n.Type, ""))
	}
	convert, known := converters()[n.TypeName]
	if !known {
		return fmt.Errorf("%s: stage %s: DataStage has no stage like %s", n.At, n.Name, n.TypeName)
	}
	s.Op = convert.op
	convert.set(c)
	for _, e := range n.Leaving() {
		if x.links[e].Columns == nil {
			c.mapColumns(e, c.copied)
		}
	}
	if len(n.Rejects) > 0 {
		c.note("", "its reject link has DataStage's columns, with no reason, and takes only the rows that DataStage rejects")
	}
	if unread := c.options.Unread(); len(unread) > 0 {
		c.leaveOut(strings.Join(unread, ", "), "left out, as DataStage has nothing like it")
	}
	return nil
}

func (c *conversion) note(option, format string, args ...any) {
	if n := (convert.Note{Stage: c.node.Name, Option: option, Message: fmt.Sprintf(format, args...)}); !slices.Contains(c.notes, n) {
		c.notes = append(c.notes, n)
	}
}

// leaveOut notes something that the design will not say.
func (c *conversion) leaveOut(option, format string, args ...any) {
	c.partial = true
	c.note(option, format, args...)
}

// fieldsOf returns what a link carries, as far as that is known without opening any data.
func fieldsOf(e *plan.Edge) *schema.Schema { return cmp.Or(e.Carried, e.Declared, schema.New()) }

// mapColumns declares an output's columns. derive returns the derivation of one that the stage calls by a name.
func (c *conversion) mapColumns(e *plan.Edge, derive func(name string) string) {
	l := c.links[e]
	if len(fieldsOf(e).Fields) == 0 {
		l.Input.Add("runtime_column_propagation", "1")
		c.note("", "link %s has no columns, as they are known only once data is read; declare them", e.Name)
		// These say what they do in their output's columns.
		c.partial = c.partial || slices.Contains([]string{"Column Generator", "Column Import", "Pivot"}, c.node.TypeName)
	}
	for _, f := range fieldsOf(e).Fields {
		column := design.ColumnOf(f)
		if err := osh.CheckName(f.Name); err != nil {
			c.note("", "%s", err)
		}
		if f.Default != nil || f.Rounding != "" && f.Rounding != schema.TowardZero {
			c.note("", "the default or rounding of column %s is left out", f.Name)
			// DataStage has these by itself, in outer joins and in Transformers.
			usual := (f.Default == nil || *f.Default == "" || *f.Default == "0") &&
				slices.Contains([]schema.Rounding{"", schema.TowardZero, schema.HalfAwayFromZero}, f.Rounding)
			c.partial = c.partial || !usual
		}
		switch {
		case e.Reject && len(c.in) == 0:
			l.Columns = []*design.Column{{Name: "rejected", Type: schema.VarBinary}}
			return
		case e.Reject && f.Name == "reject_reason":
			continue
		case len(c.in) > 0:
			column.Derivation = derive(cmp.Or(f.Source, f.Name))
		}
		l.Columns = append(l.Columns, column)
	}
}

// input finds a column, which may be named as Link.COLUMN, and returns it as DataStage names it.
func (c *conversion) input(name string) (qualified string, f *schema.Field) {
	for _, e := range c.in {
		if f := fieldsOf(e).Field(strings.TrimPrefix(name, e.Name[strings.LastIndex(e.Name, "/")+1:]+".")); f != nil {
			return c.links[e].Name + "." + f.Name, f
		}
	}
	return c.links[c.in[0]].Name + "." + name, nil
}

func (c *conversion) copied(name string) string {
	if derivation, made := c.made[name]; made {
		return derivation
	}
	qualified, _ := c.input(name)
	return qualified
}

// copy sets a setting to an option's value, or else to a default, unless that is empty too.
func (c *conversion) copy(to *design.Settings, setting, option, otherwise string) {
	if value := cmp.Or(withHashes(c.options.Text(option)), otherwise); value != "" {
		to.Add(setting, value)
	}
}

// flag writes a flag as DataStage does: its own name, or a space.
func flag(to *design.Settings, name string, on bool) {
	to.Add(name, map[bool]string{true: name, false: " "}[on])
}
