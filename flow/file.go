package flow

import (
	"bytes"
	"cmp"
	"io"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// flowFile is a flow as it is written.
type flowFile struct {
	Name          string   `option:"name"`
	Description   string   `option:"description"`
	Definitions   string   `option:"definitions"`
	ParameterSets []string `option:"parameter_sets"`
	parameterSetFile
	Datastores []datastore `option:"datastores,mapping"`
	Subflows   []namedNode `option:"subflows,mapping"`
	Stages     []namedNode `option:"stages,mapping"`
	Links      []linkFile  `option:"links"`
}

type namedNode struct {
	Name string
	Node *tree.Node
}

type stageFile struct {
	Type    string     `option:"type,required"`
	Options *tree.Node `option:",rest"`
}

type linkFile struct {
	From       string          `option:"from,required"`
	To         string          `option:"to,required"`
	Name       string          `option:"name"`
	Kind       link.Kind       `option:"kind" choices:"primary,reference,reject"`
	Definition string          `option:"definition"`
	Schema     []*schema.Field `option:"schema"`
	Options    *tree.Node      `option:",rest"`
}

// keys decodes the structure of a file, in which nothing is substituted.
var keys = option.Decoder{Noun: "key"}

// Load reads a flow file. If the file is not laid out as a flow, the error
// lists that together with all that [Flow.Validate] finds.
func Load(path string) (*Flow, error) { return checked(load(path)) }

// Read is like [Load] for a flow's text. The path is what messages call it, and
// where its relative paths start.
func Read(r io.Reader, path string) (*Flow, error) {
	doc, err := document.Parse(path, r)
	if err != nil {
		return nil, err
	}
	return checked(fromDocument(doc, path))
}

func checked(f *Flow, err error) (*Flow, error) {
	if err == nil && f.hasMistakes() {
		var mistakes mistake.List
		f.walk(func(each *Flow) { mistakes = append(mistakes, each.mistakes...) })
		mistakes.Absorb("", "", f.Validate())
		mistakes.Sort()
		return nil, mistakes
	}
	return f, err
}

// walk visits the flow and, once each, the subflows that are saved inside it.
func (f *Flow) walk(visit func(*Flow)) {
	flows := []*Flow{f}
	for i := 0; i < len(flows); i++ {
		visit(flows[i])
		for _, sub := range flows[i].subflows {
			if !slices.Contains(flows, sub) {
				flows = append(flows, sub)
			}
		}
	}
}

func (f *Flow) hasMistakes() (found bool) {
	f.walk(func(each *Flow) { found = found || len(each.mistakes) > 0 })
	return found
}

func load(path string) (*Flow, error) {
	doc, err := document.Read(path)
	if err != nil {
		return nil, err
	}
	return fromDocument(doc, path)
}

func fromDocument(doc *document.Document, path string) (*Flow, error) {
	if err := doc.Expect(document.Flow); err != nil {
		return nil, err
	}
	f := fromNode(doc.Body, document.Stem(path))
	f.path = filepath.Clean(path)
	return f, nil
}

// fromNode builds as much of a flow as the node holds, and keeps its mistakes.
func fromNode(node *tree.Node, name string) *Flow {
	f, written := New(name), flowFile{Name: name}
	f.at = node.At
	f.mistakes.Absorb(node.At, "", keys.Decode(node, &written))
	f.Name, f.Description, f.Definitions = written.Name, written.Description, written.Definitions
	f.ParameterSet, f.datastores = written.set(), placedDatastores(written.Datastores, node)
	for _, path := range written.ParameterSets {
		f.sharedSets = append(f.sharedSets, reference{path, node.Get("parameter_sets").At})
	}
	for _, sub := range written.Subflows {
		f.subflows = append(f.subflows, fromNode(sub.Node.Without("name"), sub.Name))
	}
	for _, each := range written.Stages {
		var w stageFile
		f.mistakes.Absorb(each.Node.At, "stage "+each.Name+": ", keys.Decode(each.Node, &w))
		s := f.newStage(each.Name, w.Type)
		option.Of(s).Options = cmp.Or(w.Options, &tree.Node{Kind: tree.Map, At: each.Node.At})
		f.stages = append(f.stages, s)
	}
	f.readLinks(written.Links)
	return f
}

func (f *Flow) readLinks(written []linkFile) {
	taken := map[string]bool{}
	for _, w := range written {
		taken[w.Name] = true
	}
	for i, w := range written {
		if w.From == "" || w.To == "" {
			continue // reported by the decoder
		}
		for n := i + 1; w.Name == ""; n++ {
			if name := defaultLinkName(n); !taken[name] {
				w.Name, taken[name] = name, true
			}
		}
		l := newLink(w.Name, w.From, w.To).UseDefinition(w.Definition)
		l.Kind = cmp.Or(w.Kind, link.Primary)
		if w.Schema != nil {
			l.Schema = schema.New(w.Schema...)
		}
		option.Of(l).Options = w.Options
		f.links = append(f.links, l)
	}
	f.linksAdded = len(written)
}

// Marshal returns the flow as the text of a flow file. Paths are written as
// they were given. It refuses what a file cannot hold: a mistake made while
// building, a secret, or a stage that exists only in Go and is not registered.
func (f *Flow) Marshal() ([]byte, error) {
	var mistakes mistake.List
	body := f.toNode(&mistakes, 0)
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	return document.Format(document.Flow, body)
}

// Save writes what [Flow.Marshal] returns to a file, whole or not at all.
func (f *Flow) Save(path string) error {
	content, err := f.Marshal()
	if err != nil {
		return err
	}
	return document.Save(path, content)
}

// Equal reports whether both flows save to the same file.
func (f *Flow) Equal(other *Flow) bool {
	a, errA := f.Marshal()
	b, errB := other.Marshal()
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

func (f *Flow) toNode(mistakes *mistake.List, depth int) *tree.Node {
	mistakes.Absorb("", "", f.mistakes.Err())
	w := flowFile{
		Name: f.Name, Description: f.Description, Definitions: f.Definitions,
		parameterSetFile: f.written(mistakes), Datastores: writtenDatastores(f.datastores, mistakes),
	}
	for _, shared := range f.sharedSets {
		w.ParameterSets = append(w.ParameterSets, shared.path)
	}
	for _, sub := range f.subflows {
		if depth > maxSubflowDepth {
			mistakes.Addf(sub.at, "subflow %s contains itself", sub.Name)
			break
		}
		w.Subflows = append(w.Subflows, namedNode{sub.Name, sub.toNode(mistakes, depth+1).Without("name")})
	}
	for _, s := range f.stages {
		w.Stages = append(w.Stages, namedNode{s.Name(), stageNode(s, mistakes)})
	}
	for i, l := range f.links {
		w.Links = append(w.Links, writtenLink(l, i, mistakes))
	}
	return option.EncodeOptions(w, f.at)
}

func stageNode(s *stage.Stage, mistakes *mistake.List) *tree.Node {
	options := option.Of(s).Options
	// A type that is named but not registered here may be so where the file is read.
	if t, err := s.Type(); err == nil {
		options = inDeclaredOrder(options, t)
		if !isRegistered(s) {
			mistakes.Addf(options.At, "cannot save stage %s: it exists only in Go; give it a name with stage.RegisterAs", s.Name())
		}
	}
	return option.EncodeOptions(stageFile{Type: s.TypeName(), Options: options}, options.At)
}

// inDeclaredOrder makes a stage save the same, in whichever order its options were set.
func inDeclaredOrder(options *tree.Node, t stage.Type) *tree.Node {
	names, ordered := option.Names(option.Describe(reflect.TypeOf(t))), options.Without()
	slices.SortStableFunc(ordered.Items, func(a, b *tree.Node) int { return slices.Index(names, a.Key) - slices.Index(names, b.Key) })
	return ordered
}

func writtenLink(l *link.Link, position int, mistakes *mistake.List) linkFile {
	w := linkFile{From: l.From, To: l.To, Definition: l.Definition, Options: option.Of(l).Options}
	if l.Name != defaultLinkName(position+1) {
		w.Name = l.Name
	}
	if l.Kind != link.Primary {
		w.Kind = l.Kind
	}
	if l.Schema != nil {
		w.Schema = l.Schema.Fields
		mistakes.Absorb(w.Options.At, "link "+l.Name+": ", l.Schema.Validate())
		if len(w.Schema) == 0 && l.Definition == "" {
			mistakes.Addf(w.Options.At, "link %s: its schema has no fields", l.Name)
		}
	}
	return w
}
