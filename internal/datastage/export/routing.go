package export

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/dialect"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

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
			values[i] = "(" + key + ") = " + dialect.Quote(design.Either(caseless, strings.ToUpper(value), value))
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
