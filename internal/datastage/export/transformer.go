package export

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/dialect"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

func isRequired(f *schema.Field) bool { return !f.Nullable }

// writer returns one for the stage's input. derived maps the columns that it adds, in lower case, to their expressions.
func (c *conversion) writer(derived map[string]string) *dialect.Writer {
	return &dialect.Writer{Name: func(n syntax.Node) (string, bool) {
		if v, ok := n.(*syntax.Variable); ok {
			return cmp.Or(map[string]string{"iteration": "@ITERATION"}[strings.ToLower(v.Name)], v.Name), true
		}
		name := n.(*syntax.Column).Name
		if expression, ok := derived[strings.ToLower(name)]; ok {
			return "(" + expression + ")", true
		}
		qualified, f := c.input(name)
		return qualified, f == nil || f.Nullable
	}}
}

func (c *conversion) expression(option, source string, w *dialect.Writer) string {
	if source == "" {
		return ""
	}
	written, err := w.Expression(source)
	if err != nil {
		c.note(option, "%s", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return written
}

// both joins conditions, leaving out those that are empty.
func both(conditions ...string) string {
	if conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == "" }); len(conditions) < 2 {
		return strings.Join(conditions, "")
	}
	return "(" + strings.Join(conditions, ") AND (") + ")"
}

func (c *conversion) transformer() {
	c.options = nil // all of them are used, and none holds a reference
	t, _ := c.node.Type.(stages.Transformer)
	derived := map[string]string{}
	w := c.writer(derived)
	where := c.expression("where", t.Where, w)
	c.variables("StageVariables", t.Variables, w)
	if t.Loop != nil {
		c.variables("LoopVariables", t.Loop.Variables, w)
		c.stage.Settings.Add("LoopCondition", c.expression("loop", t.Loop.While, w))
	}
	if where != "" && len(t.Variables) > 0 {
		c.note("where", "DataStage sets the variables also for the rows that do not meet it")
	}
	for _, column := range t.Derive {
		derived[strings.ToLower(column.Name)] = c.expression("derive "+column.Name, column.Value, w)
	}
	c.route(where, false, w)
	for _, e := range c.out {
		c.mapColumns(e, func(name string) string { return cmp.Or(derived[strings.ToLower(name)], c.copied(name)) })
		if len(fieldsOf(e).Fields) == 0 {
			for _, column := range t.Derive {
				c.links[e].Columns = append(c.links[e].Columns,
					&design.Column{Name: column.Name, Type: schema.VarChar, Nullable: true, Derivation: derived[strings.ToLower(column.Name)]})
				c.note("derive "+column.Name, "its type is not known, so it is text")
			}
		}
		for i, f := range fieldsOf(e).Fields {
			if f.Derivation != "" {
				c.links[e].Columns[i].Derivation = c.expression(e.Name+"."+f.Name, f.Derivation, w)
			}
		}
	}
}

func (c *conversion) variables(setting string, variables []stages.StageVariable, w *dialect.Writer) {
	for _, v := range variables {
		t, err := function.ParseType(v.Type)
		if err != nil {
			t.Type = schema.VarChar
			c.note("variable "+v.Name, "it declares no type, so it is text")
		}
		column, below := design.ColumnOf(&t), &c.stage.Settings.Add(setting, "").Below
		below.Add("Name", strings.TrimPrefix(v.Name, "$"))
		below.Add("SqlType", string(column.Type))
		below.Add("Precision", strconv.Itoa(column.Length))
		below.Add("Scale", strconv.Itoa(column.Scale))
		below.Add("InitialValue", c.expression("variable "+v.Name, v.Initial, w))
		below.Add("Derivation", c.expression("variable "+v.Name, v.Value, w))
	}
}

// route gives each output its constraint. An otherwise link gets one that spells out which rows it takes.
func (c *conversion) route(where string, firstMatch bool, w *dialect.Writer) {
	own := make([]string, len(c.out))
	for i, e := range c.out {
		own[i] = c.expression("link "+e.Name, sent(e).Text("where"), w)
	}
	noneOf := func(conditions []string) string {
		conditions = slices.DeleteFunc(slices.Clone(conditions), func(c string) bool { return c == "" })
		if len(conditions) == 0 {
			return ""
		}
		return "If (" + strings.Join(conditions, ") OR (") + ") Then 0 Else 1"
	}
	for i, e := range c.out {
		constraint := both(where, own[i])
		switch {
		case sent(e).On("otherwise") && c.node.TypeName == "Filter": // whose own where is not for that link
			constraint = noneOf([]string{both(where, "("+cmp.Or(strings.Join(slices.DeleteFunc(slices.Clone(own), func(c string) bool { return c == "" }), ") OR ("), "1")+")")})
		case sent(e).On("otherwise"):
			constraint = both(where, noneOf(own))
		case firstMatch:
			constraint = both(constraint, noneOf(own[:i]))
		}
		c.links[e].Output.Add("TransformerConstraint", constraint)
	}
}

// filter makes a Filter if its language can say the conditions, and otherwise a Transformer.
func (c *conversion) filter() {
	shared, first := c.options.Text("where"), c.options.On("first_match")
	w := &dialect.Writer{Name: func(n syntax.Node) (string, bool) {
		_, f := c.input(n.(*syntax.Column).Name)
		return n.(*syntax.Column).Name, f == nil || f.Nullable
	}}
	var settings design.Settings
	otherwise := -1
	for i, e := range c.out {
		if sent(e).On("otherwise") {
			otherwise = i
			continue
		}
		clause, ok := w.Where(both(shared, sent(e).Text("where")))
		if !ok || otherwise >= 0 {
			c.stage.Op = "CTransformerStage"
			c.route(c.expression("where", shared, c.writer(nil)), first, c.writer(nil))
			return
		}
		settings.Add("where", clause).Below.Add("target", strconv.Itoa(i))
	}
	if otherwise >= 0 {
		c.links[c.out[otherwise]].Kind = design.Reject
	}
	flag(&settings, "first", first)
	flag(&settings, "reject", otherwise >= 0 || c.options.Text("on_miss") == "reject")
	c.stage.Settings = settings
}

func (c *conversion) modify() {
	m, _ := c.node.Type.(stages.Modify)
	if len(fieldsOf(c.in[0]).Fields) == 0 {
		c.options = slices.DeleteFunc(c.options, func(s *design.Setting) bool { return s.Name == "rename" })
		for _, rename := range m.Rename {
			c.stage.Settings.Add("modifyspec", rename.Value+" = "+rename.Name)
		}
		for _, option := range []string{"keep", "drop"} {
			if names := c.options.Values(option); len(names) > 0 {
				c.stage.Settings.Add("modifyspec", strings.ToUpper(option)+" "+strings.Join(names, ", "))
			}
		}
		return
	}
	c.options = nil // the output's columns say it all
	old := func(name string) string {
		for _, rename := range m.Rename {
			if strings.EqualFold(rename.Value, name) {
				return rename.Name
			}
		}
		return name
	}
	for _, e := range c.out[:1] {
		for _, f := range fieldsOf(e).Fields {
			if _, from := c.input(old(cmp.Or(f.Source, f.Name))); from != nil && (from.Name != f.Name || from.TypeName() != f.TypeName()) {
				c.stage.Settings.Add("modifyspec", f.Name+":"+osh.FormatType(design.ColumnOf(f))+" = "+from.Name)
			}
		}
		c.stage.Settings.Add("modifyspec", "KEEP "+strings.Join(fieldsOf(e).Names(), ", "))
		c.mapColumns(e, func(string) string { return "" })
	}
	if len(c.out) > 1 {
		c.note("", "DataStage's Modify has one output; put a Copy after it")
	}
}

// generatorOf returns the properties of a column that a Column Generator adds.
func (c *conversion) generatorOf(column *design.Column) design.Settings {
	g, _ := c.node.Type.(stages.ColumnGenerator)
	if f := schema.New(g.Columns...).Field(column.Name); f != nil {
		return design.ColumnOf(f).Properties
	}
	return column.Properties
}
