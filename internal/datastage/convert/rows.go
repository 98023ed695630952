package convert

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/schema"
)

func (c *conversion) copy() {
	if len(c.out) == 0 { // DataStage's way to discard rows
		c.typeName = "Peek"
		c.set("count", 0)
	}
	c.mapOutputs(mapping{})
}

// discard adds an output whose rows go nowhere.
func (c *conversion) discard() {
	end := c.addNode("Peek", c.name+"_none")
	end.set("count", 0)
	c.addEdge(end.name, c.node, end)
}

// generated gives a field its generator options.
func (c *conversion) generated(column *design.Column, f *schema.Field) bool {
	column.ApplyGenerator(f)
	if f.GenerateType == "random" || f.PercentNull > 0 {
		c.differs(f.Name, "random values are not the same ones as DataStage's")
	}
	for _, name := range []string{"function", "invalids", "zeros", "scale"} {
		if column.Properties.On(name) {
			c.refuse(f.Name, "the generator property %s has no counterpart", name)
		}
	}
	return true
}

func (c *conversion) rowGenerator() {
	c.setUnless("10", "records", "records")
	c.set("schema_file", c.scope.path(c.settings.Text("schemafile")))
	if !c.settings.On("schemafile") {
		c.declareEach(c.generated)
	}
}

func (c *conversion) columnGenerator() {
	c.refuseIfOn("the columns are in a file that the export lacks", "schemafile")
	c.settings.All("selection")
	listed, made := c.settings.Values("schema", "column"), map[string]*schema.Field{}
	var columns []*schema.Field
	for _, e := range c.out[:min(1, len(c.out))] {
		for _, column := range e.design.Columns {
			if slices.Contains(listed, column.Name) || len(listed) == 0 && c.inputColumn(cmp.Or(column.Derivation, column.Name)).field == nil {
				f := c.field(column)
				c.generated(column, f)
				columns, made[f.Name] = append(columns, f), f
			}
		}
	}
	c.set("columns", columns)
	c.mapOutputs(mapping{made: made})
}

// pickRows sets the options that Peek and Head share.
func (c *conversion) pickRows() {
	c.setUnless("10", "count", "nrecs")
	c.setUnless("0", "skip", "skip")
	c.setUnless("1", "period", "period")
	c.set("all", c.settings.On("all"))
	c.onePartition()
}

func (c *conversion) onePartition() {
	c.settings.All("part", "selection")
	c.differs("", "rows are counted in the whole input, not in each partition")
}

func (c *conversion) peek() {
	c.pickRows()
	c.settings.All("name", "columns", "delim")
	c.set("columns", c.settings.Values("field"))
	c.refuseIfOn("the text cannot be sent to a link", "dataset")
	c.mapOutputs(mapping{})
}

func (c *conversion) head() {
	c.pickRows()
	c.mapOutputs(mapping{})
}

func (c *conversion) tail() {
	c.setUnless("10", "count", "nrecs")
	c.onePartition()
	c.mapOutputs(mapping{})
}

// output returns the link that a setting names by its number, or nil.
func (c *conversion) output(option, number string, otherwise int) *edge {
	index, err := strconv.Atoi(strings.TrimSpace(cmp.Or(number, strconv.Itoa(otherwise))))
	if err != nil || index < 0 || index >= len(c.out) {
		c.refuse(option, "there is no output link %s", cmp.Or(number, strconv.Itoa(otherwise)))
		return nil
	}
	return c.out[index]
}

func (c *conversion) sample() {
	if shares := c.settings.All("percent"); len(shares) > 0 && c.settings.Text("selection") != "period" {
		percents := slices.Repeat([]string{"0"}, len(c.out))
		for i, share := range shares {
			if e := c.output("percent", share.Below.Text("output"), i); e != nil {
				percents[slices.Index(c.out, e)] = c.scope.expand(share.Value)
			}
		}
		c.set("percent", percents)
		c.set("seed", c.value("seed"))
		c.differs("percent", "the rows that are picked are not the same ones as DataStage's")
	} else {
		c.set("period", c.value("sample", "period"))
		c.onePartition()
	}
	c.settings.All("selection")
	c.set("max_rows", c.value("maxoutputrows"))
	c.mapOutputs(mapping{})
}

// takeOtherwise makes the reject link, or else the last output, take the rows that no other does.
func (c *conversion) takeOtherwise() {
	if len(c.rejects) > 0 {
		c.rejects[0].kind = link.Primary
		c.out, c.rejects = append(c.out, c.rejects[0]), c.rejects[1:]
	}
	if len(c.out) > 0 {
		c.out[len(c.out)-1].sent.set("otherwise", true)
	}
}

func (c *conversion) filter() {
	x := &expressions{conversion: c}
	clauses, order := map[*edge][]string{}, []int{}
	for i, where := range c.settings.All("where") {
		value, err := x.dialect("where").Where(where.Value, c.settings.Text("nulls") == "last")
		if e := c.output("where", where.Below.Text("target"), i); e != nil {
			clauses[e], order = append(clauses[e], x.accept("where", where.Value, value, err)), append(order, slices.Index(c.out, e))
		}
	}
	if c.settings.On("first") && len(c.out) > 1 {
		c.set("first_match", true)
		c.orderOutputs(order)
	}
	if c.settings.On("reject") || len(c.rejects) > 0 {
		c.takeOtherwise()
	}
	for _, e := range c.out {
		if len(clauses[e]) > 0 || len(e.sent) == 0 {
			e.sent = options{{"where", cmp.Or(strings.Join(clauses[e], " OR "), "FALSE")}}
		}
	}
	c.collation()
	c.mapOutputs(mapping{})
}

// orderOutputs puts the links in the order of the clauses that lead to them.
func (c *conversion) orderOutputs(targets []int) {
	targets = slices.Compact(targets)
	rank := func(e *edge) uint { return uint(slices.Index(targets, slices.Index(c.out, e))) } // those with no clause come last
	if len(slices.Compact(slices.Sorted(slices.Values(targets)))) < len(targets) {
		c.refuse("first", "the clauses for one link are not next to each other")
	}
	slices.SortStableFunc(c.outputs, func(a, b *edge) int { return cmp.Compare(rank(a), rank(b)) })
}

func (c *conversion) switchStage() {
	x := &expressions{conversion: c}
	key, _, err := x.resolve(c.settings.Text("key"))
	if err != nil {
		c.refuse("key", "%s", err)
	} else {
		c.set("key", syntax.Format(key))
	}
	c.set("caseless", isCaseless(c.settings) || slices.ContainsFunc(c.settings.All("key"), func(s *design.Setting) bool { return isCaseless(s.Below) }))
	if selection := c.settings.Text("selection"); selection == "hash" || selection == "auto" {
		c.refuse("selection", "only a list of cases can pick the output")
	}
	cases := map[*edge][]string{}
	for i, written := range c.settings.Values("case") {
		value, target, _ := strings.Cut(written, "=")
		if e := c.output("case", target, i); e != nil {
			cases[e] = append(cases[e], c.scope.expand(strings.Trim(strings.TrimSpace(value), `'"`)))
		}
	}
	for _, e := range c.out {
		e.sent.set("case", cases[e])
	}
	c.set("discard", c.settings.Values("discard"))
	switch missing := strings.ToLower(c.settings.Text("ifNotFound", "if_not_found")); {
	case len(c.rejects) > 0 || missing == "allow" || missing == "output":
		c.takeOtherwise()
	case missing == "ignore" || missing == "drop":
		c.set("on_miss", "drop")
	}
	c.mapOutputs(mapping{})
}

func (c *conversion) subflow() {
	inner := c.stage.Inner
	given := flow.Values{}
	for _, s := range c.settings.All("external_parameters") {
		for _, value := range s.Below {
			if s.Below.All(value.Name); design.IsReference(value.Value) || !design.IsSecretValue(value.Value) && !c.project.isSubflowSecret(value.Name) {
				given[Identifier(value.Name)] = c.scope.expand(value.Value)
			} else {
				c.differs(value.Name, "the password that it gives its subflow is not copied")
			}
		}
	}
	if inner != nil {
		c.localSubflow(given)
	} else if inner = c.sharedSubflow(given); inner == nil {
		c.declareOutputs()
		return
	}
	for _, e := range c.in {
		e.received.set("map_to_link", innerLink(inner, design.Entry, e.design.ToInner))
	}
	for _, e := range slices.Concat(c.out, c.rejects) {
		e.sent.set("map_from_link", innerLink(inner, design.Exit, e.design.FromInner))
	}
	exits := slices.DeleteFunc(slices.Clone(inner.Stages), func(s *design.Stage) bool { return s.Op != design.Exit || len(s.Inputs) == 0 })
	for range len(exits) - len(c.stage.Outputs) {
		c.discard()
		c.differs("", "an exit has no link, so its rows are discarded, where DataStage would not compile the job")
	}
	c.declareOutputs()
}

// localSubflow converts a subflow that is part of the job.
func (c *conversion) localSubflow(given flow.Values) {
	inner := c.stage.Inner
	a := cmp.Or(inner.Annotation, &design.JobAnnotation{})
	sub := &job{
		project: c.project, result: c.result, source: inner, root: c.root, flow: flow.New(cmp.Or(a.Name, Identifier(c.prefix+c.name))),
		prefix: c.prefix + c.name + "/", up: c.up, parent: c.above(a.Up),
	}
	if sub.folder = sub.parent.folder; a.File.Path != "" {
		sub.folder = path.Dir(Within(c.folder, a.File.Path))
	}
	sub.scope = newScope(sub, sub.parent.scope)
	sub.convert()
	sub.scope.declare()
	if c.set("flow", c.define(sub)); len(given) > 0 && len(inner.Parameters) > 0 {
		c.set("parameters", given)
	}
}

// sharedSubflow makes the stage use a shared subflow, and returns its design or nil.
func (c *conversion) sharedSubflow(given flow.Values) *design.Job {
	for _, id := range c.stage.SharedAs {
		for _, shared := range c.project.Shared {
			if shared.Name != id && !slices.Contains(shared.IDs, id) || id == "" {
				continue
			}
			converted := c.project.subflow(shared)
			if converted == nil {
				c.refuse("", "the subflow %s contains itself", shared.Name)
				return nil
			}
			for _, reference := range converted.fromSets { // so that a run's values reach it
				p := c.scope.require(reference)
				given[p.Name] = "${" + p.Name + "}"
			}
			c.set("flow", c.up+converted.File)
			if len(given) > 0 {
				c.set("parameters", given)
			}
			return shared
		}
	}
	c.refuse("", "its subflow is not in the export; import the two together")
	return nil
}

// linkName returns the name that a link has in the flow.
func linkName(l *design.Link) string {
	if l.Annotation != nil {
		return ownName(l.Name, l.Annotation.Name)
	}
	return l.Name
}

// innerLink returns the name of the link at an entry or exit, or "" if there is no choice.
func innerLink(inner *design.Job, op, wanted string) (name string) {
	count := 0
	for _, s := range inner.Stages {
		for _, l := range slices.Concat(s.Inputs, s.Outputs) {
			if s.Op == op {
				if count++; wanted != "" && slices.Contains([]string{s.ID, s.Name, l.Name}, wanted) {
					name = linkName(l)
				}
			}
		}
	}
	if count == 1 {
		return ""
	}
	return name
}
