package export

import (
	"bytes"
	"cmp"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/convert"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
	"github.com/penstock-etl/penstock/internal/datastage/schemafile"
	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/stage"
)

// graph is the flow, or one use of a subflow.
type graph struct {
	*exporter
	flow *flow.Flow
	job  *design.Job
	// parent is the graph that defines this one, unless it has a file of its own.
	parent *graph
	// prefix starts the names of its stages in the bound graph, and folder leads to its file from the flow's.
	prefix, folder string
	// subflows names those that it defines, and used those of them that a stage uses.
	subflows, used []string
	stages         map[string]*design.Stage
}

// describe makes the job, with all but the settings and columns of its stages.
func (g *graph) describe() {
	g.job = &design.Job{Name: g.flow.Name, Description: g.flow.Description, Annotation: &design.JobAnnotation{Version: design.AnnotationVersion}}
	g.surroundings()
	g.stages = map[string]*design.Stage{}
	stageNames, linkNames := convert.Names{}, convert.Names{}
	for _, s := range g.flow.Stages() {
		g.addStage(s, stageNames.Take(convert.Identifier(s.Name())))
	}
	for i, l := range g.flow.Links() {
		g.addLink(l, linkNames.Take(convert.Identifier(l.Name)), i+1)
	}
	for _, name := range g.subflows {
		if !slices.Contains(g.used, name) {
			g.refuse("subflow %s: no stage uses it, so DataStage has no place for it", name)
		}
	}
}

// unless returns a name, or "" if it is the one that is shown.
func unless(shown, own string) string { return design.Either(own != shown, own, "") }

// surroundings describes what the flow has beside stages and links.
func (g *graph) surroundings() {
	saved, err := g.flow.Marshal()
	if err != nil {
		g.refuse("%w", err)
		return
	}
	file, err := document.Parse(g.flow.Name, bytes.NewReader(saved))
	if err != nil {
		g.refuse("%w", err)
		return
	}
	items := func(key string) []*tree.Node { return cmp.Or(file.Body.Get(key), &tree.Node{}).Items }
	a := g.job.Annotation
	for _, sub := range items("subflows") {
		g.subflows = append(g.subflows, sub.Key)
	}
	for _, d := range items("datastores") {
		a.Datastores = append(a.Datastores, design.Datastore{Name: d.Key, URL: d.Text})
	}
	for _, shared := range items("parameter_sets") {
		within := convert.Within(g.folder, shared.Text)
		set, err := flow.LoadParameterSet(g.locate(within))
		if err != nil {
			g.refuse("%w", err)
			continue
		}
		g.note("", shared.Text, "the parameters of the set are the job's own")
		a.Sets = append(a.Sets, design.SetAnnotation{File: design.File{Path: shared.Text}, ValueSets: g.addParameters(set, shared.Text, path.Dir(within))})
	}
	a.Definitions, a.ValueSets = g.flow.Definitions, g.addParameters(&g.flow.ParameterSet, "", g.folder)
}

// addParameters adds those of a set, and returns its value sets.
func (g *graph) addParameters(set *flow.ParameterSet, file, folder string) (valueSets []design.ValueSet) {
	for _, own := range set.Parameters {
		p := convert.ParameterOf(own, folder)
		p.Annotation = &design.ParameterAnnotation{In: file, Patch: whole(option.EncodeOptions(own, ""))}
		if g.job.Parameters = append(g.job.Parameters, p); g.prefix != "" {
			g.note(strings.TrimSuffix(g.prefix, "/"), own.Name, "in DataStage only a shared subflow has parameters; make it one")
		}
	}
	for _, v := range set.ValueSets {
		g.note("", v.Name, "DataStage does not show the value set")
		valueSets = append(valueSets, design.ValueSet{Name: v.Name, Values: v.Values})
	}
	return valueSets
}

// whole returns the patch that sets all of the options.
func whole(options *tree.Node) design.Patch { return design.Patch{Set: convert.YAML(options)} }

func (g *graph) addStage(own *stage.Stage, name string) {
	options := option.Of(own).Options
	s := &design.Stage{Name: name, Annotation: &design.StageAnnotation{Name: unless(name, own.Name()), Type: own.TypeName(), Patch: whole(options)}}
	g.job.Stages, g.stages[own.Name()] = append(g.job.Stages, s), s
	n := g.nodes[g.prefix+own.Name()]
	switch {
	case own.TypeName() == flow.Subflow{}.Info().Name && n == nil:
		g.addSubflow(own, s)
	case own.TypeName() == flow.Subflow{}.Info().Name:
		g.refuse("%s: stage %s: its subflow is not known while a value that it is given is not; set that", n.At, n.Name)
	case converterOf(n.TypeName, options).set == nil:
		g.refuse("%s: stage %s: DataStage has no stage like %s", n.At, n.Name, n.TypeName)
	default:
		g.conversions = append(g.conversions, &conversion{graph: g, node: n, stage: s, written: options})
	}
}

func (g *graph) addSubflow(own *stage.Stage, s *design.Stage) {
	name, _ := own.Get("flow").(string)
	inner, a := &graph{exporter: g.exporter, prefix: g.prefix + own.Name() + "/"}, design.JobAnnotation{}
	for owner := g; owner != nil && inner.flow == nil; owner = owner.parent {
		if inner.flow = owner.flow.Subflow(name); inner.flow == nil {
			a.Up++
			continue
		}
		inner.parent, inner.folder, a.Position, owner.used = owner, owner.folder, slices.Index(owner.subflows, name), append(owner.used, name)
	}
	if inner.flow == nil {
		file := convert.Within(g.folder, name)
		loaded, err := flow.Load(g.locate(file))
		if err != nil {
			g.refuse("stage %s: option flow: DataStage needs to know the subflow: %w", g.prefix+own.Name(), err)
			return
		}
		inner.flow, inner.folder, a.Up, a.File.Path = loaded, path.Dir(file), 0, name
	}
	inner.describe()
	s.Op, s.Inner = design.Subflow, inner.job
	described := inner.job.Annotation
	described.Name, described.File, described.Up, described.Position = inner.flow.Name, a.File, a.Up, a.Position
	if given := option.Of(own).Options.Get("parameters"); given != nil && len(given.Items) > 0 {
		values := &s.Settings.Add("external_parameters", "").Below
		for _, value := range given.Items {
			values.Add(value.Key, design.WithHashes(value.Text))
		}
	}
}

func (g *graph) addLink(own *link.Link, name string, position int) {
	e := g.edges[g.prefix+own.Name]
	l := &design.Link{Name: name, Kind: design.Kind(strings.ToUpper(string(own.Kind))), From: g.stages[own.From], To: g.stages[own.To]}
	l.From.Outputs, l.To.Inputs, g.links[e] = append(l.From.Outputs, l), append(l.To.Inputs, l), l
	for _, c := range g.conversions {
		if c.node == e.From && l.From.Inner != nil {
			l.FromInner = c.stage.Name
		} else if c.node == e.To && l.To.Inner != nil {
			l.ToInner = c.stage.Name
		}
	}
	options, ofSender := option.Of(own).Options, []string{"map_from_link"}
	if e.OutputOptions != nil {
		ofSender = append(ofSender, option.Names(option.Describe(reflect.TypeOf(e.OutputOptions)))...)
	}
	received, sent := options.Without(ofSender...), options.Without()
	sent.Items = slices.DeleteFunc(sent.Items, func(item *tree.Node) bool { return received.Get(item.Key) != nil })
	l.Annotation = &design.LinkAnnotation{
		Position: position, Name: unless(name, own.Name), Kind: string(own.Kind), Sent: whole(sent), Received: whole(received),
		Computed: e.Written == nil, Definition: own.Definition,
	}
	for _, item := range options.Items {
		if len(options.Items) > 1 {
			l.Annotation.Order = append(l.Annotation.Order, item.Key)
		}
	}
	g.annotateFields(own, e, l.Annotation)
}

// annotateFields gives the annotation the link's fields, after those that it takes from a file.
func (g *graph) annotateFields(own *link.Link, e *plan.Edge, a *design.LinkAnnotation) {
	if e.Written == nil {
		return
	}
	fields, ownCount := e.Written.Clone(), 0
	if own.Schema != nil {
		ownCount = len(own.Schema.Fields)
		copy(fields.Fields[len(fields.Fields)-ownCount:], own.Schema.Fields)
	}
	if a.Schema = convert.FieldsText(fields); len(fields.Fields) == 0 {
		a.Schema, a.Computed = "", true
	}
	if len(fields.Fields) == ownCount {
		return
	}
	a.Shared = design.SharedFields{Name: own.Definition, Count: len(fields.Fields) - ownCount}
	for _, end := range []string{own.From, own.To} {
		if file, ok := g.flow.Stages().Get(end).Get("schema_file").(string); ok && (end == own.To || own.Kind != link.Reject) {
			a.Shared.Name = cmp.Or(a.Shared.Name, file)
		}
	}
	a.Shared.Layout = layoutIn(g.locate(convert.Within(g.folder, a.Shared.Name)))
}

// layoutIn returns the layout that a schema file gives delimited text, as properties of the record.
func layoutIn(path string) string {
	layout, _ := schemafile.Layout(path) // a stage that needs it has checked it
	var properties design.Settings
	for _, each := range [][2]string{{"delim", layout.Delimiter}, {"quote", layout.Quote}, {"decimal_separator", layout.DecimalSeparator}} {
		if each[1] != "" {
			addCharacter(&properties, each[0], each[1])
		}
	}
	if layout.Null != nil {
		properties.Add("null_field", *layout.Null)
	}
	if layout.Encoding != "" {
		properties.Add("ebcdic", "ebcdic")
	}
	return osh.FormatProperties(properties)
}
