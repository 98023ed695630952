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
	"github.com/penstock-etl/penstock/internal/plan"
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
		if expression, ok := derived[strings.ToLower(name)]; ok && n.(*syntax.Column).Link == "" {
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

// anyOf is like [both] for conditions of which one must hold.
func anyOf(conditions []string) string {
	if conditions = slices.DeleteFunc(slices.Clone(conditions), func(c string) bool { return c == "" }); len(conditions) < 2 {
		return strings.Join(conditions, "")
	}
	return "(" + strings.Join(conditions, ") OR (") + ")"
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
	c.route(where, c.conditions(w), false)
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
			column, from := c.links[e].Columns[i], cmp.Or(e.Emitted, schema.New()).Field(cmp.Or(f.Source, f.Name))
			if f.Derivation != "" {
				column.Derivation = c.expression(e.Name+"."+f.Name, f.Derivation, w)
			} else if from == nil && f.Default != nil && e.Emitted != nil {
				column.Derivation = "SetNull()"
			}
			column.Derivation = fitted(column.Derivation, from, f)
		}
	}
}

// fitted returns the derivation that converts a value to a field, as its format, rounding and default say. from may be nil.
func fitted(derivation string, from, to *schema.Field) string {
	rounding := to.Rounding
	if from != nil && from.Kind() == schema.KindText && to.Format != "" {
		name := map[schema.Kind]string{schema.KindDate: "Date", schema.KindTime: "Time", schema.KindTimestamp: "Timestamp"}[to.Kind()]
		derivation = "StringTo" + name + "(" + derivation + ", " + dialect.Quote(design.Tags(to.Format)) + ")"
	} else if from != nil && from.Computed && dialect.HasMoreDecimals(from, to) {
		rounding = cmp.Or(rounding, schema.HalfAwayFromZero)
	}
	usual := map[bool]schema.Rounding{true: schema.TowardZero, false: schema.HalfAwayFromZero}[to.Kind().IsInteger()]
	if dialect.RoundingOf(string(rounding)) != "" && rounding != usual {
		derivation = "DecimalToDecimal(" + derivation + ", " + dialect.Quote(string(rounding)) + ")"
	}
	if to.Default == nil {
		return derivation
	}
	value := *to.Default
	if !to.Kind().IsNumber() {
		value = dialect.Quote(value)
	}
	if derivation == "SetNull()" {
		return value
	}
	return "NullToValue(" + derivation + ", " + value + ")"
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

// conditions returns each output's own, or "".
func (c *conversion) conditions(w *dialect.Writer) (own []string) {
	for _, e := range c.out {
		own = append(own, c.expression("link "+e.Name, sent(e).Text("where"), w))
	}
	return own
}

// route gives each output its constraint. An otherwise link gets one that spells out which rows it takes.
func (c *conversion) route(where string, own []string, firstMatch bool) {
	noneOf := func(conditions []string) string {
		if met := anyOf(conditions); met != "" {
			return "If " + met + " Then 0 Else 1"
		}
		return ""
	}
	for i, e := range c.out {
		constraint := both(where, own[i])
		switch {
		case sent(e).On("otherwise") && c.node.TypeName == "Filter": // whose own where is not for that link
			constraint = noneOf([]string{both(where, anyOf(own))})
		case sent(e).On("otherwise"):
			constraint = both(where, noneOf(own))
		case firstMatch && own[i] != "":
			constraint = both(constraint, noneOf(own[:i]))
		}
		c.links[e].Output.Add("TransformerConstraint", constraint)
	}
}

// filter makes a Filter if its language can say the conditions, and otherwise a Transformer.
func (c *conversion) filter() {
	shared, first := c.options.Text("where"), c.options.On("first_match")
	w := &dialect.Writer{Name: func(n syntax.Node) (string, bool) {
		if v, ok := n.(*syntax.Variable); ok {
			if p, err := c.node.Variables.Find(v.Name); err == nil && p.Field.Kind().IsNumber() {
				return "#" + v.Name + "#", false
			}
			return "'#" + v.Name + "#'", false
		}
		_, f := c.input(n.(*syntax.Column).Name)
		return n.(*syntax.Column).Name, f == nil || f.Nullable
	}}
	var settings design.Settings
	otherwise := -1
	rejectsMisses := c.options.Text("on_miss") == "reject" && !slices.ContainsFunc(c.out, isOtherwise)
	for i, e := range c.out {
		if isOtherwise(e) {
			otherwise = i
			continue
		}
		clause, ok := w.Where(both(shared, sent(e).Text("where")))
		if !ok || otherwise >= 0 || len(c.node.Rejects) > 0 && !rejectsMisses {
			c.filterAsTransformer(shared, first, rejectsMisses)
			return
		}
		settings.Add("where", clause).Below.Add("target", strconv.Itoa(i))
	}
	if otherwise >= 0 {
		c.links[c.out[otherwise]].Kind = design.Reject
	}
	flag(&settings, "first", first)
	flag(&settings, "reject", otherwise >= 0 || rejectsMisses)
	c.stage.Settings = settings
}

func isOtherwise(e *plan.Edge) bool { return sent(e).On("otherwise") }

func (c *conversion) filterAsTransformer(where string, first, rejectsMisses bool) {
	c.stage.Op = transformerOp
	if rejectsMisses {
		c.note("on_miss", "DataStage drops the rows that meet no condition")
	}
	w := c.writer(nil)
	own := c.conditions(w)
	for i, e := range c.out {
		if !isOtherwise(e) && where != "" { // a link with no condition at all takes no row from another
			own[i] = cmp.Or(own[i], "@TRUE")
		}
	}
	c.route(c.expression("where", where, w), own, first)
}

// switchAsTransformer is for a key that is an expression, which DataStage's Switch does not take.
func (c *conversion) switchAsTransformer() {
	c.stage.Op = transformerOp
	key, caseless := c.expression("key", c.options.Text("key"), c.writer(nil)), c.options.On("caseless")
	if caseless {
		key = "UpCase(" + key + ")"
	}
	among := func(values []string) string {
		for i, value := range values {
			values[i] = "(" + key + ") = " + dialect.Quote(map[bool]string{true: strings.ToUpper(value), false: value}[caseless])
		}
		return anyOf(values)
	}
	var own []string
	for _, e := range c.out {
		own = append(own, among(sent(e).Values("case")))
	}
	where := among(c.options.Values("discard"))
	if where != "" {
		where = "If " + where + " Then 0 Else 1"
	}
	if c.options.Text("on_miss") != "drop" && !slices.ContainsFunc(c.out, isOtherwise) {
		c.note("on_miss", "DataStage drops the rows that no case lists")
	}
	c.route(where, own, false)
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
	converted := schema.New(m.Convert...)
	if len(c.out) > 1 || len(c.node.Rejects) > 0 || slices.ContainsFunc(slices.Concat(m.Convert, fieldsOf(c.out[0]).Fields), func(f *schema.Field) bool {
		return f.Format != "" || f.Rounding != "" || f.Default != nil || osh.CheckName(f.Name) != nil
	}) {
		c.stage.Op = transformerOp
	}
	for _, e := range c.out {
		c.mapColumns(e, func(string) string { return "" })
		for i, f := range fieldsOf(e).Fields {
			derivation, from := c.input(old(cmp.Or(f.Source, f.Name)))
			switch {
			case c.stage.Op == transformerOp && from == nil:
				c.links[e].Columns[i].Derivation = fitted("SetNull()", nil, f)
			case c.stage.Op == transformerOp:
				if to := converted.Field(from.Name); to != nil {
					derivation, from = fitted(derivation, from, to), to
				}
				c.links[e].Columns[i].Derivation = fitted(derivation, from, f)
			case from != nil && (from.Name != f.Name || from.TypeName() != f.TypeName()):
				c.stage.Settings.Add("modifyspec", f.Name+":"+osh.FormatType(design.ColumnOf(f))+" = "+from.Name)
			}
		}
	}
	if c.stage.Op != transformerOp {
		c.stage.Settings.Add("modifyspec", "KEEP "+strings.Join(fieldsOf(c.out[0]).Names(), ", "))
	}
}
