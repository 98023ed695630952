package export

import (
	"cmp"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/convert"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/schema"
)

// conversion is one stage on its way.
type conversion struct {
	*graph
	node  *plan.Node
	stage *design.Stage
	// written are the stage's options, and options the same as settings, which remember whether they have been read.
	written *tree.Node
	options design.Settings
	// referring names the options whose references DataStage will replace too, and kept those that it does not show.
	referring, kept []string
	// in and out are the links in order, without those that carry rejects.
	in, out []*plan.Edge
	// made maps the columns that the stage adds to their derivations.
	made map[string]string
	// types has those of a Transformer's derived columns and its $variables, in lower case.
	types map[string]*schema.Field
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

func (c *conversion) run() {
	converter := converterOf(c.node.TypeName, c.written)
	c.in, c.out, c.made, c.options, c.stage.Op = c.node.Inputs, c.node.Outputs, map[string]string{}, settingsOf(c.written), converter.op
	converter.set(c)
	for _, e := range c.node.Leaving() {
		if c.links[e].Columns == nil {
			c.mapColumns(e, c.copied)
		}
	}
	if len(c.node.Rejects) > 0 {
		c.note("", "its reject link has DataStage's columns, with no reason, and takes only the rows that DataStage rejects")
	}
	for _, o := range c.options {
		switch {
		case !o.WasRead():
			c.leaveOut(o.Name, "DataStage has nothing like it")
		case strings.Contains(o.Value, "${") && !slices.Contains(c.referring, o.Name):
			c.note(o.Name, "DataStage cannot take it from a parameter")
		}
	}
	kept := c.written.Without()
	kept.Items = slices.DeleteFunc(kept.Items, func(o *tree.Node) bool { return !slices.Contains(c.kept, o.Key) })
	c.stage.Annotation.Kept = convert.YAML(kept)
}

func (c *conversion) note(option, format string, args ...any) {
	c.exporter.note(c.node.Name, option, format, args...)
}

// keep leaves options to the annotation, without a note.
func (c *conversion) keep(options ...string) {
	c.options.All(options...)
	c.kept = append(c.kept, options...)
}

// leaveOut notes an option that only the annotation will say.
func (c *conversion) leaveOut(option, format string, args ...any) {
	c.kept = append(c.kept, option)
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
	}
	for _, f := range fieldsOf(e).Fields {
		column := design.ColumnOf(f)
		if err := osh.CheckName(f.Name); err != nil {
			c.note("", "%s", err)
		}
		if design.IsSecretValue(f.Description) {
			c.refuse("link %s: column %s: its description seems to hold a password", e.Name, f.Name)
		}
		if isFixedWidth(e.From) || isFixedWidth(e.To) {
			c.addPlace(column, f)
		}
		c.addFilling(column, f)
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

// addFilling writes a field's rounding where DataStage has a place for it, and notes what it cannot do of that and the default.
func (c *conversion) addFilling(column *design.Column, f *schema.Field) {
	computes, combines := c.stage.Op == transformerOp, slices.Contains([]string{"PxJoin", "PxMerge", "PxLookup"}, c.stage.Op)
	if f.Default != nil && !computes && (!combines || *f.Default != *convert.TypeDefault(f)) {
		c.note("", "DataStage does not put the default in column %s; use a Transformer", f.Name)
	}
	switch {
	case f.Rounding == "" || f.Rounding == schema.TowardZero || computes && f.Rounding != schema.HalfEven:
	case c.stage.Op == sequentialOp && f.Rounding != schema.HalfEven:
		column.Properties.Add("round", string(f.Rounding))
	default:
		c.note("", "DataStage does not round column %s as %s", f.Name, f.Rounding)
	}
}

// input finds a column, which may be named as Link.COLUMN, and returns it as DataStage names it.
func (c *conversion) input(name string) (qualified string, f *schema.Field) {
	for _, e := range c.in {
		if f := fieldsOf(e).Field(strings.TrimPrefix(name, strings.TrimPrefix(e.Name, c.prefix)+".")); f != nil {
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

// values returns those of an option, with their references as DataStage has them.
func (c *conversion) values(option string) (values []string) {
	c.referring = append(c.referring, option)
	for _, each := range c.options.All(option) {
		if values = append(values, design.WithHashes(each.Value)); len(convert.References(each.Value)) > 0 {
			c.note(option, "DataStage takes what stands between two # for a parameter")
		}
	}
	return values
}

// value is the first of [conversion.values], or "".
func (c *conversion) value(option string) string { return append(c.values(option), "")[0] }

// byDefault returns the value that an option has in a run that sets no parameter, or "" if that is not known.
func (c *conversion) byDefault(option string) string {
	value := design.WithHashes(c.options.Text(option))
	if !design.IsReference(value) {
		return value
	}
	for g := c.graph; g != nil; g = g.parent {
		for _, p := range g.job.Parameters {
			if strings.EqualFold("#"+p.Name+"#", value) && len(convert.References(p.Default)) == 0 {
				return p.Default
			}
		}
	}
	return ""
}

// copy sets a setting to an option's value, or else to a default, unless that is empty too.
func (c *conversion) copy(to *design.Settings, setting, option, otherwise string) {
	if value := cmp.Or(c.value(option), otherwise); value != "" {
		to.Add(setting, value)
	}
}

// copyPath is like copy for a path, which DataStage sees from the folder of the outermost flow.
func (c *conversion) copyPath(to *design.Settings, setting, option string) {
	if value := c.value(option); value != "" {
		to.Add(setting, convert.Within(c.folder, value))
	}
}

// flag writes a flag as DataStage does: its own name, or a space.
func flag(to *design.Settings, name string, on bool) {
	to.Add(name, design.Either(on, name, " "))
}
