// Package node is what a flow knows of a stage beyond the stage's public methods.
//
// A stage embeds a [Holder] under an unexported name, so only the SDK can make
// one. Package stage imports this one, so its types are held here as any.
package node

import "reflect"

// Node is a stage's place in its flow, and its type.
type Node struct {
	// Graph connects and disconnects the stages of the flow.
	Graph any
	Name  string
	// Given is the stage.Type as a Go value. Without one, TypeName names a registered type.
	Given    any
	TypeName string
}

// Holder keeps a [Node] where only [Of] reaches it.
type Holder struct{ held Node }

func (h *Holder) node() *Node { return &h.held }

// Of returns the node of a stage.
func Of(stage interface{ node() *Node }) *Node {
	return stage.node()
}

// Rebuilds reports whether a registered type and the options in a file make up
// a given type: it is that very one, or a struct like it that holds only options.
func Rebuilds(registered, given any) bool {
	value := reflect.ValueOf(given)
	if value.Kind() == reflect.Pointer && registered == given {
		return true
	}
	return onlyOptions(value) && reflect.Indirect(reflect.ValueOf(registered)).Type() == reflect.Indirect(value).Type()
}

func onlyOptions(v reflect.Value) bool {
	if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
		return false
	}
	for field, value := range v.Fields() {
		if _, tagged := field.Tag.Lookup("option"); tagged || value.IsZero() {
			continue
		}
		if !field.Anonymous || !onlyOptions(value) {
			return false
		}
	}
	return true
}
