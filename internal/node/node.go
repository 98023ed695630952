// Package node is what a flow knows of a stage beyond the stage's public methods.
//
// A stage embeds a [Holder] under an unexported name, so only the SDK can make
// one. The type parameters stand for types of package stage, which imports this one.
package node

import "reflect"

// Node is a stage's place in its flow, and its type.
type Node[Graph, Type any] struct {
	Graph Graph
	Name  string
	// Given is the type as a Go value. Without one, TypeName names a registered type.
	Given    Type
	TypeName string
}

// Holder keeps a [Node] where only [Of] reaches it.
type Holder[Graph, Type any] struct{ held Node[Graph, Type] }

func (h *Holder[Graph, Type]) node() *Node[Graph, Type] { return &h.held }

// Of returns the node of a stage.
func Of[Graph, Type any](stage interface{ node() *Node[Graph, Type] }) *Node[Graph, Type] {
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
