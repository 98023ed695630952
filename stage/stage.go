package stage

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/penstock-etl/penstock/internal/node"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/link"
)

// graph is what a stage needs of the flow that holds it.
type graph interface {
	Connect(from, to *Stage) *link.Link
	Disconnect(from, to *Stage)
	Links() link.List
}

type (
	bag    = option.Bag
	holder = node.Holder
)

// Stage is one node of a flow. Get one from the flow's AddStage or Add.
type Stage struct {
	holder
	bag
}

// Name returns the name that identifies the stage in its flow.
func (s *Stage) Name() string { return node.Of(&s.holder).Name }

// TypeName returns the name of the stage's type: the one that it is registered under, if any.
func (s *Stage) TypeName() string {
	n := node.Of(&s.holder)
	if given, ok := n.Given.(Type); ok {
		return cmp.Or(registeredName(given), given.Info().Name)
	}
	_, registered, _ := Lookup(n.TypeName) // validation reports an unknown one
	return cmp.Or(registered, n.TypeName)
}

// Type returns the stage's type as it was added or registered. Options set
// since are not in it.
func (s *Stage) Type() (Type, error) {
	n := node.Of(&s.holder)
	if given, ok := n.Given.(Type); ok {
		return given, nil
	}
	t, _, err := Lookup(n.TypeName)
	return t, err
}

func (s *Stage) flow() graph { return node.Of(&s.holder).Graph.(graph) }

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
func (s *Stage) ConnectOutputTo(to *Stage) *link.Link { return s.flow().Connect(s, to) }

// ConnectInputTo adds a link from another stage to this one.
func (s *Stage) ConnectInputTo(from *Stage) *link.Link { return s.flow().Connect(from, s) }

// DisconnectOutputFrom removes the links from this stage to another.
func (s *Stage) DisconnectOutputFrom(to *Stage) *Stage {
	s.flow().Disconnect(s, to)
	return s
}

// DisconnectInputFrom removes the links from another stage to this one.
func (s *Stage) DisconnectInputFrom(from *Stage) *Stage {
	s.flow().Disconnect(from, s)
	return s
}

// InputLinks returns the links that enter the stage.
func (s *Stage) InputLinks() link.List { return s.flow().Links().To(s.Name()) }

// OutputLinks returns the links that leave the stage.
func (s *Stage) OutputLinks() link.List { return s.flow().Links().From(s.Name()) }

// String returns the name and the type, as in Peek_1 (type='Peek').
func (s *Stage) String() string { return fmt.Sprintf("%s (type='%s')", s.Name(), s.TypeName()) }

// List is stages in the order they were added.
type List []*Stage

// Get returns the stage of that name, or nil.
func (list List) Get(name string) *Stage {
	for _, s := range list {
		if s.Name() == name {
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
		names[i] = s.Name()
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
