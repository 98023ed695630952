// Package tree is the untyped form of everything a user declares: a flow file,
// a data definition, or the options of a stage built in Go.
//
// A scalar stays the text that was written, so 007 and 1.10 reach the option
// that reads them unchanged, and every node remembers its place.
package tree

import "slices"

// Kind tells what a node holds.
type Kind uint8

// The kinds of node.
const (
	Null Kind = iota
	Scalar
	List
	Map
	// Native holds a Go value that has no written form, such as a function.
	Native
)

func (k Kind) String() string {
	return [...]string{"nothing", "a value", "a list", "a mapping", "a Go value"}[k]
}

// Node is one value.
type Node struct {
	Kind Kind
	// At is the place where the value was written, as "file:line".
	At string
	// Key is the node's name in the Map that holds it.
	Key string
	// Text is the value of a Scalar, or the spelling of a Null.
	Text string
	// Items are the members of a List or a Map, in written order.
	Items []*Node
	// Value is the value of a Native node.
	Value any
}

// Text returns a scalar.
func Text(text string) *Node { return &Node{Kind: Scalar, Text: text} }

// Get returns the member of a Map that has the key, or nil. The map may be nil.
func (n *Node) Get(key string) *Node {
	if n == nil || n.Kind != Map {
		return nil
	}
	for _, item := range n.Items {
		if item.Key == key {
			return item
		}
	}
	return nil
}

// Put adds a member to a Map, or replaces the one that has the key.
func (n *Node) Put(key string, value *Node) {
	member := *value
	member.Key = key
	if i := slices.IndexFunc(n.Items, func(item *Node) bool { return item.Key == key }); i >= 0 {
		n.Items[i] = &member
		return
	}
	n.Items = append(n.Items, &member)
}

// Without returns a Map of the members whose keys are not listed.
func (n *Node) Without(keys ...string) *Node {
	rest := *n
	rest.Items = slices.DeleteFunc(slices.Clone(n.Items), func(item *Node) bool {
		return slices.Contains(keys, item.Key)
	})
	return &rest
}

// Equal reports whether both nodes say the same, wherever they were written. Nil equals nothing.
func (n *Node) Equal(other *Node) bool {
	return n != nil && other != nil && n.Kind == other.Kind && n.Key == other.Key && n.Text == other.Text &&
		slices.EqualFunc(n.Items, other.Items, (*Node).Equal)
}

// Walk calls visit for the node and all below it.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, item := range n.Items {
		item.Walk(visit)
	}
}
