package pipeline

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
	"github.com/penstock-etl/penstock/schema"
)

// maxDepth is far above any real nesting of subflows.
const maxDepth = 50

type flowReader struct {
	*document
	// open holds the pipelines that have been read, against one that contains itself.
	open map[string]bool
}

// jobOf reads a document's own pipeline.
func jobOf(d *document) (*design.Job, error) {
	if !strings.HasPrefix(cmp.Or(d.Version, "3"), "3") {
		return nil, fmt.Errorf("got pipeline-flow version %q, want 3", d.Version)
	}
	d.Pipelines = slices.DeleteFunc(d.Pipelines, func(g *graph) bool { return g == nil })
	for _, g := range d.Pipelines {
		g.Nodes = slices.DeleteFunc(g.Nodes, func(n *node) bool { return n == nil })
	}
	if d.Primary == "" && len(d.Pipelines) > 0 {
		d.Primary = d.Pipelines[0].ID
	}
	job := flowReader{d, map[string]bool{}}.pipeline(d.Primary, 0)
	if job == nil {
		return nil, fmt.Errorf("its primary pipeline %q is not in it", d.Primary)
	}
	job.Name, job.IDs, job.Parameters = d.Name, []string{d.Primary}, parametersOf(d.Parameters.Local)
	for _, set := range d.Sets {
		job.Sets = append(job.Sets, set.Name)
	}
	for _, name := range []string{"date_format", "time_format", "timestamp_format", "decimal_separator"} {
		job.Settings.Add(name, scalar(d.AppData.DataStage[name]))
	}
	if job.Annotation == nil || job.Annotation.Version != design.AnnotationVersion {
		dropAnnotations(job)
	}
	return job, nil
}

func dropAnnotations(job *design.Job) {
	job.Annotation = nil
	for _, p := range job.Parameters {
		p.Annotation = nil
	}
	for _, s := range job.Stages {
		if s.Annotation = nil; s.Inner != nil {
			dropAnnotations(s.Inner)
		}
		for _, l := range s.Inputs {
			l.Annotation = nil
		}
	}
}

func (r flowReader) pipeline(id string, depth int) *design.Job {
	i := slices.IndexFunc(r.Pipelines, func(g *graph) bool { return g.ID == id })
	if i < 0 || r.open[id] || depth > maxDepth {
		return nil
	}
	r.open[id] = true
	g := r.Pipelines[i]
	job, stages := &design.Job{Description: g.Description, Parameters: parametersOf(g.Parameters.Local), Annotation: g.AppData.Penstock}, map[string]int{}
	for i, n := range g.Nodes {
		job.Stages, stages[n.ID] = append(job.Stages, r.stage(n, depth)), i
	}
	ports := map[*design.Link][2]string{} // the ids of the sending and the receiving port
	for i, n := range g.Nodes {
		for _, input := range n.Inputs {
			for _, e := range input.Links {
				l := &design.Link{Name: e.name(), Kind: design.Kind(strings.ToUpper(cmp.Or(e.Kind, "primary"))), To: job.Stages[i], ToInner: input.InnerNode}
				l.Input, l.To.Inputs = settingsOf(input.Parameters), append(l.To.Inputs, l)
				l.Annotation = e.AppData.Penstock
				var output port
				if from, ok := stages[e.Node]; ok {
					output = g.Nodes[from].output(e)
					l.From, l.FromInner, l.Output = job.Stages[from], output.InnerNode, settingsOf(output.Parameters)
					l.From.Outputs = append(l.From.Outputs, l)
				}
				l.Propagates = l.Input.On("runtime_column_propagation")
				r.readColumns(l, output.Schema, input.Schema)
				ports[l] = [2]string{output.ID, input.ID}
			}
		}
	}
	for i, n := range g.Nodes {
		s, order := job.Stages[i], n.AppData.DataStage
		sortLinks(s.Outputs, s.Settings.All("OutputlinkOrderingList"), order.OutputsOrder, n.Outputs, func(l *design.Link) string { return ports[l][0] })
		sortLinks(s.Inputs, s.Settings.All("InputlinkOrderingList"), order.InputsOrder, n.Inputs, func(l *design.Link) string { return ports[l][1] })
	}
	return job
}

func (e edge) name() string {
	name := e.Name
	for _, decoration := range e.AppData.UI.Decorations {
		name = cmp.Or(name, scalar(decoration.Label))
	}
	return name
}

func (n *node) output(e edge) port {
	for _, p := range n.Outputs {
		if p.ID == e.Port && e.Port != "" || p.AppData.DataStage.SourceOf == e.ID && e.ID != "" || len(n.Outputs) == 1 {
			return p
		}
	}
	return port{}
}

func (r flowReader) stage(n *node, depth int) *design.Stage {
	s := &design.Stage{Name: cmp.Or(n.AppData.UI.Label, n.Op, n.ID), Op: n.Op, ID: n.ID, Connection: cmp.Or(n.Connection.Name, n.Connection.Ref)}
	s.Settings, s.Annotation = append(settingsOf(n.Parameters), connectorSettings(n.Connection.Properties)...), n.AppData.Penstock
	switch {
	case n.Type == "super_node":
		s.Op = design.Subflow
		if n.Subflow.URL == "" {
			s.Inner = r.pipeline(n.Subflow.Pipeline, depth+1)
		}
		address, _, _ := strings.Cut(n.Subflow.URL, "?")
		s.SharedAs = []string{path.Base(address), n.Subflow.Name, n.Subflow.Pipeline}
	case n.Op == "" && len(n.Inputs) == 0:
		s.Op = design.Entry
	case n.Op == "":
		s.Op = design.Exit
	}
	return s
}

// connectorSettings drops the underscore that some connectors put before each part of a name, and before a choice.
func connectorSettings(properties object) design.Settings {
	settings := settingsOf(properties)
	for _, s := range settings {
		if strings.HasPrefix(s.Name, "_") {
			s.Name = strings.ReplaceAll(s.Name[1:], "._", ".")
			if strings.HasSuffix(s.Name, "_mode") || strings.HasSuffix(s.Name, "_action") {
				s.Value = strings.TrimPrefix(s.Value, "_")
			}
		}
	}
	return settings
}

// labelRanks orders the labels of links that are words. Others, being numbered, are listed in order.
var labelRanks = map[string]int{"left": -1, "master": -1, "main": -1, "before": -1, "primary": -1, "first": -1, "right": 1, "after": 1}

// sortLinks orders a stage's links by the list that names them, or else by the
// order given for their ports, or else as the ports are written.
func sortLinks(links []*design.Link, list design.Settings, order string, ports []port, portOf func(*design.Link) string) {
	labelled := func(s *design.Setting) (rank int) {
		label := strings.ToLower(s.Below.Text("link_label"))
		if _, err := fmt.Sscan(label, &rank); err != nil {
			rank = labelRanks[label]
		}
		return rank
	}
	slices.SortStableFunc(list, func(a, b *design.Setting) int { return cmp.Compare(labelled(a), labelled(b)) })
	var names, ids []string
	for _, entry := range list {
		entry.Below.All("link_label")
		names = append(names, entry.Below.Text("link_name"))
	}
	for _, p := range ports {
		ids = append(ids, p.ID)
	}
	sortBy := func(keys []string, keyOf func(*design.Link) string) {
		if !slices.ContainsFunc(links, func(l *design.Link) bool { return !slices.Contains(keys, keyOf(l)) }) {
			slices.SortStableFunc(links, func(a, b *design.Link) int { return slices.Index(keys, keyOf(a)) - slices.Index(keys, keyOf(b)) })
		}
	}
	sortBy(ids, portOf)
	sortBy(strings.Split(order, "|"), portOf)
	sortBy(names, func(l *design.Link) string { return l.Name })
}

func (r flowReader) readColumns(l *design.Link, schemaIDs ...string) {
	for _, id := range schemaIDs {
		if i := slices.IndexFunc(r.Schemas, func(s recordSchema) bool { return s.ID == id }); i >= 0 && l.Columns == nil {
			for _, f := range r.Schemas[i].Fields {
				c := f.column()
				c.Nested = c.Nested || f.Metadata.Level != r.Schemas[i].Fields[0].Metadata.Level
				l.Columns = append(l.Columns, c)
			}
		}
	}
	for _, derived := range l.Output.All("valueDerivation") {
		if c := l.Column(derived.Below.Text("columnName")); c != nil {
			c.Derivation = cmp.Or(derived.Below.Text("parsedExpression"), derived.Below.Text("sourceColumn"), c.Derivation)
		}
		derived.Below = nil
	}
}

// plainTypes is for the field that has no ODBC type.
var plainTypes = map[string]string{"string": "VARCHAR", "boolean": "BIT"}

func (f field) column() *design.Column {
	m, extended := f.Metadata, strings.ToLower(scalar(f.AppData.Extended))
	c := &design.Column{
		Name: f.Name, Description: m.Description, Type: design.TypeOf(cmp.Or(f.AppData.ODBCType, plainTypes[f.Type], f.Type)),
		Length: int(m.MaxLength), Scale: int(m.Scale), Nullable: bool(f.Nullable), Key: bool(m.Key),
		// is_signed alone is false on signed columns too.
		Unsigned: strings.HasPrefix(f.AppData.TypeCode, "UINT") || extended == "unsigned",
		Timezone: strings.Contains(extended, "timezone"), Nested: f.AppData.Occurs > 1, Derivation: m.Source,
	}
	if c.Type == schema.Decimal || c.Type == schema.Numeric {
		c.Length = int(cmp.Or(m.Precision, m.MaxLength))
	}
	c.Properties, c.Annotation = fieldProperties(f.AppData.Properties), f.AppData.Penstock
	return c
}

func fieldProperties(written any) design.Settings {
	if members, ok := written.(object); ok {
		return settingsOf(members)
	}
	return osh.Properties(scalar(written))
}

func parametersOf(written []parameter) (parameters []*design.Parameter) {
	for _, w := range written {
		p := &design.Parameter{Name: w.Name, Type: strings.ToLower(w.Type), Prompt: w.Prompt, Default: scalar(w.Value), Annotation: w.AppData.Penstock}
		for _, choice := range w.Choices {
			p.Choices = append(p.Choices, scalar(choice))
		}
		parameters = append(parameters, p)
	}
	return parameters
}

// writtenSet is a parameter set as it is stored.
type writtenSet struct {
	Name       string      `json:"name"`
	Parameters []parameter `json:"parameters"`
	ValueSets  []struct {
		Name   string      `json:"name"`
		Values []parameter `json:"values"`
	} `json:"value_sets"`
}

func (w *writtenSet) set() *design.ParameterSet {
	set := &design.ParameterSet{Name: w.Name, Parameters: parametersOf(w.Parameters)}
	for _, v := range w.ValueSets {
		values := map[string]string{}
		for _, p := range v.Values {
			values[p.Name] = scalar(p.Value)
		}
		set.ValueSets = append(set.ValueSets, design.ValueSet{Name: v.Name, Values: values})
	}
	return set
}
