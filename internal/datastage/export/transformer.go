package export

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/dialect"
	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

func isRequired(f *schema.Field) bool { return !f.Nullable }

// writer returns one for the stage's input. derived maps the columns that it adds, in lower case, to their expressions.
func (c *conversion) writer(derived map[string]string) *dialect.Writer {
	return &dialect.Writer{Type: c.typeOf, Name: func(n syntax.Node) (string, bool) {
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

// typeOf returns the type of a part of the stage's expressions, or nil.
func (c *conversion) typeOf(part syntax.Node) *schema.Field {
	scope := expr.Scope{Columns: fieldsOf(c.in[0]), Link: strings.TrimPrefix(c.in[0].Name, c.prefix), Variables: c.node.Variables}
	scope.Override = func(_ *expr.Checker, part syntax.Node) (known *typed.Node, _ error) {
		name := ""
		if v, ok := part.(*syntax.Variable); ok {
			name = "$" + v.Name
		} else if column, ok := part.(*syntax.Column); ok && column.Link == "" {
			name = column.Name
		}
		if f := c.types[strings.ToLower(name)]; f != nil {
			known = typed.Column(f, 0)
		}
		return known, nil
	}
	if checked, err := scope.Check("", part); err == nil && checked.Kind() != schema.KindInvalid {
		return &checked.Type
	}
	return nil
}

// learn notes and returns the type of a variable or a derived column that has this value.
func (c *conversion) learn(name, source string) *schema.Field {
	if value, err := syntax.Parse(source); err == nil {
		c.types[strings.ToLower(name)] = c.typeOf(value)
	}
	return c.types[strings.ToLower(name)]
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
	c.types = map[string]*schema.Field{"$iteration": {Type: schema.BigInt}}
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
		c.learn(column.Name, column.Value)
	}
	if c.route(where, c.conditions(w), false); strings.Contains(fmt.Sprint(derived), "@INROWNUM") && where != "" {
		c.note("where", "DataStage numbers the rows that do not meet it too")
	}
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
	usual := design.Either(to.Kind().IsInteger(), schema.TowardZero, schema.HalfAwayFromZero)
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
		name := "$" + strings.TrimPrefix(v.Name, "$")
		t, err := function.ParseType(v.Type)
		if err == nil {
			t.Nullable, c.types[strings.ToLower(name)] = true, &t
		} else if found := c.learn(name, v.Value); found != nil {
			t = *found
		} else {
			t.Type = schema.VarChar
			c.note("variable "+v.Name, "its type is not known, so it is text")
		}
		column, below := design.ColumnOf(&t), &c.stage.Settings.Add(setting, "").Below
		below.Add("Name", name[1:])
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
