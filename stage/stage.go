package stage

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/link"
)

// Graph is what a stage needs of the flow that holds it.
type Graph interface {
	// Connect adds a link between two stages.
	Connect(from, to *Stage) *link.Link
	// Disconnect removes every link from one stage to the other.
	Disconnect(from, to *Stage)
	// Links returns all links.
	Links() link.List
}

type bag = option.Bag

// Stage is one node of a flow. Get one from the flow's AddStage or Add.
type Stage struct {
	name     string
	typeName string
	given    Type
	graph    Graph
	bag
}

// New returns a stage of a registered type, for a [Graph] to hold.
func New(graph Graph, typeName, name string) *Stage {
	return &Stage{name: name, typeName: typeName, graph: graph, bag: option.NewBag()}
}

// NewOf returns a stage with the options of t, for a [Graph] to hold.
func NewOf(graph Graph, t Type, name string) *Stage {
	s := New(graph, "", name)
	if v := reflect.ValueOf(t); v.IsValid() && (v.Kind() != reflect.Pointer || !v.IsNil()) {
		s.given = t
		s.Options = option.EncodeOptions(t, s.Options.At)
	}
	return s
}

// Name returns the name that identifies the stage in its flow.
func (s *Stage) Name() string { return s.name }

// TypeName returns the name of the stage's type.
func (s *Stage) TypeName() string {
	if name, ok := s.RegisteredType(); ok {
		return name
	}
	if s.given != nil {
		return s.given.Info().Name
	}
	return s.typeName
}

// RegisteredType returns the name by which a flow file can find the stage's
// type. It reports false for a type that is not registered.
func (s *Stage) RegisteredType() (string, bool) {
	if s.given != nil {
		name := registeredName(s.given)
		return name, name != ""
	}
	_, name, err := Lookup(s.typeName)
	return name, err == nil
}

// Type returns the stage's type as it was added or registered. Options set
// since are not in it.
func (s *Stage) Type() (Type, error) {
	if s.given != nil {
		return s.given, nil
	}
	t, _, err := Lookup(s.typeName)
	return t, err
}

// Set sets an option by the name it has in a flow file. Text may refer to a
// parameter as ${name}, also for an option that is a number. A nil value unsets it.
func (s *Stage) Set(name string, value any) *Stage {
	option.Put(&s.bag, name, value)
	return s
}

// Get returns an option as a flow file would hold it: a string, a []any, a
// map[string]any, or nil if it is not set.
func (s *Stage) Get(name string) any { return option.Get(&s.bag, name) }

// ConnectOutputTo adds a link from this stage to another.
func (s *Stage) ConnectOutputTo(to *Stage) *link.Link { return s.graph.Connect(s, to) }

// ConnectInputTo adds a link from another stage to this one.
func (s *Stage) ConnectInputTo(from *Stage) *link.Link { return s.graph.Connect(from, s) }

// DisconnectOutputFrom removes the links from this stage to another.
func (s *Stage) DisconnectOutputFrom(to *Stage) *Stage {
	s.graph.Disconnect(s, to)
	return s
}

// DisconnectInputFrom removes the links from another stage to this one.
func (s *Stage) DisconnectInputFrom(from *Stage) *Stage {
	s.graph.Disconnect(from, s)
	return s
}

// InputLinks returns the links that enter the stage.
func (s *Stage) InputLinks() link.List { return s.graph.Links().To(s.name) }

// OutputLinks returns the links that leave the stage.
func (s *Stage) OutputLinks() link.List { return s.graph.Links().From(s.name) }

// String returns the name and the type, as in Peek_1 (type='Peek').
func (s *Stage) String() string { return fmt.Sprintf("%s (type='%s')", s.name, s.TypeName()) }

// List is stages in the order they were added.
type List []*Stage

// Get returns the stage of that name, or nil.
func (list List) Get(name string) *Stage {
	for _, s := range list {
		if s.name == name {
			return s
		}
	}
	return nil
}

// OfType returns the stages of the named type.
func (list List) OfType(typeName string) List {
	var found List
	for _, s := range list {
		if registryKey(s.TypeName()) == registryKey(typeName) {
			found = append(found, s)
		}
	}
	return found
}

// Names returns the names of the stages.
func (list List) Names() []string {
	names := make([]string, len(list))
	for i, s := range list {
		names[i] = s.name
	}
	return names
}

func (list List) String() string {
	texts := make([]string, len(list))
	for i, s := range list {
		texts[i] = s.String()
	}
	return "[" + strings.Join(texts, ", ") + "]"
}
