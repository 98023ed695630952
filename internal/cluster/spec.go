package cluster

import (
	"errors"
	"reflect"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/secret"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// spec is a fragment as its tasks receive it. Both ends are the same program,
// so it has no version.
type spec struct {
	Settings
	Flow    string
	Tasks   int
	Secrets secret.List
	// Folder is where the attempts leave their results.
	Folder string
	Nodes  []*nodeSpec
	Links  []*linkSpec
}

// role tells what a node of a fragment does.
type role int

const (
	wholeStage role = iota
	firstHalf
	secondHalf
	share    // of a target
	entry    // emits a channel's rows
	exit     // sends rows into a channel
	addPlace // adds a stage.PlaceColumn
	restore  // sorts by those columns, and removes them
)

type nodeSpec struct {
	Role role
	Name string

	Type      string
	Options   *tree.Node
	Variables []variable
	// Input is the schema that a second half plans with.
	Input fields
	// Bounds are those of a source's parts.
	Bounds      []stage.Position
	Fingerprint string
	// Brief is a target's, or a source's findings.
	Brief      []byte
	Datastores map[string]stage.Datastore

	Channel *channel
	// Side is the input whose rows get their places.
	Side int
}

type linkSpec struct {
	Name     string
	From, To int
	// Order is the link's position in the flow, which orders a stage's links.
	Order             int
	Reject, Reference bool
	Declared          fields
	Output, Input     *tree.Node
}

// field has no methods, so that JSON gets its members and not its short form.
type field schema.Field

type fields []*field

func fieldsOf(s *schema.Schema) (all fields) {
	if s != nil {
		for _, f := range s.Fields {
			all = append(all, (*field)(f))
		}
	}
	return all
}

func (all fields) schema() *schema.Schema {
	if all == nil {
		return nil
	}
	s := schema.New()
	for _, f := range all {
		s.Fields = append(s.Fields, (*schema.Field)(f))
	}
	return s
}

type variable struct {
	Field *field
	Value *string
}

func stageSpec(n *plan.Node, r role) *nodeSpec {
	s := &nodeSpec{Role: r, Name: n.Name, Type: n.TypeName, Options: option.EncodeDecoded(n.Type)}
	if name := n.Datastore(); name != "" {
		s.Datastores = map[string]stage.Datastore{name: n.Datastores[name]}
	}
	for _, v := range n.Variables {
		written := variable{Field: (*field)(v.Field.Downstream())}
		if !v.Value.IsNull(0) {
			written.Value = new(string(text.AppendValue(nil, v.Field.Downstream(), v.Value, 0)))
		}
		s.Variables = append(s.Variables, written)
	}
	return s
}

// stage returns the node of a user's stage.
func (s *nodeSpec) stage() (*plan.Node, error) {
	registered, _, err := stage.Lookup(s.Type)
	if err != nil {
		return nil, errors.Join(err, errors.New("register it before the call that serves tasks"))
	}
	filled, err := fill(s.Options, registered)
	if err != nil {
		return nil, err
	}
	n := &plan.Node{Name: s.Name, TypeName: s.Type, Type: filled.(stage.Type), Datastores: s.Datastores}
	for _, v := range s.Variables {
		f := (*schema.Field)(v.Field)
		value := batch.NewColumn(f.Kind())
		if value.AppendNull(); v.Value != nil {
			if value, err = text.ParseValue(f, *v.Value); err != nil {
				return nil, err
			}
		}
		n.Variables = append(n.Variables, stage.Variable{Field: f, Value: value})
	}
	return n, nil
}

func fill(options *tree.Node, like any) (any, error) {
	if options == nil || len(option.Describe(reflect.TypeOf(like))) == 0 {
		return like, nil
	}
	return option.Decoder{}.Fill(options, like)
}

// portable reports whether another process can make the same stage.
func portable(n *plan.Node) bool {
	native := false
	option.EncodeOptions(n.Type, "").Walk(func(each *tree.Node) { native = native || each.Kind == tree.Native })
	return n.Registered && !native
}
