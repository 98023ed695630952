package flow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/internal/datastage/schemafile"
	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// expansion puts one flow, or one use of a subflow, into a graph.
type expansion struct {
	scope
	flow       *Flow
	parent     *expansion
	prefix     string // of the names of its stages and links
	datastores map[string]stage.Datastore
	settings   plan.Settings // of the run
	stages     *int          // of the whole flow, so far

	nodes          map[string]*plan.Node
	subflows       map[string]*expansion
	entries, exits []*port
}

func (f *Flow) resolve(settings plan.Settings) *plan.Graph {
	x := &expansion{
		scope: scope{graph: &plan.Graph{Name: f.Name, Dir: filepath.Dir(f.path), Secrets: slices.Clone(settings.Secrets)}, dir: filepath.Dir(f.path), incomplete: settings.Incomplete},
		flow:  f, settings: settings, stages: new(len(f.stages)),
	}
	x.run(settings, cmp.Or(settings.InheritedIn, "."), f.at)
	if *x.stages > maxStages { // so that nothing goes on to check them all
		x.graph.Nodes, x.graph.Edges, x.graph.Mistakes = nil, nil, nil
		x.mistakef(f.at, "the flow has over %d stages once its subflows are expanded", maxStages)
		return x.graph
	}
	if len(f.stages) == 0 && len(f.mistakes) == 0 {
		x.mistakef(f.at, "flow %s has no stages", f.Name)
	}
	x.checkOutermost()
	x.checkSources()
	return x.graph
}

// checkSources reports the derivations on a source's links, which it would take for fields to read.
func (x *expansion) checkSources() {
	fed := map[*plan.Node]bool{}
	for _, e := range x.graph.Edges {
		fed[e.To] = true
	}
	for _, e := range x.graph.Edges {
		if e.Declared == nil || fed[e.From] || e.From.Type == nil || e.From.Type.Info().Inputs.Min > 0 {
			continue
		}
		for _, f := range e.Declared.Fields {
			if f.Derivation != "" {
				x.mistakef(f.At, "link %s: %s", e.Name, plan.NoDerivation(f, e.From))
			}
		}
	}
}

func (x *expansion) mistakef(at, format string, args ...any) {
	x.graph.Mistakes.Addf(at, format, args...)
}

func (x *expansion) run(settings plan.Settings, givenIn, at string) {
	x.graph.Mistakes.Absorb("", "", x.flow.mistakes.Err())
	x.declare(x.parameterSets(x.flow.sharedSets, &x.flow.ParameterSet), settings, givenIn, at)
	x.addDatastores()
	x.nodes, x.subflows = map[string]*plan.Node{}, map[string]*expansion{}
	for _, s := range x.flow.stages {
		x.addStage(s)
	}
	named := map[string]bool{}
	for _, l := range x.flow.links {
		if named[l.Name] || l.Name == "" {
			x.mistakef(option.Of(l).Options.At, "link %s%s: every link needs a name of its own", x.prefix, l.Name)
		}
		named[l.Name] = true
		x.addLink(l)
	}
}

func (x *expansion) addDatastores() {
	x.datastores = map[string]stage.Datastore{}
	if x.parent != nil {
		maps.Copy(x.datastores, x.parent.datastores)
	}
	x.locateDatastores(x.datastores, x.flow.datastores, x.settings.Datastores)
}

// decode fills a copy of a tagged struct from options. It is not sound if that
// found a mistake, or needs a value that the run has yet to give.
func (x *expansion) decode(options *tree.Node, like any, owner string) (filled any, sound bool) {
	if len(option.Describe(reflect.TypeOf(like))) == 0 {
		for _, item := range options.Items {
			x.mistakef(item.At, "%s: unknown option %q; it takes none", owner, item.Key)
		}
		return like, len(options.Items) == 0
	}
	open := false
	filled, err := option.Decoder{Resolve: x.locate, Expand: func(written string) (string, error) {
		expanded, err := x.expandOption(written)
		if x.incomplete && errors.Is(err, errNoValue) {
			open = true
			return "", option.ErrSkip
		}
		return expanded, err
	}}.Fill(options, like)
	x.graph.Mistakes.Absorb(options.At, owner+": ", err)
	return filled, err == nil && !open
}

func (x *expansion) addStage(s *stage.Stage) {
	options := option.Of(s).Options
	n := &plan.Node{Name: x.prefix + s.Name(), TypeName: s.TypeName(), At: options.At, Options: options, Variables: x.variables, Datastores: x.datastores}
	if replacement := x.replacement(s); replacement != nil {
		filled, sound := x.decode(option.EncodeOptions(replacement, n.At), replacement, "stage "+n.Name)
		n.Type, n.TypeName, n.Unsound = filled.(stage.Type), replacement.Info().Name, !sound
	} else if unsupported := options.Get(plan.UnsupportedKey); unsupported != nil {
		unsupported.Walk(func(part *tree.Node) {
			if len(part.Items) == 0 {
				x.mistakef(part.At, "stage %s: %s: %s", n.Name, plan.UnsupportedKey, part.Text)
			}
		})
	} else if t, err := s.Type(); err != nil {
		if _, _, other := stage.Lookup(s.Name()); other == nil && x.flow.path == "" && s.TypeName() != "" {
			err = fmt.Errorf("%w (AddStage takes the type first, and then the name)", err)
		}
		x.mistakef(n.At, "stage %s: %s", n.Name, err)
	} else {
		filled, sound := x.decode(options, t, "stage "+n.Name)
		n.Type, n.Unsound = filled.(stage.Type), !sound
		n.Registered = isRegistered(s)
	}
	if use, ok := n.Type.(Subflow); ok {
		if inner := x.addSubflow(n, use); inner != nil {
			x.subflows[s.Name()] = inner
			return
		}
		n.Type = nil
	}
	x.nodes[s.Name()] = n
	x.graph.Nodes = append(x.graph.Nodes, n)
}

// replacement returns the type that the run puts in a stage's place, or nil.
func (x *expansion) replacement(s *stage.Stage) stage.Type {
	if x.settings.Replace == nil {
		return nil
	}
	hasOutput := slices.ContainsFunc(s.OutputLinks(), func(l *link.Link) bool { return l.Kind != link.Reject })
	isBoundary := s.TypeName() == Subflow{}.Info().Name || s.TypeName() == Exit{}.Info().Name
	return x.settings.Replace(x.prefix+s.Name(), !hasOutput && !isBoundary)
}

func (x *expansion) addLink(l *link.Link) {
	options := option.Of(l).Options
	e := &plan.Edge{Name: x.prefix + l.Name, At: options.At, Reject: l.Kind == link.Reject, Reference: l.Kind == link.Reference}
	if !slices.Contains([]link.Kind{link.Primary, link.Reference, link.Reject}, l.Kind) {
		x.mistakef(e.At, "link %s: got kind %q, want primary, reference or reject", e.Name, l.Kind)
	}
	e.Declared = x.linkSchema(l, e)
	e.Written = e.Declared
	if inner, ok := x.subflows[l.From]; ok {
		options = x.leaveSubflow(e, inner, options)
	} else {
		e.From = x.node(l.From, e)
	}
	if inner, ok := x.subflows[l.To]; ok {
		options = x.enterSubflow(e, inner, options)
	} else {
		e.To = x.node(l.To, e)
	}
	x.linkOptions(e, options)
	x.graph.Edges = append(x.graph.Edges, e)
	x.notePort(l.Name, e)
}

// node returns the named stage or, if there is none, a stand-in that plans nothing.
func (x *expansion) node(name string, e *plan.Edge) *plan.Node {
	if n, ok := x.nodes[name]; ok {
		return n
	}
	x.mistakef(e.At, "link %s: %s", e.Name, mistake.Unknown("stage", name, x.flow.stages.Names()))
	return x.standIn(name)
}

func (x *expansion) standIn(name string) *plan.Node {
	n := &plan.Node{Name: x.prefix + name}
	x.graph.Nodes = append(x.graph.Nodes, n)
	return n
}

// linkOptions hands each option of a link to the end that declares it.
func (x *expansion) linkOptions(e *plan.Edge, options *tree.Node) {
	if e.From.Type == nil || e.To.Type == nil {
		e.Unsound = e.Unsound || len(options.Items) > 0
		options = &tree.Node{Kind: tree.Map, At: options.At}
	}
	known := []string{"from", "to", "name", "kind", "definition", "schema"}
	take := func(declared any) any {
		if declared == nil {
			return nil
		}
		names := option.Names(option.Describe(reflect.TypeOf(declared)))
		own := *options
		own.Items = slices.DeleteFunc(slices.Clone(options.Items), func(item *tree.Node) bool { return !slices.Contains(names, item.Key) })
		known, options = append(known, names...), options.Without(names...)
		filled, sound := x.decode(&own, declared, "link "+e.Name)
		e.Unsound = e.Unsound || !sound
		return filled
	}
	if e.From.Type != nil && !e.Reject {
		e.OutputOptions = take(e.From.Type.Info().OutputOptions)
	}
	if e.To.Type != nil {
		e.InputOptions = take(e.To.Type.Info().InputOptions)
	}
	for _, item := range options.Items {
		x.mistakef(item.At, "link %s, from a %s to a %s stage: %s", e.Name, e.From.TypeName, e.To.TypeName, mistake.Unknown("option", item.Key, known))
	}
}

// linkSchema returns a link's declared schema: its definition's fields, then its own.
func (x *expansion) linkSchema(l *link.Link, e *plan.Edge) *schema.Schema {
	file := x.schemaFile(l)
	if l.Schema == nil && l.Definition == "" && file == "" {
		return nil
	}
	declared, err := x.definition(cmp.Or(l.Definition, file))
	if l.Schema != nil {
		declared.Append(l.Schema)
	}
	err = errors.Join(err, declared.Validate())
	switch {
	case err == nil && len(declared.Fields) == 0:
		err = errors.New("its schema has no fields")
	case err == nil:
		for _, f := range declared.Fields {
			f.Type, f.Computed, f.Secret = f.Downstream().Type, false, false
		}
		err = plan.CheckDefaults(declared)
	}
	if err != nil {
		e.Unsound = true
		if !x.incomplete || !errors.Is(err, errNoValue) {
			x.graph.Mistakes.Absorb(e.At, "link "+e.Name+": ", err)
		}
	}
	return declared
}

// schemaFile returns, as it is written, the schema file of the stage that reads or writes a link's rows.
func (x *expansion) schemaFile(l *link.Link) string {
	ends := []string{l.From, l.To}
	if l.Kind == link.Reject {
		ends = ends[1:]
	}
	for _, end := range ends {
		if s := x.flow.stages.Get(end); s != nil && s.Get("schema_file") != nil {
			return option.Of(s).Options.Get("schema_file").Text
		}
	}
	return ""
}

// definition returns the fields of the data definition that a link names, if any.
func (x *expansion) definition(written string) (*schema.Schema, error) {
	strict := x.scope
	strict.incomplete = false // the file is opened now, so no placeholder will do
	name, err := strict.expand(written)
	if err != nil || name == "" {
		return schema.New(), err
	}
	var d *datadef.Definition
	if document.IsFileName(name) || schemafile.IsFileName(name) {
		d, err = datadef.Load(x.locate(name))
	} else {
		d, err = datadef.Open(x.locate(cmp.Or(x.flow.Definitions, "."))).Get(name)
	}
	if err != nil {
		return schema.New(), err
	}
	return &d.Schema, nil
}
